// Any text can be instrumented, and any line that is taken for an instruction has operands that a probe can read.
#include "fuzz.h"

#include "base/text.h"
#include "frontend/assembly/instrument.h"
#include "frontend/assembly/x86.h"

#include <stdlib.h>

typedef struct trial {
    sb_arena arena;
    sb_slice text;
    FILE *out;
} trial;

static bool is_readable(sb_host_operand operand, const char *address)
{
    return operand.size <= SB_VECTOR_SIZE && (operand.storage != SB_IN_MEMORY || address) &&
           operand.number < (operand.storage == SB_IN_GENERAL ? SB_GENERAL_COUNT : 32);
}

static void check_instruction(sb_x86_instruction read)
{
    const sb_host_instruction *meaning = &read.meaning;
    bool is_sound = is_readable(meaning->result, read.address) &&
                    meaning->lanes * sb_lane_size(meaning->type) <= SB_VECTOR_SIZE &&
                    meaning->lanes * sb_lane_size(meaning->result_type) <= SB_VECTOR_SIZE;
    for (unsigned i = 0; i < SB_MOST_SOURCES; i++)
        is_sound &= is_readable(meaning->sources[i], read.address);
    if (!is_sound)
        abort();
}

static void instrument(void *context)
{
    trial *input = context;
    char *text = sb_arena_text(&input->arena, input->text.bytes, input->text.length);
    sb_instrument_assembly(&input->arena, sb_arena_format(&input->arena, "\t.ident\t\"GCC: @function\"\n%s", text),
                           input->out);
    for (const char *line; (line = strsep(&text, "\n"));)
        check_instruction(sb_read_x86(&input->arena, line + strspn(line, "\t")));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    trial input = {.text = {(const char *)data, size}, .out = fopen("/dev/null", "we")};
    if (!input.out)
        abort();
    sb_protect(instrument, &input, NULL);
    (void)fclose(input.out);
    sb_arena_free(&input.arena);
    return 0;
}

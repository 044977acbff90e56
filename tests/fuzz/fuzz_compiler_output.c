// Any text is read as a compiler's warnings and as GCC's dump, and what is found in it lies within it.
#include "fuzz.h"

#include "frontend/languages/firstprivate.h"
#include "report/compiler_warnings.h"

#include <stdlib.h>
#include <string.h>

typedef struct trial {
    sb_arena arena;
    const uint8_t *data;
    size_t size;
} trial;

static void read_both(void *context)
{
    trial *input = context;
    const char *text = sb_arena_text(&input->arena, (const char *)input->data, input->size);
    sb_compiler_warnings warnings = {0};
    sb_parse_warnings(&input->arena, text, &warnings);
    SB_EACH (warning, warnings)
        if (!strstr(text, warning->text) || !strstr(text, warning->place.file) || warning->place.line < 0)
            abort();
    sb_lost_store lost = sb_find_lost_store(&input->arena, text, text, (sb_place){"a.f90", 2});
    if (lost.name && strlen(lost.name) > input->size)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    trial input = {.data = data, .size = size};
    sb_protect(read_both, &input, NULL);
    sb_arena_free(&input.arena);
    return 0;
}

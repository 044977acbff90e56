// Every recorded form runs in a kernel, with and without vector code, and gives what src/semantics does. This holds
// what lies between an instruction and its evaluator: several results, the carry flag, narrow registers and atomics.
#include "base/bits.h"
#include "engine/engine.h"
#include "semantics/form_replay.h"
#include "unit.h"

enum { THREADS = 4096, BLOCK = 128, ROW_BYTES = THREADS * 8 };

static form_row sources[SB_MOST_SOURCES], expected[FORM_RESULTS];

typedef struct trial {
    sb_arena arena;
    sb_memory *memory;
    const char *text;
} trial;

static unsigned bits_of(char letter)
{
    return letter == 'b' ? 8 : strchr("hHB", letter) ? 16 : strchr("dD", letter) ? 64 : 32;
}

// The table has a row for each register's number, and a column for each thread.
static const char *load(sb_arena *arena, char letter, int number)
{
    if (letter == 'p')
        return sb_arena_format(arena, "ld.b32 %%word, [%%column+%d]; setp.ne.b32 %%p%d, %%word, 0;", number * ROW_BYTES,
                               number);
    return sb_arena_format(arena, "ld.b%u %%%c%d, [%%column+%d];", bits_of(letter), letter, number, number * ROW_BYTES);
}

static const char *store(sb_arena *arena, char letter, int number)
{
    if (letter == 'p')
        return sb_arena_format(arena, "selp.b32 %%word, 1, 0, %%p%d; st.b32 [%%column+%d], %%word;", number,
                               number * ROW_BYTES);
    return sb_arena_format(arena, "st.b%u [%%column+%d], %%%c%d;", bits_of(letter), number * ROW_BYTES, letter, number);
}

#define APPEND(text, format, ...) ((text) = sb_arena_format(arena, "%s " format, text, __VA_ARGS__))

static const char *kernel_body(sb_arena *arena, const char *text)
{
    const char *before = ".reg .b32 %word, %thread; .reg .b64 %column; .shared .align 8 .b64 cells[128];"
                         "ld.param.b64 %column, [table]; mov.b32 %word, %ctaid.x; mov.b32 %thread, %tid.x;"
                         "mad.lo.u32 %word, %word, 128, %thread; mad.wide.u32 %column, %word, 8, %column;";
    const char *after = "";
    char letter = 0;
    int next_source = 4;
    for (const char *name = strchr(text, '%'); name; name = strchr(name + 1, '%')) {
        int number = name[2] - '0';
        if (number > 8)
            continue;
        letter = name[1];
        next_source += number >= 4;
        if (number >= 4)
            APPEND(before, "%s", load(arena, letter, number));
        else
            APPEND(after, "%s", store(arena, letter, number));
    }
    const sb_form *form = &form_instruction(arena, text)->form;
    if (form->op == SB_OP_ADDC || form->op == SB_OP_SUBC || form->op == SB_OP_MADC)
        APPEND(before, "%s add.cc.u32 %%r3, %%l%d, -1;", load(arena, 'l', next_source), next_source);
    if (sb_has(form, SB_FLAG_CC))
        APPEND(after, "addc.u32 %%l1, 0, 0; %s", store(arena, 'l', 1));
    if (form->op == SB_OP_ATOM || form->op == SB_OP_RED) {
        bool shared = form->space == SB_MOD_SHARED;
        const char *access = sb_arena_format(arena, "%s.b%u", shared ? "shared" : "global", bits_of(letter));
        const char *point = shared ? "mov.u64 %address, cells; mad.wide.u32 %address, %thread, 8, %address;"
                                   : sb_arena_format(arena, "add.u64 %%address, %%column, %d;", 4 * ROW_BYTES);
        APPEND(before, "%s %s st.%s [%%address], %%%c4;", load(arena, letter, 4), point, access, letter);
        after = sb_arena_format(arena, "ld.%s %%%c0, [%%address]; %s", access, letter, store(arena, letter, 0));
    }
    return sb_arena_format(arena, "%s\n%s;\n%s ret", before, text, after);
}

static void try_form(void *context)
{
    trial *job = context;
    const sb_module *module = form_module(&job->arena, kernel_body(&job->arena, job->text));
    for (int portable = 0; portable < 2; portable++) {
        sb_allocation *table = sb_need(
            sb_memory_allocate(job->memory, SB_MEMORY_DEVICE, (FORM_RESULTS + SB_MOST_SOURCES) * ROW_BYTES, NULL));
        for (size_t k = 0; k < SB_MOST_SOURCES; k++)
            memcpy(table->bytes + (FORM_RESULTS + k) * ROW_BYTES, sources[k], ROW_BYTES);
        sb_decoding decoding = {module, .portable = portable};
        sb_launch launch = {sb_decode(&job->arena, module->functions.items[0], &decoding),
                            {THREADS / BLOCK, 1, 1},
                            {BLOCK, 1, 1},
                            .parameters = &table->address,
                            .memory = job->memory};
        sb_outcome outcome;
        if (sb_run(&launch, &outcome) != SB_SUCCESS)
            sb_raise(SB_INVALID, "%s", outcome.error.message);
        for (size_t k = 0; k < FORM_RESULTS; k++)
            if (memcmp(table->bytes + k * ROW_BYTES, expected[k], ROW_BYTES) != 0)
                sb_raise(SB_INVALID, "result %zu differs %s vector code", k, portable ? "without" : "with");
    }
}

static bool kernel_agrees(const char *text, uint64_t recorded)
{
    (void)recorded;
    form_operands(text, sources);
    if (!form_compute(text, THREADS, sources, expected))
        return false;
    trial job = {.text = text, .memory = sb_memory_new()};
    sb_error error;
    sb_result_code status = sb_protect(try_form, &job, &error);
    if (status != SB_SUCCESS)
        print_error("%s\n", error.message);
    sb_memory_delete(job.memory);
    sb_arena_free(&job.arena);
    return status == SB_SUCCESS;
}

static void every_form_runs_in_a_kernel(void **state)
{
    (void)state;
    assert_true(form_visit_recorded("../semantics/forms.txt", kernel_agrees) > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_form_runs_in_a_kernel)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

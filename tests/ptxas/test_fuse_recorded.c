// sb_fuse against ptxas itself. tools/record_fusing.py marks each add that ptxas fused; other files so marked may be
// named on the command line.
#include "unit.h"

#include "ptx/ptx.h"
#include "ptxas/ptxas.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct tally {
    const char *path;
    sb_arena arena;
    unsigned fused, unfused, wrong, uncertain;
} tally;

static glob_t files;

static void compare_function(tally *count, sb_function *function, const char *const *lines, bool *predicted)
{
    const sb_function original = *function;
    const sb_instruction *uncertain = sb_fuse(&count->arena, function, NULL);
    sb_ptx_verify(function);
    count->uncertain += uncertain != NULL;
    SB_EACH (instruction, function->instructions)
        predicted[instruction->ptx_line] |= sb_lowering_of(instruction).is_fused;
    SB_EACH (instruction, original.instructions) {
        const char *line = lines[instruction->ptx_line];
        bool fused = strstr(line, "// fused");
        if (!fused && !strstr(line, "// unfused"))
            continue;
        count->fused += fused;
        count->unfused += !fused;
        if (fused != predicted[instruction->ptx_line] && !uncertain) {
            print_error("%s:%u: %s\n", count->path, instruction->ptx_line, line);
            count->wrong++;
        }
    }
}

static void compare_file(void *context)
{
    tally *count = context;
    FILE *file = fopen(count->path, "r");
    assert_non_null(file);
    char *text = NULL;
    size_t capacity = 0;
    ssize_t length = getdelim(&text, &capacity, 0, file);
    fclose(file);
    assert_true(length > 0);
    const sb_module *module = sb_ptx_parse(&count->arena, text, (size_t)length);
    SB_LIST(const char *) lines = {0};
    SB_PUSH(&count->arena, lines, "");
    for (char *rest = text; rest;)
        SB_PUSH(&count->arena, lines, strsep(&rest, "\n"));
    bool *predicted = SB_NEW(&count->arena, bool, lines.count);
    SB_EACH (function, module->functions)
        compare_function(count, *function, lines.items, predicted);
    free(text);
}

static void predicts_every_recorded_sum(void **unused)
{
    (void)unused;
    tally count = {0};
    for (size_t i = 0; i < files.gl_pathc; i++) {
        sb_error error;
        count.path = files.gl_pathv[i];
        if (sb_protect(compare_file, &count, &error))
            fail_msg("%s: %s", count.path, error.message);
        sb_arena_free(&count.arena);
    }
    print_message("%u sums fused and %u not; %u mispredicted; %u functions uncertain\n", count.fused, count.unfused,
                  count.wrong, count.uncertain);
    assert_true(count.fused && count.unfused);
    assert_int_equal(count.wrong, 0);
}

int main(int count, char **arguments)
{
    glob(count > 1 ? arguments[1] : "fusing/*.ptx", 0, NULL, &files);
    const struct CMUnitTest tests[] = {cmocka_unit_test(predicts_every_recorded_sum)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    globfree(&files);
    return failures;
}

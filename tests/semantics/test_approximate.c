// The approximate instructions against hashes of a real card's results, which tools/fit_approximate records.
// With the argument --all, checks every recorded block: that is every operand of the one-operand f32 forms.
#include "unit.h"

#include "approximate_trials.h"
#include "semantics/semantics.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLE = -1, MOST_THREADS = 64 };

typedef struct recording {
    const char *spelling;
    sb_form form;
    operands kind;
    int blocks;
    uint64_t hashes[1 + 512]; // the sample's, then each block's
} recording;

static recording recordings[] = {
#define FORM(spelling, operation, mode, ftz, width, kind, blocks)                                                      \
    {spelling,                                                                                                         \
     {.op = SB_OP_##operation, .rounding = SB_MOD_##mode, .type = SB_TYPE_##width, .flags = (ftz) << SB_FLAG_FTZ},     \
     kind,                                                                                                             \
     blocks},
#include "approximate_forms.def"
#undef FORM
};

enum { FORM_COUNT = sizeof recordings / sizeof *recordings };

static int read_hashes(__attribute__((unused)) void **state)
{
    FILE *file = fopen("approximate_hashes.bin", "rb");
    assert_non_null(file);
    for (recording *each = recordings; each < recordings + FORM_COUNT; each++)
        assert_int_equal(fread(each->hashes, sizeof(uint64_t), 1 + each->blocks, file), 1 + each->blocks);
    assert_int_equal(fgetc(file), EOF);
    return fclose(file);
}

static bool matches_the_card(const recording *recorded, int block)
{
    sb_evaluator *evaluate = sb_evaluator_of_approximate(&recorded->form);
    uint32_t count = block == SAMPLE ? SAMPLE_TRIALS : BLOCK_TRIALS;
    uint64_t hash = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t trial = block == SAMPLE ? sample_trial(i) : (uint32_t)block * BLOCK_TRIALS + i;
        uint64_t both = operands_of_trial(recorded->kind, trial);
        uint64_t in[SB_MOST_SOURCES] = {recorded->kind == PAIR ? (uint32_t)both : both, both >> 32};
        hash += digest(trial, evaluate(&recorded->form, in));
    }
    bool matches = hash == recorded->hashes[1 + block];
    if (!matches && block == SAMPLE)
        print_error("%s differs from the card in its sample\n", recorded->spelling);
    else if (!matches)
        print_error("%s differs from the card in block %d\n", recorded->spelling, block);
    return matches;
}

static void every_form_matches_the_card_on_scattered_and_special_operands(__attribute__((unused)) void **state)
{
    int mismatches = 0;
    for (int i = 0; i < FORM_COUNT; i++)
        mismatches += !matches_the_card(&recordings[i], SAMPLE);
    assert_int_equal(mismatches, 0);
}

// Between them, these binades reach every row of their form's table, nearly all at every x.
static void whole_binades_match_the_card(__attribute__((unused)) void **state)
{
    static const struct {
        const char *spelling;
        int first, last; // exponents
    } ranges[] = {
        {"rcp.approx.f32", 0, 0}, {"rsqrt.approx.f32", 0, 1}, {"sqrt.approx.f32", 0, 1},  {"ex2.approx.f32", 0, 0},
        {"lg2.approx.f32", 0, 0}, {"sin.approx.f32", 0, 1},   {"tanh.approx.f32", -8, 2},
    };
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
        const recording *recorded = recordings;
        while (strcmp(recorded->spelling, ranges[i].spelling) != 0)
            recorded++;
        for (int exponent = ranges[i].first; exponent <= ranges[i].last; exponent++)
            assert_true(matches_the_card(recorded, 127 + exponent));
    }
}

static void forms_that_ptx_lacks_have_no_evaluator(__attribute__((unused)) void **state)
{
    static const sb_form lacking[] = {
        {.op = SB_OP_RCP, .rounding = SB_MOD_APPROX, .type = SB_TYPE_F64},
        {.op = SB_OP_SQRT, .rounding = SB_MOD_APPROX, .type = SB_TYPE_F64},
        {.op = SB_OP_SQRT, .rounding = SB_MOD_FULL, .type = SB_TYPE_F32},
        {.op = SB_OP_EX2, .rounding = SB_MOD_APPROX, .type = SB_TYPE_BF16},
        {.op = SB_OP_TANH, .rounding = SB_MOD_APPROX, .type = SB_TYPE_F32, .flags = SB_BIT(SB_FLAG_FTZ)},
    };
    for (size_t i = 0; i < sizeof lacking / sizeof *lacking; i++)
        assert_null(sb_evaluator_of_approximate(&lacking[i]));
}

typedef struct sweep {
    const recording *recorded;
    atomic_int next_block, matches;
} sweep;

static void *check_blocks(void *argument)
{
    sweep *shared = argument;
    for (int block; (block = shared->next_block++) < shared->recorded->blocks;)
        shared->matches += matches_the_card(shared->recorded, block);
    return NULL;
}

static void every_block_matches_the_card(__attribute__((unused)) void **state)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN), count = cores < MOST_THREADS ? cores : MOST_THREADS;
    int mismatches = 0;
    for (const recording *each = recordings; each < recordings + FORM_COUNT; each++) {
        sweep shared = {.recorded = each, .next_block = SAMPLE};
        pthread_t threads[MOST_THREADS];
        for (long i = 0; i < count; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, check_blocks, &shared), 0);
        for (long i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
        print_message("%-24s %d of %d hashes match\n", each->spelling, (int)shared.matches, 1 + each->blocks);
        mismatches += 1 + each->blocks - shared.matches;
    }
    assert_int_equal(mismatches, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest quick[] = {
        cmocka_unit_test(every_form_matches_the_card_on_scattered_and_special_operands),
        cmocka_unit_test(whole_binades_match_the_card),
        cmocka_unit_test(forms_that_ptx_lacks_have_no_evaluator),
    };
    const struct CMUnitTest all[] = {cmocka_unit_test(every_block_matches_the_card)};
    if (argc > 1 && strcmp(argv[1], "--all") == 0)
        return cmocka_run_group_tests(all, read_hashes, NULL);
    return cmocka_run_group_tests(quick, read_hashes, NULL);
}

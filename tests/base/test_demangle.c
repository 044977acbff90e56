#include "base/demangle.h"
#include "unit.h"

static void spell(void *context)
{
    static const char *const cases[][1 + SB_NAME_FORMS] = {
        {"plain", "plain", "plain", "plain", "plain"},
        {"_Z3addPi$2", "add", "add", "add", "add(int*)"},
        {"_ZN4wave4stepIfLi3EEEvPT_", "step", "wave::step", "wave::step<float, 3>", "wave::step<float, 3>(float*)"},
        {"_ZN12_GLOBAL__N_16hiddenEPf", "hidden", "hidden", "hidden", "hidden(float*)"},
        {"_ZZ6reducePfE4tile", "tile", "reduce(float*)::tile", "reduce(float*)::tile", "reduce(float*)::tile"},
        {"_ZN8__main__1kB2v1Ed", "k", "__main__::k", "__main__::k", "__main__::k(double)"},
        {"_ZNK3Box4sizeEv", "size", "Box::size", "Box::size", "Box::size()"},
        {"_QMmeshPgradient", "gradient", "gradient", "gradient", "gradient"},
        {"wave::step<float> (wave.cu:3) (2)", "step", "wave::step", "wave::step<float>", "wave::step<float>"},
        {"_Z9cut", "_Z9cut", "_Z9cut", "_Z9cut", "_Z9cut"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++)
        for (sb_name_form form = 0; form < SB_NAME_FORMS; form++)
            assert_string_equal(sb_demangle(context, cases[i][0]).forms[form], cases[i][1 + form]);
}

static void a_symbol_is_spelled_in_each_form(void **state)
{
    (void)state;
    sb_arena arena = {0};
    assert_int_equal(sb_protect(spell, &arena, NULL), SB_SUCCESS);
    sb_arena_free(&arena);
}

// Seeded, and meant for the sanitizers: a name may come from a capture.
static void any_name_matches_a_star_and_not_what_it_lacks(void **state)
{
    (void)state;
    static const char letters[] = "()<>: ab[]{}_Z4$";
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char name[12] = {0};
        for (size_t i = 0; i < (size_t)round % sizeof name; i++)
            name[i] = letters[(seed = seed * 6364136223846793005U + 1) >> 60];
        assert_true(sb_matches_name("*", name));
        assert_false(sb_matches_name("*#*", name));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_symbol_is_spelled_in_each_form),
        cmocka_unit_test(any_name_matches_a_star_and_not_what_it_lacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

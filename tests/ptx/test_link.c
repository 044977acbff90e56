#include "ptx/reading.h"

static sb_module *link_two(const char *first, const char *second)
{
    return sb_ptx_link(&arena, (sb_module *[]){parse(first), parse(second)}, 2);
}

static const sb_operand *first_source(const sb_module *module, const char *function, uint32_t index)
{
    return sb_module_function(module, function)->instructions.items[index].sources;
}

static void resolves_declarations_and_leaves_the_rest_undefined(void)
{
    const sb_module *module = link_two(HEADER ".extern .func f(); .extern .func missing(); .extern .global .u32 v;"
                                              ".global .u64 pointer = v; .entry k() { call f; call missing; }",
                                       HEADER ".visible .global .u32 v = 7; .visible .func f() { ret; }");
    assert_true(first_source(module, "k", 0)->function->is_defined);
    assert_false(first_source(module, "k", 1)->function->is_defined);
    assert_int_equal(sb_module_variable(module, "pointer")->relocations.items[0].target.variable->initial[0], 7);
    assert_int_equal(module->functions.count, 3);
    assert_int_equal(module->variables.count, 2);
}

static void keeps_private_symbols_of_one_name_apart(void)
{
    const sb_module *module =
        link_two(HEADER ".global .u32 v = 1; .func f() { trap; } .entry a() { call f; st.global.u32 [v], 0; }", HEADER
                 ".visible .global .u32 v = 2; .func f() { exit; } .entry b() { call f; st.global.u32 [v], 0; }");
    for (int pass = 0; pass < 2; pass++, module = parse(printed(module))) {
        assert_string_equal(mnemonics(first_source(module, "a", 0)->function), "trap ");
        assert_string_equal(mnemonics(first_source(module, "b", 0)->function), "exit ");
        assert_int_equal(first_source(module, "a", 1)->variable->initial[0], 1);
        assert_int_equal(sb_module_variable(module, "v")->initial[0], 2);
    }
}

static void a_strong_definition_beats_a_weak_one(void)
{
    const sb_module *module =
        link_two(HEADER ".weak .func f() { trap; } .weak .func g() { trap; } .entry k() { call f; }",
                 HEADER ".visible .func f() { ret; } .weak .func g() { ret; }");
    assert_string_equal(mnemonics(first_source(module, "k", 0)->function), "ret ");
    assert_string_equal(mnemonics(sb_module_function(module, "g")), "trap ");
}

static void dynamic_shared_memory_gets_the_strictest_alignment(void)
{
    const sb_module *module = link_two(HEADER ".extern .shared .align 4 .b8 s[]; .entry k() { st.shared.u32 [s], 0; }",
                                       HEADER ".extern .shared .align 16 .b8 s[];");
    assert_int_equal(module->variables.count, 1);
    assert_int_equal(first_source(module, "k", 0)->variable->alignment, 16);
}

static void a_call_that_does_not_fit_the_definition_spoils_its_caller(void)
{
    const sb_module *module =
        link_two(HEADER ".extern .func f(); .entry k() { call f; }", HEADER ".visible .func f(.param .b32 a) { ret; }");
    assert_contains(sb_module_function(module, "k")->refusal, "k calls f with other parameters");
}

static void link_twice_defined(void *unused)
{
    (void)unused;
    link_two(HEADER ".visible .func f() { ret; }", HEADER ".visible .func f() { ret; }");
}

static void two_strong_definitions_are_an_error(void)
{
    sb_error error;
    assert_int_equal(sb_protect(link_twice_defined, NULL, &error), SB_MALFORMED);
    assert_contains(error.message, "two modules define f");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROTECTED_TEST(resolves_declarations_and_leaves_the_rest_undefined),
        PROTECTED_TEST(keeps_private_symbols_of_one_name_apart),
        PROTECTED_TEST(a_strong_definition_beats_a_weak_one),
        PROTECTED_TEST(dynamic_shared_memory_gets_the_strictest_alignment),
        PROTECTED_TEST(a_call_that_does_not_fit_the_definition_spoils_its_caller),
        PROTECTED_TEST(two_strong_definitions_are_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

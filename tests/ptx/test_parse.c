#include "ptx/reading.h"

#include <fenv.h>
#include <string.h>

static void gives_every_operand_its_type(void)
{
    const sb_instruction *code = parse_kernel(KERNEL("mad.wide.s32 %rd1, %r1, -4, %rd2;"
                                                     "shl.b64 %rd1, %rd1, 3;"
                                                     "ld.shared.v2.u8 {%r1, _}, [%r2+-8];"
                                                     "mov.b64 {%r1, %r2}, %d1;"
                                                     "setp.lt.and.f32 %p1|%p2, %f1, 1.5, !%p3;"))
                                     ->instructions.items;
    assert_int_equal(code[0].results[0].type, SB_TYPE_S64);
    assert_int_equal(code[0].sources[1].value, 0xfffffffc);
    assert_int_equal(code[0].sources[2].type, SB_TYPE_S64);
    assert_int_equal(code[1].sources[1].type, SB_TYPE_U32);
    assert_int_equal(code[2].results[0].type, SB_TYPE_U8);
    assert_int_equal(code[2].results[1].kind, SB_OPERAND_NONE);
    assert_int_equal(code[2].sources[0].type, SB_TYPE_U32);
    assert_int_equal(code[2].sources[0].value, -8);
    assert_int_equal(code[3].form.vector, 2);
    assert_int_equal(code[3].results[1].type, SB_TYPE_B32);
    assert_int_equal(code[4].result_count, 2);
    assert_int_equal(code[4].sources[1].value, 0x3fc00000);
    assert_true(code[4].sources[2].negated);
}

static void reads_synonyms_as_one_operation_and_drops_hints(void)
{
    const sb_function *kernel = parse_kernel(
        KERNEL("barrier.cta.sync 1, 64; barrier.sync.aligned 0; bar.warp.sync -1; bar.red.and.pred %p1, 0, %p2;"
               "membar.gl; fence.sys; fence.proxy.async; createpolicy.fractional.L2::evict_last.b64 %rd1, 1.0;"
               "ld.global.ca.L2::cache_hint.L2::128B.u32 %r1, [%rd2], %rd1; st.mmio.relaxed.sys.u32 [%rd2], 1;"
               "ld .shared::cta .u32 %r1, [%r1]; cp.async.cg.shared.global [%r1], [%rd1], 16, %p1;"
               "cp.async.wait_group 0; prefetch.global.L2 [%rd1]; .pragma \"x\"; ret.uni;"));
    assert_string_equal(
        mnemonics(kernel),
        "barrier.sync bar.sync bar.warp.sync bar.red.and.pred fence.sc.gpu fence.acq_rel.sys nop mov.b64 "
        "ld.global.u32 st.relaxed.sys.u32 ld.shared.u32 cp.async.ca.shared.global cp.async.wait_group "
        "prefetch ret ");
    assert_int_equal(kernel->instructions.items[8].source_count, 1);
}

static void evaluates_constant_expressions(void)
{
    static const struct {
        const char *text;
        uint64_t value;
    } cases[] = {{"1 + 2 * 3 << 1", 14}, {"-7 / 2", (uint64_t)-3}, {"-1 >> 60", UINT64_MAX},   {"(.u64)-1 >> 60", 15},
                 {"017 | 0b10000", 31},  {"-1 < 1U", 0},           {"WARP_SZ > 1 ? 5 : 6", 5}, {"~0xF & 0xFF", 0xF0}};
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const char *text = sb_arena_format(&arena, HEADER ".entry k() { .reg .b64 a; mov.b64 a, %s; }", cases[i].text);
        assert_int_equal(parse_kernel(text)->instructions.items[0].sources[0].value, cases[i].value);
    }
}

static void rounds_constants_to_nearest_and_leaves_the_environment_alone(void)
{
    fesetround(FE_DOWNWARD);
    feclearexcept(FE_ALL_EXCEPT);
    const sb_function *kernel = parse_kernel(KERNEL("mov.f32 %f1, 0.1;"));
    int mode = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(mode, FE_DOWNWARD);
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
    assert_int_equal(kernel->instructions.items[0].sources[0].value, 0x3dcccccd);
}

static void keeps_the_names_of_each_scope_apart(void)
{
    const sb_function *kernel = parse_kernel(KERNEL("{ .reg.b32 %r1; bra L; L: mov.b32 %r1, 1; }"
                                                    "{ bra L; L: mov.b32 %r1, 2; }"));
    const sb_instruction *code = kernel->instructions.items;
    assert_int_equal(kernel->label_count, 2);
    assert_int_equal(code[0].sources[0].index, 0);
    assert_int_equal(code[3].sources[0].index, 1);
    assert_int_not_equal(code[2].results[0].index, code[5].results[0].index);
}

static void fills_initializers(void)
{
    const sb_module *module = parse(HEADER ".global .u16 grid[3][2] = {{1}, {2, 0x304}};"
                                           ".const .f32 open[] = {1.0, 0f40000000};"
                                           ".global .u64 pointer = generic(grid)+2;"
                                           ".global .u8 packed[2] = {9, 0xFF00(open)};");
    const sb_variable *grid = sb_module_variable(module, "grid");
    assert_int_equal(grid->size, 12);
    assert_int_equal(grid->initial_size, 8);
    assert_memory_equal(grid->initial, "\1\0\0\0\2\0\4\3", 8);
    assert_int_equal(sb_module_variable(module, "open")->size, 8);
    const sb_relocation *whole = sb_module_variable(module, "pointer")->relocations.items;
    assert_true(whole->generic && whole->target.variable == grid && whole->target.value == 2 && whole->byte == -1);
    const sb_relocation *part = sb_module_variable(module, "packed")->relocations.items;
    assert_true(!part->generic && part->offset == 1 && part->byte == 1);
}

static void blames_the_innermost_frame_of_the_users_own(void)
{
    const sb_function *kernel = parse_kernel(KERNEL(".loc 1 30 1\n"
                                                    ".loc 1 12 5, function_name f, inlined_at 1 30 1\n"
                                                    ".loc 2 99 3, function_name g+4, inlined_at 1 12 5\n"
                                                    "trap;\n.loc 3 7 1\nexit;\n.loc 1 8 1\n.loc 1 0 1\nret;") //
                                             ".file 1 \"/home/caf\\303\\251.cu\"\n"
                                             ".file 2 \"/x/bin/../targets/x86_64-linux/include/a.h\"\n"
                                             ".file 3 \"/v/lib/python3.12/site-packages/numba/b.py\"\n"
                                             ".section .debug_str { f: .b8 0 }");
    const sb_instruction *code = kernel->instructions.items;
    assert_string_equal(sb_location_for_user(code[0].location).file, "/home/caf\303\251.cu");
    assert_int_equal(sb_location_for_user(code[0].location).line, 12);
    assert_int_equal(code[0].location->inlined_at->inlined_at->place.line, 30);
    assert_null(sb_location_for_user(code[1].location).file);
    assert_int_equal(sb_location_for_user(code[2].location).line, 8);
}

static void reads_the_style_of_gcc(void)
{
    const sb_module *module =
        parse("// BEGIN PREAMBLE\n.version 6.0\n.target sm_30\n.address_size 64\n"
              ".extern .shared .u64 __nvptx_stacks[32];\n"
              ".visible .func (.param .u32 %value_out) k (.param .u64 %in_ar0);\n"
              ".visible .func (.param .u32 %value_out) k (.param .u64 %in_ar0)\n"
              "{ .reg .u32 %value; .reg .u64 %ar0; .reg .pred %r25; .local .align 16 .b8 %frame_ar[32];\n"
              "ld.param.u64 %ar0,[%in_ar0]; cvta.local.u64 %ar0,%frame_ar; set.u32.eq.u64 %value,%ar0,0;\n"
              "@ %r25 bra $L2; @! %r25 st.u8 [%ar0+-1],%value;\n"
              "$L2: { .param .u32 %value_in; .param .u64 %out_arg1; call (%value_in),k,(%out_arg1); } ret; }");
    assert_int_equal(module->version, 60);
    assert_int_equal(module->functions.count, 1);
    assert_string_equal(mnemonics(sb_module_function(module, "k")),
                        "ld.param.u64 cvta.local.u64 set.eq.u32.u64 bra st.u8 label call ret ");
}

static void a_vector_mov_is_a_mov_of_each_element(void)
{
    const sb_function *kernel = parse_kernel(KERNEL(".reg .v2 .u32 v; mov.v2.u32 v, {%r1, 7}; mov.u32 %r2, v.y;"));
    const sb_instruction *code = kernel->instructions.items;
    assert_string_equal(mnemonics(kernel), "mov.u32 mov.u32 mov.u32 ");
    assert_int_equal(code[1].sources[0].value, 7);
    assert_int_equal(code[1].results[0].index, code[2].sources[0].index);
}

static void an_error_shows_the_instruction_and_both_lines(void)
{
    sb_error error = error_of(KERNEL(".loc 1 17 2\n\tadd.f32 %f1, %f2, %d3;") ".file 1 \"mine.cu\"");
    assert_int_equal(error.status, SB_MALFORMED);
    assert_contains(error.message, "mine.cu:17: malformed PTX `add.f32` at PTX line 7: this register's size");
    assert_contains(error.message, "\n    add.f32 %f1, %f2, %d3;\n                      ^\n");
}

static void refuses_malformed_text(void)
{
    static const char *const cases[][2] = {
        {"", "must start with .version"},
        {"\177ELF", "not PTX text"},
        {KERNEL("add.s32 %r1, %r2;"), "too few operands"},
        {KERNEL("not.b32 %r1, %r2, %r3;"), "too many operands"},
        {KERNEL("mov.u32 %r9, 0;"), "%r9 is not declared"},
        {KERNEL("mov.u32 4, %r1;"), "a result must be a register"},
        {KERNEL("ld.u32 %r1, %rd1;"), "expected an address"},
        {KERNEL("ld.global.u64 %rd1, [p];"), "another state space"},
        {KERNEL("@%r1 ret;"), "guard is not a predicate"},
        {KERNEL("bra nowhere;"), "no such label"},
        {KERNEL("A: A: ret;"), "already declared"},
        {KERNEL("mov.u32 %r1, 1 / 0;"), "divides by zero"},
        {KERNEL("mov.u64 %rd1, 99999999999999999999;"), "fits in 64 bits"},
        {KERNEL("call k, (%r1);"), "other parameters"},
        {KERNEL("{"), "expected an instruction"},
        {HEADER ".global .u32 a[1] = {1, 2};", "more values"},
        {HEADER ".global .u64 a[1 << 50];", "larger than"},
        {".version 9.0 .target sm_90 .address_size 32", "64 bits"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++)
        assert_contains(error_of(cases[i][0]).message, cases[i][1]);
}

static void refuses_deep_nesting_without_overflowing_the_stack(void)
{
    enum { DEPTH = 1000 * 1000 };
    char *nest = memset(sb_arena_alloc(&arena, DEPTH + 1, 1), '(', DEPTH);
    assert_contains(error_of(sb_arena_format(&arena, HEADER ".global .u32 a = %s", nest)).message, "nests more than");
    memset(memset(nest, '}', DEPTH), '{', DEPTH / 2);
    const sb_module *module = parse(sb_arena_format(&arena, HEADER ".entry k() %s", nest));
    assert_contains(sb_module_function(module, "k")->refusal, "nest more than");
}

static void an_unsupported_instruction_spoils_only_its_function(void)
{
    static const char *const cases[][2] = {
        {"wmma.load.a.sync.aligned.row.m16n16k16.f16 {a, b}, [c];", "tensor-core"},
        {"tex.1d.v4.f32.s32 {a, b, c, d}, [t, {e}];", "texture"},
        {"suld.b.1d.b32.trap a, [s, {b}];", "surface"},
        {"barrier.cluster.arrive;", "cluster"},
        {".reg .u32 a; mov.u32 a, %clusterid.x;", "%clusterid.x"},
        {"vmad.u32.u32.u32 a, b.b0, c, d;", "video"},
        {"{ .reg .b128 wide; .reg .u64 a; ld.u64 wide, [a]; }", "128-bit"},
        {"shfl.idx.b32 a, b, 0, 31;", ".sync form"},
        {"add.lo.f32 a, b, c;", "`add.lo.f32`"},
        {"frobnicate a;", "no such instruction"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const sb_module *module = parse(sb_arena_format(
            &arena, HEADER ".entry bad() { .loc 1 5 1\n%s /* } */ ret; }\n.entry k() { ret; }\n.file 1 \"mine.cu\"",
            cases[i][0]));
        assert_contains(sb_module_function(module, "bad")->refusal, cases[i][1]);
        assert_contains(sb_module_function(module, "bad")->refusal, "mine.cu:5: ");
        assert_string_equal(mnemonics(sb_module_function(module, "k")), "ret ");
    }
}

static void verify_function(void *function)
{
    sb_ptx_verify(function);
}

static void the_verifier_catches_a_pass_that_breaks_an_instruction(void)
{
    sb_function *kernel = parse_kernel(KERNEL("add.f32 %f1, %f2, %f3;"));
    assert_int_equal(sb_protect(verify_function, kernel, NULL), SB_SUCCESS);
    kernel->instructions.items[0].form.op = SB_OP_FMA;
    sb_error error;
    assert_int_equal(sb_protect(verify_function, kernel, &error), SB_MALFORMED);
    assert_contains(error.message, "`fma.f32` at PTX line 6: there are too few operands");
}

static void prints_what_it_reads(void)
{
    const char *text = printed(parse(HEADER ".global .f32 g[2] = {1.0};"
                                            ".entry k() { .reg .b64 a; .reg .pred p; .reg .f32 x, y;"
                                            "{ .local .b32 g; mov.u64 a, g; } t: .branchtargets L, L; "
                                            "L: @!p ld.global.v2.f32 {x, y}, [g+8]; brx.idx 1, t; }"));
    assert_contains(text, ".global .align 4 .f32 g[2] = {0f3F800000};");
    assert_contains(text, "mov.u64 a, g$1;\nL:\n    @!p ld.global.v2.f32 {x, y}, [g+8];");
    assert_string_equal(printed(parse(text)), text);
}

static void prints_an_unknown_instruction_with_the_names_that_scopes_gave(void)
{
    const char *text = printed(parse(HEADER ".entry k() { .reg .f32 x; .reg .v2 .f32 v; { .reg .f32 x;"
                                            "frobnicate.hard x,v.y /* */, [x.h0 + %clusterid.x], v; } }"));
    assert_contains(text, "frobnicate.hard %_3,%_2 , [%_3.h0 + %clusterid.x], {v, %_2};");
    assert_string_equal(printed(parse(text)), text);
}

static void prints_no_register_under_a_name_that_an_unknown_instruction_mentions(void)
{
    const char *text = printed(parse(HEADER ".entry k() { { .reg .f32 %odd; neg.f32 %odd, %odd; } frob [%odd.x+4]; }"));
    assert_contains(text, "neg.f32 %_0, %_0;");
    assert_contains(text, "frob [%odd.x+4];");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROTECTED_TEST(gives_every_operand_its_type),
        PROTECTED_TEST(prints_no_register_under_a_name_that_an_unknown_instruction_mentions),
        PROTECTED_TEST(reads_synonyms_as_one_operation_and_drops_hints),
        PROTECTED_TEST(evaluates_constant_expressions),
        PROTECTED_TEST(rounds_constants_to_nearest_and_leaves_the_environment_alone),
        PROTECTED_TEST(keeps_the_names_of_each_scope_apart),
        PROTECTED_TEST(fills_initializers),
        PROTECTED_TEST(blames_the_innermost_frame_of_the_users_own),
        PROTECTED_TEST(reads_the_style_of_gcc),
        PROTECTED_TEST(a_vector_mov_is_a_mov_of_each_element),
        PROTECTED_TEST(an_error_shows_the_instruction_and_both_lines),
        PROTECTED_TEST(refuses_malformed_text),
        PROTECTED_TEST(refuses_deep_nesting_without_overflowing_the_stack),
        PROTECTED_TEST(an_unsupported_instruction_spoils_only_its_function),
        PROTECTED_TEST(the_verifier_catches_a_pass_that_breaks_an_instruction),
        PROTECTED_TEST(prints_what_it_reads),
        PROTECTED_TEST(prints_an_unknown_instruction_with_the_names_that_scopes_gave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "frontend/languages/gcc.h"

#include "base/map.h"
#include "ptx/ptx.h"

#include <string.h>

enum {
    HEAP = 16384,         // as in the text below
    RUNTIME_STACK = 4096, // for the runtime's own frames
    GCC_STACK = 131072,   // what libgomp gives each warp
};

// The heap is a chain of blocks, each after a header of 16 bytes: whether it is taken, then its size. One lock guards
// it, which lane 0 takes for its warp. The stacks follow it, and grow downwards.
static const char support[] =
    ".version 6.0\n.target sm_30\n.address_size 64\n"
    ".file 1 \"/libgomp/samebits\"\n"
    ".extern .shared .align 16 .b8 __gomp_memory[];\n"
    ".extern .shared .u64 __nvptx_stacks[32];\n"
    ".extern .func gomp_nvptx_main(.param .u64 body, .param .u64 data);\n"
    ".visible .func __gomp_main_simd(.param .u64 body, .param .u64 data) {\n"
    "  .reg .u32 %r<4>; .reg .u64 %a<3>;\n"
    "  .loc 1 1 0\n"
    "  mov.u32 %r0, %dynamic_smem_size; sub.u32 %r0, %r0, 16384; mov.u32 %r1, %ntid.y; div.u32 %r0, %r0, %r1;\n"
    "  mov.u32 %r2, %tid.y; add.u32 %r3, %r2, 1; mad.lo.u32 %r3, %r3, %r0, 16384; cvt.u64.u32 %a0, %r3;\n"
    "  cvta.shared.u64 %a1, __gomp_memory; add.u64 %a0, %a0, %a1;\n"
    "  mov.u64 %a2, __nvptx_stacks; mad.wide.u32 %a2, %r2, 8, %a2; st.shared.u64 [%a2], %a0;\n"
    "  st.u64 [%a1], 0; st.u64 [%a1+16], 0;\n"
    "  bar.sync 0;\n"
    "  ld.param.u64 %a0, [body]; ld.param.u64 %a1, [data];\n"
    "  { .param .u64 p0; .param .u64 p1; st.param.u64 [p0], %a0; st.param.u64 [p1], %a1;\n"
    "    call gomp_nvptx_main, (p0, p1); }\n"
    "  ret;\n"
    "}\n"
    ".visible .func __gomp_main(.param .u64 body, .param .u64 data) {\n"
    "  .reg .u32 %r; .reg .u64 %a<2>; .reg .pred %p;\n"
    "  .loc 1 1 0\n"
    "  mov.u32 %r, %tid.x; setp.ne.u32 %p, %r, 0; @%p exit;\n"
    "  ld.param.u64 %a0, [body]; ld.param.u64 %a1, [data];\n"
    "  { .param .u64 p0; .param .u64 p1; st.param.u64 [p0], %a0; st.param.u64 [p1], %a1;\n"
    "    call __gomp_main_simd, (p0, p1); }\n"
    "  ret;\n"
    "}\n"
    ".visible .func (.param .u64 block) __gomp_calloc(.param .u64 count, .param .u64 size) {\n"
    "  .reg .u32 %r<4>; .reg .u64 %a<5>; .reg .pred %p<2>;\n"
    "  .loc 1 1 0\n"
    "  ld.param.u64 %a0, [count]; ld.param.u64 %a1, [size]; mad.lo.u64 %a0, %a0, %a1, 31; and.b64 %a0, %a0, -16;\n"
    "  cvta.shared.u64 %a1, __gomp_memory; mov.u32 %r3, 16; cvt.u32.u64 %r2, %a0;\n"
    "  mov.u32 %r0, %laneid; setp.ne.u32 %p0, %r0, 0; @%p0 bra share;\n"
    "lock:\n"
    "  atom.cas.b32 %r0, [%a1], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra lock; membar.cta;\n"
    "next:\n"
    "  cvt.u64.u32 %a2, %r3; add.u64 %a3, %a2, %a0; add.u64 %a2, %a2, %a1; ld.v2.u32 {%r0, %r1}, [%a2];\n"
    "  setp.eq.u32 %p0, %r1, 0; @%p0 bra extend;\n"
    "  setp.eq.u32 %p0, %r0, 0; setp.eq.and.u32 %p0, %r1, %r2, %p0; @%p0 bra take;\n"
    "  add.u32 %r3, %r3, %r1; bra next;\n"
    "extend:\n"
    "  setp.ge.u64 %p0, %a3, 16384; @%p0 trap;\n"
    "  add.u64 %a3, %a3, %a1; st.u64 [%a3], 0;\n"
    "take:\n"
    "  st.v2.u32 [%a2], {1, %r2}; add.u64 %a3, %a2, %a0; add.u64 %a2, %a2, 16;\n"
    "clear:\n"
    "  setp.lt.u64 %p0, %a2, %a3; @%p0 st.u64 [%a2], 0; add.u64 %a2, %a2, 8; @%p0 bra clear;\n"
    "  membar.cta; atom.exch.b32 %r0, [%a1], 0;\n"
    "share:\n"
    "  shfl.sync.idx.b32 %r3, %r3, 0, 31, 0xffffffff;\n"
    "  cvt.u64.u32 %a2, %r3; add.u64 %a2, %a2, %a1; add.u64 %a2, %a2, 16; st.param.u64 [block], %a2;\n"
    "  ret;\n"
    "}\n"
    ".visible .func (.param .u64 block) __gomp_malloc(.param .u64 size) {\n"
    "  .reg .u64 %a;\n"
    "  .loc 1 1 0\n"
    "  ld.param.u64 %a, [size];\n"
    "  { .param .u64 p0; .param .u64 p1; .param .u64 p2; st.param.u64 [p0], 1; st.param.u64 [p1], %a;\n"
    "    call (p2), __gomp_calloc, (p0, p1); ld.param.u64 %a, [p2]; }\n"
    "  st.param.u64 [block], %a;\n"
    "  ret;\n"
    "}\n"
    ".visible .func __gomp_free(.param .u64 block) {\n"
    "  .reg .u64 %a; .reg .pred %p;\n"
    "  .loc 1 1 0\n"
    "  ld.param.u64 %a, [block]; setp.ne.u64 %p, %a, 0; @%p st.u32 [%a+-16], 0;\n"
    "  ret;\n"
    "}\n"
    // Only the tables of task dependences grow.
    ".visible .func (.param .u64 block) __gomp_realloc(.param .u64 old, .param .u64 size) {\n"
    "  .reg .u32 %r; .reg .u64 %a<6>; .reg .pred %p;\n"
    "  .loc 1 1 0\n"
    "  ld.param.u64 %a0, [old]; ld.param.u64 %a1, [size];\n"
    "  { .param .u64 p0; .param .u64 p1; st.param.u64 [p0], %a1;\n"
    "    call (p1), __gomp_malloc, (p0); ld.param.u64 %a2, [p1]; }\n"
    "  st.param.u64 [block], %a2; setp.eq.u64 %p, %a0, 0; @%p ret;\n"
    "  ld.u32 %r, [%a0+-12]; cvt.u64.u32 %a3, %r; sub.u64 %a3, %a3, 16; min.u64 %a1, %a1, %a3;\n"
    "copy:\n"
    "  setp.eq.u64 %p, %a1, 0; @%p bra done;\n"
    "  sub.u64 %a1, %a1, 1; add.u64 %a4, %a0, %a1; add.u64 %a5, %a2, %a1; ld.u8 %r, [%a4]; st.u8 [%a5], %r; bra copy;\n"
    "done:\n"
    "  st.u32 [%a0+-16], 0;\n"
    "  ret;\n"
    "}\n";

bool sb_is_from_gcc(const char *ptx, size_t length)
{
    static const char opening[] = "// BEGIN PREAMBLE\n";
    return length >= strlen(opening) && memcmp(ptx, opening, strlen(opening)) == 0;
}

sb_module *sb_gcc_parse(sb_arena *arena, const char *ptx, size_t length)
{
    static const char comment[] = "\n// joining 4;", sync[] = "\nbar.warp.sync -1;";
    const char *rest = sb_arena_text(arena, ptx, length);
    char *text = sb_arena_alloc(arena, length + 1, 2), *end = text;
    for (const char *next; (next = strstr(rest, comment)); rest = next + strlen(comment))
        end = stpcpy(mempcpy(end, rest, (size_t)(next - rest)), sync);
    return sb_ptx_parse(arena, text, (size_t)(stpcpy(end, rest) - text));
}

// omp_alloc serves the user's requests of any size, so it stays on the device's heap.
static bool is_runtime(const sb_function *function)
{
    const char *file = sb_function_file(function);
    return strstr(file, "/libgomp/") && !strstr(file, "/allocator.c");
}

static void make_atomic(sb_form *form, sb_op op)
{
    if (form->op == op && !form->order && (!form->space || form->space == SB_MOD_GLOBAL)) {
        form->order = SB_MOD_RELAXED;
        form->scope = SB_MOD_SYS;
    }
}

// GCC writes an atomic store as a fence and a plain store. Its runtime polls barriers with atomic loads, which are a
// plain load and a fence; a fence that belongs to a read-modify-write has a guard.
static void mark_atomics(sb_function *function)
{
    bool follows_fence = false, polls = is_runtime(function);
    SB_EACH (instruction, function->instructions) {
        sb_op op = instruction->form.op;
        if (follows_fence)
            make_atomic(&instruction->form, SB_OP_ST);
        if (polls && op == SB_OP_MEMBAR && !instruction->guard.kind && instruction > function->instructions.items)
            make_atomic(&instruction[-1].form, SB_OP_LD);
        follows_fence = op == SB_OP_MEMBAR || (follows_fence && op == SB_OP_MOV);
    }
}

// Returns whether there was such a call.
static bool redirect(const sb_module *module, sb_function *caller, const char *from, const char *to)
{
    bool found = false;
    SB_EACH (instruction, caller->instructions) {
        const sb_function *callee = sb_callee_of(instruction);
        if (callee && strcmp(callee->name, from) == 0) {
            instruction->sources[0].function = sb_module_function(module, to);
            found = true;
        }
    }
    return found;
}

static bool is_named(const sb_function *function, const sb_operand *operand, const char *name)
{
    return operand->kind == SB_OPERAND_REGISTER && strcmp(function->registers.items[operand->index].name, name) == 0;
}

typedef struct usage {
    uint64_t stack;
    bool has_simd;
} usage;

// A prologue subtracts constants from %frame and %stack. Any other change of %stack allocates a variable-length array.
static usage usage_of_body(const sb_function *function)
{
    usage found = {0};
    SB_EACH (instruction, function->instructions) {
        // A simd loop begins with a store to __nvptx_uni, which lets the lanes diverge.
        found.has_simd |= !function->is_kernel && instruction->form.op == SB_OP_ST &&
                          instruction->form.space == SB_MOD_SHARED && instruction->form.type == SB_TYPE_U32;
        const sb_operand *result = instruction->results, *amount = instruction->sources + 1;
        if (!instruction->result_count ||
            !(is_named(function, result, "%frame") || is_named(function, result, "%stack")))
            continue;
        if (instruction->form.op == SB_OP_SUB && amount->kind == SB_OPERAND_IMMEDIATE)
            found.stack += amount->value;
        else
            found.stack += instruction->form.op == SB_OP_AND ? -amount->value : GCC_STACK;
    }
    return found;
}

// Sums over every function that a kernel calls or passes to the runtime, each counted once.
static usage usage_of_kernel(sb_arena *arena, const sb_function *kernel)
{
    usage all = {RUNTIME_STACK};
    sb_map listed = {0};
    SB_LIST(const sb_function *) list = {0};
    SB_PUSH(arena, list, kernel);
    for (uint32_t next = 0; next < list.count; next++) {
        const sb_function *function = list.items[next];
        usage own = usage_of_body(function);
        all = (usage){all.stack + own.stack, all.has_simd || own.has_simd};
        SB_EACH (instruction, function->instructions) {
            for (uint32_t i = 0; i < instruction->source_count; i++) {
                const sb_function *other = instruction->sources[i].function;
                if (instruction->sources[i].kind != SB_OPERAND_FUNCTION || is_runtime(other))
                    continue;
                bool *is_listed = SB_RECORD(arena, &listed, other, bool);
                if (!*is_listed)
                    SB_PUSH(arena, list, other);
                else if (other == function)
                    all.stack += GCC_STACK;
                *is_listed = true;
            }
        }
    }
    return all;
}

sb_module *sb_gcc_link(sb_arena *arena, sb_module **modules, size_t count)
{
    static const char *const heap_calls[][2] = {{"__nvptx_malloc", "__gomp_malloc"},
                                                {"calloc", "__gomp_calloc"},
                                                {"__nvptx_realloc", "__gomp_realloc"},
                                                {"__nvptx_free", "__gomp_free"}};
    modules[count] = sb_ptx_parse(arena, support, strlen(support));
    sb_module *module = sb_ptx_link(arena, modules, count + 1);
    SB_EACH (each, module->functions) {
        sb_function *function = *each;
        for (size_t i = 0; is_runtime(function) && i < SB_COUNT(heap_calls); i++)
            redirect(module, function, heap_calls[i][0], heap_calls[i][1]);
        // The C library's exit handler never runs on a device. It is emptied, or else every indirect call would seem to
        // reach free through it.
        if (strcmp(function->name, "_cleanup_r") == 0)
            function->instructions.count = function->label_count = 0;
        mark_atomics(function);
        if (!function->is_kernel)
            continue;
        usage found = usage_of_kernel(arena, function);
        if (redirect(module, function, "gomp_nvptx_main", found.has_simd ? "__gomp_main_simd" : "__gomp_main")) {
            function->openmp_stack = found.stack < GCC_STACK ? (uint32_t)(found.stack + 255) & ~255U : GCC_STACK;
            function->has_simd = found.has_simd;
        }
    }
    return module;
}

uint32_t sb_openmp_shared(const sb_function *kernel, uint32_t warps)
{
    return kernel->openmp_stack ? HEAP + warps * kernel->openmp_stack : 0;
}

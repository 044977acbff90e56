#include "frontend/languages/flang.h"

#include "base/text.h"
#include "ptx/builder.h"
#include "ptx/table.h"

#include <string.h>

// Each is three 32-bit integers.
static const struct builtin {
    const char *variable, *special;
    uint64_t first;
} builtins[] = {
    {"_QM__fortran_builtinsE__builtin_threadidx", "%tid", 1},
    {"_QM__fortran_builtinsE__builtin_blockidx", "%ctaid", 1},
    {"_QM__fortran_builtinsE__builtin_blockdim", "%ntid", 0},
    {"_QM__fortran_builtinsE__builtin_griddim", "%nctaid", 0},
};

static const struct builtin *builtin_read_by(const sb_instruction *load)
{
    if (load->form.op != SB_OP_LD || load->sources->kind != SB_OPERAND_VARIABLE || sb_type_bits(load->form.type) != 32)
        return NULL;
    uint64_t offset = load->sources->value;
    for (size_t i = 0; offset % 4 == 0 && offset / 4 + load->result_count <= 3 && i < SB_COUNT(builtins); i++)
        if (strcmp(load->sources->variable->name, builtins[i].variable) == 0)
            return &builtins[i];
    return NULL;
}

static void read_specials(sb_rewrite *rewrite, const struct builtin *builtin)
{
    const sb_instruction *load = rewrite->origin;
    for (uint32_t i = 0; i < load->result_count; i++) {
        const char *name =
            sb_arena_format(rewrite->arena, "%s.%c", builtin->special, "xyz"[load->sources->value / 4 + i]);
        sb_operand special = {SB_OPERAND_SPECIAL, SB_TYPE_U32, .index = sb_special_named(name, strlen(name))};
        sb_operand terms[] = {sb_emit_value(rewrite, (sb_form){SB_OP_MOV, SB_TYPE_U32}, &special, 1),
                              {SB_OPERAND_IMMEDIATE, SB_TYPE_U32, .value = builtin->first}};
        sb_operand sum = sb_emit_value(rewrite, (sb_form){SB_OP_ADD, SB_TYPE_U32}, terms, 2), result = load->results[i];
        if (result.kind != SB_OPERAND_REGISTER)
            continue;
        bool is_wide = sb_type_bits(rewrite->function->registers.items[result.index].type) == 64;
        result.type = is_wide ? SB_TYPE_U64 : SB_TYPE_U32;
        sb_emit(rewrite, is_wide ? (sb_form){SB_OP_CVT, SB_TYPE_U64, SB_TYPE_U32} : (sb_form){SB_OP_MOV, SB_TYPE_U32},
                &result, &sum, 1);
    }
}

static bool is_from_flang(const sb_function *function)
{
    return function->is_defined && sb_starts_with(function->name, "_Q");
}

void sb_adapt_flang(sb_arena *arena, sb_module *module)
{
    SB_EACH (function, module->functions)
        if ((*function)->is_kernel)
            return;
    SB_EACH (function, module->functions)
        (*function)->is_kernel = is_from_flang(*function) && !(*function)->returns.count;
    SB_EACH (each, module->functions) {
        if (!is_from_flang(*each))
            continue;
        const sb_function before = **each;
        sb_rewrite rewrite = sb_rewrite_start(arena, *each);
        SB_EACH (instruction, before.instructions) {
            rewrite.origin = instruction;
            if (sb_callee_of(instruction))
                sb_callee_of(instruction)->is_kernel = false;
            const struct builtin *builtin = builtin_read_by(instruction);
            if (builtin)
                read_specials(&rewrite, builtin);
            else
                sb_keep(&rewrite, instruction);
        }
    }
}

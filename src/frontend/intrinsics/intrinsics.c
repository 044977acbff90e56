#include "frontend/intrinsics/intrinsics.h"

#include "base/demangle.h"
#include "base/map.h"
#include "base/text.h"
#include "ptx/builder.h"
#include "semantics/intrinsics.h"

#include <samebits/twin.h>
#include <string.h>

typedef struct routine {
    sb_form form;     // has no type if the function is no intrinsic
    char operands[4]; // these two are spelled as in sb_intrinsic
    char result;
    bool is_fortran; // then arguments are passed by reference, and a double-double is returned through a first one
} routine;

static routine math_named(const char *name)
{
    for (sb_math_function function = 0; function < SB_MATH_COUNT; function++) {
        const char *rest = name;
        bool is_fma = function == SB_MATH_fma;
        if (!(is_fma || sb_is_correctly_rounded(function)) || !sb_skip(&rest, sb_math_name(function)) ||
            (*rest && strcmp(rest, "f") != 0))
            continue;
        routine found = {{SB_OP_MATH, *rest ? SB_TYPE_F32 : SB_TYPE_F64, .rounding = is_fma ? SB_MOD_NONE : SB_MOD_RN,
                          .function = (uint8_t)function},
                         .result = *rest ? 'F' : 'D'};
        memset(found.operands, found.result, sb_math_arity(function));
        return found;
    }
    return (routine){0};
}

static routine routine_named(const char *name)
{
    const sb_intrinsic *row = sb_intrinsics;
    while (row->name && strcmp(name, row->name) != 0)
        row++;
    if (!row->name)
        return math_named(name);
    sb_type type = row->result == 'F' ? SB_TYPE_F32 : row->operands[1] == 'A' ? SB_TYPE_U64 : SB_TYPE_F64;
    routine found = {row->composite ? (sb_form){SB_OP_TOTAL, type, SB_TYPE_U64} : (sb_form){SB_OP_PAIR, type},
                     .result = row->result};
    found.form.function = (uint8_t)(row - sb_intrinsics);
    memcpy(found.operands, row->operands, strlen(row->operands));
    return found;
}

// The placeholder for sb_exp is sb_exp_twin, and Fortran's function is sb_f_exp_.
static routine routine_of(sb_arena *arena, const sb_function *callee)
{
    const char *name = callee->name;
    bool is_fortran = sb_skip(&name, "sb_f_");
    const char *suffix = is_fortran ? "_" : "_twin";
    if (!callee->is_defined && !is_fortran && strstr(name, suffix))
        name = sb_demangle(arena, name).forms[SB_NAME_QUALIFIED];
    if (!(is_fortran || sb_skip(&name, "sb_")) || !sb_ends_with(name, suffix))
        return (routine){0};
    routine found = routine_named(sb_arena_text(arena, name, strlen(name) - strlen(suffix)));
    found.is_fortran = is_fortran;
    return found;
}

bool sb_is_placeholder(sb_arena *arena, const sb_function *function)
{
    routine found = function->is_defined ? (routine){0} : routine_of(arena, function);
    return found.form.type && !found.is_fortran;
}

bool sb_declares_intrinsics(sb_arena *arena, const sb_module *module)
{
    SB_EACH (function, module->functions)
        if (!(*function)->is_defined && routine_of(arena, *function).form.type)
            return true;
    return false;
}

// The registers that stand for a .param variable of a call: two for a double-double.
typedef struct parameter {
    sb_operand words[2];
    bool stays; // the call is kept, so the variable must still be stored
} parameter;

typedef struct pass {
    sb_rewrite rewrite;
    sb_map parameters; // by variable
} pass;

static bool has_size(const sb_operand *operand, char letter)
{
    return operand->kind == SB_OPERAND_VARIABLE && operand->variable->size == (letter == 'P'   ? 16
                                                                               : letter == 'F' ? 4
                                                                                               : 8);
}

static bool returns_by_address(const routine *called)
{
    return called->is_fortran && called->form.op == SB_OP_PAIR;
}

// A function that takes other arguments than the library's is the user's own.
static routine routine_called(sb_arena *arena, const sb_instruction *call)
{
    if (!sb_callee_of(call))
        return (routine){0};
    routine called = routine_of(arena, sb_callee_of(call));
    bool returns = called.result && !returns_by_address(&called);
    bool fits = call->source_count == 1 + returns_by_address(&called) + strlen(called.operands) &&
                call->result_count == returns && (!returns || has_size(call->results, called.result));
    for (uint32_t i = 1; fits && i < call->source_count; i++)
        fits = has_size(&call->sources[i], called.is_fortran ? 'A' : called.operands[i - 1]);
    return called.form.type && fits ? called : (routine){0};
}

// Whether the call is kept beside its intrinsic, since only the library's own code can change an accumulator.
static bool stays(const routine *called)
{
    return called->is_fortran && called->form.op == SB_OP_TOTAL;
}

static void add_parameter(pass *work, const sb_operand *operand, bool is_staying)
{
    parameter *made = SB_RECORD(work->rewrite.arena, &work->parameters, operand->variable, parameter);
    for (unsigned i = 0; i < SB_COUNT(made->words); i++)
        made->words[i] = sb_new_register(&work->rewrite, operand->variable->size < 8 ? SB_TYPE_B32 : SB_TYPE_B64);
    made->stays = is_staying;
}

// Word `index` of an argument or a result.
static sb_operand word_of(const pass *work, const sb_operand *operand, unsigned index, sb_type type)
{
    sb_operand word = SB_FIND(&work->parameters, operand->variable, parameter)->words[index];
    word.type = type;
    return word;
}

static sb_operand read_argument(pass *work, const routine *called, unsigned argument, unsigned index)
{
    const sb_operand *passed = &work->rewrite.origin->sources[1 + returns_by_address(called) + argument];
    char letter = called->operands[argument];
    sb_type type = letter == 'A' ? SB_TYPE_U64 : letter == 'F' ? SB_TYPE_F32 : SB_TYPE_F64;
    if (!called->is_fortran || letter == 'A')
        return word_of(work, passed, index, type);
    sb_operand address = word_of(work, passed, 0, SB_TYPE_U64);
    address.value = index * sizeof(double);
    return sb_emit_value(&work->rewrite, (sb_form){SB_OP_LD, type}, &address, 1);
}

static void emit_pair(pass *work, const routine *called)
{
    sb_rewrite *rewrite = &work->rewrite;
    const sb_instruction *call = rewrite->origin;
    sb_operand *out = SB_NEW(rewrite->arena, sb_operand, 6), *in = out + 2;
    for (unsigned i = 0; i < 2; i++)
        out[i] =
            called->is_fortran ? sb_new_register(rewrite, SB_TYPE_F64) : word_of(work, call->results, i, SB_TYPE_F64);
    for (unsigned i = 0; i < 4; i++) {
        char letter = called->operands[i / 2];
        in[i] = letter == 'P' || (letter && i % 2 == 0) ? read_argument(work, called, i / 2, i % 2)
                                                        : (sb_operand){SB_OPERAND_IMMEDIATE, SB_TYPE_F64};
    }
    sb_keep(rewrite, &(sb_instruction){called->form, call->guard, out, in, 2, 4, call->location, call->ptx_line});
    for (unsigned i = 0; called->is_fortran && i < 2; i++) {
        sb_operand stored[] = {word_of(work, &call->sources[1], 0, SB_TYPE_U64), out[i]};
        stored[0].value = i * sizeof(double);
        sb_emit(rewrite, (sb_form){SB_OP_ST, SB_TYPE_F64}, NULL, stored, 2);
    }
}

static void emit_single(pass *work, const routine *called)
{
    sb_rewrite *rewrite = &work->rewrite;
    const sb_instruction *call = rewrite->origin;
    sb_type type = called->form.type;
    sb_operand in[3] = {0};
    uint32_t count = 0;
    for (; called->operands[count]; count++) {
        in[count] = read_argument(work, called, count, 0);
        if (called->operands[count] == 'F' && type == SB_TYPE_F64)
            in[count] = sb_emit_value(rewrite, (sb_form){SB_OP_CVT, type, SB_TYPE_F32}, &in[count], 1);
    }
    if (stays(called))
        sb_keep(rewrite, call);
    if (stays(called) && call->result_count) {
        sb_operand returned = call->results[0];
        returned.type = SB_TYPE_U64;
        in[count++] = sb_emit_value(rewrite, (sb_form){SB_OP_LD, type, .space = SB_MOD_PARAM}, &returned, 1);
    }
    sb_operand result = call->result_count ? word_of(work, call->results, 0, type) : sb_new_register(rewrite, type);
    sb_emit(rewrite, called->form, &result, in, count);
}

// Replaces the store of an intrinsic's argument, or the load of its result, by a move. Returns false for anything else.
static bool replace_access(pass *work)
{
    const sb_instruction *access = work->rewrite.origin;
    const sb_operand *address = access->sources;
    bool loads = access->form.op == SB_OP_LD;
    const parameter *found = (loads || access->form.op == SB_OP_ST) && address->kind == SB_OPERAND_VARIABLE
                                 ? SB_FIND(&work->parameters, address->variable, parameter)
                                 : NULL;
    if (!found)
        return false;
    if (found->stays && !loads)
        sb_keep(&work->rewrite, access);
    sb_form move = {SB_OP_MOV, access->form.type};
    for (uint64_t i = 0; i < (access->form.vector ? 2U : 1U); i++) {
        sb_operand word = word_of(work, address, (address->value / 8 + i) % 2, move.type);
        sb_emit(&work->rewrite, move, loads ? &access->results[i] : &word, loads ? &word : &address[1 + i], 1);
    }
    return true;
}

// A placeholder's call is guarded by a test of this constant, and is reached once the constant is 0.
static bool sets_guard(const sb_instruction *instruction)
{
    return instruction->form.op == SB_OP_MOV && instruction->sources[0].kind == SB_OPERAND_IMMEDIATE &&
           instruction->sources[0].value == SB_TWIN_MARK;
}

void sb_replace_intrinsic_calls(sb_arena *arena, sb_function *function)
{
    const sb_function original = *function;
    pass work = {0};
    SB_EACH (call, original.instructions) {
        routine called = routine_called(arena, call);
        if (!called.form.type)
            continue;
        if (!work.rewrite.function)
            work.rewrite = sb_rewrite_start(arena, function);
        for (uint32_t i = 1; i < call->source_count; i++)
            add_parameter(&work, &call->sources[i], stays(&called));
        if (call->result_count)
            add_parameter(&work, call->results, false);
    }
    if (!work.rewrite.function)
        return;
    SB_EACH (instruction, original.instructions) {
        work.rewrite.origin = instruction;
        routine called = routine_called(arena, instruction);
        if (called.form.type)
            (called.form.op == SB_OP_PAIR ? emit_pair : emit_single)(&work, &called);
        else if (sets_guard(instruction))
            sb_emit(&work.rewrite, instruction->form, instruction->results,
                    &(sb_operand){SB_OPERAND_IMMEDIATE, SB_TYPE_U64}, 1);
        else if (!replace_access(&work))
            sb_keep(&work.rewrite, instruction);
    }
}

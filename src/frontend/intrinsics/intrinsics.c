#include "frontend/intrinsics/intrinsics.h"

#include "base/map.h"
#include "base/text.h"
#include "ptx/builder.h"
#include "semantics/intrinsics.h"

#include <samebits/twin.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

typedef struct routine {
    sb_form form; // with no type if the function is none of the library's operations
    // A letter for each argument: a Double, a Float, a double-double Pair, or the address of a Total.
    char takes[4];
    bool is_fortran; // so its arguments come by reference, after the address for a Pair that it returns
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
                          .function = (uint8_t)function}};
        memset(found.takes, *rest ? 'F' : 'D', sb_math_arity(function));
        return found;
    }
    return (routine){0};
}

static routine total_named(const char *name, unsigned kind)
{
    static const struct {
        const char *name, *takes;
        unsigned action;
        sb_type type;
    } actions[] = {
        {"add", "TD", SB_TOTAL_ADD, SB_TYPE_F64},
        {"addf", "TF", SB_TOTAL_ADD, SB_TYPE_F64},
        {"add_product", "TDD", SB_TOTAL_PRODUCT, SB_TYPE_F64},
        {"merge", "TT", SB_TOTAL_MERGE, SB_TYPE_U64},
        {"merge_compact", "TT", SB_TOTAL_MERGE, SB_TYPE_U64},
        {"round", "T", SB_TOTAL_ROUND, SB_TYPE_F64},
        {"roundf", "T", SB_TOTAL_ROUND, SB_TYPE_F32},
        {"gave", "TD", SB_TOTAL_ROUND, SB_TYPE_F64},
        {"gavef", "TF", SB_TOTAL_ROUND, SB_TYPE_F32},
    };
    routine found = {0};
    sb_skip(&name, "atomic_");
    for (size_t i = 0; i < SB_COUNT(actions); i++) {
        if (strcmp(name, actions[i].name) != 0)
            continue;
        found.form =
            (sb_form){SB_OP_TOTAL, actions[i].type, SB_TYPE_U64, .function = (uint8_t)(kind | actions[i].action)};
        memcpy(found.takes, actions[i].takes, strlen(actions[i].takes));
    }
    return found;
}

static routine routine_named(const char *name)
{
    if (sb_skip(&name, "accumulator_"))
        return total_named(name, 0);
    if (sb_skip(&name, "compact_"))
        return total_named(name, SB_TOTAL_COMPACT);
    for (const sb_pair_operation *each = sb_pair_operations; each->name; each++)
        if (strcmp(name, each->name) == 0)
            return (routine){{SB_OP_PAIR, SB_TYPE_F64, .function = (uint8_t)(each - sb_pair_operations)},
                             {each->takes[0], each->takes[1]}};
    return math_named(name);
}

// A reference build's name is mangled, as in _Z11sb_exp_twind; Fortran's is sb_f_exp_.
static routine routine_of(const sb_function *callee)
{
    const char *name = callee->name;
    bool is_fortran = sb_skip(&name, "sb_f_");
    if (!is_fortran && !callee->is_defined && sb_skip(&name, "_Z"))
        name += strspn(name, "0123456789");
    const char *end = is_fortran ? strrchr(name, '_') : sb_skip(&name, "sb_") ? strstr(name, "_twin") : NULL;
    char stem[LONGEST_NAME] = {0};
    if (!end || end - name >= LONGEST_NAME || (is_fortran && end[1]))
        return (routine){0};
    memcpy(stem, name, (size_t)(end - name));
    routine found = routine_named(stem);
    found.is_fortran = is_fortran;
    return found;
}

// A comment follows their version.
bool sb_is_library_module(const char *ptx, size_t length)
{
    static const char version[] = "\n.version ", mark[] = " // libsamebits\n";
    const char *line = memmem(ptx, length, version, strlen(version));
    const char *end = line ? memchr(line + 1, '\n', length - (size_t)(line + 1 - ptx)) : NULL;
    return end && memmem(line, (size_t)(end + 1 - line), mark, strlen(mark));
}

bool sb_is_offered_whole(const sb_function *function)
{
    routine found = function->is_defined ? (routine){0} : routine_of(function);
    return found.form.type && !found.is_fortran;
}

bool sb_offers_cures_whole(const sb_module *module)
{
    SB_EACH (function, module->functions)
        if (!(*function)->is_defined && routine_of(*function).form.type)
            return true;
    return false;
}

// The registers that stand for a .param variable of a call: two for a double-double.
typedef struct parameter {
    sb_operand words[2];
    bool stays; // since the call does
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
static routine routine_called(const sb_instruction *call)
{
    if (!sb_callee_of(call))
        return (routine){0};
    routine called = routine_of(sb_callee_of(call));
    bool returns = called.form.op == SB_OP_TOTAL ? (called.form.function & SB_TOTAL_ACTION) == SB_TOTAL_ROUND
                                                 : !returns_by_address(&called);
    bool fits =
        call->source_count == 1 + returns_by_address(&called) + strlen(called.takes) && call->result_count == returns;
    for (uint32_t i = 1; fits && i < call->source_count; i++)
        fits = has_size(&call->sources[i], called.is_fortran ? 'T' : called.takes[i - 1]);
    if (fits && returns)
        fits = has_size(call->results, called.form.op == SB_OP_PAIR      ? 'P'
                                       : called.form.type == SB_TYPE_F32 ? 'F'
                                                                         : 'D');
    return fits ? called : (routine){0};
}

// Only the library's own code can change an accumulator.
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
    char letter = called->takes[argument];
    sb_type type = letter == 'T' ? SB_TYPE_U64 : letter == 'F' ? SB_TYPE_F32 : SB_TYPE_F64;
    if (!called->is_fortran || letter == 'T')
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
        char letter = called->takes[i / 2];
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
    for (; called->takes[count]; count++) {
        in[count] = read_argument(work, called, count, 0);
        if (called->takes[count] == 'F' && type == SB_TYPE_F64)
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

// Returns false if it is no store of an argument, or load of a result, of one of the library's operations.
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

static bool sets_mark(const sb_instruction *instruction)
{
    return instruction->form.op == SB_OP_MOV && instruction->sources[0].kind == SB_OPERAND_IMMEDIATE &&
           instruction->sources[0].value == SB_TWIN_MARK;
}

void sb_take_cures_whole(sb_arena *arena, sb_function *function)
{
    const sb_function original = *function;
    pass work = {0};
    SB_EACH (call, original.instructions) {
        routine called = routine_called(call);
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
        routine called = routine_called(instruction);
        if (called.form.type)
            (called.form.op == SB_OP_PAIR ? emit_pair : emit_single)(&work, &called);
        else if (sets_mark(instruction))
            sb_emit(&work.rewrite, instruction->form, instruction->results,
                    &(sb_operand){SB_OPERAND_IMMEDIATE, SB_TYPE_U64}, 1);
        else if (!replace_access(&work))
            sb_keep(&work.rewrite, instruction);
    }
}

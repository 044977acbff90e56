#include "frontend/languages/math_library.h"

#include "base/text.h"
#include "semantics/host_math.h"

#include <string.h>

typedef enum convention { PLAIN, SINE_AND_COSINE, INTEGER_POWER, QUOTIENT } convention;

typedef struct routine {
    sb_library_kind kind;
    convention convention;
    sb_math_function function;
    sb_type type;
    unsigned arguments;
} routine;

// F64 if `name` is `stem` and then `ending`, F32 if an f comes between them, else none. The linker may have added $N.
static sb_type type_spelled(const char *name, const char *stem, const char *ending)
{
    if (!sb_skip(&name, stem))
        return SB_TYPE_NONE;
    sb_type type = sb_skip(&name, "f") ? SB_TYPE_F32 : SB_TYPE_F64;
    return sb_skip(&name, ending) && (!*name || *name == '$') ? type : SB_TYPE_NONE;
}

static bool spells_any(const char *name, const char *const *stems)
{
    while (*stems && !type_spelled(name, *stems, ""))
        stems++;
    return *stems;
}

static const char *const inexact_opaque[] = {
    "sinpi",      "cospi",   "sincospi", "erfinv", "erfcinv",       "erfcx",         "normcdf",
    "normcdfinv", "rcbrt",   "rhypot",   "norm",   "norm3d",        "norm4d",        "rnorm",
    "rnorm3d",    "rnorm4d", "jn",       "yn",     "cyl_bessel_i0", "cyl_bessel_i1", NULL};

static bool is_opaque(const char *name)
{
    return spells_any(name, inexact_opaque) ||
           spells_any(name, (const char *[]){"remquo", "ldexp", "scalbn", "scalbln", NULL}) ||
           sb_starts_with(name, "fmaf_") || sb_starts_with(name, "fma_") || !strcmp(name, "frsqrt_rn");
}

static routine routine_named(const char *name)
{
    if (sb_skip(&name, "__internal_") || sb_skip(&name, "__cuda_sm"))
        return (routine){SB_LIBRARY_OPAQUE};
    bool is_fast = sb_skip(&name, "__nv_") ? sb_skip(&name, "fast_") : sb_skip(&name, "__");
    sb_library_kind kind = is_fast ? SB_LIBRARY_FAST : SB_LIBRARY_ACCURATE;
    const struct {
        const char *stem, *ending;
        routine routine;
    } irregular[] = {
        {"fma", "", {SB_LIBRARY_FMA, PLAIN, SB_MATH_fma, .arguments = 3}},
        {"fma", "_rn", {SB_LIBRARY_FMA, PLAIN, SB_MATH_fma, .arguments = 3}},
        {"sincos", "", {kind, SINE_AND_COSINE, SB_MATH_sin, .arguments = 3}},
        {"powi", "", {kind, INTEGER_POWER, SB_MATH_pow, .arguments = 2}},
        {"fdivide", "", {is_fast ? kind : SB_LIBRARY_NONE, QUOTIENT, .arguments = 2}},
    };
    for (size_t i = 0; i < SB_COUNT(irregular); i++) {
        routine found = irregular[i].routine;
        found.type = type_spelled(name, irregular[i].stem, irregular[i].ending);
        if (found.type)
            return found;
    }
    for (sb_math_function function = 0; function < SB_MATH_COUNT; function++) {
        sb_type type = type_spelled(name, sb_math_name(function), "");
        if (type)
            return (routine){kind, PLAIN, function, type, sb_math_arity(function)};
    }
    return (routine){is_opaque(name) ? SB_LIBRARY_OPAQUE : SB_LIBRARY_NONE};
}

static sb_type argument_type(const routine *called, unsigned index)
{
    if (index && called->convention == SINE_AND_COSINE)
        return SB_TYPE_U64;
    return index && called->convention == INTEGER_POWER ? SB_TYPE_S32 : called->type;
}

static bool holds(const sb_operand *operand, sb_type type)
{
    if (operand->kind == SB_OPERAND_VARIABLE)
        return 8 * operand->variable->size == sb_type_bits(type);
    return sb_type_bits(operand->type) == sb_type_bits(type);
}

// A function that has a library name but other parameters is the user's own.
static bool fits(const routine *called, const sb_operand *arguments, uint32_t count, const sb_operand *results,
                 uint32_t result_count)
{
    if (count != called->arguments || result_count != (called->convention != SINE_AND_COSINE))
        return false;
    for (unsigned i = 0; i < count; i++)
        if (!holds(&arguments[i], argument_type(called, i)))
            return false;
    return !result_count || holds(results, called->type);
}

sb_library_kind sb_library_kind_named(const char *name)
{
    return routine_named(name).kind;
}

sb_library_kind sb_library_kind_of(const sb_function *function)
{
    if (function->is_kernel)
        return SB_LIBRARY_NONE;
    routine called = routine_named(function->name);
    if (!called.kind && strstr(sb_function_file(function), "/newlib/libm/")) // its helpers have names of every sort
        return SB_LIBRARY_OPAQUE;
    if (called.kind > SB_LIBRARY_OPAQUE && !fits(&called, function->parameters.items, function->parameters.count,
                                                 function->returns.items, function->returns.count))
        return SB_LIBRARY_NONE;
    return called.kind;
}

const char *sb_uncompared_name(const sb_function *function)
{
    if (sb_library_kind_of(function) != SB_LIBRARY_OPAQUE)
        return NULL;
    const char *name = function->name;
    sb_skip(&name, "__nv_");
    // A complex function has the real one's name after a c.
    bool is_complex = *name == 'c' && (routine_named(name + 1).kind == SB_LIBRARY_ACCURATE ||
                                       spells_any(name + 1, (const char *[]){"abs", "arg", "sqrt", NULL}));
    return is_complex || spells_any(name, inexact_opaque) ? name : NULL;
}

static sb_operand retyped(sb_operand operand, sb_type type)
{
    operand.type = type;
    return operand;
}

// Whether the instruction loads or stores the whole of the .param variable, from or to a register of just that size.
static bool moves_whole(const sb_function *function, const sb_instruction *instruction, sb_op op,
                        const sb_operand *parameter)
{
    const sb_operand *address = instruction->sources;
    if (instruction->form.op != op || instruction->form.vector || instruction->guard.kind ||
        address->kind != SB_OPERAND_VARIABLE || address->variable != parameter->variable || address->value)
        return false;
    const sb_operand *value = op == SB_OP_LD ? instruction->results : address + 1;
    return holds(parameter, value->type) &&
           (value->kind != SB_OPERAND_REGISTER || holds(parameter, function->registers.items[value->index].type));
}

// Replaces each argument by the value that the latest instructions stored in it, and removes those stores.
static void forward_stores(sb_function *function, sb_operand *arguments, unsigned count)
{
    for (bool took = true; took && function->instructions.count;) {
        const sb_instruction *last = &function->instructions.items[function->instructions.count - 1];
        took = false;
        for (unsigned i = 0; i < count; i++) {
            if (arguments[i].kind == SB_OPERAND_VARIABLE && moves_whole(function, last, SB_OP_ST, &arguments[i])) {
                arguments[i] = last->sources[1];
                took = true;
            }
        }
        function->instructions.count -= took;
    }
}

static void read_arguments(sb_rewrite *rewrite, const routine *called, sb_operand *arguments)
{
    const sb_operand *passed = rewrite->origin->sources + 1;
    memcpy(arguments, passed, called->arguments * sizeof *arguments);
    forward_stores(rewrite->function, arguments, called->arguments);
    for (unsigned i = 0; i < called->arguments; i++) {
        sb_type type = argument_type(called, i);
        if (arguments[i].kind == SB_OPERAND_VARIABLE && arguments[i].variable == passed[i].variable) {
            sb_operand address = retyped(arguments[i], SB_TYPE_U64);
            arguments[i] = sb_emit_value(rewrite, (sb_form){SB_OP_LD, type, .space = SB_MOD_PARAM}, &address, 1);
        }
        arguments[i].type = type;
    }
}

uint32_t sb_replace_call(sb_rewrite *rewrite, uint32_t following)
{
    const sb_instruction *call = rewrite->origin;
    routine called = routine_named(call->sources[0].function->name);
    if (called.kind <= SB_LIBRARY_OPAQUE ||
        !fits(&called, call->sources + 1, call->source_count - 1, call->results, call->result_count)) {
        sb_keep(rewrite, call);
        return 0;
    }
    sb_operand arguments[3] = {0};
    read_arguments(rewrite, &called, arguments);
    sb_form form = {SB_OP_MATH, called.type, .function = (uint8_t)called.function};
    if (called.convention == SINE_AND_COSINE) {
        for (unsigned i = 1; i <= 2; i++, form.function = SB_MATH_cos) {
            sb_operand stored[] = {arguments[i], sb_emit_value(rewrite, form, arguments, 1)};
            sb_emit(rewrite, (sb_form){SB_OP_ST, called.type}, NULL, stored, 2);
        }
        return 0;
    }
    if (called.convention == INTEGER_POWER)
        arguments[1] =
            sb_emit_value(rewrite, (sb_form){SB_OP_CVT, called.type, SB_TYPE_S32, SB_MOD_RN}, arguments + 1, 1);
    if (called.convention == QUOTIENT)
        form = (sb_form){SB_OP_DIV, called.type, .rounding = SB_MOD_RN};

    sb_operand result = call->results[0];
    bool is_loaded = result.kind == SB_OPERAND_VARIABLE && following && !call->guard.kind &&
                     moves_whole(rewrite->function, call + 1, SB_OP_LD, &result) &&
                     (following < 2 || call[2].form.op != SB_OP_LD || call[2].sources[0].variable != result.variable);
    if (result.kind == SB_OPERAND_VARIABLE && !is_loaded) {
        sb_operand stored[] = {retyped(result, SB_TYPE_U64), sb_emit_value(rewrite, form, arguments, called.arguments)};
        sb_emit(rewrite, (sb_form){SB_OP_ST, called.type, .space = SB_MOD_PARAM}, NULL, stored, 2);
        return 0;
    }
    result = retyped(is_loaded ? call[1].results[0] : result, called.type);
    sb_emit(rewrite, form, &result, arguments, called.arguments);
    return is_loaded;
}

#include "semantics/host_math.h"

#include "base/bits.h"
#include "semantics/rules.h"

#include <math.h>

// The host has no rsqrt, so a CPU program writes 1 / sqrt(x). The host's lgamma would set the program's `signgam`.
#define rsqrt(x) (1 / sqrt(x))
#define rsqrtf(x) (1 / sqrtf(x))
#define lgamma(x) lgamma_r(x, &(int){0})
#define lgammaf(x) lgammaf_r(x, &(int){0})

// The same functions under their older version, so that a wheel also loads on glibc 2.34, which RHEL 9 has.
__asm__(".symver hypot, hypot@GLIBC_2.2.5\n.symver hypotf, hypotf@GLIBC_2.2.5");

#define CALL_1(function, real) function(real(in[0]))
#define CALL_2(function, real) function(real(in[0]), real(in[1]))
#define CALL_3(function, real) function(real(in[0]), real(in[1]), real(in[2]))
#define FLOAT_OF(bits) sb_float_of_bits((uint32_t)(bits))

static uint64_t call(const sb_form *form, const uint64_t *in)
{
    switch (form->function) {
#define SB_MATH(name, arity, ...)                                                                                      \
    case SB_MATH_##name:                                                                                               \
        return form->type == SB_TYPE_F64 ? sb_bits_of_double(CALL_##arity(name, sb_double_of_bits))                    \
                                         : sb_bits_of_float(CALL_##arity(name##f, FLOAT_OF));
#include "semantics/math.def"
#undef SB_MATH
    default: __builtin_unreachable();
    }
}

const sb_rule sb_host_math_rules[] = {{OP(MATH), call, TYPE(F32) | TYPE(F64)}, {0}};

static const struct {
    const char *name;
    unsigned arity;
} functions[] = {
#define SB_MATH(name, arity, ...) {#name, arity},
#include "semantics/math.def"
#undef SB_MATH
};

const char *sb_math_name(sb_math_function function)
{
    return functions[function].name;
}

unsigned sb_math_arity(sb_math_function function)
{
    return functions[function].arity;
}

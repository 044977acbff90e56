// The elemental procedures of samebits.f90. Such a procedure cannot be bind(C), so these follow the convention of
// Linux's Fortran compilers: an underscore after the name, and arguments by reference. libsamebits holds the host's
// copy, and offload.c makes the GPU's. Each defines SB_PROCEDURE, and SB_MATH_NAME for its version of a math function.
#include <samebits/accumulator.h>
#include <samebits/dd.h>
#include <samebits/math.h>

// On the GPU a procedure stays a call, by which `samebits why` knows it, unless it is a single instruction.
#define SB_CALLED __attribute__((noipa))

#define SB_UNARY(result, name, type, value) SB_FUNCTION_##result(result, name, (const type *a), (a), value)
#define SB_BINARY(result, name, first, second, value)                                                                  \
    SB_FUNCTION_##result(result, name, (const first *a, const second *b), (a, b), value)

#define SB_FUNCTION(result, name, parameters, arguments, value)                                                        \
    SB_PROCEDURE result sb_f_##name##_ parameters                                                                      \
    {                                                                                                                  \
        return value;                                                                                                  \
    }
#define SB_FUNCTION_double SB_FUNCTION
#define SB_FUNCTION_float SB_FUNCTION
#define SB_FUNCTION__Bool SB_FUNCTION
#define SB_FUNCTION_bool SB_FUNCTION
#ifdef _OPENACC
// GCC 12's offload compiler crashes when it optimizes a function that returns a small struct.
#define SB_LIST(...) __VA_ARGS__
#define SB_FUNCTION_sb_dd(result, name, parameters, arguments, value)                                                  \
    SB_PROCEDURE static __attribute__((noinline)) void sb_f_##name##_into(sb_dd *out, SB_LIST parameters)              \
    {                                                                                                                  \
        *out = value;                                                                                                  \
    }                                                                                                                  \
    SB_PROCEDURE __attribute__((optimize("O0"))) sb_dd sb_f_##name##_ parameters                                       \
    {                                                                                                                  \
        sb_dd out;                                                                                                     \
        sb_f_##name##_into(&out, SB_LIST arguments);                                                                   \
        return out;                                                                                                    \
    }
#else
#define SB_FUNCTION_sb_dd SB_FUNCTION
#endif

#define SB_MATH_1(type, name) SB_UNARY(type, name, type, SB_MATH_NAME(name)(*a))
#define SB_MATH_2(type, name) SB_BINARY(type, name, type, type, SB_MATH_NAME(name)(*a, *b))
#define SB_MATH(name, arity) SB_MATH_##arity(double, name) SB_MATH_##arity(float, name##f)
SB_MATH_FUNCTIONS(SB_MATH)

#define SB_UNFUSED(name)                                                                                               \
    SB_BINARY(double, name, double, double, sb_##name(*a, *b))                                                         \
    SB_BINARY(float, name##f, float, float, sb_##name##f(*a, *b))
#undef SB_CALLED
#define SB_CALLED
SB_UNFUSED(add)
SB_UNFUSED(sub)
SB_UNFUSED(mul)
#undef SB_CALLED
#define SB_CALLED __attribute__((noipa))

// As the operators of dd.h.
#define SB_OPERATOR(result, name, both, double_second, double_first)                                                   \
    SB_BINARY(result, dd_##name, sb_dd, sb_dd, both)                                                                   \
    SB_BINARY(result, dd_##name##_double, sb_dd, double, double_second)                                                \
    SB_BINARY(result, double_##name##_dd, double, sb_dd, double_first)                                                 \
    SB_BINARY(result, dd_##name##_int, sb_dd, int, sb_f_dd_##name##_double_(a, &(double){*b}))                         \
    SB_BINARY(result, int_##name##_dd, int, sb_dd, sb_f_double_##name##_dd_(&(double){*a}, b))
SB_OPERATOR(sb_dd, add, sb_dd_add(*a, *b), sb_dd_add_double(*a, *b), sb_dd_add_double(*b, *a))
SB_OPERATOR(sb_dd, sub, sb_dd_sub(*a, *b), sb_dd_add_double(*a, -*b), sb_dd_add_double(sb_dd_neg(*b), *a))
SB_OPERATOR(sb_dd, mul, sb_dd_mul(*a, *b), sb_dd_mul_double(*a, *b), sb_dd_mul_double(*b, *a))
SB_OPERATOR(sb_dd, div, sb_dd_div(*a, *b), sb_dd_div(*a, sb_dd_from(*b)), sb_dd_div(sb_dd_from(*a), *b))

#define SB_COMPARISON(name, test)                                                                                      \
    SB_INLINE bool sb_holds_##name(sb_dd a, sb_dd b)                                                                   \
    {                                                                                                                  \
        return test;                                                                                                   \
    }                                                                                                                  \
    SB_OPERATOR(bool, name, sb_holds_##name(*a, *b), sb_holds_##name(*a, sb_dd_from(*b)),                              \
                sb_holds_##name(sb_dd_from(*a), *b))
SB_COMPARISON(eq, sb_dd_equal(a, b))
SB_COMPARISON(ne, !sb_dd_equal(a, b))
SB_COMPARISON(lt, sb_dd_less(a, b))
SB_COMPARISON(gt, sb_dd_less(b, a))
SB_COMPARISON(le, sb_dd_less(a, b) || sb_dd_equal(a, b))
SB_COMPARISON(ge, sb_dd_less(b, a) || sb_dd_equal(a, b))

SB_UNARY(sb_dd, dd_neg, sb_dd, sb_dd_neg(*a))
SB_UNARY(sb_dd, dd_abs, sb_dd, sb_dd_abs(*a))
SB_UNARY(sb_dd, dd_sqrt, sb_dd, sb_dd_sqrt(*a))
SB_UNARY(double, dd_dble, sb_dd, a->hi)

SB_PROCEDURE void sb_f_dd_assign_(sb_dd *a, const double *x)
{
    *a = sb_dd_from(*x);
}

SB_PROCEDURE void sb_f_dd_assign_int_(sb_dd *a, const int *x)
{
    *a = sb_dd_from(*x);
}

#define SB_ADDITIONS(kind, name)                                                                                       \
    SB_PROCEDURE void sb_f_##name##_add_(kind *total, const double *x)                                                 \
    {                                                                                                                  \
        sb_##name##_add(total, *x);                                                                                    \
    }                                                                                                                  \
    SB_PROCEDURE void sb_f_##name##_addf_(kind *total, const float *x)                                                 \
    {                                                                                                                  \
        sb_##name##_add(total, sb_widen(*x));                                                                          \
    }                                                                                                                  \
    SB_PROCEDURE void sb_f_##name##_add_product_(kind *total, const double *x, const double *y)                        \
    {                                                                                                                  \
        sb_##name##_add_product(total, *x, *y);                                                                        \
    }                                                                                                                  \
    SB_PROCEDURE void sb_f_##name##_merge_(kind *total, const kind *other)                                             \
    {                                                                                                                  \
        sb_##name##_merge(total, other);                                                                               \
    }
#define SB_KIND(name)                                                                                                  \
    SB_ADDITIONS(sb_##name, name)                                                                                      \
    SB_ADDITIONS(sb_##name, name##_atomic)                                                                             \
    SB_UNARY(double, name##_round, sb_##name, sb_##name##_round(a))                                                    \
    SB_UNARY(float, name##_roundf, sb_##name, sb_##name##_roundf(a))                                                   \
    SB_UNARY(bool, name##_out_of_range, sb_##name, sb_##name##_out_of_range(a))
SB_KIND(accumulator)
SB_KIND(compact)

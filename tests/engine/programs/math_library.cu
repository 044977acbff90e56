// The device's math library in both precisions, which holds its tables, its branches and ptxas's fusing within it.
#include "show.cuh"

// Mostly numbers of ordinary size, with every eighth from anywhere in the format.
template <class real> __device__ real number(unsigned seed);

template <> __device__ float number(unsigned seed)
{
    unsigned bits = scramble(seed);
    return __uint_as_float(seed % 8 ? (bits & 0x87ffffff) + 0x3a800000 : bits);
}

template <> __device__ double number(unsigned seed)
{
    unsigned bits = scramble(seed);
    return __hiloint2double(seed % 8 ? (bits & 0x80ffffff) + 0x3f500000 : bits, scramble(bits));
}

// Which of two NaNs an f64 operation keeps is ptxas's choice, so all NaNs count as one.
__device__ unsigned digest(double value)
{
    return isnan(value) ? 1 : scramble(__double2hiint(value)) + __double2loint(value);
}

// clang-format off
#define FUNCTIONS(ONE, TWO) \
    ONE(sin) ONE(cos) ONE(tan) ONE(sinpi) ONE(cospi) ONE(asin) ONE(acos) ONE(atan) ONE(sinh) ONE(cosh) ONE(tanh) \
    ONE(asinh) ONE(acosh) ONE(atanh) ONE(exp) ONE(exp2) ONE(exp10) ONE(expm1) ONE(log) ONE(log2) ONE(log10) ONE(log1p) \
    ONE(logb) ONE(sqrt) ONE(rsqrt) ONE(cbrt) ONE(rcbrt) ONE(erf) ONE(erfc) ONE(erfinv) ONE(erfcinv) ONE(erfcx) \
    ONE(normcdf) ONE(normcdfinv) ONE(tgamma) ONE(lgamma) ONE(j0) ONE(j1) ONE(y0) ONE(y1) ONE(cyl_bessel_i0) ONE(round) \
    ONE(rint) TWO(pow) TWO(atan2) TWO(hypot) TWO(rhypot) TWO(fmod) TWO(remainder) TWO(nextafter) TWO(fdim)
// clang-format on

#define DEFINE(name, ...)                                                                                              \
    template <class real> __device__ unsigned name##_of(unsigned thread)                                               \
    {                                                                                                                  \
        return digest(name(__VA_ARGS__));                                                                              \
    }
#define DEFINE_ONE(name) DEFINE(name, number<real>(thread))
#define DEFINE_TWO(name) DEFINE(name, number<real>(thread), number<real>(scramble(thread)))
FUNCTIONS(DEFINE_ONE, DEFINE_TWO)

int main()
{
#define SHOW_BOTH(name)                                                                                                \
    show<name##_of<float>>(#name "f", 64, 128);                                                                        \
    show<name##_of<double>>(#name, 64, 128);
    FUNCTIONS(SHOW_BOTH, SHOW_BOTH)
}

// Built programs hold these rows' numbers, so a row that is not added at the end needs a new SB_BLOCK_MAGIC.
#include "frontend/assembly/callees.h"

#include "base/arena.h"

#include <string.h>

// clang-format off
#define BOTH(name, kind, count) \
    {#name, SB_CALLEE_##kind, SB_REAL64, SB_REAL64, count, #name}, \
    {#name "f", SB_CALLEE_##kind, SB_REAL32, SB_REAL32, count, #name}
#define UNARY(name) BOTH(name, MATH, 1)
#define BINARY(name) BOTH(name, MATH, 2)
#define TO_INTEGER(name) \
    {#name, SB_CALLEE_ROUND, SB_REAL64, SB_I64, 1, #name}, {#name "f", SB_CALLEE_ROUND, SB_REAL32, SB_I64, 1, #name}
#define BLAS(name, kind) \
    {"d" #name "_", SB_CALLEE_##kind, SB_REAL64, SB_REAL64, 1, #name}, \
    {"s" #name "_", SB_CALLEE_##kind, SB_REAL32, SB_REAL32, 1, #name}, \
    {"cblas_d" #name, SB_CALLEE_##kind, SB_REAL64, SB_REAL64, 1, #name}, \
    {"cblas_s" #name, SB_CALLEE_##kind, SB_REAL32, SB_REAL32, 1, #name}
#define GIVES(symbol, kind, type) {symbol, SB_CALLEE_##kind, SB_##type, SB_##type}
#define TAKES(symbol, kind, type, argument) {symbol, SB_CALLEE_##kind, SB_##type, SB_##type, argument}
#define INSERT(letter, type) \
    GIVES("_ZNSolsE" letter, INSERT, type), GIVES("_ZNSo9_M_insertI" letter "EERSoT_", INSERT, type)

static const sb_callee callees[] = {
    {""},
    UNARY(sqrt), UNARY(cbrt), UNARY(exp), UNARY(exp2), UNARY(exp10), UNARY(expm1), UNARY(log), UNARY(log2),
    UNARY(log10), UNARY(log1p), UNARY(sin), UNARY(cos), UNARY(tan), UNARY(asin), UNARY(acos), UNARY(atan), UNARY(sinh),
    UNARY(cosh), UNARY(tanh), UNARY(asinh), UNARY(acosh), UNARY(atanh), UNARY(erf), UNARY(erfc), UNARY(tgamma),
    UNARY(lgamma), UNARY(j0), UNARY(j1), UNARY(y0), UNARY(y1), UNARY(fabs), UNARY(ldexp), UNARY(scalbn), UNARY(frexp),
    UNARY(modf), BINARY(pow), BINARY(atan2), BINARY(hypot), BINARY(fmod), BINARY(remainder), BINARY(fdim),
    BINARY(copysign), BINARY(nextafter), BOTH(fma, MATH, 3), BOTH(sincos, SINCOS, 1),
    {"__powidf2", SB_CALLEE_MATH, SB_REAL64, SB_REAL64, 1, "pow"},
    {"__powisf2", SB_CALLEE_MATH, SB_REAL32, SB_REAL32, 1, "pow"},
    BOTH(floor, ROUND, 1), BOTH(ceil, ROUND, 1), BOTH(trunc, ROUND, 1), BOTH(round, ROUND, 1), BOTH(rint, ROUND, 1),
    BOTH(nearbyint, ROUND, 1), TO_INTEGER(lround), TO_INTEGER(llround), TO_INTEGER(lrint), TO_INTEGER(llrint),
    BOTH(fmin, EXTREME, 2), BOTH(fmax, EXTREME, 2),

    BLAS(dot, TOTAL), BLAS(nrm2, TOTAL), BLAS(asum, TOTAL), BLAS(gemm, GEMM), BLAS(gemv, GEMV),
    {"_gfortran_matmul_r4", SB_CALLEE_MATMUL, SB_REAL32, SB_REAL32, 0, "matmul"},
    {"_gfortran_matmul_r8", SB_CALLEE_MATMUL, SB_REAL64, SB_REAL64, 0, "matmul"},

    {"memcpy", SB_CALLEE_COPY}, {"memmove", SB_CALLEE_COPY}, {"__memcpy_chk", SB_CALLEE_COPY},
    {"__memmove_chk", SB_CALLEE_COPY}, {"memcmp", SB_CALLEE_COMPARE}, {"bcmp", SB_CALLEE_COMPARE},

    GIVES("atoi", PARSE, I64), GIVES("atol", PARSE, I64), GIVES("atoll", PARSE, I64), GIVES("strtol", PARSE, I64),
    GIVES("strtoul", PARSE, I64), GIVES("strtoll", PARSE, I64), GIVES("strtoull", PARSE, I64),
    GIVES("__isoc23_strtol", PARSE, I64), GIVES("__isoc23_strtoul", PARSE, I64), GIVES("atof", PARSE, REAL64),
    GIVES("strtod", PARSE, REAL64), GIVES("strtof", PARSE, REAL32),
    TAKES("_ZNSirsERi", READ, I32, 1), TAKES("_ZNSirsERj", READ, I32, 1), TAKES("_ZNSirsERl", READ, I64, 1),
    TAKES("_ZNSirsERm", READ, I64, 1), TAKES("_gfortran_transfer_integer", READ, I8, 1),
    TAKES("__isoc99_scanf", SCAN, I8, 0), TAKES("__isoc99_fscanf", SCAN, I8, 1), TAKES("__isoc99_sscanf", SCAN, I8, 1),
    TAKES("__isoc23_scanf", SCAN, I8, 0), TAKES("__isoc23_fscanf", SCAN, I8, 1), TAKES("__isoc23_sscanf", SCAN, I8, 1),

    GIVES("time", CLOCK, I64), GIVES("clock", CLOCK, I64), GIVES("omp_get_wtime", CLOCK, REAL64),
    GIVES("omp_get_wtime_", CLOCK, REAL64), GIVES("MPI_Wtime", CLOCK, REAL64), GIVES("mpi_wtime_", CLOCK, REAL64),
    GIVES("difftime", CLOCK, REAL64), GIVES("_ZNSt6chrono3_V212steady_clock3nowEv", CLOCK, I64),
    GIVES("_ZNSt6chrono3_V212system_clock3nowEv", CLOCK, I64),
    TAKES("gettimeofday", STORE_TIME, I64, 0), TAKES("clock_gettime", STORE_TIME, I64, 1),
    TAKES("cudaEventElapsedTime", STORE_CLOCK, REAL32, 0), TAKES("cudaEventElapsedTime_v2", STORE_CLOCK, REAL32, 0),
    TAKES("cuEventElapsedTime", STORE_CLOCK, REAL32, 0), TAKES("cuEventElapsedTime_v2", STORE_CLOCK, REAL32, 0),
    TAKES("_gfortran_cpu_time_4", STORE_CLOCK, REAL32, 0), TAKES("_gfortran_cpu_time_8", STORE_CLOCK, REAL64, 0),
    TAKES("_gfortran_system_clock_4", STORE_CLOCK, I32, 0), TAKES("_gfortran_system_clock_8", STORE_CLOCK, I64, 0),

    TAKES("printf", PRINTF, I8, 0), TAKES("fprintf", PRINTF, I8, 1), TAKES("sprintf", PRINTF, I8, 1),
    TAKES("snprintf", PRINTF, I8, 2), TAKES("__printf_chk", PRINTF, I8, 1), TAKES("__fprintf_chk", PRINTF, I8, 2),
    TAKES("__sprintf_chk", PRINTF, I8, 3), TAKES("__snprintf_chk", PRINTF, I8, 4),
    INSERT("f", REAL32), INSERT("d", REAL64), INSERT("s", I16), INSERT("i", I32), INSERT("j", I32), INSERT("l", I64),
    INSERT("m", I64), INSERT("x", I64), INSERT("y", I64),
    GIVES("_gfortran_transfer_real_write", WRITE, REAL32), GIVES("_gfortran_transfer_integer_write", WRITE, I32),
    {"_gfortran_transfer_array_write", SB_CALLEE_WRITE_ARRAY},
    TAKES("fwrite", SAVE, I8, 0), TAKES("_ZNSo5writeEPKcl", SAVE, I8, 1),

    {"abort", SB_CALLEE_ABORT}, {"__assert_fail", SB_CALLEE_ABORT}, {"_exit", SB_CALLEE_ABORT},
    {"_Exit", SB_CALLEE_ABORT}, {"quick_exit", SB_CALLEE_ABORT}, {"__cxa_throw", SB_CALLEE_ABORT},
    {"_ZSt9terminatev", SB_CALLEE_ABORT}, {"_gfortran_abort", SB_CALLEE_ABORT}, {"MPI_Abort", SB_CALLEE_ABORT},
};
// clang-format on

unsigned sb_callee_number(const char *symbol)
{
    for (unsigned number = 1; number < SB_COUNT(callees); number++)
        if (strcmp(symbol, callees[number].symbol) == 0)
            return number;
    return 0;
}

const sb_callee *sb_callee_of(unsigned number)
{
    return &callees[number < SB_COUNT(callees) ? number : 0];
}

// Times the math functions beside the C library's, on one thread. docs/measurements.md has the command.
#include "math_ranges.h"

#include <math.h>
#include <samebits/math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Too many arguments for a branch predictor to learn.
enum { COUNT = 1 << 16, ROUNDS = 15 };

// Independent calls in the ranges; calls that each wait for the last; and independent calls on any finite bits.
enum { THROUGHPUT, LATENCY, ANY_BITS, MEASURES };

static double xs[COUNT], ys[COUNT], results[COUNT];
static float xsf[COUNT], ysf[COUNT], resultsf[COUNT];
static volatile sb_uint64 nothing;

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void fill(double *doubles, float *floats, double low, double high, bool any_bits)
{
    for (int i = 0; i < COUNT; i++) {
        double value = low + (high - low) * drand48(), sign = value < 0 ? -1 : 1;
        doubles[i] = any_bits ? sign * sb_from_bits((sb_uint64)(drand48() * (double)SB_INFINITY_BITS)) : value;
        floats[i] = (float)(any_bits ? sign * sb_from_bitsf((sb_uint32)(drand48() * 0x7f800000)) : value);
    }
}

#define DEFINE_LOOP(function, count, f)                                                                                \
    static void loop_##function(bool chained)                                                                          \
    {                                                                                                                  \
        sb_uint64 mask = nothing, link = 0;                                                                            \
        for (int i = 0; i < COUNT && !chained; i++)                                                                    \
            results##f[i] = CALL_##count(function, xs##f[i], ys##f[i]);                                                \
        for (int i = 0; i < COUNT && chained; i++)                                                                     \
            link = mask & sb_to_bits##f(CALL_##count(function, xs##f[i + link], ys##f[i + link]));                     \
        nothing = link | (mask & sb_to_bits##f(results##f[mask]));                                                     \
    }
#define DEFINE_LOOPS(name, count, ...)                                                                                 \
    DEFINE_LOOP(name, count, )                                                                                         \
    DEFINE_LOOP(sb_##name, count, ) DEFINE_LOOP(name##f, count, f) DEFINE_LOOP(sb_##name##f, count, f)
MATH_RANGES(DEFINE_LOOPS)

static const struct row {
    const char *name;
    void (*loops[2][2])(bool); // by format, then ours and the peer's
    double x_low, x_high, y_low, y_high;
} rows[] = {
#define ROW(name, count, ...)                                                                                          \
    {#name, {{loop_sb_##name, loop_##name}, {loop_sb_##name##f, loop_##name##f}}, __VA_ARGS__},
    MATH_RANGES(ROW)};
enum { ROW_COUNT = sizeof rows / sizeof *rows };

// Prints both times and their ratio, and returns the ratio.
static double compare(const struct row *row, int single, int measure)
{
    fill(xs, xsf, row->x_low, row->x_high, measure == ANY_BITS);
    fill(ys, ysf, row->y_low, row->y_high, measure == ANY_BITS);
    double best[2] = {INFINITY, INFINITY};
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        double start = seconds();
        row->loops[single][turn % 2](measure == LATENCY);
        best[turn % 2] = fmin(best[turn % 2], 1e9 * (seconds() - start) / COUNT);
    }
    printf(" | %6.1f %6.1f %5.2f", best[0], best[1], best[0] / best[1]);
    return best[0] / best[1];
}

int main(void)
{
    puts("Nanoseconds a call: ours, the C library's, and the ratio.");
    for (int single = 0; single < 2; single++) {
        printf("\n%-7s | %-19s | %-19s | %s\n", single ? "float" : "double", "throughput", "latency", "any bits");
        double logarithms[MEASURES] = {0};
        for (int i = 0; i < ROW_COUNT; i++) {
            printf("%-7s", rows[i].name);
            for (int measure = 0; measure < MEASURES; measure++)
                logarithms[measure] += log(compare(&rows[i], single, measure));
            puts("");
        }
        printf("%-7s", "geomean");
        for (int measure = 0; measure < MEASURES; measure++)
            printf(" | %19.2f", exp(logarithms[measure] / ROW_COUNT));
        puts("");
    }
}

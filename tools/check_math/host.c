// Checks the host's math functions against MPFR at greater length than the tests can. See docs/measurements.md.
//
//   host floats [STEP]   every float argument of the one-argument functions, or every STEPth; prints digests
//   host random COUNT    seeded arguments of each function in both formats; prints each stage's worst error
//   host listed < FILE   arguments in the form of tests/libsamebits/math_hard_cases.txt
#include "../../tests/libsamebits/math_oracle.h"
#include "digest.h"

static long wrong_count;

static void compare(sample s, sb_uint64 found, sb_uint64 wanted)
{
    if (found == wanted)
        return;
#pragma omp critical
    if (wrong_count++ < 100) {
        print_sample(stdout, s);
        printf(" gives %llx, not %llx\n", found, wanted);
    }
}

// Whether a double from the C library, trusted to 2^-44, is too near a midpoint of floats to be rounded again.
static bool near_tie(double screen)
{
    return isfinite(screen) && (float)(screen * (1 - 0x1p-44)) != (float)(screen * (1 + 0x1p-44));
}

static void check_floats(int function, float (*ours)(float), double (*peer)(double), long step)
{
    bool even = function == FUNCTION_cos, odd = function >= FUNCTION_sin && !even;
    bool logarithm = function >= FUNCTION_log && function <= FUNCTION_log1p;
    sb_uint64 digest = 0;
    long ties = 0;
#pragma omp parallel for schedule(dynamic, 1 << 16) reduction(+ : digest, ties)
    for (long size = 0; size < 1L << 31; size += step) {
        double screen = 0;
        for (sb_uint32 sign = 0; sign < 2; sign++) {
            sb_uint32 bits = (sb_uint32)size | sign << 31;
            float x = sb_from_bitsf(bits);
            // The C library is slow to refuse an argument, and symmetry halves its other work.
            screen = sign && even ? screen : sign && odd ? -screen : logarithm && x < -1 ? NAN : peer(x);
            sample s = {function, true, x, 0};
            sb_uint32 found = sb_to_bitsf(ours(x));
            bool tie = near_tie(screen);
            compare(s, found, tie ? expected(s) : isnan(screen) ? SB_NAN_BITSF : sb_to_bitsf((float)screen));
            digest += digest_term(bits, found);
            ties += tie;
            if (tie && (sb_to_bits(screen) & 0x1fffffff) == 1 << 28) // a hard case: rounding twice may go wrong
                fprintf(stderr, "%sf %a\n", function_names[function], x);
        }
    }
    printf("%sf %016llx\n", function_names[function], digest);
    fprintf(stderr, "%sf: MPFR decided %ld\n", function_names[function], ties);
    fflush(stdout);
}

static void print_shares(int function, bool single, long count, const shares *seen)
{
    printf("%5s%s %10ld arguments; errors as shares of the bounds: %.3f %.3f %.2g\n", function_names[function],
           single ? "f" : " ", count, seen->worst[FIRST], seen->worst[SECOND], seen->worst[LAST]);
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        wrong_count += seen->worst[stage] >= 1;
    fflush(stdout);
}

static void check_random(int function, bool single, long count)
{
    shares all = {0};
#pragma omp parallel
    {
        shares seen = {0};
#pragma omp for schedule(dynamic, 1000)
        for (long i = 0; i < count; i++) {
            sb_uint64 seed = (sb_uint64)i << 8 | (sb_uint64)(2 * function + single);
            sample s = random_sample(function, single, &seed);
            compare(s, evaluate(s), expected(s));
            measure_stages(&seen, s, i % 32 == 0);
        }
#pragma omp critical
        for (int stage = 0; stage < STAGE_COUNT; stage++)
            note_share(&all, stage, seen.worst[stage]);
    }
    print_shares(function, single, count, &all);
}

static void check_listed(void)
{
    shares seen[2 * FUNCTION_COUNT] = {0};
    long counts[2 * FUNCTION_COUNT] = {0};
    for (sample s; read_sample(stdin, &s); counts[2 * s.function + s.single]++)
        for (int sign = 0; sign < 2; sign++) {
            compare(s, evaluate(s), expected(s));
            measure_stages(&seen[2 * s.function + s.single], s, sign == 0);
            s.first = -s.first;
        }
    for (int i = 0; i < 2 * FUNCTION_COUNT; i++)
        if (counts[i])
            print_shares(i / 2, i % 2, counts[i], &seen[i]);
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    long number = count > 2 ? strtol(words[2], NULL, 10) : 1;
    if (strcmp(mode, "floats") == 0 && number > 0) {
#define CHECK_FLOATS_1(name) check_floats(FUNCTION_##name, sb_##name##f, name, number);
#define CHECK_FLOATS_2(name)
#define CHECK_FLOATS(name, arguments) CHECK_FLOATS_##arguments(name)
        SB_MATH_FUNCTIONS(CHECK_FLOATS)
    } else if (strcmp(mode, "random") == 0 && number > 0) {
        for (int i = 0; i < 2 * FUNCTION_COUNT; i++)
            check_random(i / 2, i % 2, number);
    } else if (strcmp(mode, "listed") == 0) {
        check_listed();
    } else {
        fputs("usage: host floats [STEP] | host random COUNT | host listed < FILE\n", stderr);
        return 2;
    }
    fprintf(stderr, "%ld wrong\n", wrong_count);
    return wrong_count != 0;
}

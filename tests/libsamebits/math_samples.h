// The math functions as a table, and arguments that search every range of each: special, seeded and listed ones. Floats
// are held as the doubles that equal them, and results as bits. This is C and CUDA C++, and the arguments are the same
// whatever the compiler's flags.
#pragma once

#include <samebits/math.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTION_NUMBER(name, count) FUNCTION_##name,
enum { SB_MATH_FUNCTIONS(FUNCTION_NUMBER) FUNCTION_COUNT };

#define FUNCTION_NAME(name, count) #name,
static const char *const function_names[] = {SB_MATH_FUNCTIONS(FUNCTION_NAME)};

typedef struct sample {
    int function;
    bool single;
    double first, second;
} sample;

// The sample's arguments, to stand between a call's parentheses.
#define DOUBLES_1(s) (s).first
#define DOUBLES_2(s) (s).first, (s).second
#define FLOATS_1(s) sb_narrow((s).first)
#define FLOATS_2(s) sb_narrow((s).first), sb_narrow((s).second)

// A case of a switch on `s.function`, which returns the result of the functions whose names end in `suffix`.
#define EVALUATE_CASE(name, count, suffix)                                                                             \
    case FUNCTION_##name:                                                                                              \
        return s.single ? sb_to_bitsf(sb_##name##f##suffix(FLOATS_##count(s)))                                         \
                        : sb_to_bits(sb_##name##suffix(DOUBLES_##count(s)));

#define EVALUATE_PUBLIC(name, count) EVALUATE_CASE(name, count, )
#ifdef __CUDACC__
__host__ __device__
#endif
    static inline sb_uint64
    evaluate(sample s)
{
    switch (s.function) {
        SB_MATH_FUNCTIONS(EVALUATE_PUBLIC)
    }
    return 0;
}

static inline bool takes_two(int function)
{
    return function == FUNCTION_atan2 || function == FUNCTION_pow;
}

static inline sample make_sample(int function, bool single, double first, double second)
{
    sample s = {function, single, single ? sb_widen(sb_narrow(first)) : first,
                single ? sb_widen(sb_narrow(second)) : second};
    return s;
}

static inline void print_sample(FILE *file, sample s)
{
    fprintf(file, "%s%s %a", function_names[s.function], s.single ? "f" : "", s.first);
    if (takes_two(s.function))
        fprintf(file, " %a", s.second);
}

// Reads the next line such as "powf 0x1.8p3 -2", passing over comments. A line that is neither ends the program.
static inline bool read_sample(FILE *file, sample *s)
{
    char line[256];
    do {
        if (!fgets(line, sizeof line, file))
            return false;
    } while (line[0] == '#' || line[0] == '\n');
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        size_t length = strlen(function_names[function]);
        if (strncmp(line, function_names[function], length) != 0 || line[length + (line[length] == 'f')] != ' ')
            continue;
        char *middle, *end, *start = line + length + 1;
        double first = strtod(start, &middle), second = strtod(middle, &end);
        *s = make_sample(function, line[length] == 'f', first, second);
        if (middle != start && (end != middle) == takes_two(function))
            return true;
    }
    fprintf(stderr, "This is not a function's name and its arguments: %s", line);
    exit(2);
}

// Zeros, infinities, the ends of both formats, and where results overflow, vanish or become subnormal.
static const double special_sizes[] = {0,
                                       INFINITY,
                                       NAN,
                                       1,
                                       2,
                                       3,
                                       0.5,
                                       0.25,
                                       1.5,
                                       10,
                                       1e22,
                                       0x1p-1074,
                                       0x3p-1074,
                                       0x1p-1022,
                                       0x1p1023,
                                       0x1p-149,
                                       0x3p-149,
                                       0x1p-126,
                                       0x1p127,
                                       0x1p-54,
                                       0x1p-53,
                                       0x1p-27,
                                       0x1p-25,
                                       0x1p-24,
                                       0x1p24 - 1,
                                       0x1p32,
                                       0x1p53 - 1,
                                       0x1p53,
                                       0x1p63,
                                       128,
                                       149,
                                       150,
                                       1024,
                                       1074,
                                       1075,
                                       1 + 0x1p-52,
                                       1 - 0x1p-53,
                                       1 + 0x1p-23,
                                       1 - 0x1p-24,
                                       88.722839,
                                       87.336545,
                                       103.972077,
                                       709.782712893384,
                                       708.3964185322641,
                                       745.1332191019411,
                                       0x1.fffffep127,
                                       0x1.fffffffffffffp1023,
                                       0x1.6ac5b262ca1ffp849};
enum { SPECIAL_COUNT = 2 * sizeof special_sizes / sizeof *special_sizes };

static inline double special_value(int index)
{
    return sb_from_bits(sb_to_bits(special_sizes[index / 2]) | (sb_uint64)(index % 2) << 63);
}

static inline int special_samples(int function)
{
    return takes_two(function) ? SPECIAL_COUNT * SPECIAL_COUNT : SPECIAL_COUNT;
}

static inline sample special_sample(int function, bool single, int index)
{
    return make_sample(function, single, special_value(index % SPECIAL_COUNT), special_value(index / SPECIAL_COUNT));
}

// SplitMix64.
static inline sb_uint64 random_bits(sb_uint64 *seed)
{
    sb_uint64 bits = *seed += 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
    return bits ^ bits >> 31;
}

static inline int random_integer(sb_uint64 *seed, int low, int high)
{
    return low + (int)(random_bits(seed) % (sb_uint64)(high - low + 1));
}

// Of either sign, with an exponent from `low` to `high`.
static inline double random_size(sb_uint64 *seed, int low, int high)
{
    sb_uint64 field = (sb_uint64)random_integer(seed, 1023 + low, 1023 + high);
    return sb_from_bits((random_bits(seed) & ~SB_INFINITY_BITS) | field << 52);
}

static inline double random_near(sb_uint64 *seed, double centre, bool single)
{
    return sb_fma(centre, random_size(seed, single ? -25 : -54, -3), centre);
}

static inline double random_argument(sb_uint64 *seed, bool single)
{
    switch (random_integer(seed, 0, 9)) {
    case 0: return single ? sb_widen(sb_from_bitsf((sb_uint32)random_bits(seed))) : sb_from_bits(random_bits(seed));
    case 1: return random_size(seed, -70, 70);
    case 2: return random_near(seed, special_value(random_integer(seed, 6, SPECIAL_COUNT - 1)), single);
    case 3: return random_near(seed, 1, single);
    case 4: return random_near(seed, sb_mul(random_integer(seed, -999, 999), 1.5707963267948966), single);
    case 5: return sb_from_bits(sb_to_bits(random_size(seed, -60, 12)) & ~0ULL << 46); // few bits make near ties
    case 6: return random_size(seed, -10, -6); // where the tables' first rows cancel
    default: return random_size(seed, -6, single ? 6 : 9);
    }
}

static inline sample random_sample(int function, bool single, sb_uint64 *seed)
{
    double first = random_argument(seed, single), second = random_argument(seed, single);
    int kind = random_integer(seed, 0, 3);
    if (kind > 0 && (function == FUNCTION_pow || (function >= FUNCTION_log && function <= FUNCTION_log10)))
        first = fabs(first);
    if (kind > 1 && function == FUNCTION_pow) // results over the whole range, whatever the base
        second = sb_div(random_size(seed, 2, single ? 6 : 9), sb_log(make_sample(0, single, first, 0).first));
    if (kind == 0 && function == FUNCTION_pow)
        second = random_integer(seed, -40, 40);
    if (kind > 1 && function == FUNCTION_atan2)
        second = sb_mul(first, random_size(seed, -9, 9));
    return make_sample(function, single, first, second);
}

#include "frontend/build/libdevice.h"

#include <stdbool.h>
#include <string.h>

// A signature has a letter for the result and one for each parameter: Real, Pointer to real, Int, Location of an int,
// Void. A real is a float or a double, as the name says.
typedef struct kept {
    const char *for_double, *for_float, *signature;
} kept;

#define BOTH(name, signature) {#name, #name "f", signature},
#define FLOAT(name, signature) {NULL, #name "f", signature},
#define ROUNDED_FMA(mode) {"fma_" #mode, "fmaf_" #mode, "RRRR"}, {NULL, "fmaf_ieee_" #mode, "RRRR"},
#define SIGNATURE_1 "RR"
#define SIGNATURE_2 "RRR"
#define SIGNATURE_3 "RRRR"

// clang-format off
static const kept functions[] = {
#define SB_MATH(name, arguments, exact) BOTH(name, SIGNATURE_##arguments)
#include "semantics/math.def"
#undef SB_MATH
    BOTH(sincos, "VRPP") BOTH(powi, "RRI")
    ROUNDED_FMA(rn) ROUNDED_FMA(rz) ROUNDED_FMA(rd) ROUNDED_FMA(ru)
    FLOAT(fast_sin, "RR") FLOAT(fast_cos, "RR") FLOAT(fast_tan, "RR") FLOAT(fast_tanh, "RR") FLOAT(fast_exp, "RR")
    FLOAT(fast_exp10, "RR") FLOAT(fast_log, "RR") FLOAT(fast_log2, "RR") FLOAT(fast_log10, "RR")
    FLOAT(fast_pow, "RRR") FLOAT(fast_sincos, "VRPP")

    // The host has none of these to compare with, but they depend on their own fma and approximate instructions, which
    // would pass for the compiler's if they were inlined.
    BOTH(sinpi, "RR") BOTH(cospi, "RR") BOTH(sincospi, "VRPP") BOTH(rcbrt, "RR") BOTH(rhypot, "RRR")
    BOTH(norm3d, "RRRR") BOTH(rnorm3d, "RRRR") BOTH(norm4d, "RRRRR") BOTH(rnorm4d, "RRRRR") BOTH(norm, "RIP")
    BOTH(rnorm, "RIP") BOTH(jn, "RIR") BOTH(yn, "RIR") BOTH(cyl_bessel_i0, "RR") BOTH(cyl_bessel_i1, "RR")
    BOTH(erfinv, "RR") BOTH(erfcinv, "RR") BOTH(erfcx, "RR") BOTH(normcdf, "RR") BOTH(normcdfinv, "RR")
    BOTH(remquo, "RRRL") {NULL, "frsqrt_rn", "RR"},
};
// clang-format on

// The library's symbol table spells a name as its length and then its characters, six bits each, from any bit on.
static const char alphabet[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
static const char prefix[] = "__nv_", hidden_prefix[] = "__nV_";
enum { WIDTH = 6, LONGEST_NAME = 31, CHANGED_LETTER = 3 };

static unsigned field_at(const unsigned char *bitcode, size_t bit)
{
    return (bitcode[bit / 8] | (unsigned)bitcode[bit / 8 + 1] << 8) >> bit % 8 & ((1U << WIDTH) - 1);
}

static void set_field(unsigned char *bitcode, size_t bit, unsigned value)
{
    unsigned change = (field_at(bitcode, bit) ^ value) << bit % 8;
    bitcode[bit / 8] ^= (unsigned char)change;
    bitcode[bit / 8 + 1] ^= (unsigned char)(change >> 8);
}

// The function of that name, less its prefix, or NULL.
static const kept *find(const char *name, bool *is_float)
{
    for (const kept *function = functions; function < functions + SB_COUNT(functions); function++) {
        *is_float = strcmp(function->for_float, name) == 0;
        if (*is_float || (function->for_double && strcmp(function->for_double, name) == 0))
            return function;
    }
    return NULL;
}

static bool spells_kept_name(const unsigned char *bitcode, size_t bit, size_t end)
{
    size_t length = field_at(bitcode, bit);
    if (length < sizeof prefix || length > LONGEST_NAME || bit + WIDTH * length >= end)
        return false;
    char name[LONGEST_NAME + 1] = {0};
    for (size_t i = 0; i < length; i++) {
        name[i] = alphabet[field_at(bitcode, bit + WIDTH * (i + 1))];
        if (i < strlen(prefix) && name[i] != prefix[i])
            return false;
    }
    bool is_float = false;
    return find(name + strlen(prefix), &is_float);
}

void sb_libdevice_hide(unsigned char *bitcode, size_t size)
{
    size_t expected = 0, hidden = 0, end = size ? 8 * (size - 1) : 0;
    for (size_t i = 0; i < SB_COUNT(functions); i++)
        expected += functions[i].for_double ? 2 : 1;
    for (size_t bit = 0; bit < end; bit++) {
        if (spells_kept_name(bitcode, bit, end)) {
            set_field(bitcode, bit + WIDTH * (CHANGED_LETTER + 1),
                      (unsigned)(strchr(alphabet, hidden_prefix[CHANGED_LETTER]) - alphabet));
            hidden++;
        }
    }
    if (hidden != expected)
        sb_raise(SB_UNSUPPORTED, "this toolkit's libdevice shows %zu of the %zu math functions that CUDA 13.0's does",
                 hidden, expected);
}

static const char *type_of(char letter, bool is_float)
{
    switch (letter) {
    case 'R': return is_float ? "float" : "double";
    case 'P': return is_float ? "float *" : "double *";
    case 'I': return "int";
    case 'L': return "int *";
    default: return "void";
    }
}

static const char *definition(sb_arena *arena, const char *name, const char *signature, bool is_float)
{
    const char *result = type_of(signature[0], is_float), *parameters = "", *arguments = "";
    for (int i = 1; signature[i]; i++) {
        const char *comma = i > 1 ? ", " : "";
        parameters = sb_arena_format(arena, "%s%s%s a%d", parameters, comma, type_of(signature[i], is_float), i);
        arguments = sb_arena_format(arena, "%s%sa%d", arguments, comma, i);
    }
    return sb_arena_format(arena,
                           "extern \"C\" __attribute__((device)) %s %s%s(%s);\n"
                           "extern \"C\" __attribute__((device)) %s %s%s(%s) { return %s%s(%s); }\n",
                           result, hidden_prefix, name, parameters, result, prefix, name, parameters, hidden_prefix,
                           name, arguments);
}

const char *sb_libdevice_definitions(sb_arena *arena, const char *ptx)
{
    static const char declaration[] = "\n.extern .func";
    const char *source = "";
    for (const char *line = strstr(ptx, declaration); line; line = strstr(line + 1, declaration)) {
        const char *end = strchrnul(line + 1, '\n');
        const char *start = memmem(line, (size_t)(end - line), prefix, strlen(prefix));
        if (!start || start[-1] != ' ')
            continue;
        start += strlen(prefix);
        const char *name = sb_arena_text(arena, start, strcspn(start, " (;\n"));
        bool is_float = false;
        const kept *function = find(name, &is_float);
        if (function)
            source = sb_arena_format(arena, "%s%s", source, definition(arena, name, function->signature, is_float));
    }
    return source;
}

const char *sb_libdevice_weaken(char *ptx)
{
    static const char strong[] = "\n.visible .func", weak[] = "\n.weak    .func";
    for (char *next = ptx; (next = strstr(next, strong));)
        next = mempcpy(next, weak, strlen(weak));
    return ptx;
}

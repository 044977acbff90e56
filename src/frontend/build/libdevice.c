#include "frontend/build/libdevice.h"

#include "frontend/debug/objects.h"

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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

    // The host has no counterpart of these. They are kept because their fma and approximate instructions would be
    // mistaken for the compiler's own if they were inlined.
    BOTH(sinpi, "RR") BOTH(cospi, "RR") BOTH(sincospi, "VRPP") BOTH(rcbrt, "RR") BOTH(rhypot, "RRR")
    BOTH(norm3d, "RRRR") BOTH(rnorm3d, "RRRR") BOTH(norm4d, "RRRRR") BOTH(rnorm4d, "RRRRR") BOTH(norm, "RIP")
    BOTH(rnorm, "RIP") BOTH(jn, "RIR") BOTH(yn, "RIR") BOTH(cyl_bessel_i0, "RR") BOTH(cyl_bessel_i1, "RR")
    BOTH(erfinv, "RR") BOTH(erfcinv, "RR") BOTH(erfcx, "RR") BOTH(normcdf, "RR") BOTH(normcdfinv, "RR")
    BOTH(remquo, "RRRL") {NULL, "frsqrt_rn", "RR"},
};
// clang-format on

// The bitcode's symbol table holds a name as its length and then its characters, six bits each, at any bit offset.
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

// Returns whether each kept function was found once.
static bool rename_all(unsigned char *bitcode, size_t size)
{
    size_t expected = 0, renamed = 0, end = size ? 8 * (size - 1) : 0;
    for (size_t i = 0; i < SB_COUNT(functions); i++)
        expected += functions[i].for_double ? 2 : 1;
    for (size_t bit = 0; bit < end; bit++) {
        if (spells_kept_name(bitcode, bit, end)) {
            set_field(bitcode, bit + WIDTH * (CHANGED_LETTER + 1),
                      (unsigned)(strchr(alphabet, hidden_prefix[CHANGED_LETTER]) - alphabet));
            renamed++;
        }
    }
    return renamed == expected;
}

static _Noreturn void refuse(const char *reason)
{
    sb_raise(SB_UNSUPPORTED, "this CUDA toolkit's math library is not one that samebits knows (%s)", reason);
}

void sb_libdevice_rename(char *bitcode, size_t size)
{
    if (!rename_all((unsigned char *)bitcode, size))
        refuse("libdevice lacks the expected functions");
}

// NVRTC's libdevice. The copies last as long as the process.
static struct {
    sb_arena arena;
    char *address, *original, *renamed;
    size_t size;
    int protection;
} loaded;

// LLVM bitcode is a magic word and then blocks, each with a header of two words: its kind, and its length in words. The
// first block names the producer, and the second is the module. Returns their size, or 0 if they overrun `room`.
static size_t bitcode_size(const char *bitcode, size_t room)
{
    size_t size = sizeof(uint32_t);
    for (int block = 0; block < 2; block++) {
        uint32_t header[2];
        if (size + sizeof header > room)
            return 0;
        memcpy(header, bitcode + size, sizeof header);
        size += sizeof header + header[1] * sizeof *header;
    }
    return size <= room ? size : 0;
}

// NVRTC holds several files of bitcode. Only libdevice defines all the kept functions.
static void search_segment(char *start, const Elf64_Phdr *segment)
{
    static const char magic[] = "BC\xc0\xde";
    const char *end = start + segment->p_filesz;
    for (char *at = start; !loaded.address && (at = memmem(at, (size_t)(end - at), magic, strlen(magic))); at++) {
        sb_arena_free(&loaded.arena);
        loaded.size = bitcode_size(at, (size_t)(end - at));
        loaded.original = sb_arena_text(&loaded.arena, at, loaded.size);
        loaded.renamed = sb_arena_text(&loaded.arena, at, loaded.size);
        loaded.protection =
            PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
        loaded.address = rename_all((unsigned char *)loaded.renamed, loaded.size) ? at : NULL;
    }
}

static bool overwrite_loaded(const char *bitcode)
{
    size_t lead = (uintptr_t)loaded.address % (size_t)getpagesize();
    if (!loaded.address || mprotect(loaded.address - lead, lead + loaded.size, loaded.protection | PROT_WRITE))
        return false;
    memcpy(loaded.address, bitcode, loaded.size);
    mprotect(loaded.address - lead, lead + loaded.size, loaded.protection);
    return true;
}

void sb_libdevice_rename_loaded(const void *nvrtc)
{
    struct dl_phdr_info library = sb_object_holding((uintptr_t)nvrtc);
    for (size_t i = 0; i < library.dlpi_phnum; i++)
        if (library.dlpi_phdr[i].p_type == PT_LOAD && !loaded.address)
            search_segment((char *)(library.dlpi_addr + library.dlpi_phdr[i].p_vaddr), &library.dlpi_phdr[i]);
    if (!overwrite_loaded(loaded.renamed))
        refuse(loaded.address ? "NVRTC's libdevice cannot be written"
                              : "NVRTC holds no libdevice with the expected functions");
}

void sb_libdevice_restore_loaded(void)
{
    overwrite_loaded(loaded.original);
}

void sb_libdevice_probe(sb_compile_source *compile, void *context)
{
    const char *ptx = compile(context, "extern \"C\" __attribute__((device)) float __nv_expf(float);\n"
                                       "__attribute__((device)) float probe(float x) { return __nv_expf(x); }\n");
    if (!strstr(ptx, "\n.extern .func"))
        refuse("the compiler inlines math functions from some other libdevice");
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

const char *sb_libdevice_bodies(sb_arena *arena, const char *ptx, sb_compile_source *compile, void *context)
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
    if (!*source)
        return "";
    // Weak definitions let every translation unit bring its own copy.
    static const char strong[] = "\n.visible .func", weak[] = "\n.weak    .func";
    char *bodies = compile(context, source);
    for (char *next = bodies; (next = strstr(next, strong));)
        next = mempcpy(next, weak, strlen(weak));
    return bodies;
}

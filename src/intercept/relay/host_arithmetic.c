#include "intercept/relay/host_arithmetic.h"

#include "base/files.h"
#include "base/map.h"
#include "frontend/debug/host_code.h"
#include "frontend/debug/objects.h"
#include "intercept/driver/state.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <errno.h>
#include <sys/auxv.h>
#include <xmmintrin.h>

// x86 encodes an FMA as a three-byte VEX prefix (map 0F38, prefix 66) and an opcode from 96 to BF whose low digit is at
// least 6. The bytes of other instructions rarely match by chance.
static bool is_fused(const uint8_t *bytes)
{
    return bytes[0] == 0xc4 && (bytes[1] & 0x5f) == 0x42 && (bytes[2] & 3) == 1 && bytes[3] >= 0x90 &&
           bytes[3] < 0xc0 && (bytes[3] & 15) >= 6;
}

// In a unit that was compiled without contraction, any fma is the program's own.
static void read_options(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die *scopes, int count, void *is_explicit)
{
    (void)address, (void)scopes, (void)count;
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
    *(bool *)is_explicit = producer && (strstr(producer, "-ffp-contract=off") ||
                                        (strstr(producer, "-march=x86-64 ") && !strstr(producer, "-mfma")));
}

// libsamebits uses fma on purpose, and may be linked in without debugging information. Then main's options decide.
static bool is_unfused_with_library(uintptr_t address)
{
    bool is_unfused = false;
    if (sb_symbol_beside(address, "sb_last_error") || sb_symbol_beside(address, "sb_exp_with_fma"))
        sb_visit_scopes(sb_symbol_beside(address, "main"), read_options, &is_unfused);
    return is_unfused;
}

static bool has_contraction(const uint8_t *start, size_t size)
{
    int if_unknown = -1;
    for (size_t i = 0; i + 4 <= size; i++) {
        if (!is_fused(start + i))
            continue;
        if_unknown = if_unknown < 0 ? is_unfused_with_library((uintptr_t)start) : if_unknown;
        bool is_explicit = if_unknown;
        sb_visit_scopes((uintptr_t)(start + i), read_options, &is_explicit);
        if (!is_explicit)
            return true;
    }
    return false;
}

static void check_file(void *context)
{
    static sb_arena arena;
    static sb_map checked;
    const struct dl_phdr_info *object = context;
    bool *is_checked = SB_RECORD(&arena, &checked, object->dlpi_phdr, bool), is_found = false;
    if (*is_checked || (!*object->dlpi_name && dlsym(RTLD_DEFAULT, "Py_IsInitialized")))
        return;
    *is_checked = true;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && (part->p_flags & (PF_R | PF_X)) == (PF_R | PF_X))
            is_found |= has_contraction((const uint8_t *)(object->dlpi_addr + part->p_vaddr), part->p_filesz);
    if (is_found)
        sb_session_unchecked(
            sb_the_driver.session,
            sb_arena_format(&arena,
                            "The host code of %s has fused multiply-adds, and samebits cannot undo any that its "
                            "compiler made. To settle them, build it with -g -ffp-contract=off (for nvcc, "
                            "-Xcompiler -ffp-contract=off).",
                            *object->dlpi_name ? sb_name_of(object->dlpi_name) : program_invocation_short_name));
}

void sb_check_host(const void *image)
{
    enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
    if (_mm_getcsr() & (FLUSH_TO_ZERO | DENORMALS_ARE_ZERO))
        sb_session_unchecked(sb_the_driver.session,
                             "The host flushes subnormal numbers to zero, as it does once code built with -ffast-math "
                             "or -Ofast is loaded. samebits cannot undo those options; build without them.");
    struct dl_phdr_info holder = sb_object_holding((uintptr_t)image);
    if (!holder.dlpi_phdr)
        holder = sb_object_holding(getauxval(AT_PHDR));
    sb_protect(check_file, &holder, NULL);
}

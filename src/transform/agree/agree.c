#include "transform/agree/agree.h"

#include "base/reference.h"
#include "frontend/intrinsics/intrinsics.h"
#include "frontend/intrinsics/trusted.h"
#include "frontend/languages/gcc.h"
#include "frontend/languages/math_library.h"
#include "ptx/closure.h"
#include "ptx/ptx.h"
#include "transform/agree/arithmetic.h"
#include "transform/agree/device_math.h"
#include "transform/agree/unsettled.h"

#include <string.h>

// The oldest PTX that the math functions need. No instruction changes its meaning between GCC's version and this.
enum { OLDEST_VERSION = 60, OLDEST_TARGET = 52 };

// What is known of one function.
typedef struct note {
    unsigned left;
    const char *math; // the name of a math function that stays the card's
} note;

typedef struct unit {
    sb_module *module;
    bool is_reference, is_gcc, stays;
    bool mixes_fma, is_newlib;
} unit;

// A module that supplies math functions. Its symbols are given `prefix`.
typedef struct math_source {
    sb_module *module;
    const char *prefix;
    sb_map by_name;
} math_source;

struct sb_agreement {
    sb_arena *arena;
    SB_LIST(unit) units;
    math_source library;
    SB_LIST(math_source) bodies; // the card's own math functions, which come with a reference build
    sb_map notes;
    bool has_changed;
};

static note *note_of(sb_agreement *agreement, const sb_function *function)
{
    return SB_RECORD(agreement->arena, &agreement->notes, function, note);
}

static bool is_public(const sb_function *function)
{
    return function->is_defined && (function->is_visible || function->is_weak);
}

static bool holds_math_bodies(const sb_module *module)
{
    bool found = false;
    SB_EACH (each, module->functions) {
        const sb_function *function = *each;
        if (function->is_kernel || (is_public(function) && !sb_starts_with(function->name, "__")))
            return false;
        found |=
            is_public(function) && sb_starts_with(function->name, "__nv_") && sb_library_kind_named(function->name);
    }
    return found;
}

// Makes the module's symbols private, and drops its locations, whose file numbers would be wrong in another module.
static math_source make_math_source(sb_arena *arena, sb_module *module, const char *prefix)
{
    math_source source = {module, prefix};
    SB_EACH (each, module->functions) {
        sb_function *function = *each;
        if (!function->is_defined)
            continue;
        sb_map_set(arena, &source.by_name, function->name, strlen(function->name), function);
        function->name = sb_arena_format(arena, "%s%s", prefix, function->name);
        function->is_visible = function->is_weak = function->is_debug = false;
        function->label_names.count = 0;
        SB_EACH (instruction, function->instructions)
            instruction->location = NULL;
    }
    SB_EACH (each, module->variables) {
        (*each)->name = sb_arena_format(arena, "%s%s", prefix, (*each)->name);
        (*each)->is_visible = (*each)->is_weak = false;
    }
    return source;
}

// The C name of the math function that a module declares, or NULL if this is none.
static const char *math_name(sb_arena *arena, const unit *holder, const sb_function *function)
{
    const char *name = function->name;
    if (function->is_defined || !holder->is_reference)
        return NULL;
    if (holder->is_gcc) { // its complex functions are the real ones' names after a c
        bool is_math = sb_library_kind_named(name) || (*name == 'c' && sb_library_kind_named(name + 1)) ||
                       sb_starts_with(name, "cabs") || sb_starts_with(name, "carg") || sb_starts_with(name, "csqrt");
        return is_math && *name != '_' ? name : NULL;
    }
    if (!sb_starts_with(name, "__nv_") || !sb_library_kind_named(name))
        return NULL;
    name += strlen(sb_starts_with(name, "__nv_fast_") ? "__nv_fast_" : "__nv_");
    bool is_plain_fma = sb_library_kind_named(name) == SB_LIBRARY_FMA;
    return is_plain_fma ? sb_arena_text(arena, name, strcspn(name, "_")) : name;
}

// These have one right answer, which every math library gives.
static bool is_exact(const char *name)
{
    static const char *const stems[] = {"fma", "ldexp", "scalb", "remquo", "frsqrt_rn"};
    for (size_t i = 0; i < SB_COUNT(stems); i++)
        if (sb_starts_with(name, stems[i]))
            return true;
    return false;
}

static sb_function *find_math(const math_source *source, const char *name)
{
    return sb_map_get(&source->by_name, name, strlen(name));
}

// The library's version of a math function if it has one, else the card's, else NULL.
static sb_function *choose_math(sb_agreement *agreement, const sb_function *declared, const char *name)
{
    sb_arena *arena = agreement->arena;
    if (!agreement->library.module)
        agreement->library =
            make_math_source(arena, sb_ptx_parse(arena, sb_device_math_ptx, strlen(sb_device_math_ptx)), "__same_");
    sb_function *chosen = find_math(&agreement->library, sb_arena_format(arena, "substitute_%s", name));
    note_of(agreement, declared)->math = chosen || is_exact(name) ? NULL : name;
    SB_EACH (source, agreement->bodies)
        chosen = chosen ?: find_math(source, declared->name);
    return chosen;
}

// Replaces each declared math function by a definition, and adds what that depends on. Returns whether there was any.
static bool bind_math(sb_agreement *agreement, const unit *holder)
{
    sb_arena *arena = agreement->arena;
    sb_module *module = holder->module;
    sb_closure needed = {arena};
    uint32_t kept = 0;
    SB_EACH (each, module->functions) {
        const char *name = math_name(arena, holder, *each);
        sb_function *chosen = name ? choose_math(agreement, *each, name) : NULL;
        sb_close_over_function(&needed, chosen);
        if (chosen)
            (*each)->name = chosen->name; // by which its calls are printed
        else
            module->functions.items[kept++] = *each;
    }
    module->functions.count = kept;
    SB_EACH (function, needed.functions) {
        if (!(*function)->is_defined)
            sb_raise(SB_UNSUPPORTED, "a math function needs %s, which nothing defines", (*function)->name);
        SB_PUSH(arena, module->functions, *function);
    }
    SB_EACH (variable, needed.variables)
        if ((*variable)->space == SB_MOD_GLOBAL || (*variable)->space == SB_MOD_CONST)
            SB_PUSH(arena, module->variables, *variable);
    return needed.functions.count;
}

// An intrinsic's placeholder needs a definition for the module to link, though a card never calls it.
static void define_as_trap(sb_arena *arena, sb_function *function)
{
    function->is_defined = true;
    SB_PUSH(arena, function->instructions, (sb_instruction){{SB_OP_TRAP}});
}

static void settle_unit(sb_agreement *agreement, const unit *holder, int newest_version)
{
    sb_module *module = holder->module;
    bool has_changed = false;
    SB_EACH (each, module->functions) {
        sb_settling settling = {holder->is_reference, holder->mixes_fma};
        if (sb_is_placeholder(agreement->arena, *each))
            define_as_trap(agreement->arena, *each);
        else if ((*each)->is_defined && !holder->is_newlib)
            sb_settle_function(agreement->arena, *each, &settling);
        note_of(agreement, *each)->left =
            settling.left | (holder->stays && settling.has_changed ? SB_LEFT_NO_REFERENCE : 0);
        has_changed |= settling.has_changed;
    }
    bool gains_math = !holder->is_newlib && bind_math(agreement, holder);
    agreement->has_changed |= !holder->stays && (has_changed || gains_math);
    if ((gains_math || holder->is_gcc) && module->version < OLDEST_VERSION)
        module->version = OLDEST_VERSION;
    if (gains_math && module->target < OLDEST_TARGET) {
        module->target = OLDEST_TARGET;
        module->target_text = NULL;
    }
    // A driver runs the machine code of a later toolkit, but refuses its PTX by the number alone.
    module->version = module->version < newest_version ? module->version : newest_version;
}

// Looks for gfortran's symbol names, or a Fortran file name.
static bool is_fortran(const char *text)
{
    return strstr(text, "MAIN__") || strstr(text, "_MOD_") || strstr(text, "_$_omp_fn") || strcasestr(text, ".f90\"");
}

sb_agreement *sb_agreement_new(sb_arena *arena, const sb_part *parts, size_t count, int driver)
{
    sb_agreement *agreement = SB_NEW(arena, sb_agreement, 1);
    agreement->arena = arena;
    for (const sb_part *part = parts; part < parts + count; part++) {
        size_t length = strlen(part->text);
        // Where there are both, the strict reference build is used and the fast one skipped.
        if (sb_is_trusted_module(part->text, length) || sb_starts_with(part->text, SB_FAST_PART))
            continue;
        bool is_gcc = sb_is_from_gcc(part->text, length); // which leaves math calls as calls
        sb_module *module = (is_gcc ? sb_gcc_parse : sb_ptx_parse)(arena, part->text, length);
        sb_mark_trusted_code(module);
        // GCC's math library stays as it is, like NVIDIA's.
        if (part->is_reference && holds_math_bodies(module))
            SB_PUSH(arena, agreement->bodies,
                    make_math_source(arena, module, sb_arena_format(arena, "__card%td_", part - parts)));
        else
            SB_PUSH(arena, agreement->units,
                    (unit){module, part->is_reference || is_gcc, is_gcc, part->stays, is_gcc && !is_fortran(part->text),
                           is_gcc && strstr(part->text, "/newlib/libm/")});
    }
    // PTX 8.0 came with CUDA 12.0, and each release since has added one, but for 12.6.
    int newest_version = 10 * (driver / 1000 - 4) + driver % 1000 / 10 - (driver >= 12060 && driver < 13000);
    SB_EACH (each, agreement->units)
        settle_unit(agreement, each, newest_version);
    return agreement;
}

sb_words sb_agreement_kernels(const sb_agreement *agreement)
{
    sb_words names = {0};
    SB_EACH (each, agreement->units)
        SB_EACH (function, each->module->functions)
            if ((*function)->is_kernel && (*function)->is_defined)
                SB_PUSH(agreement->arena, names, (*function)->name);
    return names;
}

// The definition that the linker would choose, or NULL.
static sb_function *definition_of(const sb_agreement *agreement, const char *name)
{
    SB_EACH (each, agreement->units) {
        sb_function *function = sb_module_function(each->module, name);
        if (function && (is_public(function) || (function->is_defined && function->is_kernel)))
            return function;
    }
    return NULL;
}

void sb_agreement_limit(sb_agreement *agreement, const char *entry, int registers)
{
    sb_function *kernel = definition_of(agreement, entry);
    if (kernel && !kernel->max_registers)
        kernel->max_registers = (uint32_t)registers;
}

sb_words sb_agreement_texts(const sb_agreement *agreement)
{
    sb_words texts = {0};
    SB_EACH (each, agreement->units)
        if (agreement->has_changed && !each->stays)
            SB_PUSH(agreement->arena, texts, sb_ptx_print(agreement->arena, each->module));
    return texts;
}

// An indirect call may reach any function whose address is in a variable's initializer.
static void close_over_variables(const sb_agreement *agreement, sb_closure *reached)
{
    SB_EACH (each, agreement->units)
        SB_EACH (variable, each->module->variables)
            sb_close_over_variable(reached, *variable);
}

sb_words sb_agreement_unsettled(const sb_agreement *agreement, const char *entry, const char *name)
{
    sb_closure reached = {agreement->arena};
    unsigned left = 0;
    sb_words math = {0};
    sb_close_over_function(&reached, definition_of(agreement, entry));
    if (reached.calls_indirectly)
        close_over_variables(agreement, &reached);
    for (uint32_t i = 0; i < reached.functions.count; i++) {
        const sb_function *function = reached.functions.items[i];
        const note *known = SB_FIND(&agreement->notes, function, note);
        left |= known ? known->left : 0;
        if (known && known->math)
            SB_PUSH(agreement->arena, math, known->math);
        else if (!function->is_defined)
            sb_close_over_function(&reached, definition_of(agreement, function->name));
    }
    return sb_word_unsettled(agreement->arena, name, left, math);
}

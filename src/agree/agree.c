#include "agree/agree.h"

#include "agree/arithmetic.h"
#include "agree/device_math.h"
#include "agree/import.h"
#include "agree/unsettled.h"
#include "base/twin.h"
#include "passes/cures.h"
#include "passes/gcc.h"
#include "passes/library.h"

#include <stdlib.h>
#include <string.h>

// The oldest PTX in which the math functions can stand. Nothing changes its meaning between GCC's and this.
enum { OLDEST_VERSION = 60, OLDEST_TARGET = 52 };

// What is known of one item.
typedef struct note {
    unsigned left;
    const char *math; // the name of a math function that stays the card's
    int registers;
} note;

typedef struct module {
    const sb_outline *outline;
    bool is_twin, is_gcc, stays;
    note *notes;
} module;

struct sb_agreement {
    sb_arena *arena;
    SB_LIST(module) modules;
    SB_LIST(const sb_outline *) bodies; // the card's own math functions, which come with a twin
    const sb_outline *library;
    int newest_version; // of PTX that the driver takes: 90 for 9.0
};

static bool holds_math_bodies(const sb_outline *outline)
{
    bool found = false;
    SB_EACH (item, outline->items) {
        if (item->is_kernel || (item->body && item->is_public && !sb_starts_with(item->name, "__")))
            return false;
        found |=
            item->body && item->is_public && sb_starts_with(item->name, "__nv_") && sb_library_kind_named(item->name);
    }
    return found;
}

sb_agreement *sb_agreement_new(sb_arena *arena, const sb_part *parts, size_t count, int driver)
{
    sb_agreement *agreement = SB_NEW(arena, sb_agreement, 1);
    agreement->arena = arena;
    // PTX 8.0 came with CUDA 12.0, and each release since has added one, but for 12.6.
    agreement->newest_version = 10 * (driver / 1000 - 4) + driver % 1000 / 10 - (driver >= 12060 && driver < 13000);
    for (const sb_part *part = parts; part < parts + count; part++) {
        if (sb_starts_with(part->text, SB_FAST_PART))
            continue; // the strict twin stands for it
        const sb_outline *outline = sb_outline_of(arena, part->text);
        bool is_gcc = sb_is_from_gcc(part->text, strlen(part->text)); // which leaves math calls as calls
        if (sb_is_library_module(part->text, strlen(part->text)))
            continue;
        if (part->is_twin && holds_math_bodies(outline))
            SB_PUSH(arena, agreement->bodies, outline);
        else
            SB_PUSH(arena, agreement->modules,
                    (module){outline, part->is_twin || is_gcc, is_gcc, part->stays,
                             SB_NEW(arena, note, outline->items.count + 1)});
    }
    return agreement;
}

sb_words sb_agreement_kernels(const sb_agreement *agreement)
{
    sb_words names = {0};
    SB_EACH (each, agreement->modules)
        SB_EACH (item, each->outline->items)
            if (item->is_kernel && item->body)
                SB_PUSH(agreement->arena, names, item->name);
    return names;
}

static note *note_of(const module *holder, const sb_item *item)
{
    return &holder->notes[item - holder->outline->items.items];
}

typedef struct symbol {
    const module *holder;
    const sb_item *item;
} symbol;

// The definition that the linker would choose; with no item if there is none.
static symbol definition_of(const sb_agreement *agreement, const char *name)
{
    SB_EACH (each, agreement->modules) {
        const sb_item *item = sb_outline_find(each->outline, name, strlen(name));
        if (item && item->is_defined && (item->is_public || item->is_kernel))
            return (symbol){each, item};
    }
    return (symbol){0};
}

void sb_agreement_limit(sb_agreement *agreement, const char *entry, int registers)
{
    symbol kernel = definition_of(agreement, entry);
    if (kernel.item)
        note_of(kernel.holder, kernel.item)->registers = registers;
}

// The C name of the math function that a module declares, or NULL if this is none.
static const char *math_name(sb_arena *arena, const module *holder, const sb_item *item)
{
    const char *name = item->name;
    if (!item->is_function || item->is_defined || !holder->is_twin)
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

// Chooses what each declared math function becomes, and gives the definitions that the module then needs.
static const char *bind_math(sb_agreement *agreement, const module *holder, sb_map *renamed)
{
    sb_arena *arena = agreement->arena;
    sb_import *imports = SB_NEW(arena, sb_import, agreement->bodies.count + 1);
    for (uint32_t i = 0; i < agreement->bodies.count; i++)
        imports[i + 1] = (sb_import){arena, agreement->bodies.items[i], sb_arena_format(arena, "__card%u_", i)};
    SB_EACH (item, holder->outline->items) {
        bool is_declared_only = sb_outline_find(holder->outline, item->name, strlen(item->name)) == item;
        const char *name = is_declared_only ? math_name(arena, holder, item) : NULL;
        if (!name)
            continue;
        if (!imports->from) {
            agreement->library = agreement->library ?: sb_outline_of(arena, sb_device_math_ptx);
            *imports = (sb_import){arena, agreement->library, "__same_"};
        }
        const char *bound = sb_import_function(imports, sb_arena_format(arena, "substitute_%s", name));
        note_of(holder, item)->math = bound || is_exact(name) ? NULL : name;
        for (uint32_t i = 1; !bound && i <= agreement->bodies.count; i++)
            bound = sb_import_function(&imports[i], item->name);
        if (bound)
            *(const char **)sb_map_record(arena, renamed, item->name, strlen(item->name), sizeof bound) = bound;
    }
    const char *text = "";
    for (uint32_t i = 0; imports->from && i <= agreement->bodies.count; i++)
        text = sb_arena_format(arena, "%s%s", text, sb_import_text(&imports[i]));
    return text;
}

// A driver runs the machine code of a later toolkit, but refuses its PTX by the number alone.
static void fit_header(const sb_agreement *agreement, sb_edit *edit, const sb_outline *outline, bool gains_math)
{
    sb_token version = outline->version, target = outline->target;
    char *dot = NULL;
    long major = strtol(version.text, &dot, 10), given = 10 * major + strtol(dot + 1, NULL, 10);
    long fit = gains_math && given < OLDEST_VERSION ? OLDEST_VERSION : given;
    fit = fit < agreement->newest_version ? fit : agreement->newest_version;
    if (fit != given)
        sb_edit_replace(edit, version.text, version.text + version.length,
                        sb_arena_format(edit->arena, "%ld.%ld", fit / 10, fit % 10));
    if (gains_math && strtol(target.text + strcspn(target.text, "0123456789"), NULL, 10) < OLDEST_TARGET)
        sb_edit_replace(edit, target.text, target.text + target.length,
                        sb_arena_format(edit->arena, "sm_%d", OLDEST_TARGET));
    edit->changes = 0; // these alone are no reason to replace a module
}

// gfortran's names, or its files'.
static bool is_fortran(const char *text)
{
    return strstr(text, "MAIN__") || strstr(text, "_MOD_") || strstr(text, "_$_omp_fn") || strcasestr(text, ".f90\"");
}

// A call that include/samebits/twin.h offers in a twin. Nothing defines it, and no card reaches it.
static bool is_offer(const sb_item *item)
{
    return item->is_function && !item->is_defined && sb_starts_with(item->name, "_Z") &&
           sb_starts_with(item->name + 2 + strspn(item->name + 2, "0123456789"), "sb_") && strstr(item->name, "_twin");
}

static void define_as_trap(sb_edit *edit, const sb_item *declaration)
{
    sb_edit_replace(edit, declaration->start, declaration->unlinked, "");
    sb_edit_replace(edit, declaration->end - 1, declaration->end, "{ trap; }");
}

static sb_edit rewrite(sb_agreement *agreement, const module *holder)
{
    const sb_outline *outline = holder->outline;
    sb_edit edit = {agreement->arena, outline->text};
    sb_map renamed = {0};
    // GCC's math library stays as it is, like NVIDIA's.
    bool is_newlib = holder->is_gcc && strstr(outline->text, "/newlib/libm/");
    const char *definitions = is_newlib ? "" : bind_math(agreement, holder, &renamed);
    fit_header(agreement, &edit, outline, *definitions);
    if (*definitions)
        sb_edit_replace(&edit, outline->header_end, outline->header_end,
                        sb_arena_format(edit.arena, "%s\n", definitions));
    sb_setting setting = {outline, holder->is_twin, .renamed = &renamed};
    setting.mixes_fma = holder->is_gcc && !is_fortran(outline->text);
    SB_EACH (item, outline->items) {
        note *known = note_of(holder, item);
        unsigned changes = edit.changes;
        if (known->registers && !memmem(item->start, (size_t)(item->body - item->start), ".maxnreg", 8))
            sb_edit_replace(&edit, item->body, item->body,
                            sb_arena_format(edit.arena, ".maxnreg %d\n", known->registers));
        if (sb_map_find(&renamed, item->name, strlen(item->name)))
            sb_edit_replace(&edit, item->start, item->end, "");
        else if (is_offer(item))
            define_as_trap(&edit, item);
        else if (item->body && !is_newlib)
            known->left = sb_settle_function(&edit, &setting, item);
        else
            sb_rename(&edit, &renamed, item, item->start);
        if (holder->stays)
            known->left |= edit.changes > changes ? SB_LEFT_NO_TWIN : 0;
    }
    sb_edit_keep(&edit, strchr(edit.next, 0));
    return edit;
}

sb_words sb_agreement_texts(sb_agreement *agreement)
{
    sb_words texts = {0};
    bool has_changed = false;
    SB_EACH (each, agreement->modules) {
        sb_edit edit = rewrite(agreement, each);
        if (each->stays)
            continue;
        has_changed |= edit.changes;
        SB_PUSH(agreement->arena, texts, edit.text);
    }
    return has_changed ? texts : (sb_words){0};
}

typedef struct search {
    const sb_agreement *agreement;
    SB_LIST(symbol) reached;
    sb_map seen;
} search;

static void reach(search *s, symbol found)
{
    bool *is_seen = found.item ? SB_RECORD(s->agreement->arena, &s->seen, found.item, bool) : NULL;
    if (!is_seen || *is_seen)
        return;
    *is_seen = true;
    SB_PUSH(s->agreement->arena, s->reached, found);
}

// A call through a pointer may reach any function that a variable starts with.
static void reach_from(search *s, symbol from)
{
    const sb_outline *outline = from.holder->outline;
    if (!from.item->is_defined && !math_name(s->agreement->arena, from.holder, from.item))
        reach(s, definition_of(s->agreement, from.item->name));
    if (memmem(from.item->start, (size_t)(from.item->end - from.item->start), ".callprototype", 14))
        SB_EACH (item, outline->items)
            if (!item->is_function)
                reach(s, (symbol){from.holder, item});
    sb_lexer lexer;
    sb_lexer_start(&lexer, from.item->start);
    for (sb_token word; (word = sb_next_name(&lexer, from.item)).kind != SB_TOKEN_END;)
        reach(s, (symbol){from.holder, sb_outline_find(outline, word.text, word.length)});
}

sb_words sb_agreement_unsettled(const sb_agreement *agreement, const char *entry, const char *name)
{
    search s = {agreement};
    unsigned left = 0;
    sb_words math = {0};
    reach(&s, definition_of(agreement, entry));
    for (uint32_t i = 0; i < s.reached.count; i++) {
        symbol next = s.reached.items[i];
        const note *known = note_of(next.holder, next.item);
        left |= known->left;
        if (known->math)
            SB_PUSH(agreement->arena, math, known->math);
        reach_from(&s, next);
    }
    return sb_word_unsettled(agreement->arena, name, left, math);
}

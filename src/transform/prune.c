#include "transform/prune.h"

#include "base/reference.h"

#include <string.h>

typedef struct pruner {
    sb_pruning *pruning;
    sb_module *const *modules;
    size_t count;
} pruner;

// The linker may have added $N to a private name.
static size_t stem_length(const char *name)
{
    const char *dollar = strrchr(name, '$');
    bool is_numbered = dollar && dollar[1] && !dollar[1 + strspn(dollar + 1, "0123456789")];
    return is_numbered ? (size_t)(dollar - name) : strlen(name);
}

static void need_named(const pruner *work, const char *name)
{
    for (size_t i = 0; i < work->count; i++) {
        sb_close_over_function(&work->pruning->needed, sb_module_function(work->modules[i], name));
        sb_close_over_variable(&work->pruning->needed, sb_module_variable(work->modules[i], name));
    }
}

static void find_needed(const pruner *work)
{
    const sb_closure *needed = &work->pruning->needed;
    SB_EACH (root, work->pruning->roots) {
        need_named(work, *root);
        if (work->count > 1)
            need_named(work, sb_arena_text(needed->arena, *root, stem_length(*root)));
    }
    for (uint32_t functions = 0, variables = 0;
         functions < needed->functions.count || variables < needed->variables.count;) {
        if (variables < needed->variables.count)
            need_named(work, needed->variables.items[variables++]->name);
        else if (!needed->functions.items[functions++]->is_defined)
            need_named(work, needed->functions.items[functions - 1]->name);
    }
}

// The linker numbers private names that clash. Removing one of them would change the others' numbers.
static bool affects_numbering(const pruner *work, const char *name)
{
    size_t with_fast = 0, with_strict = 0; // a fast reference build and a strict one are linked apart
    for (size_t i = 0; work->count > 1 && i < work->count; i++) {
        const sb_function *function = sb_module_function(work->modules[i], name);
        const sb_variable *variable = sb_module_variable(work->modules[i], name);
        bool defines = (function && function->is_defined) || (variable && !variable->is_extern);
        with_fast += defines && !sb_starts_with(work->modules[i]->preamble, SB_STRICT_PART);
        with_strict += defines && !sb_starts_with(work->modules[i]->preamble, SB_FAST_PART);
    }
    return with_fast > 1 || with_strict > 1 || (work->count > 1 && stem_length(name) < strlen(name));
}

// An indirect call can reach only functions whose addresses are taken, and pruned code may have taken them. So this
// adds a table of them all.
static void take_addresses(sb_arena *arena, sb_module *module, size_t number)
{
    sb_variable *table = SB_NEW(arena, sb_variable, 1);
    *table =
        (sb_variable){sb_arena_format(arena, "__call_targets_%zu", number), SB_MOD_GLOBAL, SB_TYPE_U64, .alignment = 8};
    SB_EACH (function, module->functions) {
        if (!(*function)->is_defined || (*function)->is_kernel)
            continue;
        SB_PUSH(arena, table->relocations,
                (sb_relocation){table->size, {SB_OPERAND_FUNCTION, .function = *function}, .byte = -1});
        table->size += sizeof(uint64_t);
    }
    table->initial = SB_NEW(arena, uint8_t, table->initial_size = table->size);
    if (table->size)
        SB_PUSH(arena, module->variables, table);
}

static sb_module pruned(const pruner *work, const sb_module *whole)
{
    const sb_closure *needed = &work->pruning->needed;
    sb_arena *arena = needed->arena;
    sb_module module = {whole->version, whole->target, .preamble = whole->preamble, .target_text = whole->target_text};
    SB_EACH (each, whole->functions) {
        sb_function *function = *each;
        if (!sb_closure_has(needed, function)) {
            if (!function->is_defined || !affects_numbering(work, function->name))
                continue;
            function->instructions.count = function->variables.count = 0;
            function->refusal = NULL;
            function->alias_of = NULL;
        }
        SB_PUSH(arena, module.functions, function);
    }
    SB_EACH (each, whole->variables) {
        sb_variable *variable = *each;
        if (!sb_closure_has(needed, variable)) {
            if (variable->is_extern || !affects_numbering(work, variable->name))
                continue;
            variable->initial_size = variable->relocations.count = 0;
        }
        sb_map_record(arena, &work->pruning->kept, variable->name, strlen(variable->name), sizeof(bool));
        SB_PUSH(arena, module.variables, variable);
    }
    SB_EACH (directive, whole->directives)
        if (sb_is_string_section(*directive) || sb_starts_with(*directive, ".pragma"))
            SB_PUSH(arena, module.directives, *directive);
    return module;
}

void sb_prune(sb_pruning *pruning, sb_module *const *modules, size_t count)
{
    pruner work = {pruning, modules, count};
    sb_module *results = SB_NEW(pruning->needed.arena, sb_module, count);
    pruning->kept = (sb_map){0};
    pruning->module_count = count;
    find_needed(&work);
    for (size_t i = 0; i < count; i++)
        results[i] = pruned(&work, modules[i]);
    for (size_t i = 0; i < count; i++) {
        *modules[i] = results[i];
        if (pruning->needed.calls_indirectly)
            take_addresses(pruning->needed.arena, modules[i], i);
    }
}

bool sb_is_kept(const sb_pruning *pruning, const char *name)
{
    return sb_map_find(&pruning->kept, name, strlen(name)) ||
           (pruning->module_count > 1 && sb_map_find(&pruning->kept, name, stem_length(name)));
}

#include "ptx/ptx.h"

#include "base/map.h"
#include "ptx/table.h"

#include <string.h>

// Linkage, in rising order of precedence. The last is private to its module.
typedef enum strength { DECLARED, WEAK, STRONG, PRIVATE } strength;

typedef struct linker {
    sb_arena *arena;
    sb_module *linked;
    sb_map functions, variables; // the chosen definition of each name
    sb_map replaced;             // from each discarded symbol to the chosen one
    uint32_t renamed;
} linker;

static strength function_strength(const sb_function *function)
{
    if (!function->is_defined)
        return DECLARED;
    return function->is_weak ? WEAK : function->is_visible ? STRONG : PRIVATE;
}

static strength variable_strength(const sb_variable *variable)
{
    if (variable->is_extern)
        return DECLARED;
    return variable->is_weak ? WEAK : variable->is_visible ? STRONG : PRIVATE;
}

static bool outranks(strength challenger, strength holder, const char *name)
{
    if (challenger == STRONG && holder == STRONG)
        sb_raise(SB_MALFORMED, "cannot link the PTX: two modules define %s; define it in only one", name);
    return challenger > holder;
}

static void *find(const sb_map *names, const char *name)
{
    return sb_map_get(names, name, strlen(name));
}

static void choose_winners(linker *linking, const sb_module *module)
{
    SB_EACH (each, module->functions) {
        sb_function *function = *each;
        const sb_function *holder = find(&linking->functions, function->name);
        strength own = function_strength(function);
        if (own != PRIVATE && (!holder || outranks(own, function_strength(holder), function->name)))
            sb_map_set(linking->arena, &linking->functions, function->name, strlen(function->name), function);
    }
    SB_EACH (each, module->variables) {
        sb_variable *variable = *each;
        const sb_variable *holder = find(&linking->variables, variable->name);
        strength own = variable_strength(variable);
        if (own == PRIVATE)
            continue;
        if (holder && holder->space != variable->space)
            sb_raise(SB_MALFORMED, "cannot link the PTX: two modules put %s in different state spaces", variable->name);
        // Of .common variables, and of the alignments asked of dynamic shared memory, the largest counts.
        if (!holder || outranks(own, variable_strength(holder), variable->name) ||
            (own == variable_strength(holder) &&
             (own == WEAK ? variable->size > holder->size : variable->alignment > holder->alignment)))
            sb_map_set(linking->arena, &linking->variables, variable->name, strlen(variable->name), variable);
    }
}

// Returns whether the symbol stays. A private one always does, under a new name if its own is taken.
static bool keep(linker *linking, sb_map *names, void *symbol, const char **name, strength own)
{
    void *winner = find(names, *name);
    if (own == PRIVATE) {
        for (const char *stem = *name; find(names, *name);)
            *name = sb_arena_format(linking->arena, "%s$%u", stem, ++linking->renamed);
        sb_map_set(linking->arena, names, *name, strlen(*name), symbol);
    } else if (winner != symbol) {
        sb_map_set(linking->arena, &linking->replaced, (const void *)&symbol, sizeof symbol, winner);
        return false;
    }
    return true;
}

static void gather(linker *linking, const sb_module *module)
{
    sb_module *linked = linking->linked;
    linked->version = module->version > linked->version ? module->version : linked->version;
    linked->target = module->target > linked->target ? module->target : linked->target;
    SB_EACH (function, module->functions)
        if (keep(linking, &linking->functions, *function, &(*function)->name, function_strength(*function)))
            SB_PUSH(linking->arena, linked->functions, *function);
    SB_EACH (variable, module->variables)
        if (keep(linking, &linking->variables, *variable, &(*variable)->name, variable_strength(*variable)))
            SB_PUSH(linking->arena, linked->variables, *variable);
}

static void redirect(const linker *linking, sb_operand *operand)
{
    if (operand->kind != SB_OPERAND_FUNCTION && operand->kind != SB_OPERAND_VARIABLE)
        return;
    const void *symbol = operand->kind == SB_OPERAND_FUNCTION ? (void *)operand->function : operand->variable;
    void *winner = sb_map_get(&linking->replaced, (const void *)&symbol, sizeof symbol);
    if (winner && operand->kind == SB_OPERAND_FUNCTION)
        operand->function = winner;
    else if (winner)
        operand->variable = winner;
}

static void redirect_body(const linker *linking, sb_function *function)
{
    function->alias_of = NULL; // its body calls the chosen definition
    SB_EACH (instruction, function->instructions) {
        for (uint32_t i = 0; i < instruction->source_count; i++)
            redirect(linking, &instruction->sources[i]);
        for (uint32_t i = 0; instruction->spelling && i < instruction->spelling->name_count; i++)
            redirect(linking, &instruction->spelling->names[i]);
        if (!sb_call_fits(instruction)) {
            function->refusal = sb_arena_format(
                linking->arena, "%s calls %s with other parameters than its definition has; declare the two alike",
                function->name, instruction->sources[0].function->name);
            function->instructions.count = function->label_count = 0;
        }
    }
}

sb_module *sb_ptx_link(sb_arena *arena, sb_module *const *modules, size_t count)
{
    linker linking = {arena, SB_NEW(arena, sb_module, 1)};
    for (size_t i = 0; i < count; i++)
        choose_winners(&linking, modules[i]);
    for (size_t i = 0; i < count; i++)
        gather(&linking, modules[i]);
    SB_EACH (function, linking.linked->functions)
        redirect_body(&linking, *function);
    SB_EACH (variable, linking.linked->variables)
        SB_EACH (relocation, (*variable)->relocations)
            redirect(&linking, &relocation->target);
    return linking.linked;
}

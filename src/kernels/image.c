#include "kernels/image.h"

#include "base/demangle.h"
#include "base/reference.h"
#include "frontend/intrinsics/intrinsics.h"
#include "frontend/intrinsics/trusted.h"
#include "frontend/languages/flang.h"
#include "frontend/languages/gcc.h"
#include "ptx/ptx.h"

#include <stdlib.h>
#include <string.h>

typedef SB_LIST(sb_variable *) variables;

static sb_module *parse_and_link(sb_image *image, const sb_slice *texts, size_t count)
{
    sb_arena *arena = &image->arena;
    sb_module **modules = SB_NEW(arena, sb_module *, count + 1);
    bool is_gcc = count && sb_is_from_gcc(texts->bytes, texts->length);
    for (size_t i = 0; i < count; i++) {
        modules[i] = (is_gcc ? sb_gcc_parse : sb_ptx_parse)(arena, texts[i].bytes, texts[i].length);
        sb_mark_trusted_code(modules[i]);
        sb_compiler_add(arena, &image->compiler, modules[i], texts[i],
                        count > 1 || sb_declares_intrinsics(arena, modules[i]));
    }
    sb_module *linked = is_gcc ? sb_gcc_link(arena, modules, count) : sb_ptx_link(arena, modules, count);
    sb_adapt_flang(arena, linked);
    sb_name_call_sites(arena, linked);
    return linked;
}

static void note_variable(sb_arena *arena, variables *found, sb_variable *variable)
{
    if ((variable->space == SB_MOD_GLOBAL || variable->space == SB_MOD_CONST) && !variable->is_extern)
        SB_PUSH(arena, *found, variable);
}

static variables variables_in_memory(sb_arena *arena, const sb_module *module)
{
    variables found = {0};
    SB_EACH (variable, module->variables)
        note_variable(arena, &found, *variable);
    SB_EACH (function, module->functions)
        SB_EACH (variable, (*function)->variables)
            note_variable(arena, &found, *variable);
    return found;
}

static void initialize(const sb_variable *variable, uint8_t *bytes)
{
    if (variable->initial_size)
        memcpy(bytes, variable->initial,
               variable->initial_size < variable->size ? variable->initial_size : variable->size);
    SB_EACH (relocation, variable->relocations) {
        const sb_operand *target = &relocation->target;
        if (target->kind == SB_OPERAND_VARIABLE && !target->variable->address)
            sb_raise(SB_UNSUPPORTED, "%s starts with the address of %s, which is not in global or constant memory",
                     variable->name, target->variable->name);
        uint64_t address = target->kind == SB_OPERAND_FUNCTION ? sb_function_address(target->function)
                                                               : target->variable->address + target->value;
        size_t size = relocation->byte < 0 ? sizeof address : 1;
        address >>= relocation->byte < 0 ? 0 : 8 * relocation->byte;
        if (relocation->offset + size <= variable->size)
            memcpy(bytes + relocation->offset, &address, size);
    }
}

// Compilers number their string literals and tables afresh in each compile, so a name alone does not make two the same.
static bool is_same_variable(const sb_variable *one, const sb_variable *other)
{
    return other && other->address && one->size == other->size && one->initial_size == other->initial_size &&
           (!one->initial_size || memcmp(one->initial, other->initial, one->initial_size) == 0);
}

// If `module` is a reference build, it shares the variables of `original`.
static void place_variables(sb_image *image, const sb_module *module, const sb_module *original,
                            const sb_sources *sources)
{
    variables all = variables_in_memory(&image->arena, module), own = {0};
    SB_EACH (each, all) {
        sb_variable *variable = *each;
        const sb_variable *shared = original ? sb_module_variable(original, variable->name) : NULL;
        if (is_same_variable(variable, shared)) {
            variable->address = shared->address;
            continue;
        }
        sb_memory_kind kind = variable->is_managed ? SB_MEMORY_MANAGED : SB_MEMORY_VARIABLE;
        uint64_t address = !original && sources->address_of ? sources->address_of(sources->context, variable) : 0;
        sb_allocation *allocation = address ? sb_memory_place(image->memory, kind, address, variable->size)
                                            : sb_need(sb_memory_allocate(image->memory, kind, variable->size, NULL));
        if (!allocation)
            sb_raise(SB_INVALID, "there is no room for the variable %s at the address that it had", variable->name);
        allocation->is_constant = variable->space == SB_MOD_CONST;
        SB_PUSH(&image->arena, image->allocations, allocation);
        SB_PUSH(&image->arena, own, variable);
        variable->address = allocation->array.address = allocation->address;
        snprintf(allocation->array.name, sizeof allocation->array.name, "%s",
                 sb_plain_name(&image->arena, variable->name));
    }
    if (!original)
        SB_EACH (variable, own)
            SB_PUSH(&image->arena, image->variables, *variable);
    SB_EACH (variable, own)
        initialize(*variable, sb_memory_find(image->memory, (*variable)->address)->bytes);
}

static const sb_slice *copy_texts(sb_arena *arena, const sb_slice *texts, size_t count)
{
    sb_slice *copies = SB_NEW(arena, sb_slice, count);
    for (size_t i = 0; i < count; i++)
        copies[i] = (sb_slice){sb_arena_text(arena, texts[i].bytes, texts[i].length), texts[i].length};
    return copies;
}

// Links the reference build's parts, except those that start with `left_out`. If `is_optional` and none is left out,
// returns NULL.
static sb_module *load_reference(sb_image *image, const char *left_out, bool is_optional)
{
    const sb_sources *sources = &image->sources;
    SB_LIST(sb_slice) parts = {0};
    for (size_t i = 0; i < sources->reference_count; i++)
        if (!sb_starts_with(sources->reference[i].bytes, left_out))
            SB_PUSH(&image->arena, parts, sources->reference[i]);
    if (is_optional && parts.count == sources->reference_count)
        return NULL;
    sb_module *reference = parse_and_link(image, parts.items, parts.count);
    place_variables(image, reference, image->module, sources);
    return reference;
}

static const sb_function *counterpart(const sb_module *reference, const sb_function *kernel)
{
    const sb_function *found = reference ? sb_module_function(reference, kernel->name) : NULL;
    return found && found->is_defined ? found : NULL;
}

void sb_image_load(sb_image *image, const sb_sources *sources)
{
    sb_arena *arena = &image->arena;
    image->sources = (sb_sources){copy_texts(arena, sources->ptx, sources->ptx_count),
                                  copy_texts(arena, sources->reference, sources->reference_count), sources->ptx_count,
                                  sources->reference_count};
    image->compiler.gpu = image->gpu;
    image->module = parse_and_link(image, image->sources.ptx, sources->ptx_count);
    image->is_trusted = sources->ptx_count == 1 && sb_is_trusted_module(sources->ptx->bytes, sources->ptx->length);
    place_variables(image, image->module, NULL, sources);
    if (sources->reference_count) {
        image->reference = load_reference(image, SB_STRICT_PART, false);
        image->strict = load_reference(image, SB_FAST_PART, true);
    } else if (sources->ptx_count && sb_is_from_gcc(sources->ptx->bytes, sources->ptx->length)) {
        image->reference = image->module; // GCC leaves math calls as calls
    }
    SB_EACH (each, image->module->functions) {
        const sb_function *function = *each;
        if (!function->is_kernel || !(function->is_defined || function->refusal))
            continue;
        const sb_function *reference = counterpart(image->reference, function);
        *(uint32_t *)sb_map_record(arena, &image->kernel_named, function->name, strlen(function->name),
                                   sizeof(uint32_t)) = image->kernels.count;
        SB_PUSH(arena, image->kernels,
                (sb_kernel){image, function, reference, reference ? counterpart(image->strict, function) : NULL,
                            image->is_trusted ? SB_TRUSTED_KERNEL_NAME : NULL});
    }
}

sb_kernel *sb_image_kernel(sb_image *image, const char *name)
{
    const uint32_t *index = sb_map_find(&image->kernel_named, name, strlen(name));
    return index ? &image->kernels.items[*index] : NULL;
}

sb_kernel *sb_image_kernel_at(sb_image *image, size_t index)
{
    return index < image->kernels.count ? &image->kernels.items[index] : NULL;
}

const char *sb_kernel_entry(const sb_kernel *kernel)
{
    return kernel->function->name;
}

const sb_allocation *sb_image_variable(sb_image *image, const char *name)
{
    const sb_variable *variable = sb_module_variable(image->module, name);
    return variable && variable->address ? sb_memory_find(image->memory, variable->address) : NULL;
}

typedef struct rewriting {
    sb_kernel *kernel;
    const sb_variation *variation; // NULL for the kernel as compiled
    bool is_on_later_cards;
    const sb_function *entry; // the kernel's, or its reference build's
} rewriting;

// Functions get ptxas's changes when a kernel first needs them, since most of a library's module is never launched.
static const sb_function *rewrite(void *context, sb_arena *arena, const sb_function *function)
{
    const rewriting *how = context;
    sb_image *image = how->kernel->image;
    const sb_compiled *known = sb_compiled_for(&image->arena, &image->compiler, how->entry, function);
    if (how->is_on_later_cards)
        return &known->on_later_cards;
    if (how->variation)
        return sb_vary(arena, how->variation->is_reference ? &known->in_reference : &known->function, how->variation);
    if (known->uncertain)
        how->kernel->uncertain = known;
    return &known->function;
}

static const sb_program *decode(sb_arena *arena, const sb_module *module, const sb_function *function, rewriting how)
{
    how.entry = function;
    return sb_decode(arena, function, &(sb_decoding){module, rewrite, &how, getenv("SAMEBITS_PORTABLE")});
}

const sb_program *sb_kernel_program(sb_kernel *kernel)
{
    sb_image *image = kernel->image;
    if (!kernel->program) {
        kernel->name = kernel->name ?: sb_plain_name(&image->arena, kernel->function->name);
        kernel->program = decode(&image->arena, image->module, kernel->function, (rewriting){kernel});
    }
    return kernel->program;
}

const sb_program *sb_kernel_vary(sb_arena *arena, sb_kernel *kernel, sb_variation variation)
{
    variation.is_reference = kernel->reference;
    rewriting how = {kernel, &variation};
    if (kernel->reference)
        return decode(arena, kernel->image->reference, kernel->reference, how);
    return decode(arena, kernel->image->module, kernel->function, how);
}

const sb_program *sb_kernel_on_later_cards(sb_arena *arena, sb_kernel *kernel)
{
    return decode(arena, kernel->image->module, kernel->function, (rewriting){kernel, .is_on_later_cards = true});
}

const sb_program *sb_kernel_variant(sb_kernel *kernel, unsigned behaviours)
{
    if (!kernel->variants[behaviours])
        kernel->variants[behaviours] = sb_kernel_vary(&kernel->image->arena, kernel, (sb_variation){behaviours});
    return kernel->variants[behaviours];
}

const sb_program *sb_kernel_strict_variant(sb_kernel *kernel, unsigned behaviours)
{
    if (!kernel->strict || !(behaviours >> SB_BEHAVIOUR_FAST_MATH & 1))
        return sb_kernel_variant(kernel, behaviours);
    if (!kernel->strict_variants[behaviours])
        kernel->strict_variants[behaviours] =
            decode(&kernel->image->arena, kernel->image->strict, kernel->strict,
                   (rewriting){kernel, &(sb_variation){behaviours, .is_reference = true}});
    return kernel->strict_variants[behaviours];
}

unsigned sb_step_behaviours(const sb_kernel *kernel, const sb_step *step)
{
    return sb_is_math_library(step->function) ? 0 : sb_behaviours_of(step->instruction, kernel->reference);
}

unsigned sb_kernel_behaviours(sb_kernel *kernel)
{
    if (!kernel->knows_behaviours) {
        const sb_program *program = sb_kernel_variant(kernel, 0);
        for (uint32_t i = 0; i < program->step_count; i++)
            kernel->behaviours |= sb_step_behaviours(kernel, &program->steps[i]);
        kernel->behaviours |= kernel->strict ? 1U << SB_BEHAVIOUR_FAST_MATH : 0;
        kernel->knows_behaviours = true;
    }
    return kernel->behaviours;
}

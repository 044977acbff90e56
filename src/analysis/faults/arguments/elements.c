#include "analysis/faults/arguments/elements.h"

#include "analysis/faults/arguments/declared.h"
#include "analysis/faults/arguments/uses.h"

// A step that has reached the array.
typedef struct access {
    const sb_step *step;
    const sb_footprint *footprint;
    unsigned uses;
} access;

// The type of the host's numbers; a complex number has two.
typedef struct element {
    unsigned size;
    bool is_real;
    uint64_t count;
    int64_t reach; // the end of the bytes that the kernel has reached
} element;

static bool is_integer_use(unsigned uses)
{
    return uses & SB_USE_INTEGER && !(uses & SB_USE_REAL);
}

static bool agrees(element host, access each)
{
    return each.footprint->size == host.size && (host.is_real ? each.uses & SB_USE_REAL : is_integer_use(each.uses));
}

// Words may be split or joined on purpose. The slip is to take as many of the other size as the array has elements,
// which leaves its end alone, or runs far past it. Bytes serve as memory for anything.
static bool mistakes_size(element host, access each)
{
    int64_t size = each.footprint->size, whole = (int64_t)(host.count * host.size), taken = (int64_t)host.count * size;
    if (each.uses & SB_USE_REAL && host.size > 1)
        return true;
    if (size > host.size)
        return 2 * host.reach > 3 * whole && host.reach - whole >= size;
    return host.count > 1 && host.reach > size &&
           (host.reach == taken || (host.reach < taken && is_integer_use(each.uses) && size >= (int64_t)sizeof(int)));
}

// A float's bits may be worked on as an integer on purpose. The slip shows in values that make sense only as the other
// kind: a small integer is a subnormal float.
static bool mistakes_kind(element host, access each)
{
    const sb_footprint *footprint = each.footprint;
    bool loads = footprint->kind == SB_ACCESS_LOAD;
    if (!footprint->has_nonzero || host.size < sizeof(float))
        return false;
    if (!host.is_real)
        return each.uses & SB_USE_REAL && (!loads || !footprint->has_normal);
    if (each.uses & SB_USE_REAL)
        return false;
    if (!loads)
        return !footprint->has_normal;
    return is_integer_use(each.uses) && !(each.uses & SB_USE_BITS) &&
           (each.uses & SB_USE_SCALED || !footprint->has_fraction);
}

static void report(sb_checker *checker, const sb_host_array *array, access wrong)
{
    sb_arena *arena = &checker->arena;
    const sb_footprint *footprint = wrong.footprint;
    bool is_real = wrong.uses ? wrong.uses & SB_USE_REAL : sb_kind_of(wrong.step->form.type) == SB_KIND_FLOAT;
    sb_place place = sb_place_of_step(checker->info, wrong.step),
             host = array->copied_at.file ? array->copied_at : checker->info->place;
    sb_finding finding = {
        SB_CAUSE_ARGUMENT,
        SB_REMEDY_ELEMENT_TYPE,
        .place = host.file ? host : place,
        .message = sb_arena_format(arena, "this %s an array of %s for %s",
                                   array->copied_at.file ? "uploads" : "launch passes", array->type.name, array->name),
        .explanation = sb_arena_format(
            arena,
            "At %s the kernel %s it as %ss. Nothing converts the elements, so their bytes are taken for other numbers.",
            sb_name_place(place).text, sb_verb_of(footprint->kind), sb_name_number(arena, footprint->size, is_real)),
        .array = *array->view.name ? array->view.name : NULL};
    sb_add_line(&finding, place);
    sb_add_line(&finding, checker->info->place);
    sb_checker_report(checker, &finding);
}

bool sb_check_elements(sb_checker *checker, const sb_footprints *footprints, const sb_host_array *array)
{
    if (array->is_as_declared)
        return false;
    unsigned parts = array->type.kind == SB_HOST_COMPLEX ? 2 : 1;
    element host = {array->type.size / parts, !sb_is_host_integer(array->type.kind), array->count * parts};
    SB_LIST(access) accesses = {0};
    SB_EACH_STEP (step, footprints->program) {
        const sb_footprint *footprint = &footprints->by_step[step->index];
        if (footprint->array != array || sb_is_trusted_code(step->instruction))
            continue;
        access each = {step, footprint, sb_use_of_access(&checker->arena, step)};
        // A kernel that also takes the elements for what they are knows their type.
        if (agrees(host, each))
            return false;
        host.reach = footprint->high > host.reach ? footprint->high : host.reach;
        SB_PUSH(&checker->arena, accesses, each);
    }
    SB_EACH (each, accesses) {
        // An upload's type matters only where the kernel reads what it carried.
        if (array->uploaded && !each->footprint->reads_upload)
            continue;
        if (each->footprint->size == host.size ? mistakes_kind(host, *each) : mistakes_size(host, *each)) {
            report(checker, array, *each);
            return true;
        }
    }
    return false;
}

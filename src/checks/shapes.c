#include "checks/shapes.h"

#include <inttypes.h>

// The last launch that touched an allocation, and where.
typedef struct visit {
    uint64_t serial, start, end;
    const char *kernel;
} visit;

// Whether one launch does another part of the other's job: the same kernel elsewhere, or any kernel beyond it.
static bool complements(const visit *a, const visit *b)
{
    if (!a->kernel || a->serial != b->serial)
        return false;
    bool apart = a->end <= b->start || b->end <= a->start;
    return apart || (a->kernel == b->kernel && (a->start != b->start || a->end != b->end));
}

static void acquit(sb_shapes *shapes, const visit *by, bool in_any_case)
{
    unsigned kept = 0;
    for (const sb_suspect *suspect = shapes->suspects; suspect < shapes->suspects + shapes->count; suspect++) {
        visit own = {suspect->serial, suspect->start, suspect->end, suspect->kernel};
        if (in_any_case ? suspect->serial != by->serial : !complements(&own, by))
            shapes->suspects[kept++] = *suspect;
    }
    shapes->count = kept;
}

// An allocation with room for the work that was missed, after the part touched; one that the launch writes, if there is
// one.
static const sb_footprint *find_room(const sb_footprint *footprints, size_t count, const sb_shortage *shortage)
{
    const sb_footprint *best = NULL;
    for (const sb_footprint *next = footprints; next < footprints + count; next++) {
        bool has_room = next->touched >= shortage->reached &&
                        next->allocation->size - next->end >= shortage->bound - shortage->reached;
        if (has_room && (!best || (next->spans[SB_ACCESS_STORE].count && !best->spans[SB_ACCESS_STORE].count)))
            best = next;
    }
    return best;
}

static bool is_suspected(const sb_shapes *shapes, const char *kernel)
{
    for (unsigned i = 0; i < shapes->count; i++)
        if (shapes->suspects[i].kernel == kernel)
            return true;
    return false;
}

bool sb_shapes_launch(sb_shapes *shapes, sb_watch *watch, const sb_footprint *footprints, size_t count)
{
    const sb_scene *scene = watch->scene;
    const char *kernel = sb_keep_text(watch->texts, scene->kernel);
    bool is_partial = false, is_part = false;
    for (const sb_footprint *next = footprints; next < footprints + count; next++) {
        visit now = {next->allocation->serial, next->start, next->end, kernel};
        visit *last = sb_side_item(&shapes->arena, &shapes->visits, next->allocation->index, sizeof *last);
        acquit(shapes, &now, false);
        is_partial |= next->end < next->allocation->size;
        is_part |= complements(last, &now) && (last->end < now.end || last->start > now.start);
        *last = now;
    }
    sb_shortage shortage;
    if (!is_partial || is_part || !sb_find_shortage(&watch->arena, scene->launch, &shortage))
        return false;
    const sb_footprint *room = find_room(footprints, count, &shortage);
    if (!room)
        return false;
    shortage.place = sb_keep_place(watch->texts, shortage.place);
    if (shapes->count < SB_MOST_SUSPECTS && !is_suspected(shapes, kernel))
        shapes->suspects[shapes->count++] =
            (sb_suspect){kernel,
                         sb_keep_place(watch->texts, scene->place),
                         scene->number,
                         scene->launch->grid,
                         scene->launch->block,
                         shortage,
                         room->allocation->serial,
                         room->start,
                         room->end,
                         sb_name_array(scene, room->allocation, room->allocation->address + room->start)};
    return true;
}

void sb_shapes_unobserved(sb_shapes *shapes, const sb_allocation *allocation)
{
    // Only a kernel that takes an offset is likely to have been launched again for the rest.
    for (unsigned i = 0; i < shapes->count; i++)
        if (shapes->suspects[i].serial == allocation->serial && shapes->suspects[i].shortage.is_offset) {
            acquit(shapes, &(visit){.serial = allocation->serial}, true);
            return;
        }
}

static void report(sb_shapes *shapes, const sb_suspect *suspect)
{
    const sb_shortage *shortage = &suspect->shortage;
    char message[256], explanation[1024], axis = "xyz"[shortage->axis];
    bool is_flat = shortage->reached == 1 && shortage->axis;
    if (is_flat)
        (void)snprintf(message, sizeof message, "the kernel takes a %c index, but this launch has no %c extent", axis,
                       axis);
    else
        (void)snprintf(message, sizeof message, "this launch has too few threads in %c for the work", axis);
    (void)snprintf(explanation, sizeof explanation,
                   "At %s the kernel tests its %c index against %" PRIu64
                   ", but with %s block%s of %s threads that index "
                   "%s %" PRIu64 ". No loop or other launch makes up the rest, so part of %s is never reached.",
                   sb_name_place(shortage->place).text, axis, shortage->bound, sb_name_shape(suspect->grid).text,
                   sb_plural(sb_volume(suspect->grid)), sb_name_shape(suspect->block).text,
                   shortage->reached == 1 ? "is always" : "stops at", shortage->reached - 1, suspect->array.text);
    sb_finding finding = {.cause = SB_CAUSE_LAUNCH,
                          .remedy = is_flat ? SB_REMEDY_LAUNCH_SHAPE : SB_REMEDY_MORE_BLOCKS,
                          .kernel = suspect->kernel,
                          .place = suspect->place.file ? suspect->place : shortage->place,
                          .related = suspect->place,
                          .message = message,
                          .explanation = explanation,
                          .array = sb_proper_name(&suspect->array),
                          .weight = sb_fault_weight(SB_CAUSE_LAUNCH, suspect->launch_number)};
    sb_add_line(&finding, shortage->place);
    sb_report_add(shapes->report, &finding);
}

void sb_shapes_judge(sb_shapes *shapes, const sb_transfer *transfer)
{
    unsigned kept = 0;
    for (const sb_suspect *suspect = shapes->suspects; suspect < shapes->suspects + shapes->count; suspect++) {
        // A program that works in pieces may fetch each before it launches the next.
        bool may_continue = transfer && (suspect->shortage.is_offset || transfer->size < transfer->from->size);
        if (may_continue)
            shapes->suspects[kept++] = *suspect;
        else
            report(shapes, suspect);
    }
    shapes->count = kept;
}

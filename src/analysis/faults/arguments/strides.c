#include "analysis/faults/arguments/strides.h"

#include <inttypes.h>

static const char *list_of(sb_arena *arena, const int64_t *numbers, unsigned count)
{
    const char *list = "";
    for (unsigned d = 0; d < count; d++)
        list = sb_arena_format(arena, "%s%s%" PRId64, list, d ? ", " : "", numbers[d]);
    return sb_arena_format(arena, "(%s%s)", list, count == 1 ? "," : "");
}

static const char *layout_of(sb_arena *arena, const sb_host_array *array)
{
    const sb_array_view *view = &array->view;
    return sb_arena_format(arena, "Its shape is %s and its strides are %s.",
                           list_of(arena, view->shape, view->dimensions),
                           list_of(arena, view->strides, view->dimensions));
}

// The bytes that a view spans, from its first element.
typedef struct span {
    int64_t first, end;
} span;

static span span_of(const sb_host_array *array)
{
    span bytes = {0, array->type.size};
    for (unsigned d = 0; d < array->view.dimensions; d++)
        *(array->view.strides[d] < 0 ? &bytes.first : &bytes.end) +=
            array->view.strides[d] * (array->view.shape[d] - 1);
    return bytes;
}

// A kernel that is given the strides goes to both ends of the view, even if it reads a halo around it.
static bool takes_for_dense(const sb_footprints *footprints, const sb_host_array *array, const sb_step **missing)
{
    int64_t low = INT64_MAX, high = INT64_MIN;
    *missing = NULL;
    SB_EACH_STEP (step, footprints->program) {
        const sb_footprint *footprint = &footprints->by_step[step->index];
        if (footprint->array != array)
            continue;
        low = footprint->low < low ? footprint->low : low;
        high = footprint->high > high ? footprint->high : high;
        *missing = !*missing && footprint->misses ? step : *missing;
    }
    span view = span_of(array);
    int64_t dense = (int64_t)(array->count * array->type.size);
    if (view.first < 0)
        return *missing && low > view.first / 2;
    return *missing && view.end != dense && high <= dense + (view.end > dense ? (view.end - dense) / 2 : 0);
}

static bool is_laid_out_otherwise(const sb_host_array *one, const sb_host_array *other)
{
    bool differs = false;
    for (unsigned d = 0; d < one->view.dimensions; d++) {
        if (one->view.dimensions != other->view.dimensions || one->view.shape[d] != other->view.shape[d])
            return false;
        differs |= one->view.shape[d] > 1 &&
                   one->view.strides[d] * other->type.size != other->view.strides[d] * one->type.size;
    }
    return differs;
}

// Finds an array of the same shape in another order, in which each thread takes the same places as in this one. A
// diagonal lies in the same places in both orders, so the step must take more than that.
static const sb_host_array *paired_by_place(const sb_footprints *footprints, const sb_host_array *array,
                                            const sb_step **found)
{
    SB_EACH_STEP (step, footprints->program) {
        const sb_footprint *own = &footprints->by_step[step->index];
        if (own->array != array || own->accesses < 3 || !(own->is_contiguous || 2 * own->accesses > array->count))
            continue;
        for (const sb_footprint *other = footprints->by_step;
             other < footprints->by_step + footprints->program->step_count; other++) {
            if (other->array && other->pattern == own->pattern && is_laid_out_otherwise(array, other->array)) {
                *found = step;
                return other->array;
            }
        }
    }
    return NULL;
}

bool sb_check_strides(sb_checker *checker, const sb_footprints *footprints, const sb_host_array *array)
{
    sb_arena *arena = &checker->arena;
    const sb_step *step;
    const sb_host_array *partner = NULL;
    if (array->is_row_major ||
        !(takes_for_dense(footprints, array, &step) || (partner = paired_by_place(footprints, array, &step))))
        return false;
    sb_place place = sb_place_of_step(checker->info, step);
    const char *effect = partner
                             ? sb_arena_format(arena,
                                               "pairs each place in its memory with the same place in %s, which is "
                                               "laid out in another order, so elements of different indices meet",
                                               partner->name)
                             : "goes through it as if it had no gaps, and reaches memory that is none of its elements";
    sb_finding finding = {
        SB_CAUSE_ARGUMENT,
        SB_REMEDY_DENSE_ARRAY,
        .place = checker->info->place.file ? checker->info->place : place,
        .message = sb_arena_format(arena, "this launch passes an array that is not C-contiguous for %s", array->name),
        .explanation = sb_arena_format(arena, "%s At %s the kernel %s.", layout_of(arena, array),
                                       sb_name_place(place).text, effect),
        .array = *array->view.name ? array->view.name : NULL};
    sb_add_line(&finding, place);
    sb_checker_report(checker, &finding);
    return true;
}

static void gather(uint8_t *to, const uint8_t *from, const sb_host_array *array)
{
    const sb_array_view *view = &array->view;
    for (uint64_t i = 0; i < array->count; i++) {
        int64_t at = 0, rest = (int64_t)i;
        for (unsigned d = view->dimensions; d-- > 0; rest /= view->shape[d])
            at += rest % view->shape[d] * view->strides[d];
        memcpy(to + i * array->type.size, from + at, array->type.size);
    }
}

// Whether the view lies within its allocation, and a dense array at its address would too.
static bool has_room(const sb_host_array *array, size_t offset)
{
    span view = span_of(array);
    size_t room = array->allocation->size - offset;
    return (size_t)-view.first <= offset && (size_t)view.end <= room && array->count * array->type.size <= room;
}

bool sb_has_row_major_trial(sb_trials *trials, const sb_launch_info *info)
{
    return sb_trial_of(trials, (uintptr_t)info->launch->program);
}

void sb_try_row_major(sb_trials *trials, sb_arena *arena, sb_string_pool *strings, const sb_launch_info *info,
                      const sb_host_array *array)
{
    uint64_t key = (uintptr_t)info->launch->program;
    size_t offset = array->view.address - array->allocation->address;
    sb_trial *trial = sb_trial_of(trials, key);
    if (array->is_row_major || !has_room(array, offset) || (trial && trial->suspicion.launch_number != info->number))
        return;
    sb_suspicion suspicion = {SB_CAUSE_ARGUMENT, SB_REMEDY_DENSE_ARRAY, sb_intern(strings, info->kernel),
                              info->number,      info->place,           info->place};
    SB_FORMAT(suspicion.array.text, "%s", array->view.name);
    SB_FORMAT(suspicion.message, "this launch passes an array that is not C-contiguous for %s", array->name);
    SB_FORMAT(suspicion.explanation,
              "%s When the launches are replayed with a C-contiguous copy of it, they give your CPU result.",
              layout_of(arena, array));
    trial = trial ?: sb_trial_start(trials, key, &suspicion);
    if (trial)
        gather(sb_overlay_write(&trial->overlay, array->allocation) + offset, array->allocation->bytes + offset, array);
}

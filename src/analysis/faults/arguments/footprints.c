#include "analysis/faults/arguments/footprints.h"

#include "analysis/common/naming.h"
#include "analysis/values/real.h"
#include "base/hash.h"
#include "ptx/dataflow.h"

#include <math.h>

// Views may share an allocation, and then only the parameter tells them apart.
static const sb_host_array *array_of(const sb_footprints *state, const sb_step *step, const sb_allocation *allocation)
{
    const sb_host_array *found = NULL;
    for (const sb_host_array *array = state->arrays; array < state->arrays + state->array_count; array++) {
        if (array->allocation != allocation || (array->slice && step->function == state->program->kernel &&
                                                !sb_is_in_slice(array->slice, step->instruction->sources)))
            continue;
        if (found)
            return NULL;
        found = array;
    }
    return found;
}

static sb_footprint *footprint_of(const sb_footprints *state, const sb_step *step, const sb_allocation *allocation,
                                  sb_access_kind kind, unsigned size)
{
    sb_footprint *footprint = &state->by_step[step->index];
    if (!footprint->array)
        *footprint = (sb_footprint){array_of(state, step, allocation), kind, size, .low = INT64_MAX, .high = INT64_MIN};
    return footprint->array && footprint->array->allocation == allocation ? footprint : NULL;
}

static void reach(sb_footprint *footprint, const sb_warp *warp, unsigned lane, uint64_t address)
{
    const sb_host_array *array = footprint->array;
    int64_t at = (int64_t)(address - array->view.address);
    footprint->accesses++;
    footprint->low = at < footprint->low ? at : footprint->low;
    footprint->high = at + footprint->size > footprint->high ? at + footprint->size : footprint->high;
    uint64_t mixed =
        ((warp->block << 10 | sb_thread_of(warp, lane)) * SB_GOLDEN_RATIO + (uint64_t)(at / array->type.size)) *
        SB_GOLDEN_RATIO;
    footprint->pattern += (mixed ^ mixed >> 29) * SB_GOLDEN_RATIO;
    footprint->misses = footprint->misses || (!array->is_row_major && !sb_array_holds(&array->view, address));
}

static void note_value(sb_footprint *footprint, uint64_t bits)
{
    double value = sb_real_of_bits(bits, footprint->size == sizeof(float) ? SB_TYPE_F32 : SB_TYPE_F64);
    footprint->has_nonzero |= bits != 0;
    footprint->has_normal |= fabs(value) > 1e-30;
    footprint->has_fraction |= value != rint(value);
}

static bool is_as_uploaded(const sb_host_array *array, uint64_t address, uint64_t bits, unsigned size)
{
    uint64_t at = address - array->view.address, whole = array->count * array->type.size;
    if (!array->uploaded || at >= whole || at + size > whole || memcmp(array->uploaded + at, &bits, size) != 0)
        return false;
    const uint8_t *element = array->uploaded + at - at % array->type.size;
    for (unsigned i = 0; i < array->type.size; i++)
        bits |= element[i];
    return bits != 0;
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_footprint *footprint = access->space == SB_MOD_GLOBAL
                                  ? footprint_of(self, access->step, access->allocation, access->kind, access->size)
                                  : NULL;
    SB_EACH_LANE (lane, footprint ? access->lanes : 0) {
        uint64_t address = access->allocation->address + access->offsets[lane];
        reach(footprint, warp, lane, address);
        footprint->reads_upload |= access->kind != SB_ACCESS_STORE &&
                                   is_as_uploaded(footprint->array, address, access->before[lane], access->size);
        note_value(footprint, (access->kind == SB_ACCESS_LOAD ? access->before : access->after)[lane]);
        footprint->is_contiguous |= lane && access->lanes >> (lane - 1) & 1 &&
                                    access->offsets[lane] == access->offsets[lane - 1] + access->size;
    }
}

static void on_invalid_access(void *self, const sb_warp *warp, const sb_invalid_access *access)
{
    sb_footprint *footprint = access->space == SB_MOD_GLOBAL
                                  ? footprint_of(self, access->step, access->nearest, access->kind, access->size)
                                  : NULL;
    if (footprint)
        reach(footprint, warp, access->lane, access->address);
}

static sb_observer *fork_footprints(void *self, sb_arena *arena)
{
    const sb_footprints *state = self;
    return &sb_footprints_new(arena, state->program, state->arrays, state->array_count)->observer;
}

static void merge_fork(void *self, void *fork)
{
    const sb_footprints *state = self;
    for (uint32_t i = 0; state->by_step && i < state->program->step_count; i++) {
        sb_footprint *whole = &state->by_step[i];
        const sb_footprint *part = &((const sb_footprints *)fork)->by_step[i];
        if (!whole->array) {
            *whole = *part;
        } else if (whole->array == part->array) {
            whole->accesses += part->accesses;
            whole->low = part->low < whole->low ? part->low : whole->low;
            whole->high = part->high > whole->high ? part->high : whole->high;
            whole->pattern += part->pattern;
            whole->is_contiguous |= part->is_contiguous;
            whole->misses |= part->misses;
            whole->reads_upload |= part->reads_upload;
            whole->has_nonzero |= part->has_nonzero;
            whole->has_normal |= part->has_normal;
            whole->has_fraction |= part->has_fraction;
        }
    }
}

sb_footprints *sb_footprints_new(sb_arena *arena, const sb_program *program, const sb_host_array *arrays,
                                 unsigned count)
{
    sb_footprints *state = SB_NEW(arena, sb_footprints, 1);
    *state =
        (sb_footprints){{state, .access = count ? on_access : NULL, .invalid_access = count ? on_invalid_access : NULL,
                         .fork = fork_footprints, .merge = merge_fork},
                        program,
                        arrays,
                        count,
                        count ? SB_NEW(arena, sb_footprint, program->step_count) : NULL};
    return state;
}

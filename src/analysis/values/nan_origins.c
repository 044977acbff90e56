#include "analysis/values/nan_origins.h"

#include <math.h>

static const sb_nan_origin *origin_in(sb_cell_row row, unsigned lane)
{
    return row.held >> lane & 1 ? (const sb_nan_origin *)row.cells + lane : NULL;
}

// Returns false for a value that was not finite on its way in from the host or from an earlier launch.
static bool trace_back(sb_nan_origin *origin, const sb_nan_origin *const *parents, unsigned count)
{
    const sb_nan_origin *parent = NULL;
    bool is_new = true;
    for (unsigned i = 0; i < count; i++) {
        parent = !parent && !isfinite(origin->operands[i]) ? parents[i] : parent;
        is_new &= isfinite(origin->operands[i]) || (isnan(origin->value) && !isnan(origin->operands[i]));
    }
    if (parent)
        *origin = *parent;
    return parent || is_new;
}

static void on_step(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    sb_nan_origins *origins = self;
    if (!sb_computes_real(step) || !sb_is_real(step->sources[0].type) || step->source_count > 3) {
        sb_cells_step(origins->cells, warp, step);
        return;
    }
    sb_nan_origin made[SB_LANES];
    sb_lanes held = 0;
    SB_EACH_LANE (lane, warp->active) {
        uint64_t bits = sb_lane_value(result, step->result.width, lane);
        const sb_nan_origin *parents[3];
        if (isfinite(sb_real_of_bits(bits, step->form.type)))
            continue;
        made[lane] = (sb_nan_origin){0, sb_thread_of(warp, lane), warp->block, step,
                                     .value = sb_real_of_bits(bits, step->form.type)};
        for (unsigned i = 0; i < step->source_count; i++) {
            made[lane].operands[i] = sb_real_in(warp, step->sources[i], lane);
            parents[i] = origin_in(sb_cells_in(origins->cells, warp, step->sources[i]), lane);
        }
        held |= (sb_lanes)trace_back(&made[lane], parents, step->source_count) << lane;
        made[lane].tag = sb_tag_of(bits, step->form.type);
    }
    sb_nan_origin *out = (sb_nan_origin *)sb_cells_out(origins->cells, warp, step->result, held);
    SB_EACH_LANE (lane, held)
        out[lane] = made[lane];
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_nan_origins *origins = self;
    const sb_step *step = access->step;
    sb_type type = step->form.type;
    if (access->kind != SB_ACCESS_ATOMIC || step->form.operation != SB_MOD_ADD || !sb_is_real(type)) {
        sb_cells_access(origins->cells, warp, access);
        return;
    }
    SB_EACH_LANE (lane, access->lanes) {
        sb_nan_origin made = {0,
                              warp->index * SB_LANES + lane,
                              warp->block,
                              step,
                              {sb_real_of_bits(access->before[lane], type), sb_real_in(warp, step->sources[1], lane)},
                              sb_real_of_bits(access->after[lane], type)};
        if (isfinite(made.value))
            continue;
        sb_nan_origin *total = sb_cell_accessed(origins->cells, warp, access, lane, true);
        const sb_nan_origin *parents[] = {total->tag ? total : NULL,
                                          origin_in(sb_cells_in(origins->cells, warp, step->sources[1]), lane)};
        made.tag = trace_back(&made, parents, 2) ? sb_tag_of(access->after[lane], type) : 0;
        *total = made;
    }
    if (step->result.width)
        sb_cells_out(origins->cells, warp, step->result, 0);
}

static sb_observer *fork_origins(void *self, sb_arena *arena)
{
    const sb_nan_origins *origins = self;
    sb_nan_origins *fork = SB_NEW(arena, sb_nan_origins, 1);
    fork->cells = sb_cells_fork(origins->cells);
    return sb_nan_origins_observer(fork, origins->launch);
}

static void merge_origins(void *self, void *fork)
{
    sb_cells_merge(((sb_nan_origins *)self)->cells, ((sb_nan_origins *)fork)->cells, NULL, NULL);
}

sb_observer *sb_nan_origins_observer(sb_nan_origins *origins, const sb_launch *launch)
{
    origins->observer = sb_cells_observer(origins->cells, launch, origins);
    origins->observer.step = on_step;
    origins->observer.access = on_access;
    origins->observer.fork = fork_origins;
    origins->observer.merge = merge_origins;
    origins->launch = launch;
    return &origins->observer;
}

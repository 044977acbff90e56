#include "experiments/totals.h"

#include "analysis/common/check.h"

// Around some accesses to an allocation. All zeros is empty.
typedef struct extent {
    uint64_t start, end;
    sb_type type; // of the latest
} extent;

typedef struct layout {
    extent totals, others;
} layout;

typedef struct survey {
    sb_arena *arena;
    sb_side_table layouts; // by allocation index
} survey;

static bool adds_atomically(const sb_step *step)
{
    sb_form form = step->form;
    return (form.op == SB_OP_ATOM || form.op == SB_OP_RED) && form.space != SB_MOD_SHARED &&
           (form.operation == SB_MOD_ADD || form.operation == SB_MOD_INC);
}

static layout *layout_of(survey *all, const sb_allocation *allocation)
{
    return sb_side_item(all->arena, &all->layouts, allocation->index, sizeof(layout));
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    (void)warp;
    if (access->kind == SB_ACCESS_LOAD || access->space != SB_MOD_GLOBAL)
        return;
    layout *found = layout_of(self, access->allocation);
    sb_type type = access->step->form.type;
    bool is_total = adds_atomically(access->step) && (!found->totals.end || found->totals.type == type) &&
                    sb_kind_of(type) != SB_KIND_PACKED;
    extent *around = is_total ? &found->totals : &found->others;
    SB_EACH_LANE (lane, access->lanes) {
        uint64_t start = access->offsets[lane], end = start + access->size;
        *around = (extent){around->end && around->start < start ? around->start : start,
                           around->end > end ? around->end : end, type};
    }
}

sb_span_list sb_outputs_apart_from_totals(sb_snapshot *snapshot)
{
    survey all = {&snapshot->arena};
    bool has_totals = false;
    SB_EACH_STEP (step, snapshot->kernel->program)
        has_totals |= adds_atomically(step);
    if (has_totals)
        sb_discard(sb_replay_blocks(snapshot, snapshot->kernel->program, snapshot->before, snapshot->blocks,
                                    &(sb_observer){&all, .access = on_access}));
    sb_span_list spans = {0};
    SB_EACH (output, snapshot->outputs) {
        const layout *found = layout_of(&all, output->allocation);
        extent totals = found->totals, others = found->others;
        bool lie_apart = totals.end && others.end && (totals.end <= others.start || others.end <= totals.start);
        if (!lie_apart || output->allocation->part_count || sb_is_composite(output->type)) {
            SB_PUSH(all.arena, spans, *output);
            continue;
        }
        sb_type type = sb_is_floating(others.type) ? others.type : output->type;
        SB_PUSH(all.arena, spans, (sb_span){output->allocation, totals.type, totals.start, totals.end - totals.start});
        SB_PUSH(all.arena, spans, (sb_span){output->allocation, type, others.start, others.end - others.start});
    }
    return spans;
}

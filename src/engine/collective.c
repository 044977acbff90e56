// Operations in which the lanes of a warp meet: shfl, vote, match, redux, elect and bar.warp.sync.
#include "engine/worker.h"

// The operands and the results of the lanes that take part.
typedef struct meeting {
    sb_lanes met;
    sb_lanes masks[SB_LANES];
    uint64_t values[SB_LANES];
    uint8_t source_lanes[SB_LANES];
    uint64_t results[2][SB_LANES];
} meeting;

static sb_slot mask_slot(const sb_step *step)
{
    return step->sources[step->source_count - 1];
}

sb_lanes sb_named_lanes(const sb_warp *warp, const sb_step *step, sb_lanes lanes)
{
    const uint32_t *masks = sb_slot_values(warp, mask_slot(step));
    if (mask_slot(step).is_literal)
        return masks[0];
    sb_lanes named = 0;
    SB_EACH_LANE (lane, lanes)
        named |= masks[lane];
    return named;
}

static void shuffle(meeting *all, const sb_warp *warp, const sb_step *step, unsigned lane)
{
    int self = (int)lane, offset = (int)(sb_slot_value(warp, step->sources[1], lane) & 31);
    uint64_t control = sb_slot_value(warp, step->sources[2], lane);
    int segment = (int)(control >> 8 & 31), base = self & segment, bound = base | ((int)(control & 31) & ~segment),
        source;
    switch (step->form.mode) {
    case SB_MOD_UP: source = self - offset; break;
    case SB_MOD_DOWN: source = self + offset; break;
    case SB_MOD_BFLY: source = self ^ offset; break;
    default: source = base | (offset & ~segment);
    }
    bool in_range = step->form.mode == SB_MOD_UP ? source >= bound : source <= bound;
    source = in_range ? source : self;
    all->source_lanes[lane] = (uint8_t)source;
    all->results[0][lane] = all->met >> source & 1 ? all->values[source] : 0;
    all->results[1][lane] = in_range;
}

static sb_lanes lanes_holding(const meeting *all, sb_lanes among, uint64_t value)
{
    sb_lanes found = 0;
    SB_EACH_LANE (lane, among)
        found |= (sb_lanes)(all->values[lane] == value) << lane;
    return found;
}

static uint64_t vote(const meeting *all, const sb_form *form, sb_lanes members)
{
    sb_lanes ayes = lanes_holding(all, members, 1);
    switch (form->mode) {
    case SB_MOD_ALL: return ayes == members;
    case SB_MOD_ANY: return ayes != 0;
    case SB_MOD_UNI: return ayes == 0 || ayes == members;
    default: return ayes;
    }
}

// A redux folds its lanes as the atomic of the same name would.
static uint64_t reduce(const meeting *all, sb_warp *warp, const sb_step *step, sb_lanes members)
{
    sb_form form = {SB_OP_ATOM, step->form.type, .operation = step->form.operation, .space = SB_MOD_SHARED};
    sb_evaluator *combine = form.type == SB_TYPE_F32 ? NULL : sb_evaluator_of_atomic(&form);
    if (!combine)
        sb_stop(warp, step, sb_first_lane(members), SB_UNSUPPORTED, "samebits cannot run a floating-point `redux`");
    uint64_t total = (uint32_t)all->values[sb_first_lane(members)];
    SB_EACH_LANE (lane, members & (members - 1))
        total = (uint32_t)combine(&form, (const uint64_t[SB_MOST_SOURCES]){total, (uint32_t)all->values[lane]});
    return total;
}

static void work_out(meeting *all, sb_warp *warp, const sb_step *step, sb_lanes lanes)
{
    sb_lanes last_members = 0;
    uint64_t shared_result = 0;
    SB_EACH_LANE (lane, lanes) {
        sb_lanes members = (all->masks[lane] & all->met) | 1U << lane;
        switch (step->form.op) {
        case SB_OP_SHFL: shuffle(all, warp, step, lane); break;
        case SB_OP_MATCH: {
            sb_lanes same = lanes_holding(all, members, all->values[lane]);
            all->results[1][lane] = same == members;
            all->results[0][lane] = step->form.mode == SB_MOD_ANY || same == members ? same : 0;
            break;
        }
        case SB_OP_ELECT:
            all->results[0][lane] = sb_first_lane(members);
            all->results[1][lane] = lane == sb_first_lane(members);
            break;
        case SB_OP_VOTE:
        case SB_OP_REDUX:
            if (members != last_members)
                shared_result =
                    step->form.op == SB_OP_VOTE ? vote(all, &step->form, members) : reduce(all, warp, step, members);
            last_members = members;
            all->results[0][lane] = shared_result;
            break;
        default: return;
        }
    }
}

void sb_perform_collective(sb_warp_state *warp, const sb_group *groups, unsigned count)
{
    const sb_basic_block *basic_blocks = warp->worker->code->basic_blocks;
    sb_warp *view = &warp->view;
    meeting all;
    all.met = 0;
    for (const sb_group *group = groups; group < groups + count; group++) {
        const sb_step *step = basic_blocks[group->at].last;
        all.met |= group->lanes;
        SB_EACH_LANE (lane, group->lanes) {
            all.masks[lane] = (sb_lanes)sb_slot_value(view, mask_slot(step), lane);
            all.values[lane] = sb_slot_value(view, step->sources[0], lane);
        }
    }
    for (const sb_group *group = groups; group < groups + count; group++) {
        const sb_step *step = basic_blocks[group->at].last;
        view->active = group->lanes;
        work_out(&all, view, step, group->lanes);
        SB_NOTIFY(warp->worker->launch, collective, view,
                  &(sb_collective){step, group->lanes, all.met, all.masks, all.source_lanes,
                                   sb_named_lanes(view, step, group->lanes) & view->alive & ~all.met});
    }
    for (const sb_group *group = groups; group < groups + count; group++) {
        const sb_basic_block *basic_block = &basic_blocks[group->at];
        for (const sb_step *step = basic_block->last;
             step <= basic_block->last + basic_block->has_second_result && step->result.width; step++)
            SB_EACH_LANE (lane, group->lanes)
                sb_set_lane_value(sb_slot_values(view, step->result), step->result.width, lane,
                                  all.results[step->part][lane]);
    }
}

// Arithmetic on an undefined number gives an undefined number. For the rest (selections, masks, shifts, packing) no
// rules are needed: the step's evaluator is tried with the undefined bits set in different ways, and the bits of the
// result that change are the undefined ones.
#include "analysis/faults/unwritten/definedness.h"

#include "analysis/common/flow.h"
#include "base/bits.h"

static bool only_moves_bits(const sb_form *form)
{
    switch (form->op) {
    case SB_OP_MOV:
    case SB_OP_SELP:
    case SB_OP_AND:
    case SB_OP_OR:
    case SB_OP_LOP3:
    case SB_OP_SHF:
    case SB_OP_SHL:
    case SB_OP_SHR:
    case SB_OP_PRMT:
    case SB_OP_BFE:
    case SB_OP_BFI: return true;
    case SB_OP_CVT: return sb_is_integral(form->type) && sb_is_integral(form->source_type);
    default: return false;
    }
}

static uint64_t mask_of(sb_slot slot)
{
    if (slot.width == SB_WIDTH_PREDICATE)
        return 1;
    return sb_low_bits(slot.type ? sb_type_bits(slot.type) : slot.width == SB_WIDTH_64 ? 64 : 32);
}

static uint64_t try_settings(const sb_warp *warp, const sb_step *step, unsigned lane,
                             const uint64_t undefined[SB_MOST_SOURCES])
{
    static const unsigned settings[] = {0x0, 0xf, 0x5, 0xa, 0x3, 0xc}; // the sources whose undefined bits are ones
    uint64_t first = 0, changed = 0, in[SB_MOST_SOURCES] = {0};
    unsigned tainted = 0;
    for (unsigned i = 0; i < step->source_count; i++) {
        in[i] = sb_slot_value(warp, step->sources[i], lane) & mask_of(step->sources[i]);
        tainted += undefined[i] != 0;
    }
    for (unsigned trial = 0; trial < (tainted > 1 ? SB_COUNT(settings) : 2); trial++) {
        for (unsigned i = 0; i < step->source_count; i++)
            in[i] = settings[trial] >> i & 1 ? in[i] | undefined[i] : in[i] & ~undefined[i];
        uint64_t result = step->evaluate(&step->form, in);
        first = trial ? first : result;
        changed |= result ^ first;
    }
    return changed;
}

void sb_taint_compute(sb_taint *result, const sb_warp *warp, const sb_step *step, sb_lanes lanes,
                      const sb_taint *const sources[SB_MOST_SOURCES])
{
    const sb_form *form = &step->form;
    bool moves = only_moves_bits(form), on_integers = sb_is_integral(form->type) && sb_is_integral(form->source_type);
    // A product with zero is defined, and so is what a condition has not chosen.
    bool may_discard =
        moves || form->op == SB_OP_SLCT || (on_integers && (form->op == SB_OP_MUL || form->op == SB_OP_MAD));
    SB_EACH_LANE (lane, lanes) {
        uint64_t undefined[SB_MOST_SOURCES] = {0};
        sb_state state = 0;
        bool any_whole = false;
        for (unsigned i = 0; i < step->source_count; i++) {
            if (!sources[i] || !(sources[i]->lanes >> lane & 1))
                continue;
            undefined[i] = sources[i]->bits[lane] & mask_of(step->sources[i]);
            any_whole |= undefined[i] == mask_of(step->sources[i]);
            if (undefined[i] && (!state || (sources[i]->states[lane] & ~state & SB_STATE_COMPUTED)))
                state = sources[i]->states[lane];
        }
        if (!state)
            continue;
        bool can_try = step->evaluate && (may_discard || (on_integers && !any_whole));
        uint64_t bits = can_try ? try_settings(warp, step, lane, undefined) : UINT64_MAX;
        // A shift by part of a byte is a multiplication or a division, not a copy of padding.
        bool is_copy = moves && !((form->op == SB_OP_SHL || form->op == SB_OP_SHR) &&
                                  sb_slot_value(warp, step->sources[1], lane) % 8);
        sb_taint_lane(result, lane, is_copy ? state : state | SB_STATE_COMPUTED, bits & mask_of(step->result));
    }
}

#include "intercept/host/native/lineage.h"

#include "intercept/host/native/meetings.h"
#include "intercept/host/native/undelivered.h"

// Arithmetic on an input makes data, even if the input has been to the GPU and back.
static sb_tag as_operand(sb_tag tag)
{
    return tag.lineage == SB_FROM_INPUT || tag.is_unchanged ? (sb_tag){.lineage = SB_FROM_DATA} : tag;
}

static sb_tag derive_from_gpu(sb_action action, sb_tag tag, sb_tag other)
{
    static uint64_t combinations = UINT64_C(1) << 63;
    bool is_sum = action == SB_ACTION_ADD || action == SB_ACTION_EXTREME;
    tag.is_worked |= other.is_worked || (!is_sum && (other.lineage >= SB_FROM_DATA || action == SB_ACTION_OTHER));
    if (tag.is_ratio && (action == SB_ACTION_SUBTRACT || action == SB_ACTION_ADD) && !other.meeting)
        tag.is_ratio = false;
    if (tag.meeting && (action == SB_ACTION_BITWISE || action == SB_ACTION_OTHER ||
                        (action == SB_ACTION_MULTIPLY && other.meeting == tag.meeting)))
        sb_note_magnitude(tag);
    if (other.lineage == SB_FROM_GPU && other.origin != tag.origin) {
        tag.origin = ++combinations;
        tag.buffer = other.buffer > tag.buffer ? other.buffer : tag.buffer;
    }
    return tag;
}

// A difference of two host values is followed through scaling, until its magnitude is taken.
static uint16_t host_line_after(sb_action action, sb_tag first, sb_tag second)
{
    if (action == SB_ACTION_BITWISE || action == SB_ACTION_OTHER || action == SB_ACTION_EXTREME ||
        (action == SB_ACTION_MULTIPLY && first.host_line == second.host_line)) {
        sb_note_host_use(first);
        sb_note_host_use(second);
    }
    return action == SB_ACTION_MULTIPLY || action == SB_ACTION_DIVIDE ? first.host_line ?: second.host_line : 0;
}

sb_tag sb_derive(sb_action action, sb_lane_type type, sb_tag first, sb_tag second)
{
    first.is_single |= type == SB_REAL32 || second.is_single;
    if (action == SB_ACTION_CONVERT)
        return first;
    bool is_single = first.is_single;
    uint16_t host_line = host_line_after(action, first, second);
    first = as_operand(first);
    second = as_operand(second);
    bool is_swapped =
        second.lineage > first.lineage || (second.lineage == first.lineage && second.meeting > first.meeting);
    sb_tag tag = is_swapped ? second : first, other = is_swapped ? first : second;
    tag.is_copy = false;
    tag.is_single = is_single;
    tag.host_line = host_line;
    if (tag.lineage == SB_FROM_GPU)
        return derive_from_gpu(action, tag, other);
    if (tag.lineage < SB_FROM_FORMULA && sb_is_real(type) && action != SB_ACTION_BITWISE)
        tag.lineage = SB_FROM_FORMULA;
    tag.additions = other.additions > tag.additions ? other.additions : tag.additions;
    tag.additions += action == SB_ACTION_ADD && tag.additions < UINT8_MAX;
    return tag;
}

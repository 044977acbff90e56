#include "intercept/host/native/meetings.h"

#include "comparison/gap.h"
#include "intercept/host/native/pacing.h"
#include "intercept/host/native/shadow.h"
#include "intercept/host/native/undelivered.h"

#include <math.h>

enum {
    MOST_MEETINGS = 256,
    MOST_KEPT = 1 << 22, // elements, of all meetings together
    WATCH_AFTER = 32,    // elements
    NEARBY = 64,         // bytes
    FEW_PHASES = 16,     // such as a loop passes through when it takes a branch for the first time
    RECENT = 16,         // elements, among which one may be met again
};

static sb_meeting meetings[MOST_MEETINGS];
static uint32_t latest_number;

static sb_meeting *numbered(uint32_t number)
{
    sb_meeting *meeting = &meetings[number % MOST_MEETINGS];
    return number && meeting->number == number ? meeting : NULL;
}

static void report_and_end(sb_meeting *meeting)
{
    sb_report_meeting(meeting);
    sb_end_meeting(meeting);
}

void sb_end_meetings(void)
{
    for (uint32_t age = MOST_MEETINGS; age-- > 0;)
        report_and_end(&meetings[(latest_number - age) % MOST_MEETINGS]);
}

static sb_meeting *begin_meeting(sb_meeting begun)
{
    uint64_t kept = 0;
    for (uint32_t age = 0; age < MOST_MEETINGS; age++) {
        sb_meeting *older = &meetings[(latest_number - age) % MOST_MEETINGS];
        kept += older->elements.count + older->whole.count;
        if (kept > MOST_KEPT || age == MOST_MEETINGS - 1)
            report_and_end(older);
    }
    begun.number = ++latest_number;
    begun.downloads = sb_download_count();
    meetings[begun.number % MOST_MEETINGS] = begun;
    return numbered(begun.number);
}

static bool are_near(uint64_t address, uint64_t other)
{
    return address != other && address - other + NEARBY <= 2 * (uint64_t)NEARBY;
}

static bool is_next_to_latest(const sb_meeting *meeting, uint64_t origin)
{
    return meeting->elements.count && are_near(origin, meeting->elements.items[meeting->elements.count - 1].origin);
}

// An array may have come in several downloads, and a meeting that began untraced does not know its buffer.
static bool belongs_to(const sb_meeting *meeting, sb_tag gpu)
{
    if (!meeting->buffer)
        return meeting->downloads == sb_download_count();
    return meeting->buffer == gpu.buffer || (meeting->seen > 1 && is_next_to_latest(meeting, gpu.origin));
}

// The main loop of vectorised code and its remainder have different probes, and share a meeting by their line.
static sb_meeting *meeting_for(sb_probe *probe, sb_meeting wanted, sb_tag gpu)
{
    sb_meeting *found = numbered(probe->meeting);
    if (found && found->phase == sb_phase() && belongs_to(found, gpu))
        return found;
    wanted.place = sb_place_of(probe);
    for (uint32_t age = 0; age < MOST_MEETINGS; age++) {
        found = &meetings[(latest_number - age) % MOST_MEETINGS];
        if (!found->number || found->pairing != wanted.pairing || found->is_ratio != wanted.is_ratio ||
            !sb_is_same_place(found->place, wanted.place) || !belongs_to(found, gpu))
            continue;
        // A helper may be called again with the same result of the GPU's.
        if (found->seen > 1 && found->first_origin == gpu.origin && found->phase != sb_phase())
            break;
        return found;
    }
    wanted.chain = sb_chain_of(probe);
    return begin_meeting(wanted);
}

// The first or a recent element with this origin, or NULL.
static const sb_element *met_before(const sb_meeting *meeting, uint64_t origin)
{
    const sb_elements *kept = &meeting->elements;
    for (uint64_t age = 1; age <= RECENT && age <= kept->count; age++)
        if (kept->items[kept->count - age].origin == origin)
            return &kept->items[kept->count - age];
    return kept->count && kept->items[0].origin == origin ? kept->items : NULL;
}

// Which of the two is the GPU's result, or -1. The CPU code may itself start from what an earlier kernel made.
static int gpu_side(const sb_tagged sides[2])
{
    for (int side = 0; side < 2; side++) {
        sb_tag gpu = sides[side].tag, cpu = sides[!side].tag;
        const sb_meeting *earlier = numbered(gpu.meeting);
        if (gpu.lineage != SB_FROM_GPU || (earlier && earlier->takes_magnitude))
            continue;
        if (cpu.lineage < SB_FROM_GPU ||
            (cpu.lineage == SB_FROM_GPU && gpu.is_copy && cpu.is_worked && !cpu.meeting && cpu.buffer < gpu.buffer))
            return side;
    }
    return -1;
}

// A check that follows each download is a meeting each time, also once it is no longer traced.
static sb_meeting *repeat_meeting(sb_probe *probe, const sb_meeting *earlier)
{
    sb_meeting *meeting = begin_meeting((sb_meeting){.place = earlier->place,
                                                     .pairing = earlier->pairing,
                                                     .type = earlier->type,

                                                     .results = earlier->results,
                                                     .is_single = earlier->is_single,
                                                     .is_ratio = earlier->is_ratio,
                                                     .is_descending = earlier->is_descending,
                                                     .takes_magnitude = earlier->takes_magnitude,
                                                     .is_used = earlier->is_used});
    probe->meeting = meeting->number;
    return meeting;
}

// The next element of the probe's meeting, whose tags may be missing or out of date.
static sb_meeting *continue_meeting(sb_probe *probe, sb_meeting *meeting, const sb_tagged sides[2])
{
    sb_tagged gpu = sides[probe->side], cpu = sides[!probe->side];
    const sb_element *latest = &meeting->elements.items[meeting->elements.count - 1];
    uint64_t latest_origin = latest->origin;
    if (meeting->downloads != sb_download_count())
        meeting = repeat_meeting(probe, meeting);
    else if (meeting->prober != probe && latest->gpu == gpu.value && latest->cpu == cpu.value)
        return meeting;
    bool is_traced =
        probe->block->is_traced && !gpu.tag.is_lasting && gpu.tag.is_copy && gpu.tag.origin != latest_origin;
    if (!is_traced)
        gpu.tag = cpu.tag = (sb_tag){.lineage = SB_FROM_INPUT};
    meeting->prober = probe;
    meeting->phase = sb_phase();
    sb_add_element(meeting, gpu, cpu);
    return meeting;
}

static bool goes_on(const sb_probe *probe, const sb_meeting *meeting, const sb_tagged sides[2], int side)
{
    if (!meeting || !meeting->elements.count)
        return false;
    sb_tag gpu = sides[probe->side].tag;
    bool is_another_buffer = probe->block->is_traced && side >= 0 && !gpu.is_lasting && !belongs_to(meeting, gpu);
    if (probe->is_watched && meeting->phase == sb_phase() && !is_another_buffer)
        return true;
    if (side >= 0 || meeting->seen < 2 || gpu.lineage >= SB_FROM_GPU || sb_phase() - meeting->phase > FEW_PHASES)
        return false;
    // The blocks woke after the GPU's value was loaded; or the array goes on where a download stopped short, or where
    // an untraced loop copied it.
    sb_tag cpu = sides[!probe->side].tag;
    return (probe->is_watched && !gpu.origin) || (gpu.is_copy && is_next_to_latest(meeting, gpu.origin)) ||
           (probe->is_watched && cpu.is_copy && meeting->cpu_step && are_near(cpu.origin, meeting->cpu_origin));
}

// Where a line holds one step's result against the previous, its first step has the initial values, and after untraced
// steps the previous result has lost its tags. Neither is a CPU result.
static void note_gpu_only(sb_probe *probe, sb_meeting *earlier, const sb_tagged sides[2])
{
    sb_tag first = sides[0].tag, second = sides[1].tag;
    if (first.lineage != SB_FROM_GPU || second.lineage != SB_FROM_GPU || first.buffer == second.buffer)
        return;
    if (!probe->gpu_only++ || probe->gpu_only_phase != sb_phase())
        probe->gpu_only_chain = sb_chain_of(probe);
    probe->gpu_only_phase = sb_phase();
    if (earlier && earlier->chain == probe->gpu_only_chain && earlier->downloads != sb_download_count() &&
        probe->gpu_only >= (earlier->seen < WATCH_AFTER ? earlier->seen : WATCH_AFTER))
        earlier->results = 0;
}

static bool is_gpu_only(const sb_probe *probe)
{
    return probe->gpu_only > 1 && 4 * probe->gpu_only >= probe->met && probe->gpu_only_chain == sb_chain_of(probe);
}

static sb_meeting *meet(sb_probe *probe, sb_meeting wanted, const sb_tagged sides[2])
{
    int side = gpu_side(sides);
    sb_meeting *meeting = numbered(probe->meeting);
    if (goes_on(probe, meeting, sides, side))
        return continue_meeting(probe, meeting, sides);
    if (side < 0 || !probe->block->is_traced) {
        sb_set_watched(probe, false);
        note_gpu_only(probe, meeting, sides);
        sb_note_host_values(probe, wanted.pairing, sides);
        return NULL;
    }
    sb_tagged gpu = sides[side], cpu = sides[!side];
    bool is_known = meeting && belongs_to(meeting, gpu.tag);
    bool is_candidate = sb_may_be_result(cpu.tag) || cpu.tag.lineage == SB_FROM_GPU || cpu.tag.is_copy;
    bool recurs = meeting && (meeting->seen == 1 || sb_is_pair(meeting));
    wanted.buffer = gpu.tag.buffer;
    if (probe->is_search || !(is_known || (is_candidate && !is_gpu_only(probe))))
        return NULL;
    meeting = meeting_for(probe, wanted, gpu.tag);
    if (probe->meeting != meeting->number && !recurs) {
        sb_set_watched(probe, false);
        probe->streak = 0;
    }
    probe->meeting = meeting->number;
    probe->side = (uint8_t)side;
    probe->met++;
    meeting->phase = sb_phase();
    meeting->downloads = sb_download_count();
    meeting->prober = probe;
    const sb_element *before = gpu.tag.is_lasting ? NULL : met_before(meeting, gpu.tag.origin);
    if (!before)
        sb_add_element(meeting, gpu, cpu);
    else if (sb_gap(before->gpu, gpu.value) == 0 && sb_gap(before->cpu, cpu.value) > 0 && !probe->is_watched)
        probe->is_search = meeting->is_search = true;
    bool is_sure = meeting->seen == 1
                       ? meeting->results
                       : sb_is_pair(meeting) || (meeting->results && meeting->varies && meeting->takes_magnitude);
    if (probe->is_watched || (++probe->streak < WATCH_AFTER && !probe->block->is_last_pass) || !is_sure)
        return meeting;
    if (sb_take_agreeing_arrays(meeting))
        sb_wake_at_next_download();
    else
        sb_set_watched(probe, true);
    return meeting;
}

static sb_meeting meeting_of_kind(const sb_probe *probe, sb_pairing pairing, bool is_ratio)
{
    sb_lane_type type = probe->description->instruction.type;
    return (sb_meeting){.pairing = pairing, .type = type, .is_ratio = is_ratio, .is_single = type == SB_REAL32};
}

sb_tag sb_subtract_values(sb_probe *probe, bool is_ratio, sb_tagged first, sb_tagged second)
{
    // Most quotients are means, scalings and relative errors.
    bool is_near_one = fabs(first.value) <= 2 * fabs(second.value) && fabs(second.value) <= 2 * fabs(first.value);
    if (is_ratio && !probe->is_watched && (first.tag.meeting || second.tag.meeting || !(is_near_one || probe->meeting)))
        return (sb_tag){0};
    const sb_tagged sides[] = {first, second};
    sb_meeting *meeting = meet(probe, meeting_of_kind(probe, SB_PAIRING_SUBTRACTED, is_ratio), sides);
    if (!meeting || !meeting->results)
        return (sb_tag){0};
    sb_tag gpu = sides[probe->side].tag;
    return (sb_tag){
        gpu.origin,          meeting->buffer, meeting->number, .lineage = SB_FROM_GPU, .is_single = meeting->is_single,
        .is_ratio = is_ratio};
}

static void judge(sb_probe *probe, sb_meeting *meeting, sb_tagged difference, double tolerance)
{
    bool asks_if_equal = probe->description->instruction.action == SB_ACTION_EQUAL;
    meeting->is_used = true;
    // A search for the largest or the smallest difference starts from a number that no tolerance would be.
    if (probe->finds_maximum || difference.tag.is_ratio || !(fabs(tolerance) < 1e20) ||
        (tolerance < 0 && meeting->takes_magnitude))
        return;
    if (tolerance == 0 && !asks_if_equal) // it takes the sign, or starts such a search
        meeting->takes_magnitude = true;
    else if (!asks_if_equal || tolerance == 0)
        sb_judge_element(meeting, fabs(difference.value) <= fabs(tolerance));
    probe->meeting = meeting->number;
    probe->judged = meeting->seen;
    probe->judged_probe = meeting->prober;
    probe->streak = 0;
    if (meeting->prober->is_watched && (tolerance != 0 || asks_if_equal))
        sb_set_watched(probe, true);
}

// Whether the comparison is of a difference.
static bool tests_difference(sb_probe *probe, const sb_tagged sides[2], unsigned lane)
{
    sb_meeting *meeting = probe->judged_probe && probe->is_watched ? numbered(probe->judged_probe->meeting) : NULL;
    if (meeting && sb_phase() - meeting->phase <= FEW_PHASES &&
        (meeting->number != probe->meeting || meeting->seen != probe->judged || lane)) {
        judge(probe, meeting, (sb_tagged){sides[probe->side].value}, sides[!probe->side].value);
        return true;
    }
    int side = !sides[0].tag.meeting;
    meeting = probe->block->is_traced ? numbered(sides[side].tag.meeting) : NULL;
    if (!meeting) {
        if (probe->judged_probe && ++probe->streak > WATCH_AFTER)
            sb_set_watched(probe, false);
        return probe->judged_probe && probe->is_watched;
    }
    if (probe->description->instruction.action == SB_ACTION_EQUAL && sides[!side].value != 0)
        return false;
    if (sides[!side].tag.meeting) {
        // What seemed to be its test of the first element was the start of the search.
        if (probe->judged_probe && !probe->finds_maximum && meeting->tested_batches == 1)
            meeting->has_accepted = meeting->has_rejected = false;
        probe->finds_maximum = true;
        sb_set_watched(probe, false);
    }
    probe->side = (uint8_t)side;
    judge(probe, meeting, sides[side], sides[!side].value);
    return true;
}

void sb_compare_values(sb_probe *probe, sb_tagged first, sb_tagged second, unsigned lane)
{
    const sb_tagged sides[] = {first, second};
    sb_note_host_use(first.tag);
    sb_note_host_use(second.tag);
    if (tests_difference(probe, sides, lane) || probe->description->instruction.action != SB_ACTION_EQUAL)
        return;
    sb_meeting *meeting = meet(probe, meeting_of_kind(probe, SB_PAIRING_TESTED, false), sides);
    if (meeting)
        sb_judge_element(meeting, first.value == second.value);
}

// Whether a sample of the elements are zeros and reals of ordinary sizes.
static bool looks_like(sb_lane_type type, const uint8_t *bytes, uint64_t size)
{
    enum { SAMPLES = 128 };
    uint64_t width = sb_lane_size(type), pairs = size / sizeof(double), ordinary[2] = {0};
    for (uint64_t i = 0; i < pairs; i += pairs / SAMPLES + 1) {
        for (uint64_t half = 0; half < sizeof(double) / width; half++) {
            double magnitude = fabs(sb_number_at(bytes + i * sizeof(double) + half * width, type));
            if (magnitude != 0 && !(magnitude > 1e-20 && magnitude < 1e20))
                return false;
            ordinary[half] += magnitude != 0;
        }
    }
    return size % width == 0 && (pairs ? ordinary[0] : fabs(sb_number_at(bytes, SB_REAL32)) > 1e-20);
}

void sb_compare_memory(sb_probe *probe, uint64_t first, uint64_t second, uint64_t size)
{
    enum { WORD = 4 };
    if (size < WORD)
        return;
    uint64_t starts[] = {first, second}, middle = size / 2 / WORD * WORD;
    sb_tagged sides[2];
    for (int side = 0; side < 2; side++)
        sides[side].tag = sb_tag_at(sb_in_memory(starts[side]), (const void *)starts[side], WORD);
    int side = gpu_side(sides);
    if (side < 0)
        return;
    const uint8_t *gpu = (const uint8_t *)starts[side], *cpu = (const uint8_t *)starts[!side];
    sb_lane_type type = size % WORD                        ? SB_I8
                        : looks_like(SB_REAL32, cpu, size) ? SB_REAL32
                        : looks_like(SB_REAL64, cpu, size) ? SB_REAL64
                                                           : SB_I32;
    sb_place place = sb_place_of(probe);
    sb_meeting *meeting = begin_meeting((sb_meeting){
        .place = place, .pairing = SB_PAIRING_TESTED, .type = type, .buffer = sides[side].tag.buffer, .prober = probe});
    for (uint64_t at = 0; at < size; at += sb_lane_size(type)) {
        sb_tag tag = at == 0 || at == middle ? sb_tag_at(sb_in_memory((uint64_t)cpu + at), cpu + at, 1)
                                             : (sb_tag){.lineage = SB_FROM_INPUT};
        sb_add_element(meeting, (sb_tagged){sb_number_at(gpu + at, type), {(uint64_t)gpu + at}},
                       (sb_tagged){sb_number_at(cpu + at, type), tag});
    }
    sb_judge_element(meeting, memcmp(gpu, cpu, size) == 0);
}

void sb_note_magnitude(sb_tag tag)
{
    sb_note_host_use(tag);
    sb_meeting *meeting = numbered(tag.meeting);
    if (meeting)
        meeting->takes_magnitude = true;
}

void sb_note_use(sb_tag tag)
{
    sb_note_host_use(tag);
    sb_meeting *meeting = numbered(tag.meeting);
    if (meeting)
        meeting->is_used = true;
}

bool sb_has_met(sb_tag tag)
{
    for (const sb_meeting *meeting = meetings; meeting < meetings + MOST_MEETINGS; meeting++)
        if (sb_is_pair(meeting) &&
            (meeting->number == tag.meeting ||
             (meeting->buffer == tag.buffer && (meeting->seen > 1 || meeting->elements.items[0].origin == tag.origin))))
            return true;
    return false;
}

#include "analysis/faults/bounds/overrun_cause.h"

#include "analysis/common/flow.h"
#include "base/bits.h"

enum { MOST_SUSPECTS = 8, WIDEST_NARROW_TYPE = 16 };

// A comparison that the thread met at its very limit, or a sign extension that made its value negative.
typedef struct suspect {
    const sb_step *step;
    uint64_t difference; // of a comparison's operands
} suspect;

// The lowest and highest offsets of one kind of access.
typedef struct extent {
    const sb_allocation *allocation; // NULL for shared memory
    sb_access_kind kind;
    uint64_t lowest, highest;
} extent;

// A run of the launch's first block and the overrun's.
typedef struct trial {
    sb_checker *checker;
    const sb_overrun *overrun;
    const suspect *corrected; // or NULL
    SB_LIST(extent) extents;
    bool overruns, has_thread_overrun;
    unsigned count;
    suspect suspects[MOST_SUSPECTS]; // that the thread met before its overrun, the latest first
} trial;

static uint64_t difference_of(const sb_warp *warp, const sb_step *step, unsigned lane)
{
    uint64_t difference = sb_slot_value(warp, step->sources[0], lane) - sb_slot_value(warp, step->sources[1], lane);
    return difference & sb_low_bits(sb_type_bits(step->form.type));
}

// Whether a change of one in an operand would change the result.
static bool is_at_limit(const sb_step *step, uint64_t difference)
{
    switch (step->form.compare) {
    case SB_MOD_LT:
    case SB_MOD_GE: return !difference || difference == sb_low_bits(sb_type_bits(step->form.type));
    case SB_MOD_LE:
    case SB_MOD_GT: return difference <= 1;
    default: return false;
    }
}

// If the step extends the sign of a narrow value, by a conversion or by the second of two shifts: that sign's place in
// the result. Otherwise 0.
static unsigned extended_sign(const sb_warp *warp, const sb_step *step, unsigned lane)
{
    const sb_form *form = &step->form;
    unsigned bits = sb_type_bits(form->type), source_bits = sb_type_bits(form->source_type);
    if (form->op == SB_OP_CVT && sb_kind_of(form->source_type) == SB_KIND_SIGNED && sb_is_integral(form->type))
        return source_bits <= WIDEST_NARROW_TYPE && source_bits < bits ? source_bits - 1 : 0;
    if (form->op != SB_OP_SHR || sb_kind_of(form->type) != SB_KIND_SIGNED || bits <= WIDEST_NARROW_TYPE ||
        sb_slot_value(warp, step->sources[0], lane) & sb_low_bits(bits - WIDEST_NARROW_TYPE))
        return 0;
    uint64_t shift = sb_slot_value(warp, step->sources[1], lane);
    return shift < bits ? bits - 1 - (unsigned)shift : 0;
}

static void add_suspect(trial *run, suspect found)
{
    unsigned at = 0;
    while (at < run->count && at < MOST_SUSPECTS - 1 && run->suspects[at].step != found.step)
        at++;
    run->count += at == run->count;
    memmove(run->suspects + 1, run->suspects, at * sizeof found);
    run->suspects[0] = found;
}

static void note_suspect(trial *run, const sb_warp *warp, const sb_step *step, const void *result)
{
    unsigned lane = run->overrun->thread % SB_LANES;
    if (run->has_thread_overrun || warp->block != run->overrun->block ||
        sb_thread_of(warp, lane) != run->overrun->thread || !(warp->active >> lane & 1))
        return;
    unsigned sign = extended_sign(warp, step, lane);
    if (sign && sb_lane_value(result, step->result.width, lane) >> sign & 1)
        add_suspect(run, (suspect){step});
    else if (step->form.op == SB_OP_SETP && sb_is_integral(step->form.type) &&
             is_at_limit(step, difference_of(warp, step, lane)))
        add_suspect(run, (suspect){step, difference_of(warp, step, lane)});
}

// A comparison's limit is moved by one, and a narrow value is taken as unsigned.
static void on_step(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    trial *run = self;
    if (!run->corrected)
        note_suspect(run, warp, step, result);
    SB_EACH_LANE (lane, run->corrected && step == run->corrected->step ? warp->active : 0) {
        uint64_t value = sb_lane_value(result, step->result.width, lane);
        unsigned sign = extended_sign(warp, step, lane);
        if (sign)
            value &= sb_low_bits(sign + 1);
        else if (step->form.op == SB_OP_SETP)
            value ^= difference_of(warp, step, lane) == run->corrected->difference;
        sb_set_lane_value(result, step->result.width, lane, value);
    }
}

static extent *extent_of(trial *run, const sb_allocation *allocation, sb_access_kind kind)
{
    SB_EACH (known, run->extents)
        if (known->allocation == allocation && known->kind == kind)
            return known;
    SB_PUSH(&run->checker->arena, run->extents, (extent){allocation, kind, UINT64_MAX});
    return &run->extents.items[run->extents.count - 1];
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    (void)warp;
    if (access->space == SB_MOD_LOCAL)
        return;
    extent *reached = extent_of(self, access->space == SB_MOD_GLOBAL ? access->allocation : NULL, access->kind);
    SB_EACH_LANE (lane, access->lanes) {
        uint64_t offset = access->offsets[lane];
        reached->lowest = offset < reached->lowest ? offset : reached->lowest;
        reached->highest = offset > reached->highest ? offset : reached->highest;
    }
}

static void on_invalid_access(void *self, const sb_warp *warp, const sb_invalid_access *invalid_access)
{
    trial *run = self;
    run->overruns = true;
    run->has_thread_overrun |=
        warp->block == run->overrun->block && sb_thread_of(warp, invalid_access->lane) == run->overrun->thread;
}

static trial run_trial(sb_checker *checker, const sb_overrun *overrun, const suspect *corrected)
{
    trial run = {checker, overrun, corrected};
    sb_observer observer = {&run, .access = on_access, .invalid_access = on_invalid_access, .wants_steps = true,
                            .step = on_step};
    if (overrun->block)
        run.overruns |= sb_checker_replay(checker, &observer, 0, 1) != SB_SUCCESS;
    run.overruns |= sb_checker_replay(checker, &observer, overrun->block, 1) != SB_SUCCESS;
    return run;
}

// A tighter test also ends the overrun of `out[i] = in[i + 1]`, but leaves the last of `out` undone; and that of
// `out[i + 1] = 1`, which starts late as well. In both, the subscript is at fault.
static bool does_all_work(const trial *original, trial *tighter)
{
    bool starts_in_time = !original->overrun->is_past_end;
    SB_EACH (before, original->extents) {
        const extent *after = extent_of(tighter, before->allocation, before->kind);
        if (after->lowest > before->lowest || after->highest < before->highest)
            return false;
        starts_in_time |= before->allocation == original->overrun->allocation && !before->lowest;
    }
    return starts_in_time;
}

// The compiler puts a sign extension where the value is used, so this goes back to where it was computed.
static const sb_instruction *narrowed_by(sb_arena *arena, const sb_step *extension)
{
    sb_flow flow = sb_flow_of(arena, extension->function, NULL);
    const sb_instruction *at = extension->instruction, *code = extension->function->instructions.items;
    for (int64_t source; (at == extension->instruction || at->form.op == SB_OP_CVT || at->form.op == SB_OP_SHL) &&
                         (source = sb_sole_definition(&flow, (uint32_t)(at - code), 0)) != SB_NOWHERE &&
                         source < at - code;)
        at = &code[source];
    return at;
}

static void blame(sb_checker *checker, const sb_step *step, const char *deed, sb_finding *finding)
{
    bool is_test = step->form.op == SB_OP_SETP;
    sb_place accessed_at = finding->place;
    finding->place =
        sb_place_of_instruction(checker->info, is_test ? step->instruction : narrowed_by(&checker->arena, step));
    sb_add_line(finding, accessed_at);
    finding->explanation = sb_arena_format(
        &checker->arena, "The access is at %s. %s %s", sb_name_place(accessed_at).text, finding->explanation,
        is_test ? "With this test tighter by one, the thread's block stays within bounds and still reaches the ends of "
                  "its data."
                : "With the index kept from turning negative, the thread stays within bounds.");
    finding->remedy = is_test ? SB_REMEDY_TIGHTEN_TEST : SB_REMEDY_WIDER_INDEX;
    finding->message =
        sb_arena_format(&checker->arena, "this %s, so the kernel %s",
                        is_test ? "test lets one value too many pass" : "index overflows its narrow type", deed);
}

void sb_blame_overrun_cause(sb_checker *checker, const sb_overrun *overrun, const char *deed, sb_finding *finding)
{
    trial original = run_trial(checker, overrun, NULL);
    for (unsigned i = 0; original.has_thread_overrun && i < original.count; i++) {
        const sb_step *step = original.suspects[i].step;
        trial corrected = run_trial(checker, overrun, &original.suspects[i]);
        // The compiler drops a test that a narrow index cannot fail, so other threads may overrun once it is wider.
        if (step->form.op == SB_OP_SETP ? !corrected.overruns && does_all_work(&original, &corrected)
                                        : !corrected.has_thread_overrun) {
            blame(checker, step, deed, finding);
            return;
        }
    }
}

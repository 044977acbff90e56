#include "experiments/discontinuity.h"

#include "analysis/common/naming.h"
#include "analysis/values/decisions.h"
#include "base/words.h"
#include "experiments/behaviours.h"
#include "experiments/line_weights.h"
#include "experiments/totals.h"

#include <inttypes.h>

enum { MOST_THREADS = 1 << 20, MOST_WORK = 1 << 23, MOST_EXAMINED = 12, MOST_BYTES_COPIED = 1 << 28 };

// The first decision that one thread makes differently.
typedef struct flip {
    uint64_t thread;
    sb_decision gpu, cpu;
    sb_difference jump;
} flip;

typedef struct search_context {
    sb_snapshot *snapshot;
    const sb_overlay *cpu_before;
    uint64_t block_threads;
    sb_span_list outputs;
} search_context;

static sb_overlay *replay(const search_context *within, unsigned behaviours, const sb_overlay *from, sb_blocks blocks,
                          sb_decisions *decisions)
{
    decisions->block_threads = within->block_threads;
    decisions->arena = &within->snapshot->arena;
    return sb_replay_blocks(within->snapshot, sb_kernel_variant(within->snapshot->kernel, behaviours), from, blocks,
                            sb_decisions_observer(decisions));
}

static sb_overlay *replay_thread(const search_context *within, unsigned behaviours, const sb_overlay *from,
                                 uint64_t thread, sb_decisions *decisions)
{
    decisions->first_thread = thread;
    decisions->thread_count = 1;
    return replay(within, behaviours, from, (sb_blocks){thread / within->block_threads, 1}, decisions);
}

static uint32_t first_difference(const sb_decisions *one, const sb_decisions *other)
{
    for (uint32_t i = 0; i < one->log.count && i < other->log.count; i++) {
        if (one->log.items[i].step->instruction->ptx_line != other->log.items[i].step->instruction->ptx_line)
            break;
        if (one->log.items[i].outcome != other->log.items[i].outcome)
            return i;
    }
    return UINT32_MAX;
}

// Rounding cannot be the cause if the operands are equal, or if one side has a NaN.
static bool is_due_to_rounding(const flip *found)
{
    const double *gpu = found->gpu.operands, *cpu = found->cpu.operands;
    return isfinite(gpu[0] - cpu[0]) && !isnan(gpu[1]) && !isnan(cpu[1]) && (gpu[0] != cpu[0] || gpu[1] != cpu[1]);
}

// An out-of-range cast is a large difference in itself, and is reported as a conversion.
static bool is_due_to_conversion(const search_context *within, uint64_t thread, const sb_decisions *gpu, uint32_t at)
{
    sb_decisions varied = {0};
    if (sb_kernel_behaviours(within->snapshot->kernel) >> SB_BEHAVIOUR_CONVERSION & 1)
        sb_discard(replay_thread(within, 1U << SB_BEHAVIOUR_CONVERSION, within->snapshot->before, thread, &varied));
    return first_difference(gpu, &varied) <= at;
}

// Tests whether a flipped decision matters: under the CPU's arithmetic, forcing the GPU's decision must make a result
// jump.
static bool examine(const search_context *within, flip *found)
{
    sb_decisions gpu = {0}, cpu = {0}, forced = {.script = &gpu};
    sb_discard(replay_thread(within, 0, within->snapshot->before, found->thread, &gpu));
    sb_overlay *unforced = replay_thread(within, SB_ALL_BEHAVIOURS, within->cpu_before, found->thread, &cpu),
               *forced_run = NULL;
    uint32_t at = unforced ? first_difference(&gpu, &cpu) : UINT32_MAX;
    if (at != UINT32_MAX && !is_due_to_conversion(within, found->thread, &gpu, at)) {
        found->gpu = gpu.log.items[at];
        found->cpu = cpu.log.items[at];
        forced_run = is_due_to_rounding(found)
                         ? replay_thread(within, SB_ALL_BEHAVIOURS, within->cpu_before, found->thread, &forced)
                         : NULL;
    }
    if (forced_run)
        found->jump = sb_compare_spans(within->outputs, forced_run, unforced);
    sb_discard(unforced);
    sb_discard(forced_run);
    return found->jump.jumps;
}

static const char *describe_causes(const search_context *within, const flip *found)
{
    sb_snapshot *snapshot = within->snapshot;
    sb_words causes = {0};
    sb_decisions gpu = {0};
    sb_discard(replay_thread(within, 0, snapshot->before, found->thread, &gpu));
    // The last iteration switches no behaviour, but starts from the CPU's version of memory.
    for (sb_behaviour each = 0; each <= SB_BEHAVIOUR_COUNT; each++) {
        bool is_input = each == SB_BEHAVIOUR_COUNT;
        sb_decisions varied = {0};
        if (is_input || sb_kernel_behaviours(snapshot->kernel) >> each & 1)
            sb_discard(replay_thread(within, is_input ? 0 : 1U << each,
                                     is_input ? within->cpu_before : snapshot->before, found->thread, &varied));
        const char *cause = is_input ? "a difference from an earlier launch" : sb_behaviour_wording(each)->subject;
        if (first_difference(&gpu, &varied) != UINT32_MAX)
            SB_PUSH(&snapshot->arena, causes, cause);
    }
    if (!causes.count)
        return "It takes several differences together to push it over.";
    return sb_arena_format(&snapshot->arena, "On its own, %s%s is enough to push it over.",
                           sb_words_join(&snapshot->arena, causes, ", or "), causes.count > 1 ? "," : "");
}

static const char *edge_words(const sb_step *step)
{
    if (step->form.op != SB_OP_CVT)
        return "comparison";
    if (step->form.rounding == SB_MOD_RZI)
        return sb_is_real(step->form.type) ? "truncation" : "cast to an integer";
    return step->form.rounding == SB_MOD_RMI ? "floor" : step->form.rounding == SB_MOD_RPI ? "ceiling" : "rounding";
}

static sb_value operand_value(sb_arena *arena, const char *key, const char *label, const sb_decision *decision,
                              unsigned which)
{
    const sb_step *step = decision->step;
    sb_value value = sb_example_real(key, label, decision->operands[which], step->sources[0].type);
    double other = decision->operands[!which];
    if (step->form.op == SB_OP_CVT)
        value.note = sb_arena_format(arena, "which gives %.0f",
                                     sb_element_value((const uint8_t *)&decision->outcome, step->result.type));
    else
        value.note = sb_arena_format(arena, "%s %.*g",
                                     value.real < other   ? "below"
                                     : value.real > other ? "above"
                                                          : "equal to",
                                     value.digits ? value.digits : 17, other);
    return value;
}

static void add_finding(const search_context *within, sb_open_findings *findings, sb_finding finding, const flip *found,
                        uint64_t flipped, uint64_t threads)
{
    sb_snapshot *snapshot = within->snapshot;
    sb_arena *arena = &findings->arena;
    const sb_difference *jump = &found->jump;
    unsigned which = found->gpu.operands[0] == found->cpu.operands[0];
    sb_name thread = sb_name_thread(snapshot->info->launch, found->thread / within->block_threads,
                                    (uint32_t)(found->thread % within->block_threads));
    sb_name element = sb_name_result(snapshot->info, jump->span.allocation, jump->offset, jump->span.type);
    finding.message =
        sb_arena_format(arena, "a rounding difference tips this %s the other way", edge_words(found->gpu.step));
    finding.element = "its operand";
    finding.example[0] = operand_value(arena, "gpu", "GPU", &found->gpu, which);
    finding.example[1] = operand_value(arena, "cpu", "CPU", &found->cpu, which);
    finding.explanation = sb_arena_format(
        arena,
        "That is in %s. %s Deciding the other way changes %s, and moves results by up to %.3g. In launch %" PRIu64
        ", %" PRIu64 " of %" PRIu64 " threads decide differently somewhere. No tolerance covers a jump, and neither "
        "side is wrong: the value lies on the edge.",
        thread.text, describe_causes(within, found), element.text, jump->most_absolute, snapshot->info->number, flipped,
        threads);
    finding.details = json_pack("{sIsI}", "differing", (json_int_t)flipped, "compared", (json_int_t)threads);
    snapshot->kernel->explained |= 1U << SB_CAUSE_DISCONTINUITY;
    sb_note_reference(snapshot->kernel, &finding);
    sb_add_finding(findings, (sb_open_finding){finding});
}

// Returns whether it found one among these blocks.
static bool search(const search_context *within, sb_open_findings *findings, sb_blocks blocks)
{
    sb_snapshot *snapshot = within->snapshot;
    sb_decisions gpu = {.first_thread = blocks.first * within->block_threads,
                        .thread_count = blocks.count * within->block_threads},
                 cpu = gpu;
    gpu.digests = SB_NEW(&snapshot->arena, uint64_t, gpu.thread_count);
    cpu.digests = SB_NEW(&snapshot->arena, uint64_t, gpu.thread_count);
    sb_discard(replay(within, 0, snapshot->before, blocks, &gpu));
    sb_discard(replay(within, SB_ALL_BEHAVIOURS, within->cpu_before, blocks, &cpu));
    uint64_t flipped = 0, bytes = 1;
    for (uint64_t i = 0; i < gpu.thread_count; i++)
        if (gpu.digests[i] != cpu.digests[i])
            cpu.digests[flipped++] = gpu.first_thread + i;
    SB_EACH (output, snapshot->outputs)
        bytes += output->size;

    flip flips[MOST_EXAMINED] = {0};
    sb_line_weights lines = {0};
    uint64_t affordable = MOST_BYTES_COPIED / bytes + 2,
             count = affordable < MOST_EXAMINED ? affordable : MOST_EXAMINED;
    count = flipped < count ? flipped : count;
    for (uint64_t i = 0; i < count; i++) {
        flips[i].thread = cpu.digests[i * flipped / count];
        if (examine(within, &flips[i]))
            sb_weigh_line(&snapshot->arena, &lines, sb_place_of_step(snapshot->info, flips[i].gpu.step), 1);
    }
    sb_finding finding = {SB_CAUSE_DISCONTINUITY, SB_REMEDY_SOFTEN_EDGE, snapshot->kernel->name,
                          .weight = sb_causes[SB_CAUSE_DISCONTINUITY].weight};
    const flip *nearest = NULL;
    for (const flip *each = flips; each < flips + count && sb_blame_lines(&lines, &finding); each++)
        if (each->jump.jumps && sb_is_same_place(sb_place_of_step(snapshot->info, each->gpu.step), finding.place) &&
            (!nearest || fabs(each->gpu.operands[0] - each->cpu.operands[0]) <
                             fabs(nearest->gpu.operands[0] - nearest->cpu.operands[0])))
            nearest = each;
    if (nearest)
        add_finding(within, findings, finding, nearest, flipped, gpu.thread_count);
    return nearest;
}

void sb_find_discontinuity(sb_snapshot *snapshot, sb_open_findings *findings, const sb_overlay *cpu_before,
                           const sb_overlay *cpu_after)
{
    const sb_program *program = sb_kernel_variant(snapshot->kernel, SB_ALL_BEHAVIOURS);
    bool decides = false;
    SB_EACH_STEP (step, program)
        decides |= sb_decides(step);
    if (!decides || snapshot->kernel->explained >> SB_CAUSE_DISCONTINUITY & 1)
        return;
    search_context within = {snapshot, cpu_before, sb_volume(snapshot->info->launch->block),
                             sb_outputs_apart_from_totals(snapshot)};
    if (!sb_compare_spans(within.outputs, snapshot->gpu, cpu_after).jumps)
        return;
    sb_announce(snapshot, "looking for tipped decisions");
    uint64_t length = snapshot->blocks.count / (snapshot->work / MOST_WORK + 1) + 1,
             end = snapshot->blocks.first + snapshot->blocks.count;
    length = length < MOST_THREADS / within.block_threads ? length : MOST_THREADS / within.block_threads;
    for (uint64_t first = snapshot->blocks.first; first < end; first += length)
        if (search(&within, findings, (sb_blocks){first, first + length < end ? length : end - first}))
            return;
}

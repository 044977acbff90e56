#include "experiments/discontinuity.h"

#include "analysis/common/naming.h"
#include "analysis/values/decisions.h"
#include "base/words.h"
#include "experiments/ballot.h"
#include "experiments/differences.h"

#include <inttypes.h>

enum { MOST_THREADS = 1 << 20, MOST_WORK = 1 << 23, MOST_EXAMINED = 12, MOST_BYTES_COPIED = 1 << 28 };

// The first decision that one thread makes differently.
typedef struct tip {
    uint64_t thread;
    sb_decision gpu, cpu;
    sb_gap jump;
} tip;

typedef struct inquiry {
    sb_trial *trial;
    const sb_overlay *cpu_before;
    uint64_t block_threads;
} inquiry;

static sb_overlay *replay(const inquiry *ask, unsigned behaviours, const sb_overlay *from, sb_blocks blocks,
                          sb_decisions *decisions)
{
    decisions->block_threads = ask->block_threads;
    decisions->arena = &ask->trial->arena;
    return sb_replay_blocks(ask->trial, sb_kernel_variant(ask->trial->kernel, behaviours), from, blocks,
                            sb_decisions_watch(decisions));
}

static sb_overlay *follow(const inquiry *ask, unsigned behaviours, const sb_overlay *from, uint64_t thread,
                          sb_decisions *decisions)
{
    decisions->first_thread = thread;
    decisions->thread_count = 1;
    return replay(ask, behaviours, from, (sb_blocks){thread / ask->block_threads, 1}, decisions);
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

// With equal operands, or a NaN on one side, it is not a rounding that tipped it.
static bool is_tipped(const tip *found)
{
    const double *gpu = found->gpu.operands, *cpu = found->cpu.operands;
    return isfinite(gpu[0] - cpu[0]) && !isnan(gpu[1]) && !isnan(cpu[1]) && (gpu[0] != cpu[0] || gpu[1] != cpu[1]);
}

// An out-of-range cast is no rounding, and needs no amplifier.
static bool is_pushed_by_conversion(const inquiry *ask, uint64_t thread, const sb_decisions *gpu, uint32_t at)
{
    sb_decisions varied = {0};
    if (sb_kernel_behaviours(ask->trial->kernel) >> SB_BEHAVIOUR_CONVERSION & 1)
        sb_discard(follow(ask, 1U << SB_BEHAVIOUR_CONVERSION, ask->trial->before, thread, &varied));
    return first_difference(gpu, &varied) <= at;
}

// The proof that a tip matters: under the CPU's arithmetic, making the thread decide as the GPU did makes a result
// jump.
static bool examine(const inquiry *ask, tip *found)
{
    sb_decisions gpu = {0}, cpu = {0}, forced = {.script = &gpu};
    sb_discard(follow(ask, 0, ask->trial->before, found->thread, &gpu));
    sb_overlay *left_alone = follow(ask, SB_ALL_BEHAVIOURS, ask->cpu_before, found->thread, &cpu), *steered = NULL;
    uint32_t at = left_alone ? first_difference(&gpu, &cpu) : UINT32_MAX;
    if (at != UINT32_MAX && !is_pushed_by_conversion(ask, found->thread, &gpu, at)) {
        found->gpu = gpu.log.items[at];
        found->cpu = cpu.log.items[at];
        steered = is_tipped(found) ? follow(ask, SB_ALL_BEHAVIOURS, ask->cpu_before, found->thread, &forced) : NULL;
    }
    if (steered)
        found->jump = sb_trial_gap(ask->trial, steered, left_alone);
    sb_discard(left_alone);
    sb_discard(steered);
    return found->jump.jumps;
}

static const char *what_pushed(const inquiry *ask, const tip *found)
{
    sb_trial *trial = ask->trial;
    sb_words causes = {0};
    sb_decisions gpu = {0};
    sb_discard(follow(ask, 0, trial->before, found->thread, &gpu));
    // The last turn changes nothing but the memory that the launch starts from.
    for (sb_behaviour each = 0; each <= SB_BEHAVIOUR_COUNT; each++) {
        bool is_input = each == SB_BEHAVIOUR_COUNT;
        sb_decisions varied = {0};
        if (is_input || sb_kernel_behaviours(trial->kernel) >> each & 1)
            sb_discard(follow(ask, is_input ? 0 : 1U << each, is_input ? ask->cpu_before : trial->before, found->thread,
                              &varied));
        const char *cause = is_input ? "a difference from an earlier launch" : sb_behaviour_wording(each)->subject;
        if (first_difference(&gpu, &varied) != UINT32_MAX)
            SB_PUSH(&trial->arena, causes, cause);
    }
    if (!causes.count)
        return "It takes several differences together to push it over.";
    return sb_arena_format(&trial->arena, "On its own, %s%s is enough to push it over.", sb_words_join(&trial->arena, causes, ", or "), causes.count > 1 ? "," : "");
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

static void conclude(const inquiry *ask, sb_conclusions *conclusions, sb_finding finding, const tip *found,
                     uint64_t tipped, uint64_t threads)
{
    sb_trial *trial = ask->trial;
    sb_arena *arena = &conclusions->arena;
    const sb_gap *jump = &found->jump;
    unsigned which = found->gpu.operands[0] == found->cpu.operands[0];
    sb_name thread = sb_name_thread(trial->info->launch, found->thread / ask->block_threads,
                                    (uint32_t)(found->thread % ask->block_threads));
    sb_name element = sb_name_result(trial->info, jump->span.allocation, jump->offset, jump->span.type);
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
        thread.text, what_pushed(ask, found), element.text, jump->most_absolute, trial->info->number, tipped, threads);
    finding.details = json_pack("{sIsI}", "differing", (json_int_t)tipped, "compared", (json_int_t)threads);
    trial->kernel->explained |= 1U << SB_CAUSE_DISCONTINUITY;
    sb_note_reference(trial->kernel, &finding);
    sb_conclude(conclusions, (sb_conclusion){finding});
}

// Returns whether it found one among these blocks.
static bool search(const inquiry *ask, sb_conclusions *conclusions, sb_blocks blocks)
{
    sb_trial *trial = ask->trial;
    sb_decisions gpu = {.first_thread = blocks.first * ask->block_threads,
                        .thread_count = blocks.count * ask->block_threads},
                 cpu = gpu;
    gpu.digests = SB_NEW(&trial->arena, uint64_t, gpu.thread_count);
    cpu.digests = SB_NEW(&trial->arena, uint64_t, gpu.thread_count);
    sb_discard(replay(ask, 0, trial->before, blocks, &gpu));
    sb_discard(replay(ask, SB_ALL_BEHAVIOURS, ask->cpu_before, blocks, &cpu));
    uint64_t tipped = 0, bytes = 1;
    for (uint64_t i = 0; i < gpu.thread_count; i++)
        if (gpu.digests[i] != cpu.digests[i])
            cpu.digests[tipped++] = gpu.first_thread + i;
    SB_EACH (output, trial->outputs)
        bytes += output->size;

    tip tips[MOST_EXAMINED] = {0};
    sb_ballot lines = {0};
    uint64_t affordable = MOST_BYTES_COPIED / bytes + 2,
             count = affordable < MOST_EXAMINED ? affordable : MOST_EXAMINED;
    count = tipped < count ? tipped : count;
    for (uint64_t i = 0; i < count; i++) {
        tips[i].thread = cpu.digests[i * tipped / count];
        if (examine(ask, &tips[i]))
            sb_vote(&trial->arena, &lines, sb_place_of_step(trial->info, tips[i].gpu.step), 1);
    }
    sb_finding finding = {SB_CAUSE_DISCONTINUITY, SB_REMEDY_SOFTEN_EDGE, trial->kernel->name,
                          .weight = sb_causes[SB_CAUSE_DISCONTINUITY].weight};
    const tip *nearest = NULL;
    for (const tip *each = tips; each < tips + count && sb_elect(&lines, &finding); each++)
        if (each->jump.jumps && sb_is_same_place(sb_place_of_step(trial->info, each->gpu.step), finding.place) &&
            (!nearest || fabs(each->gpu.operands[0] - each->cpu.operands[0]) <
                             fabs(nearest->gpu.operands[0] - nearest->cpu.operands[0])))
            nearest = each;
    if (nearest)
        conclude(ask, conclusions, finding, nearest, tipped, gpu.thread_count);
    return nearest;
}

void sb_find_discontinuity(sb_trial *trial, sb_conclusions *conclusions, const sb_overlay *cpu_before)
{
    const sb_program *program = sb_kernel_variant(trial->kernel, SB_ALL_BEHAVIOURS);
    bool decides = false;
    SB_EACH_STEP (step, program)
        decides |= sb_decides(step);
    if (!decides || trial->kernel->explained >> SB_CAUSE_DISCONTINUITY & 1)
        return;
    sb_trial_announce(trial, "looking for tipped decisions");
    inquiry ask = {trial, cpu_before, sb_volume(trial->info->launch->block)};
    uint64_t length = trial->blocks.count / (trial->work / MOST_WORK + 1) + 1,
             end = trial->blocks.first + trial->blocks.count;
    length = length < MOST_THREADS / ask.block_threads ? length : MOST_THREADS / ask.block_threads;
    for (uint64_t first = trial->blocks.first; first < end; first += length)
        if (search(&ask, conclusions, (sb_blocks){first, first + length < end ? length : end - first}))
            return;
}

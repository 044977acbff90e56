#include "experiments/bisection.h"

#include "experiments/line_weights.h"

enum {
    WINDOW_WORK = 1 << 19, // lines are weighed on about this much of a launch
    MOST_WINDOWS = 16,
    MOST_REPLAYS = 96,
    FEW_LINES = 4, // this many or fewer are tried one by one
};

typedef struct search {
    sb_snapshot *snapshot;
    sb_switch change; // its baseline is the window's
    sb_line_weights lines;
    uint32_t first_line, end_line; // the range of `lines` that is being switched
    sb_blocks window;
    unsigned replays;
} search;

static bool is_chosen(void *context, sb_behaviour behaviour, const sb_instruction *instruction)
{
    const search *test = context;
    if (behaviour != test->change.behaviour)
        return true;
    sb_place place = sb_place_of_step(test->snapshot->info, &(sb_step){.instruction = instruction});
    for (uint32_t i = test->first_line; i < test->end_line; i++)
        if (sb_is_same_place(test->lines.items[i].place, place))
            return true;
    return false;
}

static double effect_of(search *test, const sb_program *program)
{
    sb_overlay *varied = sb_replay_blocks(test->snapshot, program, test->snapshot->before, test->window, NULL);
    if (!varied)
        return 0;
    sb_difference difference = sb_compare_outputs(test->snapshot, test->change.baseline, varied);
    sb_overlay_clear(varied);
    return test->change.weighs_zeros ? (double)difference.opposite_zeros : difference.weight;
}

// Finds a run of blocks that shows the difference and is quick to replay, if the launch is long.
static void choose_window(search *test)
{
    sb_snapshot *snapshot = test->snapshot;
    const sb_overlay *whole = test->change.baseline;
    uint64_t count = snapshot->work / WINDOW_WORK < MOST_WINDOWS ? snapshot->work / WINDOW_WORK : MOST_WINDOWS;
    uint64_t length = count > 1 ? (snapshot->blocks.count + count - 1) / count : snapshot->blocks.count,
             end = snapshot->blocks.first + snapshot->blocks.count;
    for (uint64_t first = snapshot->blocks.first; length < snapshot->blocks.count && first < end; first += length) {
        test->window = (sb_blocks){first, first + length < end ? length : end - first};
        sb_overlay *baseline =
            sb_replay_blocks(snapshot, sb_kernel_variant(snapshot->kernel, 0), snapshot->before, test->window, NULL);
        if (!baseline)
            break;
        test->change.baseline = baseline;
        if (effect_of(test, sb_kernel_variant(snapshot->kernel, test->change.others | 1U << test->change.behaviour)) >
            0)
            return;
        sb_overlay_clear(baseline);
    }
    test->window = snapshot->blocks;
    test->change.baseline = whole;
}

static void weigh_lines(search *test, uint32_t first, uint32_t end)
{
    double effect = 1;
    if (end - first == 1 || (end - first > FEW_LINES && end - first < test->lines.count)) {
        if (test->replays++ >= MOST_REPLAYS)
            return;
        test->first_line = first;
        test->end_line = end;
        effect = effect_of(test, sb_kernel_vary(&test->snapshot->arena, test->snapshot->kernel,
                                                (sb_variation){test->change.others | 1U << test->change.behaviour,
                                                               .chosen = is_chosen, .context = test}));
    }
    if (end - first == 1) {
        test->lines.items[first].weight = effect;
    } else if (effect > 0) {
        weigh_lines(test, first, first + (end - first) / 2);
        weigh_lines(test, first + (end - first) / 2, end);
    }
}

static void find_lines(search *test, sb_finding *finding)
{
    sb_snapshot *snapshot = test->snapshot;
    const sb_program *program = sb_kernel_variant(snapshot->kernel, 0);
    SB_EACH_STEP (step, program)
        if (sb_step_behaviours(snapshot->kernel, step) >> test->change.behaviour & 1)
            sb_weigh_line(&snapshot->arena, &test->lines, sb_place_of_step(snapshot->info, step), 0);
    choose_window(test);
    if (test->lines.count > 1)
        weigh_lines(test, 0, test->lines.count);
    // No line has any weight if there is only one, or if several matter only together. Then all of them are named.
    if (sb_blame_lines(&test->lines, finding))
        return;
    SB_EACH (line, test->lines)
        line->weight = 1;
    sb_blame_lines(&test->lines, finding);
}

sb_blocks sb_bisect_lines(sb_snapshot *snapshot, sb_switch change, sb_finding *finding)
{
    search test = {snapshot, change, .window = snapshot->blocks};
    find_lines(&test, finding);
    return test.window;
}

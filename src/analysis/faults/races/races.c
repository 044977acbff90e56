#include "analysis/faults/races/races.h"

enum {
    REPLAY_BUDGET = 8, // a replay may make this many times the launch's accesses, since other threads may spin in it
    LEAST_EVENTS = 4096,
    BLOCKS_TAKING_TURNS = 8,
    BLOCKS_TESTING_TOGETHER = 64,
};

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_races *races = self;
    if (++races->events > races->most_events)
        sb_raise(SB_INTERRUPTED, "the replay took too long");
    if (access->space == SB_MOD_LOCAL || races->ordering.exhausted)
        return;
    sb_accesses_check(&races->accesses, warp, access);
    if (races->conflicts.roles.has_releases && sb_is_strong(access->step))
        sb_ordering_signal(&races->ordering, warp, access);
    // Which race is reported depends on all that came before it, and so does where the budget runs out.
    if (races->checker->is_fork && (races->conflicts.any || races->conflicts.has_doubt ||
                                    !sb_marks_fit(&races->marks, races->checker->info->launch->threads)))
        sb_abandon_fork();
}

// A fork would lack the marks of earlier blocks, and the lists that partial syncs need are shared by all blocks.
static sb_observer *fork_check(void *self, sb_arena *arena)
{
    const sb_races *races = self;
    if (races->ordering.next_block || races->conflicts.roles.has_partial_syncs)
        return NULL;
    return sb_fork_check(&sb_race_check, races->checker, arena);
}

static void merge_fork(void *self, void *fork)
{
    sb_races *races = self;
    const sb_races *part = fork;
    sb_marks_merge(&races->marks, &part->marks);
    races->conflicts.benign = races->conflicts.benign ?: part->conflicts.benign;
    races->ordering.next_block = part->ordering.next_block;
    if (races->ordering.leading_blocks || part->ordering.leading_blocks)
        races->ordering.leading_blocks = part->ordering.next_block;
    sb_arena_absorb(&races->checker->arena, &part->checker->arena);
}

static sb_observer *begin(void *self, sb_checker *checker)
{
    sb_races *races = self;
    const sb_program *program = checker->info->launch->program;
    *races = (sb_races){
        .checker = checker,
        .marks = {.arena = &checker->arena},
        .conflicts = {checker, &races->ordering, sb_roles_of(&checker->arena, program),
                      SB_NEW(&checker->arena, sb_access_site, program->step_count)},
        .accesses = {&races->ordering, &races->marks, &races->conflicts},
        .most_events = UINT64_MAX,
    };
    races->observer = sb_ordering_begin(&races->ordering, checker);
    races->observer.access = on_access;
    races->observer.fork = fork_check;
    races->observer.merge = merge_fork;
    return &races->observer;
}

// Only a kernel with flags needs other orders, and an overlay cannot undo what a kernel allocates.
static bool can_replay(const sb_races *races)
{
    const sb_roles *roles = &races->conflicts.roles;
    return (roles->has_releases || roles->may_test_then_set) && !roles->program->allocates;
}

// Keeps a snapshot for the replays.
static void notify(void *self, const sb_host_event *event)
{
    sb_races *races = self;
    if (event->kind == SB_HOST_WRITE && races->checker && races->checker->info && can_replay(races))
        sb_overlay_write(&races->before, event->allocation);
}

static void report_limits(const sb_races *races)
{
    const sb_checker *checker = races->checker;
    const char *kernel = checker->info->kernel;
    if (races->ordering.exhausted)
        sb_report_unchecked(
            checker->report,
            "%s synchronizes too often to follow to its end, so its later accesses were not checked for races.",
            kernel);
    if (races->marks.overflowed)
        sb_report_unchecked(checker->report, "To save memory, part of what %s touches was not checked for races.",
                            kernel);
    if (races->conflicts.has_doubt && !races->conflicts.any)
        sb_report_unchecked(checker->report,
                            "Threads race within %s, a library's own kernel. It may be written to allow that, so "
                            "whether this affects its result was not checked.",
                            kernel);
    bool gave_up = races->ordering.flags.graph && races->ordering.flags.graph->gave_up;
    if ((gave_up || races->accesses.has_forgotten) && !races->conflicts.any)
        sb_report_unchecked(checker->report,
                            "So many threads of %s share memory through flags, locks or partial syncs that some of "
                            "their accesses were not checked for races.",
                            kernel);
}

typedef struct replay {
    const sb_races *watched;
    sb_launch launch;
    const char *order; // for the finding
    sb_overlay overlay;
    sb_checker checker;
    bool has_finished;
} replay;

static void run_replay(void *context)
{
    replay *again = context;
    sb_races races;
    begin(&races, &again->checker);
    races.most_events = REPLAY_BUDGET * again->watched->events + LEAST_EVENTS;
    races.conflicts.order = again->order;
    again->has_finished = !sb_run_again(again->launch, &races.observer);
    if (races.conflicts.any)
        sb_conflicts_report(&races.conflicts);
    report_limits(&races);
}

static void end_replay(void *context)
{
    replay *again = context;
    sb_overlay_clear(&again->overlay);
    sb_arena_free(&again->checker.arena);
}

// Returns whether there was a replay, and it ran to its end. None is needed once a fault has been found.
static bool replay_in_order(const sb_races *races, sb_schedule schedule, uint64_t most_blocks, const char *order)
{
    sb_checker *checker = races->checker;
    if (checker->faulted || !can_replay(races))
        return false;
    sb_launch_info info = *checker->info;
    replay again = {races, *info.launch, order, .overlay = {&races->before},
                    .checker = {&info, checker->report, checker->strings, .suppressions = checker->suppressions}};
    again.launch.schedule = schedule;
    again.launch.block_count =
        races->ordering.leading_blocks < most_blocks ? races->ordering.leading_blocks : most_blocks;
    again.launch.overlay = &again.overlay;
    info.launch = &again.launch;
    sb_finally(run_replay, end_replay, &again);
    checker->faulted |= again.checker.faulted;
    return again.has_finished;
}

static void try_other_orders(void *context)
{
    const sb_races *races = context;
    const sb_checker *checker = races->checker;
    const sb_flags *flags = &races->ordering.flags;
    if (races->ordering.running_blocks)
        return;
    if (races->conflicts.relies_on_flags && flags->has_handshakes) {
        // Running backwards reverses the order of every two threads. Taking turns lets one run between another's
        // critical sections.
        bool has_finished =
            replay_in_order(races, SB_SCHEDULE_BACKWARDS, UINT64_MAX, "blocks and warps run last to first");
        replay_in_order(races, SB_SCHEDULE_TURNS, BLOCKS_TAKING_TURNS, "blocks and warps take turns");
        // Without locks, a replay that does not finish is one whose blocks wait for those before them.
        if (!has_finished && !checker->faulted && flags->has_locks)
            sb_report_unchecked(
                checker->report,
                "%s could not be run with its threads taking their locks in another order, so races that "
                "need one were not looked for.",
                checker->info->kernel);
    }
    if (!races->conflicts.roles.may_test_then_set)
        return;
    // A warp yields after each test of a flag, so all that come to the test pass it before any sets the flag.
    replay_in_order(races, SB_SCHEDULE_POLLS, BLOCKS_TESTING_TOGETHER, "warps test a flag at the same time");
    if (!can_replay(races) && !checker->faulted && !flags->has_locks)
        sb_report_unchecked(checker->report,
                            "%s allocates memory, so it could not be run again with its threads testing their flags at "
                            "the same time, and races that need that were not looked for.",
                            checker->info->kernel);
}

static void drop_snapshot(void *context)
{
    sb_overlay_clear(&((sb_races *)context)->before);
}

static void report(void *self, const sb_outcome *outcome)
{
    (void)outcome;
    sb_races *races = self;
    if (!races->is_explained)
        sb_conflicts_report(&races->conflicts);
    sb_finally(try_other_orders, drop_snapshot, races);
    report_limits(races);
}

const sb_check sb_race_check = {sizeof(sb_races), .notify = notify, .begin = begin, .report = report};

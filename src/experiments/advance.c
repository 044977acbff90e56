#include "experiments/advance.h"

#include "base/thread.h"

enum {
    WORTH_A_THREAD = 2000,
    // Any kernel that adds may be one stage of a reduction. Its sums are recorded only within these limits.
    MOST_STAGES = 32,
    MOST_STAGE_WORK = 1 << 17,
};

static const unsigned exact_behaviours = 1U << SB_BEHAVIOUR_MATH | 1U << SB_BEHAVIOUR_FAST_MATH;

const sb_program *sb_exact_variant(sb_kernel *kernel)
{
    return sb_kernel_strict_variant(kernel, exact_behaviours);
}

// A trace pairs the steps of its columns, so they must all come from one build.
static const sb_program *program_for(const sb_advance *advance, unsigned behaviours)
{
    return (advance->tracer ? sb_kernel_variant : sb_kernel_strict_variant)(advance->snapshot->kernel, behaviours);
}

bool sb_computes_reals(const sb_program *program)
{
    SB_EACH_STEP (step, program)
        if ((sb_is_floating(step->form.type) && sb_computes(step)) || sb_decides(step))
            return true;
    return false;
}

bool sb_follows_sums(const sb_snapshot *snapshot, const sb_program *program)
{
    return sb_may_sum_across_threads(program,
                                     snapshot->kernel->launches <= MOST_STAGES && snapshot->work <= MOST_STAGE_WORK);
}

typedef struct exact_run {
    sb_launch launch;
    sb_observer *observers[2];
    sb_outcome outcome;
} exact_run;

static void *run_exact(void *context)
{
    exact_run *run = context;
    sb_run(&run->launch, &run->outcome);
    return NULL;
}

typedef struct serial_version {
    sb_sums *sums;
    sb_overlay *overlay;
} serial_version;

static void store_serial_sum(void *context, const sb_recorded_sum *sum)
{
    const serial_version *into = context;
    if (sum->is_stored_as_is)
        sb_sums_store_serial(into->sums, sum, sb_overlay_write(into->overlay, sum->allocation));
}

// For a version with the real memory's inputs and arithmetic, whose outputs must be the real ones too.
static void copy_outputs(const sb_snapshot *snapshot, sb_overlay *overlay, sb_cells *cells)
{
    SB_EACH (output, snapshot->outputs) {
        memcpy(sb_overlay_write(overlay, output->allocation) + output->offset,
               sb_overlay_read(snapshot->gpu, output->allocation) + output->offset, output->size);
        if (cells)
            sb_cells_copy(cells, output->allocation, output->offset, NULL, 0, output->size);
    }
}

// Returns the version's overlay after the launch, or NULL if it did not finish.
static sb_overlay *run_version(const sb_advance *advance, sb_version *version)
{
    sb_snapshot *snapshot = advance->snapshot;
    const sb_program *program = program_for(advance, version->behaviours);
    sb_launch launch = sb_snapshot_launch(snapshot, program, sb_snapshot_overlay(snapshot, &version->overlay));
    sb_cells *cells = version->sums ? sb_sums_cells(version->sums) : NULL;
    bool sums = cells && !advance->tracer && sb_follows_sums(snapshot, program);
    if (!sums && !advance->tracer && !advance->versions->any_differ && !sb_kernel_behaviours(snapshot->kernel)) {
        copy_outputs(snapshot, launch.overlay, cells);
        return launch.overlay;
    }
    sb_observer *observer = advance->tracer ? sb_tracer_observer(advance->tracer, SB_COLUMN_CPU, NULL)
                            : sums          ? sb_sums_observer(version->sums, &launch)
                                            : NULL;
    if (!sb_replay(snapshot, launch, observer))
        return NULL;
    if (sums && version->adds_serially)
        sb_sums_visit(version->sums, store_serial_sum, &(serial_version){version->sums, launch.overlay});
    SB_EACH (output, snapshot->outputs)
        if (cells && !sums)
            sb_cells_copy(cells, output->allocation, output->offset, NULL, 0, output->size);
    return launch.overlay;
}

typedef struct others {
    const sb_advance *advance;
    bool finished;
    bool is_threaded; // exact values are being computed meanwhile
    pthread_t thread;
} others;

static void run_others(void *context)
{
    others *rest = context;
    const sb_advance *advance = rest->advance;
    sb_announce(advance->snapshot, "replaying as a CPU would");
    for (unsigned i = 0; i < advance->versions->count; i++) {
        sb_version *version = &advance->versions->list[i];
        sb_overlay *after = run_version(advance, version);
        if (i == 0 && advance->after_cpu_replay)
            advance->after_cpu_replay(advance->context, after);
        if (!after)
            return;
        sb_overlay_absorb(&version->overlay, after);
    }
    sb_announce(advance->snapshot, "computing exact values");
    rest->finished = true;
}

static void await_exact(void *context)
{
    others *rest = context;
    if (rest->is_threaded)
        pthread_join(rest->thread, NULL);
}

bool sb_advance_versions(sb_advance *advance)
{
    sb_snapshot *snapshot = advance->snapshot;
    sb_versions *versions = advance->versions;
    if (advance->tracer)
        sb_replay_blocks(snapshot, sb_kernel_variant(snapshot->kernel, 0), snapshot->before, snapshot->blocks,
                         sb_tracer_observer(advance->tracer, SB_COLUMN_GPU, NULL));

    // Without a reference build, the code inside the math library would be mistaken for the user's own arithmetic.
    exact_run exact = {sb_snapshot_launch(snapshot, program_for(advance, exact_behaviours), &versions->working)};
    versions->any_exact |= snapshot->kernel->reference && sb_computes_reals(exact.launch.program);
    bool has_exact = snapshot->kernel->reference && (versions->any_exact || advance->tracer);
    exact.observers[0] = has_exact ? sb_exact_observer(versions->exact, &exact.launch, advance->sites) : NULL;
    exact.launch.observers = exact.observers;
    exact.launch.observer_count = 1;
    others rest = {advance};
    // Only the shadow can tell which outputs are accumulators, and the experiments need to know.
    bool goes_first = has_exact && !advance->tracer && sb_uses_accumulators(exact.launch.program);
    if (goes_first) {
        run_exact(&exact);
        SB_EACH (output, snapshot->outputs)
            *output = sb_versions_retype(versions, *output);
    }
    rest.is_threaded = has_exact && !goes_first && advance->in_parallel && !advance->tracer &&
                       snapshot->work > WORTH_A_THREAD && sb_start_thread(&rest.thread, run_exact, &exact);
    sb_finally(run_others, await_exact, &rest);
    if (advance->tracer)
        exact.observers[exact.launch.observer_count++] =
            sb_tracer_observer(advance->tracer, SB_COLUMN_EXACT, versions->exact);
    if (!has_exact)
        copy_outputs(snapshot, &versions->working, sb_exact_cells(versions->exact));
    else if (!rest.is_threaded && !goes_first)
        run_exact(&exact);
    if (has_exact && !exact.outcome.error.status)
        sb_finish_replay(snapshot, &versions->working);
    advance->tally = has_exact ? sb_exact_tally_of(versions->exact) : (sb_exact_tally){0};

    if (!rest.finished || exact.outcome.error.status)
        sb_report_unchecked(
            snapshot->report,
            "%s did not finish when replayed with %s arithmetic, so the digits that it loses were not counted.",
            snapshot->kernel->name, rest.finished ? "exact" : "a CPU's");
    return rest.finished && !exact.outcome.error.status;
}

// If the overlay differs in none of the inputs, the real outputs serve and no replay is needed.
static bool carry(sb_snapshot *snapshot, sb_overlay *overlay)
{
    bool differs = false;
    const sb_allocation *allocation;
    for (size_t next = 0; (allocation = sb_next_argument(snapshot->info->launch, &next));)
        differs |= sb_overlay_copy(overlay, allocation) != NULL;
    if (!differs)
        copy_outputs(snapshot, overlay, NULL);
    return !differs || sb_replay(snapshot, sb_snapshot_launch(snapshot, snapshot->kernel->program, overlay), NULL);
}

bool sb_carry_versions(sb_snapshot *snapshot, sb_versions *versions)
{
    const sb_allocation *allocation;
    for (size_t next = 0; (allocation = sb_next_argument(snapshot->info->launch, &next));) {
        if (!sb_cells_any_in(sb_exact_cells(versions->exact), allocation))
            continue;
        sb_exact_settle(versions->exact, allocation, sb_overlay_write(&versions->working, allocation), 0,
                        allocation->size);
    }
    bool finished = carry(snapshot, &versions->working);
    for (unsigned i = 0; i < versions->count; i++)
        finished &= carry(snapshot, &versions->list[i].overlay);
    // This drops the shadows of what has been overwritten.
    SB_EACH (output, snapshot->outputs)
        sb_exact_settle(versions->exact, output->allocation, sb_overlay_write(&versions->working, output->allocation),
                        output->offset, output->size);
    return finished;
}

#include "device/launch.h"

#include "analysis/common/naming.h"
#include "analysis/faults/launches/limits.h"
#include "device/kernel_names.h"
#include "device/record.h"
#include "experiments/advance.h"
#include "experiments/uncompared.h"
#include "frontend/languages/gcc.h"

#include <inttypes.h>
#include <stdlib.h>

// Bounds guards fail at the end of a grid, so that is checked even when the middle is not.
enum { TAIL_BLOCKS = 2 };

typedef struct job {
    sb_session *session;
    const sb_request *request;
    sb_outcome *outcome;
    sb_launch launch;
    sb_launch_info info;
    sb_arena arena;
    SB_LIST(sb_allocation *) unchecked; // written by blocks that no check saw
    sb_observer *exact;                 // which sees every block
    sb_observer *invalid_accesses;      // for the blocks that are not sampled
    sb_allocation *workspace;           // of a cooperative launch
    bool is_checking, has_fault, has_wrong_inputs;
    uint64_t bytes_written, checked_blocks;
} job;

static void note_write(void *context, sb_allocation *allocation, const sb_step *step)
{
    job *work = context;
    sb_publish(work->session, &(sb_host_event){SB_HOST_WRITE, allocation, .info = &work->info, .step = step});
    if (work->is_checking)
        work->bytes_written += allocation->size;
    else
        SB_PUSH(&work->arena, work->unchecked, allocation);
}

// Runs blocks from where the last part stopped, until `end` or until `enough` work is done.
static void run_part(job *work, uint64_t end, uint64_t enough, sb_observer *const *observers, unsigned count)
{
    sb_launch part = work->launch;
    part.first_block = work->outcome->next_block;
    if (work->outcome->error.status || part.first_block >= end)
        return;
    part.block_count = end - part.first_block;
    part.enough_work = enough;
    sb_observer *all[count + 1];
    for (part.observer_count = 0; part.observer_count < count; part.observer_count++)
        all[part.observer_count] = observers[part.observer_count];
    if (work->exact)
        all[part.observer_count++] = work->exact;
    part.invalid_accesses_only = !part.observer_count && work->invalid_accesses;
    if (part.invalid_accesses_only)
        all[part.observer_count++] = work->invalid_accesses;
    part.observers = all;
    part.threads = part.observer_count ? part.threads : 1; // unobserved threads would run blocks in any order
    part.writing = note_write;
    part.context = work;
    work->is_checking = count;
    sb_run(&part, work->outcome);
    work->checked_blocks += count ? work->outcome->next_block - part.first_block : 0;
    SB_EACH (allocation, work->unchecked)
        sb_publish(work->session, &(sb_host_event){SB_HOST_UNOBSERVED_WRITE, *allocation});
    work->unchecked.count = 0;
}

static bool is_chosen(const job *work)
{
    const sb_settings *settings = &work->session->settings;
    return sb_is_chosen_kernel(settings, work->request->kernel) && sb_is_chosen_launch(settings, work->info.number);
}

// A real card runs the rest of a long launch, and a replay of it would only keep the program waiting.
static bool leaves_rest_to_card(job *work, uint64_t blocks)
{
    sb_session *session = work->session;
    if (!session->settings.on_card || work->outcome->error.status ||
        sb_budget_allows_rest(work->outcome->work, work->outcome->next_block, blocks))
        return false;
    const sb_allocation *allocation;
    for (uint32_t i = 0; (allocation = sb_memory_at(session->memory, i)); i++)
        if (allocation->bytes)
            sb_publish(session, &(sb_host_event){SB_HOST_UNOBSERVED_WRITE, allocation});
    return session->was_cut_short = true;
}

static void run_checked(job *work)
{
    sb_session *session = work->session;
    uint64_t blocks = sb_volume(work->launch.grid);
    session->progress->passed_over += !is_chosen(work);
    uint64_t allowance = is_chosen(work) ? sb_budget_allowance(&session->budget, ++work->request->kernel->launches) : 0;
    if (session->experiments)
        sb_experiments_begin(session->experiments, work->request->kernel, &work->info,
                             allowance && !sb_faults_has_skipped(session->faults));
    work->has_wrong_inputs = !sb_faults_can_check(session->faults, &work->info);
    if (!allowance || work->has_wrong_inputs) {
        run_part(work, blocks, 0, NULL, 0);
        return;
    }
    unsigned count;
    sb_observer *const *observers = sb_faults_begin(session->faults, &work->info, &count);
    work->invalid_accesses = sb_faults_invalid_access_observer(session->faults);
    run_part(work, blocks, allowance, observers, count);
    sb_outcome sample = *work->outcome;
    sb_budget_charge(&session->budget, sample.work, work->bytes_written);
    if (!leaves_rest_to_card(work, blocks)) {
        run_part(work, blocks > TAIL_BLOCKS ? blocks - TAIL_BLOCKS : 0, 0, NULL, 0);
        run_part(work, blocks, 0, observers, count);
    }
    work->has_fault = sb_faults_end(session->faults, work->outcome);
    session->progress->checked += work->checked_blocks == blocks;
    if (session->experiments && !work->outcome->error.status)
        sb_experiments_explain(session->experiments, sample.next_block, sample.work, work->has_fault);
    if (work->checked_blocks < blocks && !work->outcome->error.status && !session->budget.sampled_launches++)
        sb_report_unchecked(session->report,
                            "Launch %" PRIu64 ", of %s, is large, so only %" PRIu64 " of its %" PRIu64
                            " blocks were checked; --all checks every one.",
                            work->info.number, work->info.kernel, work->checked_blocks, blocks);
}

// A trusted kernel is checked only for the pointers and lengths that it was given.
static void run_trusted(job *work)
{
    sb_session *session = work->session;
    uint64_t blocks = sb_volume(work->launch.grid), allowance = sb_budget_allowance(&session->budget, 1);
    if (session->experiments)
        sb_experiments_begin(session->experiments, work->request->kernel, &work->info, true);
    unsigned count;
    sb_faults_begin(session->faults, &work->info, &count);
    work->invalid_accesses = sb_faults_invalid_access_observer(session->faults);
    run_part(work, blocks, session->settings.on_card ? allowance : 0, NULL, 0);
    uint64_t done = work->outcome->work;
    if (!leaves_rest_to_card(work, blocks))
        run_part(work, blocks, 0, NULL, 0);
    work->has_fault = sb_faults_end(session->faults, work->outcome);
    session->progress->checked += work->outcome->next_block == blocks;
    if (session->experiments && !work->outcome->error.status && !work->has_fault)
        sb_experiments_carry(session->experiments, work->outcome->next_block, done + work->outcome->work);
}

static void run_logged(job *work)
{
    sb_observer *observer = sb_value_graph_observer(work->session->graph, &work->info);
    sb_launch launch = work->launch;
    launch.threads = 1;
    launch.observers = &observer;
    launch.observer_count = observer != NULL;
    launch.writing = note_write;
    launch.context = work;
    sb_run(&launch, work->outcome);
}

static void report_stop(const job *work)
{
    const sb_outcome *outcome = work->outcome;
    sb_report *report = work->session->report;
    sb_result_code status = outcome->error.status;
    if (!outcome->step || status == SB_UNSUPPORTED || status == SB_MEMORY_EXHAUSTED)
        sb_raise(status, "%s", outcome->error.message);
    if (work->has_wrong_inputs)
        return;
    sb_place place = sb_place_of_step(&work->info, outcome->step);
    sb_name thread = sb_name_thread(&work->launch, outcome->block, outcome->thread);
    sb_cause cause = status == SB_DEADLOCK ? SB_CAUSE_BARRIER : SB_CAUSE_OUT_OF_BOUNDS;
    const char *failure = status == SB_INTERRUPTED        ? "a kernel was interrupted"
                          : status == SB_ASSERTION_FAILED ? "a kernel's assertion failed"
                          : status == SB_TRAPPED          ? "a kernel trapped"
                                                          : "a kernel was stopped by an error";
    sb_report_set(report, "failure", json_string(failure));
    if (status == SB_INTERRUPTED)
        sb_report_unchecked(report, "%s was interrupted at %s, in %s of launch %" PRIu64 ".", work->info.kernel,
                            sb_name_place(place).text, thread.text, work->info.number);
    else if (status == SB_ASSERTION_FAILED || status == SB_TRAPPED)
        sb_report_unchecked(report, "%s stopped at %s, in %s, where %s; the rest of the launch did not run.",
                            work->info.kernel, sb_name_place(place).text, thread.text, outcome->error.message);
    else if (!work->has_fault) // a check's finding describes it better
        sb_report_add(report,
                      &(sb_finding){cause,
                                    status == SB_DEADLOCK         ? SB_REMEDY_UNIFORM_BARRIER
                                    : status == SB_STACK_OVERFLOW ? SB_REMEDY_NONE
                                                                  : SB_REMEDY_DEVICE_POINTER,
                                    work->info.kernel, place, .message = outcome->error.message,
                                    .explanation = sb_arena_format(&work->request->kernel->image->arena,
                                                                   "The launch stopped there, in %s.", thread.text)});
}

static void note_part(sb_allocation *allocation, const sb_array_view *array)
{
    for (sb_array_view *part = allocation->parts; part && part < allocation->parts + allocation->part_count; part++) {
        if (part->address == array->address) {
            *part = *array->name || !*part->name ? *array : *part;
            return;
        }
    }
    allocation->parts = sb_need(reallocarray(allocation->parts, allocation->part_count + 1, sizeof *array));
    allocation->parts[allocation->part_count++] = *array;
}

static void note_arrays(sb_session *session, const sb_request *request)
{
    for (size_t i = 0; i < request->array_count; i++) {
        sb_allocation *allocation = sb_memory_find(session->memory, request->arrays[i].address);
        if (allocation && request->arrays[i].extent)
            note_part(allocation, &request->arrays[i]);
        else if (allocation && (request->arrays[i].dimensions || !request->arrays[i].is_fortran))
            allocation->array = request->arrays[i];
    }
}

static void choose_arithmetic(job *work)
{
    sb_session *session = work->session;
    sb_kernel *kernel = work->request->kernel;
    if (session->settings.arithmetic == SB_AS_GPU || kernel->image->is_trusted)
        return;
    bool lacks_reference = !kernel->reference && sb_computes_reals(kernel->program);
    if (lacks_reference && session->settings.logs_operations)
        return; // it keeps a card's arithmetic, as the first run has said
    if (lacks_reference)
        sb_raise(SB_UNSUPPORTED,
                 "--as cannot change the arithmetic of %s, which was not built through samebits. Build it with "
                 "`samebits build`, or name its source file",
                 kernel->name);
    sb_note_uncompared(session->report, kernel, &work->info);
    work->launch.program =
        session->exact ? sb_exact_variant(kernel) : sb_kernel_strict_variant(kernel, SB_ALL_BEHAVIOURS);
    if (!kernel->function->has_simd)
        work->launch.schedule = SB_SCHEDULE_THREADS;
}

static void run(void *context)
{
    job *work = context;
    sb_session *session = work->session;
    choose_arithmetic(work);
    sb_publish(session, &(sb_host_event){SB_HOST_LAUNCH, .info = &work->info});
    if (session->exact && !work->info.is_trusted)
        work->exact = sb_exact_observer(session->exact, &work->launch, NULL);
    if (session->faults)
        (work->info.is_trusted ? run_trusted : run_checked)(work);
    else if (session->graph)
        run_logged(work);
    else
        sb_run(&work->launch, work->outcome);
    sb_publish(session, &(sb_host_event){SB_HOST_LAUNCH_END, .info = &work->info, .outcome = work->outcome});
    if (work->outcome->error.status)
        report_stop(work);
}

static void note_uncertain_fusing(sb_session *session, sb_kernel *kernel)
{
    const sb_compiled *uncertain = kernel->uncertain;
    if (uncertain)
        sb_report_unchecked(
            session->report,
            "Whether ptxas fuses a multiply with the add at %s, in %s, cannot be told for certain (%s); "
            "a card's last digits may differ.",
            sb_name_place(sb_location_to_show(uncertain->uncertain->location)).text, kernel->name,
            uncertain->failure ? uncertain->failure : "its machine code could not be followed there");
    kernel->uncertain = NULL;
}

static void note_how_built(sb_session *session, const sb_kernel *kernel)
{
    if (kernel->image->is_trusted)
        return;
    int target = kernel->image->module->target, gpu = session->settings.gpu;
    if (target > gpu && gpu >= SB_FIRST_FERMI)
        sb_report_unchecked(
            session->report,
            "Some kernels have PTX only for sm_%d, and that is what ran. An sm_%d card runs other code, "
            "which may be tuned otherwise.",
            target, gpu);
    SB_EACH (instruction, kernel->function->instructions)
        if (instruction->location)
            return;
    if (session->experiments && !kernel->reference)
        sb_report_unchecked(
            session->report,
            "Some kernels were compiled without line information. For those that nvcc builds, `samebits "
            "build` before the build command adds source lines and the names of arrays to the findings.");
}

static void end_job(void *context)
{
    job *work = context;
    if (work->session->experiments)
        sb_experiments_end(work->session->experiments);
    if (work->workspace)
        sb_memory_free(work->session->memory, work->workspace);
    sb_arena_free(&work->arena);
}

void sb_perform_launch(sb_session *session, const sb_request *request, sb_outcome *outcome)
{
    sb_kernel *kernel = request->kernel;
    job work = {session, request, outcome};
    work.launch = (sb_launch){sb_kernel_program(kernel),
                              request->grid,
                              request->block,
                              request->dynamic_shared,
                              request->parameters,
                              .memory = session->memory,
                              .threads = session->threads,
                              .output = session->settings.on_card ? NULL : session->output,
                              .progress = session->progress};
    work.info = (sb_launch_info){&work.launch,
                                 kernel->name,
                                 request->arrays,
                                 request->array_count,
                                 request->origin.place,
                                 request->origin.timeline,
                                 session->progress->launches,
                                 kernel->image->is_trusted,
                                 request->passed};
    bool is_refused = sb_check_limits(&work.info, request->dynamic_shared_limit, session->report, &outcome->error);
    work.launch.dynamic_shared += sb_openmp_shared(kernel->function, request->block.y);
    if (session->settings.capture && is_chosen(&work) && !kernel->image->is_trusted)
        sb_record_launch(session, request, is_refused ? NULL : &work.launch);
    session->progress->checked += is_refused;
    if (is_refused)
        return;
    if (kernel->function->has_simd)
        sb_report_unchecked(session->report, "Races among the lanes of a simd loop in %s.", kernel->name);
    note_uncertain_fusing(session, kernel);
    note_arrays(session, request);
    note_how_built(session, kernel);

    if (request->cooperative) {
        work.workspace = sb_need(sb_memory_allocate(session->memory, SB_MEMORY_VARIABLE, SB_WORKSPACE_BYTES, NULL));
        work.launch.grid_workspace = work.workspace->address;
    }
    sb_finally(run, end_job, &work);
}

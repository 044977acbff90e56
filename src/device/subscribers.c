#include "device/subscribers.h"

#include "experiments/exact_run.h"

static bool involves_device(const sb_host_event *event)
{
    return event->kind == SB_HOST_TRANSFER && (event->transfer->to || event->transfer->from);
}

static void notify_experiments(void *self, const sb_host_event *event)
{
    const sb_session *session = self;
    if (involves_device(event))
        sb_experiments_transfer(session->experiments, event->transfer);
    else if (event->kind == SB_HOST_FREE)
        sb_experiments_freeing(session->experiments, event->allocation);
    else if (event->kind == SB_HOST_WRITE)
        sb_experiments_writing(session->experiments, event->allocation, event->step);
    else if (event->kind == SB_HOST_END_CONTEXT || (event->kind == SB_HOST_EXIT && session->progress->launches))
        sb_experiments_review(session->experiments);
}

// The second run of `why` saves what the host can see, or else what the kernels have left in memory.
static void notify_recorder(void *self, const sb_host_event *event)
{
    sb_session *session = self;
    sb_recorder *recorder = &session->recorder;
    const sb_allocation *allocation = event->allocation;
    if (involves_device(event) && event->transfer->from && !event->transfer->to) {
        sb_record_bytes(recorder, event->transfer->from, event->transfer->from_offset, event->transfer->size);
        recorder->has_copied_back = true;
    } else if (event->kind == SB_HOST_FREE && allocation->bytes && sb_host_can_write(allocation)) {
        sb_record_bytes(recorder, allocation, 0, allocation->size);
    } else if (event->kind == SB_HOST_END_CONTEXT || event->kind == SB_HOST_EXIT) {
        for (uint32_t i = 0; (allocation = sb_memory_at(session->memory, i)); i++)
            if (allocation->bytes && allocation->kind != SB_MEMORY_REGISTERED &&
                (sb_host_can_write(allocation) || (!recorder->has_copied_back && session->settings.expect)))
                sb_record_bytes(recorder, allocation, 0, allocation->size);
    }
}

static void notify_exact_run(void *self, const sb_host_event *event)
{
    const sb_session *session = self;
    sb_exact *exact = session->exact;
    bool is_launch = event->kind == SB_HOST_LAUNCH || event->kind == SB_HOST_LAUNCH_END;
    if (involves_device(event))
        sb_exact_run_transfer(exact, session->report, event->transfer);
    else if (event->kind == SB_HOST_FREE)
        sb_exact_run_transfer(exact, session->report,
                              &(sb_transfer){event->allocation, .size = event->allocation->size});
    else if (is_launch && event->info->is_trusted)
        sb_exact_run_settle_arguments(exact, session->report, event->info->launch);
    else if (is_launch)
        sb_exact_run_settle(exact, session->report, session->memory);
    if (event->kind == SB_HOST_LAUNCH_END && !event->info->is_trusted)
        sb_note_exact_limits(exact, sb_exact_tally_of(exact), session->report, event->info);
}

void sb_add_subscribers(sb_session *session)
{
    const sb_settings *settings = &session->settings;
    if (settings->command == SB_COMMAND_RUN && settings->arithmetic == SB_AS_GPU)
        return;
    if (settings->logs_operations) {
        session->graph = sb_value_graph_new(settings->folder);
        sb_subscribe(session, (sb_host_observer){session->graph, sb_value_graph_notify});
        session->recorder = sb_recorder_for(settings, session->report);
        sb_subscribe(session, (sb_host_observer){session, notify_recorder});
        return;
    }
    session->faults = sb_faults_new(session->report);
    sb_subscribe(session, (sb_host_observer){session->faults, sb_faults_notify});
    if (settings->command != SB_COMMAND_RUN) {
        session->experiments = sb_experiments_new(settings, session->memory, session->report, session->threads);
        sb_subscribe(session, (sb_host_observer){session, notify_experiments});
    } else if (settings->arithmetic == SB_AS_EXACT) {
        session->exact = sb_exact_new(settings->bits, true);
        sb_subscribe(session, (sb_host_observer){session, notify_exact_run});
    }
}

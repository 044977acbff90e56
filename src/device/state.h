// What a session holds.
#pragma once

#include "analysis/checks.h"
#include "analysis/values/exact.h"
#include "analysis/values/graph.h"
#include "device/budget.h"
#include "experiments/downloads.h"
#include "experiments/experiments.h"

struct sb_session {
    sb_settings settings;
    sb_memory *memory;
    sb_report *report;
    char *report_path; // NULL without a folder
    sb_progress *progress;
    sb_progress private_progress; // for when there is no command to share one with
    sb_image *images;
    sb_map names; // that kernels have been given
    sb_arena arena;
    SB_LIST(sb_host_observer) subscribers;
    sb_faults *faults;           // NULL in a plain run
    sb_experiments *experiments; // for `why` and `trace`
    sb_exact *exact;             // for `run --as exact`
    sb_value_graph *graph;       // for the second run of `why`
    sb_recorder recorder;        // for the second run of `why`
    sb_budget budget;
    unsigned threads;
    uint64_t refusals;
    bool has_recorded; // for --capture

    // As a real card's mirror.
    bool was_cut_short; // the latest replay
    bool has_failed;    // and the report says so
    uint64_t compared_launches, matching_launches;

    // What kernels have printed. A card shows it at the next launch, copy or wait.
    FILE *output;
    char *printed;
    size_t printed_size;
};

// Subscribers get each event in the order in which they subscribed. These two raise.
static inline void sb_subscribe(sb_session *session, sb_host_observer observer)
{
    SB_PUSH(&session->arena, session->subscribers, observer);
}

static inline void sb_publish(const sb_session *session, const sb_host_event *event)
{
    SB_EACH (subscriber, session->subscribers)
        subscriber->notify(subscriber->self, event);
}

// As sb_publish, but a failure goes to the report.
sb_result_code sb_session_publish(sb_session *session, sb_host_event event);

// Brings the report on disk up to date.
void sb_session_save(sb_session *session);

// Runs an entry point's work under sb_protect. A failure is samebits's own, so the report leads with it.
sb_result_code sb_session_attempt(sb_session *session, void (*work)(void *context), void *context, sb_error *error);

#include "device/host_data.h"

#include "analysis/common/check.h"
#include "device/state.h"

typedef struct delivery {
    sb_session *session;
    sb_host_event event;
} delivery;

static void deliver(void *context)
{
    const delivery *work = context;
    sb_publish(work->session, &work->event);
}

static bool is_explaining(const sb_session *session)
{
    return session->settings.command == SB_COMMAND_WHY;
}

static void publish(sb_session *session, sb_host_event event)
{
    event.launches = session->progress->launches;
    if (is_explaining(session))
        sb_session_attempt(session, deliver, &(delivery){session, event}, NULL);
}

void sb_session_note_copy(sb_session *session, const sb_host_copy *copy)
{
    publish(session, (sb_host_event){SB_HOST_COPY, sb_session_find(session, copy->address), .copy = copy});
}

void sb_session_note_comparison(sb_session *session, sb_host_comparison comparison)
{
    publish(session, (sb_host_event){SB_HOST_COMPARISON, .comparison = &comparison});
}

void sb_session_note_output(sb_session *session, sb_place place, const void *host, size_t size)
{
    publish(session,
            (sb_host_event){SB_HOST_OUTPUT, .copy = &(sb_host_copy){.host = host, .size = size, .place = place}});
}

void sb_session_report_before_launch(sb_session *session, sb_finding *finding)
{
    finding->weight = sb_fault_weight(finding->cause, session->progress->launches + 1);
    sb_report_add(session->report, finding);
    sb_session_save(session);
}

bool sb_session_has_undelivered(const sb_session *session)
{
    return is_explaining(session) && sb_faults_has_undelivered(session->faults);
}

// Tells a session what the host does with its data. As with the rest of a session, nothing here raises.
#pragma once

#include "analysis/common/host_data.h"
#include "device/session.h"
#include "report/finding.h"

void sb_session_note_copy(sb_session *session, const sb_host_copy *copy);
void sb_session_note_comparison(sb_session *session, sb_host_comparison comparison);
void sb_session_note_output(sb_session *session, sb_place place, const void *host, size_t size);

// Reports a fault of the launch that comes next, and gives it that launch's weight.
void sb_session_report_before_launch(sb_session *session, sb_finding *finding);

// As sb_faults_has_undelivered.
bool sb_session_has_undelivered(const sb_session *session);

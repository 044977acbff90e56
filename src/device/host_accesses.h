// The session's side of following the host's own loads and stores. As with the rest of a session, nothing here raises.
#pragma once

#include "analysis/common/guarded.h"
#include "device/session.h"

// The program's own code has run since the last call, and may have stored to managed memory.
void sb_session_host_has_run(sb_session *session);

void sb_session_request_guards(sb_session *session, sb_guard_request *request);

// The host is about to load or store the byte at `address`, in a span of the latest request. A span that cannot be
// guarded because it is unwritten is passed as stored to. The checks do not ask for that span again.
void sb_session_host_access(sb_session *session, const sb_guarded *span, uint64_t address, bool is_store,
                            sb_place place);

// Every gap that has been listed is a fault at the process's exit, unless this has said that it was filled.
void sb_session_settle_gap(sb_session *session, void *owner, bool is_filled);

// Beside a real card: a copy or a fill, at the end of SB_CARD_TIMELINE, will read or write memory that the host shares.
void sb_session_card_transfer(sb_session *session, const sb_allocation *allocation, uint64_t address, size_t size,
                              bool is_store, sb_place place);

#include "device/host_accesses.h"

#include "device/state.h"

void sb_session_host_has_run(sb_session *session)
{
    sb_session_publish(session, (sb_host_event){SB_HOST_HAS_RUN});
}

void sb_session_request_guards(sb_session *session, sb_guard_request *request)
{
    sb_session_publish(session, (sb_host_event){SB_HOST_REQUEST_GUARDS, .request = request});
}

void sb_session_host_access(sb_session *session, const sb_guarded *span, uint64_t address, bool is_store,
                            sb_place place)
{
    const sb_allocation *allocation = sb_memory_find(session->memory, address);
    if (allocation)
        sb_session_publish(session, (sb_host_event){is_store ? SB_HOST_STORE : SB_HOST_LOAD, allocation,
                                                    .origin.place = place, .span = span, .address = address});
}

void sb_session_settle_gap(sb_session *session, void *owner, bool is_filled)
{
    sb_session_publish(session, (sb_host_event){is_filled ? SB_HOST_GAP_FILLED : SB_HOST_GAP_LEFT, .gap = owner});
}

void sb_session_card_transfer(sb_session *session, const sb_allocation *allocation, uint64_t address, size_t size,
                              bool is_store, sb_place place)
{
    sb_transfer transfer = {.size = size, .place = place, .timeline = SB_CARD_TIMELINE};
    *(is_store ? &transfer.pinned_to : &transfer.pinned_from) = allocation;
    transfer.to_offset = transfer.from_offset = address - allocation->address;
    sb_session_publish(session, (sb_host_event){SB_HOST_CARD_TRANSFER, .transfer = &transfer});
}

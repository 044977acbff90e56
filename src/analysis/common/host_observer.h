// The events of the host's side of a program, for whoever subscribes to the session. engine/observer.h has the events
// within a launch.
#pragma once

#include "analysis/common/guarded.h"
#include "analysis/common/launch_info.h"

// A copy or a fill of at least one byte.
typedef struct sb_transfer {
    const sb_allocation *to, *from; // NULL for an end in the host's memory; a fill has no `from`
    size_t to_offset, from_offset, size;
    sb_place place;
    sb_timeline timeline;
    const sb_allocation *pinned_to, *pinned_from; // an end in the host's memory that the device can reach too
    bool is_fill;
    const void *host_to, *host_from; // the address of an end in the host's memory; beside a real card, only the first
    sb_type type;                    // of the elements at the device's end, once a launch has declared it
} sb_transfer;

// Each comment begins with the fields of sb_host_event that are set.
typedef enum sb_host_event_kind {
    SB_HOST_ALLOCATE, // allocation
    SB_HOST_FREE,     // allocation, which still has its contents
    SB_HOST_TRANSFER, // transfer: before a copy from the device to the host, and after any other

    // These three come only under `why`, with the count of `launches` so far. See analysis/common/host_data.h.
    SB_HOST_COPY,       // copy, and the allocation at its device end if the session has that
    SB_HOST_COMPARISON, // comparison
    SB_HOST_OUTPUT,     // copy: its host end is what the program prints or saves

    SB_HOST_LAUNCH,     // info: before the kernel runs
    SB_HOST_WRITE,      // info, allocation, step: before the launch first writes to the allocation; may be repeated
    SB_HOST_LAUNCH_END, // info, outcome: after the launch has been checked and explained
    // allocation: blocks or launches that no check saw may have written any of it
    SB_HOST_UNOBSERVED_WRITE,

    SB_HOST_ORDER, // earlier, origin: from now on origin.timeline follows all that `earlier` has seen, as after a wait
    SB_HOST_RESTART, // origin: its timeline forgets what it has seen, as an event does that is recorded again
    // allocation, origin: the points in stream order between which the allocation may be used
    SB_HOST_BEGIN_LIFETIME,
    SB_HOST_END_LIFETIME,
    SB_HOST_REUSE, // allocation, previous: a card's memory pool would give the first the memory of the second

    // The host's own accesses, which only `why` follows; see device/host_accesses.h.
    SB_HOST_HAS_RUN,
    SB_HOST_REQUEST_GUARDS, // request
    SB_HOST_LOAD,           // allocation, span, address, origin; likewise the next
    SB_HOST_STORE,
    SB_HOST_GAP_FILLED, // gap; likewise the next
    SB_HOST_GAP_LEFT,
    SB_HOST_CARD_TRANSFER, // transfer, with only its pinned end

    SB_HOST_END_CONTEXT, // before a context ends, and takes with it results that the host may not have seen
    SB_HOST_EXIT,        // the process is ending

    // An observer must not raise on these two.
    SB_HOST_STOPPED, // a launch stopped part of the way, and CUDA refuses the work that was to follow it
    // may_recur: samebits could not do something that the program asked for, so memory holds other values than it would
    // on a card. If it may recur, later work may fail with no event, as the launches of a module that did not load do.
    SB_HOST_SKIPPED,
} sb_host_event_kind;

typedef struct sb_host_event {
    sb_host_event_kind kind;
    const sb_allocation *allocation, *previous;
    sb_origin origin;
    sb_timeline earlier;
    const sb_transfer *transfer;
    const sb_launch_info *info;
    const sb_step *step;
    const sb_outcome *outcome;
    bool may_recur;
    const struct sb_host_copy *copy;
    const struct sb_host_comparison *comparison;
    uint64_t launches;
    sb_guard_request *request;
    const sb_guarded *span;
    uint64_t address;
    const void *gap; // its owner
} sb_host_event;

// `notify` may raise, which puts an error in the report and keeps the event from later subscribers.
typedef struct sb_host_observer {
    void *self;
    void (*notify)(void *self, const sb_host_event *event);
} sb_host_observer;

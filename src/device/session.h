// The modelled device, as the CUDA stand-ins see it: memory, modules and launches, run and explained as the settings
// ask. Work is done by the time a call returns. One call at a time: the caller holds the lock. Nothing here raises.
#pragma once

#include "analysis/common/host_observer.h"
#include "base/settings.h"
#include "kernels/request.h"
#include "report/cause.h"

sb_session *sb_session_open(const sb_settings *settings, sb_error *error);

// Completes and saves the report when the process ends. The session stays usable, since other exit handlers may follow.
void sb_session_finish(sb_session *session);
void sb_session_close(sb_session *session);

// Adds an observer of the host's events, after the session's own.
void sb_session_subscribe(sb_session *session, sb_host_observer observer);

// Precedes the end of a context, which takes with it results that the host may never have seen.
void sb_session_review(sb_session *session);

// Records why samebits cannot do its job (a call that it cannot serve, a module with no PTX): the status becomes 2.
void sb_session_refuse(sb_session *session, sb_place place, const char *message);
void sb_session_unchecked(sb_session *session, const char *message);

// A copy or a fill (`transfer`), a free (`out-of-bounds`) or a launch that CUDA refuses.
typedef struct sb_refusal {
    sb_cause cause;
    sb_place place, allocated_at;
    const char *message, *explanation;
    uint64_t destination; // which then counts as written, so that its readers are not blamed too; or 0
} sb_refusal;

void sb_session_report_refusal(sb_session *session, const sb_refusal *refusal);

// Records that the program has launched a kernel that only a real card can run.
void sb_session_needs_card(sb_session *session);

// From now on, `later` follows all that `earlier` has seen: an event's record, a stream's wait, the host's synchronize.
void sb_session_order(sb_session *session, sb_timeline earlier, sb_timeline later);

// The timeline forgets all that it has seen: for an event that is recorded again, or a number that is reused.
void sb_session_restart(sb_session *session, sb_timeline timeline);

// The points in stream order between which a live allocation may be used. They neither allocate nor free.
void sb_session_begin_lifetime(sb_session *session, uint64_t address, sb_origin origin);
void sb_session_end_lifetime(sb_session *session, uint64_t address, sb_origin origin);

// A card's memory pool would give `heir` the memory at `address`. Both allocations are live.
void sb_session_hand_over(sb_session *session, uint64_t address, uint64_t heir);

// Memory. `lent` is as for sb_memory_allocate. A range that is not within one allocation gives SB_INVALID.
const sb_allocation *sb_session_allocate(sb_session *session, sb_memory_kind kind, size_t size, void *lent,
                                         sb_place place);
// As sb_memory_place.
const sb_allocation *sb_session_place(sb_session *session, sb_memory_kind kind, uint64_t address, size_t size,
                                      sb_place place);
sb_result_code sb_session_free(sb_session *session, uint64_t address, sb_place place);
const sb_allocation *sb_session_find(sb_session *session, uint64_t address);
// As sb_memory_nearest.
const sb_allocation *sb_session_nearest(sb_session *session, uint64_t address);
sb_result_code sb_session_write(sb_session *session, uint64_t to, const void *from, size_t size, sb_origin origin);
sb_result_code sb_session_read(sb_session *session, void *to, uint64_t from, size_t size, sb_origin origin);
sb_result_code sb_session_copy(sb_session *session, uint64_t to, uint64_t from, size_t size, sb_origin origin);
// Within the host's memory, which may be pinned.
sb_result_code sb_session_move(sb_session *session, void *to, const void *from, size_t size, sb_origin origin);
// `count` copies of the low `width` (1, 2 or 4) bytes of `value`.
sb_result_code sb_session_fill(sb_session *session, uint64_t to, uint32_t value, unsigned width, size_t count,
                               sb_origin origin);

// The most that kernels can get from malloc; and the end of all that they have got, as when their context ends.
void sb_session_limit_heap(sb_session *session, size_t limit);
void sb_session_empty_heap(sb_session *session, sb_place place);

// A failure is also recorded in the report.
sb_image *sb_session_load(sb_session *session, const sb_sources *sources, sb_error *error);
void sb_session_unload(sb_session *session, sb_image *image);

typedef struct sb_kernel_facts {
    const sb_function *function; // its name, parameters and thread bounds; see sb_parameter_offset
    uint32_t parameter_size, shared_size, local_size, constant_size;
    int target;
    bool uses_heap;
} sb_kernel_facts;

// Fails, and records it in the report, if the kernel needs what samebits does not support.
sb_result_code sb_kernel_describe(sb_session *session, sb_kernel *kernel, sb_kernel_facts *facts, sb_error *error);

// For each thread, as ptxas counts them; 0 if it cannot be asked.
unsigned sb_kernel_registers(sb_session *session, sb_kernel *kernel);

// SB_LAUNCH_REFUSED if the card would refuse its shape; the statuses after that one are CUDA's sticky errors.
sb_result_code sb_session_launch(sb_session *session, const sb_request *request, sb_error *error);

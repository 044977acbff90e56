// A session as the mirror of a real card, whose allocations it holds at the card's addresses. The card runs every
// launch, and the session replays the chosen ones. As with the rest of a session, nothing here raises.
#pragma once

#include "device/session.h"

// Whether --kernel lets this one be explained. `name` is the user's for it, or NULL.
bool sb_mirror_is_named(const sb_session *session, const char *entry, const char *name);

// Decides on the next launch by --launch and the budget, and counts it if the answer is no. `chosen` is the kernel's
// own count, which starts at 0. After a yes comes sb_mirror_replay or sb_mirror_pass.
bool sb_mirror_wants(sb_session *session, bool is_named, uint64_t *chosen);

// Counts a launch that cannot be replayed after all. `reason` ends the sentence "... was not captured, because", or is
// NULL if the report has said enough.
void sb_mirror_pass(sb_session *session, const char *kernel, const char *reason);

// The reason why the card's memory is not enough to replay this kernel, or NULL. It must have been described.
const char *sb_mirror_obstacle(const sb_kernel *kernel);

// Copies in what the card holds. The versions of memory that the experiments keep are reset only where it differs from
// the mirror's. If `is_unobserved`, work that was not replayed may have written any of it.
void sb_mirror_update(sb_session *session, const sb_allocation *allocation, const uint8_t *bytes, bool is_unobserved);

typedef enum sb_replayed { SB_REPLAYED_NONE, SB_REPLAYED_PART, SB_REPLAYED_WHOLE } sb_replayed;

sb_replayed sb_mirror_replay(sb_session *session, const sb_request *request);

// After a whole replay: whether the card has left the same in this allocation. If not, the report says so.
bool sb_mirror_compare(sb_session *session, sb_kernel *kernel, const sb_allocation *allocation, const uint8_t *bytes);
void sb_mirror_compared(sb_session *session, bool is_same);

// After a whole replay: the card refused the launch, or stopped it, with CUDA's error of this name.
void sb_mirror_refused(sb_session *session, const sb_request *request, const char *error);
void sb_mirror_stopped(sb_session *session, const sb_kernel *kernel, const char *error);

// The card has stopped some launch, whether or not it was replayed.
void sb_mirror_failed(sb_session *session, const char *error);

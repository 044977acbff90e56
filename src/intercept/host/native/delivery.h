// Holds findings back until the lock is released, since the driver takes its own lock to receive them, and calls this
// library while it holds that.
#pragma once

#include "intercept/host/native/meeting.h"

// `described` lacks its shape and values. The caller holds the lock.
void sb_queue_pair(const sb_pair *described, const sb_elements *elements, bool has_gpu_side);

// For samebits_host_output. The caller holds the lock.
void sb_queue_output(sb_place place, uint64_t address, uint64_t size);

// The caller does not hold the lock.
void sb_deliver(void);

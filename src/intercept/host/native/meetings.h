// Finds where the program subtracts, divides or compares a GPU value and a CPU value, and what its tests make of the
// difference. A probe that has done either for many elements is watched, so that it sees the rest of them once its
// loop is no longer traced. The caller holds the lock.
#pragma once

#include "intercept/host/native/meeting.h"
#include "intercept/host/native/probes.h"

// The result's tag if these two meet, and otherwise one with no meeting.
sb_tag sb_subtract_values(sb_probe *probe, bool is_ratio, sb_tagged first, sb_tagged second);
void sb_compare_values(sb_probe *probe, sb_tagged first, sb_tagged second, unsigned lane);

// As memcmp does.
void sb_compare_memory(sb_probe *probe, uint64_t first, uint64_t second, uint64_t size);

// These do nothing unless the value derives from a difference. The second is for one that is printed or maximised.
void sb_note_magnitude(sb_tag tag);
void sb_note_use(sb_tag tag);

// Whether this value of the GPU's is, or comes from, part of a pair.
bool sb_has_met(sb_tag tag);

// Queues the pairs so far (delivery.h).
void sb_end_meetings(void);

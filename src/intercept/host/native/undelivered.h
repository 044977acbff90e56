// A result that was never copied back leaves no value of the GPU's on the host. So once a kernel has run, the first few
// values that each line holds against each other are kept, for the check of transfers to look for on the device. The
// caller holds the lock.
#pragma once

#include "comparison/pair.h"
#include "intercept/host/native/probes.h"
#include "intercept/host/native/tag.h"

void sb_note_launch(void);
bool sb_has_launched(void);

// Neither side is the GPU's.
void sb_note_host_values(sb_probe *probe, sb_pairing pairing, const sb_tagged sides[2]);

// Most subtractions are arithmetic. One is a comparison if the program tests or prints the difference, or takes its
// magnitude, and does not store it over an operand. The first of these gives the difference's `host_line`, or 0.
uint16_t sb_host_line_of(const sb_probe *probe);
void sb_note_host_use(sb_tag tag);
void sb_note_host_store(sb_tag tag, uint64_t address);

// Queues what has been kept (delivery.h).
void sb_end_host_values(void);

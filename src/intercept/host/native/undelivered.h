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

// Queues what has been kept (delivery.h).
void sb_end_host_values(void);

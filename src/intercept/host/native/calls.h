// Carries tags through calls of the functions in frontend/assembly/callees.h. The caller holds the lock.
#pragma once

#include "intercept/host/native/machine.h"
#include "intercept/host/native/probes.h"

// `probe` is the call's in both. The second follows the first in the same thread, if at all.
void sb_flow_into_call(sb_probe *probe, const sb_call *call, sb_machine machine);
void sb_flow_out_of_call(sb_probe *probe, const sb_call *call, sb_machine machine);

// Queues every pair so far (delivery.h), as the process may be about to end.
void sb_conclude(void);

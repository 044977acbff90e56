// Logs the operations of native CPU code in the second run. These take the lock when they need it.
#pragma once

#include "intercept/host/native/machine.h"
#include "intercept/host/native/probes.h"

bool sb_is_logged(const sb_host_instruction *instruction);

void sb_log_execution(sb_probe *probe, const sb_execution *execution);
// `probe` is the call's, and `machine` holds what the call returned.
void sb_log_call(sb_probe *probe, const sb_call *call, sb_machine machine);

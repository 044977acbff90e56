// Reads the numbers from a call that prints, for printed.h. The caller holds the lock.
#pragma once

#include "frontend/assembly/callees.h"
#include "intercept/host/native/machine.h"
#include "intercept/host/native/probes.h"

// Before the call. It does nothing for a function that does not print.
void sb_read_output(sb_probe *probe, const sb_callee *callee, const sb_call *arguments, sb_machine machine);

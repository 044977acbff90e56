// Carries tags through the instructions that are traced, and shows meetings.h those that hold two values together. The
// caller holds the lock.
#pragma once

#include "intercept/host/native/machine.h"
#include "intercept/host/native/probes.h"

// Before the instruction runs, and once its result is known, if it has one.
void sb_flow_before(sb_probe *probe, const sb_execution *execution);
void sb_flow_after(sb_probe *probe, const sb_execution *execution);

// In place of those two, for a watched probe in a block that is not traced.
void sb_flow_untraced(sb_probe *probe, const sb_execution *execution);

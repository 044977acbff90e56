// Runs a launch that has no program around it.
#pragma once

#include "device/capture.h"
#include "device/session.h"

// Places the buffers, loads the module and launches; what the kernel left can then be read from the session. Returns
// false if the launch could not be attempted, and the report then says why.
bool sb_standalone_run(sb_session *session, const sb_standalone *launch);

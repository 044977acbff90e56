// --capture: saves a launch before it runs. A capture gets attached to public bug reports, so it holds only the code
// that the kernel can reach, the bytes that the launch reads, and the source lines that a finding could show.
#pragma once

#include "device/state.h"

// Does nothing if any process of the program has saved one. `launch` is NULL if the card would refuse it. Raises.
void sb_record_launch(sb_session *session, const sb_request *request, const sb_launch *launch);

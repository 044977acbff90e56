// One launch, from the check of its shape to its explanation.
#pragma once

#include "device/state.h"

// Raises if samebits cannot do its job; a kernel's own failure is left in `outcome`.
void sb_perform_launch(sb_session *session, const sb_request *request, sb_outcome *outcome);

// Subscribes the checks, the experiments and the exact run to the host's events, as the settings ask.
#pragma once

#include "device/state.h"

// Raises.
void sb_add_subscribers(sb_session *session);

// Saves a launch for --capture.
#pragma once

#include "explain/state.h"

// Precedes a chosen launch, and saves it if no process of the program has saved one yet. Raises.
void sb_record_launch(sb_session *session, const sb_request *request);

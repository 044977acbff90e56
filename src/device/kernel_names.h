// Gives each kernel a name that no other kernel of the process has, since findings are merged by it.
#pragma once

#include "device/state.h"

// Sets the kernel's `name` at its first launch, and tells the report where it is defined and launched. Raises.
void sb_name_kernel(sb_session *session, const sb_request *request);

// Whether --kernel chooses it.
bool sb_is_chosen_kernel(const sb_settings *settings, const sb_kernel *kernel);

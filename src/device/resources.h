// A card's limits on registers, heap and stack. All of these raise.
#pragma once

#include "device/state.h"
#include "engine/memory.h"

// The registers that ptxas gives each of the kernel's threads, or 0 if it cannot be asked.
unsigned sb_registers_of(sb_kernel *kernel);

// Fails with SB_LAUNCH_REFUSED, and reports it, if a block needs more registers than there are.
sb_result_code sb_check_registers(sb_session *session, const sb_request *request, sb_error *error);

// After a launch, reports what may happen differently on a card. `before` is the heap as the launch found it.
void sb_note_heap_and_stack(sb_session *session, const sb_kernel *kernel, sb_heap before);

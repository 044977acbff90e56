// The types of what the host passes to a launch or a copy: from the Python hook, or from the debugging information of
// the caller. The relay shares this. The caller holds the lock.
#pragma once

#include "analysis/common/host_data.h"
#include "ptx/ir.h"

// Describes the arguments that the call at `place` passes by `pointers`, or returns NULL. The description lasts until
// the next call of this, and until then sb_passed_for finds it by the buffer that they are packed into.
const sb_passed *sb_note_passed(const sb_function *kernel, void *const *pointers, const void *packed, sb_place place);
const sb_passed *sb_passed_for(const void *packed);

// The type of the numbers at this address, if the variables that hold it or point to it agree on one. `place` is the
// line of the copy.
sb_host_type sb_type_of_host_array(const void *address, sb_place place);

// The tag of an operation's result.
#pragma once

#include "frontend/assembly/probe.h"
#include "intercept/host/native/tag.h"

// A unary operation has a literal as its second operand. The caller holds the lock.
sb_tag sb_derive(sb_action action, sb_lane_type type, sb_tag first, sb_tag second);

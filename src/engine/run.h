// Hands a launch's blocks to workers, and starts more workers once an unobserved launch has proved long enough to be
// worth them.
#pragma once

#include "engine/engine.h"

// The first failure sets `failed` and is put in `outcome`. Whoever else sets it interrupts the run.
void sb_run_grid(const sb_launch *launch, sb_outcome *outcome, atomic_bool *failed);

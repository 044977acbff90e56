// Runs a launch's blocks, all with the same observers.
#pragma once

#include "engine/engine.h"

// The first failure sets `failed` and is put in `outcome`. Whoever else sets it stops the run, and leaves no error
// there.
void sb_run_grid(const sb_launch *launch, sb_outcome *outcome, atomic_bool *failed);

// Tells a kernel that multiplies its threads' values together from one that adds them.
#pragma once

#include "engine/engine.h"

// Whether it multiplies by what another thread hands it and hands the product on, and does nothing like that with sums.
bool sb_multiplies_across_threads(const sb_program *program);

// NVIDIA's device runtime, which Numba links for a grid's barrier, leaves that barrier to the driver.
#pragma once

#include "base/text.h"

// The PTX that defines the barrier's functions if `text` calls them; otherwise an empty slice.
sb_slice sb_grid_sync_for(sb_slice text);

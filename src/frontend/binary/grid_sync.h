// NVIDIA's device runtime, which Numba links for a grid's barrier, leaves that barrier to the driver.
#pragma once

#include "base/text.h"

// The PTX that defines what `text` needs of it, or no bytes if it needs nothing.
sb_slice sb_grid_sync_for(sb_slice text);

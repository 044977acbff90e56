// Takes two stored arrays of one shape through a tally, reading each once, whatever their types and orders.
#pragma once

#include "arrays/stored.h"
#include "arrays/tally.h"

// Whether the two put some element in different places.
bool sb_orders_differ(const sb_layout *one, const sb_layout *other);

// Indices are places in the first array's file. Raises.
void sb_walk_arrays(sb_arena *arena, sb_stored arrays[2], sb_tally *tally);

// Tells the atomic totals in an allocation from the array beside them. A total is far larger than its terms, and may
// have another type, so a difference in either is misjudged if the two are measured as one array.
#pragma once

#include "experiments/snapshot.h"

// The launch's outputs, cut where totals begin and end. It replays the launch if that has atomic additions. Raises.
sb_span_list sb_outputs_apart_from_totals(sb_snapshot *snapshot);

// Decides whether rounding accounts for the gap between the two sides of a pair.
#pragma once

#include "comparison/evidence.h"

typedef enum sb_reach {
    SB_REACH_REPRODUCED, // with a CPU's arithmetic, the kernels give the CPU result
    SB_REACH_WITHIN,     // the gap is of the size that rounding has been seen to give
    SB_REACH_DOUBTFUL,   // each element is within rounding's reach, but a slip could hide there
    SB_REACH_BEYOND,
} sb_reach;

enum { SB_MOST_NAMED = 5 };

typedef struct sb_weighed_gap {
    sb_reach reach;
    const sb_download *download; // as in sb_evidence
    sb_alignment alignment;      // likewise
    uint32_t causes;             // likewise
    double gap, scale;           // the largest difference, and the largest finite CPU value
    double rounding;             // the most that rounding accounts for in any element
    bool is_small;               // the two sides share half their digits or more
    bool is_measured;     // the rounding of the elements that are out of reach was measured, and not just assumed
    bool may_be_narrowed; // the GPU rounds to a narrow type what it reads, and the CPU keeps, in a wider one
    uint64_t beyond;      // elements out of rounding's reach
    uint64_t named[SB_MOST_NAMED]; // the first of those
} sb_weighed_gap;

// `again` holds the GPU's side as the second run gave it, or is NULL. Raises.
sb_weighed_gap sb_weigh_gap(const sb_downloads *downloads, const sb_pair *pair, sb_alignment alignment,
                            const double *again);

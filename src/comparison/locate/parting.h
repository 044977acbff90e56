// Finds the first site whose values the CPU code never computes, and which lead to a wrong result.
//
// A right port also has such values, where it groups a sum otherwise or keeps a temporary that the CPU code lacks. But
// those rejoin: something that depends on them is one of the CPU's values again.
#pragma once

#include "comparison/locate/results.h"

enum { SB_MOST_SAMPLES = 64 };

// Operations of one site in one launch, at which the two programs part.
typedef struct sb_parting {
    uint32_t nodes[SB_MOST_SAMPLES], count; // none if the programs were not seen to part
} sb_parting;

// Where to work back from.
typedef enum sb_evidence {
    SB_FROM_WRONG_RESULTS,
    SB_FROM_ALL_STORES, // for results that the graph does not reach, or that pass through the host
    SB_FROM_COMPARISONS,
} sb_evidence;

// A value rejoins within a few launches or not at all, which keeps one false match from clearing a whole history.
enum { SB_LAUNCHES_TO_REJOIN = 4 };

// Raises.
sb_parting sb_find_parting(const sb_matches *matches, const sb_results *results, sb_evidence evidence,
                           unsigned launches_to_rejoin);

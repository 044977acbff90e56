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
    bool has_data;                          // they depend on a load
    bool has_rejoined;                      // some other values of their site do
} sb_parting;

// Where to work back from.
typedef enum sb_evidence {
    SB_FROM_WRONG_RESULTS,
    SB_FROM_ALL_STORES, // for results that the graph does not reach, or that pass through the host
    SB_FROM_COMPARISONS,
} sb_evidence;

typedef struct sb_search_rules {
    sb_evidence evidence;
    bool is_local;   // a value must rejoin within its own launch
    bool needs_data; // pass over values that depend on no load
} sb_search_rules;

// Raises.
sb_parting sb_find_parting(const sb_matches *matches, const sb_results *results, sb_search_rules rules);

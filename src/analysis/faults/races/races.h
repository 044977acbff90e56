// Watches a launch for conflicting accesses to global or shared memory that nothing orders. Which thread got a lock or
// a ticket first is chance, so a launch that relied on that order is replayed in other orders.
#pragma once

#include "analysis/faults/races/accesses.h"

typedef struct sb_races {
    sb_ordering ordering; // first, so that the two share the observer's `self`
    sb_observer observer;
    sb_checker *checker;
    sb_marks marks;
    sb_conflicts conflicts;
    sb_accesses accesses;
    sb_overlay before;            // the memory that the launch started from, if it may have to be replayed
    uint64_t events, most_events; // a replay ends at this many accesses
    bool is_explained;            // by a barrier that failed, which is reported in place of the race
} sb_races;

extern const sb_check sb_race_check;

// Judges pairs of accesses that nothing orders, tallies those that are races, and words the finding.
#pragma once

#include "analysis/faults/races/callers.h"
#include "analysis/faults/races/ordering.h"
#include "analysis/faults/races/roles.h"

typedef struct sb_conflict {
    sb_mark earlier, later;
    sb_distance distance;
    bool is_shared;
    sb_access_names names;
} sb_conflict;

// What is known of one step that accesses memory.
typedef struct sb_access_site {
    uint64_t accesses;
    uint64_t races, lost; // counted where it is the later access
    sb_conflict *race;    // the one between the most distant threads
    bool raced;           // as the earlier access or the later
    bool is_known;        // the rest is worked out when first needed
    bool updates, is_in_library;
    sb_claim claim;
    bool is_in_header; // of a library, even if inlined into the user's code
} sb_access_site;

typedef struct sb_conflicts {
    sb_checker *checker;
    const sb_ordering *ordering;
    sb_roles roles;
    sb_access_site *sites; // by step
    const char *order;     // in which a replay runs its threads; NULL in the watched run
    sb_conflict *benign;
    sb_callers callers;
    bool any;
    bool has_doubt;        // a framework's own kernel has raced, perhaps on purpose
    bool has_shared_claim; // several threads have made one claim
    bool has_polls;        // some load has been volatile or atomic
    bool relies_on_flags;  // to order two accesses, one of them the user's
} sb_conflicts;

// Whether the current access and an earlier one are morally strong, in PTX's term, and so need no order.
bool sb_conflicts_are_strong(sb_conflicts *conflicts, const sb_viewpoint *view, sb_mark earlier);

// sb_ordered_by_flags, for accesses that would otherwise race.
bool sb_conflicts_ordered_by_flags(sb_conflicts *conflicts, const sb_viewpoint *view, unsigned lane, sb_mark earlier);

// One lane's access, now, against an earlier one that is not ordered before it. Returns whether they race.
bool sb_conflicts_judge(sb_conflicts *conflicts, const sb_viewpoint *view, const sb_access *access, unsigned lane,
                        sb_mark earlier);

// For a store of the value that `earlier` stored. Returns whether nothing orders the two, and that is harmless.
bool sb_conflicts_are_benign(sb_conflicts *conflicts, const sb_viewpoint *view, const sb_access *access, unsigned lane,
                             sb_mark earlier);

// Counts the updates that are lost because lanes of one racing store overwrite each other.
void sb_conflicts_count_lost(sb_conflicts *conflicts, const sb_access *access);

// Whether a barrier between the two accesses would mend a race.
bool sb_conflict_wants_barrier(sb_conflicts *conflicts, const sb_conflict *race);

// The race that matters most, or NULL; and its report, or that of a benign one.
const sb_conflict *sb_conflicts_worst(sb_conflicts *conflicts);
void sb_conflicts_report(sb_conflicts *conflicts);

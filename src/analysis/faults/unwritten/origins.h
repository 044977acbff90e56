// Where undefined values come from: a read of what nobody wrote, or a shuffle from a lane that is not there.
#pragma once

#include "analysis/faults/unwritten/skipped_store.h"

// What a byte of memory or a register holds. From SB_STATE_ORIGINS up: twice an origin's number, plus
// SB_STATE_COMPUTED if the value has been through arithmetic, as padding that is merely copied around has not.
typedef uint8_t sb_state;
enum { SB_STATE_NEVER_WRITTEN, SB_STATE_WRITTEN, SB_STATE_ORIGINS, SB_STATE_COMPUTED = 1, SB_MOST_ORIGINS = 127 };

typedef enum sb_source_of_undefined {
    SB_FROM_GLOBAL,
    SB_FROM_SHARED,
    SB_FROM_LOCAL,
    SB_FROM_NUMBA_LOCAL,
    SB_FROM_REGISTER,
    SB_FROM_SHUFFLE
} sb_source_of_undefined;

typedef struct sb_undefined {
    const char *kernel; // NULL while the entry is free
    uint64_t launch_number;
    sb_place place, allocated_at;
    sb_source_of_undefined source;
    sb_access_names names; // for a shuffle, `element` describes the lane
    sb_name thread;
    sb_skipped_store skipped; // that would have written the memory
    const char *aside;        // a further sentence for the report, or NULL
    bool is_stored;           // in global memory, where it outlasts the launch
    bool is_settled;          // reported or explained, so no longer followed
    const char *use;          // the first that mattered in this launch: "decides a branch"
    sb_place used_at;
} sb_undefined;

// All zeros is empty.
typedef struct sb_undefined_origins {
    sb_undefined items[SB_MOST_ORIGINS];
    unsigned count;
} sb_undefined_origins;

static inline sb_undefined *sb_origin_of(sb_undefined_origins *origins, sb_state state)
{
    return &origins->items[(state - SB_STATE_ORIGINS) / 2];
}

// The state for values from this origin, or from an earlier one like it. SB_STATE_WRITTEN if the table is full.
sb_state sb_origins_add(sb_undefined_origins *origins, sb_checker *checker, sb_undefined origin);

// Reports that a value from `origin` has reached `use`, and settles it.
void sb_origin_report(sb_undefined *origin, sb_report *report, const char *use, sb_place used_at);

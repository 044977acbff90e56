// Causality order across flags and locks, as a graph. A node stands for a set of releases: its own, if it has one, and
// those of the nodes that it points to. Synchronizing adds a few nodes, and a question is a search that nearly always
// ends within a few steps. Vector clocks would instead cost time in proportion to the grid at every acquire.
#pragma once

#include "base/map.h"
#include "engine/step.h"

// The accesses that barriers and warp syncs have ordered before a warp's next one, as times on its block's clock.
typedef struct sb_horizon {
    uint32_t warp;
    uint32_t barrier_time;             // of the last barrier of the whole block
    uint32_t whole_time;               // of the warp's last sync of all lanes
    const uint32_t *warps;             // how far it has seen each warp, by barriers of part of the block; or NULL
    const uint32_t (*lanes)[SB_LANES]; // how far each lane has seen each other; or NULL
} sb_horizon;

// Whether what `thread` of the same block did at `time` lies behind the horizon of any of `lanes`.
static inline bool sb_is_behind(const sb_horizon *horizon, sb_lanes lanes, uint32_t thread, uint32_t time)
{
    if (time < horizon->barrier_time || (horizon->warps && time < horizon->warps[thread / SB_LANES]))
        return true;
    if (thread / SB_LANES != horizon->warp)
        return false;
    bool is_behind = time < horizon->whole_time;
    SB_EACH_LANE (lane, horizon->lanes ? lanes : 0)
        is_behind |= time < horizon->lanes[lane][thread % SB_LANES];
    return is_behind;
}

// The thread and the time of an access.
typedef struct sb_moment {
    uint64_t block;
    uint32_t thread, time;
} sb_moment;

typedef struct sb_fence sb_fence;
typedef struct sb_node sb_node; // NULL is the empty set

// Releases by the scope that they need: those of one block, or those that reach the whole device.
typedef enum sb_reach { SB_NEAR, SB_FAR, SB_REACHES } sb_reach;

// What a read of a flag observes: the last store to it, and the atomics since.
typedef struct sb_sequence sb_sequence;

typedef struct sb_causality {
    sb_arena *arena;
    size_t bytes;
    int64_t allowance; // the nodes that searches may still visit
    bool gave_up;
    uint32_t fence_count;
    uint64_t search_count;
    sb_map histories; // by block
    sb_map shares;    // by sequence and block
    sb_node **joins;  // a cache
    struct sb_witness *witnesses;
    SB_LIST(struct sb_lead) urgent, queue;
} sb_causality;

sb_causality *sb_causality_new(sb_arena *arena);

// Memory that counts in `bytes`.
void *sb_causality_alloc(sb_causality *graph, size_t size) __attribute__((returns_nonnull));

// A warp's fence, or the fence that a releasing access implies. The horizon's tables must not change afterwards.
const sb_fence *sb_add_fence(sb_causality *graph, uint64_t block, uint32_t time, sb_horizon horizon);

// What `lanes` did before a fence, with what they had acquired, and their `earlier` releases.
sb_node *sb_release(sb_causality *graph, const sb_fence *fence, sb_lanes lanes, sb_node *acquired, sb_node *earlier);

sb_node *sb_join(sb_causality *graph, sb_node *a, sb_node *b);

sb_sequence *sb_sequence_new(sb_causality *graph);
void sb_publish(sb_causality *graph, sb_sequence *sequence, uint64_t block, sb_node *const released[SB_REACHES]);
void sb_observe(const sb_causality *graph, const sb_sequence *sequence, uint64_t block, sb_node *seen[SB_REACHES]);

// Whether `known` has lately acquired all that the sequence holds for the device.
bool sb_is_up_to_date(const sb_node *known, const sb_sequence *sequence);

// Whether a release among `known` covers the access. Once the allowance is spent, returns true and sets `gave_up`.
bool sb_is_released(sb_causality *graph, sb_node *const *known, unsigned count, sb_moment access);

// The events of a launch, a warp at a time, for whoever subscribes. Blocks run in index order, and each warp up to its
// next barrier. A warp that spins yields to other warps, and then to later blocks, so several blocks may be running at
// once. Callbacks may raise, which ends the launch with that error.
#pragma once

#include "engine/memory.h"
#include "engine/step.h"

typedef enum sb_access_kind { SB_ACCESS_LOAD, SB_ACCESS_STORE, SB_ACCESS_ATOMIC } sb_access_kind;

// Lanes of one step that accessed the same memory, reported afterwards. A step whose lanes access different memories
// gives several events. Stores and atomics take effect in lane order. Order, scope and operation are in step->form.
typedef struct sb_access {
    const sb_step *step;
    sb_access_kind kind;
    sb_modifier space;         // global (constant memory too), shared or local; never generic
    sb_allocation *allocation; // for global
    sb_lanes lanes;
    uint32_t size;           // 1, 2, 4 or 8 bytes, and aligned to it
    const uint64_t *offsets; // by lane: into the allocation, the block's shared memory or the thread's local memory
    const uint64_t *before;  // by lane: what memory held, zero-extended
    const uint64_t *after;   // by lane: what a store or an atomic left
} sb_access;

// One lane's access outside all memory. As on a card, the launch continues after a small overrun or a use after free (a
// load gives zero, a store is dropped), and ends after any other.
typedef struct sb_invalid_access {
    const sb_step *step;
    sb_access_kind kind;
    sb_modifier space;
    unsigned lane;
    uint32_t size;
    uint64_t address;       // in `space`
    sb_allocation *nearest; // for global, as sb_memory_nearest gives it
    sb_result_code status;  // SB_SUCCESS if the launch goes on
} sb_invalid_access;

// Lanes that meet in shfl, vote, match, redux, elect or bar.warp.sync, reported before results are written. Lanes that
// meet at different instructions give an event each, with the same `met`.
typedef struct sb_collective {
    const sb_step *step; // its value is sources[0]
    sb_lanes lanes;      // at this step
    sb_lanes met;
    const sb_lanes *masks;       // by lane: the mask that it named
    const uint8_t *source_lanes; // by lane, for shfl: whose value it takes (zero comes from a lane outside `met`)
    sb_lanes missing;            // named and alive, but waiting elsewhere for ever: the engine went on without them
} sb_collective;

enum { SB_BARRIERS = 16 }; // that a block has

// Lanes of a warp that arrived at a block's barrier by one instruction.
typedef struct sb_arrival {
    const sb_warp *warp;
    const sb_step *step;
    sb_lanes lanes;
    unsigned barrier;
} sb_arrival;

// Any callback may be NULL.
typedef struct sb_observer {
    void *self;
    void (*block_begin)(void *self, uint64_t block, uint32_t block_resident);
    void (*block_end)(void *self, uint64_t block, uint32_t block_resident);
    // Its slots hold nothing yet but literals, parameters and integer functions of those, which give no events.
    void (*warp_begin)(void *self, const sb_warp *warp);
    void (*access)(void *self, const sb_warp *warp, const sb_access *access);
    void (*invalid_access)(void *self, const sb_warp *warp, const sb_invalid_access *invalid_access);
    void (*fence)(void *self, const sb_warp *warp, const sb_step *step);
    void (*collective)(void *self, const sb_warp *warp, const sb_collective *collective);
    void (*arrival)(void *self, const sb_arrival *arrival);
    // A barrier releases its threads; or, if `stuck`, they wait at one that can never complete, and the launch ends.
    void (*barrier)(void *self, const sb_arrival *arrivals, unsigned count, bool stuck);

    // The last two are called only while `wants_steps` is set, which any callback may change at any time.
    bool wants_steps;
    // A step that is no access has computed `result` for the active lanes. Its sources are intact and the result's slot
    // is not yet written; the callback may change `result`.
    void (*step)(void *self, const sb_warp *warp, const sb_step *step, void *result);
    // The active lanes are about to branch on sources[0].
    void (*branch)(void *self, const sb_warp *warp, const sb_step *step);

    // If all of a launch's observers have `fork` and `merge`, it may run on several threads, each with forks that see
    // one range of blocks. The forks are merged in block order, or discarded if the launch has to run on one thread
    // after all (see fork.c), so a fork must change nothing outside itself. Forks that are merged have touched no
    // aligned 4-byte word of global memory that another wrote. The result is the same at any thread count, unless the
    // kernel uses a register or stack slot that it never set, which holds what the thread's previous warp left there.
    //
    // A fork that meets something whose outcome depends on the blocks before its own calls sb_abandon_fork. These are
    // the cases in which one is declined or abandoned:
    // - the race check: a race, which one thread then describes; a barrier or warp sync of only some threads; a launch
    //   that it has seen part of; or so many marks for bytes, halfwords and atomics that its memory budget is in doubt;
    // - the uninitialized check: any undefined value, even one that comes to no harm;
    // - the exact shadow: a kernel that uses the library's accumulators;
    // - the sums: a read of an array that holds an earlier launch's sums, or more nodes than the fork's share.
    // The observers in src/experiments do not fork.
    struct sb_observer *(*fork)(void *self, sb_arena *arena); // in `arena`; or NULL, to decline
    void (*merge)(void *self, void *fork);                    // `fork` is the fork's own `self`
    void (*release)(void *self);                              // of a fork: frees what it holds outside the arena
} sb_observer;

// Raises, so that all the forks are discarded and the launch runs on one thread.
_Noreturn void sb_abandon_fork(void);

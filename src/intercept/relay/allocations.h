// The card's allocations. One costs only an entry here until a captured launch reaches it; from then on the session
// holds a mirror of it, which is brought up to date when it is next needed. The caller holds the lock.
#pragma once

#include "base/map.h"
#include "intercept/driver/refusal.h"

enum { SB_PADDING = 4096 }; // that follows each allocation on the card

typedef struct sb_entry sb_entry;

// The allocations that one launch can reach. All zeros is empty.
typedef struct sb_reach {
    sb_arena arena;
    SB_LIST(sb_entry *) entries;
    sb_map seen;
    size_t size;
    const char *obstacle; // as for sb_mirror_pass
} sb_reach;

void sb_allocations_allocated(sb_memory_kind kind, uint64_t address, size_t size, sb_place place);
void sb_allocations_freed(uint64_t address, sb_place place);

// Whether the real driver has memory at this address. Needs no lock.
bool sb_is_known_to_driver(uint64_t address);

// A module's variable, which the session has placed already; and its end.
void sb_allocations_adopt(const sb_allocation *variable);
void sb_allocations_forget(uint64_t address, size_t size);

// The card has been given work that is not replayed, which may write anything. Needs no lock.
void sb_allocations_unobserved(void);

// Whether work in this stream goes into a graph instead of being done. Needs no lock.
bool sb_is_recording(CUstream stream);

// Whether the session has anything to learn from a copy out of this address.
bool sb_allocations_awaits(uint64_t from);

// Follows a copy or a fill in `stream`. An address that is not the card's, or 0, stands for the host. `place` matters
// only if sb_allocations_awaits(from).
void sb_allocations_copied(uint64_t to, uint64_t from, size_t size, CUstream stream, sb_place place);

// These raise. They add what the words of some parameters point to, or the allocation at one address; and then all
// that those point to in turn, bringing each mirror up to date. The last fails if there is an obstacle, or the card
// has.
void sb_reach_parameters(sb_reach *reach, const void *parameters, size_t size);
void sb_reach_address(sb_reach *reach, uint64_t address);
bool sb_reach_mirror(sb_reach *reach, CUstream stream);

// After a whole replay, once the card has run the launch too: compares the two.
void sb_reach_compare(const sb_reach *reach, sb_kernel *kernel, CUstream stream);

// The table of the card's allocations. Once a captured launch can reach one, the session holds a mirror of its bytes,
// which is refreshed when it is next needed. The caller holds the lock.
#pragma once

#include "base/map.h"
#include "intercept/driver/refusal.h"

enum { SB_PADDING = 4096 }; // that follows each allocation on the card

typedef struct sb_card_allocation sb_card_allocation;

// The allocations that one launch can reach. All zeros is empty.
typedef struct sb_reach {
    sb_arena arena;
    SB_LIST(sb_card_allocation *) entries;
    sb_map seen;
    size_t size;
    const char *obstacle; // as for sb_mirror_pass
} sb_reach;

void sb_allocations_allocated(sb_memory_kind kind, uint64_t address, size_t size, sb_place place);
void sb_allocations_freed(uint64_t address, sb_place place);

// Whether the real driver has memory at this address. Needs no lock.
bool sb_is_known_to_driver(uint64_t address);

// Adds a module's variable, which the session has mirrored already.
void sb_allocations_adopt(const sb_allocation *variable);
// Removes every entry that overlaps this range.
void sb_allocations_forget(uint64_t address, size_t size);

// The card has been given work that is not replayed, which may write anything. Needs no lock.
void sb_allocations_unobserved(void);

// Whether this stream is being captured into a graph. Needs no lock.
bool sb_is_capturing(CUstream stream);

// Whether a copy from this address must be replayed, because it reads a replay's results or unwritten memory.
bool sb_allocations_must_replay_copy(uint64_t from);

// Records a copy or a fill in `stream`. An address that is not the card's, or 0, stands for the host. `place` matters
// only if sb_allocations_must_replay_copy(from).
void sb_allocations_copied(uint64_t to, uint64_t from, size_t size, CUstream stream, sb_place place);

// Records one end of a copy or a fill that the host has not waited for, if the host shares that memory.
void sb_allocations_will_access(uint64_t address, size_t size, bool is_store, sb_place place);

// These may raise. The first two add the allocations that the parameters point to, or the one at an address.
void sb_reach_parameters(sb_reach *reach, const void *parameters, size_t size);
void sb_reach_address(sb_reach *reach, uint64_t address);
// Follows pointers from those allocations and refreshes each mirror. Sets `obstacle` and fails if it cannot. May raise.
bool sb_reach_mirror(sb_reach *reach, CUstream stream);

// After a whole replay, once the card has run the launch too: compares the two.
void sb_reach_compare(const sb_reach *reach, sb_kernel *kernel, CUstream stream);

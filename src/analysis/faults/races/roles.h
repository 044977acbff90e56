// What a kernel's code says about the purpose of each access: which loads test flags, which atomics stand for narrower
// ones, and how the kernel can synchronize.
#pragma once

#include "engine/engine.h"

// What becomes of the value that an access reads.
typedef enum sb_use {
    SB_USE_BRANCH = 1,   // it decides a branch, as a flag does
    SB_USE_COMPARED = 2, // it is tested for equality, as a ticket is
    SB_USE_WAIT = 4,     // it decides whether to leave the loop that reads it
    SB_USE_STORED = 8,
    SB_USE_TESTED = SB_USE_BRANCH | SB_USE_COMPARED,
} sb_use;

typedef struct sb_role {
    bool is_guess;   // a load of what a compare-and-swap expects to find
    bool is_partial; // it takes a whole word, but may mean only a byte or a halfword of it
    // The rest is worked out when first needed.
    bool has_uses, has_awaited, is_awaited;
    uint8_t uses;
} sb_role;

typedef struct sb_roles {
    sb_arena *arena;
    const sb_program *program;
    sb_role *by_step;
    bool has_releases;      // a fence, or an access that releases
    bool has_partial_syncs; // those, or a barrier or warp sync that may leave some threads out
    bool may_test_then_set; // the user's code tests a strong read, and makes a separate strong write
} sb_roles;

sb_roles sb_roles_of(sb_arena *arena, const sb_program *program);

// The sb_use bits of a load or an atomic.
unsigned sb_uses_of(sb_roles *roles, const sb_step *step);

// Whether a store puts back something that the thread computed from what it read at the same address.
bool sb_updates(sb_roles *roles, const sb_step *store);

// Whether a loop waits on the address that this access names.
bool sb_is_awaited(sb_roles *roles, const sb_step *step);

// A claim is a strong store that directly follows a test of its own address: `if (!*taken) *taken = 1`.
typedef enum sb_claim {
    SB_NO_CLAIM,
    SB_CLAIM,
    SB_COUNTED_CLAIM, // with an atomic count or a draw of a ticket in the same branch
} sb_claim;

sb_claim sb_claim_of(const sb_roles *roles, const sb_step *store);

static inline sb_access_kind sb_access_kind_of(const sb_step *step)
{
    if (step->form.op == SB_OP_ATOM || step->form.op == SB_OP_RED)
        return SB_ACCESS_ATOMIC;
    return step->form.op == SB_OP_ST ? SB_ACCESS_STORE : SB_ACCESS_LOAD;
}

static inline uint32_t sb_access_size_of(const sb_step *step)
{
    return sb_type_bits(step->form.type) / 8;
}

// PTX's term for an access that is atomic, volatile or has an order.
static inline bool sb_is_strong(const sb_step *step)
{
    return sb_access_kind_of(step) == SB_ACCESS_ATOMIC || step->form.order > SB_MOD_WEAK;
}

static inline bool sb_releases(const sb_step *step)
{
    return step->form.order >= SB_MOD_RELEASE;
}

static inline bool sb_acquires(const sb_step *step)
{
    return step->form.order == SB_MOD_ACQUIRE || step->form.order >= SB_MOD_ACQ_REL;
}

// Whether an atomic is of the kind that tickets are drawn with.
static inline bool sb_counts(const sb_form *form)
{
    return form->operation == SB_MOD_ADD || form->operation == SB_MOD_INC || form->operation == SB_MOD_DEC;
}

// Whether a barrier instruction waits for the whole block, and not for a number of threads.
static inline bool sb_barrier_is_whole(const sb_step *step)
{
    return step->instruction->source_count == (step->form.mode == SB_MOD_RED ? 2 : 1);
}

static inline bool sb_is_in_library(const sb_step *step)
{
    return step->instruction->location && !sb_location_for_user(step->instruction->location).file;
}

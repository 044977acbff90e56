// Memory in which the checks want to hear of the host's own loads and stores. intercept/guard detects those.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum sb_guard_reason {
    SB_GUARD_DEVICE_READS,  // work that the host has not waited for reads it, so only a store matters
    SB_GUARD_DEVICE_WRITES, // such work writes it
    SB_GUARD_UNWRITTEN,     // managed memory that the device has written around
} sb_guard_reason;

// Adjacent bytes of one allocation, at their address on the host.
typedef struct sb_guarded {
    uint64_t start, end;
    sb_guard_reason reason;
    void *owner; // the check's own record
} sb_guarded;

enum { SB_GAP_SAMPLES = 3 };

// Unwritten elements that have been copied to the host, which is no fault if the host fills them before it reads them.
typedef struct sb_copied_gap {
    uint64_t samples[SB_GAP_SAMPLES]; // host addresses of the first, a middle one and the last; 0 for a repeat
    uint64_t neighbour;               // and of a written element beside the first
    uint32_t element_size;
    void *owner;
} sb_copied_gap;

// Each check adds to this. Spans may overlap, and are listed every time; a gap is listed once.
typedef struct sb_guard_request {
    sb_arena arena;
    SB_LIST(sb_guarded) spans;
    SB_LIST(sb_copied_gap) gaps;
} sb_guard_request;

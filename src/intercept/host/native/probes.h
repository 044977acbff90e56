// The probes of the instrumented code in this process, and their switches. A probe is on while its block is traced,
// while it is watched, and while it or the one before it is logged.
#pragma once

#include "base/place.h"
#include "frontend/assembly/probe.h"

#include <link.h>

typedef struct sb_probe {
    sb_probe_description *description;
    struct sb_block *block;
    bool is_logged;
    bool is_watched;               // it runs even while its block is not traced
    bool is_located;               // `place` has been looked up
    sb_place place;                // its file is NULL outside the user's own code
    uint32_t sites[2], site_phase; // in the log, and the phase and place for which they were made
    sb_place site_place;

    // For meetings.c.
    uint32_t meeting;        // the latest that it added to or judged
    uint32_t streak;         // its elements until it is watched, and then its runs in a row that were of no use
    uint64_t judged;         // how many elements that meeting then had
    uint64_t met, gpu_only;  // traced elements with one side, or both, from the GPU
    uint64_t gpu_only_chain; // the calls that led to the latter
    uint32_t gpu_only_phase;
    uint8_t side;                        // which source was then the GPU's value, or the difference
    const struct sb_probe *judged_probe; // whose difference it has tested
    bool finds_maximum;                  // it has compared two differences
    bool is_search;                      // it has held one value of the GPU's against several

    uint8_t host_line; // for undelivered.c
} sb_probe;

typedef struct sb_block {
    sb_block_description *description;
    sb_probe *probes;
    bool is_traced;
    bool is_last_pass;
    uint32_t runs;        // while traced
    uint32_t heat, phase; // its runs within that phase
    struct sb_block *next_asleep;
} sb_block;

// One lock guards all of this folder's state. It is never taken by a thread that already holds it.
void sb_lock_probes(void);
void sb_unlock_probes(void);

// Finds the blocks of a program or library, and turns them on. False if its code cannot be written.
bool sb_attach_probes(const struct dl_phdr_info *object, bool (*is_logged)(const sb_host_instruction *));

sb_probe *sb_probe_of(const sb_probe_description *description);

// Sets the block's switches to agree with its state and its probes'.
void sb_switch_block(const sb_block *block);

void sb_set_watched(sb_probe *probe, bool is_watched);

// As samebits_original_address. It needs no lock.
uintptr_t sb_original_address(uintptr_t address);

// The user's line that the probe, which is running, is at or was called from.
sb_place sb_place_of(sb_probe *probe);
// A hash of the running probe and of the calls that led to it.
uint64_t sb_chain_of(const sb_probe *probe);

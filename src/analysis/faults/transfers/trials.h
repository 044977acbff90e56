// Tries out a suspicion about the host. A trial is a version of device memory in which the suspected slip is mended.
// Every later launch runs on it too, and if what it would have copied back is the user's CPU result, the slip is real.
#pragma once

#include "analysis/common/check.h"
#include "analysis/common/host_data.h"
#include "analysis/faults/transfers/matching.h"

enum { SB_MOST_TRIALS = 6, SB_TRIAL_BUFFERS = 4 };

typedef struct sb_trial_buffer {
    uint8_t *bytes; // from malloc
    size_t size;
    unsigned element_size;
} sb_trial_buffer;

// The finding that a trial stands for.
typedef struct sb_suspicion {
    sb_cause cause;
    sb_remedy remedy;
    const char *kernel;
    uint64_t launch_number;
    sb_place place, launched_at;
    sb_name array;
    char message[256], explanation[768];
} sb_suspicion;

typedef struct sb_trial {
    uint64_t key; // 0 while the trial is free
    sb_suspicion suspicion;
    sb_overlay overlay;
    sb_trial_buffer input;                       // the host's array, as it was last put in
    sb_trial_buffer downloads[SB_TRIAL_BUFFERS]; // the latest that differ from the real ones
    unsigned download_count;
} sb_trial;

// All zeros is empty.
typedef struct sb_trials {
    sb_trial items[SB_MOST_TRIALS];
    unsigned next;
    uint64_t work;
    bool is_launching;
} sb_trials;

// The trial with this key, or NULL.
sb_trial *sb_trial_of(sb_trials *trials, uint64_t key);

// A new trial, before a launch, in place of the oldest if need be. NULL once trials have had their share of the time.
sb_trial *sb_trial_start(sb_trials *trials, uint64_t key, const sb_suspicion *suspicion);

void sb_trial_end(sb_trials *trials, uint64_t key);

// A new trial that starts as a copy of another; NULL unless one is free. Raises.
sb_trial *sb_trial_branch(sb_trials *trials, uint64_t key, const sb_trial *from, sb_memory *memory);

// Records the host's array that has gone into the trial. Raises.
void sb_trial_keep_input(sb_trial *trial, const uint8_t *bytes, size_t size);

// These keep the trials in step with the program. The second is for the download of a kernel's result. They raise.
void sb_trials_notify(sb_trials *trials, const sb_host_event *event);
void sb_trials_download(sb_trials *trials, const sb_allocation *allocation, const sb_host_copy *copy,
                        unsigned element_size);

// The trial that gives the wanted side, or NULL. Of several, the one with the greatest key.
const sb_trial *sb_trial_giving(const sb_trials *trials, const sb_mismatch *mismatch);

void sb_trials_clear(sb_trials *trials);

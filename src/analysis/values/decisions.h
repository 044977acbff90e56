// Records the comparisons and roundings to integers that threads make, so that two runs can be compared.
#pragma once

#include "analysis/values/real.h"

typedef struct sb_decision {
    const sb_step *step;
    double operands[2];
    uint64_t outcome;
} sb_decision;

// The caller fills in the first fields. With `digests`, each thread's decisions are hashed; without, they are logged.
typedef struct sb_decisions {
    uint64_t block_threads;
    uint64_t first_thread, thread_count;
    uint64_t *digests;                 // by thread, from the first; zeros at the start
    const struct sb_decisions *script; // if set, the thread is made to decide as in that log
    sb_arena *arena;                   // for the log
    SB_LIST(sb_decision) log;
    sb_observer observer;
} sb_decisions;

sb_observer *sb_decisions_observer(sb_decisions *decisions);

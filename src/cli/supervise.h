// Runs the program to its end. It keeps the terminal and its own streams, while the command shows progress and forwards
// signals.
#pragma once

#include "cli/processes.h"

#include <sys/types.h>

typedef struct sb_program_ending {
    int status;       // as a shell gives it
    int fatal_signal; // what the program died of, or 0
    int interruption; // the signal that the command was sent, or 0
    bool is_overdue;  // it was killed at its time limit
} sb_program_ending;

// From now on, a terminating signal makes sb_execute or sb_supervise raise, so that the command can clean up.
void sb_catch_signals(void);

// Raises if the program cannot be started.
sb_program_ending sb_supervise(const char *const *command, sb_processes *processes, bool show_progress);

// A run that the user does not see. A signal or the time limit kills it at once.
typedef struct sb_background_run {
    pid_t (*start)(void *context); // is called with signals blocked
    void *context;
    double time_limit;   // in seconds
    const char *purpose; // for the progress line
} sb_background_run;

sb_program_ending sb_supervise_in_background(const sb_background_run *run, sb_processes *processes, bool show_progress);

// "ended with status 1", or "was killed by signal ...". Raises.
const char *sb_ending_words(sb_arena *arena, sb_program_ending ending);

// Runs the program again, as `run --as cpu` on the engine and with both sides' operations logged. Its output is
// dropped, and what it does to files stays private. These raise.
#pragma once

#include "cli/program.h"
#include "cli/saved_input.h"
#include "cli/supervise.h"
#include "isolation/isolation.h"

#include <jansson.h>

// What it takes to repeat a run.
typedef struct sb_first_run {
    const char *const *command; // NULL if the run cannot be repeated
    sb_words environment;       // the user's own
    sb_saved_input input;
    sb_period period;
    bool is_mpi_rank;
} sb_first_run;

// Call these around the first run: the former before its environment is prepared.
void sb_begin_first_run(sb_first_run *first, sb_arena *arena, const char *const *command, sb_home home,
                        bool is_mpi_rank);
void sb_end_first_run(sb_first_run *first);

typedef struct sb_second_run {
    const char *folder; // holds the logs, and goes with the home folder; NULL if the run was declined or interrupted
    json_t *report;     // as sb_collect leaves it, for the caller to release; NULL if `folder` is
    sb_program_ending ending;
    // A sentence on why there was no second run, or why it did not get as far as the first; otherwise NULL. The logs
    // of a run that fell short are good as far as they go.
    const char *shortfall;
} sb_second_run;

// `report` is the first run's, as sb_collect left it.
sb_second_run sb_run_again(sb_arena *arena, const sb_first_run *first, const sb_options *options, sb_home home,
                           const json_t *report);

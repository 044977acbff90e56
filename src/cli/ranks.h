// One report for an MPI job whose every rank runs its own samebits. Ranks on one machine meet in the folder that the
// launcher keeps for the job, and the last to end takes what the others left. No rank waits for another's program,
// since a launcher ends the job as soon as one rank fails. These raise.
#pragma once

#include "cli/supervise.h"

#include <jansson.h>

typedef struct sb_mpi_rank {
    const char *folder; // NULL if this process is not one of several ranks
    int number;
    int neighbours; // the ranks on this machine, including this one
    bool is_whole;  // the job has no ranks on other machines
    int lock_file;  // a file that it keeps locked while it runs
} sb_mpi_rank;

sb_mpi_rank sb_ranks_join(sb_arena *arena);

// Leaves this rank's report. Gives NULL if another is still running, or else a new array of all the reports, in the
// order of their "rank".
json_t *sb_ranks_leave(sb_arena *arena, const sb_mpi_rank *rank, json_t *report);

// Merges those reports into an empty one. Returns the ending that stands for the whole job.
sb_program_ending sb_merge_ranks(json_t *report, sb_arena *arena, const json_t *ranks);

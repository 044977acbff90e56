// The command's view of each process's progress record (base/progress.h).
#pragma once

#include "base/progress.h"
#include "base/system.h"

typedef struct sb_process {
    int process;
    sb_progress *progress;
} sb_process;

// Set `arena` and `folder`, and leave the rest zero.
typedef struct sb_processes {
    sb_arena *arena;
    const char *folder;
    SB_LIST(sb_process) list;
} sb_processes;

// Maps the progress records that have appeared since the last call.
void sb_processes_refresh(sb_processes *processes);
void sb_processes_close(sb_processes *processes);

// A progress record whose process is alive and in a launch, or NULL.
const sb_progress *sb_processes_busy(const sb_processes *processes);

// "launch 3, of add", from a progress record that its process may be writing.
void sb_progress_describe(const sb_progress *progress, char *text, size_t size);

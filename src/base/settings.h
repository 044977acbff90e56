// The settings that the command passes to the code inside the user's process. They are environment variables, so that
// child processes inherit them.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum sb_command {
    SB_COMMAND_RUN,
    SB_COMMAND_WHY,
    SB_COMMAND_TRACE,
    SB_COMMAND_DIFF, // this and the rest never reach the user's process
    SB_COMMAND_BUILD,
    SB_COMMAND_DOCTOR,
    SB_COMMAND_COUNT
} sb_command;

typedef enum sb_arithmetic { SB_AS_GPU, SB_AS_CPU, SB_AS_EXACT } sb_arithmetic;

// Strings are borrowed, and NULL when absent.
typedef struct sb_settings {
    sb_command command;
    sb_arithmetic arithmetic;
    int gpu;     // 90 for sm_90
    int bits;    // of exact values; 0 leaves it to samebits
    int threads; // 0 for one a core
    // A private folder. Each process keeps its report there as <pid>.json and its sb_progress as <pid>.progress.
    const char *folder;
    bool all;                           // no sampling
    const char *kernel;                 // explain only kernels whose names match this shell pattern
    uint64_t first_launch, last_launch; // and only these launches, counted from 1; zeros for all
    bool expect;                        // --expect names a CPU result
    const char *capture;                // the file to save the first chosen launch in
    bool on_card;                       // a real card runs the kernels
    bool logs_operations;               // the second run of `why`: `run --as cpu`, with both sides' operations logged
    const char *trace_file;
    int trace_line;
    int64_t trace_thread[3], trace_block[3]; // -1 where not given
} sb_settings;

// Whether this is `run --as cpu --on gpu`.
static inline bool sb_is_agreeing(const sb_settings *settings)
{
    return settings->on_card && settings->arithmetic == SB_AS_CPU;
}

// Whether --launch lets the launch of this number be explained.
static inline bool sb_is_chosen_launch(const sb_settings *settings, uint64_t number)
{
    return number >= settings->first_launch && (!settings->last_launch || number <= settings->last_launch);
}

// Raises.
void sb_settings_export(const sb_settings *settings);

// Gives a plain run on sm_90 with no folder when nothing was exported.
sb_result_code sb_settings_import(sb_settings *settings, sb_error *error);

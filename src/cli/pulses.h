// The command's end of each process's pulse (base/pulse.h).
#pragma once

#include "base/pulse.h"
#include "base/system.h"

typedef struct sb_watched {
    int process;
    sb_pulse *pulse;
} sb_watched;

// Set `arena` and `folder`, and leave the rest zero.
typedef struct sb_pulses {
    sb_arena *arena;
    const char *folder;
    SB_LIST(sb_watched) list;
} sb_pulses;

// Maps the pulses that have appeared since the last call.
void sb_pulses_refresh(sb_pulses *pulses);
void sb_pulses_close(sb_pulses *pulses);

// A pulse whose process is alive and in a launch, or NULL.
const sb_pulse *sb_pulses_busy(const sb_pulses *pulses);

// "launch 3, of add", from a pulse that its process may be writing.
void sb_pulse_describe(const sb_pulse *pulse, char *text, size_t size);

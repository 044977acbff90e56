// The timelines and launches of a program, as the checks and the experiments see them.
#pragma once

#include "engine/engine.h"

// The host, a stream or an event. The caller chooses the numbers after these two, and should keep them small by reusing
// them. SB_SIGNAL_TIMELINE follows the work before each host callback that has run, which the host may or may not have
// waited for.
typedef uint32_t sb_timeline;
enum { SB_HOST_TIMELINE, SB_SIGNAL_TIMELINE };

// Where a piece of work was submitted. It follows all that its own timeline and the host's have seen.
typedef struct sb_origin {
    sb_place place; // the host line
    sb_timeline timeline;
} sb_origin;

// A launch, with what the user knows it by.
typedef struct sb_launch_info {
    const sb_launch *launch;
    const char *kernel;
    const sb_array_view *arrays;
    size_t array_count;
    sb_place place; // the host line
    sb_timeline timeline;
    uint64_t number;                // from 1
    bool is_trusted;                // the kernel gives the same bits everywhere
    const struct sb_passed *passed; // what the host has passed, or NULL if that is not known
} sb_launch_info;

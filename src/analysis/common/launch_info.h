// The timelines and launches of a program, as the checks and the experiments see them.
#pragma once

#include "engine/engine.h"

// The host, a stream or an event. The caller chooses the numbers after these four, and should keep them small by
// reusing them.
typedef uint32_t sb_timeline;
enum {
    SB_HOST_TIMELINE,
    // These two follow the work before each host callback, which the host may or may not have waited for: the first
    // once the host makes its next call, and the second from the moment that the callback starts.
    SB_SIGNAL_TIMELINE,
    SB_CALLBACK_TIMELINE,
    SB_CARD_TIMELINE, // all of a real card's work, whose order among its streams is not followed
};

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

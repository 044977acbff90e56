// The lines at which the device's work accesses memory, as the checks of its order remember and describe them.
#pragma once

#include "analysis/host/history.h"
#include "base/map.h"

typedef enum sb_action { SB_BY_LAUNCH, SB_BY_COPY, SB_BY_FILL, SB_BY_ALLOCATION, SB_BY_FREE } sb_action;

// Kept once for each line that makes accesses.
struct sb_stream_site {
    const char *kernel;
    sb_place call, step; // the host's line and the kernel's
    sb_action action;
    sb_access_kind kind;
    uint64_t element_size;
    uint64_t launch_number; // the latest, when the line first made an access
    bool is_read_only;      // a volatile or relaxed load counts as atomic, though it writes nothing
    bool may_signal_host;   // its kernel has the means to tell the host that data are ready
    bool races_host;        // and the report says so
};

// `texts` keeps the names of its files. Raises.
sb_stream_site *sb_keep_site(sb_arena *arena, sb_map *sites, sb_string_pool *strings, sb_stream_site site);

// "the launch of scale at case.cu:13 writes `object`"
void sb_describe_site(char *text, size_t size, const sb_stream_site *site, const char *object);

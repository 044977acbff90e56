// A line of the user's source.
#pragma once

// `file` is NULL when the place is unknown. Whoever makes a place keeps `file` alive until the process ends or the
// module that it belongs to is unloaded.
typedef struct sb_place {
    const char *file;
    int line;
} sb_place;

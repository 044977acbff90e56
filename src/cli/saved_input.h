// Keeps what the program reads from standard input, so that a second run can read the same.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct sb_saved_input {
    const char *path; // where the input can be read again, from `offset` on; NULL if it cannot
    off_t offset;
    bool is_terminal;
    bool is_lost; // a pipe carried more than could be kept

    // While a pipe is being relayed.
    bool is_relaying;
    atomic_bool must_stop;
    pthread_t relay;
    int source, sink, copy; // the real input, the program's pipe, and the file at `path`
} sb_saved_input;

// A pipe on standard input is replaced by another, and what the program takes from it is copied to a new file at
// `path`. What it does not take stays in the real pipe. Any other input is left as it is. Raises.
void sb_save_input(sb_saved_input *input, const char *path);

// Puts the real input back. It may be called on all zeros.
void sb_stop_saving_input(sb_saved_input *input);

// A new descriptor that gives the same bytes, or none if they were typed. Raises.
int sb_open_saved_input(const sb_saved_input *input);

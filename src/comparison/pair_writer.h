// Keeps the pairs that a process reports, in bounded space. Nothing here raises.
//
// Of the arrays that meet at one place, it keeps the first that differ, the worst and the last. Of a very large array,
// it keeps the worst element of each stretch. The scalars that meet at one place are gathered into one array.
#pragma once

#include "comparison/pair.h"

#include <stdbool.h>
#include <stddef.h>

// Set `folder`, and leave the rest zero.
typedef struct sb_pair_writer {
    const char *folder;
    struct sb_pair_site *sites;
    size_t site_count, mapped_size;
    uint64_t serial;
} sb_pair_writer;

// False if there was no room for the pair. One call at a time.
bool sb_pair_write(sb_pair_writer *writer, const sb_pair *pair);

// Leaves the files as they are, and the writer empty.
void sb_pair_writer_close(sb_pair_writer *writer);

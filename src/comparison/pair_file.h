// The file that holds one pair. The user's process maps it, so that it outlives a crash, and the command reads it.
#pragma once

#include "comparison/pair.h"

#include <limits.h>

#define SB_PAIR_ENDING "pair"

enum { SB_PAIR_NAME_SIZE = 200 };

typedef struct sb_pair_element {
    double gpu, cpu;
    uint64_t index : 62;
    uint64_t judgement : 2; // of a scalar; an array has one for all its elements
} sb_pair_element;

typedef struct sb_pair_file {
    uint8_t is_whole; // 0 while it is being overwritten
    uint8_t pairing, judgement, precision;
    int32_t line, column;
    char file[PATH_MAX], gpu_name[SB_PAIR_NAME_SIZE], cpu_name[SB_PAIR_NAME_SIZE];
    uint64_t serial; // counts the pairs of a process
    uint32_t dimensions;
    uint64_t shape[SB_PAIR_MOST_DIMENSIONS];
    uint64_t count, differing; // of all the elements
    uint64_t kept;
    sb_pair_element elements[];
} sb_pair_file;

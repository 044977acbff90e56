// The device attributes of the modelled card.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct sb_card_model {
    int gpu; // 90 for sm_90
    const char *name;
    int multiprocessors;
    int threads, blocks, shared_kib; // of one multiprocessor
    int reserved_shared;             // bytes that the system takes from each block
    int memory_mib, cache_kib, bus_bits, clock_khz, memory_clock_khz;
    int double_ratio; // how many times slower double precision is
} sb_card_model;

// An architecture that is not in the table gets the figures of the next older one. One that CUDA 13 cannot compile for,
// such as sm_13, changes only the arithmetic and gets an H100's figures.
sb_card_model sb_card_for(int gpu);

// Fails for a number that is no CUdevice_attribute. Features that samebits does not support are reported as absent, so
// that a program that checks for them takes its fallback path.
bool sb_card_attribute(const sb_card_model *card, int attribute, int *value);

// How many blocks of this size fit on one multiprocessor at once, registers aside.
int sb_card_resident_blocks(const sb_card_model *card, int threads, size_t shared);

// The values that one line of the program has held against each other, element by element: those of one of the GPU's
// buffers, and the CPU's. Whether they are a pair shows only in what the program goes on to do. The caller holds the
// lock.
#pragma once

#include "comparison/pair.h"
#include "intercept/host/native/machine.h"
#include "intercept/host/native/tag.h"

typedef struct sb_element {
    double gpu, cpu;
    uint64_t origin; // of the GPU's value, or 0 if it was not traced
} sb_element;

typedef struct sb_elements {
    sb_element *items; // from malloc
    uint64_t count, capacity;
} sb_elements;

typedef struct sb_meeting {
    uint32_t number; // 0 once it has ended
    sb_place place;
    sb_pairing pairing;
    sb_lane_type type;
    uint32_t buffer, phase;
    const struct sb_probe *prober; // that added the latest element
    sb_elements elements, whole;   // the second has both arrays as they were when the program's test first failed
    uint64_t seen;                 // elements, of which only so many are kept
    uint64_t alike, results;       // how many have sides that are close, and a CPU side that may be a result
    uint64_t first_origin, chain;
    uint64_t downloads;            // how many there had been at its latest element
    uint64_t cpu_origin, cpu_step; // of the latest element, extrapolated if it was not traced
    bool varies;                   // the CPU's side is not one value throughout
    bool is_single, is_ratio, is_descending;
    bool is_scattered;    // the elements are not plain loads from neighbouring places of two arrays
    bool has_untraced;    // some lack their origins
    bool is_complete;     // it has both arrays whole, and takes no more elements
    bool is_search;       // one value of the GPU's has met several of the CPU's
    bool takes_magnitude; // of the difference
    bool is_used;         // the difference is tested or printed
    bool has_accepted, has_rejected;

    // A batch is the elements between two tests: one, or a vector of them.
    sb_judgement latest; // of the batch. If that has one element, its last test decides
    uint64_t batch, tested_batches;
    double batch_gap, tested_gap, untested_gap; // the largest of each kind
} sb_meeting;

// Whether two values may be the same result, but for a small fault.
bool sb_are_alike(double gpu, double cpu);

// False if there is no memory.
bool sb_push_element(sb_elements *elements, sb_element element);

void sb_add_element(sb_meeting *meeting, sb_tagged gpu, sb_tagged cpu);
void sb_judge_element(sb_meeting *meeting, bool is_accepted);

// Completes a meeting of two long arrays that agree to a few ulps, so that its loop need not be watched. Returns
// whether it is complete.
bool sb_take_agreeing_arrays(sb_meeting *meeting);

// Whether what has been seen so far is a GPU result held against a CPU result.
bool sb_is_pair(const sb_meeting *meeting);

// Queues its pair (delivery.h), if it is one.
void sb_report_meeting(sb_meeting *meeting);
void sb_end_meeting(sb_meeting *meeting);

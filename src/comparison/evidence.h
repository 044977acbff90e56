// Traces the GPU's side of a pair back to the downloads that it came from, which tell how rounding moves each element.
#pragma once

#include "comparison/download.h"

// A download whose elements are a pair's, one for one.
typedef struct sb_alignment {
    const sb_download *download; // NULL if none is known
    sb_dtype type;               // as the program reads it
    bool is_in_memory_order;     // otherwise in row-major order
    // For a CPU result in text: the numbers as printed, and half a unit of the last digit of each. Otherwise NULL.
    const double *printed, *resolutions;
} sb_alignment;

static inline uint64_t sb_aligned_position(const sb_alignment *alignment, uint64_t index)
{
    return alignment->is_in_memory_order ? index : sb_download_position(alignment->download, index);
}

static inline double sb_aligned_value(const sb_alignment *alignment, uint32_t version, uint64_t index)
{
    return sb_download_value(alignment->download, alignment->type, version, sb_aligned_position(alignment, index));
}

// How far a value is from element `index` of the CPU result, as far as the digits of that tell.
double sb_distance_from_cpu(const sb_alignment *alignment, const sb_pair *pair, uint64_t index, double value);

typedef struct sb_evidence {
    const sb_download *download; // the latest that some element was traced to, or NULL
    sb_alignment alignment;      // if all were traced to it, one for one
    double *residuals;           // from each CPU value to the nearest version of its GPU value
    sb_rounding *rounding;       // of each element; all NaN where it is not known
    bool is_reproduced;          // one version gives the CPU result
    uint32_t causes;             // that it undoes, if they are known
} sb_evidence;

// Raises.
sb_evidence sb_gather_evidence(sb_arena *arena, const sb_downloads *downloads, const sb_pair *pair,
                               sb_alignment alignment);

// The GPU's side of an aligned pair as the second run gave it, or NULL. That run's downloads are plain bytes. Raises.
const double *sb_gpu_side_again(sb_arena *arena, const sb_downloads *downloads, const sb_pair *pair,
                                const sb_alignment *alignment);

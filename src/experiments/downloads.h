// Saves what the host reads, with its versions and its rounding, so that the command can hold it against the user's
// CPU results. Functions here raise.
#pragma once

#include "base/map.h"
#include "base/settings.h"
#include "comparison/download.h"
#include "experiments/partial_sums.h"

typedef struct sb_recorder {
    const sb_settings *settings;
    sb_report *report;
    sb_download_writer writer;
    uint64_t launch, recorded_size;
    bool has_copied_back; // in the second run
    // What the user's kernels have done so far, with a bit for each size of a floating-point type.
    unsigned loaded_sizes, widened_sizes;
    sb_arena arena;
    sb_map sums; // the latest that was stored at each place
    uint32_t sum_count;
} sb_recorder;

// Free its arena afterwards.
sb_recorder sb_recorder_for(const sb_settings *settings, sb_report *report);

// `program` has each math function as one operation.
void sb_record_types(sb_recorder *recorder, const sb_launch *launch, const sb_program *program);
void sb_record_sum(sb_recorder *recorder, const sb_recorded_sum *sum);

// Without --expect, only the first few megabytes are saved as they are read, and then only small results. A program
// that reads a large array after every launch would otherwise be slowed down.
bool sb_can_afford_to_record(const sb_recorder *recorder, size_t size);

// `is_whole` is false if some of the result's history was not replayed.
void sb_record_result(sb_recorder *recorder, const sb_host_result *result, bool is_whole);

// Saves the total that the host will most likely make of these.
void sb_record_partial_sums(sb_recorder *recorder, const sb_partial_sums *parts);

// For the second run, which has no versions: saves what the host can see as plain bytes.
void sb_record_bytes(sb_recorder *recorder, const sb_allocation *allocation, size_t offset, size_t size);

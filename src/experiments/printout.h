// What a launch prints, laid out as an allocation. Replays store their own printed numbers there, so every experiment
// treats them as it does stored results.
//
// A thread's nth line of a given format is compared with its nth such line on the GPU. Each argument of a printf is one
// array, and the counts of lines that the threads print are another. Functions here raise.
#pragma once

#include "analysis/common/naming.h"
#include "experiments/difference.h"

typedef struct sb_printout sb_printout;

// For a launch that may be replayed with any of these programs, which NULL ends. NULL if none of them calls printf.
sb_printout *sb_printout_new(sb_arena *arena, const sb_launch_info *info, const sb_program *const *programs);

// The printer for one replay with the card's arithmetic, which comes first.
sb_printer sb_printout_recorder(sb_printout *printout);

// Makes the allocation, which holds what was recorded, and is empty in `before`. Returns NULL, and says so in the
// report, if the launch printed too much. The caller frees it.
sb_allocation *sb_printout_allocate(sb_printout *printout, sb_overlay *before, sb_report *report);

// Its arrays one by one, and then NULL.
const sb_span *sb_printout_array(const sb_printout *printout, uint32_t index);

// The printer for every later replay; call sb_printout_align after each. If a thread has printed more or fewer lines
// than on the GPU, they cannot be paired, so they get the GPU's numbers and only the count differs.
sb_printer sb_printout_printer(sb_printout *printout);
void sb_printout_align(const sb_printout *printout, sb_overlay *overlay);

// As sb_name_array and sb_name_element, for results that are stored or printed.
sb_name sb_name_results(const sb_launch_info *info, const sb_allocation *allocation, size_t offset);
sb_name sb_name_result(const sb_launch_info *info, const sb_allocation *allocation, size_t offset, sb_type type);

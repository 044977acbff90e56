// `samebits trace`: what chosen threads load, compute and store at one line, under each arithmetic. Functions here
// raise.
#pragma once

#include "analysis/values/exact.h"
#include "base/settings.h"
#include "experiments/snapshot.h"

typedef enum sb_trace_column { SB_COLUMN_GPU, SB_COLUMN_CPU, SB_COLUMN_EXACT, SB_COLUMN_COUNT } sb_trace_column;

typedef struct sb_tracer sb_tracer;

// A tracer for the snapshot's launch, in its arena, or NULL if the kernel has no code at the line.
sb_tracer *sb_tracer_new(sb_snapshot *snapshot, const sb_settings *settings);

// The observer for one column's replay, the GPU's first. For the exact column it must follow `exact`'s own.
sb_observer *sb_tracer_observer(sb_tracer *tracer, sb_trace_column column, const sb_exact *exact);

// Appends an entry to `trace` for each thread that reached the line.
void sb_tracer_report(const sb_tracer *tracer, json_t *trace);

// The causes that a finding can have, with their names and classes as reports and options spell them.
#pragma once

#include <jansson.h>
#include <stdbool.h>

typedef enum sb_cause {
    SB_CAUSE_LAUNCH,
    SB_CAUSE_OUT_OF_BOUNDS,
    SB_CAUSE_BARRIER,
    SB_CAUSE_RACE,
    SB_CAUSE_UNINITIALIZED,
    SB_CAUSE_TRANSFER,
    SB_CAUSE_CONTRACTION,
    SB_CAUSE_ORDER,
    SB_CAUSE_MATH_FUNCTION,
    SB_CAUSE_FAST_MATH,
    SB_CAUSE_CONVERSION,
    SB_CAUSE_PRECISION,
    SB_CAUSE_DISCONTINUITY,
    SB_CAUSE_COUNT
} sb_cause;

const char *sb_cause_name(sb_cause cause);

// "fault", "difference" or "amplifier".
const char *sb_cause_class(sb_cause cause);
bool sb_cause_is_fault(sb_cause cause);

// These two read a finding of the JSON report. An unknown cause gives SB_CAUSE_COUNT, and a benign finding is no fault.
sb_cause sb_cause_of(const json_t *finding);
bool sb_is_fault(const json_t *finding);

// The causes' names and classes, as reports and options spell them.
#pragma once

#include "report/finding.h"

const char *sb_cause_name(sb_cause cause);

// "fault", "difference" or "amplifier".
const char *sb_cause_class(sb_cause cause);
bool sb_cause_is_fault(sb_cause cause);

// SB_CAUSE_COUNT for a name that is none.
sb_cause sb_cause_named(const char *name);

// These two read a finding of the JSON report. A benign one is no fault.
sb_cause sb_cause_of(const json_t *finding);
bool sb_is_fault(const json_t *finding);

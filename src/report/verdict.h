// The verdict of `why`: what explains the gap between the user's own GPU and CPU results. These read the JSON report.
#pragma once

#include "base/arena.h"

#include <jansson.h>
#include <stdbool.h>

// What accounts for one gap. Of several, the report leads with the last in this order.
typedef enum sb_account {
    SB_ACCOUNT_ANOTHER_METHOD,
    SB_ACCOUNT_SAME,
    SB_ACCOUNT_REPRODUCED,
    SB_ACCOUNT_WITHIN_SPREAD,
    SB_ACCOUNT_ACCEPTED,
    SB_ACCOUNT_ARRIVAL_ORDER,
    SB_ACCOUNT_UNKNOWN,
    SB_ACCOUNT_NARROWING,
    SB_ACCOUNT_UNEXPLAINED,
    SB_ACCOUNT_FAULT,
    SB_ACCOUNT_LOGIC,
    SB_ACCOUNT_COUNT
} sb_account;

typedef struct sb_account_info {
    const char *name;        // the "verdict" of a CPU result
    const char *expect_name; // that of the report's "expect", which knows fewer
    bool is_beyond_rounding;
} sb_account_info;

extern const sb_account_info sb_accounts[SB_ACCOUNT_COUNT];

// Of two of the "cpu_results".
bool sb_matters_more(const json_t *one, const json_t *other);

// Sets "cpu_result" and "expect" from the "cpu_results", and marks the findings that cannot explain the gap.
void sb_choose_cpu_result(json_t *report, json_t *findings);

// Whether it is a finding about rounding, in a program whose gap rounding cannot explain.
bool sb_is_beside_the_gap(const json_t *finding);

// The report's "verdict".
const char *sb_verdict_of(const json_t *report);

// Whether the program compares its results, and finds a large gap that samebits could not explain.
bool sb_leaves_gap_unexplained(const json_t *report);

// The sentences that open the report. Both are empty if nothing ran. Raises.
typedef struct sb_opening {
    const char *headline, *detail;
} sb_opening;

sb_opening sb_opening_of(sb_arena *arena, const json_t *report);

// Decides what explains the gap in each pair, as far as the first run can tell. Functions here raise.
#pragma once

#include "base/settings.h"
#include "comparison/expected.h"
#include "comparison/pair_reader.h"
#include "comparison/rounding.h"
#include "report/verdict.h"

typedef struct sb_comparison {
    sb_kept_pair kept;
    sb_alignment alignment; // set for --expect
    bool lacks_cpu_code;    // the CPU result comes from another program
    sb_weighed_gap weighed;
    sb_account account;
    bool is_open;       // a second run may tell more
    const char *remark; // sentences on what the second run showed, or NULL
} sb_comparison;

// Set all but the last two, and close `downloads` afterwards.
typedef struct sb_inquiry {
    sb_arena *arena;
    const sb_settings *settings;
    json_t *report;         // the first run's, with its "entries"
    sb_downloads downloads; // the first run's
    SB_LIST(sb_comparison) comparisons;
} sb_inquiry;

// These two add the pairs that the program reported, and those of one file of --expect, and decide what they can.
void sb_judge_pairs(sb_inquiry *inquiry);
void sb_judge_expected(sb_inquiry *inquiry, const char *path, bool is_written_by_program);

bool sb_needs_second_run(const sb_inquiry *inquiry);

// Comes last. Puts the gaps that are still unexplained down to a finding that fits them, if there is one.
void sb_share_findings(sb_inquiry *inquiry);

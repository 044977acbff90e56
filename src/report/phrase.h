// The wording that the text report and the page share. These read the JSON report, and raise.
#pragma once

#include "report/source.h"

#include <jansson.h>

// The fewest digits, up to `most` (0 for no limit), that identify the value.
const char *sb_real_words(sb_arena *arena, double value, int most);

enum {
    SB_LAST_PLACES = 16,    // a difference of up to this many ulps is plainly rounding
    SB_ROUNDING_ULPS = 256, // what ordinary rounding can add up to, in ulps of an array's largest value
};

// A round number with room to spare, since other inputs will differ a little more.
double sb_tolerance_for(double difference);

// One line of a finding's example.
typedef struct sb_example_row {
    const char *label, *value, *note;
} sb_example_row;

typedef SB_LIST(sb_example_row) sb_rows;

sb_rows sb_example_rows(sb_arena *arena, const json_t *finding);

// A finding's GPU line and its counterpart in the user's CPU code, each with its value there.
typedef struct sb_paired_line {
    const char *label;
    sb_place place;
    const char *code, *value; // empty if not known
} sb_paired_line;

typedef struct sb_paired_lines {
    sb_paired_line items[2];
    int count; // 0 if the finding has no CPU line
} sb_paired_lines;

sb_paired_lines sb_paired_lines_of(sb_source *source, const json_t *finding);

// One sentence for all the findings that cannot explain the user's gap; empty if there are none.
const char *sb_beside_the_gap_words(sb_arena *arena, const json_t *report);

// "Found 1 fault and 2 differences in 200 launches, on a modelled sm_90."
const char *sb_summary(sb_arena *arena, const json_t *report);

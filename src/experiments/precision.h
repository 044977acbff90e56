// The cause `precision`: results that have lost many digits according to the exact shadow, and the line that lost them.
// Functions here raise.
#pragma once

#include "analysis/checks.h"
#include "experiments/open_findings.h"
#include "kernels/image.h"

typedef struct sb_site {
    const char *kernel;
    sb_place place;
} sb_site;

// All zeros is ready.
typedef struct sb_digit_losses {
    sb_arena arena;
    SB_LIST(sb_site) sites; // site n is item n - 1
    struct {
        uint64_t launch;
        double digits;
    } history[256];
    uint32_t history_count, history_stride, launches_seen;
} sb_digit_losses;

// Gives each step of `program`, the variant that the shadow runs on, the site number of its source line.
const uint16_t *sb_precision_sites(sb_digit_losses *precision, sb_kernel *kernel, const sb_launch_info *info,
                                   const sb_program *program);

// Notes how many digits a launch's stores kept.
void sb_precision_note_launch(sb_digit_losses *precision, const sb_launch_info *info, sb_exact_tally tally);

void sb_assess_precision(const sb_digit_losses *precision, sb_open_findings *findings, const sb_host_result *result);

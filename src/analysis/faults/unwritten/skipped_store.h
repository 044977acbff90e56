// Finds the test that kept every thread of a launch from the kernel's stores to an array.
#pragma once

#include "analysis/common/check.h"

typedef struct sb_skipped_store {
    const char *kernel; // NULL if there is no such test
    uint64_t launch_number;
    sb_place test, store;
} sb_skipped_store;

// Runs the checker's launch again, which has left `allocation` unwritten. A test is not blamed if it depends on data,
// which may rightly call for no store, or on an argument of zero, which the host has chosen.
sb_skipped_store sb_find_skipped_store(sb_checker *checker, const sb_allocation *allocation);

// Moves a finding about the unwritten `array` to the test.
void sb_report_skipped_store(const sb_skipped_store *skipped, sb_report *report, sb_finding finding, const char *array);

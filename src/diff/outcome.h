// What came of comparing two arrays or texts, before it is put into words.
#pragma once

#include "arrays/tally.h"
#include "base/system.h"
#include "diff/options.h"

enum { SB_MOST_QUOTED = 3 };

typedef struct sb_diff_outcome {
    const sb_diff_options *options;
    const char *name; // of an archive's member, or NULL
    struct sb_side {
        const char *label;
        const char *read_as; // NULL for a member of an archive
        sb_dtype type;       // of kind 0 for text
        bool states_order;
        int digits;   // the most that text prints of a number; 0 if all are exact
        int decimals; // the fewest, if each column has a fixed count and there are no exponents; else 0
    } sides[2];
    const char *mismatch; // why the two cannot be paired off, as a clause; or NULL
    const char *advice;   // sentences that go with it, or NULL; with a tally, they lead into the tally's clause
    bool is_turned;       // the shapes are each other's reverse, and the tally is of one against the other's transpose
    sb_tally *tally;      // NULL if no numbers were paired
    uint64_t as_printed;  // pairs that count as equal because the text is the other number, rounded
    uint64_t unprinted;   // pairs with asterisks on both sides
    uint64_t word_places; // gaps between numbers in which the words differ
    struct {
        uint64_t lines[2];
        const char *texts[2];
    } quotes[SB_MOST_QUOTED];
    struct {
        uint64_t count, differing;
        const char *first; // that differ, quoted
    } strings;
    bool headers_differ;
    sb_words notes;
} sb_diff_outcome;

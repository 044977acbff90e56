// Text as a sequence of numbers and words. Blanks, commas, semicolons, colons, bars, equals signs, brackets and quotes
// only divide them, so the same table reads the same as columns or as CSV.
#pragma once

#include "base/arena.h"
#include "diff/dialect.h"
#include "diff/numeral.h"

// A file's text, or a rearranged copy of it.
typedef struct sb_text {
    const char *name, *start, *end; // a zero byte follows
    uint64_t first_line;
    sb_dialect dialect;
    const uint64_t *lines; // the file's line for each of the copy's; NULL if they are the same
    bool reads_missing;    // NA and its like are NaN, and not words
    bool reads_truth;      // True and False are 1 and 0
} sb_text;

// `decimal` is the user's choice, or 0; the first `skip` lines are left out.
sb_text sb_text_of(const char *name, const char *bytes, size_t size, char decimal, uint64_t skip);

typedef enum sb_text_token_kind {
    SB_TEXT_END,
    SB_TEXT_NUMBER,
    SB_TEXT_OVERFLOW, // the asterisks of a number too wide for its Fortran field
    SB_TEXT_WORD,
    SB_TEXT_EMPTY_CELLS, // as many as `field` says, before a number
} sb_text_token_kind;

typedef struct sb_text_token {
    sb_text_token_kind kind;
    const char *start, *end;
    uint64_t line, field; // from 1; `field` counts the numbers of a line
    sb_numeral numeral;
} sb_text_token;

enum { SB_MOST_COLUMNS = 64 };

// How the numbers so far were printed.
typedef struct sb_survey {
    uint64_t count, rows, overflows, missing;
    uint64_t rounded;     // those with a decimal mark or an exponent
    int most_digits;      // among those
    int most_decimals[2]; // without an exponent, and with one
    uint64_t fullest[2];  // how many have that many, and are no short binary fraction such as 0.125
    struct sb_column {
        uint64_t count;
        int decimals;           // -1 if they vary
    } columns[SB_MOST_COLUMNS]; // the last stands for all beyond it
    uint64_t width;             // numbers in a row
    uint64_t ragged_line;       // the first with more or fewer than the row before, or 0
    uint64_t elided_line;       // the first that leaves numbers out, or 0
    uint64_t accountant_line;   // the first with a negative number written (1.5) or 1.5-, or 0
} sb_survey;

typedef struct sb_scanner {
    sb_text text;
    const char *next;
    sb_notation notation;
    uint64_t line, field, dividers;
    uint64_t run; // numbers since the last word or line end
    bool line_has_token;
    const char *repeated, *repeated_end; // the value of 3*1.5
    uint64_t repeats;
    sb_survey survey;
} sb_scanner;

sb_scanner sb_scanner_of(const sb_text *text);

// These raise.
void sb_scan(sb_scanner *scanner, sb_text_token *token);
sb_survey sb_survey_of(const sb_text *text);

static inline bool sb_is_value(const sb_text_token *token)
{
    return token->kind == SB_TEXT_NUMBER || token->kind == SB_TEXT_OVERFLOW;
}

// One unit of the last digit that the token's format would print, given the survey of its whole text; 0 if the token
// is exact, or if too little is known. Formats such as %g drop final zeros, so 0.5 need not stand for 0.54.
double sb_printed_step(const sb_survey *survey, sb_array_printer printer, const sb_text_token *token);

// The fewest decimals of any column, if each has a fixed count and there are no exponents; otherwise 0.
int sb_fixed_decimals(const sb_survey *survey);

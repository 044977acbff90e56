// One number as C, Fortran, Python or a spreadsheet prints it, rounded correctly.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct sb_numeral {
    double value;
    double rest;    // what `value` lacks of a whole number of up to 64 bits
    int digits;     // the significant ones, with zeros at the end; 0 for a zero, and for what is not in decimal digits
    int decimals;   // the digits after the decimal mark
    int last_place; // the last digit counts this power of ten
    bool is_rounded, has_exponent; // a whole number, a hexadecimal one, a NaN and an infinity are not rounded
    uint64_t excess;               // a hash of a number with more digits or range than a double has; otherwise 0
} sb_numeral;

// What a file's numerals have in common. Set the first three.
typedef struct sb_notation {
    char decimal; // a point is understood in either case
    char group;   // between thousands, or 0
    bool rounds_to_float;
    // Fields that fill their width run together, as in 100.25200.50. These are of the last such run.
    const char *run_end;
    int run_decimals;
} sb_notation;

// Gives the numeral's end, or NULL if `text` does not start with one. The text ends with a zero byte.
const char *sb_read_numeral(const char *text, sb_notation *notation, sb_numeral *numeral);

static inline void sb_negate(sb_numeral *numeral)
{
    numeral->value = -numeral->value;
    numeral->rest = -numeral->rest;
    numeral->excess = -numeral->excess;
}

static inline bool sb_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool sb_is_letter(char c)
{
    return ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '_';
}

static inline const char *sb_past_digits(const char *text)
{
    while (sb_is_digit(*text))
        text++;
    return text;
}

// What a text's commas and tabs mean, and what printed it, as far as its beginning shows.
#pragma once

#include "diff/printed.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct sb_dialect {
    char decimal;
    char group; // between thousands, or 0
    bool groups_need_quotes;
    bool tabs_divide; // so two in a row hold an empty cell
    bool is_doubtful; // every comma could as well be a decimal mark
    sb_array_printer printer;
} sb_dialect;

// `decimal` is the user's choice, or 0. The text ends with a zero byte.
sb_dialect sb_dialect_of(const char *text, size_t size, char decimal);

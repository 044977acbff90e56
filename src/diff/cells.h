// A text seen as a table: its cells, its column names and its index. Functions here raise.
#pragma once

#include "diff/scanner.h"

typedef struct sb_cell {
    const char *start, *end;
} sb_cell;

typedef SB_LIST(sb_cell) sb_cells;

// All that its first rows show. The width is 0 if the text is no table.
typedef struct sb_sheet {
    const sb_text *text;
    char delimiter;            // a space stands for any blanks
    const char *header, *body; // where those lines begin; the first may be NULL
    uint32_t width;
    sb_cells names;             // one for each column, without quotes; none if there is no header
    bool has_numbers_for_names; // 0, 1, 2, as from pandas
    bool has_index;             // the first column has no name, though others do
    double first_index;
} sb_sheet;

sb_sheet sb_sheet_of(sb_arena *arena, const sb_text *text);

// Whether some row has more or fewer cells than the first, so that its columns are unknown.
bool sb_is_ragged(sb_arena *arena, const sb_sheet *sheet);

// Whether the first column is 0, 1, 2 and so on, or 1, 2, 3.
bool sb_counts_rows(sb_arena *arena, const sb_sheet *sheet);

typedef struct sb_sheet_changes {
    bool drops_index, drops_header, drops_title; // the last is all that comes before the rows
    bool fills_cells, fills_rows;                // with NA: empty cells, and those of rows that are wholly empty
    const uint32_t *order;                       // the column to put in each place, or NULL
} sb_sheet_changes;

// A copy, in which every line keeps its number.
sb_text sb_changed_sheet(sb_arena *arena, const sb_sheet *sheet, sb_sheet_changes changes);

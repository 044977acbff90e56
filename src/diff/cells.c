#include "diff/cells.h"

#include "base/text.h"

static const char *line_end(const char *line)
{
    return line + strcspn(line, "\r\n");
}

static const char *next_line(const char *line)
{
    const char *end = line_end(line);
    return end + (*end != 0);
}

// Reuses the list.
static void split(sb_arena *arena, const char *line, char delimiter, sb_cells *cells)
{
    const char *end = line_end(line);
    cells->count = 0;
    for (const char *at = line; at <= end; at++) {
        const char *start = at;
        for (bool is_quoted = false;
             at < end && (is_quoted || (*at != delimiter && (delimiter != ' ' || *at != '\t')));)
            is_quoted ^= *at++ == '"';
        if (at > start || delimiter != ' ')
            SB_PUSH(arena, *cells, (sb_cell){start, at});
    }
}

static sb_cell bare(sb_cell cell)
{
    while (cell.start < cell.end && strchr(" \t\"", *cell.start))
        cell.start++;
    while (cell.start < cell.end && strchr(" \t\"", cell.end[-1]))
        cell.end--;
    return cell;
}

static bool is_empty(sb_cell cell)
{
    return bare(cell).start == cell.end;
}

static bool is_number(const sb_text *text, sb_cell cell, double *value)
{
    sb_numeral numeral;
    cell = bare(cell);
    sb_notation notation = {text->dialect.decimal, text->dialect.groups_need_quotes ? 0 : text->dialect.group};
    const char *end = sb_read_numeral(cell.start, &notation, &numeral);
    *value = numeral.value;
    return end == cell.end;
}

static char delimiter_of(sb_arena *arena, const sb_text *text, const char *line, sb_cells *cells)
{
    for (const char *delimiter = "\t;,|"; *delimiter; delimiter++) {
        split(arena, line, *delimiter, cells);
        if (cells->count > 1 &&
            (*delimiter != text->dialect.decimal || memchr(line, '"', (size_t)(line_end(line) - line))))
            return *delimiter;
    }
    split(arena, line, ' ', cells);
    return ' ';
}

// A title has a number here and there, too.
static bool is_row(const sb_sheet *sheet, sb_cells cells)
{
    uint32_t numbers = 0;
    SB_EACH (cell, cells)
        numbers += is_number(sheet->text, *cell, &(double){0});
    if (!numbers || (*cells.items[0].start == '#' && !sb_past_missing(cells.items[0].start)))
        return false;
    return sheet->delimiter != ' ' || 2 * numbers > cells.count;
}

static bool is_numbering(const sb_sheet *sheet, sb_cells cells)
{
    uint32_t first = cells.count > 1 && is_empty(cells.items[0]);
    double value;
    for (uint32_t i = first; i < cells.count; i++)
        if (!is_number(sheet->text, cells.items[i], &value) || value != i - first ||
            sb_past_digits(bare(cells.items[i]).start) != bare(cells.items[i]).end)
            return false;
    return true;
}

// R and pandas may leave out the cell above the index, and NumPy begins its header with #.
static void read_names(sb_arena *arena, sb_sheet *sheet, const char *line)
{
    sb_cells cells = {0};
    split(arena, line + strspn(line, "#"), sheet->delimiter, &cells);
    if (cells.count + 1 == sheet->width)
        SB_PUSH(arena, sheet->names, (sb_cell){line, line});
    else if (cells.count != sheet->width)
        return;
    sheet->header = line;
    SB_EACH (cell, cells)
        SB_PUSH(arena, sheet->names, bare(*cell));
    // A title of one word is also a cell short, so only a row count confirms that kind.
    sheet->has_index = cells.count == sheet->width && sheet->width > 1 &&
                       (is_empty(cells.items[0]) || sb_starts_with(bare(cells.items[0]).start, "Unnamed: 0"));
}

static const char *past_blank_lines(const char *line)
{
    while (*line && line + strspn(line, " \t") == line_end(line))
        line = next_line(line);
    return line;
}

// A line such as "steps,100" is no row if a wider table follows it.
static bool is_in_title(sb_arena *arena, const sb_sheet *sheet, const char *line, uint32_t width)
{
    enum { LOOKAHEAD = 20 };
    sb_cells cells = {0};
    for (int i = 0; i < LOOKAHEAD && width == 2 && sb_is_letter(*line) && *(line = past_blank_lines(next_line(line)));
         i++) {
        split(arena, line, sheet->delimiter, &cells);
        if (cells.count > width)
            return true;
    }
    return false;
}

sb_sheet sb_sheet_of(sb_arena *arena, const sb_text *text)
{
    enum { MOST_TITLE_LINES = 1000 };
    sb_sheet sheet = {text};
    sb_cells cells = {0};
    const char *previous = NULL, *line = past_blank_lines(text->start);
    for (int count = 0;; count++) {
        if (!*line || count == MOST_TITLE_LINES || text->lines)
            return (sb_sheet){text};
        sheet.delimiter = delimiter_of(arena, text, line, &cells);
        if (is_row(&sheet, cells) && !is_in_title(arena, &sheet, line, cells.count))
            break;
        previous = line + strspn(line, " \t,;|-=:") == line_end(line) ? previous : line;
        line = past_blank_lines(next_line(line));
    }
    if (!previous && is_numbering(&sheet, cells) && *past_blank_lines(next_line(line))) {
        sheet.has_numbers_for_names = true;
        previous = line;
        line = past_blank_lines(next_line(line));
        split(arena, line, sheet.delimiter, &cells);
    }
    sheet.width = cells.count;
    sheet.body = previous ? next_line(previous) : line;
    if (previous)
        read_names(arena, &sheet, previous);
    sheet.has_numbers_for_names &= sheet.header != NULL;
    sheet.has_index &= !is_empty(cells.items[0]);
    is_number(text, cells.items[0], &sheet.first_index);
    return sheet;
}

bool sb_is_ragged(sb_arena *arena, const sb_sheet *sheet)
{
    sb_cells cells = {0};
    for (const char *line = sheet->body; *line; line = next_line(line)) {
        split(arena, line, sheet->delimiter, &cells);
        if (cells.count != sheet->width && is_row(sheet, cells))
            return true;
    }
    return false;
}

bool sb_counts_rows(sb_arena *arena, const sb_sheet *sheet)
{
    sb_cells cells = {0};
    double expected = sheet->first_index, value;
    if (sheet->width < 2 || (expected != 0 && expected != 1))
        return false;
    for (const char *line = sheet->body; *(line = past_blank_lines(line)); line = next_line(line)) {
        split(arena, line, sheet->delimiter, &cells);
        if (cells.count == sheet->width && is_row(sheet, cells) &&
            (!is_number(sheet->text, cells.items[0], &value) || value != expected++))
            return false;
    }
    return expected > sheet->first_index + 1;
}

// A column that has no name and no value comes of a delimiter at the end of each line, or of a spreadsheet's margin.
static const bool *used_columns(sb_arena *arena, const sb_sheet *sheet)
{
    bool *is_used = SB_NEW(arena, bool, sheet->width);
    sb_cells cells = {0};
    for (uint32_t i = 0; i < sheet->names.count; i++)
        is_used[i] = !is_empty(sheet->names.items[i]);
    for (const char *line = sheet->body; *line && memchr(is_used, false, sheet->width); line = next_line(line)) {
        split(arena, line, sheet->delimiter, &cells);
        for (uint32_t i = 0; cells.count == sheet->width && i < cells.count; i++)
            is_used[i] |= !is_empty(cells.items[i]);
    }
    return is_used;
}

// Empty cells are filled in the columns that `is_used` marks, unless that is NULL.
static char *write_row(char *out, const sb_sheet *sheet, sb_cells cells, sb_sheet_changes changes, const bool *is_used)
{
    bool fills = changes.fills_rows;
    SB_EACH (cell, cells)
        fills |= !is_empty(*cell);
    for (uint32_t place = changes.drops_index; place < sheet->width; place++) {
        uint32_t column = changes.order ? changes.order[place] : place;
        sb_cell cell = cells.items[column];
        while (cell.end > cell.start && cell.end[-1] == '\t') // among the cells, it would count as an empty one
            cell.end--;
        if (place > changes.drops_index)
            *out++ = sheet->delimiter;
        out = fills && is_used && is_used[column] && is_empty(cell)
                  ? stpcpy(out, "NA")
                  : mempcpy(out, cell.start, (size_t)(cell.end - cell.start));
    }
    return out;
}

sb_text sb_changed_sheet(sb_arena *arena, const sb_sheet *sheet, sb_sheet_changes changes)
{
    sb_text text = *sheet->text;
    if (!sheet->width)
        return text;
    const bool *is_used = changes.fills_cells ? used_columns(arena, sheet) : NULL;
    // At most, NA is added to each delimiter and to each line's end.
    char *start = sb_arena_alloc(arena, (size_t)(text.end - text.start) + 2, 3), *out = start;
    sb_cells cells = {0};
    const char *line = text.start;
    for (; *line; line = next_line(line)) {
        const char *end = line_end(line);
        split(arena, line, sheet->delimiter, &cells);
        bool is_dropped =
            (line < sheet->body && changes.drops_title) || (line == sheet->header && changes.drops_header);
        if (line == sheet->header && !is_dropped)
            out = write_row(out, sheet, sheet->names, changes, NULL);
        else if (line >= sheet->body && cells.count == sheet->width && end > line)
            out = write_row(out, sheet, cells, changes, is_used);
        else if (!is_dropped)
            out = mempcpy(out, line, (size_t)(end - line));
        if (*end)
            *out++ = *end;
    }
    text.end = mempcpy(out, line, (size_t)(text.end - line)); // from a zero byte, which the scanner will refuse
    text.start = start;
    return text;
}

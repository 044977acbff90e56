#include "diff/printed.h"

#include "base/text.h"
#include "diff/numeral.h"

enum { REACH = 400 }; // how far a line or a bracket is followed

static const char *past_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

// `words` ends with NULL.
static const char *past_any(const char *at, const char *const *words)
{
    for (; *words; words++) {
        const char *end = at;
        if (*at == **words && sb_skip(&end, *words) && !sb_is_letter(*end) && !sb_is_digit(*end))
            return end;
    }
    return NULL;
}

#define PAST_ANY(at, ...) past_any(at, (const char *const[]){__VA_ARGS__, NULL})

// 3×2 or 3x2, with any number of axes.
static const char *past_size(const char *at)
{
    const char *end = sb_past_digits(at), *first = end;
    for (const char *next = end; (sb_skip(&next, "×") || sb_skip(&next, "x")) && sb_is_digit(*next);)
        next = end = sb_past_digits(next);
    return first > at && end > first ? end : NULL;
}

sb_array_printer sb_array_printer_of(const char *text)
{
    const char *first = text + strspn(text, " \t\r\n"), *line_end = first + strcspn(first, "\r\n");
    if (sb_starts_with(first, "[1] ") || sb_starts_with(first, "[,1]"))
        return SB_BY_R;
    if (sb_is_digit(*first) && line_end[-1] == ':' && (past_size(first) || PAST_ANY(sb_past_digits(first), "-element")))
        return SB_BY_JULIA;
    size_t length = strnlen(first, REACH);
    if (memmem(first, length, "tensor(", strlen("tensor(")))
        return SB_BY_PYTORCH;
    // A list has commas.
    const char *bracket = memchr(first, '[', length);
    return memmem(first, length, "array(", strlen("array(")) || (bracket && bracket[strcspn(bracket, ",]")] == ']')
               ? SB_BY_NUMPY
               : SB_BY_ANYTHING;
}

const char *sb_past_label(const char *text, const char *at, sb_array_printer printer)
{
    if (printer == SB_BY_JULIA && at == text + strspn(text, " \t\r\n"))
        return at + strcspn(at, "\r\n");
    if (printer == SB_BY_PYTORCH && sb_skip(&at, "cuda:"))
        return sb_past_digits(at);
    if (printer != SB_BY_R || at == text || (at[-1] != '[' && (at - text < 2 || !sb_starts_with(at - 2, "[,"))))
        return NULL;
    const char *end = sb_past_digits(at);
    return end > at && (*end == ']' || sb_starts_with(end, ",]")) ? end : NULL;
}

const char *sb_past_missing(const char *at)
{
    return PAST_ANY(at, "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "missing");
}

const char *sb_past_truth(const char *at, bool *truth)
{
    const char *end = PAST_ANY(at, "True", "TRUE", "true", "T");
    *truth = end;
    return end ? end : PAST_ANY(at, "False", "FALSE", "false", "F");
}

static const char *line_start(const char *text, const char *at)
{
    for (int reach = REACH; reach && at > text && at[-1] != '\n' && at[-1] != '\r'; reach--)
        at--;
    return at;
}

static bool is_in_brackets(const char *text, const char *at)
{
    for (int reach = REACH; reach && at > text; reach--)
        if (strchr("[]", *--at))
            return *at == '[';
    return false;
}

// Dots also show progress, as in "step 1 ... done", so they must stand among numbers or in place of a row.
static bool are_dots_among_numbers(const char *text, const char *start, const char *end, uint64_t run)
{
    const char *line = line_start(text, start), *next = end + strspn(end, " \t,;");
    bool has_word = false, has_digit = false, truth;
    for (const char *c = line; c < start; c++) {
        has_word |= sb_is_letter(*c);
        has_digit |= sb_is_digit(*c);
    }
    bool is_number_next = sb_read_numeral(next, &(sb_notation){'.'}, &(sb_numeral){0});
    if (sb_is_letter(*next) && !is_number_next)
        return (run > 1 && PAST_ANY(next, "and")) || (sb_past_truth(next, &truth) && is_in_brackets(text, start));
    if (!has_word && !has_digit)
        return line > text;
    if (!strchr(" \t,;", start[-1]))
        return false;
    return is_in_brackets(text, start) ? run || is_number_next : run > 1 || (run && is_number_next && !has_word);
}

bool sb_is_elision(const char *text, const char *start, const char *end, uint64_t run)
{
    const char *next = past_blanks(end), *size = past_size(start);
    if (sb_starts_with(start, "⋮") || sb_starts_with(start, "⋱") || sb_starts_with(start, "⋯"))
        return true;
    if ((*start == '.' && (end - start == 2 || end - start == 3)) || sb_starts_with(start, "…"))
        return are_dots_among_numbers(text, start, end, run);
    // R; tibbles and JavaScript; pandas; MATLAB's tables, and its [500×3 double] for a whole field.
    if (PAST_ANY(start, "max.print") ||
        (run && PAST_ANY(start, "more") &&
         PAST_ANY(next, "rows", "columns", "variables", "items", "elements", "values")) ||
        (run && sb_starts_with(start, "rows x ") && is_in_brackets(text, start)) || PAST_ANY(start, "Display all") ||
        (size && start > text && strchr("[{", start[-1]) && PAST_ANY(past_blanks(size), "double", "single", "cell")))
        return true;
    // R's data.table, whose rows are numbered as in "96:".
    if (!sb_skip(&start, "---") || (*past_blanks(start) != '\n' && *past_blanks(start) != '\r'))
        return false;
    const char *row = start + strspn(start, " \t\r\n");
    return sb_is_digit(*row) && sb_starts_with(sb_past_digits(row), ": ");
}

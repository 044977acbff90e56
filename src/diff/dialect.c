#include "diff/dialect.h"

#include "diff/numeral.h"

#include <string.h>

enum { EXAMINED = 1 << 18 };

// Counts of the fields between blanks, semicolons and quotes.
typedef struct evidence {
    size_t commas, points, lists;                      // 1,5   1.5   1,5,2
    size_t point_groups, comma_groups, bare_thousands; // 1.234,5   1,234.5   1,234
    size_t plain_commas;                               // those with one comma that two whole numbers would not explain
    size_t commas_in_line;
} evidence;

static const char *past_groups(const char *first, char group)
{
    const char *text = sb_past_digits(first);
    bool may_group = text - first <= 3 && *first != '0';
    while (may_group && *text == group && sb_past_digits(text + 1) == text + 4)
        text += 4;
    return text;
}

// Whether the field is one number, given the end of its whole part.
static bool ends_as_fraction(const char *text, const char *end, char decimal)
{
    if (*text != decimal || !sb_is_digit(text[1]))
        return false;
    text = sb_past_digits(text + 1);
    if (text < end && strchr("eEdD", *text))
        text = sb_past_digits(text + 1 + (text[1] == '+' || text[1] == '-'));
    return text + (*text == '%') == end;
}

static void weigh_field(evidence *seen, const char *text, const char *end, bool is_set_apart)
{
    enum { LONG_FRACTION = 10 };
    if (is_set_apart && end - text > 2 && ((*text == '(' && end[-1] == ')') || end[-1] == '-')) { // an accountant's
        text += *text == '(';
        end--;
    }
    text += *text == '-' || *text == '+';
    if (!sb_is_digit(*text))
        return;
    const char *mark = sb_past_digits(text);
    if (ends_as_fraction(mark, end, ',')) {
        seen->commas++;
        seen->bare_thousands += past_groups(text, ',') == end;
        seen->plain_commas += is_set_apart || seen->commas_in_line++ || (mark[1] == '0' && end > mark + 2) ||
                              sb_past_digits(mark + 1) != end || end - mark > LONG_FRACTION;
    } else if (ends_as_fraction(mark, end, '.')) {
        seen->points++;
    } else if (ends_as_fraction(past_groups(text, '.'), end, ',') && is_set_apart) {
        seen->point_groups++;
    } else if (ends_as_fraction(past_groups(text, ','), end, '.') && is_set_apart) {
        seen->comma_groups++;
    } else {
        seen->lists += memchr(text, ',', (size_t)(end - text)) != NULL;
    }
}

sb_dialect sb_dialect_of(const char *text, size_t size, char decimal)
{
    size = size < EXAMINED ? size : EXAMINED;
    evidence seen = {0};
    for (const char *field = text, *end; field < text + size; field = end + 1) {
        end = field + strcspn(field, " \t;\"|\r\n");
        char before = field > text ? field[-1] : '\n';
        weigh_field(&seen, field, end, strchr(";\t\"|", before) || (*end && strchr(";\t\"|", *end)));
        seen.commas_in_line = *end == '\n' || *end == '\r' ? 0 : seen.commas_in_line;
    }
    bool commas_lead = seen.commas - (seen.points ? seen.bare_thousands : 0) + seen.point_groups >
                       seen.points + seen.comma_groups + seen.lists;
    sb_dialect dialect = {decimal, .tabs_divide = !memchr(text, ' ', size), .printer = sb_array_printer_of(text)};
    if (!decimal) {
        dialect.decimal = commas_lead && (seen.plain_commas || seen.point_groups) ? ',' : '.';
        dialect.is_doubtful = commas_lead && dialect.decimal == '.';
    }
    if (dialect.decimal == ',' && seen.point_groups)
        dialect.group = '.';
    if (dialect.decimal == '.' && seen.comma_groups) {
        dialect.group = ',';
        dialect.groups_need_quotes = seen.lists;
    }
    return dialect;
}

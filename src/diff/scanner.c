#include "diff/scanner.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_REPEATS = 1000000000, WIDEST_FIELD = 40 };

// What shows a format: a number with this many digits, or this many in a column with the same decimals, or
// this many decimals in all among the numbers that have most.
enum { FEWEST_DIGITS = 5, FEWEST_ALIKE = 3, FEWEST_DECIMALS = 9 };

enum { OTHER, BLANK, DIVIDER, TAB, LINE_END, ESCAPE, STOP, MAYBE_BLANK };

static const uint8_t classes[256] = {
    [' '] = BLANK,     ['\f'] = BLANK,  ['\v'] = BLANK,       ['"'] = BLANK,        ['\''] = BLANK,
    ['('] = BLANK,     [')'] = BLANK,   ['['] = BLANK,        [']'] = BLANK,        ['{'] = BLANK,
    ['}'] = BLANK,     ['='] = BLANK,   [':'] = BLANK,        ['|'] = BLANK,        ['\x1A'] = BLANK,
    [','] = DIVIDER,   [';'] = DIVIDER, ['\t'] = TAB,         ['\n'] = LINE_END,    ['\r'] = LINE_END,
    ['\033'] = ESCAPE, [0] = STOP,      [0xC2] = MAYBE_BLANK, [0xE2] = MAYBE_BLANK, [0xEF] = MAYBE_BLANK};

// The length of a no-break space or a byte order mark, or 0.
static size_t wide_blank(const char *text)
{
    static const char *const blanks[] = {"\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xEF\xBB\xBF"};
    for (size_t i = 0; i < SB_COUNT(blanks); i++)
        if (*text == *blanks[i] && sb_starts_with(text, blanks[i]))
            return strlen(blanks[i]);
    return 0;
}

static const char *past_line_end(const char *text)
{
    return text + 1 + (*text == '\r' && text[1] == '\n');
}

sb_text sb_text_of(const char *name, const char *bytes, size_t size, char decimal, uint64_t skip)
{
    sb_text text = {name, bytes + wide_blank(bytes), bytes + size, 1};
    if (!skip && sb_starts_with(text.start, "sep=") && strcspn(text.start, "\r\n") == strlen("sep=,"))
        skip = 1; // Excel's
    for (; text.first_line <= skip && *text.start; text.first_line++) {
        text.start += strcspn(text.start, "\r\n");
        text.start = *text.start ? past_line_end(text.start) : text.start;
    }
    text.dialect = sb_dialect_of(text.start, (size_t)(text.end - text.start), decimal);
    return text;
}

sb_scanner sb_scanner_of(const sb_text *text)
{
    return (sb_scanner){*text, text->start, {text->dialect.decimal, text->dialect.group}, text->first_line};
}

static void end_row(sb_scanner *scanner)
{
    sb_survey *survey = &scanner->survey;
    if (scanner->field) {
        if (survey->rows++ && survey->width != scanner->field && !survey->ragged_line)
            survey->ragged_line = scanner->line;
        survey->width = scanner->field;
    }
    scanner->field = scanner->dividers = scanner->run = 0;
    scanner->line_has_token = false;
}

static const char *next_token_start(sb_scanner *scanner)
{
    for (const char *text = scanner->next;;) {
        if (scanner->repeats && text >= scanner->repeated_end) {
            scanner->repeats--;
            text = scanner->repeated;
            scanner->dividers = 0;
        }
        switch (classes[(uint8_t)*text]) {
        case BLANK: text++; break;
        case DIVIDER:
        case TAB:
            scanner->dividers += *text++ != '\t' || (scanner->text.dialect.tabs_divide && scanner->line_has_token);
            break;
        case LINE_END:
            text = past_line_end(text);
            end_row(scanner);
            scanner->line++;
            break;
        case ESCAPE: // a terminal's colour
            text += text[1] == '[' ? 2 + strspn(text + 2, "0123456789;") : 1;
            text += *text == 'm' || *text == 'K';
            break;
        case MAYBE_BLANK:
            if (!wide_blank(text))
                return text;
            text += wide_blank(text);
            break;
        default: return text;
        }
    }
}

static bool is_wide(char c)
{
    return (uint8_t)c >= 0x80;
}

static const char *past_word(const char *text)
{
    static const char error_cell[] = "#DIV/0!"; // the one of a spreadsheet's that has a digit
    if (sb_starts_with(text, error_cell))
        return text + strlen(error_cell);
    if (!sb_is_letter(*text) && !sb_is_digit(*text) && !is_wide(*text)) {
        const char *end = text + 1;
        while (*end == *text && *text != '-' && *text != '+')
            end++;
        return end;
    }
    for (text++;; text++) {
        // A label may touch its number, as in "error-1.5E-03" or "±0.5"; "sm_90" and "utf-8" are words.
        bool is_hyphen = *text == '-' && (sb_is_letter(text[1]) || sb_is_digit(text[1])) &&
                         (sb_is_letter(text[1]) || *sb_past_digits(text + 1) != '.');
        if (!(sb_is_letter(*text) || is_hyphen || (is_wide(*text) && !wide_blank(text)) ||
              (sb_is_digit(*text) && !is_wide(text[-1])) || (*text == '.' && text[1] != '.' && text[-1] != '.')))
            return text;
    }
}

// Asterisks also make banners, which are long, or begin a line that has words, or close such a line.
static bool is_overflow(const sb_scanner *scanner, const char *start, const char *end)
{
    const char *next = end + strspn(end, " \t");
    if (end - start < 2 || end - start > WIDEST_FIELD)
        return false;
    if (scanner->field)
        return true;
    if (!scanner->line_has_token)
        return !sb_is_letter(*next) && end - start > 2;
    const char *first = start;
    while (first > scanner->text.start && start - first < 200 && classes[(uint8_t)first[-1]] != LINE_END)
        first--;
    return first[strspn(first, " \t")] != '*' && end - start > 2;
}

static bool is_cell_edge(const sb_scanner *scanner, const char *at, int step)
{
    while (at >= scanner->text.start && *at == ' ')
        at += step;
    return at < scanner->text.start || strchr(",;\t\"\r\n", *at);
}

// Spreadsheets can write a negative number as (1.5) or 1.5-. Among other things in a cell, those are something else.
static void read_accountants_sign(sb_scanner *scanner, sb_text_token *token)
{
    const char *start = token->start - (*token->end == ')');
    if (!sb_is_digit(*token->start) || start < scanner->text.start || (*token->end == ')' && *start != '(') ||
        !is_cell_edge(scanner, start - 1, -1) || !is_cell_edge(scanner, token->end + 1, 1))
        return;
    sb_negate(&token->numeral);
    token->end++;
    scanner->survey.accountant_line = scanner->survey.accountant_line ?: token->line;
}

// List-directed output writes equal neighbours as 3*1.5 or 2*(1.0,0.0). Gives the value's start, or NULL.
static const char *begin_repeat(sb_scanner *scanner, const sb_text_token *count)
{
    const char *start = count->end + 1, *end = start;
    if (scanner->repeats || sb_past_digits(count->start) != count->end || count->numeral.value < 1 ||
        (count->start > scanner->text.start && classes[(uint8_t)count->start[-1]] == OTHER))
        return NULL;
    sb_notation notation = scanner->notation;
    sb_numeral numeral;
    if (*start == '(') {
        end += 1 + strspn(start + 1, "0123456789+-.,; EeDd");
        end = *end == ')' && strcspn(start, "0123456789") < (size_t)(end - start) ? end + 1 : NULL;
    } else {
        end = sb_read_numeral(start, &notation, &numeral);
    }
    if (!end || classes[(uint8_t)*end] == OTHER)
        return NULL;
    if (count->numeral.value > MOST_REPEATS)
        sb_raise(SB_UNSUPPORTED, "line %" PRIu64 " of %s repeats a value more than %d times; save it in binary",
                 scanner->line, scanner->text.name, MOST_REPEATS);
    scanner->repeats = strtoull(count->start, NULL, 10) - 1;
    scanner->repeated_end = end;
    return scanner->repeated = start;
}

static struct sb_column *column_of(const sb_survey *survey, uint64_t field)
{
    return (struct sb_column *)&survey->columns[(field < SB_MOST_COLUMNS ? field : SB_MOST_COLUMNS) - 1];
}

static void note_value(sb_scanner *scanner, sb_text_token *token)
{
    sb_survey *survey = &scanner->survey;
    const sb_numeral *numeral = &token->numeral;
    token->field = ++scanner->field;
    survey->count++;
    survey->overflows += token->kind == SB_TEXT_OVERFLOW;
    if (!numeral->is_rounded)
        return;
    struct sb_column *column = column_of(survey, token->field);
    column->decimals = !column->count++ || column->decimals == numeral->decimals ? numeral->decimals : -1;
    survey->rounded++;
    if (numeral->digits > survey->most_digits)
        survey->most_digits = numeral->digits;
    int *most = &survey->most_decimals[numeral->has_exponent];
    uint64_t *fullest = &survey->fullest[numeral->has_exponent];
    if (numeral->decimals > *most) {
        *most = numeral->decimals;
        *fullest = 0;
    }
    if (numeral->decimals == *most && *fullest < FEWEST_DECIMALS)
        *fullest += fmod(ldexp(numeral->value, -numeral->last_place), 1) != 0 || numeral->has_exponent;
}

static void read_word(sb_scanner *scanner, sb_text_token *token)
{
    const sb_text *text = &scanner->text;
    const char *start = token->start;
    bool truth;
    token->numeral = (sb_numeral){NAN};
    token->kind = SB_TEXT_NUMBER;
    if (text->reads_truth && (token->end = sb_past_truth(start, &truth))) {
        token->numeral.value = truth;
    } else if (text->reads_missing && (token->end = sb_past_missing(start))) {
        scanner->survey.missing++;
    } else {
        token->end = past_word(start);
        token->kind = *start == '*' && is_overflow(scanner, start, token->end) ? SB_TEXT_OVERFLOW : SB_TEXT_WORD;
        if (!scanner->survey.elided_line && sb_is_elision(text->start, start, token->end, scanner->run))
            scanner->survey.elided_line = token->line;
    }
}

static void read_token(sb_scanner *scanner, sb_text_token *token)
{
    const char *start = token->start = next_token_start(scanner);
    const sb_text *text = &scanner->text;
    token->line = text->lines ? text->lines[scanner->line - text->first_line] : scanner->line;
    if (text->dialect.groups_need_quotes) {
        const char *first = start - (start > text->start && start[-1] == '(');
        scanner->notation.group = first > text->start && first[-1] == '"' ? ',' : 0;
    }
    if (!*start) {
        if (start < scanner->text.end)
            sb_raise(SB_MALFORMED, "line %" PRIu64 " of %s holds a zero byte, so the file is damaged or is not text",
                     scanner->line, scanner->text.name);
        token->kind = SB_TEXT_END;
        token->end = start;
        end_row(scanner);
    } else if (text->dialect.printer && (token->end = sb_past_label(text->start, start, text->dialect.printer))) {
        token->kind = SB_TEXT_WORD;
    } else if ((token->end = sb_read_numeral(start, &scanner->notation, &token->numeral))) {
        token->kind = SB_TEXT_NUMBER;
        if (*token->end == ')' || *token->end == '-')
            read_accountants_sign(scanner, token);
        else if (is_wide(*token->end) && !scanner->survey.elided_line &&
                 sb_is_elision(text->start, start, token->end, 0))
            scanner->survey.elided_line = token->line;
    } else {
        read_word(scanner, token);
    }
}

void sb_scan(sb_scanner *scanner, sb_text_token *token)
{
    read_token(scanner, token);
    if (sb_is_value(token) && scanner->dividers > scanner->line_has_token) {
        token->kind = SB_TEXT_EMPTY_CELLS;
        token->field = scanner->dividers - scanner->line_has_token;
        token->end = token->start;
    }
    const char *value = token->kind == SB_TEXT_NUMBER && *token->end == '*' ? begin_repeat(scanner, token) : NULL;
    if (value) {
        scanner->next = value;
        read_token(scanner, token);
    }
    if (sb_is_value(token))
        note_value(scanner, token);
    scanner->run = sb_is_value(token) ? scanner->run + 1 : 0;
    scanner->next = token->end;
    scanner->dividers = 0;
    scanner->line_has_token = true;
}

sb_survey sb_survey_of(const sb_text *text)
{
    sb_scanner scanner = sb_scanner_of(text);
    for (sb_text_token token = {SB_TEXT_WORD}; token.kind != SB_TEXT_END;)
        sb_scan(&scanner, &token);
    return scanner.survey;
}

// As if numbers were rounded to so many decimals, and their final zeros dropped, which NumPy and round() do.
static double step_of_decimals(const sb_survey *survey, bool is_numpy, const sb_numeral *numeral)
{
    enum { NUMPY_DECIMALS = 8 };
    int most = survey->most_decimals[numeral->has_exponent];
    bool is_shown = most >= 2 && survey->fullest[numeral->has_exponent] * (uint64_t)most >= FEWEST_DECIMALS;
    // Python prints a float exactly, and then 0.0 is zero.
    if (!numeral->is_rounded || !(is_shown || is_numpy) ||
        (!numeral->digits && (numeral->has_exponent || (numeral->decimals && numeral->decimals < most))))
        return 0;
    return exp10(numeral->last_place + numeral->decimals - (is_shown || most > NUMPY_DECIMALS ? most : NUMPY_DECIMALS));
}

// As if they were rounded to so many digits, which %g and R do.
static double step_of_digits(const sb_survey *survey, bool is_r, const sb_numeral *numeral)
{
    enum { R_DIGITS = 7 };
    int most = survey->most_digits;
    if (most >= FEWEST_DIGITS && numeral->decimals >= 2 &&
        numeral->decimals == survey->most_decimals[numeral->has_exponent])
        return exp10(numeral->last_place);
    most = is_r && most < R_DIGITS ? R_DIGITS : most;
    if (most < FEWEST_DIGITS || !numeral->digits || numeral->digits > most)
        return 0;
    return exp10(numeral->last_place + numeral->digits - most);
}

double sb_printed_step(const sb_survey *survey, sb_array_printer printer, const sb_text_token *token)
{
    const sb_numeral *numeral = &token->numeral;
    if (!survey->rounded || (!numeral->digits && numeral->has_exponent))
        return 0;
    const struct sb_column *column = column_of(survey, token->field);
    if (printer == SB_BY_NUMPY)
        return step_of_decimals(survey, true, numeral);
    if (numeral->decimals >= 2 &&
        (printer == SB_BY_PYTORCH || (column->count >= FEWEST_ALIKE && column->decimals == numeral->decimals)))
        return exp10(numeral->last_place);
    return fmax(step_of_decimals(survey, false, numeral), step_of_digits(survey, printer == SB_BY_R, numeral));
}

int sb_fixed_decimals(const sb_survey *survey)
{
    int fewest = survey->most_decimals[false];
    for (const struct sb_column *column = survey->columns; column < survey->columns + SB_MOST_COLUMNS; column++)
        fewest = column->count && column->decimals < fewest ? column->decimals : fewest;
    return fewest > 0 && !survey->most_decimals[true] && survey->rows >= FEWEST_ALIKE ? fewest : 0;
}

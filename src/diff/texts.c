// Pairs off the numbers of a text with those of another text, or of a stored array. These raise.

#include "diff/align.h"
#include "diff/pair.h"

#include <float.h>
#include <inttypes.h>

#define NOTE(...) SB_PUSH(arena, outcome->notes, sb_arena_format(arena, __VA_ARGS__))

static const sb_dtype doubles = {'f', sizeof(double)};

static sb_text text_in(const sb_file *file)
{
    return sb_text_of(file->name, file->bytes, file->size, file->options->decimal, file->options->skip);
}

// Gives the number of words passed.
static uint64_t scan_to_value(sb_scanner *scanner, sb_text_token *token)
{
    uint64_t words = 0;
    for (; token->kind != SB_TEXT_END && !sb_is_value(token); words++)
        sb_scan(scanner, token);
    return words;
}

static sb_layout layout_of(const sb_survey *survey, const sb_file *file, const sb_layout *given)
{
    sb_layout layout = {.count = 1};
    bool is_table = !survey->ragged_line && survey->rows > 1 && survey->width > 1;
    if (given->axes && given->count == survey->count) {
        layout = *given;
        layout.is_column_major = file->options->order == 'F';
        return layout;
    }
    sb_add_axis(&layout, is_table ? survey->rows : survey->count);
    if (is_table)
        sb_add_axis(&layout, survey->width);
    return layout;
}

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r' || !c;
}

// The token's line, or the part of it that is near.
static const char *quote(sb_arena *arena, const sb_scanner *scanner, const sb_text_token *token)
{
    enum { BEFORE = 30, AFTER = 50 };
    if (token->kind == SB_TEXT_END)
        return "(the end of the file)";
    const char *start = token->start, *end = start;
    while (start > scanner->text.start && !is_line_end(start[-1]) && (token->start - start < BEFORE || *start & 0x80) &&
           token->start - start < 2 * BEFORE)
        start--;
    while (!is_line_end(*end) && (end - token->start < AFTER || *end & 0x80) && end - token->start < 2 * AFTER)
        end++;
    bool is_cut = start > scanner->text.start && !is_line_end(start[-1]);
    start += strspn(start, " \t");
    return sb_arena_format(arena, "%s%.*s%s", is_cut ? "... " : "", (int)(end - start), start,
                           is_line_end(*end) ? "" : " ...");
}

static void note_reading(sb_arena *arena, sb_diff_outcome *outcome, const sb_text *text, const sb_survey *survey,
                         int side)
{
    if (!survey->count)
        sb_raise(SB_MALFORMED, "%s holds no numbers. If it is binary, add --format raw and --dtype", text->name);
    outcome->sides[side].digits = survey->rounded && !survey->most_digits ? 1 : survey->most_digits;
    outcome->sides[side].decimals = sb_fixed_decimals(survey);
    outcome->sides[side].read_as = text->dialect.decimal == ',' ? "text with decimal commas" : "text";
    if (survey->accountant_line)
        NOTE("A cell such as (1.5) or 1.5- was read as negative, first at line %" PRIu64 " of %s.",
             survey->accountant_line, text->name);
    if (text->dialect.is_doubtful)
        NOTE("The commas in %s were taken to divide whole numbers. If they are decimal marks, add --decimal comma.",
             text->name);
}

static const char *elision_words(sb_arena *arena, const sb_text *text, const sb_survey *survey)
{
    return sb_arena_format(
        arena,
        "%s leaves numbers out at line %" PRIu64 ", so they cannot be compared. Save the whole array, "
        "as with numpy.save; or print it all, after numpy.set_printoptions(threshold=sys.maxsize) or the like",
        text->name, survey->elided_line);
}

static const char *reasons_for_count(sb_arena *arena, const sb_text *text, const sb_survey *survey)
{
    return survey->overflows
               ? sb_arena_format(arena, " Asterisks stand for %" PRIu64 " of those in %s, and may hide more.",
                                 survey->overflows, text->name)
               : "";
}

typedef struct pairing {
    sb_arena *arena;
    sb_diff_outcome *outcome;
    sb_scanner scanners[2];
    sb_text_token tokens[2];
    uint64_t parting[2]; // the first lines to hold different counts of numbers
    uint64_t last_lines[2];
    uint64_t last_words; // how many pairs came before the last words that differ
} pairing;

static void note_words(pairing *p)
{
    uint64_t place = p->outcome->word_places++;
    p->last_words = p->outcome->tally->compared;
    for (int side = 0; side < 2 && place < SB_MOST_QUOTED; side++) {
        p->outcome->quotes[place].lines[side] = p->tokens[side].line;
        p->outcome->quotes[place].texts[side] = quote(p->arena, &p->scanners[side], &p->tokens[side]);
    }
}

static bool is_same_word(const sb_text_token *a, const sb_text_token *b)
{
    return a->kind == b->kind && a->end - a->start == b->end - b->start &&
           (a->kind == SB_TEXT_WORD ? memcmp(a->start, b->start, (size_t)(a->end - a->start)) == 0
                                    : a->kind == SB_TEXT_EMPTY_CELLS && a->field == b->field);
}

// Brings each side to its next number or its end. Words never put the numbers out of step.
static void advance(pairing *p)
{
    sb_text_token *a = &p->tokens[0], *b = &p->tokens[1];
    do {
        sb_scan(&p->scanners[0], a);
        sb_scan(&p->scanners[1], b);
    } while (is_same_word(a, b));
    if (a->kind < SB_TEXT_WORD && b->kind < SB_TEXT_WORD)
        return;
    if (!p->outcome->options->ignores_words)
        note_words(p);
    scan_to_value(&p->scanners[0], a);
    scan_to_value(&p->scanners[1], b);
}

// The survey is not yet whole. This step serves only a hint, so it may take the digits at face value.
static double apparent_step(const sb_scanner *scanner, const sb_text_token *token)
{
    const sb_numeral *numeral = &token->numeral;
    bool is_bare_zero = !numeral->digits && numeral->has_exponent;
    return numeral->decimals >= 2 && !is_bare_zero
               ? exp10(numeral->last_place)
               : sb_printed_step(&scanner->survey, scanner->text.dialect.printer, token);
}

// Brackets round one number may be an accountant's minus sign, even where it shares its cell.
static bool is_bracketed(const sb_scanner *scanner, const sb_text_token *token)
{
    return *token->end == ')' && token->start > scanner->text.start && token->start[-1] == '(';
}

// Two numbers that no double tells apart are compared as they are spelt, unless the tolerance covers a whole unit.
static bool differ_in_spelling(const sb_ruler *ruler, const sb_numeral *x, const sb_numeral *y)
{
    double size = fabs(x->value);
    if (x->value != y->value || x->excess == y->excess)
        return false;
    return isinf(size) || ((size == 0 || x->digits == y->digits) &&
                           !sb_is_tolerated(ruler, 1, size, size, fmax(size * ruler->epsilon, DBL_TRUE_MIN)));
}

static void take_texts_pair(pairing *p)
{
    const sb_text_token *a = &p->tokens[0], *b = &p->tokens[1];
    const sb_numeral *x = &a->numeral, *y = &b->numeral;
    sb_tally *tally = p->outcome->tally;
    if ((a->field == 1) != (b->field == 1) && !p->parting[0])
        memcpy(p->parting, p->last_lines, sizeof p->parting);
    p->last_lines[0] = a->line;
    p->last_lines[1] = b->line;
    sb_value_pair pair = {{x->value, y->value}, .index = tally->compared, .lines = {a->line, b->line}, a->field};
    if (!x->is_rounded && !y->is_rounded) {
        pair.rests[0] = x->rest;
        pair.rests[1] = y->rest;
    }
    if (a->kind != b->kind) {
        sb_tally_overflow(tally, &pair);
        return;
    }
    p->outcome->unprinted += a->kind == SB_TEXT_OVERFLOW;
    if ((pair.rests[0] == pair.rests[1] && differ_in_spelling(&tally->ruler, x, y)) ||
        (is_bracketed(&p->scanners[0], a) != is_bracketed(&p->scanners[1], b) && !p->outcome->options->ignores_words))
        note_words(p);
    // Only a sample's steps are ever read.
    if (x->value != y->value && !tally->differing.skip)
        pair.step = fmax(apparent_step(&p->scanners[0], a), apparent_step(&p->scanners[1], b));
    sb_tally_pair(tally, &pair);
}

static void explain_counts(pairing *p)
{
    sb_arena *arena = p->arena;
    sb_diff_outcome *outcome = p->outcome;
    const sb_scanner *a = &p->scanners[0], *b = &p->scanners[1];
    int shorter = b->survey.count < a->survey.count;
    outcome->mismatch = sb_arena_format(arena, "the counts differ: %s has %" PRIu64 " numbers and %s has %" PRIu64,
                                        a->text.name, a->survey.count, b->text.name, b->survey.count);
    uint64_t lines[2] = {p->parting[0], p->parting[1]};
    if (outcome->word_places && outcome->quotes[0].lines[shorter] <= p->last_lines[shorter] &&
        (!lines[0] || outcome->quotes[0].lines[0] < lines[0]))
        memcpy(lines, outcome->quotes[0].lines, sizeof lines);
    const char *cause = sb_arena_format(arena,
                                        "%s ends after line %" PRIu64 ", so it may be cut short (truncated). "
                                        "Up to there,",
                                        p->scanners[shorter].text.name, p->last_lines[shorter]);
    if (lines[0]) {
        cause = sb_arena_format(arena,
                                "They first part at line %" PRIu64 " of %s and line %" PRIu64 " of %s. If one "
                                "has a title with numbers in it, leave out its lines, as in --skip 1,0.",
                                lines[0], a->text.name, lines[1], b->text.name);
        outcome->tally = NULL;
    }
    outcome->advice = sb_arena_format(arena, "%s%s%s", cause, reasons_for_count(arena, &a->text, &a->survey),
                                      reasons_for_count(arena, &b->text, &b->survey));
}

static void note_open_end(sb_arena *arena, sb_diff_outcome *outcome, const sb_scanner *scanner,
                          bool do_last_words_differ)
{
    const sb_tally *tally = outcome->tally;
    if (!is_line_end(scanner->text.end[-1]) &&
        (do_last_words_differ || (tally->differing.count && tally->differing.last + 1 == tally->compared)))
        NOTE("The last line of %s has no end, so it may be cut short (truncated).", scanner->text.name);
}

static void note_endings(pairing *p)
{
    sb_arena *arena = p->arena;
    sb_diff_outcome *outcome = p->outcome;
    if (outcome->unprinted == outcome->tally->compared && !outcome->word_places)
        sb_raise(SB_MALFORMED,
                 "%s and %s have asterisks for every number, so nothing can be compared. Widen the format",
                 p->scanners[0].text.name, p->scanners[1].text.name);
    for (int side = 0; side < 2; side++)
        if (is_line_end(p->scanners[!side].text.end[-1]))
            note_open_end(arena, outcome, &p->scanners[side], p->last_words == outcome->tally->compared);
    if (p->parting[0])
        NOTE("The numbers were paired in order, though the lines break differently, first at line %" PRIu64 " of %s.",
             p->parting[0], p->scanners[0].text.name);
}

static void pair_off(pairing *p, const sb_file *const files[2], const sb_text texts[2])
{
    const sb_diff_options *options = p->outcome->options;
    sb_dtype types[2];
    for (int side = 0; side < 2; side++) {
        sb_dtype named = sb_part_type(files[side]->options->type);
        p->scanners[side] = sb_scanner_of(&texts[side]);
        types[side] = named.kind == 'f' || named.kind == 'V' ? named : doubles;
        p->scanners[side].notation.rounds_to_float = types[side].size == sizeof(float);
    }
    sb_layout layout;
    if (options->html) {
        sb_survey survey = sb_survey_of(&texts[0]);
        layout = layout_of(&survey, files[0], &options->shape);
    }
    p->outcome->tally = sb_new_tally(p->arena, sb_ruler_for(types[0], types[1], options->tolerance),
                                     options->html ? &layout : NULL, options->html);
    for (advance(p); sb_is_value(&p->tokens[0]) && sb_is_value(&p->tokens[1]); advance(p))
        take_texts_pair(p);
    for (int side = 0; side < 2; side++)
        while (p->tokens[side].kind != SB_TEXT_END)
            sb_scan(&p->scanners[side], &p->tokens[side]);
}

static bool are_counts_equal(const pairing *p)
{
    return p->scanners[0].survey.count == p->scanners[1].survey.count;
}

// A difference in what is printed stands. An agreement does not.
static void note_elision(const pairing *p)
{
    sb_arena *arena = p->arena;
    sb_diff_outcome *outcome = p->outcome;
    const sb_scanner *scanner = &p->scanners[!p->scanners[0].survey.elided_line];
    if (!scanner->survey.elided_line)
        return;
    const char *words = elision_words(arena, &scanner->text, &scanner->survey);
    if (!are_counts_equal(p) || (!outcome->tally->beyond && !outcome->word_places))
        sb_raise(SB_MALFORMED, "%s", words);
    NOTE("%s.", words);
}

void sb_compare_texts(sb_arena *arena, const sb_file *const files[2], sb_diff_outcome *outcome)
{
    const sb_diff_options *options = outcome->options;
    if ((files[0]->options->order == 'F') != (files[1]->options->order == 'F'))
        sb_raise(SB_UNSUPPORTED,
                 "two texts are paired in the order they are written; to turn one round, save it as .npy");
    sb_text texts[] = {text_in(files[0]), text_in(files[1])};
    sb_match_names(arena, texts, &outcome->notes);
    pairing *p = SB_NEW(arena, pairing, 1);
    *p = (pairing){arena, outcome};
    pair_off(p, files, texts);
    if ((!are_counts_equal(p) || outcome->word_places) && sb_fit_texts(arena, texts, &outcome->notes)) {
        *p = (pairing){arena, outcome};
        outcome->word_places = outcome->unprinted = 0;
        pair_off(p, files, texts);
    }
    note_elision(p);
    for (int side = 0; side < 2; side++)
        note_reading(arena, outcome, &texts[side], &p->scanners[side].survey, side);
    const sb_survey *survey = &p->scanners[0].survey;
    if (options->shape.axes && options->shape.count != survey->count)
        sb_raise(SB_INVALID, "--shape %s does not fit the %" PRIu64 " numbers of %s",
                 sb_shape_words(arena, &options->shape), survey->count, files[0]->name);
    outcome->tally->layout = layout_of(survey, files[0], &options->shape);
    if (!are_counts_equal(p))
        explain_counts(p);
    else
        note_endings(p);
}

// An array's numbers one at a time, in the order of `walked`.
typedef struct array_reader {
    const sb_stored *array;
    sb_array_printer printer; // of the text
    sb_layout walked;         // row-major
    bool is_turned;
    uint64_t element;
    size_t next, count;
    const double *values;
    bool is_exact;
    double space[SB_TALLY_BLOCK], numbers[SB_TALLY_BLOCK];
} array_reader;

static void refill(array_reader *r)
{
    sb_dtype type = r->array->layout.type, part = sb_part_type(type);
    size_t parts = type.size / part.size, left = r->walked.count - r->element;
    size_t count = left < SB_TALLY_BLOCK / parts ? left : SB_TALLY_BLOCK / parts;
    if (!r->is_turned)
        sb_read_elements(r->array, r->element, count, r->numbers);
    for (size_t i = 0; r->is_turned && i < count; i++)
        sb_read_elements(r->array, sb_column_major_position(&r->walked, r->element + i), 1,
                         (char *)r->numbers + i * type.size);
    r->element += count;
    r->next = 0;
    r->count = count * parts;
    r->is_exact = true;
    r->values = sb_as_doubles(part, r->numbers, r->count, r->space, &r->is_exact);
}

enum { HALF_DECIMAL_DIG = 5 };

// NumPy prints a half with only the digits that tell it from its neighbours, which are this far away.
static double half_spacing(double magnitude)
{
    return exp2(logb(fmax(magnitude, 0x1p-14))) * 0x1p-10;
}

// Text that is the stored number rounded to the digits printed counts as equal to it.
static void take_mixed_pair(sb_diff_outcome *outcome, int side, const sb_survey *survey, const sb_text_token *token,
                            array_reader *r)
{
    sb_tally *tally = outcome->tally;
    sb_dtype type = sb_part_type(r->array->layout.type);
    if (r->next == r->count)
        refill(r);
    sb_value_pair pair = {.index = tally->compared, .field = token->field};
    double stored = pair.values[!side] = r->values[r->next], printed = pair.values[side] = token->numeral.value;
    pair.lines[side] = token->line;
    if ((!r->is_exact && type.kind != 'd') || tally->ruler.is_integer) {
        pair.rests[!side] = sb_rest_of(type, r->numbers, r->next);
        pair.rests[side] = token->numeral.rest;
    }
    r->next++;
    if (token->kind == SB_TEXT_OVERFLOW) {
        sb_tally_overflow(tally, &pair);
        return;
    }
    if (type.kind == 'f' && type.size == sizeof(float) && survey->most_digits <= FLT_DECIMAL_DIG &&
        token->numeral.digits <= FLT_DECIMAL_DIG && isnormal((float)printed))
        pair.values[side] = (float)printed;
    if (isnan(printed) && isnan(stored)) {
        pair.values[side] = stored;
    } else if (pair.values[side] != stored && isfinite(printed)) {
        double slack = (nextafter(fabs(printed), INFINITY) - fabs(printed)) / 2;
        pair.step = sb_printed_step(survey, r->printer, token);
        if (type.kind == 'f' && type.size == 2 && token->numeral.digits <= HALF_DECIMAL_DIG)
            pair.step = fmax(pair.step, half_spacing(fmin(fabs(printed), fabs(stored))));
        if (pair.step > 2 * slack && fabs(printed - stored) <= pair.step / 2 + slack) {
            outcome->as_printed++;
            pair.values[side] = stored;
            pair.rests[side] = pair.rests[!side];
        }
    }
    sb_tally_pair(tally, &pair);
}

void sb_compare_text_with_array(sb_arena *arena, const sb_file *file, int side, sb_stored *array,
                                sb_diff_outcome *outcome)
{
    sb_dtype type = array->layout.type, part = sb_part_type(type);
    uint64_t count = array->layout.count * (type.size / part.size);
    sb_text text = text_in(file);
    sb_survey survey = sb_survey_of(&text);
    text.reads_truth = survey.count != count && type.kind == 'b';
    if (survey.count != count && survey.elided_line)
        sb_raise(SB_MALFORMED, "%s", elision_words(arena, &text, &survey));
    if (sb_fit_text(arena, &text, survey.count, count, &outcome->notes) || text.reads_truth)
        survey = sb_survey_of(&text);
    note_reading(arena, outcome, &text, &survey, side);
    if (survey.count != count) {
        outcome->mismatch = sb_arena_format(arena, "the counts differ: %s has %" PRIu64 " numbers and %s has %" PRIu64,
                                            file->name, survey.count, array->name, count);
        outcome->advice = sb_arena_format(
            arena, "%s%s%s",
            survey.count < count ? "The text may be cut short (truncated), or have empty cells or words for numbers."
                                 : "Every number in the text counts, those of a title too; "
                                   "--skip 1,0 leaves out the first file's first line.",
            survey.ragged_line
                ? sb_arena_format(arena, " The count of numbers on a line first changes at line %" PRIu64 ".",
                                  survey.ragged_line)
                : "",
            reasons_for_count(arena, &text, &survey));
        return;
    }
    sb_layout layout = array->layout;
    layout.is_column_major = file->options->order == 'F';
    if (!array->has_shape && type.kind != 'c')
        layout = layout_of(&survey, file, &outcome->options->shape);
    array_reader *r = SB_NEW(arena, array_reader, 1);
    r->array = array;
    r->printer = text.dialect.printer;
    r->walked = layout.is_column_major ? sb_transposed(&layout) : layout;
    r->is_turned = sb_orders_differ(&array->layout, &layout);
    if (r->is_turned)
        sb_allow_seeking(arena, array);
    sb_ruler ruler =
        sb_ruler_for(part, survey.rounded || part.kind == 'd' ? doubles : part, outcome->options->tolerance);
    outcome->tally = sb_new_tally(arena, ruler, &layout, outcome->options->html);
    sb_scanner scanner = sb_scanner_of(&text);
    uint64_t words = 0;
    for (sb_text_token token = {SB_TEXT_WORD}; token.kind != SB_TEXT_END;) {
        sb_scan(&scanner, &token);
        words += scan_to_value(&scanner, &token);
        if (sb_is_value(&token) && outcome->tally->compared < count)
            take_mixed_pair(outcome, side, &survey, &token, r);
    }
    note_open_end(arena, outcome, &scanner, false);
    sb_layout table = layout_of(&survey, file, &(sb_layout){0});
    if (table.axes == 2 && r->walked.axes == 2 && type.kind != 'c' && table.shape[0] != r->walked.shape[0])
        NOTE("%s has %" PRIu64 " lines of %" PRIu64 " numbers, but %s is %s. They were paired in order%s.", file->name,
             table.shape[0], table.shape[1], array->name, sb_shape_words(arena, &layout),
             table.shape[0] == r->walked.shape[1] && !layout.is_column_major
                 ? "; if each line is a column, add --order F"
                 : "");
    if (words && type.kind != 'c')
        NOTE("The words in %s have nothing to be compared with.", file->name);
}

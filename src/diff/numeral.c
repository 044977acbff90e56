#include "diff/numeral.h"

#include "base/arena.h"
#include "base/hash.h"
#include "base/text.h"
#include "diff/parse_float.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WORD_DIGITS = 19,    // as many as always fit in 64 bits
    LONGEST = 1500,      // a double written out in full is shorter
    WIDEST_EXPONENT = 6, // digits
};

typedef struct mantissa {
    const char *start, *end;
    uint64_t word; // the digits as a number, if there are few enough
    bool has_groups;
} mantissa;

static inline const char *take_digits(const char *text, const char *limit, mantissa *m, int *digits)
{
    while (!*digits && *text == '0' && text != limit)
        text++;
    const char *first = text;
    uint64_t word = m->word;
    for (; sb_is_digit(*text) && text != limit; text++)
        word = word * 10 + (uint64_t)(*text - '0');
    m->word = word;
    *digits += text - first > LONGEST ? LONGEST : (int)(text - first);
    return text;
}

// `end` follows the exponent, if there is one.
static void convert(mantissa m, const char *end, bool to_float, sb_numeral *numeral)
{
    if (!numeral->digits)
        return;
    bool is_long_integer = !numeral->is_rounded && numeral->digits > (to_float ? FLT_DIG : DBL_DIG);
    bool overflows_word = numeral->digits > WORD_DIGITS && !to_float;
    numeral->excess = numeral->digits > DBL_DECIMAL_DIG && !to_float ? m.word : 0;
    if (!is_long_integer && !overflows_word && !m.has_groups &&
        sb_parse_float(m.start, end, to_float, &numeral->value) && isnormal(numeral->value))
        return;
    // Any other numeral is first rewritten as its significant digits and an exponent.
    char text[LONGEST + 16], *next = text;
    for (const char *c = m.start; c < m.end; c++)
        if (sb_is_digit(*c) && (next > text || *c != '0'))
            *next++ = *c;
    next += sprintf(next, "e%d", numeral->last_place);
    sb_parse_float(text, next, to_float, &numeral->value);
    if (is_long_integer && numeral->value <= 0x1p64)
        numeral->rest = (double)(strtold(text, NULL) - numeral->value);
    if (overflows_word || numeral->value == 0 || isinf(numeral->value))
        numeral->excess = sb_hash(SB_EMPTY_HASH, text, (size_t)(next - text));
}

static const char *read_name(const char *text, sb_numeral *numeral)
{
    static const struct {
        const char *name;
        double value;
    } names[] = {{"infinity", INFINITY}, {"inf", INFINITY}, {"1.#INF", INFINITY}, {"∞", INFINITY},
                 {"nanq", NAN},          {"nans", NAN},     {"nan", NAN},         {"qnan", NAN},
                 {"snan", NAN},          {"1.#QNAN", NAN},  {"1.#SNAN", NAN},     {"1.#IND", NAN}};
    for (size_t i = 0; i < SB_COUNT(names); i++) {
        const char *name = names[i].name, *end = text + strlen(name);
        if ((*text | ' ') != (*name | ' ') || strncasecmp(text, name, strlen(name)) != 0)
            continue;
        if (*name == '1') { // Microsoft's library pads these as if they were digits: 1.#INF00e+000
            end += strspn(end, "0");
            end = (*end | ' ') == 'e' && end[1] == '+' ? sb_past_digits(end + 2) : end;
        } else if (*end == '(' && isnan(names[i].value)) { // nan(ind), NaN(0x7ff8)
            const char *close = end + 1;
            while (isalnum((unsigned char)*close))
                close++;
            end = *close == ')' ? close + 1 : end;
        }
        const char *next = end + (*end == 'j');
        if (sb_is_letter(*next) || sb_is_digit(*next) || strncmp(text, "nans", 4) == 0)
            continue;
        numeral->value = names[i].value;
        return end;
    }
    return NULL;
}

// With no binary exponent it is an address or a mask, which is best compared as a word.
static const char *read_hexadecimal(const char *text, sb_numeral *numeral)
{
    char *end;
    numeral->value = strtod(text, &end);
    size_t length = (size_t)(end - text);
    return memchr(text, 'p', length) || memchr(text, 'P', length) ? end : NULL;
}

static bool starts_fraction(const char *text)
{
    return *text == '.' && sb_is_digit(text[1]);
}

// The decimals of each field in a run, which its last field shows; 0 for a version, a date or an address.
static int decimals_in_run(const char *point, sb_notation *notation)
{
    if (notation->run_end && point < notation->run_end)
        return notation->run_decimals;
    ptrdiff_t shortest = LONGEST, last = LONGEST;
    for (; starts_fraction(point); point += last + 1) {
        shortest = last < shortest ? last : shortest;
        last = sb_past_digits(point + 1) - point - 1;
    }
    notation->run_end = point;
    return notation->run_decimals = last >= 2 && shortest > last ? (int)last : 0;
}

// 1,234,567.5 but not 1,2345 or 0,123
static const char *take_groups(const char *text, char group, mantissa *m, int *digits)
{
    if (text - m->start > 3 || text == m->start || *m->start == '0')
        return text;
    while (*text == group && sb_past_digits(text + 1) == text + 4) {
        text = take_digits(text + 1, NULL, m, digits);
        m->has_groups = true;
    }
    return text;
}

static const char *read_exponent(const char *text, bool has_point, sb_numeral *numeral)
{
    char letter = (char)(*text | ' ');
    bool has_letter = letter == 'e' || letter == 'd' || letter == 'q';
    const char *sign = text + has_letter, *first = sign + (*sign == '+' || *sign == '-'), *end = sb_past_digits(first);
    bool has_sign = first > sign;
    if (end == first || end - first > WIDEST_EXPONENT || (letter != 'e' && !has_point && !has_sign))
        return text;
    // Fortran drops the letter to make room for a third digit. Anything else is the next number.
    if (!has_letter &&
        !(has_point && has_sign && end - first == 3 && *first != '0' && *end != '.' && !sb_is_letter(*end)))
        return text;
    if (has_sign && end - first > 2 && starts_fraction(end))
        end--; // the next field's first digit
    int exponent = 0;
    for (const char *c = first; c < end; c++)
        exponent = exponent * 10 + *c - '0';
    numeral->last_place += *sign == '-' ? -exponent : exponent;
    numeral->has_exponent = numeral->is_rounded = true;
    return end;
}

// Letters after digits are a unit, as in 12ms, unless the whole looks like a name or a hash: 512x512, 3e5f.
static bool continues_as_word(const char *end, const sb_numeral *numeral)
{
    if (!sb_is_letter(*end) || (*end == 'j' && !sb_is_letter(end[1]) && !sb_is_digit(end[1])))
        return false;
    while (sb_is_letter(*end))
        end++;
    return numeral->has_exponent || sb_is_digit(*end);
}

static const char *read_decimal(const char *text, sb_notation *notation, sb_numeral *numeral)
{
    mantissa m = {text};
    text = take_digits(text, NULL, &m, &numeral->digits);
    if (notation->group)
        text = take_groups(text, notation->group, &m, &numeral->digits);
    if (*text == '.' && text[1] == '#')
        return read_name(m.start, numeral);
    bool has_point = *text == '.' || (*text == notation->decimal && sb_is_digit(text[1]));
    if (has_point) {
        const char *point = text;
        mantissa before = m;
        int digits = numeral->digits;
        text = take_digits(point + 1, NULL, &m, &numeral->digits);
        if (starts_fraction(text)) {
            int decimals = decimals_in_run(point, notation);
            if (!decimals)
                return NULL;
            m = before;
            numeral->digits = digits;
            text = take_digits(point + 1, point + 1 + decimals, &m, &numeral->digits);
        }
        numeral->decimals = (int)(text - point - 1);
    }
    m.end = text;
    if (m.end - m.start > LONGEST)
        return NULL;
    numeral->last_place = -numeral->decimals;
    numeral->is_rounded = has_point;
    text = read_exponent(text, has_point, numeral);
    if (!has_point && continues_as_word(text, numeral))
        return NULL;
    convert(m, text, notation->rounds_to_float, numeral);
    return text;
}

const char *sb_read_numeral(const char *text, sb_notation *notation, sb_numeral *numeral)
{
    static const char minus[] = "−";
    bool is_typeset = *text == *minus && sb_starts_with(text, minus);
    bool is_negative = is_typeset || *text == '-';
    text += is_typeset ? strlen(minus) : is_negative || *text == '+';
    *numeral = (sb_numeral){0};
    const char *end = *text == '0' && (text[1] | ' ') == 'x'        ? read_hexadecimal(text, numeral)
                      : sb_is_digit(*text) || starts_fraction(text) ? read_decimal(text, notation, numeral)
                                                                    : read_name(text, numeral);
    if (is_negative)
        sb_negate(numeral);
    return end;
}

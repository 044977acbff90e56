#include "diff/tables.h"

#include "diff/describe.h"
#include "report/json.h"
#include "report/phrase.h"

#include <float.h>

#define SAY(...) sb_arena_format(arena, __VA_ARGS__)
#define ADD_ROW(...) SB_PUSH(arena, table, (sb_table_row){{__VA_ARGS__}})

static json_int_t count_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static double real_of(const json_t *object, const char *key)
{
    return sb_json_real_value(json_object_get(object, key));
}

static bool is_of(const json_t *entry, const char *unit)
{
    return strcmp(sb_json_string_or(entry, "unit", ""), unit) == 0;
}

static const char *units(sb_arena *arena, double ulps)
{
    return SAY(ulps < 1e6 ? "%.0f" : "%.2g", ulps);
}

static const char *ulps_cell(sb_arena *arena, const json_t *entry, const json_t *object)
{
    return is_of(entry, "integer") ? NULL : object ? units(arena, real_of(object, "ulps")) : "ulps";
}

static sb_table unless_bare(sb_table table)
{
    return table.count > 1 ? table : (sb_table){0};
}

sb_table sb_signs_table(sb_arena *arena, const json_t *entry, const char *const names[2])
{
    static const char *const keys[] = {"above", "below"};
    sb_table table = {0};
    if (count_of(json_object_get(entry, keys[0]), "count") + count_of(json_object_get(entry, keys[1]), "count") < 2)
        return table;
    ADD_ROW("at most", "values", "absolute", ulps_cell(arena, entry, NULL), "relative");
    for (size_t i = 0; i < SB_COUNT(keys); i++) {
        const json_t *sign = json_object_get(entry, keys[i]);
        const char *title = SAY("%s %s %s", names[1], keys[i], names[0]);
        if (count_of(sign, "count"))
            ADD_ROW(title, SAY("%lld", count_of(sign, "count")), SAY("%.3g", real_of(sign, "absolute")),
                    ulps_cell(arena, entry, sign), SAY("%.2g", real_of(sign, "relative")));
        else
            ADD_ROW(title, "0");
    }
    return table;
}

static const char *place_of(sb_arena *arena, const json_t *pair)
{
    json_int_t a = count_of(pair, "line_a"), b = count_of(pair, "line_b"), field = count_of(pair, "field");
    const char *element = sb_json_string_or(pair, "element", "");
    if (!a && !b)
        return element;
    return SAY("%s %s%s", element, a && b && a != b ? SAY("lines %lld and %lld", a, b) : SAY("line %lld", a ? a : b),
               field > 1 ? SAY(", number %lld", field) : "");
}

static const char *value_of(sb_arena *arena, const json_t *entry, const json_t *pair, const char *key)
{
    const json_t *value = json_object_get(pair, key);
    if (!json_is_real(value))
        return json_is_string(value) ? json_string_value(value) : SAY("%lld", json_integer_value(value));
    double real = json_real_value(value);
    bool is_float =
        !is_of(entry, "float64") && !is_of(entry, "double-double") && fabs(real) <= FLT_MAX && (float)real == real;
    return sb_real_words(arena, real, is_float ? FLT_DECIMAL_DIG : 0);
}

static sb_table_row pair_row(sb_arena *arena, const json_t *entry, const json_t *pair, const char *remark)
{
    return (sb_table_row){{place_of(arena, pair), value_of(arena, entry, pair, "a"), value_of(arena, entry, pair, "b"),
                           SAY("%+.3g", real_of(pair, "difference")), ulps_cell(arena, entry, pair),
                           SAY("%.2g", real_of(pair, "relative")), remark}};
}

sb_table sb_worst_table(sb_arena *arena, const json_t *entry, const char *const names[2])
{
    const json_t *worst = json_object_get(entry, "worst"), *largest = json_object_get(entry, "largest");
    sb_table table = {0};
    ADD_ROW("worst", names[0], names[1], "difference", ulps_cell(arena, entry, NULL), "relative");
    for (size_t i = 0; i < json_array_size(worst); i++) {
        const json_t *pair = json_array_get(worst, i);
        SB_PUSH(arena, table, pair_row(arena, entry, pair, NULL));
        largest = fabs(real_of(pair, "difference")) == real_of(entry, "absolute") ? NULL : largest;
    }
    if (largest)
        SB_PUSH(arena, table, pair_row(arena, entry, largest, "(widest gap)"));
    return unless_bare(table);
}

sb_table sb_mismatch_table(sb_arena *arena, const json_t *entry, const char *const names[2])
{
    const char *titles[SB_ODDITY_COUNT] = {
        SAY("NaN in %s only", names[0]), SAY("NaN in %s only", names[1]), "infinity mismatch",
        "asterisks for a number",        "signed zero: 0 against -0",     "NaN in both, with other bits (accepted)"};
    sb_table table = {0};
    ADD_ROW("mismatch", "values", "first", names[0], names[1]);
    for (sb_oddity kind = 0; kind < SB_ODDITY_COUNT; kind++) {
        const json_t *found = json_object_get(json_object_get(entry, "mismatches"), sb_oddity_keys[kind]);
        const json_t *pair = json_object_get(found, "first");
        if (!found)
            continue;
        const char *values[] = {value_of(arena, entry, pair, "a"), value_of(arena, entry, pair, "b")};
        if (kind == SB_OVERFLOW)
            values[strcmp(values[0], "nan") != 0] = "****";
        ADD_ROW(titles[kind], SAY("%lld", count_of(found, "count")), place_of(arena, pair), values[0], values[1]);
    }
    return unless_bare(table);
}

sb_table sb_words_table(sb_arena *arena, const json_t *entry, const char *const names[2])
{
    const json_t *quotes = json_object_get(json_object_get(entry, "words"), "first");
    sb_table table = {0};
    ADD_ROW("words that differ");
    for (size_t i = 0; i < json_array_size(quotes); i++) {
        const json_t *quote = json_array_get(quotes, i);
        ADD_ROW(SAY("%s:%lld", names[0], count_of(quote, "line_a")), sb_json_string_or(quote, "a", ""));
        ADD_ROW(SAY("%s:%lld", names[1], count_of(quote, "line_b")), sb_json_string_or(quote, "b", ""));
    }
    return unless_bare(table);
}

// The first bins get a row each; the rest share the remaining rows.
sb_table sb_histogram_table(sb_arena *arena, const json_t *entry)
{
    enum { SINGLE_ROWS = 4, SHARED_ROWS = 5, BAR = 40 };
    const json_t *bins = json_object_get(entry, "histogram");
    size_t count = json_array_size(bins), first = 0, rows = 0;
    while (first < count && !json_integer_value(json_array_get(bins, first)))
        first++;
    size_t singles = first < SINGLE_ROWS ? SINGLE_ROWS : first;
    size_t width = count > singles ? (count - singles + SHARED_ROWS - 1) / SHARED_ROWS : 1;
    struct {
        size_t from, to;
        json_int_t total;
    } groups[SINGLE_ROWS + SHARED_ROWS] = {0};
    json_int_t most = 1;
    for (size_t bin = first; bin < count; rows++) {
        groups[rows].from = bin;
        for (size_t end = bin + (bin < singles ? 1 : width); bin < end && bin < count; bin++)
            groups[rows].total += json_integer_value(json_array_get(bins, bin));
        groups[rows].to = bin;
        most = groups[rows].total > most ? groups[rows].total : most;
    }
    sb_table table = {0};
    if (rows < 2)
        return table;
    ADD_ROW(is_of(entry, "integer") ? "difference" : "ulps", "values");
    for (size_t row = 0; row < rows; row++) {
        if (!groups[row].total)
            continue;
        const char *from = units(arena, ldexp(1, (int)groups[row].from));
        ADD_ROW(groups[row].to == 1 ? from : SAY("%s to %s", from, units(arena, ldexp(1, (int)groups[row].to) - 1)),
                SAY("%lld", groups[row].total),
                SAY("%.*s", (int)ceil((double)groups[row].total / (double)most * BAR),
                    "########################################"));
    }
    return table;
}

#include "diff/describe.h"

#include "base/text.h"
#include "report/chart_data.h"
#include "report/json.h"

#include <float.h>
#include <inttypes.h>

#define SAY(...) sb_arena_format(arena, __VA_ARGS__)

const char *const sb_oddity_keys[SB_ODDITY_COUNT] = {"nan_in_a", "nan_in_b",    "infinity",
                                                     "overflow", "signed_zero", "nan_bits"};

static void set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *with_extremes(json_t *object, sb_extremes most)
{
    json_object_set_new(object, "ulps", sb_json_real(most.ulps));
    json_object_set_new(object, "absolute", sb_json_real(most.absolute));
    json_object_set_new(object, "relative", sb_json_real(most.relative));
    return object;
}

static const char *distance_words(sb_arena *arena, const sb_diff_outcome *outcome, sb_extremes most)
{
    const sb_ruler *ruler = &outcome->tally->ruler;
    const char *by = most.count == 1 || most.ulps == 1 ? "by" : "by up to";
    if (ruler->is_integer)
        return SAY(", %s %.0f", by, most.absolute);
    bool is_mixed = outcome->sides[0].type.size != outcome->sides[1].type.size && ruler->type.size < sizeof(double);
    return SAY(", %s%s %s unit%s in the last place%s (%.2g absolute, %.2g relative)", by,
               is_mixed && most.ulps == 1 ? " up to" : "", SAY(most.ulps < 1e6 ? "%.0f" : "%.3g", most.ulps),
               most.ulps == 1 ? "" : "s", is_mixed ? SAY(" of a %s", sb_dtype_name(ruler->type)) : "", most.absolute,
               most.relative);
}

// Counts only where the numbers agree, which is where it would otherwise go unseen.
static uint64_t non_finite_in_both(const sb_diff_outcome *outcome)
{
    return outcome->tally->beyond ? 0 : outcome->tally->non_finite - outcome->unprinted;
}

static const char *differences_words(sb_arena *arena, const sb_diff_outcome *outcome)
{
    const sb_tally *tally = outcome->tally;
    uint64_t count = tally->differing.count, compared = tally->compared - outcome->unprinted;
    if (!tally->compared)
        return "both are empty";
    if (!count)
        return SAY("%s the same%s", compared == 1 ? "the value is" : SAY("all %" PRIu64 " values are", compared),
                   outcome->as_printed || outcome->unprinted ? ", as far as they are printed" : "");
    sb_extremes most = sb_extremes_of(tally);
    uint64_t zeros = tally->oddities[SB_SIGNED_ZERO].count, others = count - most.count - zeros;
    const char *words = compared == 1
                            ? "the value differs"
                            : SAY("%" PRIu64 " of %" PRIu64 " values differ%s", count, compared, count == 1 ? "s" : "");
    const char *odd = tally->oddities[SB_OVERFLOW].count ? "asterisks, a NaN or an infinity" : "a NaN or an infinity";
    return SAY("%s%s%s%s", words,
               most.count ? distance_words(arena, outcome, most)
               : others   ? ""
                          : ", only in the sign of zero",
               others ? SAY(", %s%s on one side only", most.count ? SAY("and %" PRIu64 " by ", others) : "by ", odd)
                      : "",
               !tally->beyond ? "; that is within the tolerance"
               : tally->beyond < count
                   ? SAY("; %" PRIu64 " %s beyond the tolerance", tally->beyond, tally->beyond == 1 ? "is" : "are")
                   : "");
}

static const char *numbers_words(sb_arena *arena, const sb_diff_outcome *outcome)
{
    uint64_t count = non_finite_in_both(outcome);
    const char *words = differences_words(arena, outcome);
    if (!count)
        return words;
    if (count == outcome->tally->compared - outcome->unprinted)
        return SAY("%s, but only as NaN or infinity: neither holds a finite number", words);
    return SAY("%s; %" PRIu64 " %s NaN or infinite in both", words, count, count == 1 ? "is" : "are");
}

static const char *strings_words(sb_arena *arena, const sb_diff_outcome *outcome)
{
    uint64_t count = outcome->strings.count, differing = outcome->strings.differing;
    if (!differing)
        return count > 1 ? SAY("all %" PRIu64 " strings are the same", count)
               : count   ? "the string is the same"
                         : "both are empty";
    return SAY("%s %s%s",
               count == 1 ? "the string differs,"
                          : SAY("%" PRIu64 " of %" PRIu64 " strings differ%s, first", differing, count,
                                differing == 1 ? "s" : ""),
               outcome->strings.first, outcome->options->ignores_words ? "; --ignore-words accepts that" : "");
}

static const char *message_of(sb_arena *arena, const sb_diff_outcome *outcome)
{
    if (outcome->mismatch)
        return outcome->mismatch;
    if (!outcome->tally)
        return strings_words(arena, outcome);
    const char *numbers = numbers_words(arena, outcome), *link = outcome->tally->beyond ? "and" : "but";
    if (outcome->word_places)
        return SAY("%s, %s the words differ in %" PRIu64 " place%s", numbers, link, outcome->word_places,
                   sb_plural(outcome->word_places));
    return outcome->headers_differ ? SAY("%s, %s the header records differ", numbers, link) : numbers;
}

static void add_note(json_t *notes, const char *note)
{
    json_array_append_new(notes, sb_json_text(note));
}

static void note_printed_digits(sb_arena *arena, const sb_diff_outcome *outcome, json_t *entry, json_t *notes)
{
    const struct sb_side *sides = outcome->sides;
    const sb_ruler *ruler = &outcome->tally->ruler;
    int side = !sides[0].digits || (sides[1].digits && sides[1].digits < sides[0].digits), digits = sides[side].digits;
    int needed = ruler->type.size == sizeof(double) ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
    if (!digits || ruler->is_integer)
        return;
    set_count(entry, "printed_digits", (uint64_t)digits);
    double relative = exp10(1 - digits), ulps = relative / ruler->epsilon;
    int decimals = sides[side].decimals;
    const char *hidden = decimals
                             ? SAY(" and as few as %d decimal%s, so a difference of up to %.0e", decimals,
                                   sb_plural(decimals), exp10(-decimals))
                             : SAY(", so a difference of up to %.0e of a value (%.2g units in the last place of a %s)",
                                   relative, ulps, sb_dtype_name(ruler->type));
    if (digits < needed && (ulps >= 2 || decimals || outcome->as_printed))
        add_note(notes, SAY("%s at most %d significant digit%s%s may not show. It takes %d digits to show every bit.",
                            sides[!side].digits == digits ? "Both print" : SAY("%s prints", sides[side].label), digits,
                            sb_plural(digits), hidden, needed));
    int most = sides[!side].digits > digits ? sides[!side].digits : digits;
    if (most > DBL_DECIMAL_DIG + 4)
        add_note(notes, SAY("The text has up to %d digits, and is compared as doubles, which hold 17.", most));
}

static void describe_tally(sb_arena *arena, const sb_diff_outcome *outcome, json_t *entry)
{
    const sb_tally *tally = outcome->tally;
    sb_extremes most = sb_extremes_of(tally);
    json_t *shape = json_array(), *worst = json_array(), *oddities = json_object();
    json_object_set_new(entry, "shape", shape);
    for (int axis = 0; axis < tally->layout.axes; axis++)
        json_array_append_new(shape, json_integer((json_int_t)tally->layout.shape[axis]));
    json_object_set_new(entry, "unit",
                        json_string(tally->ruler.is_integer ? "integer" : sb_dtype_name(tally->ruler.type)));
    set_count(entry, "compared", tally->compared - outcome->unprinted);
    set_count(entry, "differing", tally->differing.count);
    set_count(entry, "beyond_tolerance", tally->beyond);
    if (!tally->beyond)
        set_count(entry, "non_finite_in_both", non_finite_in_both(outcome));
    set_count(entry, "same_as_printed", outcome->as_printed);
    with_extremes(entry, most);
    for (int sign = 0; sign < 2; sign++)
        json_object_set_new(
            entry, sign == SB_ABOVE ? "above" : "below",
            with_extremes(json_pack("{sI}", "count", (json_int_t)tally->signs[sign].count), tally->signs[sign]));
    json_object_set_new(entry, "worst", worst);
    for (const sb_value_pair *pair = tally->worst; pair < tally->worst + SB_WORST && pair->ulps > 0; pair++)
        json_array_append_new(worst, sb_pair_json(arena, tally, pair));
    if (most.count)
        json_object_set_new(entry, "largest", sb_pair_json(arena, tally, &tally->widest));
    json_object_set_new(entry, "histogram", sb_histogram_json(&tally->histogram, most.ulps));
    json_object_set_new(entry, "mismatches", oddities);
    for (sb_oddity kind = 0; kind < SB_ODDITY_COUNT; kind++)
        if (tally->oddities[kind].count)
            json_object_set_new(oddities, sb_oddity_keys[kind],
                                json_pack("{sIso}", "count", (json_int_t)tally->oddities[kind].count, "first",
                                          sb_pair_json(arena, tally, &tally->oddities[kind].first)));
    if (tally->map && (most.count || tally->large.count))
        json_object_set_new(entry, "heat_map", sb_heat_map_json(tally->map, outcome->name ?: outcome->sides[1].label));
}

static json_t *words_of(const sb_diff_outcome *outcome)
{
    json_t *quotes = json_array();
    for (uint64_t i = 0; i < outcome->word_places && i < SB_MOST_QUOTED; i++)
        json_array_append_new(quotes, json_pack("{sIsIsoso}", "line_a", (json_int_t)outcome->quotes[i].lines[0],
                                                "line_b", (json_int_t)outcome->quotes[i].lines[1], "a",
                                                sb_json_text(outcome->quotes[i].texts[0]), "b",
                                                sb_json_text(outcome->quotes[i].texts[1])));
    return json_pack("{sIso}", "count", (json_int_t)outcome->word_places, "first", quotes);
}

json_t *sb_describe_outcome(sb_arena *arena, const sb_diff_outcome *outcome)
{
    const sb_tally *tally = outcome->tally;
    bool strings_differ = outcome->strings.differing && !outcome->options->ignores_words;
    bool is_same = !outcome->mismatch && !outcome->word_places && !outcome->headers_differ && !strings_differ &&
                   !(tally && tally->beyond);
    const char *explanation = outcome->advice ? outcome->advice : "";
    if (outcome->mismatch && tally)
        explanation = SAY("%s %s.", explanation, numbers_words(arena, outcome));
    json_t *notes = json_array();
    json_t *entry = json_pack("{so* sb sb so so}", "name", sb_json_text(outcome->name), "same", is_same, "paired",
                              !outcome->mismatch, "message", sb_json_text(message_of(arena, outcome)), "explanation",
                              sb_json_text(explanation));
    if (tally) {
        describe_tally(arena, outcome, entry);
        note_printed_digits(arena, outcome, entry, notes);
    }
    if (outcome->strings.count)
        json_object_set_new(entry, "strings",
                            json_pack("{sIsI}", "compared", (json_int_t)outcome->strings.count, "differing",
                                      (json_int_t)outcome->strings.differing));
    if (outcome->word_places)
        json_object_set_new(entry, "words", words_of(outcome));
    if (strings_differ || (outcome->word_places && !outcome->mismatch && !outcome->options->ignores_words))
        add_note(notes, "To compare the numbers alone, add --ignore-words.");
    if (tally && tally->ruler.is_integer && tally->beyond && outcome->options->tolerance.ulps > 0)
        add_note(notes, "Integers have no rounding, so --ulps does not cover them; --atol does.");
    if (outcome->unprinted)
        add_note(notes,
                 SAY("Both have asterisks for %" PRIu64 " number%s, which could not be compared. Widen the format.",
                     outcome->unprinted, sb_plural(outcome->unprinted)));
    SB_EACH (note, outcome->notes)
        add_note(notes, *note);
    json_object_set_new(entry, "notes", notes);
    json_object_set_new(entry, "hints", tally ? sb_hints_for(arena, outcome) : json_array());
    return entry;
}

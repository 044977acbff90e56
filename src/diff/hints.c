// What the pattern of the differences suggests. Two outputs cannot prove a cause, so each of these is only a hint.
#include "diff/describe.h"

#include "report/json.h"
#include "report/phrase.h"

#include <float.h>
#include <inttypes.h>

enum { FEWEST = 3 }; // differences that can make a pattern

typedef struct reader {
    sb_arena *arena;
    const sb_diff_outcome *outcome;
    const sb_tally *tally;
    sb_extremes most;
    uint64_t known; // how much of the head is filled
} reader;

// Each rule gives its message, or NULL if the pattern is not there.
#define SAY(...) sb_arena_format(r->arena, __VA_ARGS__)
#define EACH_SAMPLED(pair, selection)                                                                                  \
    for (const sb_value_pair *pair = (selection).sample; pair < (selection).sample + (selection).sampled; pair++)

static const char *label(const reader *r, int side)
{
    return r->outcome->sides[side].label;
}

static bool is_nearly_all(uint64_t count, uint64_t total)
{
    return total && count * 20 >= total * 19;
}

static bool is_near(const reader *r, double a, double b)
{
    double closeness = r->tally->ruler.is_integer ? 0 : fmax(1e-5, 4 * r->tally->ruler.epsilon);
    return a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= closeness * fmin(fabs(a), fabs(b));
}

// Whether the first side's numbers, where they are not in place on the second, turn up where `layout` would put them
// in column-major order; or, with no layout, `shift` places on.
static bool are_found_elsewhere(const reader *r, const sb_layout *layout, int shift, int from)
{
    enum { ENOUGH = 2000, ALLOWED = 8 };
    uint64_t parts = (uint64_t)r->tally->parts, found = 0, missed = 0;
    const double *a = r->tally->head[from], *b = r->tally->head[!from];
    for (uint64_t i = 0; i < r->known && found < ENOUGH && missed <= ALLOWED + found / 20; i++) {
        uint64_t j =
            layout ? sb_column_major_position(layout, i / parts) * parts + i % parts : i + (uint64_t)shift * parts;
        if (j >= r->known)
            continue;
        bool is_there = is_near(r, a[i], b[j]);
        found += is_there && !is_near(r, a[i], b[i]);
        missed += !is_there;
    }
    return found >= (layout ? 2 : FEWEST) && is_nearly_all(found, found + missed);
}

static const char *transpose(const reader *r)
{
    const sb_diff_outcome *outcome = r->outcome;
    const sb_layout *layout = &r->tally->layout;
    if (outcome->is_turned)
        return r->tally->large.count ? NULL
                                     : SAY("%s is the transpose of %s. C and NumPy vary the last index fastest, and "
                                           "Fortran the first.",
                                           label(r, 1), label(r, 0));
    if (r->tally->large.count < 2)
        return NULL;
    bool is_found = false;
    sb_layout shape = layout->is_column_major ? sb_transposed(layout) : *layout;
    if (layout->axes > 1)
        is_found = are_found_elsewhere(r, &shape, 0, 0) || are_found_elsewhere(r, &shape, 0, 1);
    for (uint64_t rows = 2; layout->axes == 1 && !is_found && rows < r->known / 2 + 1; rows++) {
        if (layout->count % rows || layout->count / rows >= r->known)
            continue;
        shape = (sb_layout){.axes = 2, .shape = {rows, layout->count / rows}};
        is_found = are_found_elsewhere(r, &shape, 0, 0);
    }
    if (!is_found)
        return NULL;
    return SAY("the numbers are the same but transposed, as an array of shape %s. C and NumPy vary the last index "
               "fastest, and Fortran the first.%s",
               sb_shape_words(r->arena, layout->axes > 1 ? layout : &shape),
               outcome->sides[0].states_order && outcome->sides[1].states_order
                   ? ""
                   : " If only the files' orders differ, give each with --order, as in --order C,F, and any --shape.");
}

static const char *shifted(const reader *r)
{
    for (int side = 0; side < 2 && r->tally->large.count >= FEWEST; side++)
        if (are_found_elsewhere(r, NULL, 1, side))
            return SAY("the numbers of %s come one place later in %s, as when an index is off by one.", label(r, side),
                       label(r, !side));
    return NULL;
}

static bool is_one_stretch(const reader *r)
{
    const sb_selection *large = &r->tally->large;
    return is_nearly_all(large->count, large->last - large->first + 1);
}

static const char *whereabouts(const reader *r)
{
    const sb_selection *large = &r->tally->large;
    const char *first = sb_element_words(r->arena, r->tally, large->first);
    if (large->count == 1)
        return SAY("at %s", first);
    return SAY("in %" PRIu64 " places from %s to %s", large->count, first,
               sb_element_words(r->arena, r->tally, large->last));
}

static bool is_constant(const sb_selection *selection, int side, double *value)
{
    uint64_t count = 0;
    *value = selection->sample[selection->sampled / 2].values[side];
    EACH_SAMPLED (pair, *selection)
        count += pair->values[side] == *value || (isnan(pair->values[side]) && isnan(*value));
    return is_nearly_all(count, selection->sampled);
}

static const char *flushed(const reader *r)
{
    const sb_selection *all = &r->tally->differing;
    double least = r->tally->ruler.type.size == sizeof(double) ? DBL_MIN : FLT_MIN;
    for (int side = 0; side < 2; side++) {
        uint64_t count = 0;
        EACH_SAMPLED (pair, *all)
            count += pair->values[side] == 0 && pair->values[!side] != 0 && fabs(pair->values[!side]) < least;
        if (is_nearly_all(count, all->sampled))
            return SAY("%s has zeros where %s has subnormal numbers, which fast math flushes to zero.", label(r, side),
                       label(r, !side));
    }
    return NULL;
}

// The relative difference that rounding can add up to. A 16-bit type has too few digits to spare so many units.
static double reach(double epsilon)
{
    return (epsilon > FLT_EPSILON ? SB_LAST_PLACES : SB_ROUNDING_ULPS) * epsilon;
}

// Rounding leaves noise where the other side has a true zero, and that is not a missing value.
static bool is_noise(const reader *r, double absolute, double epsilon)
{
    uint64_t greater = 0, count = 0;
    double scale = absolute / reach(epsilon);
    for (uint64_t i = 0; i < r->known; i++) {
        double magnitude = fmin(fabs(r->tally->head[0][i]), fabs(r->tally->head[1][i]));
        count += magnitude > 0;
        greater += magnitude >= scale && isfinite(magnitude);
    }
    return greater && greater * 20 >= count;
}

static const char *unwritten(const reader *r)
{
    const sb_tally *tally = r->tally;
    const sb_selection *large = &tally->large;
    bool is_at_edge = tally->compared > FEWEST && (large->first == 0 || large->last + 1 == tally->compared);
    for (int side = 0; side < 2; side++) {
        double value, other;
        if (!is_constant(large, side, &value) || (large->count < FEWEST && !(is_at_edge && value == 0)))
            continue;
        if (value == 0 || isnan(value) ||
            (is_one_stretch(r) && large->count < tally->compared && isfinite(value) &&
             !is_constant(large, !side, &other)))
            return SAY("where the two are far apart, %s, %s %s %s. That looks like an unwritten region: see that the "
                       "grid covers the array, that the launch succeeded, and that all of it is copied back.",
                       whereabouts(r), label(r, side), large->count == 1 ? "holds" : "always or nearly always holds",
                       isnan(value) ? "NaN" : sb_real_words(r->arena, value, 0));
    }
    return NULL;
}

static const char *unwritten_stretch(const reader *r)
{
    enum { SHORTEST = 8 };
    const sb_selection *large = &r->tally->large;
    if (large->count < SHORTEST || !is_one_stretch(r) || large->count * 4 > r->tally->compared * 3 ||
        r->most.relative < 0.5)
        return NULL;
    return SAY("the large differences make one stretch, %s. That may be an unwritten region, with whatever the memory "
               "held before.",
               whereabouts(r));
}

// B = A * factor, or B = A + offset, to within the rounding of the numbers.
static bool is_uniform(const reader *r, bool is_factor, double *amount)
{
    const sb_tally *tally = r->tally;
    const sb_selection *all = &tally->differing;
    const sb_value_pair *middle = &all->sample[all->sampled / 2];
    *amount = is_factor ? middle->values[1] / middle->values[0] : sb_change_in(middle);
    if (all->count <= FEWEST || all->count * 4 < tally->compared * 3 || !isnormal(*amount))
        return false;
    double unit = 4 * tally->ruler.epsilon, size = fmax(fabs(middle->values[0]), fabs(middle->values[1]));
    uint64_t count = 0;
    EACH_SAMPLED (pair, *all) {
        double a = pair->values[0], b = pair->values[1];
        double slack = (unit * size + middle->step) * (is_factor ? fabs(a / middle->values[0]) : 1) + pair->step +
                       unit * fmax(fabs(a), fabs(b));
        count += fabs(is_factor ? a * *amount - b : a + *amount - b) <= slack && fabs(b - a) > 8 * slack;
    }
    return count * 10 >= all->sampled * 9;
}

static const char *scaled(const reader *r)
{
    double amount, value;
    if (is_constant(&r->tally->differing, 0, &value))
        return NULL;
    if (is_uniform(r, true, &amount))
        return SAY("%s is %s times %s throughout. Look for a constant, a unit or a normalization that differs.",
                   label(r, 1), sb_real_words(r->arena, amount, fabs(amount - 1) < 1e-4 ? 15 : 6), label(r, 0));
    if (is_uniform(r, false, &amount))
        return SAY("%s is %s %s %s throughout. Look for a constant or a starting value that differs.", label(r, 1),
                   label(r, 0), amount > 0 ? "plus" : "minus", sb_real_words(r->arena, fabs(amount), 6));
    return NULL;
}

static const char *lost_updates(const reader *r)
{
    const sb_selection *large = &r->tally->large;
    for (int side = 0; side < 2; side++) {
        uint64_t short_of = 0, whole = 0;
        EACH_SAMPLED (pair, *large) {
            double less = pair->values[side], more = pair->values[!side];
            short_of += isfinite(more) && less / more >= 0 && less / more < 1;
            whole += less == floor(less) && more == floor(more) && fabs(more) < 0x1p53;
        }
        // Three random signs agree too often, so fractions need more evidence than counts.
        bool is_enough =
            whole == large->sampled ? large->count >= FEWEST || r->tally->compared == 1 : large->count >= 2 * FEWEST;
        if (is_enough && is_nearly_all(short_of, large->sampled))
            return SAY("where they are far apart, %s falls short of %s%s. That looks like lost updates: threads that "
                       "add to one element need an atomic add.",
                       label(r, side), label(r, !side), whole == large->sampled ? ", by whole numbers" : "");
    }
    return NULL;
}

static const char *printed_digits(const reader *r)
{
    const sb_selection *all = &r->tally->differing;
    EACH_SAMPLED (pair, *all)
        if (!(fabs(sb_change_in(pair)) <= 1.001 * pair->step) || pair->step == 0)
            return NULL;
    if (r->most.ulps <= SB_LAST_PLACES)
        return NULL;
    return "they differ by no more than one in the last printed digit, which the least rounding can tip. Print 17 "
           "significant digits (9 for floats) to see the true gap.";
}

static bool fits_float(double value)
{
    return fabs(value) <= FLT_MAX && (float)value == value;
}

static bool has_numbers_only(const reader *r)
{
    for (sb_oddity kind = 0; kind < SB_SIGNED_ZERO; kind++)
        if (r->tally->oddities[kind].count)
            return false;
    return r->most.count && !r->tally->ruler.is_integer;
}

static bool is_rounding(const reader *r, double epsilon)
{
    return has_numbers_only(r) && (r->most.relative <= reach(epsilon) || r->most.ulps <= SB_LAST_PLACES ||
                                   is_noise(r, r->most.absolute, epsilon));
}

static const char *float_against_double(const reader *r)
{
    const sb_ruler *ruler = &r->tally->ruler;
    const struct sb_side *sides = r->outcome->sides;
    for (int side = 0; side < 2; side++) {
        sb_dtype wide = sb_part_type(sides[!side].type);
        if (wide.kind == 'f' && wide.size > ruler->type.size && is_rounding(r, ruler->epsilon))
            return SAY("%s is %s and %s is %s, and they agree to the rounding of the narrower type: %s.",
                       label(r, side), sb_dtype_name(sides[side].type), label(r, !side),
                       sb_dtype_name(sides[!side].type),
                       wide.size == sizeof(double) && ruler->type.size == sizeof(float) ? "float against double"
                                                                                        : "mixed precision");
    }
    const sb_selection *all = &r->tally->differing;
    if (ruler->type.size != sizeof(double) || !is_rounding(r, FLT_EPSILON) || is_rounding(r, DBL_EPSILON))
        return NULL;
    uint64_t floats[2] = {0}, of_that_size = 0, above = 0;
    EACH_SAMPLED (pair, *all) {
        double relative = fabs(sb_change_in(pair) / pair->values[0]);
        of_that_size += relative > FLT_EPSILON / 32 && relative < FLT_EPSILON * 16;
        above += sb_change_in(pair) > 0;
        for (int side = 0; side < 2; side++)
            floats[side] += fits_float(pair->values[side]);
    }
    for (int side = 0; side < 2; side++)
        if (floats[side] == all->sampled && floats[!side] * 2 < all->sampled && of_that_size * 2 >= all->sampled)
            return SAY("where they differ, the numbers of %s fit a float exactly and those of %s do not: float against "
                       "double.",
                       label(r, side), label(r, !side));
    if (all->sampled < 2 * FEWEST || of_that_size * 2 < all->sampled || !above || above == all->sampled)
        return NULL;
    return SAY("the differences are the size of a float's rounding, about 1e-07: float against double somewhere, such "
               "as a float variable, constant or function.%s",
               sides[0].type.kind || sides[1].type.kind ? "" : " If both printed floats, add --dtype float32.");
}

static const char *rounding(const reader *r)
{
    const sb_ruler *ruler = &r->tally->ruler;
    if (!is_rounding(r, ruler->epsilon))
        return NULL;
    static const char lead[] = "this looks like last-place rounding",
                      causes[] = "as from fusing or another order of sums";
    if (r->most.ulps <= SB_LAST_PLACES || r->most.relative <= reach(ruler->epsilon))
        return SAY("%s, %s. A test should allow --ulps %.0f, or --rtol %.0e.", lead, causes,
                   exp2(ceil(log2(2 * r->most.ulps))), sb_tolerance_for(r->most.relative));
    return SAY("%s of the larger values, %s, which seems large only beside results near zero. A test should allow "
               "--rtol %.0e --atol %.0e.",
               lead, causes, sb_tolerance_for(ruler->epsilon), sb_tolerance_for(r->most.absolute));
}

// The first that fits is given. The rules from `unwritten` on judge the large differences alone, so that rounding
// elsewhere does not hide them.
static const struct {
    const char *pattern;
    const char *(*rule)(const reader *r);
    bool needs_large;
} rules[] = {
    {"transpose", transpose},
    {"flushed-subnormals", flushed},
    {"printed-digits", printed_digits},
    {"constant", scaled},
    {"float-against-double", float_against_double},
    {"rounding", rounding},
    {"unwritten", unwritten, true},
    {"shifted", shifted, true},
    {"lost-updates", lost_updates, true},
    {"unwritten", unwritten_stretch, true},
};

json_t *sb_hints_for(sb_arena *arena, const sb_diff_outcome *outcome)
{
    const sb_tally *tally = outcome->tally;
    reader r = {arena, outcome, tally, sb_extremes_of(tally),
                tally->compared < tally->head_size ? tally->compared : tally->head_size};
    size_t count = outcome->is_turned ? 1 : tally->beyond ? SB_COUNT(rules) : 0;
    for (size_t i = 0; i < count; i++) {
        const char *message = !rules[i].needs_large || tally->large.count ? rules[i].rule(&r) : NULL;
        if (message)
            return json_pack("[{ssso}]", "pattern", rules[i].pattern, "message", sb_json_text(message));
    }
    return json_array();
}

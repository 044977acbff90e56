#include "arrays/tally.h"

#include "base/hash.h"

#include <stdlib.h>

sb_tally *sb_new_tally(sb_arena *arena, sb_ruler ruler, const sb_layout *layout, bool wants_map)
{
    sb_tally *tally = SB_NEW(arena, sb_tally, 1);
    const char *portable = getenv("SAMEBITS_PORTABLE");
    tally->ruler = ruler;
    tally->sweeps = __builtin_cpu_supports("avx2") && !(portable && *portable);
    tally->parts = layout && layout->type.kind == 'c' ? 2 : 1;
    if (layout)
        tally->layout = *layout;
    tally->head_size = layout ? MIN(layout->count * (uint64_t)tally->parts, SB_HEAD) : SB_HEAD;
    for (int side = 0; side < 2; side++) {
        tally->head[side] = SB_NEW(arena, double, tally->head_size);
        *(side ? &tally->large : &tally->differing) =
            (sb_selection){.first = UINT64_MAX,
                           .sample = SB_NEW(arena, sb_value_pair, MIN(tally->head_size + 1, SB_SAMPLE)),
                           .stride = 1};
    }
    if (wants_map && layout && layout->count) {
        tally->map = SB_NEW(arena, sb_heat_map, 1);
        sb_plan_heat_map(tally->map, layout);
    }
    return tally;
}

// A full sample drops every other pair and takes half as many from then on. The gaps vary, so that it does not fall
// into step with the array's rows.
static void sample(sb_selection *selection, const sb_value_pair *pair)
{
    if (selection->sampled == SB_SAMPLE) {
        selection->sampled /= 2;
        selection->stride *= 2;
        for (size_t i = 0; i < selection->sampled; i++)
            selection->sample[i] = selection->sample[2 * i];
    }
    selection->sample[selection->sampled++] = *pair;
    selection->skip = (sb_hash(SB_EMPTY_HASH, &pair->index, sizeof pair->index) >> 16) % (2 * selection->stride - 1);
}

static void widen_range(sb_selection *selection, uint64_t first, uint64_t last, uint64_t count)
{
    selection->count += count;
    selection->first = MIN(selection->first, first);
    selection->last = MAX(selection->last, last);
}

static void select_pair(sb_selection *selection, const sb_value_pair *pair)
{
    widen_range(selection, pair->index, pair->index, 1);
    if (selection->skip)
        selection->skip--;
    else
        sample(selection, pair);
}

static void mark(sb_tally *tally, uint64_t index, double ulps)
{
    if (tally->map)
        sb_add_to_heat_map(tally->map, index / (uint64_t)tally->parts, ulps);
}

static bool is_worse(const sb_value_pair *one, const sb_value_pair *other)
{
    return one->ulps > other->ulps || (one->ulps == other->ulps && one->index < other->index);
}

static void rank(sb_tally *tally, const sb_value_pair *pair)
{
    for (int place = SB_WORST - 1; place >= 0 && is_worse(pair, &tally->worst[place]); place--) {
        if (place + 1 < SB_WORST)
            tally->worst[place + 1] = tally->worst[place];
        tally->worst[place] = *pair;
    }
}

static void take_oddity(sb_tally *tally, sb_value_pair *pair, sb_oddity kind)
{
    const sb_tolerance *tolerance = &tally->ruler.tolerance;
    pair->ulps = kind < SB_SIGNED_ZERO ? INFINITY : 0;
    if (!tally->oddities[kind].count++ || pair->index < tally->oddities[kind].first.index)
        tally->oddities[kind].first = *pair;
    if (kind == SB_DIFFERENT_NANS)
        return;
    select_pair(&tally->differing, pair);
    if (kind == SB_SIGNED_ZERO) {
        tally->beyond += tolerance->ulps + tolerance->relative + tolerance->absolute == 0;
        return;
    }
    tally->beyond++;
    select_pair(&tally->large, pair);
    mark(tally, pair->index, INFINITY);
}

static void take_difference(sb_tally *tally, sb_value_pair *pair)
{
    double a = pair->values[0], b = pair->values[1], change = sb_change_in(pair), absolute = fabs(change);
    pair->ulps = sb_ulps_between(&tally->ruler, a, b, absolute);
    sb_extremes *side = &tally->signs[change > 0 ? SB_ABOVE : SB_BELOW];
    *side = sb_merged(*side, (sb_extremes){1, pair->ulps, absolute, sb_relative_between(a, b, absolute)});
    sb_add_to_histogram(&tally->histogram, 0, pair->ulps, 1);
    select_pair(&tally->differing, pair);
    if (pair->ulps > tally->ruler.large)
        select_pair(&tally->large, pair);
    if (absolute > fabs(sb_change_in(&tally->widest)))
        tally->widest = *pair;
    mark(tally, pair->index, pair->ulps);
    if (!sb_is_tolerated(&tally->ruler, pair->ulps, a, b, absolute)) {
        tally->beyond++;
        rank(tally, pair);
    }
}

static void take(sb_tally *tally, sb_value_pair *pair)
{
    double a = pair->values[0], b = pair->values[1];
    if (sb_bits_of_double(a) == sb_bits_of_double(b) && pair->rests[0] == pair->rests[1])
        return;
    if (isnan(a) || isnan(b))
        take_oddity(tally, pair, !isnan(b) ? SB_NAN_IN_FIRST : !isnan(a) ? SB_NAN_IN_SECOND : SB_DIFFERENT_NANS);
    else if (isinf(a) || isinf(b))
        take_oddity(tally, pair, SB_INFINITY);
    else if (a == 0 && b == 0)
        take_oddity(tally, pair, SB_SIGNED_ZERO);
    else
        take_difference(tally, pair);
}

static void count_in(sb_tally *tally, uint64_t index, const double *a, const double *b, size_t count)
{
    tally->compared += count;
    for (int side = 0; side < 2 && index < tally->head_size; side++)
        memcpy(tally->head[side] + index, side ? b : a, MIN(count, tally->head_size - index) * sizeof *a);
}

void sb_tally_pair(sb_tally *tally, sb_value_pair *pair)
{
    count_in(tally, pair->index, &pair->values[0], &pair->values[1], 1);
    tally->non_finite += !isfinite(pair->values[0]);
    take(tally, pair);
}

void sb_tally_overflow(sb_tally *tally, sb_value_pair *pair)
{
    count_in(tally, pair->index, &pair->values[0], &pair->values[1], 1);
    take_oddity(tally, pair, SB_OVERFLOW);
}

typedef struct block {
    uint64_t index;
    const double *a, *b, *ulps;
    size_t count;
} block;

static sb_value_pair pair_at(const block *in, size_t i)
{
    return (sb_value_pair){{in->a[i], in->b[i]}, .index = in->index + i, .ulps = in->ulps ? in->ulps[i] : 0};
}

// The block has `count` pairs that differ by more than `threshold` units.
static void select_block(sb_selection *selection, const block *in, double threshold, uint64_t count)
{
    if (!count)
        return;
    size_t first = 0, last = in->count - 1;
    while (in->ulps[first] <= threshold)
        first++;
    while (in->ulps[last] <= threshold)
        last--;
    widen_range(selection, in->index + first, in->index + last, count);
    for (size_t i = first; count > selection->skip; i++) {
        bool is_selected = in->ulps[i] > threshold;
        count -= is_selected;
        if (selection->skip || !is_selected) {
            selection->skip -= is_selected;
        } else {
            sb_value_pair pair = pair_at(in, i);
            sample(selection, &pair);
        }
    }
    selection->skip -= count;
}

// Backwards, since errors tend to grow along an array, and then few pairs come near the top.
static void rank_block(sb_tally *tally, const block *in)
{
    for (size_t i = in->count; i-- > 0;) {
        if (in->ulps[i] < tally->worst[SB_WORST - 1].ulps || in->ulps[i] == 0)
            continue;
        sb_value_pair pair = pair_at(in, i);
        if (!sb_is_tolerated(&tally->ruler, pair.ulps, in->a[i], in->b[i], fabs(sb_change_in(&pair))))
            rank(tally, &pair);
    }
}

// The sweep's totals say which blocks need a second look.
static void take_sweep(sb_tally *tally, const block *in, const sb_sweep *sweep)
{
    sb_extremes both = sb_merged(sweep->signs[SB_ABOVE], sweep->signs[SB_BELOW]);
    tally->signs[SB_ABOVE] = sb_merged(tally->signs[SB_ABOVE], sweep->signs[SB_ABOVE]);
    tally->signs[SB_BELOW] = sb_merged(tally->signs[SB_BELOW], sweep->signs[SB_BELOW]);
    tally->beyond += sweep->beyond;
    select_block(&tally->differing, in, 0, both.count);
    select_block(&tally->large, in, tally->ruler.large, sweep->large);
    if (both.ulps < 2)
        sb_add_to_histogram(&tally->histogram, 0, 1, both.count);
    for (size_t i = 0; both.ulps >= 2 && i < in->count; i += SB_HISTOGRAM_LANES)
        for (size_t lane = 0; lane < SB_HISTOGRAM_LANES; lane++)
            sb_add_to_histogram(&tally->histogram, lane, in->ulps[i + lane], 1);
    if (sweep->beyond &&
        is_worse(&(sb_value_pair){.index = in->index, .ulps = sweep->worst_beyond}, &tally->worst[SB_WORST - 1]))
        rank_block(tally, in);
    if (both.absolute > fabs(sb_change_in(&tally->widest))) {
        size_t i = 0;
        while (fabs(in->b[i] - in->a[i]) != both.absolute || in->ulps[i] == 0)
            i++;
        tally->widest = pair_at(in, i);
    }
    for (size_t i = 0; tally->map && i < in->count; i++)
        if (in->ulps[i] > 0)
            mark(tally, in->index + i, in->ulps[i]);
}

__attribute__((target_clones("avx2", "default"))) static uint64_t count_non_finite(const double *values, size_t count)
{
    uint64_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += !isfinite(values[i]);
    return found;
}

void sb_tally_equal(sb_tally *tally, const double *values, size_t count)
{
    tally->compared += count;
    tally->non_finite += tally->beyond ? 0 : count_non_finite(values, count);
}

void sb_tally_block(sb_tally *tally, uint64_t index, const double *a, const double *b, size_t count)
{
    count_in(tally, index, a, b, count);
    tally->non_finite += tally->beyond ? 0 : count_non_finite(a, count);
    if (memcmp(a, b, count * sizeof *a) == 0)
        return;
    double ulps[SB_TALLY_BLOCK];
    block in = {index, a, b, NULL, tally->sweeps ? count - count % SB_SWEEP_LANES : 0};
    sb_sweep sweep = {0};
    if (in.count) {
        sweep = sb_sweep_block(&tally->ruler, a, b, in.count, ulps);
        take_sweep(tally, &(block){index, a, b, ulps, in.count}, &sweep);
    }
    for (size_t i = sweep.has_others ? 0 : in.count; i < count; i++) {
        if (sb_bits_of_double(a[i]) == sb_bits_of_double(b[i]) || (i < in.count && ulps[i] > 0))
            continue;
        sb_value_pair pair = pair_at(&in, i);
        take(tally, &pair);
    }
}

sb_extremes sb_extremes_of(const sb_tally *tally)
{
    return sb_merged(tally->signs[SB_ABOVE], tally->signs[SB_BELOW]);
}

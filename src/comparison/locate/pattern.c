#include "comparison/locate/pattern.h"

#include "report/phrase.h"

#include <inttypes.h>

enum { FEWEST = 3, WIDEST_EDGE = 4, FURTHEST_SHIFT = 4, MOST_TRIED = 1 << 16 };

static bool is_near(const sb_pair *pair, double one, double other)
{
    return fabs(one - other) <= (pair->precision == SB_PRECISION_INTEGER ? 0 : 1e-4) * fabs(other);
}

// Whether nearly every wrong element is near what `predict` gives. That may be NaN, for an element that it cannot tell.
static bool fits(const sb_results *results, double (*predict)(const sb_pair *pair, uint64_t index, double parameter),
                 double parameter)
{
    const sb_pair *pair = results->pair;
    uint64_t found = 0, missed = 0;
    for (uint64_t i = 0; i < pair->count && found < MOST_TRIED && missed <= FEWEST + found / 10; i++) {
        double predicted = results->is_wrong[i] ? predict(pair, i, parameter) : NAN;
        found += is_near(pair, pair->gpu[i], predicted);
        missed += !isnan(predicted) && !is_near(pair, pair->gpu[i], predicted);
    }
    return found >= FEWEST && missed <= found / 10;
}

static double transposed(const sb_pair *pair, uint64_t index, double rows)
{
    uint64_t columns = pair->count / (uint64_t)rows;
    return pair->cpu[index % (uint64_t)rows * columns + index / (uint64_t)rows];
}

static double shifted(const sb_pair *pair, uint64_t index, double places)
{
    uint64_t other = index + (uint64_t)(int64_t)places;
    return other < pair->count ? pair->cpu[other] : NAN;
}

static double scaled(const sb_pair *pair, uint64_t index, double factor)
{
    return pair->cpu[index] * factor;
}

static double raised(const sb_pair *pair, uint64_t index, double offset)
{
    return pair->cpu[index] + offset;
}

static bool is_at_edge(const sb_pair *pair, uint64_t index)
{
    for (uint32_t axis = pair->dimensions; axis--; index /= pair->shape[axis]) {
        uint64_t length = pair->shape[axis], width = length / 8 < WIDEST_EDGE ? length / 8 : WIDEST_EDGE;
        if (index % length < width || index % length >= length - width)
            return true;
    }
    return false;
}

static const char *whereabouts(sb_arena *arena, const sb_results *results)
{
    const sb_pair *pair = results->pair;
    uint64_t first = pair->count, at_edges = 0;
    for (uint64_t i = pair->count; i--;) {
        first = results->is_wrong[i] ? i : first;
        at_edges += results->is_wrong[i] && is_at_edge(pair, i);
    }
    if (at_edges == results->wrong)
        return "Only elements at the edges differ.";
    if (first && results->is_wrong[pair->count - 1] && results->wrong * 10 >= (pair->count - first) * 9)
        return first == 1 ? "Only the first element is right."
                          : sb_arena_format(arena, "Only the first %" PRIu64 " elements are right.", first);
    return NULL;
}

static const char *relation(sb_arena *arena, const sb_results *results)
{
    const sb_pair *pair = results->pair;
    for (uint64_t rows = 2; rows <= pair->count / 2; rows++)
        if (pair->count % rows == 0 && fits(results, transposed, (double)rows))
            return sb_arena_format(arena, "The GPU's result is the CPU's transposed, as %" PRIu64 " by %" PRIu64 ".",
                                   rows, pair->count / rows);
    int64_t row = pair->dimensions > 1 ? (int64_t)pair->shape[pair->dimensions - 1] : 0;
    for (int64_t size = 1; size <= FURTHEST_SHIFT + 1; size++)
        for (int64_t sign = -1, places = size > FURTHEST_SHIFT ? row : size; sign < 2; sign += 2)
            if (places && fits(results, shifted, (double)(sign * places)))
                return sb_arena_format(arena, "The GPU's result is the CPU's shifted %s by %" PRId64 ".",
                                       sign < 0 ? "later" : "earlier", places);
    double gpu = pair->gpu[results->worst], cpu = pair->cpu[results->worst];
    if (gpu != 0 && fits(results, scaled, gpu / cpu))
        return sb_arena_format(arena, "The GPU's values are the CPU's times %s.", sb_real_words(arena, gpu / cpu, 6));
    if (fits(results, raised, gpu - cpu))
        return sb_arena_format(arena, "The GPU's values are the CPU's plus %s.", sb_real_words(arena, gpu - cpu, 6));
    return NULL;
}

const char *sb_pattern_of(sb_arena *arena, const sb_results *results)
{
    if (results->pair->count < FEWEST || !results->wrong)
        return NULL;
    return whereabouts(arena, results) ?: relation(arena, results);
}

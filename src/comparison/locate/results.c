#include "comparison/locate/results.h"

#include <stdlib.h>

enum { ROUNDINGS = 16 };

typedef struct element {
    double value;
    uint32_t index;
} element;

static int by_value(const void *one, const void *other)
{
    double a = ((const element *)one)->value, b = ((const element *)other)->value;
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

static bool is_same(double one, double other)
{
    return one == other || (isnan(one) && isnan(other));
}

// A store at the element's own index is preferred. One elsewhere counts only if its value is distinctive.
static void find_stores(sb_arena *arena, const sb_matches *matches, sb_results *results)
{
    const sb_pair *pair = results->pair;
    element *sorted = SB_NEW(arena, element, pair->count);
    for (uint32_t i = 0; i < pair->count; i++)
        sorted[i] = (element){pair->gpu[i], i};
    qsort(sorted, pair->count, sizeof *sorted, by_value);
    bool *is_in_place = SB_NEW(arena, bool, pair->count);
    for (uint32_t node = matches->count; node-- > 1;) {
        const sb_gpu_operation *store = &matches->nodes[node];
        if (sb_kind_at(matches, node) != SB_OPERATION_STORE || !store->is_global || store->is_overwritten)
            continue;
        if (store->element < pair->count && is_same(pair->gpu[store->element], store->value)) {
            results->stores[store->element] = is_in_place[store->element] ? results->stores[store->element] : node;
            is_in_place[store->element] = true;
        } else if (pair->count == 1 || !sb_is_round(store->value)) {
            const element *found = bsearch(&(element){store->value}, sorted, pair->count, sizeof *sorted, by_value);
            if (found && !results->stores[found->index])
                results->stores[found->index] = node;
        }
    }
}

sb_results sb_trace_results(sb_arena *arena, const sb_matches *matches, const sb_pair *pair)
{
    sb_results results = {pair, SB_NEW(arena, bool, pair->count), SB_NEW(arena, uint32_t, pair->count)};
    find_stores(arena, matches, &results);
    double unit = pair->precision == SB_PRECISION_INTEGER ? 0 : matches->unit, worst = 0, squares = 0, sizes = 0;
    for (uint64_t i = 0; i < pair->count; i++) {
        double difference = fabs(pair->gpu[i] - pair->cpu[i]), size = fmax(fabs(pair->gpu[i]), fabs(pair->cpu[i]));
        if (isfinite(size))
            sizes += size * size;
        if (is_same(pair->gpu[i], pair->cpu[i]) || (isfinite(size) && difference <= ROUNDINGS * unit * size))
            continue;
        difference = isnan(difference) ? INFINITY : difference;
        squares += difference * difference;
        results.is_wrong[i] = true;
        results.wrong++;
        results.wrong_stored += results.stores[i] != 0;
        results.worst = difference > worst ? i : results.worst;
        worst = fmax(worst, difference);
    }
    results.gap = squares ? sqrt(squares / sizes) : 0;
    return results;
}

bool sb_is_amplified_rounding(const sb_matches *matches, const sb_results *results)
{
    const sb_pair *pair = results->pair;
    for (uint64_t i = 0; i < pair->count; i++) {
        uint32_t store = results->stores[i];
        // The errors of a long serial sum need not be random.
        double summing = matches->errors[store] ? matches->terms[store] * matches->unit / 8 : 0;
        if (results->is_wrong[i] && !(store && fabs(pair->gpu[i] - pair->cpu[i]) <=
                                                   2 * sb_tolerance_at(matches, store) + summing * fabs(pair->gpu[i])))
            return false;
    }
    return true;
}

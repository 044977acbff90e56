#include "experiments/compensation.h"

enum { MOST_TRIED = 4096, LEAST_GAIN = 256 };

typedef struct view {
    const sb_allocation *allocation;
    size_t offset;
} view;

static bool truth_at(const sb_host_result *result, view array, size_t at, sb_truth *truth)
{
    const uint8_t *working = sb_overlay_read(&result->versions->working, array.allocation);
    return sb_truth_in((sb_span){array.allocation, result->span.type}, result->exact, working, array.offset + at,
                       truth);
}

// Whether `errors` holds the rounding errors of `values`: its exact values are all zero, and adding or subtracting it
// makes `values` LEAST_GAIN times more accurate. Kahan's method leaves so little error that any gain counts, provided
// that the errors lie in the values' last place.
static bool corrects(const sb_host_result *result, view values, view errors)
{
    size_t size = sb_bytes_of(result->span.type), stride = size * (result->span.size / size / MOST_TRIED + 1);
    double alone = 0, added = 0, subtracted = 0;
    bool is_last_place = true;
    for (size_t at = 0; at + size <= result->span.size; at += stride) {
        sb_truth value, error;
        if (!truth_at(result, errors, at, &error))
            continue;
        if (!sb_truth_is_nil(&error) || !truth_at(result, values, at, &value))
            return false;
        double off = (value.working - value.number.high) - value.number.low;
        alone += fabs(off);
        added += fabs(off + error.working);
        subtracted += fabs(off - error.working);
        is_last_place &= fabs(error.working) <= 2 * sb_epsilon_of(value.type) * fabs(value.working);
    }
    return fmin(added, subtracted) * (is_last_place ? 1 : LEAST_GAIN) < alone;
}

static bool are_a_pair(const sb_host_result *result, view own, view other)
{
    return (other.allocation != own.allocation || other.offset != own.offset) &&
           other.offset + result->span.size <= other.allocation->size &&
           (corrects(result, other, own) || corrects(result, own, other));
}

bool sb_is_compensated(const sb_host_result *result)
{
    const view own = {result->span.allocation, result->span.offset};
    const sb_allocation *other;
    for (uint32_t i = 0; sb_is_real(result->span.type) && (other = sb_memory_at(result->versions->memory, i)); i++) {
        if (!other->bytes || !sb_cells_any_in(sb_exact_cells(result->exact), other))
            continue;
        if (are_a_pair(result, own, (view){other, other->part_count ? 0 : own.offset}))
            return true;
        for (uint32_t part = 0; part < other->part_count; part++)
            if (are_a_pair(result, own, (view){other, other->parts[part].address - other->address}))
                return true;
    }
    return false;
}

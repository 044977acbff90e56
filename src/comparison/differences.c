#include "comparison/differences.h"

#include "base/bits.h"
#include "base/hash.h"
#include "comparison/gap.h"

#include <stdlib.h>

// NaNs come last.
static int order(double one, double other)
{
    return isnan(one) || isnan(other) ? !!isnan(one) - !!isnan(other) : (one > other) - (one < other);
}

static int by_values(const void *first, const void *second)
{
    const sb_differing *one = first, *other = second;
    return order(one->gpu, other->gpu) ?: order(one->cpu, other->cpu);
}

sb_differences sb_differences_of(sb_arena *arena, const sb_pair *pair)
{
    sb_differences found = {SB_NEW(arena, sb_differing, pair->count)};
    for (uint64_t i = 0; i < pair->count; i++)
        if (sb_gap(pair->gpu[i], pair->cpu[i]) > 0)
            found.elements[found.count++] = (sb_differing){pair->gpu[i], pair->cpu[i], i};
    qsort(found.elements, found.count, sizeof *found.elements, by_values);
    return found;
}

size_t sb_find_differing(sb_differences differences, double gpu, const double *cpu)
{
    sb_differing wanted = {gpu, cpu ? *cpu : -INFINITY};
    size_t low = 0, high = differences.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_values(&differences.elements[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const sb_differing *found = &differences.elements[low];
    bool is_found = low < differences.count && !order(found->gpu, gpu) && (!cpu || !order(found->cpu, *cpu));
    return is_found ? low : differences.count;
}

typedef struct search {
    const sb_pair *part, *whole;
    sb_arena arena;
    bool is_part;
} search;

static void search_whole(void *context)
{
    search *job = context;
    sb_differences wanted = sb_differences_of(&job->arena, job->part);
    bool *is_found = SB_NEW(&job->arena, bool, wanted.count + 1);
    for (uint64_t i = 0; i < job->whole->count; i++)
        is_found[sb_find_differing(wanted, job->whole->gpu[i], &job->whole->cpu[i])] = true;
    job->is_part = true;
    for (size_t i = 0; i < wanted.count; i++)
        job->is_part &= is_found[i] || (i && !by_values(&wanted.elements[i - 1], &wanted.elements[i]));
}

bool sb_has_same_values(const sb_pair *one, const sb_pair *other)
{
    size_t size = one->count * sizeof(double);
    return one->count == other->count && memcmp(one->gpu, other->gpu, size) == 0 &&
           memcmp(one->cpu, other->cpu, size) == 0;
}

bool sb_is_part_of(const sb_pair *part, const sb_pair *whole)
{
    if (part->count > whole->count)
        return false;
    if (sb_has_same_values(part, whole))
        return true;
    search job = {part, whole};
    sb_with_arena(&job.arena, search_whole, &job);
    return job.is_part;
}

static uint64_t hash_value(double value)
{
    uint64_t bits = sb_bits_of_double(value), hash = (bits ^ bits >> 32) * SB_GOLDEN_RATIO;
    return hash ^ hash >> 32;
}

bool sb_is_permutation(const sb_pair *pair)
{
    uint64_t balance = 0;
    for (uint64_t i = 0; i < pair->count; i++)
        balance += hash_value(pair->gpu[i]) - hash_value(pair->cpu[i]);
    return balance == 0;
}

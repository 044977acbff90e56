#include "intercept/host/native/printed.h"

#include "intercept/host/native/delivery.h"
#include "intercept/host/native/meetings.h"
#include "intercept/host/native/undelivered.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_COLUMNS = 256,
    MOST_NUMBERS = 1 << 16, // in a column
    SETTLED = 32,           // numbers, after which a column goes on whatever their tags
    ADJACENT = 4,           // columns
    MOST_RATIO = 100,       // of two sides that are not alike
};

typedef struct column {
    sb_printed first;
    sb_place place;
    sb_elements numbers; // each is both sides of its element
    bool has_result;     // a number that the CPU code may have computed
    bool has_data;       // and not from literals alone, as it would a time or a coordinate
    bool is_taken;
} column;

typedef struct match {
    column *gpu, *cpu;
    double distance; // below 1 for sides that are alike
} match;

static column columns[MOST_COLUMNS];
static unsigned column_count;

static bool is_gpu(const sb_printed *printed)
{
    return printed->number.tag.lineage == SB_FROM_GPU && !printed->number.tag.is_unchanged;
}

static column *column_of(sb_probe *probe, const sb_printed *printed)
{
    for (column *each = columns + column_count; each-- > columns;) {
        if (each->first.column != printed->column)
            continue;
        if (each->numbers.count >= SETTLED || is_gpu(&each->first) == is_gpu(printed))
            return each;
    }
    if (!probe->block->is_traced)
        return NULL;
    if (column_count == MOST_COLUMNS)
        sb_end_printed();
    columns[column_count] = (column){*printed, sb_place_of(probe)};
    return &columns[column_count++];
}

bool sb_note_printed(sb_probe *probe, const sb_printed *printed)
{
    sb_tag tag = printed->number.tag;
    sb_note_use(tag);
    column *into = column_of(probe, printed);
    bool has_room = into && into->numbers.count < MOST_NUMBERS;
    if (has_room) {
        bool is_result = into->numbers.count < SETTLED && sb_may_be_result(tag) && tag.lineage != SB_FROM_INDEX;
        into->has_result |= is_result;
        into->has_data |= is_result && tag.lineage != SB_FROM_FORMULA;
        sb_push_element(&into->numbers, (sb_element){printed->number.value, printed->number.value});
    }
    sb_set_watched(probe, has_room && (probe->is_watched || into->numbers.count >= SETTLED));
    return has_room;
}

static bool are_neighbours(const column *one, const column *other)
{
    return one - other <= ADJACENT && other - one <= ADJACENT && one->first.format == other->first.format;
}

// Infinite if they cannot be a pair. Sides that are far apart must be printed in the same way, and near each other.
static double distance_between(const column *gpu, const column *cpu)
{
    uint64_t count = gpu->numbers.count, alike = 0;
    if (cpu->numbers.count != count || sb_is_real(gpu->first.type) != sb_is_real(cpu->first.type))
        return INFINITY;
    double gaps = 0, gpu_size = 0, cpu_size = 0;
    for (uint64_t i = 0; i < count; i++) {
        double one = gpu->numbers.items[i].gpu, other = cpu->numbers.items[i].cpu;
        alike += sb_are_alike(one, other);
        gaps += one == other ? 0 : fmin(fabs(one - other) / (fabs(one) + fabs(other)), 1);
        gpu_size += fabs(one);
        cpu_size += fabs(other);
    }
    double distance = gaps / (double)count + 1e-9 * fabs((double)(gpu - cpu));
    // Zeros are alike by chance.
    if (2 * alike > count && (cpu_size > 0 || are_neighbours(gpu, cpu)))
        return distance;
    bool is_of_size =
        gpu_size == 0 || !isfinite(gpu_size) || (gpu_size < MOST_RATIO * cpu_size && cpu_size < MOST_RATIO * gpu_size);
    return cpu->has_data && is_of_size && are_neighbours(gpu, cpu) && !gpu->first.number.tag.meeting ? 1 + distance
                                                                                                     : INFINITY;
}

static void queue_columns(column *one, const column *other, bool has_gpu_side)
{
    for (uint64_t i = 0; i < one->numbers.count; i++)
        one->numbers.items[i].cpu = other->numbers.items[i].gpu;
    bool is_single = one->first.number.tag.is_single || other->first.number.tag.is_single ||
                     one->first.type == SB_REAL32 || other->first.type == SB_REAL32;
    sb_pair described = {(one > other ? one : other)->place, .pairing = SB_PAIRING_PRINTED,
                         .precision = is_single ? SB_PRECISION_SINGLE : sb_precision_of(one->first.type)};
    sb_queue_pair(&described, &one->numbers, has_gpu_side);
}

static match closest_match(void)
{
    match best = {.distance = INFINITY};
    for (column *gpu = columns; gpu < columns + column_count; gpu++) {
        for (column *cpu = columns; is_gpu(&gpu->first) && !gpu->is_taken && cpu < columns + column_count; cpu++) {
            double distance =
                cpu->has_result && !cpu->is_taken && !is_gpu(&cpu->first) ? distance_between(gpu, cpu) : INFINITY;
            best = distance < best.distance ? (match){gpu, cpu, distance} : best;
        }
    }
    return best;
}

static bool may_lack_result(const column *each)
{
    return !each->is_taken && each->first.number.tag.lineage < SB_FROM_GPU &&
           each->first.number.tag.lineage != SB_FROM_INDEX;
}

// As in undelivered.h.
static void queue_host_columns(void)
{
    for (column *one = columns; one < columns + column_count; one++)
        for (const column *other = one + 1; other < columns + column_count && may_lack_result(one); other++)
            if (may_lack_result(other) && are_neighbours(one, other) && one->numbers.count == other->numbers.count &&
                (one->has_result || other->has_result))
                queue_columns(one, other, false);
}

void sb_end_printed(void)
{
    for (match found; (found = closest_match()).gpu;) {
        found.gpu->is_taken = found.cpu->is_taken = true;
        if (!sb_has_met(found.gpu->first.number.tag))
            queue_columns(found.gpu, found.cpu, true);
    }
    if (sb_has_launched())
        queue_host_columns();
    while (column_count)
        free(columns[--column_count].numbers.items);
}

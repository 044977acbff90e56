#include "comparison/locate/cpu_values.h"

#include "base/bits.h"
#include "base/hash.h"

#include <float.h>
#include <stdlib.h>

enum { BUCKET_SHIFT = 42, BUCKETS = 1 << (63 - BUCKET_SHIFT), NEIGHBOURS = 16, ROUND_BITS = 12 };

static uint32_t bucket_of(double magnitude)
{
    return (uint32_t)(sb_bits_of_double(magnitude) >> BUCKET_SHIFT);
}

static bool is_new_value(const sb_cpu_operation *record)
{
    double magnitude = fabs(record->result);
    return record->site && isfinite(magnitude) && magnitude != 0 && magnitude != fabs(record->operands[0]) &&
           magnitude != fabs(record->operands[1]);
}

static int by_magnitude(const void *one, const void *other)
{
    const sb_cpu_value *a = one, *b = other;
    if (a->magnitude != b->magnitude)
        return a->magnitude < b->magnitude ? -1 : 1;
    return a->is_constant != b->is_constant ? a->is_constant - b->is_constant
                                            : (a->record > b->record) - (a->record < b->record);
}

typedef SB_LIST(sb_cpu_value) value_list;

// A subtraction is left out, since that is how a program compares, with the GPU's values as operands.
static value_list find_constants(sb_arena *arena, const sb_cpu_values *values)
{
    enum { SLOT_BITS = 14, OFTEN = 8 };
    struct {
        double magnitude;
        uint32_t site, uses;
    } *slots = sb_arena_alloc(arena, 1 << SLOT_BITS, sizeof *slots), *slot = NULL;
    value_list constants = {0};
    for (uint32_t index = 0; index < values->record_count; index++) {
        const sb_cpu_operation *record = &values->records[index];
        sb_operation_kind kind = sb_cpu_site(values, record)->kind;
        for (unsigned i = kind == SB_OPERATION_DIVIDE;
             i < 2 && kind <= SB_OPERATION_DIVIDE && kind != SB_OPERATION_SUBTRACT; i++) {
            double magnitude = fabs(record->operands[i]);
            uint64_t bits = sb_bits_of_double(magnitude);
            slot = &slots[((bits ^ bits >> 32) + record->site) * SB_GOLDEN_RATIO >> (64 - SLOT_BITS)];
            slot->uses = slot->magnitude == magnitude && slot->site == record->site ? slot->uses + 1 : 1;
            slot->magnitude = magnitude;
            slot->site = record->site;
            if (slot->uses == OFTEN && isfinite(magnitude) && magnitude != 0)
                SB_PUSH(arena, constants, (sb_cpu_value){magnitude, index, .is_constant = true});
        }
    }
    return constants;
}

// Sorts each bucket, whose end `starts` holds on entry, and drops the repeats.
static void sort_buckets(sb_cpu_values *values)
{
    uint32_t start = 0;
    for (uint32_t bucket = 0; bucket < BUCKETS; bucket++) {
        uint32_t end = values->starts[bucket];
        values->starts[bucket] = values->count;
        if (end - start > 1)
            qsort(values->sorted + start, end - start, sizeof *values->sorted, by_magnitude);
        for (; start < end; start++)
            if (!values->count || values->sorted[values->count - 1].magnitude != values->sorted[start].magnitude)
                values->sorted[values->count++] = values->sorted[start];
    }
    values->starts[BUCKETS] = values->count;
}

sb_cpu_values sb_index_cpu_values(sb_arena *arena, const sb_log *log)
{
    if (!log)
        return (sb_cpu_values){0};
    sb_cpu_values values = {log, (const sb_cpu_operation *)log->records, log->count,
                            .starts = SB_NEW(arena, uint32_t, BUCKETS + 1)};
    const sb_cpu_operation *end = values.records + log->count;
    for (const sb_cpu_operation *record = values.records; record < end; record++)
        if (is_new_value(record))
            values.starts[bucket_of(fabs(record->result)) + 1]++;
    value_list constants = find_constants(arena, &values);
    SB_EACH (constant, constants)
        values.starts[bucket_of(constant->magnitude) + 1]++;
    for (uint32_t bucket = 0; bucket < BUCKETS; bucket++)
        values.starts[bucket + 1] += values.starts[bucket];
    values.sorted = SB_NEW(arena, sb_cpu_value, values.starts[BUCKETS] + 1);
    uint32_t *executions = SB_NEW(arena, uint32_t, log->site_count);
    for (const sb_cpu_operation *record = values.records; record < end; record++) {
        uint32_t ordinal = executions[record->site]++;
        if (is_new_value(record))
            values.sorted[values.starts[bucket_of(fabs(record->result))]++] =
                (sb_cpu_value){fabs(record->result), (uint32_t)(record - values.records), ordinal};
    }
    SB_EACH (constant, constants)
        values.sorted[values.starts[bucket_of(constant->magnitude)]++] = *constant;
    sort_buckets(&values);
    return values;
}

sb_cpu_value *sb_nearest_cpu_value(const sb_cpu_values *values, double value)
{
    double magnitude = fabs(value);
    if (!values->count || !isfinite(value))
        return NULL;
    uint32_t low = values->starts[bucket_of(magnitude)], high = values->starts[bucket_of(magnitude) + 1];
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (values->sorted[middle].magnitude < magnitude)
            low = middle + 1;
        else
            high = middle;
    }
    sb_cpu_value *above = values->sorted + low;
    bool is_below = low == values->count || (low && magnitude - above[-1].magnitude < above->magnitude - magnitude);
    return above - is_below;
}

sb_cpu_value *sb_cpu_value_of(const sb_cpu_values *values, double value)
{
    sb_cpu_value *nearest = sb_nearest_cpu_value(values, value);
    return nearest && !nearest->is_constant && nearest->magnitude == fabs(value) ? nearest : NULL;
}

double sb_density_around(const sb_cpu_values *values, const sb_cpu_value *value)
{
    uint32_t at = (uint32_t)(value - values->sorted), first = at > NEIGHBOURS ? at - NEIGHBOURS : 0;
    uint32_t last = at + NEIGHBOURS < values->count ? at + NEIGHBOURS : values->count - 1;
    return last > first ? (last - first) / (values->sorted[last].magnitude - values->sorted[first].magnitude)
                        : 1 / value->magnitude;
}

bool sb_is_plain_aggregate(const sb_log *log, const sb_site *site)
{
    static const char *const stems[] = {"sum",  "dot",     "matmul", "gem",  "inner",  "prod",
                                        "mean", "average", "conv",   "corr", "filter", "count",
                                        "hist", "var",     "reduce", "trap", "dist"};
    const char *name = site->kind == SB_OPERATION_AGGREGATE ? sb_log_text(log, site->name) : NULL;
    for (size_t i = 0; name && i < SB_COUNT(stems); i++)
        if (strstr(name, stems[i]) || strcmp(name, "norm") == 0 || strcmp(name, "std") == 0)
            return true;
    return false;
}

bool sb_is_round(double value)
{
    return !(sb_bits_of_double(value) << (64 - DBL_MANT_DIG + ROUND_BITS)) || isnan(value);
}

double sb_unit_of(sb_precision precision)
{
    static const double units[] = {
        [SB_PRECISION_DOUBLE] = DBL_EPSILON, [SB_PRECISION_SINGLE] = FLT_EPSILON, [SB_PRECISION_HALF] = 0x1p-7, 0};
    return units[precision];
}

// The values that the user's CPU code computed, indexed by magnitude. Signs are left out, since compilers move them.
#pragma once

#include "comparison/log.h"

#include <math.h>

typedef struct sb_cpu_value {
    double magnitude;
    uint32_t record;          // the first operation that gave it
    uint32_t ordinal : 28;    // of that operation among its site's
    bool is_constant : 1;     // no operation gave it, but many of a site's take it: the compiler may have computed it
    bool is_matched : 1;      // the kernels compute it too
    bool is_kernel_input : 1; // the kernels load it
    bool is_visited : 1;      // for a search
} sb_cpu_value;

typedef struct sb_cpu_values {
    const sb_log *log; // NULL if no CPU code was logged
    const sb_cpu_operation *records;
    uint64_t record_count;
    sb_cpu_value *sorted;
    uint32_t count, *starts; // where each bucket of `sorted` starts
} sb_cpu_values;

// Leaves out zeros, values that are not finite, and results that merely repeat an operand. Raises.
sb_cpu_values sb_index_cpu_values(sb_arena *arena, const sb_log *log);

// NULL if there are no values, or `value` is not finite.
sb_cpu_value *sb_nearest_cpu_value(const sb_cpu_values *values, double value);

// The computed value with exactly this magnitude, or NULL.
sb_cpu_value *sb_cpu_value_of(const sb_cpu_values *values, double value);

// The number of values in a unit of length, around this one.
double sb_density_around(const sb_cpu_values *values, const sb_cpu_value *value);

static inline const sb_site *sb_cpu_site(const sb_cpu_values *values, const sb_cpu_operation *record)
{
    return &values->log->sites[record->site];
}

// Whether a site is a sum, a product or the like, which a kernel would write out as a loop.
bool sb_is_plain_aggregate(const sb_log *log, const sb_site *site);

// Whether it has so few significant bits that unrelated computations are likely to give it too.
bool sb_is_round(double value);

// The spacing of a precision's numbers, relative to the power of two below them; 0 for integers.
double sb_unit_of(sb_precision precision);

static inline double sb_distance(double one, double other)
{
    return fabs(fabs(one) - fabs(other));
}

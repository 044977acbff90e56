// sb_scatter_add. The indices are sorted into buckets of rows whose accumulators fit a cache, so the memory needed is 8
// bytes for each index, and a third of a megabyte for each thread.
#include "arguments.h"
#include "threads.h"
#include "walk.h"

#include <stdlib.h>

enum { ROW_BITS = 9, ROWS = 1 << ROW_BITS, LOOK_AHEAD = 16 };

typedef struct scratch {
    sb_accumulator sums[ROWS];
    bool is_touched[ROWS];
} scratch;

typedef struct scatter {
    const sb_array *out, *values;
    sb_axes columns;
    sb_int64 *ends;    // of each bucket's entries
    sb_int64 *entries; // a position among the indices, and then ROW_BITS for the row within the bucket
    scratch *scratches;
} scatter;

static void add_column(const scatter *s, scratch *mine, sb_int64 bucket, const sb_int64 offsets[SB_OPERANDS])
{
    const sb_element type = s->out->type;
    const sb_int64 in_stride = s->values->strides[0], out_stride = s->out->strides[0];
    const sb_int64 first = bucket ? s->ends[bucket - 1] : 0, end = s->ends[bucket];
    const char *values = (const char *)s->values->data + offsets[SB_X];
    char *out = (char *)s->out->data + offsets[SB_OUT] + bucket * ROWS * out_stride;
    int touched[ROWS], count = 0;
    for (sb_int64 i = first; i < end; i++) {
        if (i + LOOK_AHEAD < end)
            __builtin_prefetch(values + (s->entries[i + LOOK_AHEAD] >> ROW_BITS) * in_stride);
        int row = (int)(s->entries[i] & (ROWS - 1));
        sb_accumulator *sum = type == SB_ACCUMULATOR ? (sb_accumulator *)(out + row * out_stride) : &mine->sums[row];
        if (type != SB_ACCUMULATOR && !mine->is_touched[row]) {
            mine->is_touched[row] = true;
            touched[count++] = row;
            *sum = (sb_accumulator){0};
            sb_accumulator_add(sum, sb_real_at(out + row * out_stride, type));
        }
        sb_accumulator_add(sum, sb_real_at(values + (s->entries[i] >> ROW_BITS) * in_stride, s->values->type));
    }
    while (count) {
        int row = touched[--count];
        mine->is_touched[row] = false;
        sb_store_rounded(out + row * out_stride, type, sb_accumulator_digits(&mine->sums[row], false));
    }
}

// An item is one column of one bucket.
static void add_columns(void *context, int thread, sb_int64 first, sb_int64 end)
{
    const scatter *s = context;
    for (sb_int64 item = first; item < end; item++) {
        sb_int64 offsets[SB_OPERANDS], column = item % s->columns.count;
        sb_locate(&s->columns, column, column + 1, offsets);
        add_column(s, &s->scratches[thread], item / s->columns.count, offsets);
    }
}

static sb_status sort(scatter *s, const sb_array *index, sb_int64 buckets)
{
    for (sb_int64 i = 0; i < index->shape[0]; i++) {
        sb_int64 row = sb_integer_at(index, i);
        if (row < 0 || row >= s->out->shape[0])
            return sb_refuse_index(i, row, s->out->shape[0]);
        s->ends[(row >> ROW_BITS) + 1]++;
    }
    for (sb_int64 bucket = 1; bucket < buckets; bucket++)
        s->ends[bucket] += s->ends[bucket - 1];
    for (sb_int64 i = 0; i < index->shape[0]; i++) {
        sb_int64 row = sb_integer_at(index, i);
        s->entries[s->ends[row >> ROW_BITS]++] = i << ROW_BITS | (row & (ROWS - 1));
    }
    return SB_OK;
}

sb_status sb_scatter_add(const sb_array *out, const sb_array *index, const sb_array *values)
{
    sb_status status = sb_check_scatter_add(out, index, values);
    if (status || index->shape[0] == 0)
        return status;
    scatter s = {out, values};
    sb_plan_walk(&s.columns, ~1U, values, NULL, out);
    sb_int64 buckets = (out->shape[0] + ROWS - 1) / ROWS;
    int threads = sb_threads_for(8 * sb_element_count(values));
    s.ends = calloc(buckets + 1, sizeof *s.ends);
    s.entries = reallocarray(NULL, index->shape[0], sizeof *s.entries);
    s.scratches = calloc(threads, sizeof *s.scratches);
    if (!s.ends || !s.entries || !s.scratches)
        status = sb_refuse(SB_OUT_OF_MEMORY, "there is no memory to sort %lld indices", index->shape[0]);
    else if (!(status = sort(&s, index, buckets)))
        sb_share(threads, buckets * s.columns.count, add_columns, &s);
    free(s.ends);
    free(s.entries);
    free(s.scratches);
    return status;
}

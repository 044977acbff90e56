// Exact totals and math functions of whole arrays in the CPU's memory. Each result is the exact one, rounded once. Long
// arrays are shared among threads. A call that fails leaves its output untouched.
#ifndef SAMEBITS_ARRAYS_H
#define SAMEBITS_ARRAYS_H

#include "accumulator.h"

typedef enum sb_status {
    SB_OK,
    SB_WRONG_TYPE,
    SB_WRONG_SHAPE,
    SB_WRONG_INDEX,
    SB_WRONG_VALUE,  // a null or misaligned pointer, an unknown function, or bytes that are no accumulator's
    SB_OUT_OF_RANGE, // an sb_compact was given a term that it cannot hold, or a total was overwritten
    SB_OUT_OF_MEMORY,
    SB_DEVICE_ERROR // there is no driver or card, or CUDA reported an error
} sb_status;

// What went wrong in this thread's last failed call, as a sentence.
SB_API const char *sb_last_error(void);

// The most threads that a call may use. The default, 0, means SAMEBITS_THREADS, or else all that the process may run
// on.
SB_API void sb_set_threads(int count);

SB_API double sb_sum(const double *x, size_t count);
SB_API float sb_sumf(const float *x, size_t count);
SB_API double sb_dot(const double *x, const double *y, size_t count);
SB_API float sb_dotf(const float *x, const float *y, size_t count);

typedef enum sb_element { SB_FLOAT, SB_DOUBLE, SB_INT32, SB_INT64, SB_ACCUMULATOR, SB_COMPACT } sb_element;

// A view of an array. Strides are in bytes, and may be negative, or 0 in an input. Rank 0 is one element.
enum { SB_MOST_AXES = 16 };
typedef struct sb_array {
    void *data;
    sb_element type;
    int rank;
    sb_int64 shape[SB_MOST_AXES], strides[SB_MOST_AXES];
} sb_array;

// Views of contiguous memory, and of a matrix whose rows are.
SB_API sb_array sb_vector(const void *data, sb_element type, size_t count);
SB_API sb_array sb_matrix(const void *data, sb_element type, size_t rows, size_t columns);

// In the next three, the terms are the elements of `x`, which are floats or doubles; or, if `y` is not NULL, their
// products with those of `y`, which has the same type and shape. An `out` of floats or doubles is overwritten with the
// rounded totals, and one of SB_ACCUMULATOR is added to. `out` must not overlap an input.

// `out` has rank 0 for one total. Otherwise it has x's shape, but for a length of 1 along each axis to be totalled.
SB_API sb_status sb_sum_axes(const sb_array *out, const sb_array *x, const sb_array *y);

// out[i] totals the terms from offsets[i] up to offsets[i + 1], which are integers that never fall. All have rank 1.
SB_API sb_status sb_sum_segments(const sb_array *out, const sb_array *x, const sb_array *y, const sb_array *offsets);

// Several totals in one pass over memory: out[i] totals x[i] and y[i]. `y` or any y[i] may be NULL. All have rank 1,
// and all inputs the same length.
SB_API sb_status sb_sum_several(const sb_array *out, const sb_array *const *x, const sb_array *const *y);

// out[index[i], ...] += values[i, ...], where each element is rounded once, its old value being one more term. `index`
// has rank 1, and holds integers from 0 up to out's length. `out` holds floats, doubles or SB_ACCUMULATOR.
SB_API sb_status sb_scatter_add(const sb_array *out, const sb_array *index, const sb_array *values);

// Rounds each SB_ACCUMULATOR or SB_COMPACT into the float or double at the same place in `out`.
SB_API sb_status sb_round_totals(const sb_array *out, const sb_array *totals);

// Applies a function of math.h, named as "exp" is, to each element. All have one type and shape, and `y` is NULL but
// for "atan2" and "pow". `out` may be the same view as an input.
SB_API sb_status sb_apply(const char *function, const sb_array *out, const sb_array *x, const sb_array *y);

// The stored form of an accumulator, which every release reads. The same terms, in any order, give the same bytes.
enum { SB_ACCUMULATOR_BYTES = 554 };
SB_API void sb_accumulator_save(const sb_accumulator *total, unsigned char bytes[SB_ACCUMULATOR_BYTES]);
SB_API sb_status sb_accumulator_load(sb_accumulator *total, const unsigned char *bytes, size_t size);

#endif

// Checks the arguments of the calls in arrays.h and device.h, and words their errors. No check reads an array's
// elements.
#pragma once

#include <samebits/arrays.h>

// Keeps the sentence for sb_last_error, and returns the status.
sb_status sb_refuse(sb_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

sb_int64 sb_element_size(sb_element type);
sb_int64 sb_element_count(const sb_array *array);

sb_status sb_check_sum_axes(const sb_array *out, const sb_array *x, const sb_array *y);
sb_status sb_check_sum_segments(const sb_array *out, const sb_array *x, const sb_array *y, const sb_array *offsets);
sb_status sb_check_sum_several(const sb_array *out, const sb_array *const *x, const sb_array *const *y);
sb_status sb_check_scatter_add(const sb_array *out, const sb_array *index, const sb_array *values);
sb_status sb_check_round_totals(const sb_array *out, const sb_array *totals);
// `arity` is that of the function, or 0 if there is none of this name.
sb_status sb_check_apply(const char *function, int arity, const sb_array *out, const sb_array *x, const sb_array *y);

// Errors that are found in an array's elements. `position` counts in C order.
sb_status sb_refuse_index(sb_int64 position, sb_int64 index, sb_int64 length);
sb_status sb_refuse_offset(sb_int64 position, sb_int64 offset, sb_int64 length);
sb_status sb_refuse_total(sb_int64 position, bool is_overwritten);

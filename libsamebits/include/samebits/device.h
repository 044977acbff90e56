// The calls of arrays.h for arrays in a GPU's memory. They mean the same, and give the same bits.
//
// Every array, `out` too, lies in device or managed memory; the sb_array structs themselves lie on the host. `stream`
// is a cudaStream_t or CUstream, and NULL is the legacy default stream. The work runs in the current CUDA context if
// that is on the data's card, and otherwise in the card's primary context, which is the one that CUDA's runtime uses.
//
// A call returns once its work is queued, unless an error could depend on the data: those marked "waits" return when
// the data have been checked. Any thread may call at any time. The driver is loaded by the first call, so a program
// that makes none needs no driver.
#ifndef SAMEBITS_DEVICE_H
#define SAMEBITS_DEVICE_H

#include "arrays.h"

// `out` points to one element in the GPU's memory.
SB_API sb_status sb_device_sum(double *out, const double *x, size_t count, void *stream);
SB_API sb_status sb_device_sumf(float *out, const float *x, size_t count, void *stream);
SB_API sb_status sb_device_dot(double *out, const double *x, const double *y, size_t count, void *stream);
SB_API sb_status sb_device_dotf(float *out, const float *x, const float *y, size_t count, void *stream);

SB_API sb_status sb_device_sum_axes(const sb_array *out, const sb_array *x, const sb_array *y, void *stream);

// Waits.
SB_API sb_status sb_device_sum_segments(const sb_array *out, const sb_array *x, const sb_array *y,
                                        const sb_array *offsets, void *stream);

SB_API sb_status sb_device_sum_several(const sb_array *out, const sb_array *const *x, const sb_array *const *y,
                                       void *stream);

// Waits.
SB_API sb_status sb_device_scatter_add(const sb_array *out, const sb_array *index, const sb_array *values,
                                       void *stream);

// Waits.
SB_API sb_status sb_device_round_totals(const sb_array *out, const sb_array *totals, void *stream);

SB_API sb_status sb_device_apply(const char *function, const sb_array *out, const sb_array *x, const sb_array *y,
                                 void *stream);

#endif

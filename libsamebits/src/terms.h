// Totals one run of terms on one thread, whatever their type and layout. It needs the default floating-point
// environment.
#pragma once

#include "walk.h"

// The elements of x, or their products with y's, at positions `first` up to `end` of a walk.
typedef struct sb_terms {
    sb_element type;
    const char *x, *y;
    const sb_axes *walk;
    sb_int64 first, end;
} sb_terms;

void sb_add_terms(sb_accumulator *total, sb_terms terms);

// Rounds their total into a float or a double. It is quicker than an accumulator when they are few.
void sb_round_terms(void *out, sb_element type, sb_terms terms);

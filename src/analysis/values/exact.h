// The exact shadow. Beside each floating-point value it keeps what the value would be without rounding, how far that
// moves when the inputs are perturbed by up to one unit in the last place, and the line that contributed most of the
// error. Comparisons and roundings to integers follow the exact values. It lasts across launches. Functions here may
// raise.
#pragma once

#include "analysis/values/cells.h"
#include "analysis/values/number.h"
#include "analysis/values/tally.h"

enum { SB_DOUBLE_DOUBLE_BITS = 106 };

typedef struct sb_exact sb_exact;

// `bits` may be 0, for the default. With `rounds`, the program's own values become the exact ones, rounded; otherwise
// they keep their errors.
sb_exact *sb_exact_new(int bits, bool rounds);
void sb_exact_delete(sb_exact *exact);

// From now on, double-double only.
void sb_exact_narrow(sb_exact *exact);
int sb_exact_bits(const sb_exact *exact);

sb_cells *sb_exact_cells(const sb_exact *exact);

// The observer for a launch whose math calls are SB_OP_MATH. `sites` numbers each step's line, and may be NULL.
sb_observer *sb_exact_observer(sb_exact *exact, const sb_launch *launch, const uint16_t *sites);

// Whether it uses the library's accumulators.
bool sb_uses_accumulators(const sb_program *program);

// The statistics of the last launch.
sb_exact_tally sb_exact_tally_of(const sb_exact *exact);

typedef struct sb_truth {
    sb_number number; // without its wide part
    sb_type type;
    double working; // the value that it shadows
    uint16_t site;
    int precision;        // in bits, of the narrowest type that it has been through
    int lost;             // how many of those are wrong in the working value
    bool is_through_math; // it has been through a math function
    bool is_paired;       // or through a double-double
    bool is_remainder;    // it is the low part of one, and has no exact value of its own
} sb_truth;

// These return false where there is no shadow. `bytes` are the contents of the memory that the launches ran on.
bool sb_exact_at(const sb_exact *exact, const sb_allocation *allocation, const uint8_t *bytes, size_t offset,
                 sb_truth *truth);
bool sb_exact_in(const void *cell, uint64_t bits, sb_type type, sb_truth *truth);

// The size of the accumulator that kernels have added to at this offset, or 0; and the truth of what it rounds to.
size_t sb_exact_total_size(const sb_exact *exact, const sb_allocation *allocation, size_t offset);
bool sb_exact_total(const sb_exact *exact, const sb_allocation *allocation, const uint8_t *bytes, size_t offset,
                    sb_truth *truth);

// Whether the exact value is zero, or cannot be told from zero by a bound that is far below the working value's error.
bool sb_truth_is_nil(const sb_truth *truth);

// How many significant digits the error bound guarantees, from 0 to 17.
int sb_truth_digits(const sb_truth *truth);

// Rounds the shadows of a range into the allocation's `bytes`. Returns how many of them the bound leaves uncertain.
uint64_t sb_exact_settle(sb_exact *exact, const sb_allocation *allocation, uint8_t *bytes, size_t offset, size_t size);

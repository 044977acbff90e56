// Beside each value that has been narrowed, to float32 or to 16 bits, computes what it would be if it had not been, and
// follows both to the results. Work on narrow data is left alone, since it has no more digits to lose. Functions here
// may raise.
#pragma once

#include "analysis/values/cells.h"

typedef enum sb_narrowing_kind {
    SB_NARROWED_LITERAL,
    SB_NARROWED_ARGUMENT,
    SB_NARROWED_CAST,
    SB_NARROWED_ARITHMETIC, // on indices and constants
    SB_NARROWED_FUNCTION,
    SB_NARROWED_TOTAL,
} sb_narrowing_kind;

// A value, and the narrowing that has moved it most.
typedef struct sb_widened {
    sb_tag tag;
    uint8_t bits;      // of its type
    uint8_t data_bits; // of the narrowest data that went into it; UINT8_MAX if it comes of indices and constants alone
    uint8_t terms;     // the narrowed values that it sums, up to a limit
    uint8_t kind;
    double value, widened;
    const sb_step *origin; // NULL if nothing was narrowed, and then the rest mean nothing
    float constant;        // the literal or the argument
    sb_type narrow_type : 8;
    bool is_sum;
} sb_widened;

static inline sb_type sb_widened_type(const sb_widened *cell)
{
    return cell->bits == 64 ? SB_TYPE_F64 : cell->bits == 32 ? SB_TYPE_F32 : SB_TYPE_F16;
}

// The stored results that one step's narrowing has changed.
typedef struct sb_narrowed_results {
    uint64_t count;
    double most_relative;
    sb_widened worst;
    const sb_allocation *allocation; // and offset, of the worst
    size_t offset;
} sb_narrowed_results;

// Set `cells`, each of which holds an sb_widened, and leave the rest zero.
typedef struct sb_widening {
    sb_cells *cells;
    sb_narrowed_results *results; // by the index of the step that narrows
    struct sb_widening_step *steps;
    SB_LIST(sb_widened) arguments; // those of the kernel that were rounded to float32
    sb_observer observer;
} sb_widening;

// Whether it has narrow values or constants among wider ones.
bool sb_may_narrow(sb_arena *arena, const sb_program *program);

// The observer for a launch whose math calls are SB_OP_MATH.
sb_observer *sb_widening_observer(sb_widening *widening, sb_arena *arena, const sb_launch *launch);

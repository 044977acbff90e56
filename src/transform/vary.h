// The one change behind every experiment: give chosen instructions the CPU's behaviour in place of the card's.
//
// It needs a reference build: the program compiled as before, except that each function of semantics/math.def stays a
// call to a .func named as in libdevice (__nv_sin, __nv_powf, __nv_fast_expf, __nv_fmaf_rn, ...), whose body is the
// card's. Any fma outside those bodies is then the compiler's contraction. Trusted code is the same on every
// processor, so nothing in it is ever changed.
#pragma once

#include "ptx/ir.h"

typedef enum sb_behaviour {
    SB_BEHAVIOUR_CONTRACTION, // an fma becomes a mul and an add
    SB_BEHAVIOUR_MATH,        // a call into the math library becomes SB_OP_MATH
    SB_BEHAVIOUR_FAST_MATH,   // .approx, .full and .ftz go, and a call to a fast function becomes SB_OP_MATH
    SB_BEHAVIOUR_CONVERSION,  // a float-to-integer cvt or a shift gains SB_FLAG_X86
    SB_BEHAVIOUR_COUNT
} sb_behaviour;

enum { SB_ALL_BEHAVIOURS = (1 << SB_BEHAVIOUR_COUNT) - 1 };

typedef struct sb_variation {
    unsigned behaviours; // a bit for each sb_behaviour to change
    bool is_reference;   // if not, only an fma that sb_fuse made is known to be contraction
    // Narrows the change to some instructions of the original function; NULL takes all.
    bool (*chosen)(void *context, sb_behaviour behaviour, const sb_instruction *instruction);
    void *context;
} sb_variation;

// The behaviours, a bit each, that sb_vary could change in this instruction.
unsigned sb_behaviours_of(const sb_instruction *instruction, bool is_reference);

// Whether this is the body of a math function, which sb_vary leaves alone and no finding should point into.
bool sb_is_math_library(const sb_function *function);

// A changed copy that shares variables and locations with the original. A reference build's call to fma always becomes
// SB_OP_MATH, which means the same on both processors. Raises.
sb_function *sb_vary(sb_arena *arena, const sb_function *function, const sb_variation *variation);

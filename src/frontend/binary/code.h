// Finds the PTX in whatever a program hands to CUDA as code: text, a fatbin, a host object or an archive of them.
//
// Where CUDA's linkers give machine code, ours give a bundle: the PTX texts, each after a line `//samebits ptx`, or
// `//samebits twin` for a part of the reference build. The Python hook writes bundles too. Everything here raises.
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "frontend/binary/fatbin.h"

// Start with only `gpu` set.
typedef struct sb_code {
    int gpu;
    sb_arena arena;
    SB_LIST(sb_slice) ptx, reference;
    sb_map too_new;          // by index, each text that needs a later card: the sb_bytes of its fatbin, not copied
    bool met_lto;            // some input holds code for link-time optimisation
    unsigned most_registers; // for each thread of the PTX that is added as text; 0 for no limit
} sb_code;

// Copies what it needs. Raises SB_UNSUPPORTED for code with no PTX.
void sb_code_add(sb_code *code, sb_bytes input);
void sb_code_add_file(sb_code *code, const char *path);

// For an input that comes with no size: text, a fatbin, or the wrapper that nvcc registers.
void sb_code_add_image(sb_code *code, const void *image);

// What such an input wraps, or the input itself.
const void *sb_code_unwrapped(const void *image);

// Readies the code for loading: takes out the reference builds that `samebits build` has packed into the texts, and
// adds the functions that a driver supplies.
void sb_code_complete(sb_code *code);

// One input of any kind: the first of `image`, `path` and `bytes` that is set.
typedef struct sb_code_input {
    const void *image;
    const char *path;
    sb_bytes bytes;
    bool completes; // it is the last, so sb_code_complete follows
} sb_code_input;

// Unlike the others, this returns a failure.
sb_result_code sb_code_try_add(sb_code *code, sb_code_input input, sb_error *error);

// The size does not count the terminating zero.
sb_bytes sb_code_bundle(sb_code *code);

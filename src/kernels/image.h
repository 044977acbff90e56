// Loaded modules: their variables in device memory, and their kernels decoded as compiled or with a behaviour changed.
// All of these raise.
#pragma once

#include "base/demangle.h"
#include "base/map.h"
#include "engine/engine.h"
#include "kernels/compiled.h"
#include "kernels/request.h"
#include "transform/vary.h"

enum { SB_WORKSPACE_BYTES = 64 }; // for a cooperative grid's barrier

struct sb_kernel {
    sb_image *image;
    const sb_function *function;
    const sb_function *reference; // NULL if there is none
    const sb_function *strict;    // its reference build without fast math, if it was built with that
    const char *name;             // as the user wrote it; made unique at its first launch
    sb_spellings spellings;
    sb_place defined_at;
    bool is_named, has_given_name;
    const sb_program *program, *variants[SB_ALL_BEHAVIOURS + 1], *strict_variants[SB_ALL_BEHAVIOURS + 1];
    const sb_compiled *uncertain; // a function whose fusing could not be told for certain
    unsigned behaviours;
    bool knows_behaviours, differs_from_card;
    uint64_t launches;
    size_t longest_sum;    // the longest for which `order` has been reported
    const uint16_t *sites; // for the exact shadow
    uint8_t non_finite_replays;
    unsigned explained; // a bit for each sb_cause that needs no more experiments
};

struct sb_image {
    sb_arena arena;
    sb_memory *memory;
    int gpu;
    sb_module *module, *reference, *strict;
    bool is_trusted; // its kernels give the same bits everywhere: see frontend/intrinsics/trusted.h
    sb_sources sources;
    sb_compiler compiler;
    SB_LIST(sb_kernel) kernels;
    SB_LIST(sb_allocation *) allocations;
    SB_LIST(const sb_variable *) variables; // the module's own, in memory
    sb_map kernel_named;
    struct sb_image *next;
};

// `image` starts zeroed but for `memory` and `gpu`. After a failure it holds what there is to free.
void sb_image_load(sb_image *image, const sb_sources *sources);

// The kernel as the card would run it.
const sb_program *sb_kernel_program(sb_kernel *kernel);

// Its reference build, or the kernel itself if it has none, with these behaviours (a bit each) as on the CPU.
const sb_program *sb_kernel_variant(sb_kernel *kernel, unsigned behaviours);

// The same, but if fast math is among the behaviours it uses the strict reference build, which also lacks what fast
// math did at compile time. Steps of the two reference builds do not correspond.
const sb_program *sb_kernel_strict_variant(sb_kernel *kernel, unsigned behaviours);

// As sb_kernel_variant for any variation, decoded afresh into `arena`.
const sb_program *sb_kernel_vary(sb_arena *arena, sb_kernel *kernel, sb_variation variation);

// The kernel without the Tesla generation's arithmetic, even if that is the card modelled.
const sb_program *sb_kernel_on_later_cards(sb_arena *arena, sb_kernel *kernel);

// The behaviours that a step of sb_kernel_variant(kernel, 0) could change, and those of all its steps together.
unsigned sb_step_behaviours(const sb_kernel *kernel, const sb_step *step);
unsigned sb_kernel_behaviours(sb_kernel *kernel);

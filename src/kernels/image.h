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
    const char *name;             // as the user wrote it; from its first launch on, no other kernel's
    sb_spellings spellings;
    sb_place defined_at;
    bool is_named, has_given_name;
    const sb_program *program, *variants[SB_ALL_BEHAVIOURS + 1], *strict_variants[SB_ALL_BEHAVIOURS + 1];
    const sb_compiled *uncertain; // a function whose fusing could not be told for certain
    unsigned behaviours;
    bool knows_behaviours, differs_from_card;
    uint64_t launches;
    size_t longest_sum;    // that `order` has been shown on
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

// Its reference build, or failing that the kernel itself, with the CPU's way for these behaviours (a bit each)
// throughout.
const sb_program *sb_kernel_variant(sb_kernel *kernel, unsigned behaviours);

// The same, but from the strict reference build if fast math is to go, so that what it did at compile time goes too.
// Steps of the two reference builds cannot be paired.
const sb_program *sb_kernel_strict_variant(sb_kernel *kernel, unsigned behaviours);

// As sb_kernel_variant for any variation, decoded afresh into `arena`.
const sb_program *sb_kernel_vary(sb_arena *arena, sb_kernel *kernel, sb_variation variation);

// The kernel without the Tesla generation's arithmetic, even if that is the card modelled.
const sb_program *sb_kernel_on_later_cards(sb_arena *arena, sb_kernel *kernel);

// The behaviours that a step of sb_kernel_variant(kernel, 0) could change, and those of all its steps together.
unsigned sb_step_behaviours(const sb_kernel *kernel, const sb_step *step);
unsigned sb_kernel_behaviours(sb_kernel *kernel);

// Memory and threads in the user's words: image[3, 17], not an address.
#pragma once

#include "checks/faults.h"

typedef struct sb_name {
    char text[160];
} sb_name;

// The array that holds `address`, and its element there. `scene` may be NULL. `size` is the size of an element where
// nothing better is known.
sb_name sb_name_array(const sb_scene *scene, const sb_allocation *allocation, uint64_t address);
sb_name sb_name_element(const sb_scene *scene, const sb_allocation *allocation, uint64_t address, unsigned size);

// "thread (3, 1) of block 2", leaving out dimensions that the launch does not use.
sb_name sb_name_thread(const sb_launch *launch, uint64_t block, uint32_t thread);

// The user's line for a step; the launch's host line where the kernel has none of theirs.
sb_place sb_place_of_step(const sb_scene *scene, const sb_step *step);

// Memory and threads in the user's words: image[3, 17], not an address.
#pragma once

#include "analysis/common/launch_info.h"

typedef struct sb_name {
    char text[160];
} sb_name;

// Words a sentence into an array of characters, and cuts it short if it does not fit.
#define SB_FORMAT(buffer, ...) sb_format_into(buffer, sizeof(buffer), __VA_ARGS__)
void sb_format_into(char *buffer, size_t size, const char *format, ...) __attribute__((format(printf, 3, 4)));

// The array that holds `address`, and its element there. `info` may be NULL. `size` is the size of an element where
// nothing better is known.
sb_name sb_name_array(const sb_launch_info *info, const sb_allocation *allocation, uint64_t address);
sb_name sb_name_element(const sb_launch_info *info, const sb_allocation *allocation, uint64_t address, unsigned size);

// How the program sees the memory at `address`: the array that holds it, else the nearest in its allocation, or NULL.
const sb_array_view *sb_array_at(const sb_launch_info *info, const sb_allocation *allocation, uint64_t address);

// Whether one of the array's elements holds `address`. A bare pointer holds all that follows it.
bool sb_array_holds(const sb_array_view *array, uint64_t address);

// A shared or local variable (which may be NULL), and its element `offset` bytes in.
sb_name sb_name_variable(const sb_variable *variable, sb_modifier space);
sb_name sb_name_variable_element(const sb_variable *variable, sb_modifier space, int64_t offset, unsigned size);

// A name as it stands in a sentence: one of a single word, such as `to`, gets backquotes.
sb_name sb_quoted_name(sb_name name);

// "case.py:25"
sb_name sb_name_place(sb_place place);

// "8" or "(8, 4)"
sb_name sb_name_shape(sb_dimensions shape);

// "thread (3, 1) of block 2", leaving out dimensions that the launch does not use.
sb_name sb_name_thread(const sb_launch *launch, uint64_t block, uint32_t thread);

// The user's line for a step; the launch's host line where the kernel has none of theirs.
sb_place sb_place_of_step(const sb_launch_info *info, const sb_step *step);
sb_place sb_place_of_instruction(const sb_launch_info *info, const sb_instruction *instruction);

// The array that holds `address` among those packed into an allocation, or NULL.
const sb_array_view *sb_part_at(const sb_allocation *allocation, uint64_t address);

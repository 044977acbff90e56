// Turns entries into findings. A report keeps an entry for each cause, kernel and line, so that suppressing one line
// uncovers the next. A finding is the heaviest entry of a cause and kernel, with the lines of the others.
#pragma once

#include <jansson.h>
#include <stdbool.h>

bool sb_same_cause_and_kernel(const json_t *one, const json_t *other);
bool sb_same_place(const json_t *one, const json_t *other);

// Whether `later` takes the place of `earlier`, which has its cause and kernel.
bool sb_supersedes(const json_t *later, const json_t *earlier);

// Adds `from`'s line and other places to `into`'s "places". Returns the number added, or -1 on failure.
int sb_merge_places(json_t *into, const json_t *from);

// The ranked findings, as a new array, or NULL when out of memory. Among equals, the later entry wins.
json_t *sb_rank(const json_t *entries);

// A loop that copies one of the GPU's buffers is not traced to its end, so how far it went is found afterwards, by
// comparing. The caller holds the lock.
#pragma once

#include "intercept/host/native/tag.h"

// The last traced pass of a loop has stored this copy of a GPU value.
void sb_note_copy_loop(uint64_t to, sb_tag tag);

// Makes buffers of the copies. It is for when the program has moved on, and must precede the next download.
void sb_end_copy_loops(void);

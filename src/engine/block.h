// Runs one block: its warps in index order, each up to its next barrier.
#pragma once

#include "engine/worker.h"

// A block's state can be used for one block after another.
sb_block *sb_new_block(sb_worker *worker, uint32_t resident);
void sb_begin_block(sb_worker *worker, sb_block *block, uint64_t number);

// Returns false if it cannot finish yet, because its warps spin on what another block must do.
bool sb_run_block(sb_worker *worker, sb_block *block);

// The model of ptxas, as the rest of samebits sees it.
#pragma once

#include "ptxas/fuse.h"

static inline bool sb_is_order_deferred(const sb_instruction *instruction)
{
    return instruction->open_order;
}

static inline bool sb_ptxas_swaps(const sb_instruction *instruction)
{
    return instruction->open_order->is_swapped(instruction->open_order->context, instruction);
}

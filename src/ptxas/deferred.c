#include "ptxas/deferred.h"

#include "base/floats.h"
#include "ptxas/assembler.h"
#include "ptxas/decisions.h"
#include "ptxas/fold.h"

#include <pthread.h>

static void resolve(void *context)
{
    sb_deferred_orders *deferred = context;
    const sb_function *function = &deferred->function;
    const sb_sass *code = sb_assemble(deferred->arena, &deferred->assembler);
    sb_flow flow = sb_folded_flow(&deferred->scratch, function);
    const sb_decisions *decided = code ? sb_read_decisions(&deferred->scratch, &flow, code) : NULL;
    for (uint32_t i = 0; decided && i < function->instructions.count; i++) {
        sb_order order = sb_common_decision(&decided[i], 0, 1).order;
        if (order != SB_ORDER_UNKNOWN)
            *SB_RECORD(deferred->arena, &deferred->orders, function->instructions.items[i].ptx_line, sb_order) = order;
    }
}

// The engine's threads call this while a kernel runs, when nothing else uses the arena.
bool sb_ptxas_swaps(const sb_instruction *instruction)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    sb_deferred_orders *deferred = instruction->lowering->deferred;
    if (!deferred)
        return instruction->lowering->is_swapped;
    pthread_mutex_lock(&lock);
    if (!deferred->is_resolved) {
        sb_protect_with_default_floats(resolve, deferred, NULL);
        sb_arena_free(&deferred->scratch);
        deferred->is_resolved = true;
    }
    pthread_mutex_unlock(&lock);
    const sb_order *order = SB_FIND(&deferred->orders, instruction->ptx_line, sb_order);
    return order ? *order == SB_ORDER_SWAPPED : instruction->lowering->is_swapped;
}

#include "kernels/compiled.h"

#include "base/floats.h"
#include "frontend/intrinsics/intrinsics.h"
#include "frontend/languages/remainders.h"
#include "frontend/languages/shifts.h"
#include "ptxas/fuse.h"
#include "ptxas/verdicts.h"
#include "transform/tesla.h"
#include "transform/vary.h"

#include <pthread.h>

typedef struct record {
    sb_compiled compiled;
    bool is_ready, knows_orders;
    sb_arena *arena;
    const sb_function *written;
    sb_unit *unit;
    const char *entry;
    sb_open_order open_order;
    sb_map orders;
} record;

void sb_compiler_add(sb_arena *arena, sb_compiler *compiler, const sb_module *module, sb_slice text, bool is_linked)
{
    enum { OLDEST_ASSEMBLED = 75, MEASURED = 90 };
    sb_unit *unit = SB_NEW(arena, sb_unit, 1);
    *unit = (sb_unit){text, compiler->gpu < OLDEST_ASSEMBLED ? MEASURED : compiler->gpu, is_linked};
    SB_EACH (function, module->functions)
        *SB_RECORD(arena, &compiler->units, *function, sb_unit *) = unit;
}

static const sb_sass *assemble(void *context)
{
    record *known = context;
    sb_answer answer = sb_ask_ptxas(known->arena, known->unit, known->entry);
    known->compiled.failure = answer.failure;
    return answer.code;
}

static void find_orders(void *context)
{
    record *known = context;
    const sb_sass *code = sb_ask_ptxas(known->arena, known->unit, known->entry).code;
    if (code)
        known->orders = sb_orders_by_line(known->arena, known->written, code);
}

// The engine's threads call this while a kernel runs, when nothing else uses the arena.
static bool is_swapped(void *context, const sb_instruction *instruction)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    record *known = context;
    pthread_mutex_lock(&lock);
    if (!known->knows_orders) {
        sb_protect_with_default_floats(find_orders, known, NULL);
        known->knows_orders = true;
    }
    pthread_mutex_unlock(&lock);
    const sb_order *order = SB_FIND(&known->orders, instruction->ptx_line, sb_order);
    return order ? *order == SB_ORDER_SWAPPED : sb_has(&instruction->form, SB_FLAG_SWAPPED);
}

const sb_compiled *sb_compiled_for(sb_arena *arena, sb_compiler *compiler, const sb_function *kernel,
                                   const sb_function *function)
{
    const sb_function *key[] = {kernel, function};
    record *known = sb_map_record(arena, &compiler->compiled, key, sizeof key, sizeof *known);
    sb_compiled *made = &known->compiled;
    if (known->is_ready)
        return made;
    sb_unit **unit = SB_FIND(&compiler->units, function, sb_unit *);
    bool is_reached_by_entry = unit && (function == kernel || !(*unit)->is_linked);
    *known = (record){{*function},
                      .arena = arena,
                      .written = function,
                      .unit = unit ? *unit : NULL,
                      .entry = is_reached_by_entry ? kernel->name : NULL,
                      .open_order = {is_swapped, known}};
    made->uncertain =
        sb_fuse(arena, &made->function, unit ? &(sb_assembler){assemble, known, &known->open_order} : NULL);
    sb_mark_remainders(arena, &made->function);
    sb_mark_clamping_shifts(arena, &made->function);
    made->on_later_cards = made->function;
    if (compiler->gpu < SB_FIRST_FERMI) {
        made->function = *sb_vary(arena, &made->function, &(sb_variation){0});
        sb_tesla(arena, &made->function);
    }
    made->in_reference = made->function;
    sb_replace_intrinsic_calls(arena, &made->in_reference);
    known->is_ready = true;
    return made;
}

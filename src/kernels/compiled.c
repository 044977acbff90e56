#include "kernels/compiled.h"

#include "frontend/intrinsics/intrinsics.h"
#include "frontend/languages/idioms.h"
#include "transform/tesla.h"
#include "transform/vary.h"

typedef struct record {
    sb_compiled compiled;
    bool is_ready;
} record;

void sb_compiler_add(sb_arena *arena, sb_compiler *compiler, const sb_module *module, sb_slice text, bool is_linked)
{
    enum { OLDEST_ASSEMBLED = 75, MEASURED = 90 };
    sb_unit *unit = SB_NEW(arena, sb_unit, 1);
    *unit = (sb_unit){text, compiler->gpu < OLDEST_ASSEMBLED ? MEASURED : compiler->gpu, is_linked};
    SB_EACH (function, module->functions)
        *SB_RECORD(arena, &compiler->units, *function, sb_unit *) = unit;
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
    sb_assembler assembler = {unit ? *unit : NULL, is_reached_by_entry ? kernel->name : NULL};
    made->function = *function;
    made->uncertain = sb_fuse(arena, &made->function, unit ? &assembler : NULL);
    made->failure = assembler.failure;
    sb_mark_remainders(arena, &made->function);
    sb_mark_clamping_shifts(arena, &made->function);
    made->on_later_cards = made->function;
    if (compiler->gpu < SB_FIRST_FERMI) {
        made->function = *sb_vary(arena, &made->function, &(sb_variation){0});
        sb_tesla(&made->function);
    }
    made->in_reference = made->function;
    sb_replace_intrinsic_calls(arena, &made->in_reference);
    known->is_ready = true;
    return made;
}

#include "analysis/values/math_calls.h"

#include "base/text.h"
#include "transform/vary.h"

#include <math.h>

// Returns false for a helper of the library's, and for a function with no counterpart on the host.
static bool identify(const sb_function *function, sb_math_function *which)
{
    const char *name = function->name;
    sb_skip(&name, "__nv_");
    sb_skip(&name, "fast_");
    for (*which = 0; *which < SB_MATH_COUNT; ++*which) {
        size_t length = strlen(sb_math_name(*which));
        if (strncmp(name, sb_math_name(*which), length) == 0 && (!name[length] || strcmp(name + length, "f") == 0))
            return sb_math_arity(*which) == function->parameters.count && *which != SB_MATH_fma &&
                   function->returns.count == 1;
    }
    return false;
}

static double distance(const sb_math_call *call)
{
    double relative = fabs(call->device - call->host) / fabs(call->host);
    return isnan(relative) ? INFINITY : relative;
}

static void note_differing(sb_math_calls *calls, const sb_math_call *worst, uint64_t count)
{
    if (count && (!calls->differing || distance(worst) > distance(&calls->worst)))
        calls->worst = *worst;
    calls->differing += count;
}

static void finish_call(sb_math_calls *calls, sb_math_call *call, uint64_t result)
{
    sb_form form = {SB_OP_MATH, call->type, .function = (uint8_t)call->function};
    uint64_t in[SB_MOST_SOURCES] = {sb_bits_of_real(call->arguments[0], call->type),
                                    sb_bits_of_real(call->arguments[1], call->type)};
    call->device = sb_real_of_bits(result, call->type);
    call->host = sb_real_of_bits(sb_evaluator_of(&form, 0, sb_math_arity(call->function))(&form, in), call->type);
    calls->count++;
    note_differing(calls, call, call->device != call->host && !(isnan(call->device) && isnan(call->host)));
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    (void)warp;
    sb_math_calls *calls = self;
    const sb_step *step = access->step;
    const sb_function *function = step->function;
    sb_math_function which;
    if (step->form.space != SB_MOD_PARAM || !step->instruction->source_count)
        return;
    if (!sb_is_math_library(function)) {
        sb_place place = sb_location_for_user(step->instruction->location);
        SB_EACH_LANE (lane, access->lanes)
            calls->pending[lane].caller = !place.file || place.line == calls->place.line ? step : NULL;
        return;
    }
    if (!identify(function, &which))
        return;
    const sb_variable *variable = step->instruction->sources[0].variable;
    SB_EACH_LANE (lane, access->lanes) {
        sb_math_call *call = &calls->pending[lane];
        call->function = which;
        call->type = access->size == 8 ? SB_TYPE_F64 : SB_TYPE_F32;
        for (uint32_t i = 0; i < function->parameters.count; i++)
            if (variable == function->parameters.items[i].variable)
                call->arguments[i] = sb_real_of_bits(access->before[lane], call->type);
        if (call->caller && variable == function->returns.items[0].variable)
            finish_call(calls, call, access->after[lane]);
    }
}

static sb_observer *fork_calls(void *self, sb_arena *arena)
{
    sb_math_calls *fork = SB_NEW(arena, sb_math_calls, 1);
    fork->place = ((const sb_math_calls *)self)->place;
    return sb_math_calls_observer(fork);
}

static void merge_calls(void *self, void *fork)
{
    sb_math_calls *calls = self;
    const sb_math_calls *part = fork;
    calls->count += part->count;
    note_differing(calls, &part->worst, part->differing);
}

sb_observer *sb_math_calls_observer(sb_math_calls *calls)
{
    calls->observer = (sb_observer){calls, .access = on_access, .fork = fork_calls, .merge = merge_calls};
    return &calls->observer;
}

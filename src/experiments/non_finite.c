#include "experiments/non_finite.h"

#include "analysis/common/naming.h"
#include "analysis/values/nan_origins.h"
#include "semantics/host_math.h"

#include <inttypes.h>
#include <math.h>

static bool is_new_non_finite(const sb_trial *trial, const sb_span *output, size_t at)
{
    const uint8_t *now = sb_overlay_read(trial->gpu, output->allocation) + at;
    return !isfinite(sb_element_value(now, output->type)) &&
           memcmp(now, sb_overlay_read(trial->before, output->allocation) + at, sb_bytes_of(output->type)) != 0;
}

// Calls `visit`, if given, for each until it returns true. Returns how many there are.
static uint64_t each_new_non_finite(const sb_trial *trial,
                                    bool (*visit)(void *context, const sb_span *output, size_t at), void *context)
{
    uint64_t count = 0;
    SB_EACH (output, trial->outputs) {
        size_t size = sb_bytes_of(output->type);
        const uint8_t *bytes = sb_overlay_read(trial->gpu, output->allocation);
        // Only a value whose top byte has every exponent bit set can be one.
        for (size_t at = output->offset; sb_is_real(output->type) && at + size <= output->offset + output->size;
             at += size)
            if ((bytes[at + size - 1] & 0x7f) == 0x7f && is_new_non_finite(trial, output, at)) {
                count++;
                visit = visit && visit(context, output, at) ? NULL : visit;
            }
    }
    return count;
}

static const char *operation_words(sb_arena *arena, const sb_nan_origin *nan_origin)
{
    const sb_step *step = nan_origin->step;
    const double *x = nan_origin->operands;
    sb_op op = step->accesses ? SB_OP_ADD : step->form.op;
    const char *sign = op == SB_OP_ADD   ? "+"
                       : op == SB_OP_SUB ? "-"
                       : op == SB_OP_MUL ? "*"
                       : op == SB_OP_DIV ? "/"
                                         : NULL;
    const char *name = op == SB_OP_MATH  ? sb_math_name(step->form.function)
                       : op == SB_OP_CVT ? "float"
                                         : sb_op_name(op);
    if (sign)
        return sb_arena_format(arena, "%.9g %s %.9g", x[0], sign, x[1]);
    if (op == SB_OP_FMA)
        return sb_arena_format(arena, "%.9g * %.9g + %.9g", x[0], x[1], x[2]);
    if (op == SB_OP_RCP)
        return sb_arena_format(arena, "1 / %.9g", x[0]);
    return step->source_count == 1 ? sb_arena_format(arena, "%s(%.9g)", name, x[0])
                                   : sb_arena_format(arena, "%s(%.9g, %.9g)", name, x[0], x[1]);
}

typedef struct search {
    sb_trial *trial;
    sb_nan_origins nan_origins;
    json_t *list;
    const sb_nan_origin *nan_origin;
    sb_name element;
    double value;
    bool is_printed;
} search;

static bool take_nan_origin(void *context, const sb_span *output, size_t at)
{
    search *found = context;
    found->nan_origin = sb_cell_at(found->nan_origins.cells, output->allocation, at, sb_bytes_of(output->type));
    found->element = sb_name_result(found->trial->info, output->allocation, at, output->type);
    found->is_printed = output->allocation->printout;
    found->value = sb_element_value(sb_overlay_read(found->trial->gpu, output->allocation) + at, output->type);
    return found->nan_origin;
}

// The host's math functions stand in for the accurate ones, which makes each call one operation.
static void trace_nan_origins(void *context)
{
    search *found = context;
    sb_trial *trial = found->trial;
    sb_launch launch = sb_trial_launch(trial, sb_kernel_variant(trial->kernel, 1U << SB_BEHAVIOUR_MATH),
                                       sb_trial_overlay(trial, trial->before));
    bool finished = sb_replay(trial, launch, sb_nan_origins_watch(&found->nan_origins, &launch));
    sb_overlay_clear(launch.overlay);
    uint64_t count = finished ? each_new_non_finite(trial, take_nan_origin, found) : 0;
    const sb_nan_origin *nan_origin = found->nan_origin;
    if (!nan_origin)
        return;
    sb_place place = sb_location_for_user(nan_origin->step->instruction->location);
    const char *where = place.file ? sb_arena_format(&trial->arena, "at %s", sb_name_place(place).text)
                                   : sb_arena_format(&trial->arena, "inside %s", nan_origin->step->function->name);
    const char *message = sb_arena_format(
        &trial->arena, "%s %s %s %s %s%s. It begins %s, where %s computes %s = %g, in launch %" PRIu64 ".",
        trial->kernel->name, found->is_printed ? "has" : "stores", isnan(found->value) ? "a NaN" : "an infinity",
        found->is_printed ? "as" : "in", found->element.text,
        count > 1 ? sb_arena_format(&trial->arena, ", one of %" PRIu64 " values that are not finite", count) : "",
        where, sb_name_thread(&launch, nan_origin->block, nan_origin->thread).text,
        operation_words(&trial->arena, nan_origin), isnan(nan_origin->value) ? NAN : nan_origin->value,
        trial->info->number);
    json_array_append_new(found->list,
                          json_pack("{so?so?siso?}", "kernel", json_string(trial->kernel->name), "file",
                                    json_string(place.file), "line", place.line, "message", json_string(message)));
    sb_report_set(trial->report, "non_finite", json_deep_copy(found->list));
    trial->kernel->non_finite_replays = UINT8_MAX;
}

static void end_search(void *context)
{
    search *found = context;
    sb_cells_delete(found->nan_origins.cells);
}

void sb_find_non_finite(sb_trial *trial, json_t *nan_origins)
{
    enum { MOST_REPLAYS = 4 }; // a kernel that only passes them on is not asked for ever
    if (trial->kernel->non_finite_replays >= MOST_REPLAYS || !each_new_non_finite(trial, NULL, NULL))
        return;
    trial->kernel->non_finite_replays++;
    search found = {trial, {sb_cells_new(sizeof(sb_nan_origin))}, nan_origins};
    sb_finally(trace_nan_origins, end_search, &found);
}

#include "experiments/non_finite.h"

#include "analysis/common/naming.h"
#include "analysis/values/nan_origins.h"
#include "semantics/host_math.h"

#include <inttypes.h>
#include <math.h>

static bool is_new_non_finite(const sb_snapshot *snapshot, const sb_span *output, size_t at)
{
    const uint8_t *now = sb_overlay_read(snapshot->gpu, output->allocation) + at;
    return !isfinite(sb_element_value(now, output->type)) &&
           memcmp(now, sb_overlay_read(snapshot->before, output->allocation) + at, sb_bytes_of(output->type)) != 0;
}

typedef struct search {
    sb_snapshot *snapshot;
    sb_nan_origins nan_origins; // its cells are NULL until the replay
    json_t *list;
    // The first stored value whose origin is known.
    const sb_nan_origin *nan_origin;
    sb_span element;
} search;

// Counts the non-finite values that the launch stored. After the replay it also finds the first with an origin.
static uint64_t scan_outputs(search *found)
{
    const sb_snapshot *snapshot = found->snapshot;
    uint64_t count = 0;
    SB_EACH (output, snapshot->outputs) {
        size_t size = sb_bytes_of(output->type);
        const uint8_t *bytes = sb_overlay_read(snapshot->gpu, output->allocation);
        // A quick filter: in a non-finite value, all the exponent bits of the top byte are set.
        for (size_t at = output->offset; sb_is_real(output->type) && at + size <= output->offset + output->size;
             at += size)
            if ((bytes[at + size - 1] & 0x7f) == 0x7f && is_new_non_finite(snapshot, output, at)) {
                count++;
                if (found->nan_origins.cells && !found->nan_origin) {
                    found->nan_origin = sb_cell_at(found->nan_origins.cells, output->allocation, at, size);
                    found->element = (sb_span){output->allocation, output->type, at, size};
                }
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

// The host's math functions stand in for the accurate ones, which makes each call one operation.
static void trace_nan_origins(void *context)
{
    search *found = context;
    sb_snapshot *snapshot = found->snapshot;
    sb_launch launch = sb_snapshot_launch(snapshot, sb_kernel_variant(snapshot->kernel, 1U << SB_BEHAVIOUR_MATH),
                                          sb_snapshot_overlay(snapshot, snapshot->before));
    bool finished = sb_replay(snapshot, launch, sb_nan_origins_observer(&found->nan_origins, &launch));
    sb_overlay_clear(launch.overlay);
    uint64_t count = finished ? scan_outputs(found) : 0;
    const sb_nan_origin *nan_origin = found->nan_origin;
    if (!nan_origin)
        return;
    sb_span element = found->element;
    bool is_printed = element.allocation->printout;
    double value = sb_element_value(sb_overlay_read(snapshot->gpu, element.allocation) + element.offset, element.type);
    sb_place place = sb_location_for_user(nan_origin->step->instruction->location);
    const char *where = place.file ? sb_arena_format(&snapshot->arena, "at %s", sb_name_place(place).text)
                                   : sb_arena_format(&snapshot->arena, "inside %s", nan_origin->step->function->name);
    const char *message = sb_arena_format(
        &snapshot->arena, "%s %s %s %s %s%s. It begins %s, where %s computes %s = %g, in launch %" PRIu64 ".",
        snapshot->kernel->name, is_printed ? "has" : "stores", isnan(value) ? "a NaN" : "an infinity",
        is_printed ? "as" : "in", sb_name_result(snapshot->info, element.allocation, element.offset, element.type).text,
        count > 1 ? sb_arena_format(&snapshot->arena, ", one of %" PRIu64 " values that are not finite", count) : "",
        where, sb_name_thread(&launch, nan_origin->block, nan_origin->thread).text,
        operation_words(&snapshot->arena, nan_origin), isnan(nan_origin->value) ? NAN : nan_origin->value,
        snapshot->info->number);
    json_array_append_new(found->list,
                          json_pack("{so?so?siso?}", "kernel", json_string(snapshot->kernel->name), "file",
                                    json_string(place.file), "line", place.line, "message", json_string(message)));
    sb_report_set(snapshot->report, "non_finite", json_deep_copy(found->list));
    snapshot->kernel->non_finite_replays = UINT8_MAX;
}

static void end_search(void *context)
{
    search *found = context;
    sb_cells_delete(found->nan_origins.cells);
}

void sb_find_non_finite(sb_snapshot *snapshot, json_t *nan_origins)
{
    enum { MOST_REPLAYS = 4 }; // so that a kernel that only copies NaNs is not replayed at every launch
    search found = {snapshot, .list = nan_origins};
    if (snapshot->kernel->non_finite_replays >= MOST_REPLAYS || !scan_outputs(&found))
        return;
    snapshot->kernel->non_finite_replays++;
    found.nan_origins.cells = sb_cells_new(sizeof(sb_nan_origin));
    sb_finally(trace_nan_origins, end_search, &found);
}

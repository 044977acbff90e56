#include "experiments/narrowing.h"

#include "analysis/common/naming.h"
#include "analysis/values/rounded_literal.h"
#include "analysis/values/widened.h"
#include "experiments/line_weights.h"
#include "semantics/host_math.h"

#include <float.h>
#include <inttypes.h>

typedef struct search {
    sb_snapshot *snapshot;
    sb_open_findings *findings;
    sb_widening widening;
} search;

static const char *type_name(sb_type type)
{
    return type == SB_TYPE_F64   ? "float64"
           : type == SB_TYPE_F32 ? "float32"
           : type == SB_TYPE_F16 ? "float16"
                                 : "bfloat16";
}

static sb_type wide_type(const sb_widened *cell)
{
    unsigned bits = cell->bits > sb_type_bits(cell->narrow_type) ? cell->bits : cell->data_bits;
    return bits == 64 ? SB_TYPE_F64 : SB_TYPE_F32;
}

static const char *function_name(const sb_step *step)
{
    return step->form.op == SB_OP_MATH   ? sb_math_name(step->form.function)
           : step->form.op == SB_OP_SQRT ? "sqrt"
                                         : "a math function";
}

static bool is_constant(const sb_widened *cell)
{
    return cell->kind == SB_NARROWED_LITERAL || cell->kind == SB_NARROWED_ARGUMENT;
}

static const char *message_of(sb_arena *arena, const sb_widened *cell)
{
    const char *narrow = type_name(cell->narrow_type), *wide = type_name(wide_type(cell)),
               *what = "arithmetic is done in";
    if (is_constant(cell))
        return sb_arena_format(arena, "the %s %.*g here is a %s, inside %s work",
                               cell->kind == SB_NARROWED_LITERAL ? "constant" : "argument", FLT_DECIMAL_DIG,
                               sb_intended_constant(cell->constant), narrow, wide);
    if (cell->kind == SB_NARROWED_FUNCTION)
        what = sb_arena_format(arena, "%s is computed in", function_name(cell->origin));
    else if (cell->kind != SB_NARROWED_ARITHMETIC)
        what = cell->kind == SB_NARROWED_TOTAL ? "a total is kept in" : "a value is rounded to";
    return sb_arena_format(arena, "%s %s here, inside %s work", what, narrow, wide);
}

static void add_finding(const search *found, const sb_narrowed_results *results, sb_finding finding)
{
    const sb_snapshot *snapshot = found->snapshot;
    sb_arena *arena = &found->findings->arena;
    const sb_widened *cell = &results->worst;
    sb_type type = wide_type(cell), stored = sb_widened_type(cell);
    finding.message = message_of(arena, cell);
    finding.array =
        sb_arena_format(arena, "%s", sb_name_results(snapshot->info, results->allocation, results->offset).text);
    finding.element =
        sb_arena_format(arena, "%s", sb_name_result(snapshot->info, results->allocation, results->offset, stored).text);
    finding.example[0] = sb_example_real("narrowed", "as written", cell->value, type);
    const char *label = is_constant(cell) ? sb_arena_format(arena, "with %.*g in %s", FLT_DECIMAL_DIG,
                                                            sb_intended_constant(cell->constant), type_name(type))
                                          : sb_arena_format(arena, "in %s", type_name(type));
    finding.example[1] = sb_example_real("widened", label, cell->widened, type);
    finding.explanation = sb_arena_format(
        arena,
        "When launch %" PRIu64 " is replayed in %s throughout, what it stores changes by up to %.2g of the value. "
        "Rounding in %s is %.0e.",
        snapshot->info->number, type_name(type), results->most_relative, type_name(type), sb_epsilon_of(type) / 2);
    finding.details =
        json_pack("{sIsf}", "launch", (json_int_t)snapshot->info->number, "relative_change", results->most_relative);
    sb_add_finding(found->findings, (sb_open_finding){finding});
    snapshot->kernel->explained |= 1U << SB_CAUSE_NARROWING;
}

static void replay_widened(void *context)
{
    search *found = context;
    sb_snapshot *snapshot = found->snapshot;
    const sb_program *program = sb_kernel_variant(snapshot->kernel, SB_ALL_BEHAVIOURS);
    sb_launch launch = sb_snapshot_launch(snapshot, program, sb_snapshot_overlay(snapshot, snapshot->before));
    sb_replay(snapshot, launch, sb_widening_observer(&found->widening, &snapshot->arena, &launch));
    sb_overlay_clear(launch.overlay);

    const sb_narrowed_results *results = found->widening.results, *most = results;
    sb_line_weights lines = {0};
    SB_EACH_STEP (step, program) {
        if (results[step->index].count)
            sb_weigh_line(&snapshot->arena, &lines, sb_place_of_step(snapshot->info, step),
                          (double)results[step->index].count);
    }
    sb_finding finding = {SB_CAUSE_NARROWING, SB_REMEDY_WIDEN, snapshot->kernel->name,
                          .weight = sb_causes[SB_CAUSE_NARROWING].weight};
    if (!sb_blame_lines(&lines, &finding))
        return;
    uint64_t count = 0;
    SB_EACH_STEP (step, program) {
        if (results[step->index].count > count &&
            sb_is_same_place(sb_place_of_step(snapshot->info, step), finding.place)) {
            most = &results[step->index];
            count = most->count;
        }
    }
    add_finding(found, most, finding);
}

static void end_search(void *context)
{
    search *found = context;
    sb_cells_delete(found->widening.cells);
}

// Narrowing is in the code more than in the data, so a kernel's launches 1, 2, 4, 8 and so on are enough.
void sb_find_narrowing(sb_snapshot *snapshot, sb_open_findings *findings)
{
    sb_kernel *kernel = snapshot->kernel;
    if (kernel->launches & (kernel->launches - 1) || kernel->explained >> SB_CAUSE_NARROWING & 1 ||
        !sb_may_narrow(&snapshot->arena, sb_kernel_variant(kernel, SB_ALL_BEHAVIOURS)))
        return;
    sb_announce(snapshot, "replaying with narrow values widened");
    sb_finally(replay_widened, end_search, &(search){snapshot, findings, {sb_cells_new(sizeof(sb_widened))}});
}

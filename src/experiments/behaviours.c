#include "experiments/behaviours.h"

#include "analysis/common/naming.h"
#include "analysis/values/compute.h"
#include "analysis/values/math_calls.h"
#include "experiments/bisection.h"
#include "experiments/folding.h"
#include "experiments/line_weights.h"
#include "frontend/languages/idioms.h"
#include "frontend/languages/math_library.h"
#include "semantics/intrinsics.h"

#include <float.h>
#include <inttypes.h>

sb_cause sb_behaviour_cause(sb_behaviour behaviour)
{
    static const sb_cause causes[SB_BEHAVIOUR_COUNT] = {SB_CAUSE_CONTRACTION, SB_CAUSE_MATH_FUNCTION,
                                                        SB_CAUSE_FAST_MATH, SB_CAUSE_CONVERSION};
    return causes[behaviour];
}

const sb_replay_wording *sb_behaviour_wording(sb_behaviour behaviour)
{
    return &sb_causes[sb_behaviour_cause(behaviour)].replay;
}

typedef struct experiment {
    sb_snapshot *snapshot;
    sb_open_findings *findings;
    sb_behaviour behaviour;
    unsigned others;            // as in sb_switch
    const sb_overlay *baseline; // likewise
    const sb_overlay *gpu;      // what examples show for the GPU
    sb_blocks window;           // some blocks that show the difference
    sb_line_weights wide_casts; // the lines of casts to 16 bits whose results do not fit in 8
} experiment;

// Which replay shows a difference. That decides how its lines are found.
typedef enum evidence {
    SWITCHED,     // the reference build, with the behaviour switched
    FOLDED,       // the strict reference build, even under the CPU's arithmetic
    REBUILT,      // the strict reference build, only with its own math library
    BESIDE_CALLS, // the reference build as it is
    BYTE_CAST,    // the same, because it keeps only the low byte of a cast
} evidence;

// A reference build keeps math functions as calls, so it cannot show their last multiply being fused with the user's
// add.
static bool find_lines_beside_calls(sb_snapshot *snapshot, sb_finding *finding)
{
    const sb_program *program = sb_kernel_variant(snapshot->kernel, 0);
    sb_line_weights calls = {0}, adds = {0};
    SB_EACH_STEP (step, program) {
        sb_op op = step->form.op;
        sb_place place = sb_place_of_step(snapshot->info, step);
        if (sb_step_behaviours(snapshot->kernel, step) & (1U << SB_BEHAVIOUR_MATH | 1U << SB_BEHAVIOUR_FAST_MATH))
            sb_weigh_line(&snapshot->arena, &calls, place, 1);
        if (!sb_is_math_library(step->function) && sb_is_real(step->form.type) &&
            (op == SB_OP_ADD || op == SB_OP_SUB || op == SB_OP_FMA))
            sb_weigh_line(&snapshot->arena, &adds, place, 1e-3);
    }
    SB_EACH (add, adds)
        SB_EACH (call, calls)
            add->weight += sb_is_same_place(add->place, call->place);
    bool found = calls.count && sb_blame_lines(&adds, finding);
    finding->lines[0].file = NULL;
    return found;
}

static const char *describe_remainder(const sb_snapshot *snapshot, sb_finding *finding)
{
    const sb_program *program = sb_kernel_variant(snapshot->kernel, 0);
    SB_EACH_STEP (step, program)
        if (finding->cause == SB_CAUSE_MATH_FUNCTION && sb_idiom_of(step->instruction).remainder_of &&
            sb_is_same_place(sb_place_of_step(snapshot->info, step), finding->place)) {
            finding->message = "the GPU's % and // take a short cut here, where the CPU's remainder is exact";
            return "The GPU works out a - floor(a / b) * b, which can go wrong once the quotient is rounded; math.fmod "
                   "does not. ";
        }
    return "";
}

static const char *describe_call(experiment *test, sb_finding *finding)
{
    enum { BITS = 256 };
    sb_arena *arena = &test->findings->arena;
    sb_math_calls calls = {.place = finding->place};
    sb_replay_blocks(test->snapshot, sb_kernel_variant(test->snapshot->kernel, 0), test->snapshot->before, test->window,
                     sb_math_calls_observer(&calls));
    if (!calls.differing)
        return describe_remainder(test->snapshot, finding);
    const sb_math_call *call = &calls.worst;
    unsigned arity = sb_math_arity(call->function);
    sb_number in[] = {{call->arguments[0]}, {call->arguments[1]}};
    sb_number truth = sb_number_compute((sb_operation){SB_OP_MATH, call->function, arity}, in,
                                        sb_arena_alloc(&test->snapshot->arena, 1, sb_wide_size(BITS)), BITS);
    double device_error = fabs((call->device - truth.high) - truth.low),
           host_error = fabs((call->host - truth.high) - truth.low);
    const char *nearer = device_error < host_error || isnan(host_error) ? "GPU" : "CPU",
               *name = sb_math_name(call->function);
    int digits = call->type == SB_TYPE_F64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
    const char *arguments = arity == 1 ? sb_arena_format(arena, "%.*g", digits, in[0].high)
                                       : sb_arena_format(arena, "%.*g, %.*g", digits, in[0].high, digits, in[1].high);
    finding->message =
        sb_arena_format(arena,
                        test->behaviour == SB_BEHAVIOUR_MATH ? "%s is rounded differently on the GPU and the CPU"
                                                             : "the GPU uses a fast approximation of %s here",
                        name);
    json_object_update_new(finding->details, json_pack("{ssssss}", "function", name, "arguments", arguments, "nearer",
                                                       *nearer == 'G' ? "gpu" : "cpu"));
    if (sb_is_correctly_rounded(call->function))
        json_object_set_new(finding->details, "library_function",
                            json_sprintf("sb_%s%s", name, call->type == SB_TYPE_F32 ? "f" : ""));
    return sb_arena_format(
        arena,
        "%s(%s) is %.*g on the GPU and %.*g on the CPU; the true value is %.*g, so the %s is nearer. %" PRIu64
        " of %" PRIu64 " calls differ. ",
        name, arguments, digits, call->device, digits, call->host, DBL_DECIMAL_DIG, truth.high, nearer, calls.differing,
        calls.count);
}

// Gives the finding its lines. Returns false if nothing accounts for the evidence.
static bool locate(experiment *test, const sb_difference *difference, evidence shown_by, sb_finding *finding)
{
    sb_snapshot *snapshot = test->snapshot;
    sb_kernel *kernel = snapshot->kernel;
    switch (shown_by) {
    case SWITCHED:
        test->window = sb_bisect_lines(
            snapshot, (sb_switch){test->behaviour, test->others, test->baseline, !difference->differing}, finding);
        return true;
    case FOLDED:
        finding->message = "fast math lets the compiler fold or rewrite this line";
        sb_find_folded_lines(snapshot, sb_kernel_variant(kernel, SB_ALL_BEHAVIOURS),
                             sb_kernel_strict_variant(kernel, SB_ALL_BEHAVIOURS), finding);
        return true;
    case REBUILT:
        finding->message = "fast math changes how this line, or a math function that it calls, is computed";
        sb_find_folded_lines(snapshot, sb_kernel_variant(kernel, 0),
                             sb_kernel_strict_variant(kernel, 1U << SB_BEHAVIOUR_FAST_MATH), finding);
        return true;
    case BYTE_CAST: return sb_blame_lines(&test->wide_casts, finding);
    default:
        finding->message = "the GPU fuses an add here with a multiply that it shares with a math function";
        return find_lines_beside_calls(snapshot, finding);
    }
}

// The sentences that open the explanation.
static const char *describe(experiment *test, evidence shown_by, sb_finding *finding)
{
    if (test->behaviour == SB_BEHAVIOUR_CONVERSION)
        return "Languages leave such a result undefined: the GPU sticks at the end of the range, where x86 wraps round "
               "or gives the least integer. A NaN has no integer value on either. ";
    if (shown_by == FOLDED)
        return "The compiler may flush tiny constants to zero, and work out quotients and math functions in its own "
               "way. ";
    return shown_by == SWITCHED && test->behaviour != SB_BEHAVIOUR_CONTRACTION ? describe_call(test, finding) : "";
}

static void add_finding(experiment *test, const sb_difference *difference, const sb_overlay *varied, evidence shown_by)
{
    sb_snapshot *snapshot = test->snapshot;
    sb_arena *arena = &test->findings->arena;
    sb_cause cause = sb_behaviour_cause(test->behaviour);
    sb_replay_wording words = sb_causes[cause].replay;
    if (!difference->differing && sb_finding_weight(test->findings, cause, snapshot->kernel->name))
        return;
    sb_finding finding = {cause,
                          words.remedy,
                          snapshot->kernel->name,
                          snapshot->info->place,
                          .message = words.message,
                          .weight = difference->differing ? sb_difference_weight(cause, difference->weight)
                                                          : SB_WEIGHT_SIGN_OF_ZERO};
    // After a difference in the sign of zero alone, a later launch may still show a greater one.
    snapshot->kernel->explained |= difference->differing ? 1U << cause : 0;
    if (!locate(test, difference, shown_by, &finding)) {
        sb_report_unchecked(snapshot->report,
                            "A second build of %s, made for the experiments, stores other values than the first, so "
                            "its differences may be put down to the wrong cause.",
                            snapshot->kernel->name);
        return;
    }
    if (snapshot->kernel->image->gpu < SB_FIRST_FERMI && test->behaviour != SB_BEHAVIOUR_MATH &&
        test->behaviour != SB_BEHAVIOUR_CONVERSION) {
        finding.remedy = SB_REMEDY_NEWER_CARD;
        finding.message = test->behaviour == SB_BEHAVIOUR_CONTRACTION
                              ? "this card fuses a multiply with an add here, and truncates the product"
                              : finding.message;
    }

    const sb_allocation *allocation = difference->span.allocation;
    const uint8_t *gpu = sb_overlay_read(test->gpu, allocation), *cpu = sb_overlay_read(varied, allocation);
    finding.array = sb_arena_format(arena, "%s", sb_name_results(snapshot->info, allocation, difference->offset).text);
    finding.element = sb_arena_format(
        arena, "%s", sb_name_result(snapshot->info, allocation, difference->offset, difference->span.type).text);
    finding.example[0] = sb_example_value("gpu", "GPU", gpu + difference->offset, difference->span.type);
    finding.example[1] = sb_example_value("cpu", words.label, cpu + difference->offset, difference->span.type);
    finding.example[1].note = words.note;
    finding.details = sb_difference_details(difference, finding.array, gpu, cpu);
    if (shown_by == BESIDE_CALLS)
        json_object_set_new(finding.details, "with_call", json_true());
    sb_note_reference(snapshot->kernel, &finding);

    const char *detail = describe(test, shown_by, &finding);
    if (finding.remedy == SB_REMEDY_NEWER_CARD) {
        sb_overlay *later = sb_replay_blocks(snapshot, sb_kernel_on_later_cards(&snapshot->arena, snapshot->kernel),
                                             snapshot->before, snapshot->blocks, NULL);
        bool agrees = later && !sb_compare_outputs(snapshot, later, varied).differing;
        detail = sb_arena_format(arena, "%sCards since Fermi (sm_20) round differently, and %s. ", detail,
                                 agrees ? "they agree with the CPU on this launch"
                                        : "they too differ from the CPU on this launch");
    }
    finding.explanation = sb_arena_format(arena, "%sWhen %slaunch %" PRIu64 " is replayed %s%s, %s.", detail,
                                          snapshot->gpu ? "the first part of " : "", snapshot->info->number,
                                          words.change, test->others ? ", and with a CPU's arithmetic otherwise" : "",
                                          sb_difference_words(arena, difference));
    sb_span example = {allocation, difference->span.type, difference->offset};
    sb_add_finding(test->findings, (sb_open_finding){finding, sb_difference_verdict(arena, difference), example});
}

// NULL if it does not finish, and then the report says so.
static sb_overlay *replay_whole(const experiment *test, const sb_program *program)
{
    sb_snapshot *snapshot = test->snapshot;
    sb_overlay *overlay = sb_replay_blocks(snapshot, program, snapshot->before, snapshot->blocks, NULL);
    if (overlay)
        return overlay;
    sb_report_unchecked(snapshot->report, "%s did not finish when replayed %s, so that cause was not ruled out.",
                        snapshot->kernel->name, sb_behaviour_wording(test->behaviour)->change);
    snapshot->kernel->explained |= 1U << sb_behaviour_cause(test->behaviour);
    return NULL;
}

static sb_difference compare_if_finished(const experiment *test, const sb_overlay *overlay, const sb_overlay *replayed)
{
    return replayed ? sb_compare_outputs(test->snapshot, overlay, replayed) : (sb_difference){0};
}

// Tries the build without fast math, and returns whether that gave a finding. `switched` is the difference that fast
// math makes at run time.
static bool try_strict_reference(experiment *test, const sb_difference *switched)
{
    sb_snapshot *snapshot = test->snapshot;
    sb_kernel *kernel = snapshot->kernel;
    sb_overlay *strict = replay_whole(test, sb_kernel_strict_variant(kernel, 1U << SB_BEHAVIOUR_FAST_MATH));
    sb_difference difference = compare_if_finished(test, test->gpu, strict),
                  from_reference = compare_if_finished(test, test->baseline, strict);
    bool differs = sb_differs(&difference) && sb_differs(&from_reference);
    if (differs) {
        sb_difference folded = sb_folding_difference(snapshot);
        bool is_switched = sb_differs(switched) && (!sb_differs(&folded) || switched->weight > folded.weight);
        add_finding(test, &difference, strict, is_switched ? SWITCHED : sb_differs(&folded) ? FOLDED : REBUILT);
    }
    sb_discard(strict);
    return differs;
}

// Fast math also changes the code inside the math library, in which case the library is not to blame.
static bool is_due_to_fast_math(const experiment *test)
{
    sb_kernel *kernel = test->snapshot->kernel;
    if (test->behaviour != SB_BEHAVIOUR_MATH || !kernel->strict)
        return false;
    unsigned strict = 1U << SB_BEHAVIOUR_FAST_MATH;
    sb_difference difference = sb_compare_programs(test->snapshot, sb_kernel_strict_variant(kernel, strict),
                                                   sb_kernel_strict_variant(kernel, strict | 1U << SB_BEHAVIOUR_MATH));
    return !sb_differs(&difference);
}

static void try_behaviour(experiment test)
{
    sb_snapshot *snapshot = test.snapshot;
    sb_announce(snapshot,
                sb_arena_format(&snapshot->arena, "replaying %s", sb_behaviour_wording(test.behaviour)->change));
    sb_overlay *varied = replay_whole(&test, sb_kernel_variant(snapshot->kernel, 1U << test.behaviour));
    if (!varied)
        return;
    sb_difference difference = sb_compare_outputs(snapshot, test.baseline, varied);
    // The finding must describe the real build, not the reference build.
    if (sb_differs(&difference) && test.baseline != test.gpu)
        difference = sb_compare_outputs(snapshot, test.gpu, varied);
    bool is_settled = test.behaviour == SB_BEHAVIOUR_FAST_MATH && snapshot->kernel->strict &&
                      try_strict_reference(&test, &difference);
    if (!is_settled && sb_differs(&difference) && !is_due_to_fast_math(&test))
        add_finding(&test, &difference, varied, SWITCHED);
    sb_overlay_clear(varied);
}

static bool is_open(const sb_kernel *kernel, sb_behaviour behaviour)
{
    return !(kernel->explained >> sb_behaviour_cause(behaviour) & 1);
}

static bool has_fast_calls(sb_kernel *kernel)
{
    const sb_program *program = sb_kernel_variant(kernel, 0);
    SB_EACH_STEP (step, program)
        if (sb_library_kind_of(step->function) == SB_LIBRARY_FAST)
            return true;
    return false;
}

// Compares the real build, not the reference build, with a replay in which the behaviour is switched.
static void try_against_gpu(experiment *test, evidence shown_by)
{
    sb_kernel *kernel = test->snapshot->kernel;
    if (!is_open(kernel, test->behaviour))
        return;
    sb_overlay *varied = replay_whole(test, sb_kernel_strict_variant(kernel, test->others | 1U << test->behaviour));
    sb_difference difference = compare_if_finished(test, test->gpu, varied);
    if (sb_differs(&difference))
        add_finding(test, &difference, varied, shown_by);
    sb_discard(varied);
}

static void weigh_wide_cast(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    experiment *test = self;
    if (step->form.op != SB_OP_CVT || !sb_decides(step) || sb_type_bits(step->form.type) != 16)
        return;
    int least = step->form.type == SB_TYPE_S16 ? INT8_MIN : 0;
    SB_EACH_LANE (lane, warp->active)
        if ((uint16_t)(sb_lane_value(result, step->result.width, lane) - (uint64_t)least) > UINT8_MAX)
            sb_weigh_line(&test->snapshot->arena, &test->wide_casts, sb_place_of_step(test->snapshot->info, step), 1);
}

// In Numba, a cast to 8 bits keeps only the low byte in the reference build, as on a CPU, but may keep two bytes in the
// real build. Returns whether that is why the two builds differ.
static bool try_byte_casts(experiment test, const sb_difference *difference)
{
    sb_snapshot *snapshot = test.snapshot;
    test.behaviour = SB_BEHAVIOUR_CONVERSION;
    if (difference->jumps && sb_kernel_behaviours(snapshot->kernel) >> test.behaviour & 1)
        sb_discard(sb_replay_blocks(snapshot, sb_kernel_variant(snapshot->kernel, 0), snapshot->before,
                                    snapshot->blocks,
                                    &(sb_observer){&test, .wants_steps = true, .step = weigh_wide_cast}));
    if (test.wide_casts.count)
        try_against_gpu(&test, BYTE_CAST);
    return test.wide_casts.count;
}

// When the reference build differs from the real one, the compiler has optimized an inlined math function. It folds a
// fast function's constant arguments exactly, and may fuse an accurate function's last multiply.
static void explain_inlining(experiment test, const sb_difference *difference)
{
    test.behaviour = has_fast_calls(test.snapshot->kernel) ? SB_BEHAVIOUR_FAST_MATH : SB_BEHAVIOUR_CONTRACTION;
    if (test.behaviour == SB_BEHAVIOUR_FAST_MATH)
        try_against_gpu(&test, SWITCHED);
    else if (is_open(test.snapshot->kernel, test.behaviour))
        add_finding(&test, difference, test.baseline, BESIDE_CALLS);
}

// Differences that are each rounded away may show in combination. This switches one more behaviour at a time, and
// blames the one that changes the results.
static void try_together(experiment test, unsigned present)
{
    sb_kernel *kernel = test.snapshot->kernel;
    sb_overlay *cpu = replay_whole(&test, sb_kernel_strict_variant(kernel, SB_ALL_BEHAVIOURS));
    bool differs = compare_if_finished(&test, test.snapshot->gpu, cpu).differing;
    sb_discard(cpu);
    for (test.behaviour = 0; differs && test.behaviour < SB_BEHAVIOUR_COUNT; test.behaviour++) {
        if (present >> test.behaviour & 1) {
            try_against_gpu(&test, SWITCHED);
            differs = is_open(kernel, test.behaviour);
            test.others |= 1U << test.behaviour;
        }
    }
}

static unsigned open_behaviours(const sb_kernel *kernel)
{
    unsigned open = 0;
    for (sb_behaviour each = 0; each < SB_BEHAVIOUR_COUNT; each++)
        open |= (unsigned)is_open(kernel, each) << each;
    return open;
}

void sb_try_behaviours(sb_snapshot *snapshot, sb_open_findings *findings, bool cpu_differs)
{
    sb_kernel *kernel = snapshot->kernel;
    unsigned present = sb_kernel_behaviours(kernel), open = open_behaviours(kernel) & present;
    bool may_fuse_with_calls =
        kernel->reference && present >> SB_BEHAVIOUR_MATH & 1 && is_open(kernel, SB_BEHAVIOUR_CONTRACTION);
    if (!open && !may_fuse_with_calls)
        return;
    sb_overlay *reference = kernel->reference ? sb_replay_blocks(snapshot, sb_kernel_variant(kernel, 0),
                                                                 snapshot->before, snapshot->blocks, NULL)
                                              : NULL;
    if (kernel->reference && !reference) {
        sb_report_unchecked(snapshot->report,
                            "%s could not be replayed, so differences in its arithmetic were not looked for.",
                            kernel->name);
        return;
    }
    experiment test = {snapshot, findings, .gpu = snapshot->gpu, .window = snapshot->blocks};
    sb_difference difference = compare_if_finished(&test, snapshot->gpu, reference);
    // Usually the two builds store the same values, and the second copy can be freed.
    if (!sb_differs(&difference))
        sb_discard(reference);
    test.baseline = sb_differs(&difference) ? reference : snapshot->gpu;
    bool has_byte_casts = try_byte_casts(test, &difference);
    test.gpu = has_byte_casts ? reference : snapshot->gpu; // which keeps them out of the other causes' examples
    for (test.behaviour = 0; test.behaviour < SB_BEHAVIOUR_COUNT; test.behaviour++)
        if ((open & open_behaviours(kernel)) >> test.behaviour & 1)
            try_behaviour(test);
    if (sb_differs(&difference) && !has_byte_casts)
        explain_inlining(test, &difference);
    if (cpu_differs && open_behaviours(kernel) == SB_ALL_BEHAVIOURS && __builtin_popcount(present) > 1)
        try_together(test, present);
    sb_discard(reference);
}

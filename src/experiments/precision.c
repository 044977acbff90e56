#include "experiments/precision.h"

#include "experiments/compensation.h"
#include "experiments/line_weights.h"
#include "experiments/printout.h"
#include "report/phrase.h"

#include <float.h>
#include <inttypes.h>

static const double digits_per_bit = 0.30103;

// In any large result, some element is near zero by chance and loses digits harmlessly. So a loss is reported only if
// it affects 1 in COMMON elements, is nearly total in 1 in NOT_TOO_RARE, or is large for the array's scale.
enum { COMMON = 8, NOT_TOO_RARE = 128, INPUTS_MATTER = 32, FAR_WORSE = 8 };
enum { FEWEST_ERROR_TERMS = 8, SLACK_BITS = 16 };

const uint16_t *sb_precision_sites(sb_digit_losses *precision, sb_kernel *kernel, const sb_launch_info *info,
                                   const sb_program *program)
{
    if (kernel->sites)
        return kernel->sites;
    uint16_t *sites = SB_NEW(&precision->arena, uint16_t, program->step_count);
    uint32_t first = precision->sites.count;
    SB_EACH_STEP (step, program) {
        if (!sb_is_floating(step->form.type))
            continue;
        sb_place place = sb_place_of_step(info, step);
        uint32_t at = first;
        while (at < precision->sites.count && !sb_is_same_place(precision->sites.items[at].place, place))
            at++;
        if (at == precision->sites.count && at < SB_MOST_SITES)
            SB_PUSH(&precision->arena, precision->sites, (sb_site){kernel->name, place});
        sites[step->index] = at < SB_MOST_SITES ? (uint16_t)(at + 1) : 0;
    }
    return kernel->sites = sites;
}

void sb_precision_note_launch(sb_digit_losses *precision, const sb_launch_info *info, sb_exact_tally tally)
{
    if (!tally.stores || precision->launches_seen++ % (1U << precision->history_stride))
        return;
    if (precision->history_count == SB_COUNT(precision->history)) {
        precision->history_count /= 2;
        precision->history_stride++;
        for (size_t i = 0; i < precision->history_count; i++)
            precision->history[i] = precision->history[2 * i];
    }
    precision->history[precision->history_count].launch = info->number;
    precision->history[precision->history_count++].digits = tally.kept_bits / (double)tally.stores * digits_per_bit;
}

typedef struct survey {
    sb_arena arena;
    const sb_digit_losses *precision;
    sb_open_findings *findings;
    const sb_host_result *result;
    uint64_t count, inaccurate, all_lost, inaccurate_on_cpu;
    uint64_t nonzero;
    uint64_t zero, determined; // inaccurate elements whose exact value is zero; and those that the inputs determine
    double largest_inaccurate, most_bound;
    double gpu_errors, cpu_errors; // their totals
    double scale, most_error;
    double *site_weights;
    sb_truth worst;
    size_t worst_offset;
} survey;

// Six digits of a double, three of a float, and most of a 16-bit value.
static int many_bits(int precision)
{
    return precision == DBL_MANT_DIG ? 20 : precision == FLT_MANT_DIG ? 10 : precision - 4;
}

static double error_of(double value, const sb_truth *truth)
{
    double error = fabs((value - truth->number.high) - truth->number.low);
    return isnan(error) ? INFINITY : error;
}

static bool is_ill_conditioned(const sb_truth *truth)
{
    double size = sb_truth_is_nil(truth) ? INFINITY : fabs(truth->number.high);
    return !(fabs(truth->number.drift) * INPUTS_MATTER < fmin(error_of(truth->working, truth), size));
}

static sb_type stored_type(const survey *all, const sb_truth *truth)
{
    return sb_is_composite(all->result->span.type) ? all->result->span.type : truth->type;
}

// How many of a value's bits change with the last places of the inputs.
static int undetermined_bits(const sb_truth *truth)
{
    double bits = ceil(log2(fabs(truth->number.drift / truth->number.high))) + truth->precision;
    return truth->number.drift == 0 || bits < 0 ? 0 : bits < truth->precision ? (int)bits : truth->precision;
}

// Double-double keeps the digits that rounding would lose, but cannot supply those that the inputs lack.
static bool lacks_only_inputs(const sb_truth *truth)
{
    return truth->is_paired && truth->number.high != 0 &&
           error_of(truth->working, truth) <
               ldexp(fabs(truth->number.high), many_bits(truth->precision) - truth->precision) &&
           undetermined_bits(truth) >= many_bits(truth->precision);
}

static void survey_element(survey *all, size_t offset, sb_truth *truth)
{
    double error = error_of(truth->working, truth), size = fabs(truth->number.high);
    sb_type type = stored_type(all, truth);
    bool is_undetermined = lacks_only_inputs(truth);
    if (is_undetermined) {
        truth->lost = undetermined_bits(truth);
        error = fabs(truth->number.drift);
    }
    all->count++;
    all->nonzero += !sb_truth_is_nil(truth);
    all->scale = isfinite(size) ? fmax(all->scale, size) : all->scale;
    double cpu_error = error_of(sb_element_value(all->result->cpu + offset, type), truth);
    if (isfinite(size)) {
        all->gpu_errors += error_of(sb_element_value(all->result->gpu + offset, type), truth);
        all->cpu_errors += cpu_error;
    }
    if (truth->lost < many_bits(truth->precision) || !truth->site)
        return;
    all->inaccurate++;
    all->zero += sb_truth_is_nil(truth);
    all->determined += truth->number.drift != 0 && !is_ill_conditioned(truth);
    all->largest_inaccurate = fmax(all->largest_inaccurate, size);
    all->all_lost += truth->precision >= FLT_MANT_DIG && truth->lost >= truth->precision * 5 / 6;
    all->inaccurate_on_cpu +=
        is_undetermined || cpu_error > ldexp(size, many_bits(truth->precision) - 3 - truth->precision);
    all->site_weights[truth->site - 1] += truth->lost;
    if (truth->lost > all->worst.lost ||
        (truth->lost == all->worst.lost && error > error_of(all->worst.working, &all->worst))) {
        all->worst = *truth;
        all->worst_offset = offset;
    }
    all->most_error = fmax(all->most_error, error);
    all->most_bound = fmax(all->most_bound, truth->number.bound);
}

static bool is_last_place_of_array(const survey *all, double size)
{
    return size <= SB_ROUNDING_ULPS * ldexp(all->scale, -all->worst.precision);
}

// For example, the empty bins of a spectrum. A small root beside a large one does not count: its inputs determine it.
static bool is_noise_around_zero(const survey *all)
{
    return !all->determined && is_last_place_of_array(all, fmax(all->largest_inaccurate, all->most_error));
}

static const char *conditioning_words(const survey *all, sb_finding *finding)
{
    sb_arena *arena = &all->findings->arena;
    const sb_number *number = &all->worst.number;
    const char *moves =
        isfinite(number->drift) ? sb_arena_format(arena, "by %.1g", fabs(number->drift)) : "beyond all measure";
    if (is_ill_conditioned(&all->worst)) {
        finding->remedy = all->worst.is_paired ? SB_REMEDY_WIDER_INPUTS : SB_REMEDY_BETTER_INPUTS;
        if (lacks_only_inputs(&all->worst))
            return sb_arena_format(arena,
                                   "Double-double keeps the digits, so the answer is right for these very inputs. But "
                                   "nudging them by one unit in the last place moves it %s, so it can be trusted only "
                                   "if they are exact as they stand.",
                                   moves);
        return sb_arena_format(arena,
                               "That includes the inputs' own: nudging them by one unit in the last place moves the "
                               "exact answer %s, so they do not determine it. "
                               "More precision helps only if they are exact as they stand.",
                               moves);
    }
    finding->remedy = all->worst.is_paired ? SB_REMEDY_REFORMULATE : SB_REMEDY_MORE_PRECISION;
    if (number->drift == 0)
        return "The inputs are not at fault, so more precision or a better method would help.";
    return sb_arena_format(arena,
                           "The inputs do determine the answer: nudging them by one unit in the last place moves it "
                           "only %s, so more precision or a better method would help.",
                           moves);
}

static json_t *details_of(const survey *all, int surviving)
{
    json_t *history = json_array();
    for (uint32_t i = 0; i < all->precision->history_count; i++)
        json_array_append_new(history, json_pack("[If]", (json_int_t)all->precision->history[i].launch,
                                                 round(100 * all->precision->history[i].digits) / 100));
    return json_pack("{sisIsIsbso*so}", "surviving_digits", surviving, "affected", (json_int_t)all->inaccurate,
                     "compared", (json_int_t)all->count, "ill_conditioned", is_ill_conditioned(&all->worst),
                     "nudge_effect", json_real(fabs(all->worst.number.drift)), "digits", history);
}

// Scales the shadow's error bound to the precision of double-double, which has no math functions.
static bool double_double_suffices(const survey *all)
{
    const sb_truth *worst = &all->worst;
    double bound = ldexp(worst->number.bound, sb_exact_bits(all->result->exact) - SB_DOUBLE_DOUBLE_BITS);
    return worst->precision == DBL_MANT_DIG && !worst->is_paired && !worst->is_through_math &&
           isfinite(worst->working) && !sb_is_composite(all->result->span.type) &&
           bound < ldexp(fabs(worst->number.high), -many_bits(DBL_MANT_DIG));
}

static void add_finding(survey *all)
{
    const sb_truth *worst = &all->worst;
    const sb_host_result *result = all->result;
    const sb_site *sites = all->precision->sites.items, *top = sites;
    for (const sb_site *site = sites; site < sites + all->precision->sites.count; site++)
        top = all->site_weights[site - sites] > all->site_weights[top - sites] ? site : top;
    // If the GPU is far less accurate than the CPU, the difference that causes this must rank first.
    bool is_shared = 2 * all->inaccurate_on_cpu >= all->inaccurate;
    double weight = (is_shared && all->gpu_errors <= FAR_WORSE * all->cpu_errors && !is_noise_around_zero(all)
                         ? sb_causes[SB_CAUSE_PRECISION].weight
                         : SB_WEIGHT_ONE_SIDED_LOSS) +
                    100.0 * worst->lost / worst->precision;
    if (weight <= sb_finding_weight(all->findings, SB_CAUSE_PRECISION, top->kernel))
        return;

    sb_arena *arena = &all->findings->arena;
    sb_line_weights lines = {0};
    for (const sb_site *site = sites; site < sites + all->precision->sites.count; site++)
        if (site->kernel == top->kernel)
            sb_weigh_line(&all->arena, &lines, site->place, all->site_weights[site - sites]);
    sb_name array = sb_name_results(NULL, result->span.allocation, all->worst_offset);
    int surviving = (int)((worst->precision - worst->lost) * digits_per_bit),
        full = (int)round(worst->precision * digits_per_bit);
    sb_type type = stored_type(all, worst);
    sb_finding finding = {
        SB_CAUSE_PRECISION,
        .kernel = top->kernel,
        .weight = weight,
        .message = surviving ? sb_arena_format(arena, "only %d of %d digits survive%s this line", surviving, full,
                                               surviving == 1 ? "s" : "")
                             : sb_arena_format(arena, "none of %d digits survives this line", full),
        .array = sb_arena_format(arena, "%s", array.text),
        .element = sb_name_in_result(all->findings, result, all->worst_offset, type),
        .example = {sb_example_value("gpu", "GPU", result->gpu + all->worst_offset, type),
                    sb_example_value("cpu", "as a CPU would", result->cpu + all->worst_offset, type)}};
    sb_blame_lines(&lines, &finding);
    if (!sb_add_exact_value(all->findings, &finding, worst))
        sb_report_unchecked(all->findings->report,
                            "At %d bits, no digit of the exact value of %s is certain; try --bits %d.",
                            sb_exact_bits(result->exact), finding.array,
                            sb_exact_bits(result->exact) < 512 ? 512 : 2 * sb_exact_bits(result->exact));

    double magnified = ldexp(error_of(worst->working, worst) / fabs(worst->number.high), worst->precision);
    const char *growth =
        isnan(worst->working)    ? "Rounding or overflow leads to a NaN on the way, though the exact value is a number."
        : isinf(worst->working)  ? "The value becomes infinite on the way, though the exact one does not."
        : sb_truth_is_nil(worst) ? "The terms cancel, and only their rounding errors are left."
        : isfinite(magnified) && sb_truth_digits(worst)
            ? sb_arena_format(arena, "Rounding errors grow about %.0e times on the way.", magnified)
            : "The count of digits is by a shadow value whose own error bound is too wide to show it.";
    const char *extent =
        all->count > 1
            ? sb_arena_format(arena, "%" PRIu64 " of the %" PRIu64 " values computed in %s lose %d digits or more",
                              all->inaccurate, all->count, sb_quoted_name(array).text,
                              (int)(many_bits(worst->precision) * digits_per_bit))
            : "The digits are lost";
    finding.explanation = sb_arena_format(arena, "%s %s. %s %s", extent,
                                          is_shared ? "under a CPU's arithmetic as under the GPU's"
                                                    : "under the GPU's arithmetic, but mostly not under a CPU's",
                                          growth, conditioning_words(all, &finding));
    if (lacks_only_inputs(worst)) {
        finding.message =
            surviving
                ? sb_arena_format(arena, "the inputs determine only %d of %d digits after this line", surviving, full)
                : sb_arena_format(arena, "the inputs determine none of %d digits after this line", full);
        finding.explanation = conditioning_words(all, &finding);
    }
    finding.details = details_of(all, surviving);
    if (double_double_suffices(all))
        json_object_set_new(finding.details, "double_double_suffices", json_true());
    const char *verdict =
        is_noise_around_zero(all) ? "Beside the array's largest values, these are all zero to within rounding." : NULL;
    sb_add_finding(all->findings, (sb_open_finding){finding, verdict});
}

// An error-free transformation, such as Dekker's or Knuth's, has the exact value zero for every input, and both
// processors round it alike. The square root or arc cosine of such a value is a real loss; there the shadow's error
// bound does not shrink in proportion to its precision.
static bool holds_error_terms(const survey *all)
{
    const sb_host_result *result = all->result;
    sb_difference difference = {0};
    int more_bits = sb_exact_bits(result->exact) - all->worst.precision;
    if (all->nonzero || all->count < FEWEST_ERROR_TERMS || !isfinite(all->most_error) ||
        !(all->most_bound <= ldexp(all->most_error, SLACK_BITS - more_bits)))
        return false;
    sb_measure_difference(&difference, result->span, result->gpu, result->cpu);
    return !difference.differing;
}

static void assess(void *context)
{
    survey *all = context;
    const sb_host_result *result = all->result;
    sb_span span = result->span;
    all->site_weights = SB_NEW(&all->arena, double, all->precision->sites.count);
    size_t grain = sb_is_composite(span.type) ? sb_bytes_of(span.type) : sb_bytes_of(span.type) < 4 ? 2 : 4;
    for (size_t at = span.offset; at < span.offset + span.size; at += grain) {
        sb_truth truth;
        if ((sb_is_composite(span.type) ? sb_exact_total : sb_exact_at)(result->exact, span.allocation, result->working,
                                                                        at, &truth) &&
            !truth.is_remainder)
            survey_element(all, at, &truth);
    }
    // These are the low halves of the user's own double-doubles: rounding errors kept on purpose beside their values.
    if (all->zero == all->inaccurate && is_last_place_of_array(all, all->most_error))
        return;
    int precision = all->worst.precision;
    bool matters = all->inaccurate * COMMON >= all->count || all->all_lost * NOT_TOO_RARE >= all->count ||
                   all->most_error >= ldexp(all->scale, many_bits(precision) - precision);
    if (all->inaccurate && matters && !holds_error_terms(all) && !sb_is_compensated(result))
        add_finding(all);
}

void sb_assess_precision(const sb_digit_losses *precision, sb_open_findings *findings, const sb_host_result *result)
{
    if (!result->exact || !sb_cells_any_in(sb_exact_cells(result->exact), result->span.allocation))
        return;
    survey all = {.precision = precision, .findings = findings, .result = result};
    sb_with_arena(&all.arena, assess, &all);
}

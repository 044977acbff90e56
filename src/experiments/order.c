#include "experiments/order.h"

#include "analysis/common/naming.h"
#include "analysis/values/compute.h"
#include "experiments/line_weights.h"
#include "report/phrase.h"

#include <inttypes.h>

typedef struct survey {
    sb_snapshot *snapshot;
    sb_recorder *recorder;
    sb_line_weights lines;
    uint64_t count, differing;
    double most_ulps, extent;
    sb_recorded_sum example;
    double example_score, exact, magnitude; // the last is the sum of its terms' magnitudes
} survey;

static double ulps_of_spread(const sb_recorded_sum *sum)
{
    double size = fmax(fabs(sum->least), fabs(sum->most));
    return (sum->most - sum->least) / ldexp(sb_epsilon_of(sum->type), ilogb(size));
}

static void visit(void *context, const sb_recorded_sum *sum)
{
    survey *all = context;
    all->count++;
    if (!(sum->most > sum->least) || !isfinite(sum->most - sum->least))
        return;
    sb_record_sum(all->recorder, sum);
    double ulps = ulps_of_spread(sum);
    all->differing++;
    all->extent += log2(1 + ulps);
    all->most_ulps = fmax(all->most_ulps, ulps);
    sb_weigh_line(&all->snapshot->arena, &all->lines, sb_place_of_step(all->snapshot->info, sum->step), 1);
    // The best example is a long sum, and preferably one that differs from the serial loop's, as the user saw.
    double score = (double)sum->term_count * (sum->serial != sum->value ? 2 : 1);
    if (score <= all->example_score)
        return;
    all->example = *sum;
    all->example_score = score;
    all->exact = (sum->is_product ? sb_exact_product : sb_exact_sum)(sum->terms, sum->term_count);
    all->magnitude = 0;
    for (size_t i = 0; i < sum->term_count && !sum->is_product; i++)
        all->magnitude += fabs(sum->terms[i]);
}

static const char *verdict_on(sb_arena *arena, const survey *all)
{
    const sb_recorded_sum *sum = &all->example;
    double spread = sum->most - sum->least, relative = all->most_ulps * sb_epsilon_of(sum->type);
    if (all->magnitude > 16 * fabs(all->exact))
        return sb_arena_format(
            arena, "The terms largely cancel, so a test should allow an absolute difference of %.0e, either way.",
            sb_tolerance_for(2 * spread));
    return sb_arena_format(arena, "%s: a test should allow a relative difference of %.0e, either way.",
                           relative < sqrt(sb_epsilon_of(sum->type))
                               ? "That is harmless rounding, and no order is the right one"
                               : "That is half the digits or more",
                           sb_tolerance_for(2 * relative));
}

void sb_find_order(sb_snapshot *snapshot, sb_open_findings *findings, sb_sums *sums, sb_recorder *recorder)
{
    survey all = {snapshot, recorder};
    sb_kernel *kernel = snapshot->kernel;
    bool is_complete = sb_sums_visit(sums, visit, &all);
    if (!is_complete && sb_may_sum_across_threads(kernel->program, false))
        sb_report_unchecked(snapshot->report,
                            "%s adds more terms than samebits records, so the order of its sums was tried only on the "
                            "first half million or so.",
                            kernel->name);
    if (!all.differing || all.example.term_count <= kernel->longest_sum)
        return;
    kernel->longest_sum = all.example.term_count;

    sb_arena *arena = &findings->arena;
    const sb_recorded_sum *sum = &all.example;
    sb_name element = sb_name_result(snapshot->info, sum->allocation, sum->offset, sum->type);
    const char *total = sum->is_product ? "product" : "sum";
    bool is_final = is_complete && !snapshot->gpu;
    sb_finding finding = {
        SB_CAUSE_ORDER,
        sum->is_product ? SB_REMEDY_SAME_FACTORS
        : sum->has_tree ? SB_REMEDY_SAME_GROUPING
                        : SB_REMEDY_FIXED_ORDER,
        kernel->name,
        .message = sum->is_product ? "threads multiply their parts in another grouping here than a serial loop does"
                   : sum->is_atomic
                       ? "atomic additions arrive in any order here, and the sum depends on it"
                       : "threads add their parts in a tree here, which rounds differently from a serial loop",
        .array = sb_arena_format(arena, "%s", sb_name_results(snapshot->info, sum->allocation, sum->offset).text),
        .element =
            sb_arena_format(arena,
                            !sum->is_stored_as_is ? (sum->is_product ? "the product behind %s" : "the sum behind %s")
                            : is_final            ? "%s"
                                                  : "%s, so far",
                            element.text),
        .example = {sb_example_real("gpu", sum->is_atomic ? "in one GPU order" : "in the GPU's order", sum->value,
                                    sum->type),
                    sb_example_real("cpu", "in a serial loop", sum->serial, sum->type),
                    {"exact", "exact", .real = all.exact}},
        .weight = sb_difference_weight(SB_CAUSE_ORDER, all.extent)};
    sb_blame_lines(&all.lines, &finding);
    if (sum->is_atomic) {
        finding.example[3] = sb_example_real("least", "least of the orders tried", sum->least, sum->type);
        finding.example[4] = sb_example_real("most", "greatest", sum->most, sum->type);
    }
    double gpu_error = fabs(sum->value - all.exact), serial_error = fabs(sum->serial - all.exact);
    const char *nearer = sum->is_atomic              ? "A card may give a different one on each run."
                         : gpu_error == serial_error ? "The two are equally near the exact value."
                         : gpu_error < serial_error  ? "The GPU's is the nearer to the exact value."
                                                     : "The serial loop's is the nearer to the exact value.";
    const char *others = all.count > 1
                             ? sb_arena_format(arena,
                                               " In launch %" PRIu64 ", %" PRIu64 " of the %" PRIu64
                                               " %ss tried depend on the order, by up to %.3g units.",
                                               snapshot->info->number, all.differing, all.count, total, all.most_ulps)
                             : "";
    finding.explanation = sb_arena_format(
        arena,
        "%s the same %zu %s in another order moves this %s by %.3g unit%s in the last place "
        "(%.2g relative). %s%s",
        sum->is_product ? "Multiplying" : "Adding", sum->term_count, sum->is_product ? "factors" : "terms", total,
        ulps_of_spread(sum), ulps_of_spread(sum) == 1 ? "" : "s",
        (sum->most - sum->least) / fmax(fabs(sum->most), fabs(sum->least)), nearer, others);
    finding.details = json_pack("{sIsIsIsf}", "terms", (json_int_t)sum->term_count, "differing",
                                (json_int_t)all.differing, "compared", (json_int_t)all.count, "ulps", all.most_ulps);
    sb_note_reference(kernel, &finding);
    sb_add_finding(findings, (sb_open_finding){finding, verdict_on(arena, &all)});
}

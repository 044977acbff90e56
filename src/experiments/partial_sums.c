#include "experiments/partial_sums.h"

#include "analysis/values/compute.h"
#include "report/phrase.h"

static bool reads_grid_size(const sb_function *kernel)
{
    SB_EACH (instruction, kernel->instructions)
        for (uint32_t i = 0; i < instruction->source_count; i++)
            if (instruction->sources[i].kind == SB_OPERAND_SPECIAL &&
                instruction->sources[i].index == SB_SPECIAL_NCTAID_X)
                return true;
    return false;
}

// Row sums and matrix-vector products are results in themselves, not partial sums.
static bool is_of_matrix(const sb_snapshot *snapshot, const sb_total_of_parts *total)
{
    const sb_allocation *argument;
    for (size_t next = 0; (argument = sb_next_argument(snapshot->info->launch, &next));)
        if (argument != total->sum.allocation && argument->size < total->sum.term_count * sizeof(float))
            return true;
    return total->source->array.dimensions > 1;
}

sb_partial_sums sb_find_partial_sums(const sb_snapshot *snapshot, sb_sums *sums, sb_span output)
{
    const sb_launch *launch = snapshot->info->launch;
    uint64_t blocks = sb_volume(launch->grid), threads = blocks * sb_volume(launch->block);
    size_t count = output.size / sb_bytes_of(output.type);
    sb_total_of_parts total;
    if (snapshot->gpu || snapshot->kernel->longest_sum || !sb_is_real(output.type) || output.allocation->printout ||
        output.size != output.allocation->size || (count != threads && count != blocks) ||
        !sb_sums_total(sums, output.allocation, output.type, count, &total) || is_of_matrix(snapshot, &total) ||
        total.sum.value == total.sum.serial || !isfinite(total.sum.value - total.sum.serial))
        return (sb_partial_sums){0};
    return (sb_partial_sums){count,
                             total.sum.term_count,
                             output.type,
                             total.sum.value,
                             total.sum.serial,
                             sb_exact_sum(total.sum.terms, total.sum.term_count),
                             total.is_interleaved && reads_grid_size(snapshot->kernel->function),
                             snapshot->kernel->name,
                             sb_place_of_step(snapshot->info, total.sum.step),
                             sb_name_results(snapshot->info, output.allocation, 0)};
}

void sb_report_partial_sums(sb_open_findings *findings, const sb_partial_sums *parts)
{
    if (!parts->count || sb_finding_weight(findings, SB_CAUSE_ORDER, parts->kernel))
        return;
    if (!parts->is_certain) {
        sb_report_unchecked(findings->report,
                            "What the host does with the %zu sums that %s leaves in %s. If it adds them up, the total "
                            "is rounded differently from a serial loop's over their %zu terms.",
                            parts->count, parts->kernel, sb_quoted_name(parts->array).text, parts->term_count);
        return;
    }
    sb_arena *arena = &findings->arena;
    double size = fmax(fabs(parts->total), fabs(parts->serial)), relative = fabs(parts->total - parts->serial) / size;
    double ulps = relative * size / ldexp(sb_epsilon_of(parts->type), ilogb(size));
    sb_finding finding = {
        SB_CAUSE_ORDER,
        SB_REMEDY_SAME_GROUPING,
        parts->kernel,
        parts->place,
        .message = "each thread adds its share of the terms here, which rounds differently from a serial loop",
        .explanation = sb_arena_format(
            arena,
            "The host is given %zu partial sums of %zu terms. Adding them up in turn gives a total that is %.3g unit%s "
            "in the last place from the serial loop's (%.2g relative), so a test should allow a relative difference "
            "of %.0e, either way.",
            parts->count, parts->term_count, ulps, ulps == 1 ? "" : "s", relative, sb_tolerance_for(2 * relative)),
        .array = sb_arena_format(arena, "%s", parts->array.text),
        .element = sb_arena_format(arena, "the total of %s", sb_quoted_name(parts->array).text),
        .example = {sb_example_real("gpu", "of the GPU's sums", parts->total, parts->type),
                    sb_example_real("cpu", "in a serial loop", parts->serial, parts->type),
                    {"exact", "exact", .real = parts->exact}},
        .weight = sb_difference_weight(SB_CAUSE_ORDER, log2(1 + ulps)),
        .details = json_pack("{sIsisisf}", "terms", (json_int_t)parts->term_count, "differing", 1, "compared", 1,
                             "ulps", ulps)};
    sb_add_finding(findings, (sb_open_finding){finding});
}

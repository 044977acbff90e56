#include "comparison/locate/wording.h"

#include "comparison/locate/pattern.h"
#include "report/json.h"
#include "report/phrase.h"

#include <inttypes.h>

typedef struct writer {
    sb_arena *arena;
    const sb_matches *matches;
    const sb_blame *blame;
} writer;

static const char *number(const writer *w, double value)
{
    return sb_real_words(w->arena, value, w->matches->unit > 1e-10 ? 7 : 12);
}

static const char *formula(const writer *w, sb_operation_kind kind, const char *name, double first, double second)
{
    static const char symbols[] = {
        [SB_OPERATION_ADD] = '+', [SB_OPERATION_SUBTRACT] = '-', [SB_OPERATION_MULTIPLY] = '*', '/'};
    if (kind < sizeof symbols && !isnan(first) && !isnan(second))
        return sb_arena_format(w->arena, second < 0 ? "%s %c (%s)" : "%s %c %s", number(w, first), symbols[kind],
                               number(w, second));
    if (!name || isnan(first))
        return NULL;
    return sb_arena_format(w->arena, "%s(%s%s%s)", name, number(w, first), isnan(second) ? "" : ", ",
                           isnan(second) ? "" : number(w, second));
}

static const char *gpu_formula(const writer *w, uint32_t node)
{
    const sb_gpu_operation *nodes = w->matches->nodes;
    const uint32_t *operands = nodes[node].operands;
    return formula(w, sb_kind_at(w->matches, node), sb_log_text(w->matches->log, sb_gpu_site(w->matches, node)->name),
                   nodes[operands[0]].value, operands[1] ? nodes[operands[1]].value : NAN);
}

static const char *cpu_formula(const writer *w)
{
    const sb_cpu_operation *record = w->blame->record;
    const sb_site *site = record ? sb_cpu_site(w->matches->cpu, record) : NULL;
    return site ? formula(w, site->kind, sb_log_text(w->matches->cpu->log, site->name), record->operands[0],
                          record->operands[1])
                : NULL;
}

static uint64_t launch_number(const sb_matches *matches, uint32_t node)
{
    return (uint64_t)matches->nodes[sb_launch_of(matches, node)].value;
}

// Where the wrong operand comes from, as a sentence with a space before it; or "".
static const char *source_words(const writer *w)
{
    const sb_matches *matches = w->matches;
    uint32_t source = w->blame->source, store = matches->nodes[source].operands[0];
    const char *name = sb_log_text(matches->log, sb_gpu_site(matches, source)->name);
    if (source && sb_kind_at(matches, source) == SB_OPERATION_INPUT)
        return sb_arena_format(w->arena, " The GPU's %s %s.", number(w, w->blame->gpu),
                               name ? "is a constant in the kernel" : "comes from an argument or an index");
    if (!source || sb_kind_at(matches, source) != SB_OPERATION_LOAD)
        return "";
    return sb_arena_format(w->arena, " The GPU's %s is element %" PRIu32 " of %s, which %s.", number(w, w->blame->gpu),
                           matches->nodes[source].element, name,
                           store ? sb_arena_format(w->arena, "line %d wrote in launch %" PRIu64,
                                                   sb_gpu_site(matches, store)->line, launch_number(matches, store))
                                 : "no kernel has written");
}

static const char *account(const writer *w)
{
    const sb_blame *blame = w->blame;
    uint64_t launch = launch_number(w->matches, blame->first);
    const char *cpu = cpu_formula(w);
    switch (blame->slip) {
    case SB_SLIP_OMISSION:
        return sb_arena_format(w->arena,
                               "The CPU code computes %s, and up to launch %" PRIu64 " the kernels never do. Check the "
                               "bounds and the conditions around this line, and that no term is missing.",
                               cpu ?: number(w, blame->cpu), launch);
    case SB_SLIP_AGGREGATE:
        return sb_arena_format(
            w->arena,
            "The CPU code does this in one call of %s, whose steps cannot be seen. From launch %" PRIu64
            " on, what the GPU makes of this line's values is not among that call's results.",
            sb_log_text(w->matches->cpu->log, sb_cpu_site(w->matches->cpu, blame->record)->name), launch);
    case SB_SLIP_INTEGERS:
        return sb_arena_format(w->arena,
                               "Line %d stores as many integers as the CPU code computes, but not the same ones. Those "
                               "that were stored before launch %" PRIu64 " agree, as far as they could be compared.",
                               sb_gpu_site(w->matches, blame->first)->line, launch);
    case SB_SLIP_PLACE: return "The GPU's result has values of the CPU's, but in other elements.";
    case SB_SLIP_UNWRITTEN: return "This store writes other elements, but not the wrong ones. Check its conditions.";
    case SB_SLIP_UNFOLLOWED:
        return "The two computations could not be followed side by side, so the slip may lie before this line.";
    default: break;
    }
    const char *gpu = gpu_formula(w, blame->first) ?: number(w, w->matches->nodes[blame->first].value);
    return sb_arena_format(w->arena, "In launch %" PRIu64 " the GPU computes %s%s%s.%s The values before it agree.",
                           launch, gpu, cpu ? ", where the CPU code computes " : ", which the CPU code never does",
                           cpu ?: "", source_words(w));
}

static const char *headline(sb_cause cause, const sb_matches *matches, const sb_blame *blame)
{
    static const char *const messages[] = {
        [SB_SLIP_OPERATION] = "the GPU code and the CPU code first compute different things here",
        [SB_SLIP_OPERAND] = "the GPU code takes another value here than the CPU code does",
        [SB_SLIP_AGGREGATE] = "the GPU code and the CPU code first compute different things from here",
        [SB_SLIP_INTEGERS] = "the GPU code and the CPU code first compute different integers here",
        [SB_SLIP_PLACE] = "an index here takes another element than the CPU code does",
        [SB_SLIP_OMISSION] = "the CPU code does an operation that the GPU code leaves out here",
        [SB_SLIP_UNWRITTEN] = "this leaves out elements that the CPU code computes",
        [SB_SLIP_UNFOLLOWED] = "the result that differs from the CPU's by more than rounding comes from here"};
    if (cause == SB_CAUSE_LOGIC)
        return messages[blame->slip];
    return matches->unit < sb_unit_of(SB_PRECISION_SINGLE)
               ? "a value has only float32's digits here, inside float64 work"
               : "a value has only 16 bits here, inside float32 work";
}

static void add_line(const sb_matches *matches, sb_finding *finding, uint32_t node)
{
    sb_place place = sb_site_place(matches->log, sb_gpu_site(matches, node)), *next = finding->lines;
    while (next->file && !sb_is_same_place(*next, place))
        next++;
    if (node && !sb_is_same_place(place, finding->place))
        *next = place;
}

void sb_report_blame(sb_arena *arena, sb_report *report, sb_cause cause, const sb_matches *matches,
                     const sb_results *results, const sb_blame *blame)
{
    writer w = {arena, matches, blame};
    const sb_site *site = sb_gpu_site(matches, blame->node);
    const char *pattern = cause == SB_CAUSE_LOGIC ? sb_pattern_of(arena, results) : NULL;
    sb_finding finding = {cause,
                          cause == SB_CAUSE_LOGIC ? SB_REMEDY_MATCH_CPU_CODE : SB_REMEDY_WIDEN,
                          sb_log_text(matches->log, site->kernel),
                          sb_site_place(matches->log, site),
                          .message = headline(cause, matches, blame),
                          .explanation =
                              sb_arena_format(arena, "%s%s%s", account(&w), pattern ? " " : "", pattern ?: ""),
                          .weight = sb_causes[cause].weight,
                          .details = json_pack("{sI}", "launch", (json_int_t)launch_number(matches, blame->first))};
    add_line(matches, &finding, blame->first);
    add_line(matches, &finding, blame->source);
    sb_value *value = finding.example;
    int digits = matches->unit > 1e-10 ? 9 : 0;
    if (blame->slip != SB_SLIP_OMISSION && !(isnan(blame->gpu) && isnan(blame->cpu)))
        *value++ = (sb_value){"gpu", "GPU", .real = blame->gpu, .digits = digits};
    if (!isnan(blame->cpu))
        *value = (sb_value){"cpu", "CPU", .real = blame->cpu, .digits = digits};
    sb_place cpu_place =
        blame->record ? sb_site_place(matches->cpu->log, sb_cpu_site(matches->cpu, blame->record)) : (sb_place){0};
    if (cpu_place.file)
        json_object_update_new(
            finding.details, json_pack("{sosi}", "cpu_file", sb_json_text(cpu_place.file), "cpu_line", cpu_place.line));
    sb_report_add(report, &finding);
    json_decref(finding.details);
}

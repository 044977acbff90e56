#include "comparison/locate/locate.h"

#include "base/files.h"
#include "comparison/locate/method.h"
#include "comparison/locate/pattern.h"
#include "comparison/locate/wording.h"

typedef struct locator {
    sb_report *report;
    const char *folder;
    const sb_pair *pair;
    sb_arena arena;
    sb_log *cpu_log, *gpu_log;
    sb_cpu_values cpu;
    sb_location_outcome outcome;
} locator;

// The comparison of the two programs, with some rounding allowed for.
typedef struct comparison {
    sb_matches matches;
    sb_results results;
    bool is_rounding, has_parting, has_rejoined;
    sb_counterpart counterpart;
} comparison;

// Of the logs of several processes, that of the one which did the most.
static void open_longest(locator *work, const char *ending, sb_log **longest)
{
    sb_words paths = sb_matching(&work->arena, work->folder, sb_arena_format(&work->arena, "*.%s", ending));
    SB_EACH (path, paths) {
        sb_log *log = sb_log_open(*path);
        bool is_longer = !*longest || log->count > (*longest)->count;
        sb_log_close(is_longer ? *longest : log);
        *longest = is_longer ? log : *longest;
    }
}

// Whether rounding could account for any gap at all, and not by the cancellation in one sum. It then hides a slip too.
static bool is_chaotic(const comparison *made)
{
    enum { FEW_TERMS = 16 };
    uint32_t store = made->results.stores[made->results.worst];
    return store && made->matches.terms[store] < FEW_TERMS &&
           !(sb_tolerance_at(&made->matches, store) < fabs(made->matches.nodes[store].value));
}

// Whether the parting is over a value from the host, which may have made it of an earlier launch's results.
static bool comes_from_host(const comparison *made)
{
    const sb_matches *matches = &made->matches;
    for (unsigned i = 0; i < 2; i++) {
        uint32_t origin = sb_origin_of(matches, matches->nodes[made->counterpart.node].operands[i]);
        bool is_literal = sb_kind_at(matches, origin) == SB_OPERATION_INPUT && sb_gpu_site(matches, origin)->name;
        if (origin && !made->counterpart.is_common[i] && !matches->nodes[origin].operands[0] && !is_literal)
            return true;
    }
    return false;
}

// Adopts the parting that these rules find, if there is one before the node `end`.
static sb_parting search(locator *work, comparison *made, sb_search_rules rules, uint32_t end)
{
    sb_parting parting = sb_find_parting(&made->matches, &made->results, rules);
    if (parting.count && parting.nodes[0] < end) {
        made->counterpart = sb_find_counterpart(&work->arena, &made->matches, &parting);
        made->has_parting = true;
        made->has_rejoined = parting.has_rejoined;
    }
    return parting;
}

static void find_parting(locator *work, comparison *made)
{
    bool is_reached = made->matches.is_whole && made->results.wrong_stored * 2 >= made->results.wrong;
    sb_search_rules rules = {is_reached ? SB_FROM_WRONG_RESULTS : SB_FROM_ALL_STORES};
    sb_parting parting = search(work, made, rules, UINT32_MAX);
    // The CPU's compiler may have folded all that depends on no data.
    if (made->has_parting && !parting.has_data && !made->counterpart.is_alike)
        search(work, made, (sb_search_rules){rules.evidence, .needs_data = true}, UINT32_MAX);
    if (!is_reached)
        return;
    // An error that is the same everywhere drops out of later differences, and so seems to rejoin.
    if (!made->has_parting)
        search(work, made, (sb_search_rules){rules.evidence, .is_local = true}, UINT32_MAX);
    // A count takes nothing from the floats that it counts but the outcome of their comparisons.
    if (!made->has_parting)
        search(work, made, (sb_search_rules){SB_FROM_COMPARISONS}, UINT32_MAX);
    if (made->has_parting && comes_from_host(made))
        search(work, made, (sb_search_rules){SB_FROM_ALL_STORES}, sb_launch_of(&made->matches, made->counterpart.node));
}

static comparison compare(locator *work, sb_precision precision)
{
    comparison made = {sb_match_values(&work->arena, &work->cpu, work->gpu_log, sb_unit_of(precision))};
    made.results = sb_trace_results(&work->arena, &made.matches, work->pair);
    made.is_rounding = sb_is_amplified_rounding(&made.matches, &made.results);
    if (work->cpu.count && (!made.is_rounding || is_chaotic(&made)))
        find_parting(work, &made);
    made.is_rounding &= !made.counterpart.record || made.has_rejoined;
    made.has_parting &= !made.is_rounding;
    return made;
}

// Whether the first foreign value, its counterpart or one of their operands has the narrower precision.
static bool involves(const comparison *made, sb_precision narrower)
{
    const sb_matches *matches = &made->matches;
    const sb_counterpart *counterpart = &made->counterpart;
    const sb_gpu_operation *node = &matches->nodes[counterpart->node];
    bool is_narrow = node->precision == narrower ||
                     (counterpart->record && sb_cpu_site(matches->cpu, counterpart->record)->precision == narrower);
    for (unsigned i = 0; i < 2; i++) {
        const sb_gpu_operation *origin = &matches->nodes[sb_origin_of(matches, node->operands[i])];
        is_narrow |= origin->precision == narrower;
        double values[] = {origin->value, counterpart->others[i]};
        for (unsigned side = 0; side < 2 && narrower == SB_PRECISION_SINGLE; side++)
            is_narrow |= !sb_is_round(values[side]) && (float)values[side] == values[side];
    }
    return is_narrow;
}

// For a result of integers, that of the floats behind it.
static sb_precision working_precision(const locator *work)
{
    sb_precision precision = work->pair->precision;
    if (precision != SB_PRECISION_INTEGER)
        return precision;
    for (uint32_t site = 1; site < work->gpu_log->site_count; site++)
        if (work->gpu_log->sites[site].precision == SB_PRECISION_SINGLE)
            return SB_PRECISION_SINGLE;
    return SB_PRECISION_DOUBLE;
}

static sb_location_outcome conclude(locator *work, sb_cause cause, const comparison *made, sb_blame blame)
{
    // Two numbers that are only printed side by side need have nothing to do with each other.
    bool is_guess =
        blame.slip == SB_SLIP_UNFOLLOWED && work->pair->pairing == SB_PAIRING_PRINTED && work->pair->count == 1;
    if (!blame.node || is_guess)
        return SB_NOT_LOCATED;
    sb_report_blame(&work->arena, work->report, cause, &made->matches, &made->results, &blame);
    return SB_LOCATED;
}

static sb_location_outcome judge(locator *work)
{
    sb_precision precision = working_precision(work), narrower = precision + 1;
    comparison made = compare(work, precision);
    if (made.has_parting && precision < SB_PRECISION_HALF && involves(&made, narrower)) {
        sb_blame narrowing = sb_blame_parting(&made.matches, &made.counterpart);
        comparison coarse = compare(work, narrower);
        if (coarse.is_rounding || (!coarse.has_parting && !coarse.matches.is_whole))
            return conclude(work, SB_CAUSE_NARROWING, &made, narrowing);
        made = coarse;
    }
    if (made.is_rounding)
        return SB_ONLY_ROUNDING;
    if (!sb_is_port(&work->arena, &made.matches, &made.results, made.has_parting ? &made.counterpart : NULL))
        return SB_ANOTHER_METHOD;
    sb_integer_parting integers = sb_find_integer_parting(&work->arena, &made.matches);
    if (integers.store && (!made.has_parting || integers.store < sb_launch_of(&made.matches, made.counterpart.node)))
        return conclude(work, SB_CAUSE_LOGIC, &made, sb_blame_integers(&made.matches, integers));
    if (made.has_parting)
        return conclude(work, SB_CAUSE_LOGIC, &made, sb_blame_parting(&made.matches, &made.counterpart));
    if (!work->cpu.count && made.results.gap < sqrt(sb_unit_of(SB_PRECISION_SINGLE)))
        return SB_NOT_LOCATED;
    // The programs agree as far as they were followed, and rounding may have grown since.
    if (!made.matches.is_whole && !sb_pattern_of(&work->arena, &made.results))
        return SB_NOT_LOCATED;
    return conclude(work, SB_CAUSE_LOGIC, &made, sb_blame_result(&made.matches, &made.results));
}

static void locate(void *context)
{
    locator *work = context;
    open_longest(work, SB_CPU_LOG, &work->cpu_log);
    open_longest(work, SB_GPU_LOG, &work->gpu_log);
    if (!work->gpu_log || work->gpu_log->count < 2)
        return;
    work->cpu = sb_index_cpu_values(&work->arena, work->cpu_log);
    work->outcome = judge(work);
}

static void release(void *context)
{
    locator *work = context;
    sb_log_close(work->cpu_log);
    sb_log_close(work->gpu_log);
    sb_arena_free(&work->arena);
}

sb_location_outcome sb_locate_gap(sb_report *report, const char *folder, const sb_pair *pair)
{
    locator work = {report, folder, pair, .outcome = SB_NOT_LOCATED};
    sb_finally(locate, release, &work);
    return work.outcome;
}

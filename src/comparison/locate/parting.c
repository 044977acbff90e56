#include "comparison/locate/parting.h"

// A value has rejoined if a later one pins it down to this relative precision.
static const double PINNED = 1e-2;

// That a total matches by accident.
static const double GREATEST_CHANCE = 0.2;

// A value rejoins within a few launches or not at all, which keeps one false match from clearing a whole history.
enum { MOST_LAUNCHES = 4 };

enum { REJOINS = 1, LEADS_ASTRAY = 2, IS_TAINTED = 4, HAS_DATA = 8, IS_USED = 16 };

typedef struct site_tally {
    uint32_t foreign, rejoined, proven;
    double total, total_error; // of the stores of one launch
    uint32_t stores;
} site_tally;

typedef struct search {
    sb_arena arena;
    const sb_matches *matches;
    const sb_results *results;
    sb_search_rules rules;
    uint8_t *flags;
    float *slack;      // by node, if it rejoins: how far it could be from the CPU's value
    uint8_t *launches; // by node, if it rejoins: after how many
    site_tally *sites;
    sb_parting parting;
} search;

static bool is_final_store(const sb_matches *matches, uint32_t node)
{
    return sb_kind_at(matches, node) == SB_OPERATION_STORE && matches->nodes[node].is_global &&
           !matches->nodes[node].is_overwritten;
}

static void pin(search *work, uint32_t node, double slack, unsigned launches)
{
    if (!node || launches > (work->rules.is_local ? 0 : MOST_LAUNCHES) ||
        !(slack <= PINNED * fabs(work->matches->nodes[node].value)))
        return;
    bool is_first = !(work->flags[node] & REJOINS);
    work->slack[node] = is_first ? (float)slack : fminf(work->slack[node], (float)slack);
    if (is_first || launches < work->launches[node])
        work->launches[node] = (uint8_t)launches;
    work->flags[node] |= REJOINS;
}

static bool is_stored(const sb_matches *matches, uint32_t first, uint32_t end, uint16_t site, const double *values)
{
    for (uint32_t node = first; node < end; node++)
        if (matches->nodes[node].site == site &&
            (matches->nodes[node].value == values[0] || matches->nodes[node].value == values[1]))
            return true;
    return false;
}

// Looks for the total of a site's stores among the CPU's values, apart from the host's adding up of these very stores.
static bool match_total(const search *work, uint32_t first, uint32_t end, uint16_t site)
{
    enum { NEIGHBOURS = 2 };
    const sb_cpu_values *cpu = work->matches->cpu;
    const site_tally *tally = &work->sites[site];
    const sb_cpu_value *nearest = sb_nearest_cpu_value(cpu, tally->total);
    double tolerance = SB_ERRORS_ALLOWED * sqrt(tally->total_error * tally->stores);
    if (tally->stores < 2 || !nearest || !(tolerance < sqrt(work->matches->unit) * fabs(tally->total)))
        return false;
    bool is_found = false;
    if (2 * tolerance * sb_density_around(cpu, nearest) > GREATEST_CHANCE)
        return false;
    for (int64_t at = nearest - cpu->sorted - NEIGHBOURS; at <= nearest - cpu->sorted + NEIGHBOURS; at++) {
        sb_cpu_value *value = at >= 0 && at < cpu->count ? &cpu->sorted[at] : NULL;
        if (value && sb_distance(value->magnitude, tally->total) <= tolerance &&
            !is_stored(work->matches, first, end, site, cpu->records[value->record].operands))
            is_found = value->is_matched = true;
    }
    return is_found;
}

// Partial sums that the host adds up rejoin outside the graph.
static void pin_partial_sums(search *work, uint32_t first, uint32_t end)
{
    const sb_matches *matches = work->matches;
    for (uint32_t node = first; node < end; node++) {
        site_tally *tally = &work->sites[matches->nodes[node].site];
        if (!is_final_store(matches, node) || work->flags[node] & IS_USED || matches->terms[node] < 2)
            continue;
        tally->total += matches->nodes[node].value;
        tally->total_error += (double)matches->errors[node] * matches->errors[node];
        tally->stores++;
    }
    for (uint32_t node = first; node < end; node++) {
        uint16_t site = matches->nodes[node].site;
        if (!work->sites[site].stores)
            continue;
        if (match_total(work, node, end, site))
            for (uint32_t store = node; store < end; store++)
                if (matches->nodes[store].site == site)
                    pin(work, store, 0, 0);
        work->sites[site] = (site_tally){0};
    }
}

static bool is_start(const search *work, uint32_t node)
{
    return work->rules.evidence == SB_FROM_ALL_STORES
               ? is_final_store(work->matches, node)
               : work->rules.evidence == SB_FROM_COMPARISONS && sb_kind_at(work->matches, node) == SB_OPERATION_COMPARE;
}

// Whether a value rejoins more closely than any of the CPU's is to it, so that the CPU got there without it. Otherwise
// it may be a little wrong, where that hardly matters.
static bool is_proven(const search *work, uint32_t node)
{
    double value = work->matches->nodes[node].value;
    const sb_cpu_value *nearest = sb_nearest_cpu_value(work->matches->cpu, value);
    return nearest && work->slack[node] < sb_distance(nearest->magnitude, value);
}

static void work_back(search *work)
{
    const sb_matches *matches = work->matches;
    const sb_results *results = work->results;
    for (uint64_t i = 0; work->rules.evidence == SB_FROM_WRONG_RESULTS && i < results->pair->count; i++)
        if (results->is_wrong[i])
            work->flags[results->stores[i]] |= LEADS_ASTRAY;
    for (uint32_t node = matches->count, launch = node; node-- > 1;) {
        launch = node < launch ? sb_launch_of(matches, node) : launch;
        if (matches->is_sure[node])
            pin(work, node, sb_tolerance_at(matches, node), 0);
        site_tally *tally = &work->sites[matches->nodes[node].site];
        bool rejoins = work->flags[node] & REJOINS, is_foreign = matches->matches[node] == SB_MATCH_FOREIGN;
        tally->foreign += is_foreign;
        tally->rejoined += is_foreign && rejoins;
        tally->proven += is_foreign && rejoins && is_proven(work, node);
        work->flags[node] |= is_start(work, node) ? LEADS_ASTRAY : 0;
        for (unsigned i = 0; i < 2; i++) {
            uint32_t operand = matches->nodes[node].operands[i];
            if (rejoins && operand)
                pin(work, operand, work->slack[node] / sb_sensitivity(matches, node, i),
                    work->launches[node] + (operand < launch));
            // A right value at an address that was computed wrongly leads astray too.
            if (work->flags[node] & LEADS_ASTRAY && (!rejoins || (i && sb_is_access(sb_kind_at(matches, node)))))
                work->flags[operand] |= LEADS_ASTRAY;
        }
    }
}

// A slip further on may keep most of a right site's values from rejoining, so a few clear it. But where symmetry makes
// a wrong site's values match now and then, about as many others rejoin by the same accident.
static bool is_cleared(const search *work, uint16_t site)
{
    const site_tally *tally = &work->sites[site];
    return tally->rejoined >= tally->foreign * 0.75 ||
           tally->proven >= fmax(tally->foreign / 50.0, fmin(work->matches->sites[site].shared, tally->foreign / 4.0));
}

static bool is_suspect(const search *work, uint32_t node)
{
    return work->matches->matches[node] == SB_MATCH_FOREIGN &&
           (work->flags[node] & (LEADS_ASTRAY | REJOINS)) == LEADS_ASTRAY &&
           (work->flags[node] & HAS_DATA || !work->rules.needs_data) &&
           !is_cleared(work, work->matches->nodes[node].site);
}

static void work_forward(search *work)
{
    const sb_matches *matches = work->matches;
    sb_parting *parting = &work->parting;
    for (uint32_t node = 1; node < matches->count && parting->count < SB_MOST_SAMPLES; node++) {
        if (parting->count && sb_kind_at(matches, node) == SB_OPERATION_LAUNCH)
            break;
        const sb_gpu_operation *at = &matches->nodes[node];
        uint8_t inherited = work->flags[at->operands[0]] | work->flags[at->operands[1]];
        work->flags[node] |= sb_kind_at(matches, node) == SB_OPERATION_LOAD ? HAS_DATA : inherited & HAS_DATA;
        bool follows = inherited & IS_TAINTED;
        bool is_first = !follows && is_suspect(work, node);
        if (is_first && !parting->count)
            *parting = (sb_parting){.has_data = work->flags[node] & HAS_DATA, work->sites[at->site].rejoined};
        if (is_first && (!parting->count || matches->nodes[parting->nodes[0]].site == at->site))
            parting->nodes[parting->count++] = node;
        if (is_first || (follows && matches->matches[node] != SB_MATCH_SHARED))
            work->flags[node] |= IS_TAINTED;
    }
}

static void find(void *context)
{
    search *work = context;
    const sb_matches *matches = work->matches;
    work->flags = SB_NEW(&work->arena, uint8_t, matches->count);
    work->slack = SB_NEW(&work->arena, float, matches->count);
    work->launches = SB_NEW(&work->arena, uint8_t, matches->count);
    work->sites = SB_NEW(&work->arena, site_tally, matches->log->site_count);
    for (uint32_t node = 1; node < matches->count; node++)
        work->flags[matches->nodes[node].operands[0]] |= IS_USED;
    for (uint32_t first = 1, node = 2; node <= matches->count; node++)
        if (node == matches->count || sb_kind_at(matches, node) == SB_OPERATION_LAUNCH) {
            pin_partial_sums(work, first, node);
            first = node;
        }
    work_back(work);
    work_forward(work);
}

sb_parting sb_find_parting(const sb_matches *matches, const sb_results *results, sb_search_rules rules)
{
    search work = {.matches = matches, .results = results, .rules = rules};
    sb_with_arena(&work.arena, find, &work);
    return work.parting;
}

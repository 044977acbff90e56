#include "comparison/locate/match.h"

#include <string.h>

static const double GREATEST_CHANCE = 0.3, LEAST_CONFIDENCE = 0.9, SURE = 0.998, NEGLIGIBLE_CHANCE = 1e-7;

// As logarithms of the odds. A small group that matches throughout cannot reach the second.
enum { SURPRISE_OF_ALL = 6, SURPRISE_OF_SOME = 14 };

// The values that one site computes in one launch.
typedef struct group {
    uint32_t launch; // the node of the launch that these figures are for
    uint32_t count, hits, misses;
    double chance; // the number of hits that it would give
} group;

typedef struct matcher {
    sb_matches out;
    group *groups;
    const bool *is_partial_sum; // by node
    float *chances;             // by node, for a hit; otherwise one of the values below
    uint32_t launch;            // its node
    int64_t uncertain_thread;   // the latest that came to a comparison that rounding could decide, or -1
} matcher;

enum { NOT_LOOKED_UP = -1, MISS = -2, AMBIGUOUS = -3 };

static double operand_value(const sb_matches *matches, uint32_t node, unsigned operand)
{
    return matches->nodes[matches->nodes[node].operands[operand]].value;
}

uint32_t sb_repeated_operand(const sb_matches *matches, uint32_t node)
{
    const sb_gpu_operation *at = &matches->nodes[node];
    if (sb_is_access(sb_kind_at(matches, node)))
        return at->operands[0];
    for (unsigned i = 0; i < 2; i++)
        if (at->operands[i] && fabs(operand_value(matches, node, i)) == fabs(at->value))
            return at->operands[i];
    return 0;
}

uint32_t sb_launch_of(const sb_matches *matches, uint32_t node)
{
    while (node && sb_kind_at(matches, node) != SB_OPERATION_LAUNCH)
        node--;
    return node;
}

static double function_sensitivity(const char *name, double argument, double result, double other, unsigned operand)
{
    if (strcmp(name, "pow") == 0)
        return fabs(operand ? result * log(fabs(other)) : result * other / argument);
    if (strcmp(name, "sin") == 0 || strcmp(name, "cos") == 0 || strcmp(name, "fmod") == 0)
        return 1;
    if (strcmp(name, "tanh") == 0 || strcmp(name, "erf") == 0)
        return 1 - result * result;
    if (strcmp(name, "tan") == 0)
        return 1 + result * result;
    if (strcmp(name, "acos") == 0 || strcmp(name, "asin") == 0)
        return 1 / sqrt(1 - argument * argument);
    if (strcmp(name, "erfc") == 0)
        return fabs(result) * (1 + 2 * fabs(argument));
    if (sb_starts_with(name, "log"))
        return 1 / fabs(argument);
    return fabs(result) * fmax(sb_starts_with(name, "exp") || sb_ends_with(name, "h"), 1 / fabs(argument));
}

double sb_sensitivity(const sb_matches *matches, uint32_t node, unsigned operand)
{
    const sb_gpu_operation *at = &matches->nodes[node];
    double own = operand_value(matches, node, operand), other = operand_value(matches, node, !operand), slope = 0;
    switch (sb_kind_at(matches, node)) {
    case SB_OPERATION_ADD:
    case SB_OPERATION_SUBTRACT: return 1;
    case SB_OPERATION_MULTIPLY: return fabs(other);
    case SB_OPERATION_DIVIDE: slope = fabs(at->value / own); break;
    case SB_OPERATION_SELECT: return fabs(own) == fabs(at->value);
    case SB_OPERATION_CONVERT: return at->value != trunc(at->value) || at->value == own;
    case SB_OPERATION_LOAD:
    case SB_OPERATION_STORE: return !operand;
    case SB_OPERATION_FUNCTION:
        slope = function_sensitivity(sb_log_text(matches->log, sb_gpu_site(matches, node)->name) ?: "", own, at->value,
                                     other, operand);
        break;
    default: break;
    }
    return isfinite(slope) ? slope : 0;
}

double sb_tolerance_at(const sb_matches *matches, uint32_t node)
{
    return SB_ERRORS_ALLOWED * fmax(matches->errors[node], matches->unit * fabs(matches->nodes[node].value));
}

// Whether rounding could have put a node's operand on the other side of a whole number, or of its other operand.
static bool is_close_call(const sb_matches *matches, uint32_t node)
{
    const uint32_t *operands = matches->nodes[node].operands;
    double first = operand_value(matches, node, 0);
    double error = SB_ERRORS_ALLOWED * ((double)matches->errors[operands[0]] + matches->errors[operands[1]]);
    if (sb_kind_at(matches, node) == SB_OPERATION_COMPARE)
        return fabs(first - operand_value(matches, node, 1)) < error;
    return sb_kind_at(matches, node) == SB_OPERATION_CONVERT && !sb_sensitivity(matches, node, 0) &&
           fabs(first - round(2 * first) / 2) < error;
}

static void estimate_error(matcher *work, uint32_t node)
{
    sb_matches *out = &work->out;
    const sb_gpu_operation *at = &out->nodes[node];
    sb_operation_kind kind = sb_kind_at(out, node);
    uint32_t a = at->operands[0], b = at->operands[1];
    bool is_sum = kind == SB_OPERATION_ADD || kind == SB_OPERATION_SUBTRACT;
    bool is_exact = at->precision == SB_PRECISION_INTEGER || sb_is_round(at->value) || (sb_is_access(kind) && a) ||
                    kind == SB_OPERATION_SELECT;
    double own = is_exact ? 0 : out->unit * fabs(at->value);
    out->terms[node] = is_sum ? out->terms[a] + out->terms[b] : sb_is_access(kind) && a ? out->terms[a] : 1;
    // The CPU may add the terms in any order, and one at a time.
    if (is_sum && at->precision != SB_PRECISION_INTEGER &&
        !(sb_is_round(out->nodes[a].value) && sb_is_round(out->nodes[b].value)))
        own = out->unit * fmax(fabs(at->value), fmax(fabs(out->nodes[a].value), fabs(out->nodes[b].value))) *
              sqrtf(fminf(out->terms[a], out->terms[b]));
    double first = out->errors[a] ? sb_sensitivity(out, node, 0) * out->errors[a] : 0;
    double second = out->errors[b] ? sb_sensitivity(out, node, 1) * out->errors[b] : 0;
    double error = sqrt(first * first + second * second + (a == b ? 2 * first * second : 0) + own * own);
    if (is_close_call(out, node) && kind == SB_OPERATION_COMPARE)
        work->uncertain_thread = at->thread;
    else if (is_close_call(out, node))
        error = 1;
    else if (sb_is_access(kind) ? out->errors[b] >= 1 : at->thread == work->uncertain_thread && a)
        error = fmax(error, fabs(at->value));
    out->errors[node] = (float)error;
}

static bool is_input(const sb_matches *matches, uint32_t node)
{
    return !matches->nodes[node].operands[0] && sb_kind_at(matches, node) != SB_OPERATION_STORE;
}

// Whether the CPU has the very same bits, as far as is known.
static bool is_identical(const sb_matches *matches, uint32_t node)
{
    while (matches->errors[node] && sb_repeated_operand(matches, node) &&
           sb_kind_at(matches, node) > SB_OPERATION_DIVIDE)
        node = sb_repeated_operand(matches, node);
    return !matches->errors[node] || is_input(matches, node);
}

static bool can_be_recognised(const sb_matches *matches, uint32_t node)
{
    const sb_gpu_operation *at = &matches->nodes[node];
    sb_operation_kind kind = sb_kind_at(matches, node);
    if (at->precision == SB_PRECISION_INTEGER || at->value == 0 || kind == SB_OPERATION_COMPARE)
        return false;
    return kind == SB_OPERATION_STORE ? !at->is_overwritten
                                      : !is_input(matches, node) && !sb_repeated_operand(matches, node);
}

static void note_input(const sb_matches *matches, uint32_t node)
{
    double value = matches->nodes[node].value;
    sb_cpu_value *nearest = sb_nearest_cpu_value(matches->cpu, value);
    if (nearest && sb_distance(nearest->magnitude, value) <=
                       sb_unit_of((sb_precision)matches->nodes[node].precision) * fabs(value) / 2)
        nearest->is_kernel_input = nearest->is_matched = true;
}

// The chance of the hit, or MISS or AMBIGUOUS.
static float look_up(matcher *work, uint32_t node, group *peers)
{
    sb_matches *out = &work->out;
    const sb_gpu_operation *at = &out->nodes[node];
    sb_cpu_value *nearest = sb_nearest_cpu_value(out->cpu, at->value);
    double tolerance = sb_tolerance_at(out, node),
           distance = nearest ? sb_distance(nearest->magnitude, at->value) : NAN;
    if (!nearest || sb_is_round(at->value)) {
        if (nearest && distance <= tolerance)
            nearest->is_matched = true;
        return distance <= tolerance || fabs(at->value) <= tolerance ? AMBIGUOUS : MISS;
    }
    double density = sb_density_around(out->cpu, nearest), spacing = out->unit * fabs(at->value) / 2;
    double window = fmin(tolerance, GREATEST_CHANCE / (2 * density));
    // Where the bits were the CPU's so far, an exact match says more than a near one.
    bool is_exact = distance == 0 && is_identical(out, at->operands[0]) &&
                    (sb_kind_at(out, node) == SB_OPERATION_STORE || is_identical(out, at->operands[1]));
    double chance = -expm1(-density * fmax(2 * window, spacing));
    peers->count++;
    chance = is_exact ? -expm1(-density * spacing) : chance;
    peers->chance += chance;
    if (distance > window)
        return distance <= tolerance || fabs(at->value) <= tolerance ? AMBIGUOUS : MISS;
    peers->hits++;
    if (is_exact)
        out->errors[node] = 0;
    return (float)chance;
}

static group *group_of(matcher *work, uint32_t node)
{
    group *peers = &work->groups[2 * work->out.nodes[node].site + work->is_partial_sum[node]];
    if (peers->launch != work->launch)
        *peers = (group){work->launch};
    return peers;
}

// How likely a hit is to be real: not at all, unless its group has too many for chance, by Chernoff's bound.
static double confidence_in(const group *peers, double chance)
{
    double hits = peers->hits, count = peers->count, expected = peers->chance;
    if (hits <= expected)
        return 0;
    double surprise =
        hits * log(hits / expected) + (hits < count ? (count - hits) * log((count - hits) / (count - expected)) : 0);
    double share = (hits - expected) / (count - expected);
    return surprise > (hits == count ? SURPRISE_OF_ALL : SURPRISE_OF_SOME) ? share / (share + (1 - share) * chance) : 0;
}

static void note_shared(sb_matches *out, uint32_t node)
{
    sb_cpu_value *value = sb_nearest_cpu_value(out->cpu, out->nodes[node].value);
    sb_site_match *site = &out->sites[out->nodes[node].site];
    uint32_t partner = out->cpu->records[value->record].site;
    out->matches[node] = SB_MATCH_SHARED;
    out->shared += sb_kind_at(out, node) != SB_OPERATION_STORE;
    value->is_matched = true;
    site->shared++;
    if (value->is_constant)
        return;
    // Boyer and Moore's majority vote.
    if (!site->votes)
        *site = (sb_site_match){partner, site->shared};
    site->votes += site->partner == partner ? 1 : -1;
    if (site->partner == partner && value->ordinal > site->furthest)
        site->furthest = value->ordinal;
}

// Whether the CPU may have computed a site's values after its log was full.
static bool outruns_cpu_log(const matcher *work, uint32_t node)
{
    const sb_site_match *site = &work->out.sites[work->out.nodes[node].site];
    const sb_site *partner = site->partner ? &work->out.cpu->log->sites[site->partner] : NULL;
    return partner && partner->is_cut_short &&
           (site->furthest > partner->logged / 4 * 3 || work->out.nodes[work->launch].is_partial);
}

static sb_match classify_rest(matcher *work, uint32_t node)
{
    const sb_matches *out = &work->out;
    const sb_gpu_operation *at = &out->nodes[node];
    const group *peers = group_of(work, node);
    bool is_store = sb_kind_at(out, node) == SB_OPERATION_STORE;
    if (out->matches[at->operands[0]] == SB_MATCH_LOST || out->matches[at->operands[1]] == SB_MATCH_LOST ||
        (is_store && !at->operands[0]))
        return SB_MATCH_LOST;
    // Where many of a site's values miss, the others are near a CPU value by chance, unless they equal it.
    bool is_foreign = work->chances[node] == MISS ||
                      (work->chances[node] != NOT_LOOKED_UP && peers->misses * 10 > peers->count && peers->misses > 1);
    if (is_store || !is_foreign || (work->chances[node] >= 0 && sb_cpu_value_of(out->cpu, at->value)))
        return SB_MATCH_UNDECIDED;
    return outruns_cpu_log(work, node) ? SB_MATCH_LOST : SB_MATCH_FOREIGN;
}

static void match_launch(matcher *work, uint32_t end)
{
    sb_matches *out = &work->out;
    work->uncertain_thread = -1;
    for (uint32_t node = work->launch + 1; node < end; node++) {
        estimate_error(work, node);
        group *peers = group_of(work, node);
        work->chances[node] = can_be_recognised(out, node) ? look_up(work, node, peers) : NOT_LOOKED_UP;
        peers->misses += work->chances[node] == MISS;
        if (is_input(out, node))
            note_input(out, node);
    }
    for (uint32_t node = work->launch + 1; node < end; node++) {
        double confidence = work->chances[node] >= 0 ? confidence_in(group_of(work, node), work->chances[node]) : 0;
        if (confidence > LEAST_CONFIDENCE)
            note_shared(out, node);
        // Smooth data is lumpier than its density shows, so in float32 a stray hit may be chance after all.
        const group *peers = group_of(work, node);
        out->is_sure[node] =
            confidence > SURE && (peers->hits * 2 > peers->count || work->chances[node] < NEGLIGIBLE_CHANCE);
    }
    for (uint32_t node = work->launch + 1; node < end; node++)
        if (out->matches[node] != SB_MATCH_SHARED)
            out->matches[node] = (uint8_t)classify_rest(work, node);
}

// The sums to which the same line goes on to add. The CPU may have only the last of a chain, so those are grouped
// apart.
static const bool *find_partial_sums(sb_arena *arena, const sb_log *log)
{
    const sb_gpu_operation *nodes = (const sb_gpu_operation *)log->records;
    bool *is_partial = SB_NEW(arena, bool, log->count);
    for (const sb_gpu_operation *node = nodes + 1; node < nodes + log->count; node++)
        for (unsigned i = 0; i < 2 && log->sites[node->site].kind == SB_OPERATION_ADD; i++) {
            const sb_site *source = &log->sites[nodes[node->operands[i]].site];
            is_partial[node->operands[i]] |=
                source->kind == SB_OPERATION_ADD && source->line == log->sites[node->site].line;
        }
    return is_partial;
}

sb_matches sb_match_values(sb_arena *arena, sb_cpu_values *cpu, const sb_log *gpu, double unit)
{
    uint32_t count = (uint32_t)gpu->count;
    matcher work = {{cpu, gpu, (const sb_gpu_operation *)gpu->records, count, unit, SB_NEW(arena, uint8_t, count),
                     SB_NEW(arena, float, count), SB_NEW(arena, float, count),
                     SB_NEW(arena, sb_site_match, gpu->site_count), .is_whole = !gpu->is_cut_short},
                    SB_NEW(arena, group, 2 * (size_t)gpu->site_count),
                    find_partial_sums(arena, gpu),
                    SB_NEW(arena, float, count)};
    work.out.is_sure = SB_NEW(arena, bool, count);
    for (uint32_t i = 0; i < cpu->count; i++)
        cpu->sorted[i].is_matched = false;
    for (work.launch = 1; work.launch < count;) {
        uint32_t end = work.launch + 1;
        while (end < count && sb_kind_at(&work.out, end) != SB_OPERATION_LAUNCH)
            end++;
        work.out.is_whole &= !work.out.nodes[work.launch].is_partial;
        match_launch(&work, end);
        work.launch = end;
    }
    return work.out;
}

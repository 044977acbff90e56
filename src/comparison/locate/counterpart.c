#include "comparison/locate/counterpart.h"

#include <stdlib.h>

typedef struct wanted {
    double magnitude, tolerance;
    uint32_t sample;
} wanted;

// A CPU site's best offer for each sample.
typedef struct offers {
    float scores[SB_MOST_SAMPLES];
    uint32_t records[SB_MOST_SAMPLES], ties[SB_MOST_SAMPLES];
} offers;

static int by_magnitude(const void *one, const void *other)
{
    double a = ((const wanted *)one)->magnitude, b = ((const wanted *)other)->magnitude;
    return (a > b) - (a < b);
}

// An input may have been rounded to float32 on its way to the card.
static double tolerance_of(const sb_matches *matches, uint32_t node)
{
    const sb_gpu_operation *at = &matches->nodes[node];
    return fmin(sb_tolerance_at(matches, node), 1e-3 * fabs(at->value));
}

static bool is_in(const sb_matches *matches, uint32_t node, double value)
{
    return node && sb_distance(matches->nodes[node].value, value) <= tolerance_of(matches, node);
}

// Lines up the record's operands with the node's, in whichever order has more in common.
static sb_counterpart line_up(const sb_matches *matches, uint32_t node, const sb_cpu_operation *record)
{
    const uint32_t *operands = matches->nodes[node].operands;
    sb_counterpart ways[2];
    for (unsigned swap = 0; swap < 2; swap++) {
        ways[swap] = (sb_counterpart){node, record};
        for (unsigned i = 0; i < 2; i++) {
            ways[swap].others[i] = record->operands[i ^ swap];
            ways[swap].is_common[i] = is_in(matches, operands[i], record->operands[i ^ swap]);
        }
    }
    return ways[ways[1].is_common[0] + ways[1].is_common[1] > ways[0].is_common[0] + ways[0].is_common[1]];
}

static bool is_sum(sb_operation_kind kind)
{
    return kind == SB_OPERATION_ADD || kind == SB_OPERATION_SUBTRACT;
}

static float score(const sb_matches *matches, uint32_t node, const sb_cpu_operation *record)
{
    sb_counterpart offer = line_up(matches, node, record);
    sb_operation_kind own = sb_kind_at(matches, node), other = sb_cpu_site(matches->cpu, record)->kind;
    double value = matches->nodes[node].value;
    double points = own == other ? 1.25 : is_sum(own) && is_sum(other);
    for (unsigned i = 0; i < 2; i++)
        points += !offer.is_common[i] ? 0 : sb_is_round(offer.others[i]) ? 0.75 : 2;
    const sb_cpu_value *result = sb_cpu_value_of(matches->cpu, record->result);
    if (result && result->is_kernel_input) // it made an input, before either side began
        return 0;
    points += result && !result->is_matched ? 0.5 : 0;
    // Otherwise the nearer result wins.
    double nearness = 1 - sb_distance(value, record->result) / (fabs(value) + fabs(record->result));
    return (float)(points + (isnan(nearness) ? 0 : nearness / 8));
}

static unsigned kinds_on_line(const sb_log *log, const sb_site *site)
{
    unsigned kinds = 0;
    for (const sb_site *other = log->sites + 1; other < log->sites + log->site_count; other++)
        if (other->line == site->line && other->file == site->file && other->kind <= SB_OPERATION_FUNCTION &&
            other->precision != SB_PRECISION_INTEGER)
            kinds |= 1U << other->kind;
    return kinds;
}

static uint32_t list_wanted(const sb_matches *matches, const sb_parting *parting, wanted *list)
{
    uint32_t count = 0;
    for (uint32_t sample = 0; sample < parting->count; sample++)
        for (unsigned i = 0; i < 2; i++) {
            uint32_t operand = matches->nodes[parting->nodes[sample]].operands[i];
            if (operand && isfinite(matches->nodes[operand].value) && matches->nodes[operand].value != 0)
                list[count++] = (wanted){fabs(matches->nodes[operand].value), tolerance_of(matches, operand), sample};
        }
    qsort(list, count, sizeof *list, by_magnitude);
    return count;
}

static uint32_t first_not_below(const wanted *list, uint32_t count, double magnitude)
{
    uint32_t low = 0;
    while (low < count) {
        uint32_t middle = (low + count) / 2;
        if (list[middle].magnitude + list[middle].tolerance < magnitude)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static offers **collect_offers(sb_arena *arena, const sb_matches *matches, const sb_parting *parting)
{
    // A constant is an operand of very many operations, and a few thousand of them do as well as all.
    enum { MOST_TIES = 4096 };
    const sb_cpu_values *cpu = matches->cpu;
    wanted list[2 * SB_MOST_SAMPLES];
    uint32_t count = list_wanted(matches, parting, list);
    offers **sites = SB_NEW(arena, offers *, cpu->log->site_count);
    for (uint32_t index = 0; index < cpu->record_count; index++) {
        const sb_cpu_operation *record = &cpu->records[index];
        for (unsigned i = 0; i < 2 && record->site; i++) {
            double magnitude = fabs(record->operands[i]);
            for (const wanted *next = list + first_not_below(list, count, magnitude);
                 next < list + count && next->magnitude - next->tolerance <= magnitude; next++) {
                offers *best = sites[record->site] = sites[record->site] ?: SB_NEW(arena, offers, 1);
                uint32_t node = parting->nodes[next->sample];
                const uint32_t *operands = matches->nodes[node].operands;
                if (best->ties[next->sample]++ > MOST_TIES && !(is_in(matches, operands[0], record->operands[!i]) ||
                                                                is_in(matches, operands[1], record->operands[!i])))
                    continue;
                float points = score(matches, node, record);
                if (points > best->scores[next->sample]) {
                    best->scores[next->sample] = points;
                    best->records[next->sample] = index;
                }
            }
        }
    }
    return sites;
}

sb_counterpart sb_find_counterpart(sb_arena *arena, const sb_matches *matches, const sb_parting *parting)
{
    enum { FEW_TIES = 4 };
    const sb_log *log = matches->cpu->log;
    sb_counterpart found = {parting->nodes[0], .others = {NAN, NAN}};
    offers **sites = log ? collect_offers(arena, matches, parting) : NULL;
    unsigned kinds = kinds_on_line(matches->log, sb_gpu_site(matches, found.node));
    double most = 0;
    for (uint32_t site = 1; log && site < log->site_count; site++) {
        const offers *best = sites[site];
        // A cast of an input has its value, but is no part of the computation.
        if (!best ||
            (log->sites[site].kind == SB_OPERATION_CONVERT && sb_kind_at(matches, found.node) != SB_OPERATION_CONVERT))
            continue;
        double total = 0;
        uint32_t chosen = 0;
        for (uint32_t sample = 0; sample < parting->count; sample++) {
            total += best->scores[sample] / (double)parting->count;
            chosen = best->scores[sample] > best->scores[chosen] + 0.125 ? sample : chosen;
        }
        // Of two lines that compute the same values, take the one that looks more like the kernel's.
        total -= 0.02 * __builtin_popcount(kinds ^ kinds_on_line(log, &log->sites[site]));
        if (total <= most)
            continue;
        most = total;
        found = line_up(matches, parting->nodes[chosen], &matches->cpu->records[best->records[chosen]]);
        bool has_both = found.is_common[0] && found.is_common[1];
        sb_operation_kind kind = sb_kind_at(matches, found.node);
        found.is_certain = best->ties[chosen] <= FEW_TIES || has_both;
        found.is_alike = has_both || kind == log->sites[site].kind || (is_sum(kind) && is_sum(log->sites[site].kind));
    }
    return found;
}

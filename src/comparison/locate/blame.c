#include "comparison/locate/blame.h"

enum { LONGEST_CHAIN = 1 << 20 };

uint32_t sb_origin_of(const sb_matches *matches, uint32_t node)
{
    while (sb_repeated_operand(matches, node))
        node = sb_repeated_operand(matches, node);
    return node;
}

static bool is_on_same_line(const sb_matches *matches, uint32_t one, uint32_t other)
{
    const sb_site *a = sb_gpu_site(matches, one), *b = sb_gpu_site(matches, other);
    return a->line == b->line && a->file == b->file;
}

// The latest node up to `end` whose site computes what this CPU site does, or else what a copy of it does that the
// compiler has unrolled; or 0.
static uint32_t partner_of(const sb_matches *matches, uint32_t cpu_site, uint32_t end)
{
    const sb_site *sites = matches->cpu->log->sites, *own = &sites[cpu_site];
    uint32_t of_copy = 0;
    for (uint32_t node = end; node; node--) {
        const sb_site *partner = &sites[matches->sites[matches->nodes[node].site].partner];
        if (matches->matches[node] != SB_MATCH_SHARED || sb_kind_at(matches, node) == SB_OPERATION_STORE)
            continue;
        if (partner == own)
            return node;
        if (!of_copy && own->column && partner->column == own->column && partner->line == own->line &&
            partner->file == own->file && partner->kind == own->kind)
            of_copy = node;
    }
    return of_copy;
}

// The operation that gave a CPU value which the kernels neither compute nor load; else NULL.
static const sb_cpu_operation *unmatched_source(const sb_cpu_values *cpu, double value)
{
    const sb_cpu_value *entry = sb_is_round(value) ? NULL : sb_cpu_value_of(cpu, value);
    return entry && !entry->is_matched ? &cpu->records[entry->record] : NULL;
}

static bool is_operand(const sb_matches *matches, const sb_cpu_operation *record, uint32_t node)
{
    double value = matches->nodes[node].value, tolerance = sb_tolerance_at(matches, node);
    return node && !sb_is_round(value) && tolerance < 1e-3 * fabs(value) &&
           (sb_distance(record->operands[0], value) <= tolerance ||
            sb_distance(record->operands[1], value) <= tolerance);
}

// The first operation up to `end` that takes the operands of this CPU operation, at a site that never gives the CPU's
// values; or 0.
static uint32_t rival_of(const sb_matches *matches, const sb_cpu_operation *record, uint32_t end)
{
    uint32_t rival = 0;
    for (uint32_t node = 1; node < end; node++) {
        const sb_gpu_operation *at = &matches->nodes[node];
        if (sb_kind_at(matches, node) >= SB_OPERATION_AGGREGATE || matches->sites[at->site].shared ||
            (sb_kind_at(matches, node) > SB_OPERATION_DIVIDE && sb_repeated_operand(matches, node)) ||
            sb_distance(at->value, record->result) <= sb_tolerance_at(matches, node))
            continue;
        bool first = is_operand(matches, record, at->operands[0]),
             second = is_operand(matches, record, at->operands[1]);
        if (first && second)
            return node;
        rival = rival || !(first || second) ? rival : node;
    }
    return rival;
}

// The nearest earlier node on the first line that runs as often as this node's: the first in its loop or branch.
static uint32_t first_alongside(const sb_matches *matches, uint32_t node)
{
    enum { NEARBY = 256, MOST_LINES = 2 }; // further up, a line may run as often only because a loop was unrolled
    uint32_t first = node, launch = sb_launch_of(matches, node);
    const sb_site *own = sb_gpu_site(matches, node);
    for (uint32_t other = node; other > launch && node - other < NEARBY; other--) {
        const sb_site *site = sb_gpu_site(matches, other);
        if (site->logged == own->logged && own->line - site->line <= MOST_LINES && site->file == own->file &&
            site->line < sb_gpu_site(matches, first)->line && site->kind <= SB_OPERATION_LOAD &&
            site->precision != SB_PRECISION_INTEGER)
            first = other;
    }
    return first;
}

// Works back from a CPU operation whose result the kernels lack, to the first that they leave out. It blames the site
// that does that operation for other values, or else one that does something else with its operands, or else the node
// `held`, if the CPU goes on from its value. Returns whether it found any.
static bool blame_omission(const sb_matches *matches, const sb_cpu_operation *record, uint32_t held, sb_blame *blame)
{
    sb_blame found = {0};
    const sb_cpu_operation *earliest = NULL;
    uint32_t site = 0, partner = 0, origin = sb_origin_of(matches, held);
    for (unsigned steps = 0; record && steps < LONGEST_CHAIN; steps++) {
        if (record->site != site)
            partner = partner_of(matches, site = record->site, blame->first);
        if (partner || (!found.node && matches->nodes[origin].operands[0] && is_operand(matches, record, held)))
            found = (sb_blame){SB_SLIP_OMISSION, partner ?: held == blame->first ? origin : blame->node,
                               blame->first,     partner,
                               record,           NAN,
                               record->result};
        earliest = record;
        const sb_cpu_operation *first = unmatched_source(matches->cpu, record->operands[0]),
                               *second = unmatched_source(matches->cpu, record->operands[1]);
        first = first && first < record ? first : NULL;
        second = second && second < record ? second : NULL;
        record = !first || (second && second < first) ? second : first;
    }
    // A value that the kernels computed has a history of its own, in which they were not seen to part any earlier.
    bool is_from_host = !matches->nodes[origin].operands[0] || held == blame->first;
    uint32_t rival = earliest && !partner && is_from_host ? rival_of(matches, earliest, blame->first) : 0;
    if (rival)
        found = (sb_blame){SB_SLIP_OPERATION, rival, rival, 0, earliest, matches->nodes[rival].value, earliest->result};
    else if (found.source)
        found.node = first_alongside(matches, found.node);
    *blame = found.node ? found : *blame;
    return found.node;
}

// The choice, among the nodes that repeat this one's value, that passed over the CPU's value; or 0.
static uint32_t wrong_choice(const sb_matches *matches, uint32_t node, double cpu)
{
    for (; node; node = sb_repeated_operand(matches, node))
        for (unsigned i = 0; i < 2 && sb_kind_at(matches, node) == SB_OPERATION_SELECT; i++) {
            uint32_t choice = matches->nodes[node].operands[i];
            if (choice && fabs(matches->nodes[choice].value - cpu) <= sb_tolerance_at(matches, choice))
                return node;
        }
    return 0;
}

// The load that a node's value comes straight from, or 0.
static uint32_t load_behind(const sb_matches *matches, uint32_t node)
{
    while (sb_kind_at(matches, node) == SB_OPERATION_CONVERT && sb_repeated_operand(matches, node))
        node = sb_repeated_operand(matches, node);
    return sb_kind_at(matches, node) == SB_OPERATION_LOAD ? node : 0;
}

// The earliest operation behind a node whose values were too plain to be recognised, as whole numbers are.
static uint32_t first_undecided(const sb_matches *matches, uint32_t node)
{
    for (unsigned i = 0; i < 2; i++) {
        uint32_t operand = matches->nodes[node].operands[i];
        if (operand && sb_kind_at(matches, operand) < SB_OPERATION_AGGREGATE &&
            matches->matches[operand] != SB_MATCH_SHARED && !matches->sites[matches->nodes[operand].site].shared &&
            sb_kind_at(matches, node) == SB_OPERATION_CONVERT)
            return first_undecided(matches, operand);
    }
    return node;
}

static sb_blame blame_operand(const sb_matches *matches, const sb_counterpart *counterpart, unsigned which,
                              sb_blame blame)
{
    uint32_t operand = matches->nodes[blame.node].operands[which], other = matches->nodes[blame.node].operands[!which];
    double cpu = counterpart->others[which];
    bool is_literal = sb_kind_at(matches, operand) == SB_OPERATION_INPUT && sb_gpu_site(matches, operand)->name;
    bool is_known = counterpart->is_certain || (counterpart->is_alike && !is_literal);
    if (is_known && blame_omission(matches, unmatched_source(matches->cpu, cpu), operand, &blame))
        return blame;
    blame =
        (sb_blame){SB_SLIP_OPERAND, blame.node, blame.first, operand, blame.record, matches->nodes[operand].value, cpu};
    uint32_t load = load_behind(matches, operand), choice = wrong_choice(matches, operand, cpu);
    if (choice)
        blame.node = choice;
    else if (load && load_behind(matches, other))
        blame.source = 0; // the CPU code has both elements, so either may be the wrong one
    else if (load && sb_gpu_site(matches, load)->line <= sb_gpu_site(matches, blame.node)->line)
        blame.node = blame.source = load;
    else if (!load && sb_kind_at(matches, operand) != SB_OPERATION_INPUT &&
             !matches->sites[matches->nodes[operand].site].shared)
        blame.node = first_undecided(matches, operand);
    return blame;
}

// An operation of the first sum, product or the like of whose results the kernels lack more than one in ten; or NULL.
static const sb_cpu_operation *unmatched_aggregate(const sb_cpu_values *cpu)
{
    for (uint32_t site = 1; site < cpu->log->site_count; site++) {
        if (!sb_is_plain_aggregate(cpu->log, &cpu->log->sites[site]))
            continue;
        const sb_cpu_operation *found = NULL;
        uint64_t unmatched = 0;
        for (const sb_cpu_operation *record = cpu->records; record < cpu->records + cpu->record_count; record++)
            if (record->site == site && unmatched_source(cpu, record->result) && !unmatched++)
                found = record;
        if (unmatched * 10 > cpu->log->sites[site].logged)
            return found;
    }
    return NULL;
}

// Whether the CPU code goes on from an operand within the line that computed it, where the kernels have left that line.
static bool is_unfinished(const sb_matches *matches, const sb_counterpart *counterpart, unsigned which)
{
    const sb_cpu_values *cpu = matches->cpu;
    uint32_t origin = sb_origin_of(matches, matches->nodes[counterpart->node].operands[which]);
    const sb_cpu_value *value = counterpart->is_common[which] ? sb_cpu_value_of(cpu, counterpart->others[which]) : NULL;
    return value && counterpart->is_certain && matches->matches[origin] == SB_MATCH_SHARED &&
           sb_cpu_site(cpu, counterpart->record)->kind != sb_kind_at(matches, counterpart->node) &&
           sb_cpu_site(cpu, &cpu->records[value->record])->line == sb_cpu_site(cpu, counterpart->record)->line &&
           origin < sb_launch_of(matches, counterpart->node);
}

sb_blame sb_blame_parting(const sb_matches *matches, const sb_counterpart *counterpart)
{
    uint32_t node = counterpart->node;
    const sb_cpu_operation *record = counterpart->record;
    const sb_gpu_operation *at = &matches->nodes[node];
    sb_blame blame = {SB_SLIP_OPERATION, node, node, 0, record, at->value, record ? record->result : NAN};
    bool may_be_term = sb_kind_at(matches, node) <= SB_OPERATION_MULTIPLY;
    const sb_cpu_operation *aggregate =
        may_be_term && !counterpart->is_alike ? unmatched_aggregate(matches->cpu) : NULL;
    if (aggregate)
        return (sb_blame){SB_SLIP_AGGREGATE, node, node, 0, aggregate, NAN, NAN};
    if (!record)
        return blame;
    // The CPU code takes the same operand on into an operation that the kernels do elsewhere: its loop goes on.
    uint32_t partner = partner_of(matches, record->site, node);
    const sb_cpu_value *result = sb_is_round(record->result) ? NULL : sb_cpu_value_of(matches->cpu, record->result);
    bool has_same_operands = counterpart->is_common[0] && counterpart->is_common[1];
    if (counterpart->is_certain && !has_same_operands && partner && result && !result->is_matched &&
        sb_kind_at(matches, partner) != sb_kind_at(matches, node) && blame_omission(matches, record, 0, &blame))
        return blame;
    for (unsigned i = 0; i < 2; i++)
        if (is_unfinished(matches, counterpart, i))
            return (sb_blame){SB_SLIP_OMISSION, sb_origin_of(matches, at->operands[i]), node, 0, record, NAN,
                              record->result};
    for (unsigned i = 0; i < 2; i++) {
        uint32_t operand = at->operands[i];
        if (!operand || isnan(counterpart->others[i]))
            continue;
        if (!counterpart->is_common[i] && (counterpart->is_common[!i] || !at->operands[!i]))
            return blame_operand(matches, counterpart, i, blame);
        // Only the sign differs, and the operation is the same.
        if (counterpart->is_common[i] && matches->nodes[operand].value * counterpart->others[i] < 0 &&
            sb_cpu_site(matches->cpu, record)->kind == sb_kind_at(matches, node) &&
            sb_kind_at(matches, operand) < SB_OPERATION_AGGREGATE && !is_on_same_line(matches, operand, node))
            return (sb_blame){SB_SLIP_OPERAND,       operand, node, operand, record, matches->nodes[operand].value,
                              counterpart->others[i]};
    }
    return blame;
}

// Whether a value is one of the CPU result's.
static bool belongs_elsewhere(const sb_matches *matches, const sb_pair *pair, uint32_t store)
{
    double value = matches->nodes[store].value;
    for (uint64_t i = 0; i < pair->count && !sb_is_round(value); i++)
        if (fabs(pair->cpu[i] - value) <= sb_tolerance_at(matches, store))
            return true;
    return false;
}

// The store that wrote most of a result, for want of the one that should have written an element.
static uint32_t latest_store(const sb_matches *matches, const sb_results *results)
{
    uint32_t latest = 0;
    for (uint64_t i = 0; i < results->pair->count; i++)
        latest = results->stores[i] > latest ? results->stores[i] : latest;
    for (uint32_t node = matches->count; !latest && node-- > 1;)
        if (sb_kind_at(matches, node) == SB_OPERATION_STORE && matches->nodes[node].is_global)
            latest = node;
    return latest;
}

// The last node that changed the value which a store wrote, within its launch.
static uint32_t last_computation(const sb_matches *matches, uint32_t store)
{
    uint32_t node = store, launch = sb_launch_of(matches, store);
    while (sb_is_access(sb_kind_at(matches, node)) && matches->nodes[node].operands[0] > launch)
        node = matches->nodes[node].operands[0];
    return node;
}

// Of the lines that computed a stored value within its launch, the one that did the most operations.
static uint32_t busiest_line(const sb_matches *matches, uint32_t store)
{
    enum { MOST_NODES = 256 };
    uint32_t slice[MOST_NODES + 2] = {store}, count = 1, busiest = store, most = 0,
                                launch = sb_launch_of(matches, store);
    for (uint32_t next = 0; next < count && count < MOST_NODES; next++)
        for (unsigned i = 0; i < 2; i++) {
            uint32_t operand = matches->nodes[slice[next]].operands[i], at = 0;
            while (at < count && slice[at] != operand)
                at++;
            if (operand > launch && at == count && sb_kind_at(matches, operand) != SB_OPERATION_INPUT)
                slice[count++] = operand;
        }
    for (uint32_t i = 1; i < count; i++) {
        uint32_t on_line = 0;
        for (uint32_t j = 1; j < count; j++)
            on_line += is_on_same_line(matches, slice[i], slice[j]) && !sb_is_access(sb_kind_at(matches, slice[j]));
        busiest = on_line > most ? slice[i] : busiest;
        most = on_line > most ? on_line : most;
    }
    return busiest;
}

sb_blame sb_blame_integers(const sb_matches *matches, sb_integer_parting parting)
{
    return (sb_blame){
        SB_SLIP_INTEGERS, busiest_line(matches, parting.store), parting.store, 0, parting.record, NAN, NAN};
}

// A store to the thread's own element is taken to be right, and the latest load of some other element to be wrong.
static uint32_t misplaced_access(const sb_matches *matches, uint32_t store)
{
    enum { DEEPEST = 256 };
    const sb_gpu_operation *nodes = matches->nodes;
    uint32_t pending[DEEPEST + 2] = {nodes[store].operands[0]}, count = 1, computed = last_computation(matches, store);
    bool is_shared = false; // threads with the same operands share a node, which has the first one's number
    for (uint32_t other = computed + 1; other < matches->count && sb_kind_at(matches, other) != SB_OPERATION_LAUNCH;
         other++)
        is_shared |= other != store && nodes[other].site == nodes[store].site && nodes[other].operands[0] == pending[0];
    if (!is_shared && nodes[computed].thread != nodes[store].element)
        return store;
    for (uint32_t next = 0; next < count && count < DEEPEST; next++) {
        const sb_gpu_operation *at = &nodes[pending[next]];
        if (sb_kind_at(matches, pending[next]) == SB_OPERATION_LOAD && at->element != nodes[store].element)
            return pending[next];
        for (unsigned i = 0; i < 2 && sb_kind_at(matches, pending[next]) != SB_OPERATION_LOAD; i++)
            if (at->operands[i])
                pending[count++] = at->operands[i];
    }
    return store;
}

sb_blame sb_blame_result(const sb_matches *matches, const sb_results *results)
{
    const sb_pair *pair = results->pair;
    uint32_t store = results->stores[results->worst], latest = latest_store(matches, results);
    double cpu = pair->cpu[results->worst];
    const sb_cpu_value *source = sb_is_round(cpu) ? NULL : sb_cpu_value_of(matches->cpu, cpu);
    sb_blame blame = {SB_SLIP_UNFOLLOWED,        store ?: latest,
                      store ?: latest,           .record = source ? &matches->cpu->records[source->record] : NULL,
                      pair->gpu[results->worst], cpu};
    if (!matches->is_whole || !latest)
        return blame;
    if (store && belongs_elsewhere(matches, pair, store)) {
        blame.slip = SB_SLIP_PLACE;
        blame.node = misplaced_access(matches, store);
        return blame;
    }
    if (blame_omission(matches, unmatched_source(matches->cpu, cpu), store, &blame))
        return blame;
    if (!store || sb_launch_of(matches, store) < sb_launch_of(matches, latest)) {
        blame.slip = results->wrong < pair->count ? SB_SLIP_UNWRITTEN : SB_SLIP_UNFOLLOWED;
        blame.node = latest;
        return blame;
    }
    blame.node = wrong_choice(matches, store, cpu) ?: last_computation(matches, store);
    return blame;
}

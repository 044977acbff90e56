#include "comparison/locate/method.h"

#include "base/bits.h"
#include "base/hash.h"
#include "comparison/gap.h"
#include "comparison/locate/statistic.h"

#include <stdlib.h>

// Two methods for one quantity agree better than this, or nobody would compare them.
static const double GROSS_GAP = 0.25;

// The most by which a port's counts of operations differ from the original's, as a share of both together.
static const double MOST_UNLIKE = 0.25;

enum { SET_BITS = 27 };
enum { SUMS, PRODUCTS, FUNCTIONS, KINDS };

// The distinct values in a result's history, by the kind of operation that gave them.
typedef struct profile {
    double counts[KINDS];
    double per_site;    // the median count of the CPU's sites
    bool is_found;      // the result is in the log, with all its history
    bool has_aggregate; // whose steps cannot be counted
    bool has_solver;    // an aggregate that is a method of its own
} profile;

static void count(profile *into, sb_operation_kind kind, const char *name)
{
    static const char *const solvers[] = {"solve", "inv", "lstsq", "fft", "ode", "quad", "expm", "eig", "root"};
    into->counts[SUMS] += kind == SB_OPERATION_ADD || kind == SB_OPERATION_SUBTRACT;
    // A square may be written as a power.
    bool is_product = kind == SB_OPERATION_MULTIPLY || kind == SB_OPERATION_DIVIDE || strstr(name, "pow");
    into->counts[PRODUCTS] += is_product;
    into->counts[FUNCTIONS] += kind == SB_OPERATION_FUNCTION && !is_product;
    into->has_aggregate |= kind == SB_OPERATION_AGGREGATE;
    for (size_t i = 0; kind == SB_OPERATION_AGGREGATE && i < SB_COUNT(solvers); i++)
        into->has_solver |= strstr(name, solvers[i]) != NULL;
}

// Adds a value to a set that now and then takes two for one, and returns whether it was new.
static bool insert(uint8_t *set, double value)
{
    uint64_t bits = sb_bits_of_double(fabs(value)), index = (bits ^ bits >> 29) * SB_GOLDEN_RATIO >> (64 - SET_BITS);
    bool is_new = !(set[index / 8] >> index % 8 & 1);
    set[index / 8] |= (uint8_t)(1 << index % 8);
    return is_new;
}

static profile gpu_profile(sb_arena *arena, const sb_matches *matches, const sb_results *results)
{
    profile found = {0};
    uint8_t *seen = SB_NEW(arena, uint8_t, 1 << (SET_BITS - 3));
    bool *is_used = SB_NEW(arena, bool, matches->count), takes_all = !matches->is_whole || !results->wrong_stored;
    for (uint64_t i = 0; i < results->pair->count; i++)
        is_used[results->stores[i]] = true;
    for (uint32_t node = matches->count; node-- > 1;) {
        const sb_gpu_operation *at = &matches->nodes[node];
        if (!is_used[node] && !takes_all)
            continue;
        is_used[at->operands[0]] = is_used[at->operands[1]] = true;
        if (sb_kind_at(matches, node) < SB_OPERATION_AGGREGATE && !sb_is_round(at->value) &&
            !sb_repeated_operand(matches, node) && insert(seen, at->value))
            count(&found, sb_kind_at(matches, node), sb_log_text(matches->log, sb_gpu_site(matches, node)->name) ?: "");
    }
    return found;
}

static int descending(const void *one, const void *other)
{
    uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;
    return (a < b) - (a > b);
}

// An operand or a result, and the operation that takes it, if any.
typedef struct use {
    double value;
    const sb_cpu_operation *user;
} use;

// A history ends at round values and at the kernels' inputs, though not where a long total passes through one.
static sb_cpu_value *source_of(const sb_cpu_values *cpu, use taken)
{
    sb_cpu_value *entry = sb_cpu_value_of(cpu, taken.value);
    if (!entry || (!sb_is_round(taken.value) && !entry->is_kernel_input))
        return entry;
    bool is_running =
        taken.user && taken.user->site == cpu->records[entry->record].site && !sb_is_round(taken.user->result);
    return is_running ? entry : NULL;
}

// The CPU's log has no edges, so an operand is taken to come from the first operation that gave its value.
static profile cpu_profile(sb_arena *arena, const sb_cpu_values *cpu, const sb_pair *pair)
{
    profile found = {0};
    SB_LIST(use) pending = {0};
    uint64_t logged = 0, distinctive = 0;
    for (uint64_t i = 0; i < pair->count; i++) {
        SB_PUSH(arena, pending, (use){pair->cpu[i]});
        distinctive += !sb_is_round(pair->cpu[i]);
        logged += !sb_is_round(pair->cpu[i]) && sb_cpu_value_of(cpu, pair->cpu[i]);
    }
    found.is_found = logged && logged * 2 >= distinctive;
    uint32_t *by_site = SB_NEW(arena, uint32_t, cpu->log ? cpu->log->site_count : 1), sites = 0;
    while (pending.count) {
        sb_cpu_value *entry = source_of(cpu, pending.items[--pending.count]);
        if (!entry || entry->is_visited)
            continue;
        entry->is_visited = true;
        const sb_cpu_operation *record = &cpu->records[entry->record];
        found.is_found &= !sb_cpu_site(cpu, record)->is_cut_short;
        count(&found, sb_cpu_site(cpu, record)->kind, sb_log_text(cpu->log, sb_cpu_site(cpu, record)->name) ?: "");
        sites += !by_site[record->site]++;
        SB_PUSH(arena, pending, ((use){record->operands[0], record}));
        SB_PUSH(arena, pending, ((use){record->operands[1], record}));
    }
    if (sites) {
        qsort(by_site, cpu->log->site_count, sizeof *by_site, descending);
        uint32_t median = by_site[sites / 2];
        found.per_site = median;
    }
    return found;
}

// Unless the GPU's log is whole, its counts are lower bounds.
static bool are_alike(profile cpu, profile gpu, bool is_whole)
{
    double unlike = 0, total = 0;
    for (unsigned i = 0; i < KINDS; i++) {
        unlike += is_whole ? fabs(gpu.counts[i] - cpu.counts[i]) : fmax(gpu.counts[i] - cpu.counts[i], 0);
        total += gpu.counts[i] + (is_whole ? cpu.counts[i] : fmin(cpu.counts[i], gpu.counts[i]));
    }
    return unlike <= MOST_UNLIKE * total;
}

// Whether the counts differ by no more than a term of so many sums and products would make them.
static bool differ_by_a_term(profile cpu, profile gpu, double operations)
{
    return fabs(cpu.counts[FUNCTIONS] - gpu.counts[FUNCTIONS]) < cpu.per_site / 2 &&
           fabs(cpu.counts[SUMS] - gpu.counts[SUMS]) + fabs(cpu.counts[PRODUCTS] - gpu.counts[PRODUCTS]) <
               (operations + 0.5) * cpu.per_site;
}

// Different methods differ nearly everywhere. A background that neither changes counts only once.
static bool agree_in_part(sb_arena *arena, const sb_results *results)
{
    enum { ONE_IN = 5 };
    const sb_pair *pair = results->pair;
    uint8_t *seen = SB_NEW(arena, uint8_t, 1 << (SET_BITS - 3));
    uint64_t right = 0;
    for (uint64_t i = 0; i < pair->count; i++)
        right += !results->is_wrong[i] &&
                 (pair->precision == SB_PRECISION_INTEGER ? pair->cpu[i] != 0 : insert(seen, pair->cpu[i]));
    return right > 2 && right * ONE_IN >= right + results->wrong;
}

// Whether the two sides do as much work, and start it from the same two operands, though with another operation.
static bool differ_by_an_operator(profile cpu, profile gpu, const sb_counterpart *counterpart)
{
    profile cpu_total = {{cpu.counts[SUMS] + cpu.counts[PRODUCTS] + cpu.counts[FUNCTIONS]}};
    profile gpu_total = {{gpu.counts[SUMS] + gpu.counts[PRODUCTS] + gpu.counts[FUNCTIONS]}};
    return counterpart->is_common[0] && counterpart->is_common[1] && are_alike(cpu_total, gpu_total, true);
}

// Whether most values are too large to hold the largest gap, which then shows only in the few that are near zero. A
// background, such as a huge number that stands for infinity, counts only once.
static bool is_below_resolution(sb_arena *arena, const sb_pair *pair)
{
    double largest = 0;
    uint64_t distinct = 0, coarser = 0;
    uint8_t *seen = SB_NEW(arena, uint8_t, 1 << (SET_BITS - 3));
    for (uint64_t i = 0; i < pair->count; i++)
        largest = fmax(largest, sb_gap(pair->gpu[i], pair->cpu[i]));
    for (uint64_t i = 0; i < pair->count; i++) {
        bool is_new = insert(seen, pair->cpu[i]);
        distinct += is_new;
        coarser += is_new && largest < sb_unit_of(pair->precision) * fabs(pair->cpu[i]);
    }
    return 2 * coarser > distinct;
}

static bool is_cut_short(const sb_log *log)
{
    for (uint32_t site = 1; log && site < log->site_count; site++)
        if (log->sites[site].is_cut_short)
            return true;
    return false;
}

// Whether the CPU code does several times over each operation that it shares with the kernels, as on a finer grid.
static bool is_sampled_more_finely(sb_arena *arena, const sb_matches *matches)
{
    enum { TIMES = 4 };
    const sb_log *cpu = matches->cpu->log;
    uint64_t *executions = SB_NEW(arena, uint64_t, cpu->site_count);
    for (uint32_t site = 1; site < matches->log->site_count; site++)
        if (matches->log->sites[site].kind < SB_OPERATION_AGGREGATE)
            executions[matches->sites[site].partner] += matches->log->sites[site].logged;
    bool has_partner = false;
    for (uint32_t site = 1; site < cpu->site_count; site++) {
        if (executions[site] && cpu->sites[site].logged < TIMES * executions[site])
            return false;
        has_partner |= executions[site] > 0;
    }
    return has_partner && matches->is_whole;
}

bool sb_is_port(sb_arena *arena, const sb_matches *matches, const sb_results *results,
                const sb_counterpart *counterpart)
{
    const sb_pair *pair = results->pair;
    bool is_gross = !(results->gap < GROSS_GAP), is_rejected = pair->judgement == SB_JUDGEMENT_REJECTED;
    if (pair->pairing != SB_PAIRING_EXPECTED && !is_rejected && is_below_resolution(arena, pair))
        return false;
    if (pair->pairing == SB_PAIRING_EXPECTED || (is_gross && is_rejected) || agree_in_part(arena, results) ||
        (pair->precision == SB_PRECISION_INTEGER && (is_rejected || pair->count > 1)))
        return true;
    profile cpu = cpu_profile(arena, matches->cpu, pair);
    bool has_common_values = matches->shared > 0, has_common_inputs = counterpart && counterpart->record;
    if (!cpu.is_found)
        return has_common_values && (is_cut_short(matches->cpu->log) || is_gross || sb_is_round(pair->cpu[0]));
    if (cpu.has_solver)
        return is_gross && pair->count > 1;
    if (cpu.has_aggregate)
        return is_gross || ((has_common_values || is_rejected) && !is_sampled_more_finely(arena, matches));
    profile gpu = gpu_profile(arena, matches, results);
    // Two numbers that are only printed side by side may be different things of the same inputs.
    if (pair->pairing == SB_PAIRING_PRINTED && !has_common_values)
        return has_common_inputs && !sb_is_statistic_of_inputs(arena, matches, pair) &&
               (are_alike(cpu, gpu, matches->is_whole) || differ_by_an_operator(cpu, gpu, counterpart) ||
                (is_gross && pair->count > 1 && counterpart->is_alike));
    if (are_alike(cpu, gpu, matches->is_whole) || differ_by_a_term(cpu, gpu, has_common_values ? 3 : 2))
        return has_common_values || has_common_inputs || is_gross;
    return has_common_values ? is_gross || is_rejected : is_gross && pair->count > 1;
}

// Writes the log of the CPU's operations. It keeps each site's earliest, since two programs most often part early, and
// since a float32 value can only be recognised among a few million others.
#include "base/bits.h"
#include "base/hash.h"
#include "base/settings.h"
#include "comparison/log.h"
#include "intercept/host/cpu_code.h"

#include <math.h>
#include <pthread.h>

// A site may fill a part of the room that is left, up to a limit. Repeats take no room, but time, so they have a limit
// of their own.
enum { CAPACITY = 10 << 20, PARTS = 6, MOST_LOGGED = 1 << 19, MOST_EXECUTIONS = 1 << 21, RECENT_BITS = 20 };

static uint32_t executions[SB_MOST_SITES];
static uint32_t recent[1 << RECENT_BITS]; // hashes of records. A race between threads only lets a repeat through.
static sb_log *operations;
static pthread_mutex_t sites_lock = PTHREAD_MUTEX_INITIALIZER;

// A child of fork goes on in its parent's log.
static void open_log(void)
{
    sb_settings settings;
    if (!sb_settings_import(&settings, NULL) && settings.logs_operations)
        operations = sb_log_create(settings.folder, SB_CPU_LOG, CAPACITY, sizeof(sb_cpu_operation));
}

// The constructors of the user's libraries may ask before this library's own would run.
bool samebits_logs_operations(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_log);
    return operations;
}

__attribute__((constructor)) static void open_log_early(void)
{
    samebits_logs_operations();
}

uint32_t samebits_cpu_site(const sb_site_description *description)
{
    pthread_mutex_lock(&sites_lock);
    uint32_t site = operations ? sb_log_site(operations, description, NULL) : 0;
    pthread_mutex_unlock(&sites_lock);
    return site;
}

static uint64_t room_in_log(uint32_t site)
{
    uint64_t count = __atomic_load_n(&operations->count, __ATOMIC_RELAXED);
    uint64_t share = count < CAPACITY ? (CAPACITY - count) / PARTS : 0, logged = operations->sites[site].logged;
    share = share < MOST_LOGGED ? share : MOST_LOGGED;
    return logged < share ? share - logged : 0;
}

size_t samebits_cpu_room(uint32_t site)
{
    if (!site)
        return 0;
    size_t room = executions[site] < MOST_EXECUTIONS ? room_in_log(site) : 0;
    operations->sites[site].is_cut_short |= !room;
    return room;
}

void samebits_cpu_cut_short(uint32_t site)
{
    if (site)
        operations->sites[site].is_cut_short = true;
}

static bool is_repeat(const sb_cpu_operation *record)
{
    uint64_t hash = record->site;
    for (unsigned i = 0; i < 3; i++) {
        hash = (hash ^ sb_bits_of_double(i ? record->operands[i - 1] : record->result)) * SB_GOLDEN_RATIO;
        hash ^= hash >> 32;
    }
    uint32_t *slot = &recent[hash >> (64 - RECENT_BITS)];
    bool is_there = *slot == (uint32_t)hash;
    *slot = (uint32_t)hash;
    return is_there;
}

bool samebits_cpu_operations(uint32_t site, size_t count, const double *results, const double *first,
                             const double *second)
{
    size_t room = samebits_cpu_room(site);
    if (!room)
        return false;
    // The elements of an array of integers are compared as a multiset, so their repeats matter.
    bool are_counted =
        operations->sites[site].precision == SB_PRECISION_INTEGER && (count > 1 || !first || isnan(*first));
    for (size_t i = 0; i < count && i < room; i++) {
        sb_cpu_operation record = {results[i], {first ? first[i] : NAN, second ? second[i] : NAN}, site};
        uint64_t at =
            !are_counted && is_repeat(&record) ? CAPACITY : __atomic_fetch_add(&operations->count, 1, __ATOMIC_RELAXED);
        if (at < CAPACITY) {
            ((sb_cpu_operation *)operations->records)[at] = record;
            operations->sites[site].logged++;
        }
    }
    // A caller with more than there is room for leaves out the rest.
    executions[site] = count < room ? executions[site] + (uint32_t)count : MOST_EXECUTIONS;
    return samebits_cpu_room(site);
}

bool samebits_cpu_operation(uint32_t site, double result, double first, double second)
{
    return samebits_cpu_operations(site, 1, &result, &first, &second);
}

void samebits_cpu_records(size_t count, const sb_cpu_operation *records)
{
    for (const sb_cpu_operation *each = records; each < records + count; each++)
        samebits_cpu_operation(each->site, each->result, each->operands[0], each->operands[1]);
}

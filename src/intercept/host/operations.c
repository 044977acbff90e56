// Writes the log of the CPU's operations. It keeps each site's earliest, since two programs most often part early, and
// since a float32 value can only be recognised among a few million others.
#include "base/settings.h"
#include "comparison/log.h"
#include "intercept/host/cpu_code.h"

#include <math.h>
#include <pthread.h>

// Once the log is half full, a site gets the smaller share.
enum { CAPACITY = 1 << 23, SHARE = 1 << 19, SMALLER_SHARE = 1 << 14 };

static sb_log *operations;
static pthread_mutex_t sites_lock = PTHREAD_MUTEX_INITIALIZER;

// A child of fork goes on in its parent's log.
__attribute__((constructor)) static void open_log(void)
{
    sb_settings settings;
    if (!sb_settings_import(&settings, NULL) && settings.logs_operations)
        operations = sb_log_create(settings.folder, SB_CPU_LOG, CAPACITY, sizeof(sb_cpu_operation));
}

bool samebits_logs_operations(void)
{
    return operations;
}

uint32_t samebits_cpu_site(const sb_site_description *description)
{
    pthread_mutex_lock(&sites_lock);
    uint32_t site = operations ? sb_log_site(operations, description, NULL) : 0;
    pthread_mutex_unlock(&sites_lock);
    return site;
}

size_t samebits_cpu_room(uint32_t site)
{
    if (!site)
        return 0;
    uint64_t count = __atomic_load_n(&operations->count, __ATOMIC_RELAXED);
    uint64_t share = count < CAPACITY / 2 ? SHARE : count < CAPACITY ? SMALLER_SHARE : 0;
    uint64_t logged = __atomic_load_n(&operations->sites[site].logged, __ATOMIC_RELAXED);
    return logged < share ? share - logged : 0;
}

bool samebits_cpu_operations(uint32_t site, size_t count, const double *results, const double *first,
                             const double *second)
{
    if (!site)
        return false;
    size_t room = samebits_cpu_room(site), taken = count < room ? count : room;
    uint64_t start = __atomic_fetch_add(&operations->count, taken, __ATOMIC_RELAXED);
    sb_cpu_operation *records = (sb_cpu_operation *)operations->records;
    for (size_t i = 0; i < taken && start + i < CAPACITY; i++)
        records[start + i] = (sb_cpu_operation){results[i], {first ? first[i] : NAN, second ? second[i] : NAN}, site};
    __atomic_fetch_add(&operations->sites[site].logged, taken, __ATOMIC_RELAXED);
    bool has_room = samebits_cpu_room(site);
    operations->sites[site].is_cut_short |= !has_room;
    return has_room;
}

bool samebits_cpu_operation(uint32_t site, double result, double first, double second)
{
    return samebits_cpu_operations(site, 1, &result, &first, &second);
}

#include "intercept/host/transfers.h"

#include "intercept/common/host_data.h"
#include "intercept/host/cpu_code.h"

#include <errno.h>

// The command preloads the driver, but a child process may have cleared its environment.
#pragma weak samebits_count_downloads
#pragma weak samebits_holds_undelivered
#pragma weak samebits_note_comparison
#pragma weak samebits_note_output

void sb_check_pair(const sb_pair *pair, bool has_gpu_side)
{
    int reason = errno;
    if (samebits_note_comparison)
        samebits_note_comparison(pair, has_gpu_side);
    errno = reason;
}

uint64_t samebits_download_count(void)
{
    return samebits_count_downloads ? samebits_count_downloads() : 0;
}

bool samebits_has_undelivered(void)
{
    return samebits_holds_undelivered && samebits_holds_undelivered();
}

void samebits_host_pair(const sb_pair *pair)
{
    sb_check_pair(pair, false);
}

void samebits_host_output(const sb_place *place, const void *data, size_t size)
{
    int reason = errno;
    if (samebits_note_output)
        samebits_note_output(place, data, size);
    errno = reason;
}

#include "intercept/driver/host_data.h"

#include "device/host_data.h"
#include "intercept/common/host_data.h"
#include "intercept/driver/passed.h"

static uint64_t download_count;

// The relay knows a module's variables only from its first launch on.
static bool is_on_device(sb_range range)
{
    sb_extent extent = sb_extent_at(range.start);
    return extent.address ? extent.kind < SB_MEMORY_MANAGED : range.must_be_known;
}

void sb_note_copy(const CUDA_MEMCPY3D *copy, sb_place place)
{
    sb_range to = sb_copy_destination(copy), from = sb_copy_source(copy);
    size_t size = copy->WidthInBytes * copy->Height * copy->Depth;
    bool is_upload = is_on_device(to);
    if (!is_upload && is_on_device(from))
        __atomic_fetch_add(&download_count, 1, __ATOMIC_RELAXED);
    if (!size || to.size != size || from.size != size || is_upload == is_on_device(from))
        return;
    sb_host_copy noted = {is_upload ? SB_COPY_UPLOAD : SB_COPY_DOWNLOAD, is_upload ? to.start : from.start,
                          (const void *)(is_upload ? from.start : to.start), size, place};
    noted.is_done = sb_the_driver.settings.on_card;
    noted.type = sb_type_of_host_array(noted.host, place);
    sb_session_note_copy(sb_the_driver.session, &noted);
}

uint64_t samebits_count_downloads(void)
{
    return __atomic_load_n(&download_count, __ATOMIC_RELAXED);
}

bool samebits_holds_undelivered(void)
{
    bool holds = false;
    if (sb_the_driver.session)
        SB_WITH_LOCK (SB_SESSION)
            holds = sb_session_has_undelivered(sb_the_driver.session);
    return holds;
}

void samebits_note_comparison(const sb_pair *pair, bool has_gpu_side)
{
    if (sb_the_driver.session)
        SB_WITH_LOCK (SB_SESSION)
            sb_session_note_comparison(sb_the_driver.session, (sb_host_comparison){pair, has_gpu_side});
}

void samebits_note_output(const sb_place *place, const void *data, size_t size)
{
    if (sb_the_driver.session)
        SB_WITH_LOCK (SB_SESSION)
            sb_session_note_output(sb_the_driver.session, *place, data, size);
}

void samebits_note_staged(uint64_t address, const void *host, size_t size)
{
    SB_WITH_LOCK (SB_SESSION)
        sb_session_note_copy(sb_the_driver.session, &(sb_host_copy){SB_COPY_STAGED, address, host, size});
}

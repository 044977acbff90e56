#include "intercept/driver/gpu_values.h"

#include "intercept/host/native_code.h"

#include <sys/uio.h>
#include <unistd.h>

#pragma weak samebits_gpu_values

static void notify(void *self, const sb_host_event *event)
{
    (void)self;
    const sb_allocation *allocation = event->allocation;
    if (event->kind == SB_HOST_LAUNCH)
        samebits_gpu_values(SB_MOVEMENT_LAUNCH, 0, 0, 0);
    else if ((event->kind == SB_HOST_WRITE || event->kind == SB_HOST_FREE) && sb_host_can_write(allocation))
        samebits_gpu_values(event->kind == SB_HOST_WRITE ? SB_MOVEMENT_WRITE : SB_MOVEMENT_FREE, allocation->address, 0,
                            allocation->size);
}

// A mock card's driver runs below the relay, which has told of everything already.
static bool is_wanted(void)
{
    const sb_settings *settings = &sb_the_driver.settings;
    return samebits_gpu_values && (settings->command == SB_COMMAND_WHY || settings->logs_operations);
}

void sb_show_launches(sb_session *session)
{
    if (is_wanted())
        sb_session_subscribe(session, (sb_host_observer){NULL, notify});
}

// The relay does not know every allocation of a card's, so what seems to be the host's memory may not be. Managed
// memory is left alone, since the device may be using it.
static bool can_read(sb_range range)
{
    char byte;
    struct iovec to = {&byte, 1}, from = {(void *)range.start, 1};
    return sb_residence_of(range) < SB_MANAGED &&
           (!sb_the_driver.settings.on_card || process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1);
}

void sb_show_copy(const CUDA_MEMCPY3D *copy, bool is_done)
{
    sb_range to = sb_copy_destination(copy), from = sb_copy_source(copy);
    if (!is_wanted() || !to.size)
        return;
    sb_residence target = sb_residence_of(to);
    if (target == SB_ON_DEVICE) {
        if (can_read(from))
            samebits_gpu_values(SB_MOVEMENT_UPLOAD, from.start, 0, from.size);
        return;
    }
    // CUDA always waits for a copy to pageable memory.
    bool has_arrived = (is_done || target == SB_PAGEABLE) && can_read(to);
    if (sb_residence_of(from) < SB_ON_DEVICE && has_arrived && to.size == from.size && (is_done || can_read(from)))
        samebits_gpu_values(SB_MOVEMENT_WITHIN_HOST, to.start, from.start, to.size);
    else if (!can_read(from))
        samebits_gpu_values(has_arrived ? SB_MOVEMENT_DOWNLOAD : SB_MOVEMENT_WRITE, to.start, 0, to.size);
}

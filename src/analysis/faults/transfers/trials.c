#include "analysis/faults/transfers/trials.h"

#include <stdlib.h>

enum { MOST_WORK = 1 << 26 }; // of all trials together, as sb_outcome counts it

#define EACH_TRIAL(trial, trials)                                                                                      \
    for (__typeof__(&*(trials)->items) trial = (trials)->items; (trial) < (trials)->items + SB_MOST_TRIALS; (trial)++) \
        if ((trial)->key)

static void discard(sb_trial *trial)
{
    sb_overlay_clear(&trial->overlay);
    free(trial->input.bytes);
    for (unsigned i = 0; i < SB_TRIAL_BUFFERS; i++)
        free(trial->downloads[i].bytes);
    *trial = (sb_trial){0};
}

void sb_trials_clear(sb_trials *trials)
{
    EACH_TRIAL (trial, trials)
        discard(trial);
}

sb_trial *sb_trial_of(sb_trials *trials, uint64_t key)
{
    EACH_TRIAL (trial, trials)
        if (trial->key == key)
            return trial;
    return NULL;
}

void sb_trial_end(sb_trials *trials, uint64_t key)
{
    EACH_TRIAL (trial, trials)
        if (trial->key == key)
            discard(trial);
}

static sb_trial *vacant(sb_trials *trials)
{
    for (sb_trial *trial = trials->items; trial < trials->items + SB_MOST_TRIALS; trial++)
        if (!trial->key)
            return trial;
    return NULL;
}

sb_trial *sb_trial_start(sb_trials *trials, uint64_t key, const sb_suspicion *suspicion)
{
    if (trials->work >= MOST_WORK)
        return NULL;
    sb_trial *trial = vacant(trials);
    if (!trial)
        discard(trial = &trials->items[trials->next++ % SB_MOST_TRIALS]);
    *trial = (sb_trial){key, *suspicion};
    return trial;
}

sb_trial *sb_trial_branch(sb_trials *trials, uint64_t key, const sb_trial *from, sb_memory *memory)
{
    sb_trial *trial = vacant(trials) ? sb_trial_start(trials, key, &from->suspicion) : NULL;
    const sb_allocation *allocation;
    for (uint32_t i = 0; trial && (allocation = sb_memory_at(memory, i)); i++)
        if (sb_overlay_copy(&from->overlay, allocation))
            memcpy(sb_overlay_write(&trial->overlay, allocation), sb_overlay_copy(&from->overlay, allocation),
                   allocation->size);
    return trial;
}

static void keep(sb_trial_buffer *buffer, const uint8_t *bytes, size_t size, unsigned element_size)
{
    *buffer = (sb_trial_buffer){memcpy(sb_need(realloc(buffer->bytes, size)), bytes, size), size, element_size};
}

void sb_trial_keep_input(sb_trial *trial, const uint8_t *bytes, size_t size)
{
    keep(&trial->input, bytes, size, 0);
}

// A launch that fails, or that may change the real heap, ends the trial.
static void follow_launch(sb_trials *trials, sb_trial *trial, const sb_host_event *event)
{
    sb_launch launch = *event->info->launch;
    sb_outcome outcome = {0};
    launch.overlay = &trial->overlay;
    launch.output = NULL;
    launch.work_limit = MOST_WORK - trials->work;
    if (trials->work >= MOST_WORK || launch.program->allocates || event->outcome->error.status ||
        event->outcome->next_block < sb_volume(launch.grid) || sb_run(&launch, &outcome))
        discard(trial);
    trials->work += outcome.work;
}

static void follow_transfer(sb_trial *trial, const sb_transfer *transfer)
{
    const uint8_t *source = transfer->from ? sb_overlay_copy(&trial->overlay, transfer->from) : NULL;
    if (source || sb_overlay_copy(&trial->overlay, transfer->to))
        memmove(sb_overlay_write(&trial->overlay, transfer->to) + transfer->to_offset,
                source ? source + transfer->from_offset : transfer->to->bytes + transfer->to_offset, transfer->size);
}

void sb_trials_download(sb_trials *trials, const sb_allocation *allocation, const sb_host_copy *copy,
                        unsigned element_size)
{
    size_t offset = copy->address - allocation->address, size = copy->size;
    EACH_TRIAL (trial, trials) {
        const uint8_t *bytes = sb_overlay_copy(&trial->overlay, allocation);
        if (bytes && size <= allocation->size - offset && memcmp(bytes + offset, allocation->bytes + offset, size) != 0)
            keep(&trial->downloads[trial->download_count++ % SB_TRIAL_BUFFERS], bytes + offset, size, element_size);
    }
}

void sb_trials_notify(sb_trials *trials, const sb_host_event *event)
{
    if (event->kind == SB_HOST_LAUNCH || event->kind == SB_HOST_LAUNCH_END)
        trials->is_launching = event->kind == SB_HOST_LAUNCH;
    EACH_TRIAL (trial, trials) {
        if (event->kind == SB_HOST_WRITE) // the trial runs after the real launch, but from the memory before it
            sb_overlay_write(&trial->overlay, event->allocation);
        else if (event->kind == SB_HOST_LAUNCH_END)
            follow_launch(trials, trial, event);
        else if (event->kind == SB_HOST_TRANSFER && event->transfer->to)
            follow_transfer(trial, event->transfer);
        else if (event->kind == SB_HOST_FREE || (event->kind == SB_HOST_UNOBSERVED_WRITE && !trials->is_launching))
            sb_overlay_drop(&trial->overlay, event->allocation);
    }
}

// If the host's array held the CPU result already, the CPU code has worked in place, and the kernels have added
// nothing.
static bool gives(const sb_trial *trial, const sb_trial_buffer *download, const sb_mismatch *mismatch)
{
    size_t offset;
    return download->bytes &&
           sb_buffer_holds(mismatch, download->bytes, download->size, download->element_size, &offset) &&
           !sb_buffer_holds(mismatch, trial->input.bytes, trial->input.size, download->element_size, &offset);
}

const sb_trial *sb_trial_giving(const sb_trials *trials, const sb_mismatch *mismatch)
{
    const sb_trial *found = NULL;
    EACH_TRIAL (trial, trials)
        for (unsigned i = 0; i < SB_TRIAL_BUFFERS; i++)
            if ((!found || found->key < trial->key) && gives(trial, &trial->downloads[i], mismatch))
                found = trial;
    return found;
}

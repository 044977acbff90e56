#include "analysis/faults/launches/probe.h"

#include "base/hash.h"

// Threads added to a block index past the end of its shared memory, so they are given more of it.
enum { SHARED_BYTES_A_THREAD = 16, MOST_EXTRA_SHARED = 1 << 20 };

static sb_probed_thread *note_step(sb_probe *probe, const sb_warp *warp, unsigned lane, const sb_step *step)
{
    sb_probed_thread *thread = &probe->threads[sb_thread_of(warp, lane)];
    thread->passes |= probe->guarded && probe->guarded[step->index];
    thread->writes |= step->form.op != SB_OP_LD;
    probe->writes_global |= step->form.op != SB_OP_LD;
    return thread;
}

static bool is_in_view(const sb_launch_info *info, const sb_allocation *allocation, uint64_t offset)
{
    const sb_array_view *array = sb_array_at(info, allocation, allocation->address + offset);
    return !array || !array->dimensions || sb_array_holds(array, allocation->address + offset);
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_probe *probe = self;
    bool writes = access->kind != SB_ACCESS_LOAD;
    probe->writes_shared |= writes && access->space == SB_MOD_SHARED;
    if (access->space != SB_MOD_GLOBAL)
        return;
    const sb_allocation *allocation = access->allocation;
    const sb_visit *visit = sb_latest_visit(probe->coverage, allocation);
    const sb_content *content = sb_content_of(probe->contents, allocation);
    SB_EACH_LANE (lane, access->lanes) {
        sb_probed_thread *thread = note_step(probe, warp, lane, access->step);
        uint64_t offset = access->offsets[lane];
        thread->trace = sb_mix(sb_mix(thread->trace, access->step->index + 1), offset);
        if (!visit || (writes && !visit->writes))
            continue;
        if (sb_visit_reaches(visit, offset, writes)) {
            thread->repeats |= access->kind == SB_ACCESS_STORE;
            continue;
        }
        bool is_unwritten = !writes && !sb_content_has(content, offset);
        // The later parts of a vector may be a struct's padding.
        thread->invalid_accesses |= !is_in_view(probe->checker->info, allocation, offset) ||
                                    (is_unwritten && !visit->writes && !access->step->part);
        if (is_unwritten || (!writes && thread->load.step) ||
            sb_is_done_earlier(probe->coverage, allocation, offset, writes)) {
            thread->repeats |= access->kind == SB_ACCESS_STORE;
            continue;
        }
        *(writes ? &thread->store : &thread->load) = (sb_missed){allocation, access->step, offset, access->size};
    }
}

static void on_invalid_access(void *self, const sb_warp *warp, const sb_invalid_access *invalid_access)
{
    if (invalid_access->space != SB_MOD_GLOBAL)
        return;
    sb_probed_thread *thread = note_step(self, warp, invalid_access->lane, invalid_access->step);
    thread->invalid_accesses = true;
    thread->underruns |= invalid_access->nearest && invalid_access->address < invalid_access->nearest->address;
}

// The engine begins a second block only when the first waits for others.
static void on_block(void *self, uint64_t block, uint32_t block_resident)
{
    (void)block, (void)block_resident;
    sb_probe *probe = self;
    if (probe->has_begun)
        sb_raise(SB_INTERRUPTED, "the block waits for another");
    probe->has_begun = true;
}

static uint32_t extra_shared(sb_dimensions block, sb_dimensions shift)
{
    uint64_t threads = sb_volume((sb_dimensions){block.x + shift.x, block.y + shift.y, block.z + shift.z});
    uint64_t bytes = (threads - sb_volume(block)) * SHARED_BYTES_A_THREAD;
    return bytes < MOST_EXTRA_SHARED ? (uint32_t)bytes : MOST_EXTRA_SHARED;
}

sb_result_code sb_probe_run(sb_probe *probe, sb_dimensions block, sb_dimensions thread_shift)
{
    sb_observer observer = {
        .self = probe, .block_begin = on_block, .access = on_access, .invalid_access = on_invalid_access};
    probe->launch.block_shift = block;
    probe->launch.thread_shift = thread_shift;
    sb_launch launch = probe->launch;
    launch.overlay = &probe->overlay;
    launch.block_count = 1;
    launch.dynamic_shared += extra_shared(launch.block, thread_shift);
    launch.progress = NULL;

    probe->thread_count = (uint32_t)sb_volume(launch.block);
    if (!probe->threads)
        probe->threads = SB_NEW(&probe->checker->arena, sb_probed_thread, probe->thread_count);
    memset(probe->threads, 0, probe->thread_count * sizeof *probe->threads);
    probe->has_begun = probe->writes_global = probe->writes_shared = false;
    sb_result_code status = sb_run_again(launch, &observer);
    for (sb_probed_thread *thread = probe->threads; thread < probe->threads + probe->thread_count; thread++) {
        thread->invalid_accesses |= status != SB_SUCCESS;
        if (thread->invalid_accesses)
            thread->load.step = thread->store.step = NULL;
    }
    return status;
}

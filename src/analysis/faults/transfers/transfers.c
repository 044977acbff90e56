#include "analysis/faults/transfers/transfers.h"

#include "analysis/faults/transfers/evidence.h"
#include "analysis/faults/transfers/stale.h"

// An array that a launch has read or written.
typedef struct sb_touch {
    const sb_allocation *allocation;
    uint64_t address;
    const sb_step *store; // NULL for a read
    bool is_anywhere;     // in the allocation
} sb_touch;

// A step nearly always reaches the same array, so only its first access is kept.
typedef struct recorder {
    sb_observer observer;
    sb_touch *by_step;
    uint32_t step_count;
} recorder;

typedef struct check {
    sb_transfers transfers;
    recorder *recorder; // NULL unless the launch now running is checked
} check;

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    (void)warp;
    sb_touch *touch = &((recorder *)self)->by_step[access->step->index];
    if (!touch->allocation && access->space == SB_MOD_GLOBAL)
        *touch =
            (sb_touch){access->allocation, access->allocation->address + access->offsets[sb_first_lane(access->lanes)],
                       access->kind == SB_ACCESS_LOAD ? NULL : access->step};
}

static void merge_fork(void *self, void *fork)
{
    recorder *whole = self;
    for (uint32_t i = 0; i < whole->step_count; i++)
        if (!whole->by_step[i].allocation)
            whole->by_step[i] = ((const recorder *)fork)->by_step[i];
}

static sb_observer *fork_recorder(void *self, sb_arena *arena)
{
    uint32_t count = ((const recorder *)self)->step_count;
    recorder *fork = SB_NEW(arena, recorder, 1);
    *fork = (recorder){
        {fork, .access = on_access, .fork = fork_recorder, .merge = merge_fork}, SB_NEW(arena, sb_touch, count), count};
    return &fork->observer;
}

static sb_observer *begin(void *self, sb_checker *checker)
{
    check *state = self;
    recorder blank = {.step_count = checker->info->launch->program->step_count};
    sb_observer *observer = fork_recorder(&blank, &state->transfers.launch_arena);
    state->recorder = checker->info->is_trusted ? NULL : observer->self;
    return observer;
}

// What the launch's parameters point to. For a launch that was not observed, that is all that is known of its reads.
static void note_given(sb_transfers *transfers, const sb_launch_info *info)
{
    const sb_allocation *allocation;
    for (size_t next = 0; (allocation = sb_next_argument(info->launch, &next));)
        SB_PUSH(&transfers->launch_arena, transfers->touches, (sb_touch){allocation, allocation->address});
    for (size_t i = 0; i < info->array_count; i++)
        if ((allocation = sb_memory_find(info->launch->memory, info->arrays[i].address)))
            SB_PUSH(&transfers->launch_arena, transfers->touches, (sb_touch){allocation, info->arrays[i].address});
}

static void note_read(sb_transfers *transfers, uint64_t address, size_t size)
{
    sb_results_read(&transfers->results, address, size);
    sb_evidence_used(transfers, address, size, false);
}

static void note_written(sb_transfers *transfers, const sb_launch_info *info, const sb_touch *touch)
{
    const sb_allocation *allocation = touch->allocation;
    if (!allocation || !touch->store || !allocation->bytes || allocation->kind > SB_MEMORY_VARIABLE)
        return;
    if (!touch->is_anywhere || !allocation->part_count) {
        sb_results_write(&transfers->results, transfers->checker, info, allocation, touch->address, touch->store);
        return;
    }
    for (uint32_t i = 0; i < allocation->part_count; i++)
        sb_results_write(&transfers->results, transfers->checker, info, allocation, allocation->parts[i].address,
                         touch->store);
}

static void end_launch(check *state, const sb_host_event *event)
{
    sb_transfers *transfers = &state->transfers;
    const sb_touch *observed = state->recorder ? state->recorder->by_step : NULL;
    uint32_t count = observed ? state->recorder->step_count : 0;
    for (uint32_t i = 0; i < count; i++)
        if (observed[i].allocation && !observed[i].store)
            note_read(transfers, observed[i].address, 1);
    SB_EACH (touch, transfers->touches)
        if (!observed && !touch->store)
            note_read(transfers, touch->address, 1);
    for (uint32_t i = 0; i < count; i++)
        note_written(transfers, event->info, &observed[i]);
    SB_EACH (touch, transfers->touches)
        if (!observed || !touch->allocation->part_count)
            note_written(transfers, event->info, touch);
}

// Beside a card, some launches are not replayed, and those may have read anything.
static void catch_up(sb_transfers *transfers, uint64_t launches)
{
    if (launches != transfers->launches) {
        note_read(transfers, 0, SIZE_MAX);
        sb_trials_clear(&transfers->trials);
    }
    transfers->launches = launches;
}

static void start_launch(check *state, const sb_launch_info *info)
{
    sb_transfers *transfers = &state->transfers;
    sb_arena_free(&transfers->launch_arena);
    transfers->touches = (__typeof__(transfers->touches)){0};
    state->recorder = NULL;
    catch_up(transfers, info->number - 1);
    transfers->launches++;
    note_given(transfers, info);
    SB_EACH (touch, transfers->touches)
        sb_try_host_changes(transfers, info, touch->allocation);
    // A module's variables are reached without a parameter.
    SB_EACH_MAPPING_BACKWARDS (mapping, &transfers->mappings) {
        const sb_allocation *allocation =
            mapping->is_over ? NULL : sb_memory_find(info->launch->memory, mapping->address);
        if (allocation && allocation->kind == SB_MEMORY_VARIABLE)
            sb_try_host_changes(transfers, info, allocation);
    }
}

static void note_sent(sb_transfers *transfers, uint64_t address, size_t size, sb_place place)
{
    sb_results_send(&transfers->results, address, size, place);
    sb_evidence_used(transfers, address, size, true);
}

static void on_copy(sb_transfers *transfers, const sb_host_event *event)
{
    const sb_host_copy *copy = event->copy;
    const sb_result *result = sb_result_at(&transfers->results, copy->address);
    transfers->is_explaining = true;
    sb_mapping *mapping = sb_mappings_note(&transfers->mappings, copy, event->allocation, event->launches);
    if (copy->kind == SB_COPY_UPLOAD)
        sb_results_end(&transfers->results, copy->address, copy->size, true);
    if (copy->kind != SB_COPY_DOWNLOAD)
        return;
    if (mapping)
        mapping->is_of_input = !result || result->is_read;
    if (result && event->allocation)
        sb_trials_download(&transfers->trials, event->allocation, copy, result->element_size);
    note_sent(transfers, copy->address, copy->size, copy->place);
}

static void on_transfer(sb_transfers *transfers, const sb_transfer *transfer)
{
    if (transfer->to)
        sb_results_end(&transfers->results, transfer->to->address + transfer->to_offset, transfer->size, false);
    if (transfer->to && transfer->from) {
        sb_try_whole_copy(transfers, transfer);
        sb_results_copy(&transfers->results, transfer);
    } else if (transfer->from) {
        note_sent(transfers, transfer->from->address + transfer->from_offset, transfer->size, transfer->place);
    }
}

static void notify(void *self, const sb_host_event *event)
{
    check *state = self;
    sb_transfers *transfers = &state->transfers;
    const sb_allocation *allocation = event->allocation;
    sb_trials_notify(&transfers->trials, event);
    switch (event->kind) {
    case SB_HOST_LAUNCH: start_launch(state, event->info); break;
    case SB_HOST_WRITE:
        SB_PUSH(&transfers->launch_arena, transfers->touches,
                (sb_touch){allocation, allocation->address, event->step, true});
        break;
    case SB_HOST_LAUNCH_END: end_launch(state, event); break;
    case SB_HOST_COPY: on_copy(transfers, event); break;
    case SB_HOST_TRANSFER: on_transfer(transfers, event->transfer); break;
    case SB_HOST_FREE:
        sb_results_end(&transfers->results, allocation->address, allocation->size, true);
        sb_mappings_end(&transfers->mappings, allocation);
        break;
    case SB_HOST_COMPARISON:
    case SB_HOST_OUTPUT:
        catch_up(transfers, event->launches);
        if (!transfers->checker->has_skipped)
            sb_weigh_evidence(transfers, event);
        break;
    default: break;
    }
}

bool sb_has_undelivered(const sb_checker *checker)
{
    const sb_transfers *transfers = sb_check_state(checker, &sb_transfer_check);
    SB_EACH (result, transfers->results.list)
        if (sb_may_be_missed(result))
            return true;
    return false;
}

static void open_check(void *self, sb_checker *checker)
{
    ((sb_transfers *)self)->checker = checker;
}

static void close_check(void *self)
{
    sb_transfers *transfers = self;
    sb_mappings_clear(&transfers->mappings);
    sb_results_clear(&transfers->results);
    sb_trials_clear(&transfers->trials);
    sb_arena_free(&transfers->arena);
    sb_arena_free(&transfers->launch_arena);
}

const sb_check sb_transfer_check = {sizeof(check), open_check, close_check, notify, begin};

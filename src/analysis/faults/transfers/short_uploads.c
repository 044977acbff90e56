// Finds an upload whose size lacks a factor, such as the size of an element, from the kernel that then reads the rest.
// A short upload into memory that something else has written is left to a trial (see stale.c).
#include "analysis/common/host_data.h"
#include "analysis/faults/unwritten/contents.h"

enum { MOST_UPLOADS = 16 };

typedef struct upload {
    uint64_t address; // 0 if the entry is free
    size_t size, whole;
    sb_place place;
    // Of the first launch that reads past it.
    const char *kernel;
    uint64_t launch_number;
    sb_place read_at;
    sb_name array;
} upload;

enum { READS_COPIED = 1, READS_REST = 2 };

typedef struct sb_short_uploads {
    sb_observer observer;
    sb_checker *checker;
    upload uploads[MOST_UPLOADS];
    unsigned next;
    uint8_t *reads; // by step, and then by upload
    size_t read_count;
} sb_short_uploads;

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    (void)warp;
    const sb_short_uploads *state = self;
    for (unsigned i = 0; access->space == SB_MOD_GLOBAL && access->kind == SB_ACCESS_LOAD && i < MOST_UPLOADS; i++)
        if (state->uploads[i].address == access->allocation->address)
            SB_EACH_LANE (lane, access->lanes)
                state->reads[access->step->index * MOST_UPLOADS + i] |=
                    access->offsets[lane] < state->uploads[i].size ? READS_COPIED : READS_REST;
}

static sb_observer *fork_check(void *self, sb_arena *arena)
{
    sb_short_uploads *fork = SB_NEW(arena, sb_short_uploads, 1);
    *fork = *(const sb_short_uploads *)self;
    fork->observer.self = fork;
    fork->reads = SB_NEW(arena, uint8_t, fork->read_count);
    return &fork->observer;
}

static void merge_fork(void *self, void *fork)
{
    const sb_short_uploads *state = self;
    for (size_t i = 0; i < state->read_count; i++)
        state->reads[i] |= ((const sb_short_uploads *)fork)->reads[i];
}

// Keeps the uploads that are all that their allocation holds.
static sb_observer *begin(void *self, sb_checker *checker)
{
    sb_short_uploads *state = self;
    sb_contents *contents = sb_check_state(checker, &sb_contents_check);
    bool any = false;
    for (upload *each = state->uploads; each < state->uploads + MOST_UPLOADS; each++) {
        if (!each->address || each->kernel)
            continue;
        const sb_allocation *allocation = sb_memory_find(checker->info->launch->memory, each->address);
        if (!allocation)
            continue; // beside a card, until a launch can reach it
        each->whole = allocation->size;
        if (allocation->address != each->address || each->whole % each->size || each->whole == each->size ||
            allocation->part_count || sb_content_of(contents, allocation)->undefined != each->whole - each->size)
            each->address = 0;
        any |= each->address;
    }
    state->read_count = any ? (size_t)checker->info->launch->program->step_count * MOST_UPLOADS : 0;
    state->reads = SB_NEW(&checker->arena, uint8_t, state->read_count);
    state->observer = (sb_observer){state, .access = any ? on_access : NULL, .fork = fork_check, .merge = merge_fork};
    return &state->observer;
}

// One line must read both parts. An array with a second half for other things is read by two.
static void conclude(void *self, const sb_outcome *outcome)
{
    (void)outcome;
    sb_short_uploads *state = self;
    const sb_launch_info *info = state->checker->info;
    for (size_t i = 0; i < state->read_count; i++) {
        upload *each = &state->uploads[i % MOST_UPLOADS];
        if (!(state->reads[i] & READS_REST) || each->kernel)
            continue;
        sb_place place = sb_place_of_step(info, &info->launch->program->steps[i / MOST_UPLOADS]);
        for (size_t j = i % MOST_UPLOADS; j < state->read_count && !each->kernel; j += MOST_UPLOADS) {
            if (!(state->reads[j] & READS_COPIED) ||
                !sb_is_same_place(place, sb_place_of_step(info, &info->launch->program->steps[j / MOST_UPLOADS])))
                continue;
            each->kernel = sb_intern(state->checker->strings, info->kernel);
            each->launch_number = info->number;
            each->read_at = place;
            each->array = sb_name_array(info, sb_memory_find(info->launch->memory, each->address), each->address);
        }
    }
}

static void report(sb_report *to, const upload *found)
{
    char message[256], explanation[512];
    SB_FORMAT(message, "this uploads only part of %s", sb_quoted_name(found->array).text);
    SB_FORMAT(explanation,
              "It copies %zu bytes, and the array has %zu times as many. The kernel goes on to read the rest, at %s, "
              "which nothing has written.",
              found->size, found->whole / found->size, sb_name_place(found->read_at).text);
    sb_finding finding = {SB_CAUSE_TRANSFER,
                          SB_REMEDY_COPY_WHOLE,
                          found->kernel,
                          found->place.file ? found->place : found->read_at,
                          .message = message,
                          .explanation = explanation,
                          .array = sb_proper_name(&found->array),
                          .weight = sb_fault_weight(SB_CAUSE_TRANSFER, found->launch_number)};
    sb_add_line(&finding, found->read_at);
    sb_report_add(to, &finding);
}

// The fault is reported once the unwritten values are found to matter.
static void notify(void *self, const sb_host_event *event)
{
    sb_short_uploads *state = self;
    const sb_host_copy *copy = event->kind == SB_HOST_COPY && event->copy->kind == SB_COPY_UPLOAD ? event->copy : NULL;
    for (upload *each = state->uploads; each < state->uploads + MOST_UPLOADS; each++) {
        if (each->kernel && sb_report_has(state->checker->report, SB_CAUSE_UNINITIALIZED, each->kernel)) {
            report(state->checker->report, each);
            *each = (upload){0};
        } else if (copy && !each->kernel && each->address == copy->address) {
            *each = (upload){0};
        }
    }
    if (copy && (!event->allocation || copy->size < event->allocation->size))
        state->uploads[state->next++ % MOST_UPLOADS] = (upload){copy->address, copy->size, .place = copy->place};
}

static void open_check(void *self, sb_checker *checker)
{
    ((sb_short_uploads *)self)->checker = checker;
}

const sb_check sb_short_upload_check = {sizeof(sb_short_uploads), open_check, .notify = notify, .begin = begin,
                                        .conclude = conclude};

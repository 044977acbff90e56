#include "analysis/faults/launches/shapes.h"

#include "analysis/faults/races/races.h"
#include "base/hash.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SPARE_WORK = 1 << 16,   // that one probe may take, beyond the whole launch's
    SAMPLED_WORK = 1 << 24, // the same, where the whole launch's is not known
};

typedef struct sb_suspect {
    struct sb_suspect *next;
    const char *kernel;
    uint64_t launch_number;
    sb_place place, accessed_at;
    sb_remedy remedy;
    char message[128], size[512], example[768];
    sb_name array, element;
    uint64_t example_offset;
    uint32_t element_size;

    sb_allocation allocation; // a copy
    uint64_t start, middle;   // of what the launch did there
    bool writes, is_offset;
    bool is_warm_up;   // a lone thread, as programs launch to have a kernel compiled
    bool is_repeated;  // the same kernel has since done the same part again
    bool is_consumed;  // a later launch has read a missed element
    bool is_cut_round; // the host has fetched from the array, but no missed element
    uint32_t count;
    uint64_t offsets[]; // the sample of missed elements, less those done since
} suspect;

typedef enum verdict { OPEN, ACQUITTED, GUILTY } verdict;

static void report(sb_shapes *shapes, const suspect *guilty)
{
    char explanation[1536];
    sb_name element = guilty->element;
    if (guilty->offsets[0] == guilty->example_offset) {
        (void)snprintf(explanation, sizeof explanation, "%s %s", guilty->size, guilty->example);
    } else {
        const sb_allocation *allocation = &guilty->allocation;
        element = sb_name_element(NULL, allocation, allocation->address + guilty->offsets[0], guilty->element_size);
        (void)snprintf(explanation, sizeof explanation, "%s Later launches do some of the rest, but none %s %s.",
                       guilty->size, guilty->writes ? "writes" : "reads", element.text);
    }
    sb_finding finding = {.cause = SB_CAUSE_LAUNCH,
                          .remedy = guilty->remedy,
                          .kernel = guilty->kernel,
                          .place = guilty->place.file ? guilty->place : guilty->accessed_at,
                          .related = guilty->place,
                          .message = guilty->message,
                          .explanation = explanation,
                          .array = sb_proper_name(&guilty->array),
                          .element = element.text,
                          .weight = sb_fault_weight(SB_CAUSE_LAUNCH, guilty->launch_number)};
    sb_add_line(&finding, guilty->accessed_at);
    sb_report_add(shapes->watch->report, &finding);
}

static void judge_all(sb_shapes *shapes, verdict (*judge)(suspect *, const sb_shapes *, const void *),
                      const void *event)
{
    for (suspect **link = &shapes->suspects, *each; (each = *link);) {
        verdict found = judge(each, shapes, event);
        if (found == OPEN) {
            link = &each->next;
            continue;
        }
        if (found == GUILTY)
            report(shapes, each);
        *link = each->next;
        free(each);
    }
}

static bool concerns(const suspect *each, const sb_allocation *allocation)
{
    return allocation && allocation->serial == each->allocation.serial;
}

// A kernel that also goes over the suspect's own part has a job of its own, and does not finish the suspect's.
static verdict judge_launch(suspect *each, const sb_shapes *shapes, const void *kernel)
{
    const sb_launch *launch = shapes->watch->info->launch;
    if (each->is_warm_up && each->kernel == kernel && sb_volume(launch->grid) * sb_volume(launch->block) > 1)
        return ACQUITTED;
    const sb_visit *visit = sb_latest_visit(&shapes->coverage, &each->allocation);
    if (!visit)
        return OPEN;
    each->is_repeated |= each->kernel == kernel && visit->start == each->start;
    bool may_finish = each->kernel == kernel || !sb_visit_reaches(visit, each->middle, each->writes);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < each->count; i++) {
        if (may_finish && sb_visit_reaches(visit, each->offsets[i], each->writes))
            continue;
        each->is_consumed |= each->writes && sb_visit_reaches(visit, each->offsets[i], false);
        each->offsets[kept++] = each->offsets[i];
    }
    each->count = kept;
    return kept ? OPEN : ACQUITTED;
}

static uint32_t count_within(const suspect *each, uint64_t start, uint64_t size)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < each->count; i++)
        count += each->offsets[i] - start < size;
    return count;
}

static verdict judge_transfer(suspect *each, const sb_shapes *shapes, const void *event)
{
    (void)shapes;
    const sb_transfer *transfer = event;
    if (each->writes && concerns(each, transfer->to) && each->middle - transfer->to_offset >= transfer->size &&
        count_within(each, transfer->to_offset, transfer->size) == each->count)
        return ACQUITTED;
    if (concerns(each, transfer->from) && each->writes) {
        each->is_cut_round = true;
        each->is_consumed |= count_within(each, transfer->from_offset, transfer->size) > 0;
    }
    // The program may check its result and abort, so the verdict cannot wait for its end. But one that works in pieces
    // may fetch each before it launches the next.
    bool is_fetch = transfer->from && (!transfer->to || sb_host_can_write(transfer->to));
    return is_fetch && !each->is_offset && !each->is_warm_up && (each->is_consumed || !each->writes) ? GUILTY : OPEN;
}

// `allocation` is being freed, or is NULL as the process ends.
static verdict judge_closing(suspect *each, const sb_shapes *shapes, const void *allocation)
{
    (void)shapes;
    if (allocation && (!concerns(each, allocation) || each->is_warm_up))
        return OPEN;
    return each->is_cut_round && !each->is_consumed && !sb_host_can_write(&each->allocation) ? ACQUITTED : GUILTY;
}

// The unwatched blocks of a launch go on as the watched ones do, so only a job in pieces can have been finished there.
static verdict judge_unobserved(suspect *each, const sb_shapes *shapes, const void *allocation)
{
    bool may_finish = (concerns(each, allocation) || !each->writes) && (each->is_offset || !shapes->watch->info);
    return may_finish && !each->is_repeated ? ACQUITTED : OPEN;
}

// Some of the program's work has not run, and it may have been what the suspect lacks.
static verdict judge_interruption(suspect *each, const sb_shapes *shapes, const void *event)
{
    (void)shapes, (void)event;
    return each->is_repeated || (each->is_consumed && !each->is_offset) ? OPEN : ACQUITTED;
}

static void notify(void *self, const sb_host_event *event)
{
    sb_shapes *shapes = self;
    switch (event->kind) {
    case SB_HOST_TRANSFER:
        sb_coverage_transfer(&shapes->coverage, event->transfer);
        judge_all(shapes, judge_transfer, event->transfer);
        break;
    case SB_HOST_UNOBSERVED_WRITE:
        shapes->has_unobserved_launch |= !shapes->watch->info;
        judge_all(shapes, judge_unobserved, event->allocation);
        break;
    case SB_HOST_FREE:
    case SB_HOST_EXIT: judge_all(shapes, judge_closing, event->allocation); break;
    case SB_HOST_STOPPED:
    case SB_HOST_SKIPPED: judge_all(shapes, judge_interruption, NULL); break;
    default: break;
    }
}

// "thread 64", or "thread (0, 3) of block (7, 0)"
static sb_name name_missing_thread(sb_launch launch, const sb_shortage *shortage)
{
    sb_dimensions *shape = shortage->lacks_threads ? &launch.block : &launch.grid;
    *(shortage->axis == 0 ? &shape->x : shortage->axis == 1 ? &shape->y : &shape->z) = (uint32_t)shortage->needed;
    sb_dimensions block = shortage->block, thread = shortage->thread;
    return sb_name_thread(&launch, block.x + launch.grid.x * (block.y + (uint64_t)launch.grid.y * block.z),
                          thread.x + launch.block.x * (thread.y + launch.block.y * thread.z));
}

static void describe(suspect *made, const sb_launch_info *info, const sb_shortage *shortage)
{
    const sb_launch *launch = info->launch;
    const sb_missed *example = &shortage->example;
    uint64_t address = example->allocation->address + example->offset;
    made->array = sb_name_array(info, example->allocation, address);
    made->element = sb_name_element(info, example->allocation, address, example->size);
    made->example_offset = example->offset;
    made->element_size = example->size;
    char axis = "xyz"[shortage->axis];
    bool is_flat =
        shortage->axis && sb_along(launch->grid, shortage->axis) == 1 && sb_along(launch->block, shortage->axis) == 1;
    made->remedy = is_flat ? SB_REMEDY_LAUNCH_SHAPE : SB_REMEDY_MORE_BLOCKS;
    if (is_flat)
        (void)snprintf(made->message, sizeof made->message,
                       "the kernel takes a %c index, but this launch has no %c extent", axis, axis);
    else
        (void)snprintf(made->message, sizeof made->message, "this launch has too few threads in %c for the work", axis);
    (void)snprintf(made->size, sizeof made->size,
                   "It has %s block%s of %s thread%s, but the kernel has work for %" PRIu64 " %s in %c.",
                   sb_name_shape(launch->grid).text, sb_plural(sb_volume(launch->grid)),
                   sb_name_shape(launch->block).text, sb_plural(sb_volume(launch->block)), shortage->needed,
                   shortage->lacks_threads ? "threads" : "blocks", axis);
    (void)snprintf(made->example, sizeof made->example,
                   "For example, %s would pass the kernel's tests and %s %s at %s. No loop or other launch does that.",
                   name_missing_thread(*launch, shortage).text, shortage->writes ? "write" : "read", made->element.text,
                   sb_name_place(made->accessed_at).text);
}

static void accuse(sb_shapes *shapes, const char *kernel, const sb_shortage *shortage)
{
    sb_watch *watch = shapes->watch;
    const sb_launch_info *info = watch->info;
    const sb_visit *done = sb_latest_visit(&shapes->coverage, shortage->example.allocation);
    suspect head = {.next = shapes->suspects,
                    .kernel = kernel,
                    .launch_number = info->number,
                    .place = sb_keep_place(watch->texts, info->place),
                    .accessed_at = sb_keep_place(watch->texts, sb_place_of_step(info, shortage->example.step)),
                    .allocation = *shortage->example.allocation,
                    .start = done->start,
                    .middle = done->middle,
                    .writes = shortage->writes,
                    .is_offset = shortage->is_offset,
                    .is_warm_up = sb_volume(info->launch->grid) * sb_volume(info->launch->block) == 1,
                    .count = shortage->offsets.count};
    describe(&head, info, shortage);
    size_t bytes = head.count * sizeof *head.offsets;
    shapes->suspects = sb_need(malloc(sizeof head + bytes));
    *shapes->suspects = head;
    memcpy(shapes->suspects->offsets, shortage->offsets.items, bytes);
}

static bool is_suspected(const sb_shapes *shapes, const char *kernel)
{
    for (const suspect *each = shapes->suspects; each; each = each->next)
        if (each->kernel == kernel && sb_latest_visit(&shapes->coverage, &each->allocation))
            return true;
    return false;
}

// Whether the launch wrote all of the allocation; or read all, if it wrote none.
static bool is_covered(const sb_footprint *footprint)
{
    const sb_spans *stores = &footprint->spans[SB_ACCESS_STORE];
    return footprint->touched == footprint->allocation->size &&
           (!stores->count || stores->items->end - stores->items->start == footprint->touched);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * SB_GOLDEN_RATIO;
    return hash ^ hash >> 32;
}

// A launch that repeats another can differ only by a bound that it reads from memory, so it is examined ever more
// rarely.
static bool is_worth_examining(sb_shapes *shapes, const sb_footprint *footprints, size_t count)
{
    const sb_launch *launch = shapes->watch->info->launch;
    const sb_function *kernel = launch->program->kernel;
    uint64_t hash = sb_hash(SB_EMPTY_HASH, kernel->name, strlen(kernel->name));
    bool covers_all = true;
    for (const sb_footprint *next = footprints; next < footprints + count; next++) {
        covers_all &= is_covered(next);
        hash = mix(mix(hash, next->allocation->serial), next->touched);
    }
    if (covers_all)
        return false;
    for (unsigned axis = 0; axis < 3; axis++)
        hash = mix(mix(hash, sb_along(launch->grid, axis)), sb_along(launch->block, axis));
    // The host's addresses change from run to run, so the parameters must not decide which launch another displaces.
    __typeof__(&shapes->launches[0]) known = &shapes->launches[hash % SB_REMEMBERED_LAUNCHES];
    hash = sb_hash(hash, launch->parameters, sb_parameter_offset(kernel, kernel->parameters.count));
    known->count = known->hash == hash ? known->count + 1 : 1;
    known->hash = hash;
    return (known->count & (known->count - 1)) == 0;
}

static bool examine(sb_shapes *shapes, const char *kernel, uint64_t work)
{
    const sb_launch *launch = shapes->watch->info->launch;
    sb_probe probe = {shapes->watch, &shapes->coverage, sb_check_state(shapes->watch, &sb_contents_check), *launch};
    probe.launch.work_limit = work + (shapes->leading_blocks < sb_volume(launch->grid) ? SAMPLED_WORK : SPARE_WORK);
    sb_shortage shortage;
    if (!sb_find_shortage(&probe, shapes->leading_blocks, &shortage) ||
        (shapes->has_unobserved_launch && sb_has_moved(&shapes->coverage, shortage.example.allocation)))
        return false;
    accuse(shapes, kernel, &shortage);
    return true;
}

// The blocks of a cooperative launch need each other, and OpenACC's and OpenMP's runtime chooses the shape itself.
static bool is_shaped_by_user(const sb_launch_info *info)
{
    return !info->launch->grid_workspace && !info->launch->program->kernel->openmp_stack &&
           !(info->array_count && info->arrays->is_fortran);
}

static void on_block(void *self, uint64_t block, uint32_t block_resident)
{
    (void)block_resident;
    sb_shapes *shapes = self;
    shapes->leading_blocks += block == shapes->leading_blocks;
}

static sb_observer *begin(void *self, sb_watch *watch)
{
    (void)watch;
    sb_shapes *shapes = self;
    shapes->observer = (sb_observer){.self = shapes, .block_begin = on_block};
    shapes->leading_blocks = 0;
    return &shapes->observer;
}

static void conclude(void *self, const sb_outcome *outcome)
{
    sb_shapes *shapes = self;
    sb_watch *watch = shapes->watch;
    sb_races *races = sb_check_state(watch, &sb_race_check);
    const sb_footprint *footprints = sb_marks_footprints(&races->marks);
    size_t count = races->marks.regions.count;
    bool has_all_accesses = !watch->has_skipped && !races->marks.overflowed && !races->ordering.exhausted;
    const char *kernel = sb_keep_text(watch->texts, watch->info->kernel);
    sb_coverage_launch(&shapes->coverage, kernel, footprints, count);
    judge_all(shapes, judge_launch, kernel);
    watch->may_lack_threads = is_suspected(shapes, kernel) || sb_report_has(watch->report, SB_CAUSE_LAUNCH, kernel);
    if (!watch->may_lack_threads && has_all_accesses && !outcome->error.status && is_shaped_by_user(watch->info) &&
        is_worth_examining(shapes, footprints, count))
        watch->may_lack_threads = examine(shapes, kernel, outcome->work);
}

static void open_check(void *self, sb_watch *watch)
{
    ((sb_shapes *)self)->watch = watch;
}

static void close_check(void *self)
{
    sb_shapes *shapes = self;
    for (suspect *each = shapes->suspects, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    sb_coverage_free(&shapes->coverage);
}

const sb_check sb_shape_check = {sizeof(sb_shapes), open_check, close_check, notify, begin, .conclude = conclude};

#include "analysis/faults/launches/shapes.h"

#include "analysis/faults/races/races.h"
#include "base/hash.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SPARE_WORK = 1 << 16,   // the work that one probe may do, beyond what the whole launch did
    SAMPLED_WORK = 1 << 24, // the same, if only some of the launch's blocks were checked
};

// A launch with too few threads, whose missed work a later launch or copy may yet do.
typedef struct sb_suspect {
    struct sb_suspect *next;
    const char *kernel;
    uint64_t launch_number;
    sb_place place, accessed_at;
    sb_place indexed_at; // the kernel's line, if its own index is the cause
    sb_remedy remedy;
    char message[128], size[512], example[768];
    sb_name array, element;
    uint64_t example_offset;
    uint32_t element_size;

    sb_allocation allocation;          // a copy
    uint64_t start, middle, arguments; // of the launch's visit to it
    sb_dimensions grid, block;
    bool writes;          // the missed elements are outputs; otherwise they are inputs
    bool is_piece;        // the launch may be one of several that share a job
    bool is_warm_up;      // it has a single thread, as when a program only wants the kernel compiled
    bool has_shrunk;      // the kernel has covered more of the array before
    bool does_most;       // it has more than half of the threads that the work needs
    bool lacks_remainder; // it lacks less than one block, as when a division is rounded down

    // What has happened since the launch.
    bool is_repeated;    // the same kernel has done the same part again
    bool is_consumed;    // a launch or a copy has read a missed element
    bool is_overwritten; // the launch's results were replaced before that
    bool is_copied;      // some of the array has been copied elsewhere
    bool grid_varies;    // the kernel's grid has grown or shrunk, so its size may be deliberate
    bool is_reported;    // the report has the finding, which is withdrawn if the missed work is done later
    bool is_final;       // nothing can do the missed work any more
    uint32_t count;
    uint64_t offsets[]; // a sample of the missed elements, less those done since
} suspect;

typedef enum verdict { OPEN, ACQUITTED, GUILTY_SO_FAR, GUILTY } verdict;

static void report(const sb_shapes *shapes, const suspect *guilty)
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
    if (guilty->indexed_at.file)
        finding.place = guilty->indexed_at;
    sb_add_line(&finding, guilty->accessed_at);
    sb_add_line(&finding, guilty->place);
    sb_report_add(shapes->checker->report, &finding);
}

static void withdraw(const sb_shapes *shapes, suspect *cleared)
{
    if (!cleared->is_reported)
        return;
    cleared->is_reported = false;
    sb_report_withdraw(shapes->checker->report, SB_CAUSE_LAUNCH,
                       sb_fault_weight(SB_CAUSE_LAUNCH, cleared->launch_number));
    // The report may have merged other launches of the kernel into that finding.
    for (const suspect *each = shapes->suspects; each; each = each->next)
        if (each->is_reported && each->kernel == cleared->kernel)
            report(shapes, each);
}

static void judge_all(sb_shapes *shapes, verdict (*judge)(suspect *, const sb_shapes *, const void *),
                      const void *event)
{
    for (suspect **link = &shapes->suspects, *each; (each = *link);) {
        uint32_t count = each->count;
        verdict found = each->is_final ? OPEN : judge(each, shapes, event);
        if (found == ACQUITTED) {
            withdraw(shapes, each);
            *link = each->next;
            free(each);
            continue;
        }
        if (each->is_reported ? each->count < count : found != OPEN)
            report(shapes, each);
        each->is_reported |= found != OPEN;
        each->is_final |= found == GUILTY;
        link = &each->next;
    }
}

// How many consecutive blocks of the launch were checked, starting with block 0.
static uint64_t leading_blocks(const sb_shapes *shapes)
{
    return ((const sb_races *)sb_check_state(shapes->checker, &sb_race_check))->ordering.leading_blocks;
}

static bool concerns(const suspect *each, const sb_allocation *allocation)
{
    return allocation && allocation->serial == each->allocation.serial;
}

static uint32_t count_reached(const suspect *each, const sb_visit *visit, bool writes)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < each->count; i++)
        count += sb_visit_reaches(visit, each->offsets[i], writes);
    return count;
}

// A grid that follows the work, as a wavefront's or a light cone's does, cannot be told from one that is too small.
static void note_varying_grid(const sb_shapes *shapes, suspect *each)
{
    each->grid_varies = true;
    withdraw(shapes, each);
    sb_report_unchecked(shapes->checker->report,
                        "Some launches of %s have too few threads to reach %s. Its grid changes from one launch to "
                        "the next, so whether that is intended cannot be told.",
                        each->kernel, each->element.text);
}

// Whether a launch of the suspect's own kernel makes up for the missed elements that it reaches.
static bool kernel_makes_up(suspect *each, const sb_shapes *shapes, const sb_visit *visit)
{
    const sb_launch *launch = shapes->checker->info->launch;
    uint32_t reached = count_reached(each, visit, each->writes);
    uint64_t threads = sb_volume(launch->grid) * sb_volume(launch->block);
    uint64_t earlier_threads = sb_volume(each->grid) * sb_volume(each->block);
    bool same_arguments = visit->arguments == each->arguments;
    bool same_block = !memcmp(&launch->block, &each->block, sizeof each->block);
    if ((same_arguments || each->has_shrunk) && threads < earlier_threads)
        note_varying_grid(shapes, each);
    if (!reached || each->grid_varies)
        return true;
    if (visit->start > each->start || !sb_visit_reaches(visit, each->middle, each->writes)) {
        each->is_piece = true;
        return true;
    }

    // This launch does the suspect's part again, and more.
    bool finishes = reached == each->count;
    if (threads > earlier_threads && (!each->does_most || (same_block && !finishes))) {
        // A small launch whose result the host never saw, followed by a full one, is a warm-up.
        if (!finishes || each->is_reported)
            note_varying_grid(shapes, each);
        return true;
    }
    // It comes too late if the old values have been read. An update in place reads them itself.
    bool is_read = each->writes && !each->is_overwritten && (each->is_consumed || count_reached(each, visit, false));
    bool is_same_job = each->does_most && same_block && (same_arguments || each->lacks_remainder);
    return !each->is_reported && !(is_read && is_same_job);
}

static verdict judge_launch(suspect *each, const sb_shapes *shapes, const void *kernel)
{
    const sb_launch *launch = shapes->checker->info->launch;
    if (each->is_warm_up && each->kernel == kernel && sb_volume(launch->grid) * sb_volume(launch->block) > 1)
        return ACQUITTED;
    const sb_visit *visit = sb_latest_visit(&shapes->coverage, &each->allocation);
    if (!visit)
        return OPEN;
    each->is_repeated |= each->kernel == kernel && visit->start == each->start;
    // Another kernel that also covers the suspect's own part, such as one that clears the array, has a job of its own.
    bool overlaps = sb_visit_reaches(visit, each->middle, each->writes);
    bool makes_up = each->kernel == kernel ? kernel_makes_up(each, shapes, visit) : !overlaps;
    // If only some blocks of another piece were checked, the others may have done the rest.
    if (each->is_piece && !each->is_repeated && makes_up && leading_blocks(shapes) < sb_volume(launch->grid))
        return ACQUITTED;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < each->count; i++)
        if (!makes_up || !sb_visit_reaches(visit, each->offsets[i], each->writes))
            each->offsets[kept++] = each->offsets[i];
    each->count = kept;
    each->is_consumed |= each->writes && count_reached(each, visit, false);
    each->is_overwritten |= each->kernel != kernel && overlaps && !each->is_consumed;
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
    if (each->writes && concerns(each, transfer->to)) {
        bool overlaps = each->middle - transfer->to_offset < transfer->size;
        if (!overlaps && count_within(each, transfer->to_offset, transfer->size) == each->count)
            return ACQUITTED;
        each->is_overwritten |= overlaps && !each->is_consumed;
    }
    if (concerns(each, transfer->from) && each->writes) {
        each->is_copied = true;
        each->is_consumed |= count_within(each, transfer->from_offset, transfer->size) > 0;
    }
    // The program may check its result and abort, so the finding cannot wait for the end of the process.
    bool is_fetch = transfer->from && (!transfer->to || sb_host_can_write(transfer->to));
    bool may_be_intended = each->is_piece || each->is_warm_up || each->grid_varies;
    return is_fetch && !may_be_intended && (each->is_consumed || !each->writes) ? GUILTY_SO_FAR : OPEN;
}

// `allocation` is being freed, or is NULL as the process ends.
static verdict judge_closing(suspect *each, const sb_shapes *shapes, const void *allocation)
{
    (void)shapes;
    if (allocation && (!concerns(each, allocation) || each->is_warm_up))
        return OPEN;
    bool is_unused = each->is_copied && !each->is_consumed && !sb_host_can_write(&each->allocation);
    return is_unused || each->grid_varies ? ACQUITTED : GUILTY;
}

// Unchecked blocks of a sampled launch are assumed to behave like the checked ones, so they can finish only a job that
// is launched in pieces. A launch that was not checked at all may finish any job that has not been reported yet.
static verdict judge_unobserved(suspect *each, const sb_shapes *shapes, const void *allocation)
{
    bool may_finish = (concerns(each, allocation) || !each->writes) &&
                      (each->is_piece || (!shapes->checker->info && !each->is_reported));
    return may_finish && !each->is_repeated ? ACQUITTED : OPEN;
}

// Some of the program's work has not run, and it might have done what the suspect missed.
static verdict judge_interruption(suspect *each, const sb_shapes *shapes, const void *event)
{
    (void)shapes, (void)event;
    return each->is_repeated || ((each->is_consumed || each->is_reported) && !each->is_piece) ? OPEN : ACQUITTED;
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
        shapes->has_unobserved_launch |= !shapes->checker->info;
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
    (void)snprintf(
        made->example, sizeof made->example,
        "For example, %s would pass the kernel's tests and %s %s at %s. No loop or other launch makes up for that.",
        name_missing_thread(*launch, shortage).text, shortage->writes ? "write" : "read", made->element.text,
        sb_name_place(made->accessed_at).text);
}

static const char *describe_launch(sb_arena *arena, const sb_launch_info *info)
{
    sb_dimensions grid = info->launch->grid, block = info->launch->block;
    return sb_arena_format(arena, "The launch at %s has %s block%s of %s thread%s.", sb_name_place(info->place).text,
                           sb_name_shape(grid).text, sb_plural(sb_volume(grid)), sb_name_shape(block).text,
                           sb_plural(sb_volume(block)));
}

static void blame_index(suspect *made, sb_checker *checker, const sb_odd_index *odd)
{
    made->indexed_at = sb_intern_place(checker->strings, sb_place_of_instruction(checker->info, odd->instruction));
    made->remedy = SB_REMEDY_OWN_INDEX;
    SB_FORMAT(made->message, "%s", odd->message);
    SB_FORMAT(made->size, "%s", describe_launch(&checker->arena, checker->info));
    SB_FORMAT(
        made->example,
        "None of them %s %s at %s, though the kernel's tests allow it. No loop or other launch makes up for that.",
        made->writes ? "writes" : "reads", made->element.text, sb_name_place(made->accessed_at).text);
}

static void accuse(sb_shapes *shapes, const char *kernel, const sb_shortage *shortage)
{
    sb_checker *checker = shapes->checker;
    const sb_launch_info *info = checker->info;
    const sb_visit *done = sb_latest_visit(&shapes->coverage, shortage->example.allocation);
    suspect head = {.next = shapes->suspects,
                    .kernel = kernel,
                    .launch_number = info->number,
                    .place = sb_intern_place(checker->strings, info->place),
                    .accessed_at = sb_intern_place(checker->strings, sb_place_of_step(info, shortage->example.step)),
                    .allocation = *shortage->example.allocation,
                    .start = done->start,
                    .middle = done->middle,
                    .writes = shortage->writes,
                    .arguments = done->arguments,
                    .grid = info->launch->grid,
                    .block = info->launch->block,
                    .is_piece = shortage->is_offset,
                    .has_shrunk = sb_has_shrunk(&shapes->coverage, shortage->example.allocation),
                    .does_most = shortage->lacking < shortage->launched,
                    .lacks_remainder = shortage->lacking < sb_along(info->launch->block, shortage->axis),
                    .is_warm_up = sb_volume(info->launch->grid) * sb_volume(info->launch->block) == 1,
                    .count = shortage->offsets.count};
    describe(&head, info, shortage);
    if (shortage->odd_index.instruction)
        blame_index(&head, checker, &shortage->odd_index);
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

// Identical launches can differ only in a bound that they read from memory, so only the 1st, 2nd, 4th, ... is examined.
static bool is_worth_examining(sb_shapes *shapes, const sb_footprint *footprints, size_t count)
{
    const sb_launch *launch = shapes->checker->info->launch;
    const sb_function *kernel = launch->program->kernel;
    uint64_t hash = sb_hash(SB_EMPTY_HASH, kernel->name, strlen(kernel->name));
    bool covers_all = true;
    for (const sb_footprint *next = footprints; next < footprints + count; next++) {
        covers_all &= is_covered(next);
        hash = sb_mix(sb_mix(hash, next->allocation->serial), next->touched);
    }
    if (covers_all && !shapes->coverage.was_idle)
        return false;
    for (unsigned axis = 0; axis < 3; axis++)
        hash = sb_mix(sb_mix(hash, sb_along(launch->grid, axis)), sb_along(launch->block, axis));
    // Addresses change from run to run, so the slot is chosen without the parameters, to keep the report reproducible.
    __typeof__(&shapes->launches[0]) known = &shapes->launches[hash % SB_REMEMBERED_LAUNCHES];
    hash = sb_hash(hash, launch->parameters, launch->program->parameter_size);
    known->count = known->hash == hash ? known->count + 1 : 1;
    known->hash = hash;
    return (known->count & (known->count - 1)) == 0;
}

static bool examine(sb_shapes *shapes, const char *kernel, uint64_t work)
{
    const sb_launch *launch = shapes->checker->info->launch;
    sb_probe probe = {shapes->checker, &shapes->coverage, sb_check_state(shapes->checker, &sb_contents_check), *launch};
    probe.launch.work_limit = work + (leading_blocks(shapes) < sb_volume(launch->grid) ? SAMPLED_WORK : SPARE_WORK);
    sb_shortage shortage;
    if (!sb_find_shortage(&probe, leading_blocks(shapes), &shortage) ||
        (shapes->has_unobserved_launch && sb_has_moved(&shapes->coverage, shortage.example.allocation)))
        return false;
    accuse(shapes, kernel, &shortage);
    return true;
}

// No further thread would do the work that such an index misses, so there is no shortage to find.
static void explain_race(sb_checker *checker)
{
    const sb_launch_info *info = checker->info;
    sb_odd_index odd = sb_find_partial_index(&checker->arena, info->launch);
    if (!odd.instruction)
        return;
    sb_finding finding = {.cause = SB_CAUSE_LAUNCH,
                          .remedy = SB_REMEDY_OWN_INDEX,
                          .place = sb_place_of_instruction(info, odd.instruction),
                          .related = info->place,
                          .message = odd.message,
                          .explanation = sb_arena_format(
                              &checker->arena, "%s They race with each other, and leave part of their arrays alone.",
                              describe_launch(&checker->arena, info))};
    sb_add_line(&finding, info->place);
    sb_checker_report(checker, &finding);
}

// The blocks of a cooperative launch need each other, and OpenACC's and OpenMP's runtime chooses the shape itself.
static bool is_shaped_by_user(const sb_launch_info *info)
{
    return !info->launch->grid_workspace && !info->launch->program->kernel->openmp_stack &&
           !(info->array_count && info->arrays->is_fortran);
}

static void conclude(void *self, const sb_outcome *outcome)
{
    sb_shapes *shapes = self;
    sb_checker *checker = shapes->checker;
    sb_races *races = sb_check_state(checker, &sb_race_check);
    const sb_footprint *footprints = sb_marks_footprints(&races->marks);
    size_t count = races->marks.regions.count;
    bool has_all_accesses = !checker->has_skipped && !races->marks.overflowed && !races->ordering.exhausted;
    const char *kernel = sb_intern(checker->strings, checker->info->kernel);
    sb_coverage_launch(&shapes->coverage, kernel, checker->info->launch, footprints, count);
    judge_all(shapes, judge_launch, kernel);
    checker->may_lack_threads = is_suspected(shapes, kernel) || sb_report_has(checker->report, SB_CAUSE_LAUNCH, kernel);
    if (!checker->may_lack_threads && has_all_accesses && !outcome->error.status && is_shaped_by_user(checker->info) &&
        is_worth_examining(shapes, footprints, count)) {
        checker->may_lack_threads = examine(shapes, kernel, outcome->work);
        if (!checker->may_lack_threads && races->conflicts.any)
            explain_race(checker);
    }
}

static void open_check(void *self, sb_checker *checker)
{
    ((sb_shapes *)self)->checker = checker;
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

const sb_check sb_shape_check = {sizeof(sb_shapes), open_check, close_check, notify, .conclude = conclude};

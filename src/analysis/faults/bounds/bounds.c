#include "analysis/faults/bounds/bounds.h"

#include "analysis/common/flow.h"
#include "analysis/faults/bounds/overrun_cause.h"
#include "engine/addresses.h"

#include <inttypes.h>

enum { NULL_PAGE = 1 << 24 }; // an index into a null pointer lands below this

// A step's first access out of bounds, and how many it made.
typedef struct sb_violation {
    sb_remedy remedy;
    sb_access_kind kind;
    sb_name thread;
    const char *fault;   // follows "this line reads"
    const char *example; // follows "For example, thread 3 reads"
    sb_access_names names;
    sb_place related;   // where the memory was allocated or freed
    sb_overrun overrun; // its first access outside a live allocation
    bool stops;
    uint64_t count;
} violation;

// The parts of an allocation that the kernel was given.
typedef struct views {
    uint64_t serial;
    bool is_known;
    SB_LIST(const sb_array_view *) arrays; // none if it may use all
} views;

// Counts an access, and returns where to describe it if it is the step's first.
static violation *count(sb_bounds *bounds, const sb_step *step, sb_access_kind kind, uint64_t block, uint32_t thread)
{
    violation **slot = &bounds->violations[step->index];
    if (*slot) {
        (*slot)->count++;
        return NULL;
    }
    bounds->any = true;
    bounds->checker->suppressions[step->index] |= SB_SUPPRESS_OUT_OF_BOUNDS;
    *slot = SB_NEW(&bounds->checker->arena, violation, 1);
    **slot = (violation){SB_REMEDY_GUARD_INDEX, kind, sb_name_thread(bounds->checker->info->launch, block, thread),
                         .count = 1};
    return *slot;
}

static violation *count_lane(sb_bounds *bounds, const sb_warp *warp, const sb_access *access, unsigned lane)
{
    return count(bounds, access->step, access->kind, warp->block, sb_thread_of(warp, lane));
}

static uint64_t bytes_of(const sb_array_view *array)
{
    uint64_t bytes = array->element_size;
    for (unsigned d = 0; d < array->dimensions; d++)
        bytes *= array->strides[d] ? (uint64_t)array->shape[d] : 1;
    return bytes;
}

static const char *extent_text(sb_arena *arena, const sb_array_view *array, const sb_allocation *allocation,
                               unsigned size)
{
    if (!array || !array->dimensions) {
        size = array && array->element_size ? array->element_size : size;
        return sb_arena_format(arena, "the allocation holds %zu element%s of %u byte%s", allocation->size / size,
                               sb_plural(allocation->size / size), size, sb_plural(size));
    }
    if (array->extent && array->extent < bytes_of(array))
        return sb_arena_format(arena, "the data clause maps only %" PRIu64 " of its elements",
                               array->extent / array->element_size);
    const char *shape = "";
    for (unsigned d = 0; d < array->dimensions; d++)
        shape = sb_arena_format(arena, "%s%s%" PRId64, shape, d ? ", " : "", array->shape[d]);
    return sb_arena_format(arena, array->dimensions > 1 ? "its shape is (%s)" : "its length is %s", shape);
}

static void describe_global(sb_arena *arena, const sb_launch_info *info, violation *first,
                            const sb_allocation *allocation, uint64_t address, unsigned size)
{
    first->names =
        (sb_access_names){sb_name_array(info, allocation, address), sb_name_element(info, allocation, address, size)};
    const char *array = first->names.array.text, *element = first->names.element.text;
    if (!allocation->bytes) {
        first->remedy = SB_REMEDY_FREE_LATER;
        first->related = allocation->freed_at.file ? allocation->freed_at : allocation->allocated_at;
        first->fault = sb_arena_format(arena, "%s after it was freed", array);
        first->example =
            sb_arena_format(arena, "%s, which was freed at %s", element, sb_name_place(allocation->freed_at).text);
        return;
    }
    const char *side = address < allocation->address                             ? "before the start of"
                       : address + size > allocation->address + allocation->size ? "past the end of"
                                                                                 : "outside";
    first->related = allocation->allocated_at;
    first->fault = sb_arena_format(arena, "%s %s", side, array);
    first->example = sb_arena_format(arena, "%s, but %s", element,
                                     extent_text(arena, sb_array_at(info, allocation, address), allocation, size));
}

static uint64_t size_of(const sb_checker *checker, const sb_variable *variable)
{
    return variable->size ? variable->size : checker->info->launch->dynamic_shared;
}

static void describe_variable(sb_checker *checker, violation *first, const sb_placement *placement, uint64_t address,
                              unsigned size)
{
    const sb_variable *variable = placement->variable;
    int64_t offset = (int32_t)(address - placement->offset);
    uint64_t elements = size_of(checker, variable) / size;
    first->names = (sb_access_names){sb_name_variable(variable, variable->space),
                                     sb_name_variable_element(variable, variable->space, offset, size)};
    first->fault = sb_arena_format(&checker->arena, "%s %s", offset < 0 ? "before the start of" : "past the end of",
                                   first->names.array.text);
    first->example =
        sb_arena_format(&checker->arena, "%s, but %s %" PRIu64 " element%s of %u byte%s", first->names.element.text,
                        variable->size ? "it holds" : "the launch gives it dynamic shared memory for", elements,
                        sb_plural(elements), size, sb_plural(size));
}

// A real card's addresses lie among the host's, so an invalid address could be either kind.
static bool has_real_addresses(sb_memory *memory)
{
    const sb_allocation *allocation;
    for (uint32_t i = 0; (allocation = sb_memory_at(memory, i)); i++)
        if (!sb_host_can_write(allocation) && allocation->address >= SB_DEVICE_END)
            return true;
    return false;
}

static void describe_pointer(sb_checker *checker, violation *first, const sb_invalid_access *invalid_access)
{
    const char *detail = "lies in no allocation";
    uint64_t address = invalid_access->address;
    first->remedy = SB_REMEDY_DEVICE_POINTER;
    first->fault = "through a pointer to no memory";
    if (invalid_access->status == SB_MISALIGNED_ADDRESS) {
        first->fault = "through a misaligned pointer";
        detail = sb_arena_format(&checker->arena, "is no multiple of the %u bytes that this access takes at once",
                                 invalid_access->step->alignment ?: invalid_access->size);
    } else if (invalid_access->space != SB_MOD_GLOBAL) {
        bool is_shared = invalid_access->space == SB_MOD_SHARED;
        first->remedy = SB_REMEDY_GUARD_INDEX;
        first->fault =
            is_shared ? "through an index outside shared memory" : "through an index outside its local array";
        detail = is_shared ? "lies outside the block's shared memory" : "lies outside the thread's local memory";
    } else if (address < NULL_PAGE) {
        first->fault = "through a null pointer";
    } else if (address - SB_DEVICE_START < SB_DEVICE_END - SB_DEVICE_START) {
        first->remedy = SB_REMEDY_GUARD_INDEX;
        first->fault = "through an index far outside its array";
    } else if (address >= SB_DEVICE_END && address >> 47 == 0 && !has_real_addresses(checker->info->launch->memory)) {
        // The host's addresses change from run to run, and the report must not.
        first->fault = "through a pointer to the host's memory";
        first->example = "an address on the host's heap or stack, which a kernel cannot reach";
        return;
    }
    first->example = sb_arena_format(&checker->arena, "address 0x%" PRIx64 ", which %s", address, detail);
}

static const sb_placement *placement_of(sb_bounds *bounds, const sb_step *step)
{
    static const sb_placement unknown;
    const sb_placement **known = &bounds->placements[step->index];
    if (!*known) {
        const sb_placement *found = sb_placement_of(bounds->checker->info->launch->program, step);
        if (found && found->variable->space == SB_MOD_LOCAL)
            found = sb_narrow_placement(&bounds->frame, &bounds->checker->arena, found, step);
        *known = found ? found : &unknown;
    }
    return *known == &unknown ? NULL : *known;
}

// A called function's variables lie in its frame, and that lies wherever the lane's calls have put it.
static uint64_t frame_of(sb_bounds *bounds, const sb_warp *warp, const sb_step *step, unsigned lane)
{
    if (step->function->is_kernel || step->variable->space != SB_MOD_LOCAL)
        return 0;
    if (!bounds->frame_pointer.width)
        bounds->frame_pointer = sb_frame_pointer(bounds->checker->info->launch->program);
    return sb_slot_value(warp, bounds->frame_pointer, lane);
}

static void on_invalid_access(void *self, const sb_warp *warp, const sb_invalid_access *invalid_access)
{
    sb_bounds *bounds = self;
    sb_checker *checker = bounds->checker;
    const sb_step *step = invalid_access->step;
    uint64_t address = invalid_access->address;
    violation *first = count(bounds, step, invalid_access->kind, warp->block, sb_thread_of(warp, invalid_access->lane));
    bounds->violations[step->index]->stops |= invalid_access->status != SB_SUCCESS;
    sb_overrun *overrun = &bounds->violations[step->index]->overrun;
    const sb_allocation *nearest = invalid_access->space == SB_MOD_GLOBAL ? invalid_access->nearest : NULL;
    if (!overrun->allocation && nearest && nearest->bytes)
        *overrun =
            (sb_overrun){nearest, warp->block, sb_thread_of(warp, invalid_access->lane), address >= nearest->address};
    if (!first)
        return;
    const sb_placement *placement = placement_of(bounds, step);
    bool is_aligned = invalid_access->status != SB_MISALIGNED_ADDRESS;
    if (is_aligned && invalid_access->space == SB_MOD_GLOBAL && invalid_access->nearest)
        describe_global(&checker->arena, checker->info, first, invalid_access->nearest, address, invalid_access->size);
    else if (is_aligned && placement && placement->variable->space == invalid_access->space)
        describe_variable(checker, first, placement, address - frame_of(bounds, warp, step, invalid_access->lane),
                          invalid_access->size);
    else
        describe_pointer(checker, first, invalid_access);
}

static void check_variable(sb_bounds *bounds, const sb_warp *warp, const sb_access *access)
{
    const sb_placement *placement = placement_of(bounds, access->step);
    if (!placement)
        return;
    uint64_t start = placement->offset, size = size_of(bounds->checker, placement->variable);
    // A whole warp is tested at once: one of the differences is negative for a lane out of bounds.
    bool has_one_place = access->space == SB_MOD_SHARED || access->step->function->is_kernel;
    uint64_t outside = access->lanes == UINT32_MAX && has_one_place ? 0 : UINT64_MAX;
    if (!outside)
        SB_ALL_LANES (lane)
            outside |= (access->offsets[lane] - start) | (start + size - 1 - access->offsets[lane]);
    SB_EACH_LANE (lane, outside >> 63 ? access->lanes : 0) {
        uint64_t offset = access->offsets[lane] - frame_of(bounds, warp, access->step, lane);
        violation *first = offset - start < size ? NULL : count_lane(bounds, warp, access, lane);
        if (first)
            describe_variable(bounds->checker, first, placement, offset, access->size);
    }
}

static const views *views_of(sb_bounds *bounds, const sb_allocation *allocation)
{
    const sb_launch_info *info = bounds->checker->info;
    views *found = sb_side_item(&bounds->checker->arena, &bounds->views, allocation->index, sizeof *found);
    if (found->is_known && found->serial == allocation->serial)
        return found;
    *found = (views){.serial = allocation->serial, .is_known = true};
    for (const sb_array_view *array = info->arrays; array && array < info->arrays + info->array_count; array++) {
        if (array->address - allocation->address >= allocation->size)
            continue;
        if (!array->dimensions || !array->element_size || array->extent || bytes_of(array) >= allocation->size) {
            found->arrays.count = 0;
            break;
        }
        SB_PUSH(&bounds->checker->arena, found->arrays, array);
    }
    return found;
}

static void check_views(sb_bounds *bounds, const sb_warp *warp, const sb_access *access)
{
    const views *given = views_of(bounds, access->allocation);
    SB_EACH_LANE (lane, given->arrays.count ? access->lanes : 0) {
        uint64_t address = access->allocation->address + access->offsets[lane];
        bool inside = false;
        // Atomics on bytes and halves work on the whole word around them.
        SB_EACH (array, given->arrays)
            inside = inside || sb_array_holds(*array, address) || (*array)->element_size < access->size;
        violation *first = inside ? NULL : count_lane(bounds, warp, access, lane);
        if (first)
            describe_global(&bounds->checker->arena, bounds->checker->info, first, access->allocation, address,
                            access->size);
    }
}

static void check_rows(sb_bounds *bounds, const sb_warp *warp, const sb_access *access)
{
    sb_checker *checker = bounds->checker;
    sb_row_overrun overrun;
    SB_EACH_LANE (lane, sb_rows_access(&bounds->rows, warp, access, &overrun)) {
        violation *first = count_lane(bounds, warp, access, lane);
        if (!first)
            continue;
        first->names = sb_name_access(checker, access, lane);
        first->related = access->allocation->allocated_at;
        first->fault = sb_arena_format(&checker->arena, "past the end of axis %u of %s", overrun.length->axis,
                                       first->names.array.text);
        first->example = sb_arena_format(
            &checker->arena, "at index %" PRId64 " of that axis, but %s, so it reaches %s", overrun.column,
            extent_text(&checker->arena, overrun.length->array, access->allocation, access->size),
            first->names.element.text);
    }
}

// Which end of the range is the overrun is known only after the launch, but the races that it causes must be suppressed
// as they happen.
static void note_range(sb_bounds *bounds, const sb_step *step, sb_address_range more)
{
    sb_checker *checker = bounds->checker;
    if (!bounds->ranges)
        bounds->ranges = SB_NEW(&checker->arena, sb_address_range, checker->info->launch->program->step_count);
    if (sb_address_range_add(&bounds->ranges[step->index], more))
        checker->suppressions[step->index] |= SB_SUPPRESS_OUT_OF_BOUNDS;
}

static void check_range(sb_bounds *bounds, const sb_step *step)
{
    sb_checker *checker = bounds->checker;
    const sb_address_range *range = &bounds->ranges[step->index];
    sb_range_end outside;
    const sb_array_view *array = sb_address_range_overrun(range, checker->info, &outside);
    sb_access_kind kind = step->form.op == SB_OP_LD ? SB_ACCESS_LOAD : SB_ACCESS_STORE;
    violation *first = array ? count(bounds, step, kind, outside.block, outside.thread) : NULL;
    if (!first)
        return;
    // It is described as if the array had an allocation to itself.
    sb_allocation alone = *range->allocation;
    alone.address = array->address;
    alone.size = array->extent;
    alone.array = *array;
    alone.part_count = 0;
    describe_global(&checker->arena, NULL, first, &alone, outside.address, range->size);
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_bounds *bounds = self;
    if (bounds->observer.wants_steps)
        check_rows(bounds, warp, access);
    if (access->space == SB_MOD_GLOBAL && access->allocation->part_count)
        note_range(bounds, access->step, sb_address_range_of(warp, access));
    else if (access->space == SB_MOD_GLOBAL)
        check_views(bounds, warp, access);
    else if (access->step->variable)
        check_variable(bounds, warp, access);
}

static void on_block(void *self, uint64_t block, uint32_t block_resident)
{
    (void)block_resident;
    sb_bounds *bounds = self;
    bounds->observer.wants_steps = sb_rows_wants(&bounds->rows, block);
}

static void on_warp(void *self, const sb_warp *warp)
{
    sb_rows_warp(&((sb_bounds *)self)->rows, warp);
}

static void on_step(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    (void)result;
    sb_rows_step(&((sb_bounds *)self)->rows, warp, step);
}

static sb_observer *fork_check(void *self, sb_arena *arena)
{
    return sb_fork_check(&sb_bounds_check, ((sb_bounds *)self)->checker, arena);
}

static void merge_fork(void *self, void *fork)
{
    sb_bounds *bounds = self;
    const sb_bounds *part = fork;
    SB_EACH_STEP (step, bounds->checker->info->launch->program) {
        const violation *more = part->violations[step->index];
        violation *first = more ? count(bounds, step, more->kind, 0, 0) : NULL;
        if (first)
            *first = *more;
        else if (more)
            bounds->violations[step->index]->count += more->count - 1;
        if (more && !bounds->violations[step->index]->overrun.allocation)
            bounds->violations[step->index]->overrun = more->overrun;
        if (part->ranges && part->ranges[step->index].allocation)
            note_range(bounds, step, part->ranges[step->index]);
    }
    sb_arena_absorb(&bounds->checker->arena, &part->checker->arena);
}

static sb_observer *begin(void *self, sb_checker *checker)
{
    sb_bounds *bounds = self;
    uint32_t steps = checker->info->launch->program->step_count;
    *bounds = (sb_bounds){
        {bounds, .access = on_access, .invalid_access = on_invalid_access, .fork = fork_check, .merge = merge_fork},
        checker,
        .violations = SB_NEW(&checker->arena, violation *, steps),
        .placements = SB_NEW(&checker->arena, const sb_placement *, steps)};
    if (sb_rows_begin(&bounds->rows, checker)) {
        bounds->observer.block_begin = on_block;
        bounds->observer.warp_begin = on_warp;
        bounds->observer.step = on_step;
    }
    return &bounds->observer;
}

static void report(void *self, const sb_outcome *outcome)
{
    (void)outcome;
    sb_bounds *bounds = self;
    sb_checker *checker = bounds->checker;
    const sb_program *program = checker->info->launch->program;
    sb_finding finding = {.cause = SB_CAUSE_OUT_OF_BOUNDS};
    const violation *first = NULL;
    uint64_t total = 0;
    bool stops = false, is_moved = false;
    for (uint32_t i = 0; bounds->ranges && i < program->step_count; i++)
        check_range(bounds, &program->steps[i]);
    // The earliest in the code, since a read out of bounds often causes the later ones.
    for (uint32_t i = 0; bounds->any && i < program->step_count; i++) {
        const violation *next = bounds->violations[i];
        if (!next || checker->suppressions[i] & SB_SUPPRESS_UNDEFINED_ADDRESS)
            continue;
        const sb_instruction *user = sb_flow_user_of_moved_load(&checker->arena, &program->steps[i]);
        sb_place place = sb_place_of_instruction(checker->info, user ?: program->steps[i].instruction);
        if (!first) {
            first = next;
            finding.place = place;
            is_moved = user;
        }
        sb_add_line(&finding, place);
        total += next->count;
        stops |= next->stops;
    }
    if (!first)
        return;
    bool writes = first->kind != SB_ACCESS_LOAD;
    const char *effect = stops    ? "The kernel stops there, and CUDA reports an error from then on."
                         : writes ? "A card lets this pass, and overwrites whatever lies there."
                                  : "A card lets this pass, and reads whatever lies there.";
    if (total > 1)
        effect = sb_arena_format(&checker->arena, "In all, %" PRIu64 " accesses went astray. %s", total, effect);
    finding.remedy = first->remedy;
    const char *deed = sb_arena_format(&checker->arena, "%s %s", writes ? "writes" : "reads", first->fault);
    finding.message =
        sb_arena_format(&checker->arena, "this line %s%s", is_moved ? "uses a value that the kernel " : "", deed);
    if (is_moved)
        effect =
            sb_arena_format(&checker->arena, "%s The compiler has moved the read, and kept no line for it.", effect);
    finding.explanation = sb_arena_format(&checker->arena, "For example, %s %s %s. %s", first->thread.text,
                                          sb_verb_of(first->kind), first->example, effect);
    finding.related = first->related;
    finding.array = sb_proper_name(&first->names.array);
    finding.element = *first->names.element.text ? first->names.element.text : NULL;
    finding.details = json_pack("{s:I}", "count", (json_int_t)total);
    if (first->overrun.allocation && !sb_report_has(checker->report, finding.cause, checker->info->kernel))
        sb_blame_overrun_cause(checker, &first->overrun, deed, &finding);
    sb_checker_report(checker, &finding);
}

const sb_check sb_bounds_check = {sizeof(sb_bounds), .begin = begin, .report = report};

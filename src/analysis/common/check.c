#include "analysis/common/check.h"

void *sb_check_state(const sb_checker *checker, const sb_check *check)
{
    unsigned row = 0;
    while (checker->checks[row] != check)
        row++;
    return checker->states[row];
}

// A fork's state follows its checker.
static void release_fork(void *self)
{
    sb_arena_free(&((sb_checker *)self - 1)->arena);
}

sb_observer *sb_fork_check(const sb_check *check, const sb_checker *checker, sb_arena *arena)
{
    sb_checker *fork = sb_arena_alloc(arena, 1, sizeof *fork + check->size);
    *fork = (sb_checker){checker->info, .checks = checker->checks, checker->states, .is_fork = true,
                         .suppressions = SB_NEW(arena, uint8_t, checker->info->launch->program->step_count)};
    sb_observer *observer = check->begin(fork + 1, fork);
    observer->release = release_fork;
    return observer;
}

enum { REPLAY_WORK = 1 << 18 };

typedef struct replay {
    sb_launch launch;
    sb_observer *observer;
    sb_overlay overlay;
    sb_result_code status;
} replay;

static void run_replay(void *context)
{
    replay *run = context;
    run->status = sb_run_again(run->launch, run->observer);
}

static void clear_replay(void *context)
{
    sb_overlay_clear(&((replay *)context)->overlay);
}

sb_result_code sb_checker_replay(const sb_checker *checker, sb_observer *observer, uint64_t first_block,
                                 uint64_t block_count)
{
    replay run = {*checker->info->launch, observer};
    run.launch.overlay = &run.overlay;
    run.launch.progress = NULL;
    run.launch.printer = (sb_printer){0};
    run.launch.first_block = first_block;
    run.launch.block_count = block_count;
    run.launch.enough_work = REPLAY_WORK;
    run.launch.work_limit = 4 * (uint64_t)REPLAY_WORK;
    sb_finally(run_replay, clear_replay, &run);
    return run.status;
}

const sb_placement *sb_placement_of(const sb_program *program, const sb_step *step)
{
    if (!step->variable)
        return NULL;
    SB_EACH (placement, program->placements)
        if (placement->variable == step->variable)
            return placement;
    return NULL;
}

const sb_placement *sb_shared_placement_at(const sb_program *program, uint64_t offset)
{
    SB_EACH (placement, program->placements) {
        const sb_variable *variable = placement->variable;
        if (variable->space == SB_MOD_SHARED && offset >= placement->offset &&
            (!variable->size || offset - placement->offset < variable->size))
            return placement;
    }
    return NULL;
}

sb_access_names sb_name_access(const sb_checker *checker, const sb_access *access, unsigned lane)
{
    uint64_t offset = access->offsets[lane];
    if (access->space == SB_MOD_GLOBAL) {
        uint64_t address = access->allocation->address + offset;
        return (sb_access_names){sb_name_array(checker->info, access->allocation, address),
                                 sb_name_element(checker->info, access->allocation, address, access->size)};
    }
    const sb_program *program = checker->info->launch->program;
    const sb_placement *placement = sb_placement_of(program, access->step);
    if (access->space == SB_MOD_LOCAL && !access->step->function->is_kernel)
        placement = NULL;
    if (!placement && access->space == SB_MOD_SHARED)
        placement = sb_shared_placement_at(program, offset);
    if (!placement)
        return (sb_access_names){sb_name_variable(NULL, access->space), access->space == SB_MOD_SHARED
                                                                            ? (sb_name){"shared memory"}
                                                                            : (sb_name){"a local array"}};
    return (sb_access_names){sb_name_variable(placement->variable, access->space),
                             sb_name_variable_element(placement->variable, access->space,
                                                      (int64_t)(offset - placement->offset), access->size)};
}

bool sb_has_parameter(const sb_launch *launch, uint64_t value)
{
    uint32_t word;
    for (uint32_t at = 0; at + sizeof word <= launch->program->parameter_size; at += sizeof word) {
        memcpy(&word, (const char *)launch->parameters + at, sizeof word);
        if (word == value)
            return true;
    }
    return false;
}

const char *sb_proper_name(const sb_name *name)
{
    return *name->text && !strchr(name->text, ' ') ? name->text : NULL;
}

const char *sb_verb_of(sb_access_kind kind)
{
    static const char *const verbs[] = {"reads", "writes", "atomically updates"};
    return verbs[kind];
}

const char *sb_intern(sb_string_pool *strings, const char *text)
{
    if (!text)
        return NULL;
    for (uint32_t i = strings->kept.count; i-- > 0;)
        if (!strcmp(strings->kept.items[i], text))
            return strings->kept.items[i];
    const char *copy = sb_arena_text(&strings->arena, text, strlen(text));
    SB_PUSH(&strings->arena, strings->kept, copy);
    return copy;
}

sb_place sb_intern_place(sb_string_pool *strings, sb_place place)
{
    return (sb_place){sb_intern(strings, place.file), place.line, place.column};
}

void sb_add_line(sb_finding *finding, sb_place place)
{
    if (!place.file || sb_is_same_place(place, finding->place))
        return;
    for (sb_place *line = finding->lines; line < finding->lines + SB_MOST_LINES - 1; line++)
        if (!line->file || sb_is_same_place(*line, place)) {
            *line = place;
            return;
        }
}

double sb_fault_weight(sb_cause cause, uint64_t launch_number)
{
    return 1 / ((double)launch_number + (double)(cause + 1) / SB_CAUSE_COUNT);
}

void sb_checker_report(sb_checker *checker, sb_finding *finding)
{
    finding->kernel = checker->info->kernel;
    finding->weight = finding->benign ? 0 : sb_fault_weight(finding->cause, checker->info->number);
    checker->faulted |= !finding->benign;
    sb_report_add(checker->report, finding);
    json_decref(finding->details);
}

void *sb_side_item_new(sb_arena *arena, sb_side_table *table, uint32_t index, size_t size)
{
    while (table->count <= index)
        SB_PUSH(arena, *table, NULL);
    return table->items[index] = sb_arena_alloc(arena, 1, size);
}

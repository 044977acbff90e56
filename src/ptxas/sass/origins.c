#include "ptxas/sass/origins.h"

#include "base/map.h"

// Past these limits a search returns what it has found, which at worst leaves the fusing uncertain.
enum { MOST_ORIGINS = 48, MOST_STEPS = 200 * 1000 * 1000 };

// A register, as it is just before an instruction that runs under this guard.
typedef struct query {
    uint32_t instruction;
    uint16_t number, guard;
} query;

typedef struct place {
    SB_LIST(uint32_t) jumps; // the branches that lead here
    bool is_called;
    bool *clobbered; // for each register, whether the routine that starts here writes it
} place;

struct sb_sass_tracer {
    sb_arena *arena;
    const sb_sass_instruction *code;
    uint32_t count;
    place *places;
    SB_LIST(sb_sass_loop) loops;
    sb_map last_searches; // for each query, the last search that made it
    uint64_t searches, steps;
    SB_LIST(query) open;
    sb_origins found;
};

void sb_note_origin(sb_arena *arena, sb_origins *origins, uint64_t origin)
{
    SB_EACH (each, *origins)
        if (*each == origin)
            return;
    if (origins->count < MOST_ORIGINS)
        SB_PUSH(arena, *origins, origin);
}

sb_sass_tracer *sb_sass_tracer_of(sb_arena *arena, const sb_sass *code)
{
    sb_sass_tracer *tracer = SB_NEW(arena, sb_sass_tracer, 1);
    *tracer = (sb_sass_tracer){arena, code->items, code->count, SB_NEW(arena, place, code->count)};
    for (uint32_t i = 0; i < code->count; i++) {
        const sb_sass_instruction *instruction = &code->items[i];
        uint32_t target = instruction->target;
        if (target == UINT32_MAX)
            continue;
        // Before sm_90, a guarded call that never returns stands for a long loop's exit.
        if (instruction->kind == SB_SASS_CALL && instruction->guard == SB_SASS_ALWAYS)
            tracer->places[target].is_called = true;
        else
            SB_PUSH(arena, tracer->places[target].jumps, i);
        if (instruction->kind == SB_SASS_BRANCH && target < i)
            SB_PUSH(arena, tracer->loops, (sb_sass_loop){target, i + 1 - target});
    }
    return tracer;
}

sb_sass_loop sb_loop_around(const sb_sass_tracer *tracer, uint32_t instruction)
{
    sb_sass_loop smallest = {0};
    SB_EACH (loop, tracer->loops)
        if (instruction - loop->first < loop->size && (!smallest.size || loop->size < smallest.size))
            smallest = *loop;
    return smallest;
}

// A section's code ends with a branch to itself.
static bool ends_routine(const sb_sass_tracer *tracer, uint32_t index)
{
    return index == tracer->count || tracer->places[index].is_called || tracer->code[index].target == index;
}

// ptxas's own routines, such as a division's slow path, follow their kernel and share its registers.
static bool clobbers(sb_sass_tracer *tracer, uint32_t routine, uint16_t number)
{
    if (routine == UINT32_MAX || !tracer->places[routine].is_called)
        return false;
    place *start = &tracer->places[routine];
    if (!start->clobbered) {
        start->clobbered = SB_NEW(tracer->arena, bool, SB_SASS_REGISTERS + UINT8_MAX);
        for (uint32_t i = routine; i == routine || !ends_routine(tracer, i); i++)
            for (unsigned k = 0; k < tracer->code[i].width; k++)
                start->clobbered[tracer->code[i].result + k] = true;
    }
    return start->clobbered[number];
}

static void enqueue(sb_sass_tracer *tracer, query wanted)
{
    uint64_t *search = SB_RECORD(tracer->arena, &tracer->last_searches, wanted, uint64_t);
    if (*search != tracer->searches)
        SB_PUSH(tracer->arena, tracer->open, wanted);
    *search = tracer->searches;
}

static void enqueue_source(sb_sass_tracer *tracer, uint32_t index, uint32_t source, unsigned word)
{
    const sb_sass_instruction *user = &tracer->code[index];
    uint16_t number = user->sources[source];
    if (number == SB_SASS_ZERO || number + word >= SB_SASS_CONSTANT)
        sb_note_origin(tracer->arena, &tracer->found, SB_ORIGIN_CONSTANT);
    else
        enqueue(tracer, (query){index, (uint16_t)(number + word), user->guard});
}

static void note_definition(sb_sass_tracer *tracer, uint32_t index, unsigned word)
{
    const sb_sass_instruction *definition = &tracer->code[index];
    if (definition->kind == SB_SASS_OTHER)
        sb_note_origin(tracer->arena, &tracer->found, SB_ORIGIN_OTHER);
    else if (definition->kind != SB_SASS_COPY)
        sb_note_origin(tracer->arena, &tracer->found,
                       sb_origin_at(definition->line, definition->kind == SB_SASS_LOAD ? word : 0));
    else if (!definition->source_count)
        sb_note_origin(tracer->arena, &tracer->found, SB_ORIGIN_CONSTANT);
    for (uint32_t i = 0; definition->kind == SB_SASS_COPY && i < definition->source_count; i++)
        enqueue_source(tracer, index, i, word);
}

// Moves the query back past its instruction. Returns whether an earlier definition may still reach it.
static bool step_back(sb_sass_tracer *tracer, query *wanted)
{
    const sb_sass_instruction *passed = &tracer->code[wanted->instruction];
    unsigned word = (unsigned)wanted->number - passed->result;
    if (passed->kind == SB_SASS_CALL && clobbers(tracer, passed->target, wanted->number)) {
        sb_note_origin(tracer->arena, &tracer->found, sb_origin_at(passed->line, 0));
        return false;
    }
    if (word < passed->width && passed->guard != (wanted->guard ^ SB_SASS_NOT)) {
        note_definition(tracer, wanted->instruction, word);
        if (passed->guard == SB_SASS_ALWAYS || passed->guard == wanted->guard)
            return false;
        // An earlier value lasts only where this guard fails.
        if (wanted->guard == SB_SASS_ALWAYS)
            wanted->guard = passed->guard ^ SB_SASS_NOT;
    }
    if (passed->predicates >> wanted->guard % SB_SASS_NOT & 1)
        wanted->guard = SB_SASS_ALWAYS;
    return true;
}

static void resolve(sb_sass_tracer *tracer, query wanted)
{
    do {
        SB_EACH (jump, tracer->places[wanted.instruction].jumps)
            enqueue(tracer, (query){*jump, wanted.number, wanted.guard});
        if (!wanted.instruction-- || !tracer->code[wanted.instruction].may_pass)
            return;
    } while (tracer->steps++ < MOST_STEPS && step_back(tracer, &wanted));
}

sb_origins sb_trace_source(sb_sass_tracer *tracer, uint32_t instruction, uint32_t source)
{
    tracer->searches++;
    tracer->found = (sb_origins){0};
    enqueue_source(tracer, instruction, source, tracer->code[instruction].is_double);
    while (tracer->open.count)
        resolve(tracer, tracer->open.items[--tracer->open.count]);
    return tracer->found;
}

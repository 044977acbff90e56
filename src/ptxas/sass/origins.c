#include "ptxas/sass/origins.h"

#include "base/map.h"

// Past these a search gives what it has found, which can only leave a question open.
enum { MOST_ORIGINS = 48, MOST_STEPS = 200 * 1000 * 1000 };

// A register, as it is just before an instruction that runs under this guard.
typedef struct question {
    uint32_t instruction;
    uint16_t number, guard;
} question;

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
    sb_map last_asked; // by question: in which search
    uint64_t searches, steps;
    SB_LIST(question) open;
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

static void ask(sb_sass_tracer *tracer, question asked)
{
    uint64_t *search = SB_RECORD(tracer->arena, &tracer->last_asked, asked, uint64_t);
    if (*search != tracer->searches)
        SB_PUSH(tracer->arena, tracer->open, asked);
    *search = tracer->searches;
}

static void ask_source(sb_sass_tracer *tracer, uint32_t index, uint32_t source, unsigned word)
{
    const sb_sass_instruction *reader = &tracer->code[index];
    uint16_t number = reader->sources[source];
    if (number == SB_SASS_ZERO || number + word >= SB_SASS_CONSTANT)
        sb_note_origin(tracer->arena, &tracer->found, SB_ORIGIN_CONSTANT);
    else
        ask(tracer, (question){index, (uint16_t)(number + word), reader->guard});
}

static void note_writer(sb_sass_tracer *tracer, uint32_t index, unsigned word)
{
    const sb_sass_instruction *writer = &tracer->code[index];
    if (writer->kind == SB_SASS_OTHER)
        sb_note_origin(tracer->arena, &tracer->found, SB_ORIGIN_OTHER);
    else if (writer->kind != SB_SASS_COPY)
        sb_note_origin(tracer->arena, &tracer->found,
                       sb_origin_at(writer->line, writer->kind == SB_SASS_LOAD ? word : 0));
    else if (!writer->source_count)
        sb_note_origin(tracer->arena, &tracer->found, SB_ORIGIN_CONSTANT);
    for (uint32_t i = 0; writer->kind == SB_SASS_COPY && i < writer->source_count; i++)
        ask_source(tracer, index, i, word);
}

// Takes the question back over the instruction that it has come to. Returns whether it is still open.
static bool step_back(sb_sass_tracer *tracer, question *asked)
{
    const sb_sass_instruction *passed = &tracer->code[asked->instruction];
    unsigned word = (unsigned)asked->number - passed->result;
    if (passed->kind == SB_SASS_CALL && clobbers(tracer, passed->target, asked->number)) {
        sb_note_origin(tracer->arena, &tracer->found, sb_origin_at(passed->line, 0));
        return false;
    }
    if (word < passed->width && passed->guard != (asked->guard ^ SB_SASS_NOT)) {
        note_writer(tracer, asked->instruction, word);
        if (passed->guard == SB_SASS_ALWAYS || passed->guard == asked->guard)
            return false;
        // An earlier value lasts only where this guard fails.
        if (asked->guard == SB_SASS_ALWAYS)
            asked->guard = passed->guard ^ SB_SASS_NOT;
    }
    if (passed->predicates >> asked->guard % SB_SASS_NOT & 1)
        asked->guard = SB_SASS_ALWAYS;
    return true;
}

static void answer(sb_sass_tracer *tracer, question asked)
{
    do {
        SB_EACH (jump, tracer->places[asked.instruction].jumps)
            ask(tracer, (question){*jump, asked.number, asked.guard});
        if (!asked.instruction-- || !tracer->code[asked.instruction].may_pass)
            return;
    } while (tracer->steps++ < MOST_STEPS && step_back(tracer, &asked));
}

sb_origins sb_trace_source(sb_sass_tracer *tracer, uint32_t instruction, uint32_t source)
{
    tracer->searches++;
    tracer->found = (sb_origins){0};
    ask_source(tracer, instruction, source, tracer->code[instruction].is_double);
    while (tracer->open.count)
        answer(tracer, tracer->open.items[--tracer->open.count]);
    return tracer->found;
}

#include "experiments/trace.h"

#include "analysis/common/naming.h"
#include "base/demangle.h"
#include "base/files.h"
#include "base/text.h"
#include "engine/services.h"
#include "report/phrase.h"
#include "semantics/intrinsics.h"

#include <inttypes.h>

enum { MOST_THREADS = 32, MOST_EVENTS = 100 };

// The columns come from different programs, which agree on the PTX line that each step came from.
typedef struct event {
    uint32_t ptx_line, part;
    const char *what, *value;
} event;

typedef struct thread {
    uint64_t block;
    uint32_t index;
    SB_LIST(event) events[SB_COLUMN_COUNT];
    const sb_instruction *library_call; // whose result is yet to be loaded
    bool has_more;
} thread;

struct sb_tracer {
    sb_snapshot *snapshot;
    const sb_settings *settings;
    bool shows_integers;
    thread threads[MOST_THREADS];
    unsigned thread_count, most_threads;
    sb_trace_column column;
    const sb_exact *exact;
    sb_observer observer;
};

static bool is_at_line(const sb_settings *settings, const sb_step *step)
{
    for (const sb_location *at = step->instruction->location; at; at = at->inlined_at) {
        const char *file = at->place.file, *wanted = settings->trace_file;
        if (file && at->place.line == settings->trace_line &&
            (sb_ends_with(file, wanted) || sb_ends_with(wanted, file)) &&
            strcmp(sb_name_of(file), sb_name_of(wanted)) == 0)
            return true;
    }
    return false;
}

static bool matches(const int64_t *wanted, sb_dimensions at)
{
    return (wanted[0] < 0 || wanted[0] == at.x) && (wanted[1] < 0 || wanted[1] == at.y) &&
           (wanted[2] < 0 || wanted[2] == at.z);
}

// The first threads that fit the choice and reach the line on the GPU are the ones followed.
static thread *thread_of(sb_tracer *tracer, const sb_warp *warp, unsigned lane)
{
    const sb_launch *launch = tracer->snapshot->info->launch;
    uint32_t index = sb_thread_of(warp, lane);
    for (thread *each = tracer->threads; each < tracer->threads + tracer->thread_count; each++)
        if (each->block == warp->block && each->index == index)
            return each;
    if (tracer->column != SB_COLUMN_GPU || tracer->thread_count == tracer->most_threads ||
        !matches(tracer->settings->trace_thread, sb_coordinates(index, launch->block)) ||
        !matches(tracer->settings->trace_block, sb_coordinates(warp->block, launch->grid)))
        return NULL;
    tracer->threads[tracer->thread_count] = (thread){warp->block, index};
    return &tracer->threads[tracer->thread_count++];
}

static const char *value_words(sb_tracer *tracer, uint64_t bits, sb_type type, const void *cell)
{
    sb_arena *arena = &tracer->snapshot->arena;
    sb_truth truth;
    if (type == SB_TYPE_PRED)
        return bits ? "true" : "false";
    if (tracer->exact && sb_is_real(type) && sb_exact_in(cell, bits, type, &truth))
        return sb_truth_digits(&truth) ? sb_real_words(arena, truth.number.high, sb_truth_digits(&truth)) : "uncertain";
    sb_value value = sb_example_value(NULL, NULL, (const uint8_t *)&bits, type);
    if (value.is_integer)
        return sb_arena_format(arena, "%" PRId64, value.integer);
    return sb_real_words(arena, value.real, tracer->exact ? 0 : value.digits);
}

static void record(sb_tracer *tracer, thread *own, event seen)
{
    if (own->events[tracer->column].count < MOST_EVENTS)
        SB_PUSH(&tracer->snapshot->arena, own->events[tracer->column], seen);
    else
        own->has_more = true;
}

static const char *operation_words(const sb_step *step)
{
    static const char *const words[SB_OP_COUNT] = {[SB_OP_ADD] = "add",
                                                   [SB_OP_SUB] = "subtract",
                                                   [SB_OP_MUL] = "multiply",
                                                   [SB_OP_DIV] = "divide",
                                                   [SB_OP_REM] = "remainder",
                                                   [SB_OP_RCP] = "reciprocal",
                                                   [SB_OP_FMA] = "multiply and add",
                                                   [SB_OP_MAD] = "multiply and add",
                                                   [SB_OP_NEG] = "negate",
                                                   [SB_OP_SETP] = "compare",
                                                   [SB_OP_SELP] = "choose",
                                                   [SB_OP_SHL] = "shift left",
                                                   [SB_OP_SHR] = "shift right",
                                                   [SB_OP_CVT] = "convert"};
    if (sb_intrinsic_of(&step->form))
        return sb_intrinsic_of(&step->form)->shown;
    sb_modifier way = step->form.rounding;
    if (step->form.op == SB_OP_CVT && sb_decides(step))
        return way == SB_MOD_RMI ? "floor" : way == SB_MOD_RPI ? "ceil" : way == SB_MOD_RZI ? "truncate" : "round";
    return step->form.op == SB_OP_MATH ? sb_math_name(step->form.function)
           : words[step->form.op]      ? words[step->form.op]
                                       : sb_op_name(step->form.op);
}

// Integer arithmetic is mostly addressing, so it is shown only on a line that has nothing else.
static bool is_shown(const sb_tracer *tracer, const sb_step *step)
{
    sb_op op = step->form.op;
    bool is_half_of_fma =
        op == SB_OP_MUL && step[1].form.op == SB_OP_ADD && step[1].instruction->ptx_line == step->instruction->ptx_line;
    if (op == SB_OP_MOV || op == SB_OP_LD || step->instruction->form.op == SB_OP_CVTA || is_half_of_fma ||
        (sb_intrinsic_of(&step->form) && step->part))
        return false;
    return tracer->shows_integers || sb_is_floating(step->form.type) || sb_is_floating(step->form.source_type);
}

static void on_step(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    sb_tracer *tracer = self;
    const sb_instruction *instruction = step->instruction;
    bool calls = instruction->form.op == SB_OP_CALL && !sb_is_trusted_code(instruction);
    if ((!calls && !is_shown(tracer, step)) || !is_at_line(tracer->settings, step))
        return;
    sb_cell_row cells =
        tracer->exact ? sb_cells_in(sb_exact_cells(tracer->exact), warp, step->result) : (sb_cell_row){0};
    SB_EACH_LANE (lane, warp->active) {
        thread *own = thread_of(tracer, warp, lane);
        const void *cell =
            cells.held >> lane & 1 ? cells.cells + lane * sb_cells_size(sb_exact_cells(tracer->exact)) : NULL;
        if (own && calls)
            own->library_call = instruction->sources[0].kind == SB_OPERAND_FUNCTION ? instruction : NULL;
        else if (own)
            record(
                tracer, own,
                (event){instruction->ptx_line, step->part, operation_words(step),
                        value_words(tracer, sb_lane_value(result, step->result.width, lane), step->result.type, cell)});
    }
}

static const char *access_words(sb_tracer *tracer, const sb_access *access, unsigned lane)
{
    const sb_program *program = sb_kernel_variant(tracer->snapshot->kernel, 0);
    const char *verb = access->kind == SB_ACCESS_LOAD    ? "load"
                       : access->kind == SB_ACCESS_STORE ? "store"
                                                         : "atomically make";
    int64_t offset = (int64_t)access->offsets[lane];
    SB_EACH (placement, program->placements)
        offset -= placement->variable == access->step->variable ? (int64_t)placement->offset : 0;
    sb_name element = access->allocation
                          ? sb_name_element(tracer->snapshot->info, access->allocation,
                                            access->allocation->address + access->offsets[lane], access->size)
                          : sb_name_variable_element(access->step->variable, access->space, offset, access->size);
    return sb_arena_format(&tracer->snapshot->arena, "%s %s", verb, element.text);
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_tracer *tracer = self;
    const sb_step *step = access->step;
    bool is_returned = step->form.space == SB_MOD_PARAM;
    bool is_digit = sb_is_trusted_code(step->instruction) && !sb_is_real(step->form.type);
    if ((is_returned && access->kind != SB_ACCESS_LOAD) || is_digit || sb_is_printed(step) ||
        !is_at_line(tracer->settings, step))
        return;
    sb_type declared = access->allocation ? access->allocation->array.type : SB_TYPE_NONE;
    sb_type type =
        declared && sb_bytes_of(declared) == access->size && declared != SB_TYPE_PRED ? declared : step->form.type;
    SB_EACH_LANE (lane, access->lanes) {
        thread *own = thread_of(tracer, warp, lane);
        if (!own || (is_returned && !own->library_call))
            continue;
        event seen = {step->instruction->ptx_line, step->part};
        if (is_returned) {
            const sb_function *callee = own->library_call->sources[0].function;
            type = sb_is_math_library(callee) ? (access->size == 8 ? SB_TYPE_F64 : SB_TYPE_F32) : type;
            seen = (event){own->library_call->ptx_line, 0,
                           sb_is_math_library(callee) ? callee->name + (sb_starts_with(callee->name, "__nv_") ? 5 : 0)
                                                      : sb_plain_name(&tracer->snapshot->arena, callee->name)};
            own->library_call = NULL;
        } else if (tracer->column == SB_COLUMN_GPU) {
            seen.what = access_words(tracer, access, lane);
        }
        const void *cell =
            tracer->exact ? sb_cell_accessed(sb_exact_cells(tracer->exact), warp, access, lane, false) : NULL;
        seen.value = value_words(tracer, access->kind == SB_ACCESS_LOAD ? access->before[lane] : access->after[lane],
                                 type, cell);
        record(tracer, own, seen);
    }
}

sb_tracer *sb_tracer_new(sb_snapshot *snapshot, const sb_settings *settings)
{
    const sb_program *program = sb_kernel_variant(snapshot->kernel, SB_ALL_BEHAVIOURS);
    bool has_code = false, has_reals = false;
    SB_EACH_STEP (step, program)
        if (is_at_line(settings, step)) {
            has_code = true;
            has_reals |= sb_is_floating(step->form.type);
        }
    if (!has_code)
        return NULL;
    sb_tracer *tracer = SB_NEW(&snapshot->arena, sb_tracer, 1);
    bool is_chosen = settings->trace_thread[0] >= 0 || settings->trace_block[0] >= 0;
    *tracer = (sb_tracer){snapshot, settings, !has_reals, .most_threads = is_chosen ? MOST_THREADS : 1};
    return tracer;
}

sb_observer *sb_tracer_observer(sb_tracer *tracer, sb_trace_column column, const sb_exact *exact)
{
    tracer->column = column;
    tracer->exact = exact;
    tracer->observer = (sb_observer){tracer, .access = on_access, .wants_steps = true, .step = on_step};
    return &tracer->observer;
}

// The same execution of the same step in another column. NULL if that run took another path.
static const char *counterpart(const thread *own, uint32_t index, sb_trace_column column)
{
    const event *gpu = own->events[SB_COLUMN_GPU].items;
    uint32_t earlier = 0;
    for (uint32_t i = 0; i < index; i++)
        earlier += gpu[i].ptx_line == gpu[index].ptx_line && gpu[i].part == gpu[index].part;
    SB_EACH (other, own->events[column])
        if (other->ptx_line == gpu[index].ptx_line && other->part == gpu[index].part && earlier-- == 0)
            return other->value;
    return NULL;
}

void sb_tracer_report(const sb_tracer *tracer, json_t *trace)
{
    const sb_launch_info *info = tracer->snapshot->info;
    for (const thread *own = tracer->threads; own < tracer->threads + tracer->thread_count; own++) {
        json_t *events = json_array();
        for (uint32_t i = 0; i < own->events[SB_COLUMN_GPU].count; i++) {
            const event *seen = &own->events[SB_COLUMN_GPU].items[i];
            json_array_append_new(events, json_pack("{so?ssss*ss*}", "what", json_string(seen->what), "gpu",
                                                    seen->value, "cpu", counterpart(own, i, SB_COLUMN_CPU), "exact",
                                                    counterpart(own, i, SB_COLUMN_EXACT)));
        }
        json_array_append_new(
            trace, json_pack("{so?sIssso}", "kernel", json_string(info->kernel), "launch", (json_int_t)info->number,
                             "thread", sb_name_thread(info->launch, own->block, own->index).text, "events", events));
        if (own->has_more)
            sb_report_unchecked(tracer->snapshot->report,
                                "Only a thread's first %d values at the line are shown for each launch.", MOST_EVENTS);
    }
}

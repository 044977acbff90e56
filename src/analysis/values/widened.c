#include "analysis/values/widened.h"

#include "analysis/common/flow.h"
#include "analysis/values/rounded_literal.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MOST_OPERANDS = 3,
    NO_DATA = UINT8_MAX,
    LEAST_TERMS = 8,      // of a total
    NOTICEABLE_ULPS = 64, // less than this is rounding, as when Newton's method has refined a narrow estimate
    MOST_INDEX = 1 << 20, // a larger integer is taken for data, such as a random number
};

typedef struct sb_widening_step {
    double intended[MOST_OPERANDS]; // of its literals
    bool has_line;                  // the math library's own code has none
    bool converts_data;
} step_facts;

static bool is_float(sb_type type)
{
    return sb_is_real(type) || sb_is_half(type);
}

static bool has_rounded_literal(const sb_instruction *instruction)
{
    for (uint32_t i = 0; i < instruction->source_count; i++) {
        const sb_operand *source = &instruction->sources[i];
        double value = sb_double_of_bits(source->value);
        if (source->kind == SB_OPERAND_IMMEDIATE && source->type == SB_TYPE_F64 && isfinite(value) &&
            sb_intended_constant(value) != value)
            return true;
    }
    return false;
}

bool sb_may_narrow(sb_arena *arena, const sb_program *program)
{
    bool has_double = false, has_single = false;
    sb_functions functions = sb_functions_of(arena, program);
    SB_EACH (function, functions) {
        SB_EACH (instruction, (*function)->instructions) {
            sb_type type = instruction->form.type, source = instruction->form.source_type;
            if ((sb_is_half(type) && sb_is_real(source)) || has_rounded_literal(instruction))
                return true;
            has_double |= type == SB_TYPE_F64 || source == SB_TYPE_F64;
            has_single |= type == SB_TYPE_F32 || source == SB_TYPE_F32;
        }
    }
    return has_double && has_single;
}

static sb_widened plain(double value, sb_type type, unsigned data_bits)
{
    return (sb_widened){.bits = sb_type_bits(type), data_bits, .value = value, value};
}

static const sb_widened *cell_of(sb_widening *w, const sb_warp *warp, sb_slot slot, unsigned lane)
{
    sb_cell_row row = sb_cells_in(w->cells, warp, slot);
    return row.held >> lane & 1 ? (const sb_widened *)row.cells + lane : NULL;
}

// A cell stays with bits that integer instructions have changed. Only a change of sign is followed.
static sb_widened recall(const sb_widened *cell, double value, sb_type type)
{
    if (!cell || !cell->tag || cell->bits != sb_type_bits(type) || fabs(cell->value) != fabs(value))
        return plain(value, type, sb_type_bits(type));
    sb_widened known = *cell;
    known.widened = known.value == value ? known.widened : -known.widened;
    known.value = value;
    return known;
}

static sb_widened operand(sb_widening *w, const sb_warp *warp, const sb_step *step, unsigned source, unsigned lane)
{
    sb_slot slot = step->sources[source];
    step_facts *facts = &w->steps[step->index];
    double value = sb_real_in(warp, slot, lane);
    if (slot.is_literal) {
        double *intended = &facts->intended[source];
        *intended = *intended ?: facts->has_line ? sb_intended_constant(value) : value;
        sb_widened made = plain(value, slot.type, NO_DATA);
        return *intended == value || isnan(value)
                   ? made
                   : (sb_widened){0,    made.bits,    NO_DATA,    .kind = SB_NARROWED_LITERAL, value, *intended,
                                  step, (float)value, SB_TYPE_F32};
    }
    const sb_widened *cell = cell_of(w, warp, slot, lane);
    SB_EACH (argument, w->arguments) {
        if (!cell && slot.type == SB_TYPE_F32 && argument->value == value && facts->has_line) {
            sb_widened used = *argument;
            used.origin = step;
            return used;
        }
    }
    return recall(cell, value, slot.type);
}

// The step's operation on doubles, or NaN if it is not one that is followed.
static double evaluate(const sb_step *step, const double x[MOST_OPERANDS])
{
    sb_form form = step->form;
    switch (step->accesses ? SB_OP_ADD : form.op) {
    case SB_OP_MOV: return x[0];
    case SB_OP_CVT: return sb_decides(step) ? NAN : x[0];
    case SB_OP_ADD: return x[0] + x[1];
    case SB_OP_SUB: return x[0] - x[1];
    case SB_OP_MUL: return x[0] * x[1];
    case SB_OP_DIV: return x[0] / x[1];
    case SB_OP_MAD:
    case SB_OP_FMA: return fma(x[0], x[1], x[2]);
    case SB_OP_RCP: return 1 / x[0];
    case SB_OP_NEG: return -x[0];
    case SB_OP_ABS: return fabs(x[0]);
    case SB_OP_MIN: return fmin(x[0], x[1]);
    case SB_OP_MAX: return fmax(x[0], x[1]);
    case SB_OP_COPYSIGN: return copysign(x[1], x[0]);
    case SB_OP_SQRT: return sqrt(x[0]);
    case SB_OP_RSQRT: return 1 / sqrt(x[0]);
    case SB_OP_SIN: return sin(x[0]);
    case SB_OP_COS: return cos(x[0]);
    case SB_OP_LG2: return log2(x[0]);
    case SB_OP_EX2: return exp2(x[0]);
    case SB_OP_TANH: return tanh(x[0]);
    case SB_OP_MATH:
        form.type = SB_TYPE_F64;
        uint64_t in[SB_MOST_SOURCES] = {sb_bits_of_double(x[0]), sb_bits_of_double(x[1]), sb_bits_of_double(x[2])};
        return sb_double_of_bits(sb_evaluator_of(&form, 0, step->source_count)(&form, in));
    default: return NAN;
    }
}

static bool is_function(sb_op op)
{
    return op == SB_OP_MATH || (op >= SB_OP_SQRT && op <= SB_OP_TANH);
}

static double relative_change(const sb_widened *cell)
{
    return fabs(cell->widened - cell->value) / fmax(fabs(cell->widened), fabs(cell->value));
}

static bool is_noticeable(const sb_widened *cell)
{
    return relative_change(cell) > NOTICEABLE_ULPS * (cell->bits == 64 ? DBL_EPSILON : FLT_EPSILON);
}

// The operand whose narrowing alone moves the result most, or NULL.
static const sb_widened *weightiest(const sb_step *step, const sb_widened *in, unsigned count, unsigned data_bits)
{
    const sb_widened *heaviest = NULL;
    double x[MOST_OPERANDS] = {in[0].value, in[1].value, in[2].value}, unmoved = evaluate(step, x), most = 0;
    for (unsigned i = 0; i < count; i++) {
        if (!in[i].origin || sb_type_bits(in[i].narrow_type) >= data_bits)
            continue;
        x[i] = in[i].widened;
        double moved = fabs(evaluate(step, x) - unmoved);
        x[i] = in[i].value;
        heaviest = !heaviest || moved > most ? &in[i] : heaviest;
        most = fmax(most, moved);
    }
    return heaviest;
}

// Says which step and which kind of narrowing `made` is put down to, once the step's own rounding is counted.
static void attribute(const sb_widening *w, const sb_step *step, sb_widened *made, unsigned terms)
{
    sb_type type = step->form.type;
    bool rounds = made->bits < 64 && made->bits < made->data_bits && made->widened != made->value;
    bool has_line = w->steps[step->index].has_line;
    if (!rounds || (made->origin ? made->bits > sb_type_bits(made->narrow_type) : !has_line))
        return;
    if (made->origin && terms >= LEAST_TERMS && terms > made->terms && made->kind != SB_NARROWED_TOTAL)
        made->kind = SB_NARROWED_TOTAL;
    else if (is_function(step->form.op) && (!made->origin || made->kind != SB_NARROWED_TOTAL))
        made->kind = SB_NARROWED_FUNCTION;
    else if (!made->origin || made->bits < sb_type_bits(made->narrow_type))
        made->kind = step->form.op == SB_OP_CVT ? SB_NARROWED_CAST : SB_NARROWED_ARITHMETIC;
    else
        return;
    made->origin = has_line ? step : made->origin;
    made->narrow_type = type;
}

static sb_widened combine(const sb_widening *w, const sb_step *step, const sb_widened *in, unsigned count, double value)
{
    sb_op op = step->accesses ? SB_OP_ADD : step->form.op;
    bool adds = op == SB_OP_ADD || op == SB_OP_SUB || op == SB_OP_FMA;
    bool is_narrow = false;
    for (unsigned i = 0; i < count; i++)
        is_narrow |= in[i].origin && in[i].narrow_type == step->form.type;
    // A narrow total of wide terms is widened for each addition, and then rounded again.
    bool rounds_sum = op == SB_OP_CVT && is_narrow && in[0].is_sum;
    unsigned data_bits = NO_DATA, terms = 0;
    double widened[MOST_OPERANDS] = {0};
    for (unsigned i = 0; i < count; i++) {
        data_bits = in[i].data_bits < data_bits ? in[i].data_bits : data_bits;
        unsigned own = in[i].origin ? in[i].terms ?: 1 : 0;
        terms = adds && is_narrow ? terms + own : own > terms ? own : terms;
        widened[i] = in[i].widened;
    }
    const sb_widened *heaviest = weightiest(step, in, count, data_bits);
    sb_widened made = heaviest ? *heaviest : (sb_widened){0};
    made.bits = sb_type_bits(step->form.type);
    made.data_bits = data_bits;
    made.value = value;
    made.widened = evaluate(step, widened);
    made.is_sum = adds;
    terms += rounds_sum;
    attribute(w, step, &made, terms);
    made.terms = terms < LEAST_TERMS ? terms : LEAST_TERMS;
    bool is_wider = made.origin && made.bits > sb_type_bits(made.narrow_type);
    if (!made.origin || !isfinite(made.widened) || !isfinite(value) || (is_wider && !is_noticeable(&made)))
        made = plain(value, step->form.type, data_bits);
    return made;
}

static sb_widened from_integer(sb_widening *w, const sb_warp *warp, const sb_step *step, const void *result,
                               unsigned lane)
{
    step_facts *facts = &w->steps[step->index];
    sb_type type = step->form.type;
    if (lane == sb_first_lane(warp->active))
        SB_EACH_LANE (each, warp->active)
            facts->converts_data |=
                fabs(sb_real_of_bits(sb_lane_value(result, step->result.width, each), type)) > MOST_INDEX;
    return plain(sb_real_of_bits(sb_lane_value(result, step->result.width, lane), type), type,
                 facts->converts_data ? sb_type_bits(type) : NO_DATA);
}

static sb_widened compute(sb_widening *w, const sb_warp *warp, const sb_step *step, const void *result, unsigned lane)
{
    if (!is_float(step->sources[0].type))
        return from_integer(w, warp, step, result, lane);
    if (step->form.op == SB_OP_SELP)
        return operand(w, warp, step, !sb_slot_value(warp, step->sources[2], lane), lane);
    sb_widened in[MOST_OPERANDS] = {0};
    for (unsigned i = 0; i < step->source_count; i++)
        in[i] = operand(w, warp, step, i, lane);
    return combine(w, step, in, step->source_count,
                   sb_real_of_bits(sb_lane_value(result, step->result.width, lane), step->form.type));
}

static void on_step(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    sb_widening *w = self;
    if (!is_float(step->form.type) || step->result.width < SB_WIDTH_32 || step->form.vector || !step->source_count ||
        step->source_count > MOST_OPERANDS || (!is_float(step->sources[0].type) && step->form.op != SB_OP_CVT)) {
        sb_cells_step(w->cells, warp, step);
        return;
    }
    sb_widened made[SB_LANES];
    SB_EACH_LANE (lane, warp->active)
        made[lane] = compute(w, warp, step, result, lane);
    sb_widened *out = (sb_widened *)sb_cells_out(w->cells, warp, step->result, warp->active);
    SB_EACH_LANE (lane, warp->active) {
        out[lane] = made[lane];
        out[lane].tag = 1;
    }
}

// A narrow result is a matter of choice, unless it is a total. So is narrow work on nothing but indices and constants.
static void note_result(sb_widening *w, const sb_access *access, unsigned lane, const sb_widened *cell)
{
    if (!access->allocation || !cell->origin || cell->bits != 8 * access->size)
        return;
    bool is_wide_literal = cell->kind == SB_NARROWED_LITERAL && cell->origin->form.type == SB_TYPE_F64;
    if ((cell->bits <= sb_type_bits(cell->narrow_type) && cell->kind != SB_NARROWED_TOTAL) ||
        (cell->data_bits == NO_DATA && !is_wide_literal) || cell->widened == cell->value)
        return;
    sb_narrowed_results *results = &w->results[cell->origin->index];
    uint64_t count = results->count + 1;
    if (relative_change(cell) > results->most_relative)
        *results = (sb_narrowed_results){0, relative_change(cell), *cell, access->allocation, access->offsets[lane]};
    results->count = count;
}

static void add_atomically(sb_widening *w, const sb_warp *warp, const sb_access *access)
{
    const sb_step *step = access->step;
    sb_type type = step->form.type;
    SB_EACH_LANE (lane, access->lanes) {
        sb_widened *total = sb_cell_accessed(w->cells, warp, access, lane, true);
        sb_widened in[MOST_OPERANDS] = {recall(total, sb_real_of_bits(access->before[lane], type), type),
                                        operand(w, warp, step, 1, lane)};
        in[0].data_bits = in[0].value == 0 || (type == SB_TYPE_F64 && !total->tag) ? NO_DATA : in[0].data_bits;
        *total = combine(w, step, in, 2, sb_real_of_bits(access->after[lane], type));
        total->tag = 1;
        note_result(w, access, lane, total);
    }
    if (step->result.width)
        sb_cells_out(w->cells, warp, step->result, 0);
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_widening *w = self;
    const sb_step *step = access->step;
    if (access->kind == SB_ACCESS_ATOMIC && step->form.operation == SB_MOD_ADD && is_float(step->form.type)) {
        add_atomically(w, warp, access);
        return;
    }
    SB_EACH_LANE (lane, access->kind == SB_ACCESS_STORE && access->allocation ? access->lanes : 0) {
        const sb_widened *cell = cell_of(w, warp, step->sources[1], lane);
        if (!cell)
            continue;
        sb_widened stored =
            recall(cell, sb_real_of_bits(access->after[lane], sb_widened_type(cell)), sb_widened_type(cell));
        note_result(w, access, lane, &stored);
    }
    sb_cells_access(w->cells, warp, access);
}

static void find_arguments(sb_widening *w, sb_arena *arena, const sb_launch *launch)
{
    const sb_function *kernel = launch->program->kernel;
    for (uint32_t i = 0; i < kernel->parameters.count; i++) {
        float value = 0;
        if (kernel->parameters.items[i].variable->type == SB_TYPE_F32)
            memcpy(&value, (const char *)launch->parameters + sb_parameter_offset(kernel, i), sizeof value);
        if (isfinite(value) && sb_intended_constant(value) != value)
            SB_PUSH(arena, w->arguments,
                    (sb_widened){0, 32, NO_DATA, .kind = SB_NARROWED_ARGUMENT, value, sb_intended_constant(value), NULL,
                                 value, SB_TYPE_F32});
    }
}

sb_observer *sb_widening_observer(sb_widening *widening, sb_arena *arena, const sb_launch *launch)
{
    widening->results = SB_NEW(arena, sb_narrowed_results, launch->program->step_count);
    widening->steps = SB_NEW(arena, step_facts, launch->program->step_count);
    SB_EACH_STEP (step, launch->program)
        widening->steps[step->index].has_line = sb_location_for_user(step->instruction->location).file;
    find_arguments(widening, arena, launch);
    widening->observer = sb_cells_observer(widening->cells, launch, widening);
    widening->observer.step = on_step;
    widening->observer.access = on_access;
    return &widening->observer;
}

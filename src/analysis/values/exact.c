#include "analysis/values/exact.h"

#include "analysis/values/compute.h"
#include "analysis/values/exact_intrinsics.h"
#include "engine/scalar.h"
#include "semantics/intrinsics.h"

enum { DEFAULT_BITS = 512 };

// Adding 2^23 or 2^52 to round a number is how math libraries round, and is meant to lose digits.
static bool rounds_by_shifting(const sb_warp *warp, const sb_step *step)
{
    sb_slot addend = step->sources[step->source_count - 1];
    bool adds = step->form.op == SB_OP_ADD || step->form.op == SB_OP_FMA;
    double shifter = addend.type == SB_TYPE_F32 ? 0x1.8p23 : 0x1.8p52;
    return adds && addend.is_literal && fabs(fabs(sb_real_in(warp, addend, 0)) - shifter) < 256;
}

// Values that agree within bounds far tighter than a double's precision count as equal, so that x / 3 * 3 is x.
SB_ALWAYS_INLINE bool is_tie(double bound, double size)
{
    return bound < 0x1p-80 * fabs(size);
}

SB_ALWAYS_INLINE sb_number whole_number(sb_exact *exact, const sb_step *step, const sb_number *x)
{
    sb_modifier way = step->form.rounding;
    double edge = way == SB_MOD_RNI ? floor(x->high) + 0.5 : rint(x->high);
    double value = fabs(x->high) >= 0x1p51 ? x->high : sb_number_sticky(x);
    if (x->bound > 0 && fabs((x->high - edge) + x->low) <= x->bound) {
        exact->tally.undecided = step;
        value = is_tie(x->bound, fabs(edge) + 1) ? edge : value;
    }
    return (sb_number){way == SB_MOD_RMI   ? floor(value)
                       : way == SB_MOD_RPI ? ceil(value)
                       : way == SB_MOD_RZI ? trunc(value)
                                           : rint(value)};
}

static sb_number integer_number(uint64_t bits, sb_type type)
{
    unsigned width = sb_type_bits(type);
    long double value = sb_kind_of(type) == SB_KIND_SIGNED ? (long double)sb_sign_extend(bits, width)
                                                           : (long double)(bits & sb_low_bits(width));
    return (sb_number){(double)value, (double)(value - (double)value)};
}

static inline sb_number evaluate(sb_exact *exact, const sb_step *step, sb_number *in)
{
    sb_operation operation = {step->form.op, step->form.function, step->source_count};
    switch (step->form.op) {
    case SB_OP_NEG: return sb_number_negated(in[0]);
    case SB_OP_ABS: return signbit(in[0].high) ? sb_number_negated(in[0]) : in[0];
    case SB_OP_COPYSIGN: return !signbit(in[0].high) == !signbit(in[1].high) ? in[1] : sb_number_negated(in[1]);
    case SB_OP_CVT:
        return step->form.rounding >= SB_MOD_RNI && step->form.rounding <= SB_MOD_RPI ? whole_number(exact, step, in)
                                                                                      : in[0];
    case SB_OP_MIN:
    case SB_OP_MAX: {
        sb_number best = in[0];
        for (unsigned i = 1; i < step->source_count; i++) {
            double order = sb_number_compare(&in[i], &best, exact->bits), bound = fmax(best.bound, in[i].bound);
            bool is_close = fabs(in[i].high - best.high) <= 2 * bound;
            best = isnan(best.high) || order == (step->form.op == SB_OP_MIN ? -1 : 1) ? in[i] : best;
            best.bound = is_close ? bound : best.bound;
        }
        return best;
    }
    case SB_OP_RCP:
        in[1] = in[0];
        in[0] = (sb_number){1};
        operation = (sb_operation){SB_OP_DIV, .arity = 2};
        break;
    case SB_OP_RSQRT: operation = (sb_operation){SB_OP_MATH, SB_MATH_rsqrt, 1}; break;
    case SB_OP_MAD: operation.op = SB_OP_FMA; break;
    case SB_OP_MATH: operation.op = operation.function == SB_MATH_fma ? SB_OP_FMA : SB_OP_MATH; break;
    default: break;
    }
    return sb_number_compute(operation, in, exact->room, exact->bits);
}

static bool is_followed(sb_type type)
{
    return sb_is_real(type) || sb_is_half(type);
}

static bool can_follow(const sb_step *step)
{
    sb_op op = step->form.op;
    bool is_approximate = op == SB_OP_SIN || op == SB_OP_COS || op == SB_OP_LG2 || op == SB_OP_EX2 || op == SB_OP_TANH;
    sb_type from = step->sources[0].type;
    bool is_limited =
        sb_has(&step->form, SB_FLAG_RELU) || sb_has(&step->form, SB_FLAG_SATFINITE) || sb_has(&step->form, SB_FLAG_ABS);
    return !is_approximate && !is_limited && step->source_count <= 3 && is_followed(step->form.type) &&
           (is_followed(from) || (op == SB_OP_CVT && sb_kind_of(from) < SB_KIND_FLOAT));
}

typedef struct computation {
    sb_exact *exact;
    const sb_step *step;
    source sources[3];
    uint8_t *out;
    void *result;
    sb_lanes lanes;
} computation;

static void compute_any(const computation *job, const sb_warp *warp)
{
    sb_exact *exact = job->exact;
    const sb_step *step = job->step;
    sb_type type = step->form.type;
    bool from_integer = !is_followed(step->sources[0].type), takes_exact = exact->rounds || sb_decides(step);
    SB_EACH_LANE (lane, job->lanes) {
        sb_number in[3] = {0};
        blame histories[3] = {0};
        if (from_integer)
            in[0] = integer_number(sb_slot_value(warp, step->sources[0], lane), step->sources[0].type);
        for (unsigned i = 0; i < step->source_count && !from_integer; i++)
            histories[i] = read_lane(exact, step, &job->sources[i], job->sources[i].type, lane, &in[i]);
        sb_number number = evaluate(exact, step, in);
        if (sb_has(&step->form, SB_FLAG_SAT) && !(number.high > 0 && number.high < 1))
            number = (sb_number){number.high >= 1};
        if (takes_exact && !isnan(number.high))
            sb_set_lane_value(job->result, step->result.width, lane, sb_bits_of_real(rounded(&number, type), type));
        uint64_t bits = sb_lane_value(job->result, step->result.width, lane);
        blame history =
            pass_blame(histories, step->source_count, site_of(exact, step), type, sb_real_of_bits(bits, type), &number);
        history |= step->form.op == SB_OP_MATH && step->form.function != SB_MATH_fma ? THROUGH_MATH : 0;
        pack_whole(exact, (cell *)(job->out + lane * exact->cell_size), bits, type, &number, history);
    }
}

// The same for one common operation in double-double, which is nearly all the work of a large launch.
SB_ALWAYS_INLINE void compute_as(const computation *job, sb_op op, sb_type type)
{
    const sb_step *step = job->step;
    uint16_t site = site_of(job->exact, step);
    unsigned arity = op == SB_OP_NEG || op == SB_OP_CVT ? 1 : sb_arity_of(op);
    sb_width width = type == SB_TYPE_F64 ? SB_WIDTH_64 : SB_WIDTH_32;
    SB_EACH_LANE (lane, job->lanes) {
        sb_number in[3];
        blame histories[3];
        _Pragma("GCC unroll 3") for (unsigned i = 0; i < arity; i++) histories[i] =
            read_lane(job->exact, step, &job->sources[i], type, lane, &in[i]);
        sb_number number = op == SB_OP_NEG   ? sb_number_negated(in[0])
                           : op == SB_OP_CVT ? whole_number(job->exact, step, in)
                                             : sb_double_double(op, in);
        if (op == SB_OP_CVT && !isnan(number.high))
            sb_set_lane_value(job->result, width, lane, sb_bits_of_real(number.high, type));
        uint64_t bits = sb_lane_value(job->result, width, lane);
        pack((cell *)job->out + lane, bits, type, &number,
             pass_blame(histories, arity, site, type, sb_real_of_bits(bits, type), &number));
    }
}

// Returns false if the step is not one of them.
__attribute__((target_clones("fma", "default"))) static bool compute_common(const computation *job)
{
    const sb_form *form = &job->step->form;
    if (form->op == SB_OP_CVT && (form->source_type != form->type || !sb_decides(job->step)))
        return false;
    switch (form->op) {
#define COMMON(op)                                                                                                     \
    case SB_OP_##op:                                                                                                   \
        form->type == SB_TYPE_F64 ? compute_as(job, SB_OP_##op, SB_TYPE_F64)                                           \
                                  : compute_as(job, SB_OP_##op, SB_TYPE_F32);                                          \
        return true;
        COMMON(ADD)
        COMMON(SUB)
        COMMON(MUL)
        COMMON(FMA)
        COMMON(DIV)
        COMMON(NEG)
        COMMON(CVT)
#undef COMMON
    default: return false;
    }
}

// A small integer converts without error, and is not an input to be perturbed.
static bool convert_integers(const computation *job, const sb_warp *warp)
{
    const sb_step *step = job->step;
    sb_type type = step->form.type;
    if (sb_is_real(step->sources[0].type))
        return false;
    SB_EACH_LANE (lane, job->lanes) {
        uint64_t bits = sb_lane_value(job->result, step->result.width, lane);
        sb_number number = {sb_real_of_bits(bits, type)};
        if (!(fabs(number.high) < 0x1p24))
            number = integer_number(sb_slot_value(warp, step->sources[0], lane), step->sources[0].type);
        pack((cell *)job->out + lane, bits, type, &number, narrowness_of(type));
    }
    return true;
}

static void compute(sb_exact *exact, const sb_warp *warp, const sb_step *step, void *result)
{
    computation job = {exact, step, .result = result, .lanes = warp->active};
    for (unsigned i = 0; i < step->source_count; i++)
        job.sources[i] = source_of(exact, warp, step->sources[i]);
    job.out = sb_cells_out(exact->cells, warp, step->result, UINT32_MAX);
    bool is_plain = sb_is_real(step->form.type) && !sb_is_half(step->sources[0].type) && !exact->room &&
                    !exact->rounds && !sb_has(&step->form, SB_FLAG_SAT);
    if (!is_plain || !(convert_integers(&job, warp) || compute_common(&job)))
        compute_any(&job, warp);
}

// Decides a comparison or a cast to an integer by running the instruction on operands that stand in for the exact
// values.
static void decide(sb_exact *exact, const sb_warp *warp, const sb_step *step, void *result)
{
    bool compares = step->form.op != SB_OP_CVT;
    source first = source_of(exact, warp, step->sources[0]),
           second = compares ? source_of(exact, warp, step->sources[1]) : first;
    sb_form form = step->form;
    form.source_type = compares ? form.source_type : SB_TYPE_F64;
    form.flags &= compares ? UINT32_MAX : ~SB_BIT(SB_FLAG_FTZ);
    sb_evaluator *evaluator = compares ? step->evaluate : sb_evaluator_of(&form, 0, 1);
    SB_EACH_LANE (lane, evaluator ? warp->active & (first.row.held | second.row.held) : 0) {
        sb_number a, b;
        uint64_t in[SB_MOST_SOURCES] = {0};
        read_lane(exact, step, &first, first.type, lane, &a);
        // A value without error needs no stand-in.
        if (!compares && a.low == 0 && a.bound == 0 && a.high == sb_real_in(warp, step->sources[0], lane))
            continue;
        if (compares) {
            read_lane(exact, step, &second, second.type, lane, &b);
            double order = sb_number_compare(&a, &b, exact->bits), bound = a.bound + b.bound;
            if (bound > 0 && fabs((a.high - b.high) + (a.low - b.low)) <= bound) {
                exact->tally.undecided = step;
                order = is_tie(bound, a.high == 0 || b.high == 0 ? 1 : a.high) ? 0 : order;
            }
            in[0] = sb_bits_of_real(order, step->sources[0].type);
            in[2] = step->source_count > 2 ? sb_slot_value(warp, step->sources[2], lane) : 0;
        } else {
            in[0] = sb_bits_of_double(whole_number(exact, step, &a).high);
        }
        if (!isnan(a.high))
            sb_set_lane_value(result, step->result.width, lane, sb_extend(evaluator(&form, in), step->result.type));
    }
}

static void on_step(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    sb_exact *exact = self;
    if (sb_follow_intrinsic(exact, warp, step, result))
        return;
    if (sb_computes(step) && can_follow(step) && !rounds_by_shifting(warp, step)) {
        compute(exact, warp, step, result);
        return;
    }
    if (sb_decides(step))
        decide(exact, warp, step, result);
    else if (sb_kind_of(step->form.type) == SB_KIND_PACKED && sb_computes(step))
        exact->tally.unfollowed = step;
    sb_cells_step(exact->cells, warp, step);
}

static void note_store(sb_exact *exact, const cell *stored, double working)
{
    blame narrow = stored->blame;
    if (narrow & REMAINDER)
        return;
    exact->tally.stores++;
    exact->tally.kept_bits +=
        precision_of(narrow) -
        lost_bits(working, &(sb_number){stored->high, stored->low, sb_double_of_bits((uint64_t)stored->bound << 32)},
                  narrow);
}

static void add_atomically(sb_exact *exact, const sb_warp *warp, const sb_access *access)
{
    const sb_step *step = access->step;
    sb_type type = step->form.type;
    source terms = source_of(exact, warp, step->sources[1]);
    sb_warp these = *warp;
    these.active = access->lanes;
    uint8_t *olds = step->result.width ? sb_cells_out(exact->cells, &these, step->result, UINT32_MAX) : NULL;
    // A scatter misses the cache in every lane, and prefetching overlaps the misses.
    cell *totals[SB_LANES];
    SB_EACH_LANE (lane, access->lanes)
        __builtin_prefetch(totals[lane] = sb_cell_accessed(exact->cells, warp, access, lane, true));
    SB_EACH_LANE (lane, access->lanes) {
        cell *total = totals[lane];
        sb_number in[2];
        blame histories[] = {
            read_value(exact, step, total->tag ? total : NULL, access->before[lane], type, false, &in[0]),
            read_lane(exact, step, &terms, type, lane, &in[1])};
        sb_number sum = exact->room
                            ? sb_number_compute((sb_operation){SB_OP_ADD, .arity = 2}, in, exact->room, exact->bits)
                            : sb_double_double(SB_OP_ADD, in);
        if (olds)
            pack_whole(exact, (cell *)(olds + lane * exact->cell_size), access->before[lane], type, &in[0],
                       histories[0]);
        double working = sb_real_of_bits(access->after[lane], type);
        pack_whole(exact, total, access->after[lane], type, &sum,
                   pass_blame(histories, 2, site_of(exact, step), type, working, &sum));
        if (access->space == SB_MOD_GLOBAL)
            note_store(exact, total, working);
    }
}

// A literal that goes through the stack, as in Fortran and in unoptimized code, is still not an input to be perturbed.
static void keep_literal(sb_exact *exact, const sb_warp *warp, const sb_access *access)
{
    sb_type type = access->step->form.type;
    SB_EACH_LANE (lane, access->lanes)
        pack_whole(exact, sb_cell_accessed(exact->cells, warp, access, lane, true), access->after[lane], type,
                   &(sb_number){sb_real_of_bits(access->after[lane], type)}, 0);
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_exact *exact = self;
    const sb_step *step = access->step;
    if (access->kind == SB_ACCESS_ATOMIC && step->form.operation == SB_MOD_ADD && is_followed(step->form.type)) {
        add_atomically(exact, warp, access);
        return;
    }
    if (access->kind == SB_ACCESS_STORE && access->space == SB_MOD_GLOBAL && access->size >= 4) {
        sb_cell_row values = sb_cells_in(exact->cells, warp, step->sources[1]);
        sb_type type = access->size == 8 ? SB_TYPE_F64 : SB_TYPE_F32;
        SB_EACH_LANE (lane, values.held & access->lanes) {
            const cell *stored = (const cell *)(values.cells + lane * exact->cell_size);
            if (stored->tag == sb_tag_of(access->after[lane], type))
                note_store(exact, stored, sb_real_of_bits(access->after[lane], type));
        }
    }
    sb_access rest = *access;
    rest.lanes &= ~sb_lanes_at_totals(exact, warp, access);
    sb_cells_access(exact->cells, warp, &rest);
    if (access->kind == SB_ACCESS_STORE && access->space == SB_MOD_LOCAL && step->sources[1].is_literal &&
        sb_is_real(step->form.type))
        keep_literal(exact, warp, access);
}

sb_exact *sb_exact_new(int bits, bool rounds)
{
    bits = bits ? bits : DEFAULT_BITS;
    size_t wide_size = bits > SB_DOUBLE_DOUBLE_BITS ? sb_wide_size(bits) : 0;
    sb_exact *exact = sb_need(calloc(1, sizeof *exact + wide_size));
    *exact = (sb_exact){.bits = wide_size ? bits : SB_DOUBLE_DOUBLE_BITS,
                        .cell_size = sizeof(cell) + wide_size,
                        .room = wide_size ? (sb_wide_number *)(exact + 1) : NULL,
                        .rounds = rounds};
    exact->cells = sb_cells_new(exact->cell_size);
    return exact;
}

void sb_exact_delete(sb_exact *exact)
{
    if (exact)
        sb_cells_delete(exact->cells);
    free(exact);
}

void sb_exact_narrow(sb_exact *exact)
{
    if (exact->room)
        sb_cells_shrink(exact->cells, sizeof(cell));
    exact->room = NULL;
    exact->cell_size = sizeof(cell);
    exact->bits = SB_DOUBLE_DOUBLE_BITS;
}

int sb_exact_bits(const sb_exact *exact)
{
    return exact->bits;
}

sb_cells *sb_exact_cells(const sb_exact *exact)
{
    return exact->cells;
}

bool sb_uses_accumulators(const sb_program *program)
{
    SB_EACH_STEP (step, program)
        if (sb_intrinsic_of(&step->form) && sb_intrinsic_of(&step->form)->composite)
            return true;
    return false;
}

static sb_observer *fork_shadow(void *self, sb_arena *arena)
{
    const sb_exact *exact = self;
    sb_exact *fork = SB_NEW(arena, sb_exact, 1);
    *fork = *exact;
    fork->room = exact->room ? sb_arena_alloc(arena, 1, sb_wide_size(exact->bits)) : NULL;
    fork->cells = sb_cells_fork(exact->cells);
    return sb_exact_observer(fork, exact->launch, exact->sites);
}

static void merge_shadow(void *self, void *fork)
{
    sb_exact *exact = self;
    const sb_exact *part = fork;
    sb_cells_merge(exact->cells, part->cells, NULL, NULL);
    exact->tally = (sb_exact_tally){
        part->tally.undecided ?: exact->tally.undecided, part->tally.unfollowed ?: exact->tally.unfollowed,
        exact->tally.stores + part->tally.stores, exact->tally.kept_bits + part->tally.kept_bits};
}

sb_observer *sb_exact_observer(sb_exact *exact, const sb_launch *launch, const uint16_t *sites)
{
    exact->observer = sb_cells_observer(exact->cells, launch, exact);
    exact->observer.step = on_step;
    exact->observer.access = on_access;
    // Two ranges of blocks may add to different words of an accumulator, but it has only one shadow.
    exact->observer.fork = sb_uses_accumulators(launch->program) ? NULL : fork_shadow;
    exact->observer.merge = merge_shadow;
    exact->sites = sites;
    exact->launch = launch;
    exact->tally = (sb_exact_tally){0};
    return &exact->observer;
}

sb_exact_tally sb_exact_tally_of(const sb_exact *exact)
{
    return exact->tally;
}

bool sb_exact_in(const void *found, uint64_t bits, sb_type type, sb_truth *truth)
{
    const cell *from = found;
    if (!from || !unpack(from, false, bits, type, &truth->number))
        return false;
    truth->type = type;
    truth->working = sb_real_of_bits(bits, type);
    truth->site = from->blame & SITE;
    truth->precision = precision_of(from->blame);
    truth->lost = lost_bits(truth->working, &truth->number, from->blame);
    truth->is_through_math = from->blame & THROUGH_MATH;
    truth->is_paired = from->blame & PAIRED;
    truth->is_remainder = from->blame & REMAINDER;
    return true;
}

bool sb_exact_at(const sb_exact *exact, const sb_allocation *allocation, const uint8_t *bytes, size_t offset,
                 sb_truth *truth)
{
    static const sb_type types[] = {SB_TYPE_F32, SB_TYPE_F64, SB_TYPE_F16, SB_TYPE_BF16};
    for (size_t i = 0; i < SB_COUNT(types); i++) {
        size_t size = sb_type_bits(types[i]) / 8;
        const void *found =
            offset + size <= allocation->size ? sb_cell_at(exact->cells, allocation, offset, size) : NULL;
        uint64_t bits = 0;
        if (found)
            memcpy(&bits, bytes + offset, size);
        if (sb_exact_in(found, bits, types[i], truth))
            return true;
    }
    return false;
}

bool sb_exact_total(const sb_exact *exact, const sb_allocation *allocation, const uint8_t *bytes, size_t offset,
                    sb_truth *truth)
{
    cell made;
    return sb_exact_total_size(exact, allocation, offset) &&
           sb_exact_in(&made, sb_bits_of_double(sb_round_total(exact, allocation, bytes, offset, &made)), SB_TYPE_F64,
                       truth);
}

bool sb_truth_is_nil(const sb_truth *truth)
{
    const sb_number *number = &truth->number;
    return fabs(number->high) <= number->bound &&
           (number->bound < 0x1p-200 || (isfinite(truth->working) && number->bound < 0x1p-30 * fabs(truth->working)));
}

int sb_truth_digits(const sb_truth *truth)
{
    enum { ALL = DBL_DECIMAL_DIG };
    double digits = truth->number.bound == 0 ? ALL : floor(log10(fabs(truth->number.high) / truth->number.bound) - 1);
    return digits >= ALL ? ALL : digits > 0 ? (int)digits : 0;
}

uint64_t sb_exact_settle(sb_exact *exact, const sb_allocation *allocation, uint8_t *bytes, size_t offset, size_t size)
{
    uint64_t uncertain = 0;
    for (size_t at = sb_align_up(offset, 2); at < offset + size && sb_cells_any_in(exact->cells, allocation); at += 2) {
        sb_truth truth;
        if (at % sizeof(uint64_t) == 0 && sb_exact_total_size(exact, allocation, at)) {
            sb_settle_total(exact, allocation, bytes, at);
            at += sizeof(uint64_t) - 2;
            continue;
        }
        // A cell whose tag does not match has been overwritten by the host.
        if (!sb_exact_at(exact, allocation, bytes, at, &truth)) {
            for (size_t grain = 2; grain <= 4; grain *= 2)
                if (sb_cell_at(exact->cells, allocation, at, grain))
                    ((cell *)sb_cell_at(exact->cells, allocation, at, grain))->tag = 0;
            continue;
        }
        if (truth.is_remainder)
            continue;
        cell *found = (cell *)sb_cell_at(exact->cells, allocation, at, sb_type_bits(truth.type) / 8);
        double nearest = truth.number.bound > 0 && sb_truth_is_nil(&truth) ? 0 : rounded(&truth.number, truth.type);
        uint64_t bits = sb_bits_of_real(nearest, truth.type);
        uncertain += sb_truth_digits(&truth) < (truth.type == SB_TYPE_F64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG);
        if (found->tag == sb_tag_of(sb_bits_of_real(truth.working, truth.type), truth.type) &&
            !isnan(truth.number.high)) {
            memcpy(bytes + at, &bits, sb_type_bits(truth.type) / 8);
            found->tag = sb_tag_of(bits, truth.type);
        }
    }
    return uncertain;
}

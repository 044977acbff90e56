#include "analysis/values/exact_intrinsics.h"

#include "analysis/values/compute.h"
#include "engine/addresses.h"
#include "semantics/intrinsics.h"

// These tags are even, since an ordinary value's is odd.
enum { WIDE_TAG = 2, COMPACT_TAG = 4, AS_ADDED_TAG = 6 };
enum { SECOND_CELL = 4 }; // bytes after the first

// Declares storage for a wide result that the next operation must not overwrite.
#define ROOM(name)                                                                                                     \
    uint64_t name##_words[exact->cell_size / sizeof(uint64_t)];                                                        \
    sb_wide_number *name = exact->room ? (sb_wide_number *)name##_words : NULL

static sb_number combine(const sb_exact *exact, sb_op op, const sb_number *in, sb_wide_number *room)
{
    return sb_number_compute((sb_operation){op, .arity = sb_arity_of(op)}, in, room, exact->bits);
}

// If an input has a low part, the high part is taken as exact and only the low part as rounded.
static blame read_pair(sb_exact *exact, const sb_step *step, const source *parts, unsigned lane, sb_wide_number *room,
                       sb_number *number)
{
    sb_number in[2];
    blame history = read_lane(exact, step, &parts[0], SB_TYPE_F64, lane, &in[0]);
    read_lane(exact, step, &parts[1], SB_TYPE_F64, lane, &in[1]);
    if (in[1].high != 0 && !(parts[0].row.held >> lane & 1))
        in[0].drift = 0;
    *number = in[1].high == 0 ? in[0] : combine(exact, SB_OP_ADD, in, room);
    return history;
}

// How many of a double-double's 106 bits are wrong, halved to the scale of a double.
static int lost_by_pair(const sb_warp *warp, const sb_step *step, unsigned lane, double high, const sb_number *number)
{
    sb_evaluator *low_part = step[1].evaluate; // the instruction's next step
    uint64_t in[SB_MOST_SOURCES] = {0};
    for (unsigned i = 0; i < step->source_count; i++)
        in[i] = sb_slot_value(warp, step->sources[i], lane);
    double error = (high - number->high) + (sb_double_of_bits(low_part(&step->form, in)) - number->low);
    int lost = error == 0 ? 0 : (exponent_of(error) - exponent_of(number->high)) / 2 + DBL_MANT_DIG;
    return lost < 0 ? 0 : lost > DBL_MANT_DIG ? DBL_MANT_DIG : lost;
}

static void follow_pair(sb_exact *exact, const sb_warp *warp, const sb_step *step, void *result)
{
    ROOM(first);
    ROOM(second);
    source parts[4];
    for (unsigned i = 0; i < SB_COUNT(parts); i++)
        parts[i] = source_of(exact, warp, step->sources[i]);
    uint8_t *out = sb_cells_out(exact->cells, warp, step->result, UINT32_MAX);
    uint64_t *bits = result;
    SB_EACH_LANE (lane, warp->active) {
        sb_number in[2], number = {0};
        blame history = PAIRED | REMAINDER;
        if (!step->part || exact->rounds) {
            blame histories[] = {read_pair(exact, step, parts, lane, first, &in[0]),
                                 read_pair(exact, step, parts + 2, lane, second, &in[1])};
            number = combine(exact, sb_intrinsic_of(&step->form)->op, in, exact->room);
            history = (inherit(histories, 2, SB_TYPE_F64, &number) | PAIRED) & ~(blame)REMAINDER;
        }
        if (exact->rounds && !isnan(number.high))
            bits[lane] = sb_bits_of_double(step->part ? number.low : number.high);
        cell *made = (cell *)(out + lane * exact->cell_size);
        if (step->part)
            pack_whole(exact, made, bits[lane], SB_TYPE_F64, &(sb_number){0}, PAIRED | REMAINDER);
        else
            pack_whole(exact, made, bits[lane], SB_TYPE_F64, &number,
                       vote(history, site_of(exact, step),
                            lost_by_pair(warp, step, lane, sb_double_of_bits(bits[lane]), &number)));
    }
}

typedef struct total {
    cell *exact, *as_added;
} total;

static bool is_followed(total cells)
{
    return cells.exact && cells.as_added && (cells.exact->tag == WIDE_TAG || cells.exact->tag == COMPACT_TAG) &&
           cells.as_added->tag == AS_ADDED_TAG;
}

static sb_type type_of(total cells)
{
    return cells.exact->tag == COMPACT_TAG ? SB_TYPE_COMPACT : SB_TYPE_ACCUMULATOR;
}

// Both are NULL for an address outside all memory.
static total total_at(sb_exact *exact, const sb_warp *warp, unsigned lane, uint64_t address, bool create)
{
    uint64_t offsets[SB_LANES], start = 0, size = 0;
    sb_access access = {.size = SECOND_CELL, .offsets = offsets};
    if (sb_in_window(address, SB_SHARED_WINDOW)) {
        access.space = SB_MOD_SHARED;
        start = SB_SHARED_WINDOW;
        size = exact->launch->program->shared_size + exact->launch->dynamic_shared;
    } else if (sb_in_window(address, SB_LOCAL_WINDOW)) {
        access.space = SB_MOD_LOCAL;
        start = SB_LOCAL_WINDOW;
        size = exact->launch->program->local_size;
    } else if ((access.allocation = sb_memory_find(exact->launch->memory, address))) {
        start = access.allocation->address;
        size = access.allocation->size;
    }
    offsets[lane] = address - start;
    if (offsets[lane] >= size || size - offsets[lane] < sizeof(uint64_t) || address % sizeof(uint64_t))
        return (total){0};
    total cells = {sb_cell_accessed(exact->cells, warp, &access, lane, create)};
    offsets[lane] += SECOND_CELL;
    cells.as_added = sb_cell_accessed(exact->cells, warp, &access, lane, create);
    return cells;
}

// Both totals are 0 until something is added.
static blame read_total(const sb_exact *exact, total cells, sb_number *exactly, sb_number *as_added)
{
    if (!is_followed(cells)) {
        *exactly = *as_added = (sb_number){0};
        return 0;
    }
    *exactly = number_in(cells.exact, exact->room);
    *as_added = number_in(cells.as_added, exact->room);
    return cells.exact->blame;
}

static void add_to_total(sb_exact *exact, const sb_warp *warp, const sb_step *step, unsigned lane)
{
    total cells = total_at(exact, warp, lane, sb_slot_value(warp, step->sources[0], lane), true);
    const sb_intrinsic *intrinsic = sb_intrinsic_of(&step->form);
    bool merges = intrinsic->operands[1] == 'A';
    unsigned terms = step->source_count - 1;
    sb_number exactly[3], as_added[3];
    blame histories[3];
    if (!cells.exact)
        return;
    if (merges)
        histories[0] = read_total(
            exact, total_at(exact, warp, lane, sb_slot_value(warp, step->sources[1], lane), false), exactly, as_added);
    for (unsigned i = 0; i < terms && !merges; i++) {
        source term = source_of(exact, warp, step->sources[1 + i]);
        histories[i] = read_lane(exact, step, &term, SB_TYPE_F64, lane, &exactly[i]);
        as_added[i] = (sb_number){sb_real_in(warp, step->sources[1 + i], lane)};
    }
    histories[terms] = read_total(exact, cells, &exactly[terms], &as_added[terms]);

    sb_number sum = combine(exact, intrinsic->op, as_added, exact->room);
    pack_whole(exact, cells.as_added, 0, SB_TYPE_F64, &sum, 0);
    sum = combine(exact, intrinsic->op, exactly, exact->room);
    pack_whole(exact, cells.exact, 0, SB_TYPE_F64, &sum,
               pass_blame(histories, terms + 1, site_of(exact, step), SB_TYPE_F64, cells.as_added->high, &sum) &
                   ~(blame)REMAINDER);
    cells.exact->tag = intrinsic->composite == SB_TYPE_COMPACT ? COMPACT_TAG : WIDE_TAG;
    cells.as_added->tag = AS_ADDED_TAG;
}

// The sum of the terms' exact values, less the sum of the terms as they were added.
static sb_number shortfall_of(const sb_exact *exact, total cells, sb_wide_number *room)
{
    sb_number in[2];
    read_total(exact, cells, &in[0], &in[1]);
    return combine(exact, SB_OP_SUB, in, room);
}

// The accumulator may also hold terms that were not followed, such as the host's. Those are known only through
// `working`, its rounded value.
static sb_number exact_total(const sb_exact *exact, total cells, double working, sb_type type)
{
    ROOM(room);
    sb_number as_added = number_in(cells.as_added, exact->room);
    if (rounded(&as_added, type) == working)
        return number_in(cells.exact, exact->room);
    sb_number in[] = {{working, .bound = ldexp(fabs(working), -precision_of(narrowness_of(type)))},
                      shortfall_of(exact, cells, room)};
    return combine(exact, SB_OP_ADD, in, exact->room);
}

static void follow_total(sb_exact *exact, const sb_warp *warp, const sb_step *step, void *result)
{
    if (sb_intrinsic_of(&step->form)->op != SB_OP_CVT) {
        SB_EACH_LANE (lane, warp->active)
            add_to_total(exact, warp, step, lane);
        sb_cells_out(exact->cells, warp, step->result, 0);
        return;
    }
    sb_type type = step->form.type;
    sb_warp one_lane = *warp;
    SB_EACH_LANE (lane, warp->active) {
        total cells = total_at(exact, warp, lane, sb_slot_value(warp, step->sources[0], lane), false);
        one_lane.active = 1U << lane;
        uint8_t *out = sb_cells_out(exact->cells, &one_lane, step->result, is_followed(cells) ? UINT32_MAX : 0);
        if (!is_followed(cells))
            continue;
        sb_number number = exact_total(exact, cells, sb_real_in(warp, step->sources[1], lane), type);
        if (exact->rounds && !isnan(number.high))
            sb_set_lane_value(result, step->result.width, lane, sb_bits_of_real(rounded(&number, type), type));
        pack_whole(exact, (cell *)(out + lane * exact->cell_size), sb_lane_value(result, step->result.width, lane),
                   type, &number, inherit(&cells.exact->blame, 1, type, &number));
    }
}

bool sb_follow_intrinsic(sb_exact *exact, const sb_warp *warp, const sb_step *step, void *result)
{
    const sb_intrinsic *intrinsic = sb_intrinsic_of(&step->form);
    if (intrinsic)
        (intrinsic->composite ? follow_total : follow_pair)(exact, warp, step, result);
    return intrinsic;
}

sb_lanes sb_lanes_at_totals(sb_exact *exact, const sb_warp *warp, const sb_access *access)
{
    sb_lanes found = 0;
    if (access->kind == SB_ACCESS_LOAD || access->size != sizeof(uint64_t) ||
        !sb_is_trusted_code(access->step->instruction))
        return 0;
    SB_EACH_LANE (lane, access->lanes) {
        const cell *first = sb_cell_accessed(exact->cells, warp, access, lane, false);
        bool clears = access->kind == SB_ACCESS_STORE && access->after[lane] == 0;
        found |= (sb_lanes)(first && !clears && (first->tag == WIDE_TAG || first->tag == COMPACT_TAG)) << lane;
    }
    return found;
}

static total total_in(const sb_exact *exact, const sb_allocation *allocation, size_t offset)
{
    return (total){(cell *)sb_cell_at(exact->cells, allocation, offset, SECOND_CELL),
                   (cell *)sb_cell_at(exact->cells, allocation, offset + SECOND_CELL, SECOND_CELL)};
}

size_t sb_exact_total_size(const sb_exact *exact, const sb_allocation *allocation, size_t offset)
{
    total cells = total_in(exact, allocation, offset);
    size_t size = is_followed(cells) ? sb_composite_size(type_of(cells)) : 0;
    return offset + size <= allocation->size ? size : 0;
}

double sb_round_total(const sb_exact *exact, const sb_allocation *allocation, const uint8_t *bytes, size_t offset,
                      cell *made)
{
    total cells = total_in(exact, allocation, offset);
    double working = sb_composite_value(bytes + offset, type_of(cells));
    sb_number number = exact_total(exact, cells, working, SB_TYPE_F64);
    pack(made, sb_bits_of_double(working), SB_TYPE_F64, &number, cells.exact->blame);
    return working;
}

void sb_settle_total(sb_exact *exact, const sb_allocation *allocation, uint8_t *bytes, size_t offset)
{
    total cells = total_in(exact, allocation, offset);
    sb_number partial = shortfall_of(exact, cells, exact->room);
    const double parts[] = {partial.high, partial.low};
    for (size_t i = 0; i < SB_COUNT(parts); i++)
        if (parts[i] != 0 && isfinite(parts[i]))
            sb_composite_add(bytes + offset, type_of(cells), parts[i]);
    memcpy(cells.as_added, cells.exact, exact->cell_size);
    cells.as_added->tag = AS_ADDED_TAG;
    cells.as_added->drift = cells.as_added->bound = 0;
}

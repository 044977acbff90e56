#include "analysis/faults/bounds/rows.h"

#include "analysis/common/flow.h"
#include "engine/code.h"

// A slot's integers, as far as they are made of one row length. All zeros is plain numbers.
typedef struct multiples {
    uint32_t length;  // which, from 1; or 0, and then there are no parts
    sb_lanes has_row; // the length was multiplied by a variable, as it is by a row's number
    sb_lanes unknown; // the part cannot be told
    uint64_t parts[SB_LANES];
} multiples;

static const multiples plain;

static unsigned find_contiguous_axis(const sb_array_view *array)
{
    unsigned last = array->dimensions - 1;
    int64_t size = array->element_size;
    if (array->strides[last] == size && array->strides[last - 1] == size * array->shape[last])
        return last;
    return array->strides[0] == size && array->strides[1] == size * array->shape[0] ? 0 : array->dimensions;
}

bool sb_rows_begin(sb_rows *rows, sb_checker *checker)
{
    *rows = (sb_rows){checker};
    const sb_launch_info *info = checker->info;
    const char *parameters = info->launch->parameters;
    size_t size = info->launch->program->parameter_size, at = 0;
    for (size_t i = 0; i < info->array_count; i++) {
        const sb_array_view *array = &info->arrays[i];
        if (array->dimensions < 2 || array->is_fortran || find_contiguous_axis(array) == array->dimensions)
            continue;
        // The shape follows the address.
        size_t shape_size = array->dimensions * sizeof *array->shape;
        for (; at + sizeof array->address + shape_size <= size; at += sizeof array->address)
            if (!memcmp(parameters + at, &array->address, sizeof array->address) &&
                !memcmp(parameters + at + sizeof array->address, array->shape, shape_size)) {
                at += sizeof array->address;
                SB_PUSH(&checker->arena, rows->lengths, (sb_row_length){array, find_contiguous_axis(array), at});
                break;
            }
    }
    rows->is_steered = rows->lengths.count && sb_flow_is_steered(&checker->arena, info->launch->program);
    return rows->lengths.count;
}

// Following every step doubles a launch's cost. Where the indices alone decide the addresses, it is enough to follow
// the lines of blocks along the grid's edges and through its middle: they take every index along each axis.
bool sb_rows_wants(const sb_rows *rows, uint64_t block)
{
    sb_dimensions grid = rows->checker->info->launch->grid, at = sb_coordinates(block, grid);
    unsigned free_axes = 0;
    for (unsigned axis = 0; axis < 3; axis++) {
        uint32_t index = sb_along(at, axis), count = sb_along(grid, axis);
        free_axes += index && index != count / 2 && index != count - 1;
    }
    return rows->is_steered || free_axes <= 1;
}

static void read_signed(uint64_t *restrict to, const sb_warp *warp, sb_slot slot)
{
    const void *values = sb_slot_values(warp, slot);
    if (slot.width == SB_WIDTH_64)
        memcpy(to, values, SB_LANES * sizeof *to);
    else
        SB_ALL_LANES (lane)
            to[lane] = (uint64_t)((const int32_t *)values)[lane];
}

static void add(multiples *restrict sum, const multiples *restrict term)
{
    sb_lanes unknown = sum->unknown | term->unknown;
    if (term->length && term->length == sum->length) {
        sum->has_row |= term->has_row;
        SB_ALL_LANES (lane)
            sum->parts[lane] += term->parts[lane];
    } else if (term->length) {
        // A column may be worked out from another array's width, but not from its rows.
        unknown |= sum->length && !sum->has_row == !term->has_row ? UINT32_MAX : 0;
        if (!sum->has_row)
            *sum = *term;
    }
    sum->unknown = unknown;
}

// The lanes in which a source is nothing but its multiple, as a length or a stride is.
static sb_lanes find_pure(const multiples *source, const sb_warp *warp, sb_slot slot)
{
    uint64_t values[SB_LANES];
    sb_lanes pure = 0;
    read_signed(values, warp, slot);
    SB_EACH_LANE (lane, source->length ? warp->active : 0)
        pure |= (sb_lanes)(values[lane] && values[lane] == source->parts[lane]) << lane;
    return pure;
}

static void multiply(multiples *restrict product, const sb_warp *warp, const sb_step *step, const multiples *const *in)
{
    sb_lanes pure[2] = {find_pure(in[0], warp, step->sources[0]), find_pure(in[1], warp, step->sources[1])};
    unsigned own = !in[0]->length || (in[1]->length && !pure[0]);
    product->length = in[own]->length;
    product->has_row = in[own]->has_row | (step->sources[!own].is_literal ? 0 : pure[own]);
    product->unknown = in[0]->unknown | in[1]->unknown | (in[!own]->length ? ~pure[own] : 0);
    if (!product->length)
        return;
    uint64_t factors[SB_LANES], signs = 0;
    read_signed(factors, warp, step->sources[!own]);
    SB_ALL_LANES (lane) {
        product->parts[lane] = in[own]->parts[lane] * factors[lane];
        signs |= factors[lane];
    }
    // Taking rows away is how a flat index becomes a column, and the compiler cancels them against the address's own.
    SB_EACH_LANE (lane, signs >> 63 ? warp->active : 0)
        product->unknown |= (sb_lanes)(factors[lane] >> 63) << lane;
}

// Gives `lanes` of one slot the multiples of another.
static void merge(multiples *restrict into, const multiples *restrict from, sb_lanes lanes)
{
    if (!into->length && from->length)
        memset(into->parts, 0, sizeof into->parts);
    if (into->length && from->length && into->length != from->length)
        into->unknown = UINT32_MAX;
    into->length = from->length ? from->length : into->length;
    into->has_row = (into->has_row & ~lanes) | (from->has_row & lanes);
    into->unknown = (into->unknown & ~lanes) | (from->unknown & lanes);
    SB_EACH_LANE (lane, into->length ? lanes : 0)
        into->parts[lane] = from->length ? from->parts[lane] : 0;
}

static void compute(multiples *restrict out, const sb_warp *warp, const sb_step *step, const multiples *const *in)
{
    const sb_form *form = &step->form;
    bool is_linear =
        sb_is_integral(form->type) && sb_is_integral(form->source_type) && !form->vector && form->mode != SB_MOD_HI;
    switch (is_linear ? form->op : SB_OP_NOP) {
    case SB_OP_MOV:
    case SB_OP_CVT: *out = *in[0]; break;
    case SB_OP_SELP:
        *out = *in[1];
        merge(out, in[0], *(const sb_lanes *)sb_slot_values(warp, step->sources[2]));
        break;
    case SB_OP_ADD:
        *out = *in[0];
        add(out, in[1]);
        break;
    case SB_OP_SUB:
        *out = *in[0];
        out->unknown |= in[1]->length ? UINT32_MAX : in[1]->unknown;
        break;
    case SB_OP_MUL: multiply(out, warp, step, in); break;
    case SB_OP_MAD:
        multiply(out, warp, step, in);
        add(out, in[2]);
        break;
    case SB_OP_SHL: {
        unsigned shift = sb_slot_value(warp, step->sources[1], 0) % 64;
        *out = *in[0];
        out->unknown |= step->sources[1].is_literal ? 0 : UINT32_MAX;
        SB_ALL_LANES (lane)
            out->parts[lane] <<= shift;
        break;
    }
    case SB_OP_NEG:
    case SB_OP_NOT: out->unknown = UINT32_MAX; break;
    default:
        // A length that bounds or divides an index leaves a plain number.
        for (unsigned i = 0; i < step->source_count; i++)
            out->unknown |= in[i]->has_row | in[i]->unknown;
    }
}

// An array whose layout the compiler knows is indexed by its shape, and any other by its strides, which follow that.
static void load_parameter(multiples *out, const sb_rows *rows, const sb_step *step)
{
    for (uint32_t i = 0; step->sources[0].is_literal && i < rows->lengths.count; i++) {
        const sb_row_length *length = &rows->lengths.items[i];
        const sb_array_view *array = length->array;
        uint64_t offset = (uint64_t)step->offset - length->shape_offset, word = offset / sizeof *array->shape;
        uint64_t axis = word - array->dimensions;
        if (offset % sizeof *array->shape ||
            !(word == length->axis || (axis < array->dimensions && axis != length->axis)))
            continue;
        out->length = i + 1;
        SB_ALL_LANES (lane)
            out->parts[lane] = (uint64_t)(word == length->axis ? array->shape[word] : array->strides[axis]);
    }
}

static void assign(multiples *slot, const multiples *from, const sb_warp *warp, const sb_step *step)
{
    if (step->merges && warp->active != warp->alive) {
        merge(slot, from, warp->active);
    } else if (from->length) {
        *slot = *from;
    } else {
        slot->length = slot->has_row = 0;
        slot->unknown = from->unknown;
    }
}

static void follow(sb_rows *rows, multiples *slots, const sb_warp *warp, const sb_step *step)
{
    if (step->result.width <= SB_WIDTH_PREDICATE)
        return;
    const multiples *in[SB_MOST_SOURCES] = {&plain, &plain, &plain};
    bool is_plain = true;
    for (unsigned i = 0; i < step->source_count; i++) {
        in[i] = &slots[step->sources[i].index];
        is_plain &= !in[i]->length && !in[i]->unknown;
    }
    // Most steps on an address only add a plain offset, often in place.
    multiples *result = &slots[step->result.index];
    if (step->form.op == SB_OP_ADD && !in[1]->length && !in[1]->unknown) {
        if (result != in[0])
            assign(result, in[0], warp, step);
        return;
    }
    multiples out;
    out.length = out.has_row = out.unknown = 0;
    if (step->form.op == SB_OP_LD)
        load_parameter(&out, rows, step);
    else if (!is_plain)
        compute(&out, warp, step, in);
    assign(result, &out, warp, step);
}

void sb_rows_warp(sb_rows *rows, const sb_warp *warp)
{
    const sb_program *program = rows->checker->info->launch->program;
    bool is_new = warp->resident >= rows->warps.count || !rows->warps.items[warp->resident];
    multiples *slots =
        sb_side_item(&rows->checker->arena, &rows->warps, warp->resident, program->slot_count * sizeof *slots);
    // A warp's findings must not depend on which warp had its slots before.
    uint32_t end = sb_rows_wants(rows, warp->block) ? program->step_count : 0;
    for (uint32_t i = program->code->prologue_count; i < end; i++)
        if (program->steps[i].result.width)
            memset(&slots[program->steps[i].result.index], 0, offsetof(multiples, parts));
    // The steps that a whole launch shares have run unobserved, and their slots keep their values.
    sb_warp whole = *warp;
    whole.active = whole.alive = UINT32_MAX;
    for (uint32_t i = 0; is_new && i < program->code->prologue_count; i++)
        follow(rows, slots, &whole, &program->steps[i]);
}

void sb_rows_step(sb_rows *rows, const sb_warp *warp, const sb_step *step)
{
    follow(rows, rows->warps.items[warp->resident], warp, step);
}

// A plane of a deeper array may have been flattened, and then all of it is one row.
static bool starts_plane(const sb_row_length *length, int64_t row_start)
{
    const sb_array_view *array = length->array;
    int64_t plane = array->dimensions > 2 ? array->strides[length->axis ? length->axis - 2 : 2] : 0;
    return plane > 0 && row_start % plane == 0;
}

static sb_lanes find_overruns(const sb_row_length *length, const multiples *address, const sb_access *access,
                              sb_row_overrun *first)
{
    const sb_array_view *array = length->array;
    uint64_t start = array->address - access->allocation->address, room = 0;
    int64_t width = array->shape[length->axis] * array->element_size;
    sb_lanes lanes = access->lanes & address->has_row & ~address->unknown, outside = 0;
    // A whole warp is judged at once: the room after a column is negative if it lies outside.
    if (lanes == UINT32_MAX)
        SB_ALL_LANES (lane)
            room |= start + (uint64_t)width - 1 + address->parts[lane] - access->offsets[lane];
    SB_EACH_LANE (lane, lanes != UINT32_MAX || room >> 63 ? lanes : 0) {
        int64_t row = (int64_t)address->parts[lane], column = (int64_t)(access->offsets[lane] - start - (uint64_t)row);
        if (column < width || !width || row % width || starts_plane(length, row) ||
            !sb_array_holds(array, access->allocation->address + access->offsets[lane]))
            continue;
        if (!outside)
            *first = (sb_row_overrun){length, column / array->element_size};
        outside |= 1U << lane;
    }
    return outside;
}

sb_lanes sb_rows_access(sb_rows *rows, const sb_warp *warp, const sb_access *access, sb_row_overrun *first)
{
    multiples *slots = rows->warps.items[warp->resident];
    const sb_step *step = access->step;
    const multiples *address = &slots[step->sources[0].index];
    sb_lanes outside = address->has_row && access->allocation
                           ? find_overruns(&rows->lengths.items[address->length - 1], address, access, first)
                           : 0;
    if (step->result.width)
        assign(&slots[step->result.index], &plain, warp, step);
    return outside;
}

// Totals of whole arrays, along axes and by segment: which kernel makes them, and how the work is shared out.
#include "../arguments.h"
#include "layout.h"

#include <samebits/device.h>
#include <stdlib.h>

enum {
    // A block takes a multiple of this many terms, which is a whole number of rounds for every kind.
    ROUND = 4096,
    LEAST_ROUNDS = 2,
    MOST_ROUNDS = 48, // which gives a thread fewer than SB_WINDOW_TERMS
    // Longer totals are shared among blocks, unless there are enough of them to fill the card.
    LONGEST_FOR_A_WARP = 4096,
    LONGEST_FOR_A_LANE = 256,
    THREADS_TO_FILL = 1 << 18,
    MOST_LONG_TOTALS = 1 << 16, // which bounds the scratch memory
    TERMS_PER_LANE = 16,
    SEGMENT_CHUNK = 16 * ROUND,
    SEVERAL_CHUNK = 8 * ROUND,
    LEAST_WAVES = 3
};

static sb_line line_of(const sb_array *x, const sb_array *y, sb_axis axis)
{
    return (sb_line){x->data, y ? y->data : NULL, axis.length, axis.strides[SB_X], axis.strides[SB_Y], x->type};
}

static sb_line line_of_vector(const sb_array *x, const sb_array *y)
{
    return line_of(x, y, (sb_axis){x->shape[0], {x->strides[0], y ? y->strides[0] : 0}});
}

static sb_output output_of(const sb_array *out)
{
    return (sb_output){out->data, out->type};
}

static const char *kind_of(const sb_line *line)
{
    if (line->type == SB_DOUBLE)
        return line->y ? "dot_double" : "sum_double";
    return line->y ? "dot_float" : "sum_float";
}

static int column_bytes(bool is_wide)
{
    return ((is_wide ? SB_WIDE_COLUMN_WORDS : SB_COLUMN_WORDS) + 1) * SB_WARP * (int)sizeof(int);
}

static sb_axes one_axis(sb_axis axis)
{
    return (sb_axes){1, axis.length, {axis}};
}

static int lanes_for(sb_int64 length)
{
    int lanes = 1;
    // Eight lanes read whole sectors. Beyond that, more of them only make the final reduction slower.
    while (lanes < SB_WARP && lanes * TERMS_PER_LANE * (lanes < 8 ? 1 : 4) < length)
        lanes *= 2;
    return lanes;
}

// `length` is that of a typical line.
static void launch_short(sb_call *call, const sb_short_plan *plan, sb_int64 length)
{
    const char *kernel = length <= SB_TINY_GROUP && plan->lanes == 1 ? "tiny" : "short";
    sb_int64 threads = plan->count * plan->lanes;
    sb_call_launch(call, sb_launch_of(call, SB_MODULE_short_totals, kernel, kind_of(&plan->line), threads), plan);
}

static void launch_long(sb_call *call, const sb_long_plan *plan)
{
    sb_kernel_launch launch = sb_launch_of(call, SB_MODULE_long_totals, "long", kind_of(&plan->line), 0);
    launch.blocks = sb_least(plan->items, 1 << 20);
    launch.shared_bytes = column_bytes(plan->line.y && plan->line.type == SB_DOUBLE);
    sb_call_launch(call, launch, plan);
}

static sb_accumulator *new_totals(sb_call *call, sb_int64 count)
{
    sb_accumulator *totals = sb_call_scratch(call, count * (sb_int64)sizeof *totals);
    sb_call_clear(call, totals, count * (sb_int64)sizeof *totals);
    return totals;
}

static void launch_rounding(sb_call *call, const sb_rounding_plan *plan)
{
    sb_call_launch(call, sb_launch_of(call, SB_MODULE_rounding, "round", "totals", plan->axes.count), plan);
}

// Hands a row of scratch totals to the elements of `out` that `list` names, or to its first.
static void deliver_row(sb_call *call, const sb_array *out, const sb_accumulator *totals, sb_int64 count,
                        const sb_int64 *list)
{
    sb_axes axes = one_axis((sb_axis){count, {[SB_X] = sizeof *totals, [SB_OUT] = out->strides[0]}});
    launch_rounding(call, &(sb_rounding_plan){(const char *)totals, SB_ACCUMULATOR, axes, list, output_of(out)});
}

// Takes the axis for the lines out of `summed`: the closest in memory, unless it is short and another is longer.
static sb_axis take_line(sb_axes *summed, sb_int64 enough)
{
    int best = 0;
    for (int index = 1; index < summed->rank && summed->axis[best].length < enough; index++)
        if (summed->axis[index].length > summed->axis[best].length)
            best = index;
    return sb_axes_remove(summed, best);
}

static bool is_closer(const sb_axis *axis, const sb_line *line)
{
    return axis->length > 1 &&
           llabs(axis->strides[SB_X]) + llabs(axis->strides[SB_Y]) < llabs(line->x_stride) + llabs(line->y_stride);
}

static void sum_long(sb_call *call, const sb_array *out, sb_line line, sb_axes kept, const sb_axes *summed)
{
    sb_long_plan plan = {line, .across = {1}, .totals = new_totals(call, kept.count), .tile = 1};
    sb_int64 stride = sizeof(sb_accumulator);
    for (int index = 0; index < kept.rank; index++) {
        sb_axis axis = kept.axis[index];
        axis.strides[SB_OUT] = kept.axis[index].strides[SB_X] = stride;
        stride *= axis.length;
        if (axis.length > 1)
            sb_axes_append(&plan.others, axis);
    }
    for (int index = 0; index < summed->rank; index++)
        sb_axes_append(&plan.others, summed->axis[index]);
    sb_axes_sort(&plan.others);
    sb_axes_join(&plan.others);
    if (is_closer(&plan.others.axis[0], &line)) {
        plan.across = sb_axes_remove(&plan.others, 0);
        plan.tile = (int)sb_parts(plan.across.length, sb_parts(plan.across.length, SB_WARP));
    }
    plan.tiles = sb_parts(plan.across.length, plan.tile);

    sb_int64 groups = plan.tiles * plan.others.count, round = ROUND / SB_BLOCK * (SB_BLOCK / plan.tile);
    // Blocks take about equally long, so the last wave of them should be full.
    sb_int64 wave = call->card.processors * SB_LONG_BLOCKS;
    sb_int64 waves = sb_most(sb_parts(groups * sb_parts(line.length, MOST_ROUNDS * round), wave), LEAST_WAVES);
    sb_int64 chunks = sb_most(waves * wave / groups, 1);
    plan.chunk = sb_most(sb_least(sb_parts(sb_parts(line.length, chunks), round), MOST_ROUNDS), LEAST_ROUNDS) * round;
    plan.items = groups * sb_parts(line.length, plan.chunk);
    launch_long(call, &plan);
    launch_rounding(call, &(sb_rounding_plan){(const char *)plan.totals, SB_ACCUMULATOR, kept, NULL, output_of(out)});
}

static void sum_axes(sb_call *call, const sb_array *out, const sb_array *x, const sb_array *y)
{
    sb_axes all = sb_axes_of(x, y, out, 0), kept = {0}, summed = {0};
    sb_axes_sort(&all);
    for (int index = 0; index < all.rank; index++)
        sb_axes_append(all.axis[index].strides[SB_OUT] ? &kept : &summed, all.axis[index]);
    sb_axes_join(&kept);
    sb_axes_join(&summed);
    sb_int64 terms = summed.count;
    if (!terms)
        summed = one_axis((sb_axis){0});

    sb_axes rest = summed;
    sb_line line = line_of(x, y, take_line(&rest, SB_WARP));
    // If neighbouring totals lie closer than neighbouring terms, neighbouring threads must take those.
    int lanes = is_closer(&kept.axis[0], &line) && kept.axis[0].length >= SB_WARP / 4 ? 1 : lanes_for(line.length);
    if (kept.count >= sb_least(THREADS_TO_FILL / lanes, MOST_LONG_TOTALS) ||
        terms <= sb_least(lanes * LONGEST_FOR_A_LANE, LONGEST_FOR_A_WARP)) {
        sb_short_plan plan = {line, kept, rest, output_of(out), lanes, .count = kept.count, .longest = line.length};
        launch_short(call, &plan, line.length);
    } else {
        line = line_of(x, y, take_line(&summed, ROUND / 2));
        sum_long(call, out, line, kept, &summed);
    }
}

static sb_call call_for_terms(void *stream, const sb_array *out, const sb_array *x, const sb_array *y, sb_status status)
{
    sb_call call = {stream, status};
    sb_call_admit(&call, "x", x);
    sb_call_admit(&call, "y", y);
    sb_call_admit(&call, "out", out);
    return call;
}

sb_status sb_device_sum_axes(const sb_array *out, const sb_array *x, const sb_array *y, void *stream)
{
    sb_call call = call_for_terms(stream, out, x, y, sb_check_sum_axes(out, x, y));
    if (sb_call_enter(&call) && sb_element_count(out))
        sum_axes(&call, out, x, y);
    return sb_call_leave(&call);
}

static sb_status sum_vector(sb_element type, void *out, const void *x, const void *const *y, size_t count, void *stream)
{
    sb_array total = {out, type}, first = sb_vector(x, type, count), second = sb_vector(y ? *y : NULL, type, count);
    return sb_device_sum_axes(&total, &first, y ? &second : NULL, stream);
}

sb_status sb_device_sum(double *out, const double *x, size_t count, void *stream)
{
    return sum_vector(SB_DOUBLE, out, x, NULL, count, stream);
}

sb_status sb_device_sumf(float *out, const float *x, size_t count, void *stream)
{
    return sum_vector(SB_FLOAT, out, x, NULL, count, stream);
}

sb_status sb_device_dot(double *out, const double *x, const double *y, size_t count, void *stream)
{
    return sum_vector(SB_DOUBLE, out, x, &(const void *){y}, count, stream);
}

sb_status sb_device_dotf(float *out, const float *x, const float *y, size_t count, void *stream)
{
    return sum_vector(SB_FLOAT, out, x, &(const void *){y}, count, stream);
}

// Sorts the segments into three sizes. Returns false if the offsets are wrong.
static bool survey_segments(sb_call *call, sb_segments_plan *plan, sb_segments_survey *found)
{
    sb_int64 segments = plan->offsets.length - 1;
    sb_segments_survey *room = &plan->room;
    room->medium_count = sb_least(segments, plan->length / plan->longest_short);
    room->long_count = sb_least(segments, plan->length / plan->longest_medium);
    room->piece_count = room->long_count + plan->length / plan->chunk;
    sb_uint64 list_bytes = (room->medium_count + room->long_count) * sizeof(sb_int64);
    plan->survey = sb_call_scratch(call, sizeof *found + list_bytes + room->piece_count * sizeof(sb_piece));
    if (!plan->survey)
        return false;
    plan->medium_list = (sb_int64 *)(plan->survey + 1);
    plan->long_list = plan->medium_list + room->medium_count;
    plan->pieces = (sb_piece *)(plan->long_list + room->long_count);
    sb_call_clear(call, plan->survey, sizeof *found);
    sb_call_launch(call, sb_launch_of(call, SB_MODULE_short_totals, "survey", "segments", segments + 1), plan);
    sb_int64 offset;
    if (sb_call_fetch(call, found, plan->survey, sizeof *found) && found->fault &&
        sb_fetch_integer(call, &plan->offsets, ~found->fault, &offset))
        call->status = sb_refuse_offset(~found->fault, offset, plan->length);
    return !call->status;
}

static void sum_segments(sb_call *call, const sb_array *out, sb_line line, sb_integers offsets)
{
    sb_int64 segments = out->shape[0], mean = line.length / sb_most(segments, 1);
    int lanes = lanes_for(mean);
    sb_segments_plan sizes = {offsets, line.length, lanes * LONGEST_FOR_A_LANE, 4 * LONGEST_FOR_A_WARP, SEGMENT_CHUNK};
    sb_segments_survey found;
    if (!survey_segments(call, &sizes, &found))
        return;

    sb_short_plan teams = {line,
                           one_axis((sb_axis){segments, {[SB_OUT] = out->strides[0]}}),
                           one_axis((sb_axis){1}),
                           output_of(out),
                           lanes,
                           offsets,
                           NULL,
                           segments,
                           sizes.longest_short};
    launch_short(call, &teams, mean);
    teams.lanes = SB_WARP;
    teams.list = sizes.medium_list;
    teams.count = (sb_int64)found.medium_count;
    teams.longest = sizes.longest_medium;
    launch_short(call, &teams, sizes.longest_short);
    if (found.long_count) {
        sb_accumulator *totals = new_totals(call, (sb_int64)found.long_count);
        launch_long(call, &(sb_long_plan){line, .across = {1}, .totals = totals, .tile = 1,
                                          .items = (sb_int64)found.piece_count, .pieces = sizes.pieces});
        deliver_row(call, out, totals, (sb_int64)found.long_count, sizes.long_list);
    }
}

sb_status sb_device_sum_segments(const sb_array *out, const sb_array *x, const sb_array *y, const sb_array *offsets,
                                 void *stream)
{
    sb_call call = call_for_terms(stream, out, x, y, sb_check_sum_segments(out, x, y, offsets));
    sb_call_admit(&call, "offsets", offsets);
    if (sb_call_enter(&call))
        sum_segments(&call, out, line_of_vector(x, y), sb_integers_of(offsets));
    return sb_call_leave(&call);
}

static void sum_several(sb_call *call, const sb_array *out, const sb_array *const *x, const sb_array *const *y)
{
    sb_int64 count = out->shape[0], length = x[0]->shape[0];
    sb_accumulator *totals = new_totals(call, count);
    for (sb_int64 first = 0; totals && first < count; first += SB_MOST_TOGETHER) {
        sb_several_plan plan = {.totals = totals + first, .count = (int)sb_least(count - first, SB_MOST_TOGETHER)};
        plan.chunk = SEVERAL_CHUNK;
        for (int index = 0; index < plan.count; index++)
            plan.lines[index] = line_of_vector(x[first + index], y ? y[first + index] : NULL);
        sb_int64 blocks = sb_parts(length, plan.chunk) * plan.count;
        sb_call_launch(call, (sb_kernel_launch){SB_MODULE_long_totals, "several", blocks, SB_BLOCK, column_bytes(true)},
                       &plan);
    }
    deliver_row(call, out, totals, count, NULL);
}

sb_status sb_device_sum_several(const sb_array *out, const sb_array *const *x, const sb_array *const *y, void *stream)
{
    sb_call call = {stream, sb_check_sum_several(out, x, y)};
    for (sb_int64 index = 0; !call.status && index < out->shape[0]; index++) {
        sb_call_admit(&call, "x", x[index]);
        sb_call_admit(&call, "y", y ? y[index] : NULL);
    }
    sb_call_admit(&call, "out", out);
    if (sb_call_enter(&call))
        sum_several(&call, out, x, y);
    return sb_call_leave(&call);
}

static void round_totals(sb_call *call, const sb_array *out, const sb_array *totals)
{
    sb_rounding_plan plan = {totals->data, totals->type,   sb_axes_of(totals, NULL, out, 0),
                             NULL,         output_of(out), sb_call_scratch(call, sizeof(sb_fault))};
    sb_axes_join(&plan.axes);
    sb_call_clear(call, plan.fault, sizeof(sb_fault));
    sb_call_launch(call, sb_launch_of(call, SB_MODULE_rounding, "check", "totals", plan.axes.count), &plan);
    sb_fault fault;
    if (sb_call_fetch(call, &fault, plan.fault, sizeof fault) && fault)
        call->status = sb_refuse_total(~fault / 2, ~fault % 2);
    launch_rounding(call, &plan);
}

sb_status sb_device_round_totals(const sb_array *out, const sb_array *totals, void *stream)
{
    sb_call call = {stream, sb_check_round_totals(out, totals)};
    sb_call_admit(&call, "totals", totals);
    sb_call_admit(&call, "out", out);
    if (sb_call_enter(&call))
        round_totals(&call, out, totals);
    return sb_call_leave(&call);
}

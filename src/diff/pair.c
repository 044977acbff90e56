#include "diff/pair.h"

#include "base/text.h"

#include <inttypes.h>

#define SAY(...) sb_arena_format(&p->arena, __VA_ARGS__)

static void give_shape(sb_stored *array, const sb_layout *shape)
{
    array->layout.axes = shape->axes;
    memcpy(array->layout.shape, shape->shape, sizeof shape->shape);
    array->has_shape = true;
}

static void open_array(sb_array_pair *p, int side, sb_diff_outcome *outcome)
{
    const sb_file *file = &p->files[side].file;
    const sb_layout *shape = &outcome->options->shape;
    sb_stored *array = &p->arrays[side];
    *array = sb_open_array(&p->arena, &p->files[side], p->members[side]);
    outcome->sides[side].type = array->layout.type;
    outcome->sides[side].states_order = array->has_shape;
    if (!array->has_shape && shape->axes) {
        if (shape->count != array->layout.count)
            sb_raise(SB_MALFORMED, "%s holds %" PRIu64 " %s values, but --shape %s needs %" PRIu64 ". Check --dtype%s",
                     file->name, array->layout.count, sb_dtype_name(array->layout.type),
                     sb_shape_words(&p->arena, shape), shape->count,
                     array->layout.count < shape->count ? ", and that the file is not cut short (truncated)" : "");
        give_shape(array, shape);
    }
    const char *contents = SAY("%s%s %s", array->layout.type.is_big_endian ? "big-endian " : "",
                               sb_dtype_name(array->layout.type), sb_shape_words(&p->arena, &array->layout));
    uint64_t records = array->records.count, headers = array->records.headers;
    if (file->format == SB_FORMAT_FORTRAN)
        outcome->sides[side].read_as = SAY("%s in %" PRIu64 " Fortran record%s", contents, records, sb_plural(records));
    else if (file->format != SB_FORMAT_NPZ)
        outcome->sides[side].read_as = SAY("%s%s", file->format == SB_FORMAT_RAW ? "raw " : "", contents);
    if (p->members[side]->note)
        SB_PUSH(&p->arena, outcome->notes, SAY("%s: %s", array->name, p->members[side]->note));
    if (headers && p->files[!side].file.format != SB_FORMAT_FORTRAN)
        SB_PUSH(&p->arena, outcome->notes,
                SAY("%s has %" PRIu64 " short record%s of another type, taken for a header and left out.", file->name,
                    headers, sb_plural(headers)));
}

static bool is_same_shape(const sb_layout *one, const sb_layout *other)
{
    return one->axes == other->axes && memcmp(one->shape, other->shape, (size_t)one->axes * sizeof *one->shape) == 0;
}

static sb_layout squeezed(const sb_layout *layout)
{
    sb_layout result = {.count = 1};
    for (int axis = 0; axis < layout->axes; axis++)
        if (layout->shape[axis] != 1)
            sb_add_axis(&result, layout->shape[axis]);
    return result;
}

// MATLAB gives a vector two axes, and drops final axes of length one. So it takes the other format's word for those.
static void unpad_shapes(sb_array_pair *p)
{
    bool pads[2];
    sb_layout shapes[2];
    for (int side = 0; side < 2; side++) {
        pads[side] = p->files[side].file.signature && p->files[side].file.signature->pads_shapes;
        shapes[side] = squeezed(&p->arrays[side].layout);
    }
    if (pads[0] != pads[1] && (is_same_shape(&shapes[0], &shapes[1]) || shapes[0].count + shapes[1].count == 0))
        give_shape(&p->arrays[pads[1]], &p->arrays[pads[0]].layout);
}

static void explain_counts(sb_array_pair *p, sb_diff_outcome *outcome)
{
    const sb_stored *a = &p->arrays[0], *b = &p->arrays[1], *shorter = a->layout.count < b->layout.count ? a : b;
    const sb_stored *longer = shorter == a ? b : a;
    outcome->mismatch = SAY("the counts differ: %s has %" PRIu64 " values and %s has %" PRIu64, a->name,
                            a->layout.count, b->name, b->layout.count);
    if (longer->layout.count == 2 * shorter->layout.count)
        outcome->advice = "That is a factor of two, so one may hold floats and the other doubles: --dtype takes a type "
                          "for each, as in --dtype float32,float64. Otherwise one is cut short (truncated).";
    else
        outcome->advice = SAY("%s may be cut short (truncated), or %s may begin with a header for --skip to leave out.",
                              shorter->name, longer->name);
}

// Gives the two one shape, or says why not. False if there is nothing to compare.
static bool match_shapes(sb_array_pair *p, sb_diff_outcome *outcome)
{
    sb_stored *a = &p->arrays[0], *b = &p->arrays[1];
    if ((a->layout.type.kind == 'c') != (b->layout.type.kind == 'c')) {
        outcome->mismatch = SAY("only one is complex: %s is %s and %s is %s", a->name, sb_dtype_name(a->layout.type),
                                b->name, sb_dtype_name(b->layout.type));
        return false;
    }
    if (!a->has_shape || !b->has_shape) {
        if (a->layout.count != b->layout.count) {
            explain_counts(p, outcome);
            return false;
        }
        if (a->has_shape || b->has_shape)
            give_shape(a->has_shape ? b : a, a->has_shape ? &a->layout : &b->layout);
    }
    unpad_shapes(p);
    if (is_same_shape(&a->layout, &b->layout))
        return true;
    outcome->mismatch = SAY("the shapes differ: %s is %s and %s is %s", a->name, sb_shape_words(&p->arena, &a->layout),
                            b->name, sb_shape_words(&p->arena, &b->layout));
    sb_layout turned = sb_transposed(&b->layout);
    outcome->is_turned = a->layout.count && !sb_is_string(a->layout.type) && is_same_shape(&a->layout, &turned);
    if (outcome->is_turned) {
        b->layout = turned;
        outcome->advice = SAY("With the axes of %s reversed,", b->name);
    } else if (a->layout.count == b->layout.count) {
        outcome->advice = "They hold as many values, so reshape one before saving it.";
    }
    return outcome->is_turned;
}

static void refuse_misreading(const sb_array_pair *p, const sb_diff_outcome *outcome)
{
    const sb_file *file = &p->files[0].file;
    if (outcome->tally->beyond || !outcome->tally->differing.count || file->options->format ||
        outcome->sides[0].states_order || outcome->sides[1].states_order)
        return;
    const char *likelier = sb_likelier_type(outcome->tally, outcome->sides[0].type);
    if (likelier)
        sb_raise(
            SB_INVALID,
            "%s seems to hold %s. Read as %s, it differs only within the tolerance, which may hide any difference. "
            "Check --dtype; if that is right, add --format %s",
            file->name, likelier, sb_dtype_name(outcome->sides[0].type),
            file->format == SB_FORMAT_RAW ? "raw" : "fortran");
}

static void compare_arrays(sb_array_pair *p, sb_diff_outcome *outcome)
{
    const sb_stored *a = &p->arrays[0], *b = &p->arrays[1];
    if (!match_shapes(p, outcome))
        return;
    if (sb_is_string(a->layout.type)) {
        sb_compare_strings(&p->arena, p->arrays, outcome);
        return;
    }
    outcome->headers_differ = a->records.count && b->records.count && a->records.header_hash != b->records.header_hash;
    sb_ruler ruler =
        sb_ruler_for(sb_part_type(a->layout.type), sb_part_type(b->layout.type), outcome->options->tolerance);
    outcome->tally = sb_new_tally(&p->arena, ruler, &a->layout, outcome->options->html);
    sb_walk_arrays(&p->arena, p->arrays, outcome->tally);
    refuse_misreading(p, outcome);
    if (outcome->tally->differing.count && (a->layout.type.kind == 'd' || b->layout.type.kind == 'd'))
        SB_PUSH(&p->arena, outcome->notes, "Double-doubles are compared whole, and shown by their high parts.");
}

void sb_compare_pair(sb_array_pair *p, sb_diff_outcome *outcome)
{
    const sb_file *files[] = {&p->files[0].file, &p->files[1].file};
    bool is_text[2];
    for (int side = 0; side < 2; side++) {
        is_text[side] = files[side]->format == SB_FORMAT_TEXT;
        if (!is_text[side])
            open_array(p, side, outcome);
    }
    if (is_text[0] && is_text[1])
        sb_compare_texts(&p->arena, files, outcome);
    else if (sb_is_string(outcome->sides[0].type) != sb_is_string(outcome->sides[1].type))
        outcome->mismatch = SAY("only %s holds strings", p->arrays[sb_is_string(outcome->sides[1].type)].name);
    else if (is_text[0] || is_text[1])
        sb_compare_text_with_array(&p->arena, files[is_text[1]], is_text[1], &p->arrays[is_text[0]], outcome);
    else
        compare_arrays(p, outcome);
}

void sb_release_pair(sb_array_pair *p)
{
    for (int side = 0; side < 2; side++)
        sb_release_stored(&p->arrays[side]);
    sb_arena_free(&p->arena);
}

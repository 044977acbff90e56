// Where a pair lies, for people and for programs. Indices count from 0, and lines from 1.
#include "diff/describe.h"

#include "report/json.h"

#include <inttypes.h>

static void find_coordinates(const sb_tally *tally, uint64_t index, uint64_t *coordinates)
{
    const sb_layout *layout = &tally->layout;
    index /= (uint64_t)tally->parts;
    for (int i = 0; i < layout->axes; i++) {
        int axis = layout->is_column_major ? i : layout->axes - 1 - i;
        coordinates[axis] = index % layout->shape[axis];
        index /= layout->shape[axis];
    }
}

const char *sb_element_words(sb_arena *arena, const sb_tally *tally, uint64_t index)
{
    uint64_t coordinates[SB_MOST_SAVED_AXES] = {0};
    find_coordinates(tally, index, coordinates);
    const char *words = "";
    for (int axis = 0; axis < tally->layout.axes; axis++)
        words = sb_arena_format(arena, "%s%s%" PRIu64, words, axis ? ", " : "", coordinates[axis]);
    return sb_arena_format(arena, "[%s]%s", *words ? words : "()",
                           tally->parts == 1 ? ""
                           : index % 2       ? ".imag"
                                             : ".real");
}

// JSON's integers end at 2^63 here, so a larger one is a string.
static json_t *value_json(const sb_tally *tally, const sb_value_pair *pair, int side)
{
    long double exact = (long double)pair->values[side] + pair->rests[side];
    bool is_long =
        (pair->rests[0] != 0 || pair->rests[1] != 0) && fmax(fabs(pair->values[0]), fabs(pair->values[1])) >= 0x1p53;
    if (!(tally->ruler.is_integer || is_long) || !isfinite(exact))
        return sb_json_real(pair->values[side]);
    return fabsl(exact) < 0x1p63 ? json_integer((json_int_t)exact) : json_sprintf("%.0Lf", exact);
}

json_t *sb_pair_json(sb_arena *arena, const sb_tally *tally, const sb_value_pair *pair)
{
    uint64_t coordinates[SB_MOST_SAVED_AXES] = {0};
    find_coordinates(tally, pair->index, coordinates);
    json_t *index = json_array();
    for (int axis = 0; axis < tally->layout.axes; axis++)
        json_array_append_new(index, json_integer((json_int_t)coordinates[axis]));
    double change = sb_change_in(pair);
    json_t *object =
        json_pack("{ss so so so so so so}", "element", sb_element_words(arena, tally, pair->index), "index", index, "a",
                  value_json(tally, pair, 0), "b", value_json(tally, pair, 1), "difference", sb_json_real(change),
                  "ulps", sb_json_real(pair->ulps), "relative",
                  sb_json_real(change == 0 ? 0 : sb_relative_between(pair->values[0], pair->values[1], fabs(change))));
    if (pair->field) {
        for (int side = 0; side < 2; side++)
            if (pair->lines[side])
                json_object_set_new(object, side ? "line_b" : "line_a", json_integer((json_int_t)pair->lines[side]));
        json_object_set_new(object, "field", json_integer((json_int_t)pair->field));
    }
    return object;
}

// Takes two stored arrays of one shape through a tally, reading each once, whatever their types and orders.
#include "diff/pair.h"

enum {
    CHUNK = 1 << 14, // elements read at once, so that they stay in the cache
    RUN = 1024,      // elements in a row of a box, in either order
    PADDING = 8,     // between those rows in memory, which would otherwise share their cache sets
    BAND = 16,       // rows of a box that are turned round together
};

static void tally_run(sb_stored arrays[2], sb_tally *tally, uint64_t element, const char *const elements[2],
                      size_t count)
{
    size_t parts = (size_t)tally->parts;
    double space[2][SB_TALLY_BLOCK];
    for (size_t done = 0; done < count * parts; done += SB_TALLY_BLOCK) {
        size_t size = MIN(SB_TALLY_BLOCK, count * parts - done);
        uint64_t index = element * parts + done;
        sb_dtype types[2];
        const char *numbers[2];
        const double *values[2];
        bool is_exact = true;
        for (int side = 0; side < 2; side++) {
            types[side] = sb_part_type(arrays[side].layout.type);
            numbers[side] = elements[side] + done * types[side].size;
        }
        if (index >= tally->head_size && types[0].kind == types[1].kind && types[0].size == types[1].size &&
            memcmp(numbers[0], numbers[1], size * types[0].size) == 0) {
            sb_tally_equal(tally, sb_as_doubles(types[0], numbers[0], size, space[0], &is_exact), size);
            continue;
        }
        for (int side = 0; side < 2; side++)
            values[side] = sb_as_doubles(types[side], numbers[side], size, space[side], &is_exact);
        if (is_exact)
            sb_tally_block(tally, index, values[0], values[1], size);
        for (size_t i = 0; !is_exact && i < size; i++)
            sb_tally_pair(tally,
                          &(sb_value_pair){{values[0][i], values[1][i]},
                                           {sb_rest_of(types[0], numbers[0], i), sb_rest_of(types[1], numbers[1], i)},
                                           index + i});
    }
}

// Arrays in opposite orders go a box at a time. A box spans enough of the last axes to make long rows in the first
// file, and enough of the first axes to make long rows in the second. Here the first file is seen as row-major.
typedef struct box {
    int axes;
    uint64_t shape[SB_MOST_SAVED_AXES], limit[SB_MOST_SAVED_AXES]; // of the array, and of a whole box
    uint64_t corner[SB_MOST_SAVED_AXES], extent[SB_MOST_SAVED_AXES];
    uint64_t strides[2][SB_MOST_SAVED_AXES]; // in each file
    uint64_t held[SB_MOST_SAVED_AXES];       // strides of the second array's box, in memory
    int back, front; // the first file's rows span the axes from `back`; the second's, those before `front`
    char *second, *first_row, *band;
    uint32_t offsets[RUN]; // in memory, of a row of the first file
} box;

static uint64_t volume(const uint64_t *extent, int from, int to)
{
    uint64_t product = 1;
    for (int axis = from; axis < to; axis++)
        product *= extent[axis];
    return product;
}

// The offset of the nth element that those axes span, with the lowest axis varying fastest.
static uint64_t offset_of(const box *b, uint64_t n, int from, int to, const uint64_t *strides)
{
    uint64_t offset = 0;
    for (int axis = from; axis < to; n /= b->extent[axis++])
        offset += n % b->extent[axis] * strides[axis];
    return offset;
}

static void plan_boxes(box *b, const sb_layout *layout)
{
    sb_layout rows = layout->is_column_major ? sb_transposed(layout) : *layout;
    for (int axis = 0; axis < rows.axes; axis++)
        if (rows.shape[axis] > 1)
            b->shape[b->axes++] = rows.shape[axis];
    for (int axis = 0; axis < b->axes; axis++) {
        // As much of this axis as fills a row, together with the axes on its shorter side.
        uint64_t beside = MIN(volume(b->shape, 0, axis), volume(b->shape, axis + 1, b->axes));
        b->limit[axis] = MIN(b->shape[axis], beside && beside < RUN ? RUN / beside : 1);
        b->strides[0][axis] = volume(b->shape, axis + 1, b->axes);
        b->strides[1][axis] = volume(b->shape, 0, axis);
    }
    // A row is in one piece up to the first axis that the box does not span.
    for (b->front = 1; b->front < b->axes && b->limit[b->front - 1] == b->shape[b->front - 1];)
        b->front++;
    for (b->back = b->axes - 1; b->back > 0 && b->limit[b->back] == b->shape[b->back];)
        b->back--;
}

#define GATHER(type)                                                                                                   \
    case sizeof(type):                                                                                                 \
        for (size_t i = 0; i < length; i++)                                                                            \
            for (size_t row = 0; row < rows; row++)                                                                    \
                ((type *)b->band)[row * (RUN + PADDING) + i] = ((const type *)b->second)[bases[row] + b->offsets[i]];  \
        break

static void gather(const box *b, size_t element_size, const uint64_t *bases, size_t rows, size_t length)
{
    switch (element_size) {
        GATHER(uint8_t);
        GATHER(uint16_t);
        GATHER(uint32_t);
        GATHER(uint64_t);
        GATHER(__int128);
    default: break;
    }
}

// Where elements `done` onwards of a row of the first file lie in the second array's box.
static void find_offsets(box *b, uint64_t done, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        uint64_t n = done + i, offset = 0;
        for (int axis = b->axes; axis-- > b->back; n /= b->extent[axis])
            offset += n % b->extent[axis] * b->held[axis];
        b->offsets[i] = (uint32_t)offset;
    }
}

static void walk_box(sb_stored arrays[2], sb_tally *tally, box *b)
{
    uint64_t starts[2] = {0};
    for (int axis = 0; axis < b->axes; axis++) {
        b->extent[axis] = MIN(b->limit[axis], b->shape[axis] - b->corner[axis]);
        for (int side = 0; side < 2; side++)
            starts[side] += b->corner[axis] * b->strides[side][axis];
    }
    size_t size = arrays[1].layout.type.size, run = volume(b->extent, 0, b->front);
    for (int axis = 0; axis < b->axes; axis++)
        b->held[axis] =
            axis < b->front ? volume(b->extent, 0, axis) : (run + PADDING) * volume(b->extent, b->front, axis);
    for (uint64_t n = 0; n < volume(b->extent, b->front, b->axes); n++)
        sb_read_elements(&arrays[1], starts[1] + offset_of(b, n, b->front, b->axes, b->strides[1]), run,
                         b->second + n * (run + PADDING) * size);

    uint64_t rows = volume(b->extent, 0, b->back), row_length = volume(b->extent, b->back, b->axes);
    for (uint64_t done = 0; done < row_length; done += RUN) {
        size_t length = MIN(RUN, row_length - done);
        find_offsets(b, done, length);
        for (uint64_t first = 0; first < rows; first += BAND) {
            uint64_t bases[BAND], count = MIN(BAND, rows - first);
            for (uint64_t row = 0; row < count; row++)
                bases[row] = offset_of(b, first + row, 0, b->back, b->held);
            gather(b, size, bases, count, length);
            for (uint64_t row = 0; row < count; row++) {
                uint64_t position = starts[0] + offset_of(b, first + row, 0, b->back, b->strides[0]) + done;
                sb_read_elements(&arrays[0], position, length, b->first_row);
                tally_run(arrays, tally, position,
                          (const char *[]){b->first_row, b->band + row * (RUN + PADDING) * size}, length);
            }
        }
    }
}

static void walk_in_boxes(sb_arena *arena, sb_stored arrays[2], sb_tally *tally)
{
    box *b = SB_NEW(arena, box, 1);
    size_t size = arrays[1].layout.type.size;
    plan_boxes(b, &arrays[0].layout);
    b->second =
        sb_arena_alloc(arena, (volume(b->limit, 0, b->front) + PADDING) * volume(b->limit, b->front, b->axes), size);
    b->band = sb_arena_alloc(arena, BAND * (RUN + PADDING), size);
    b->first_row = sb_arena_alloc(arena, RUN, arrays[0].layout.type.size);
    for (int side = 0; side < 2; side++)
        sb_allow_seeking(arena, &arrays[side]);
    for (int axis = 0; axis >= 0;) {
        walk_box(arrays, tally, b);
        for (axis = b->axes - 1; axis >= 0 && (b->corner[axis] += b->limit[axis]) >= b->shape[axis]; axis--)
            b->corner[axis] = 0;
    }
}

bool sb_orders_differ(const sb_layout *one, const sb_layout *other)
{
    int long_axes = 0;
    for (int axis = 0; axis < one->axes; axis++)
        long_axes += one->shape[axis] > 1;
    return one->count && long_axes > 1 && one->is_column_major != other->is_column_major;
}

void sb_walk_arrays(sb_arena *arena, sb_stored arrays[2], sb_tally *tally)
{
    if (sb_orders_differ(&arrays[0].layout, &arrays[1].layout)) {
        walk_in_boxes(arena, arrays, tally);
        return;
    }
    uint64_t count = arrays[0].layout.count;
    char *chunks[2];
    for (int side = 0; side < 2; side++)
        chunks[side] = sb_arena_alloc(arena, MIN(CHUNK, count), arrays[side].layout.type.size);
    for (uint64_t done = 0; done < count; done += CHUNK) {
        for (int side = 0; side < 2; side++)
            sb_read_elements(&arrays[side], done, MIN(CHUNK, count - done), chunks[side]);
        tally_run(arrays, tally, done, (const char *const *)chunks, MIN(CHUNK, count - done));
    }
}

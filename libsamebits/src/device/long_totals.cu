// Totals that are long enough to share among blocks.
//
// A thread adds batches of terms to its window. A batch that does not fit goes to a column in shared memory instead,
// and the next one places the window anew. At the end the columns go to accumulators in global memory.
#include "columns.cuh"
#include "terms.cuh"

// Columns span every term, and the total of a chunk of the largest.
template <typename Kind> constexpr int LOWEST = Kind::is_wide ? -2148 : -1074;
template <typename Kind> constexpr int DEPTH = Kind::is_wide ? SB_WIDE_COLUMN_WORDS : SB_COLUMN_WORDS;

// A finite number, as a signed significand and its position above the least subnormal.
struct unpacked {
    sb_int64 significand;
    int position;

    SB_DEVICE unpacked(double x)
    {
        position = max((sb_size_of(x) >> 20) - 1, 0);
        // Taking one less than the field leaves the leading bit.
        sb_uint64 high = (unsigned)(sb_size_of(x) - (position << 20));
        significand = with_sign(high << 32 | (unsigned)__double2loint(x), sb_to_bits(x));
    }

    SB_DEVICE unpacked(float x)
    {
        int bits = __float_as_int(x), size = bits & 0x7fffffff, field = max((size >> 23) - 1, 0);
        significand = (bits < 0 ? -1 : 1) * (size - (field << 23));
        position = field + 1074 - 149;
    }
};

// The factors are finite.
template <typename Kind> static SB_DEVICE void spill(int column, typename Kind::real x, typename Kind::real y)
{
    if constexpr (Kind::is_wide) {
        unpacked a = x, b = y;
        sb_uint64 low = (sb_uint64)a.significand * b.significand, high = __mul64hi(a.significand, b.significand);
        add_to_column(column, SB_WARP, {(unsigned)low, (unsigned)(low >> 32), (unsigned)high, (unsigned)(high >> 32)},
                      a.position + b.position);
    } else if constexpr (Kind::is_double || Kind::is_product) {
        unpacked term = Kind::value(x, y);
        add_to_column(column, SB_WARP, term.significand, term.position);
    } else {
        unpacked term = x;
        add_to_column(column, SB_WARP, {(unsigned)term.significand}, term.position);
    }
}

// Spills any term, and returns its flag.
template <typename Kind>
static __device__ __noinline__ int spill_any(int column, typename Kind::real x, typename Kind::real y)
{
    if (sb_is_only_flagged(sb_to_bits(widen(x))) || (Kind::is_product && sb_is_only_flagged(sb_to_bits(widen(y)))))
        return sb_flag_of(sb_to_bits(Kind::value(x, y)));
    spill<Kind>(column, x, y);
    return SB_SAW_OTHER;
}

static SB_DEVICE void load_vector(float *to, const int4 *from)
{
    float4 parts = __ldg((const float4 *)from);
    to[0] = parts.x, to[1] = parts.y, to[2] = parts.z, to[3] = parts.w;
}

static SB_DEVICE void load_vector(double *to, const int4 *from)
{
    double2 parts = __ldg((const double2 *)from);
    to[0] = parts.x, to[1] = parts.y;
}

// One thread's part of a total. Chunks are short enough that its window cannot overflow.
template <typename Kind> struct share {
    using real = typename Kind::real;
    using batch = typename Kind::template group<Kind::batch>;
    static constexpr bool is_float_sum = !Kind::is_double && !Kind::is_product;
    typename Kind::window window;
    int column, flags = 0;
    bool is_placed = false;

    SB_DEVICE void flush()
    {
#pragma unroll
        for (int index = 0; index < Kind::digits; index++)
            if (window.digits[index])
                add_to_column(column, SB_WARP, window.digits[index], window.exponent(index) - LOWEST<Kind>);
        is_placed = false;
    }

    SB_DEVICE void add(const batch &terms)
    {
        if (!is_placed) {
            int size = terms.size();
            if constexpr (is_float_sum)
                place_for_floats(window, size);
            else
                window.place(size, Kind::margin);
            flags |= size && size < (int)(SB_INFINITY_BITS >> 32) ? SB_SAW_OTHER : 0;
            is_placed = true;
        }
        // A window knows nothing of the sign of zero, so it waits until that is settled.
        typename Kind::window trial = window;
        bool fits;
        if constexpr (is_float_sum)
            fits = add_floats(trial, terms.x);
        else
            fits = terms.add_to(trial);
        if (fits && flags & SB_SAW_OTHER) {
            window = trial;
            return;
        }
        if (flags & SB_SAW_OTHER && terms.are_finite()) {
#pragma unroll
            for (int index = 0; index < Kind::batch; index++)
                spill<Kind>(column, terms.x[index], terms.y[index]);
        } else {
#pragma unroll
            for (int index = 0; index < Kind::batch; index++)
                flags |= spill_any<Kind>(column, terms.x[index], terms.y[index]);
        }
        flush();
    }

    SB_DEVICE void add_strided(const sb_line &line, const offsets &start, sb_int64 first, int step, sb_int64 end)
    {
#pragma unroll 1
        for (; first < end; first += step * Kind::batch) {
            batch terms;
            terms.load(line, start, first, step, end);
            add(terms);
        }
    }

    // The whole block takes a batch each, `rounds` times, by 16-byte loads.
    SB_DEVICE void add_aligned(const char *x, const char *y, int rounds)
    {
        constexpr int width = 16 / sizeof(real), vectors = Kind::batch / width;
        const int4 *from_x = (const int4 *)x + threadIdx.x, *from_y = (const int4 *)y + threadIdx.x;
#pragma unroll 1
        for (; rounds; rounds--, from_x += vectors * SB_BLOCK, from_y += vectors * SB_BLOCK) {
            batch terms = {};
#pragma unroll
            for (int index = 0; index < vectors; index++) {
                load_vector(terms.x + index * width, from_x + index * SB_BLOCK);
                if (Kind::is_product)
                    load_vector(terms.y + index * width, from_y + index * SB_BLOCK);
            }
            add(terms);
            __syncwarp();
        }
    }
};

// Adds the block's columns to their totals. Column c belongs to line c % tile, and a row of flags follows the words.
template <typename Kind> static SB_DEVICE void hand_over(char *totals, sb_int64 stride, int tile, int lines)
{
    __syncthreads();
#pragma unroll 1
    for (int item = threadIdx.x; item < (DEPTH<Kind> + 1) * tile; item += SB_BLOCK) {
        int row = item / tile, line = item - row * tile, count = SB_WARP / tile, flags = 0;
        sb_int64 digit = 0;
        // Each row starts at another column, and so in another bank.
#pragma unroll 4
        for (int left = count, turn = row % count; left; left--, turn = turn ? turn - 1 : count - 1) {
            int word = column_digit(row * SB_WARP + turn * tile + line);
            digit += word;
            flags |= word;
        }
        if (line >= lines)
            continue;
        sb_digits total = sb_accumulator_digits((sb_accumulator *)(totals + line * stride), true);
        if (row < DEPTH<Kind>)
            sb_digits_add_digit(total, digit, LOWEST<Kind> + 32 * row);
        else
            sb_digits_flag(total, flags);
    }
    __syncthreads();
}

// Adds terms `begin` up to `end` of the first `lines` lines of a tile. Neighbouring threads take neighbouring lines.
template <typename Kind>
static SB_DEVICE void add_chunk(const sb_line &line, offsets start, const sb_axis &across, int tile, int lines,
                                sb_int64 begin, sb_int64 end, sb_accumulator *totals)
{
    constexpr int size = sizeof(typename Kind::real), round = SB_BLOCK * Kind::batch;
    clear_columns((DEPTH<Kind> + 1) * SB_WARP);
    share<Kind> mine;
    mine.column = threadIdx.x % (SB_WARP / tile * tile);
    int row = threadIdx.x / tile, own_line = threadIdx.x - row * tile, rows = SB_BLOCK / tile;
    char *first_total = (char *)totals + start.out;
    start.step(across, own_line);

    // The aligned middle, if there is one, lies from `middle` up to `tail`.
    sb_int64 middle = begin, tail = begin;
    sb_uint64 x = (sb_uint64)line.x + start.x + begin * size, y = (sb_uint64)line.y + start.y + begin * size;
    if (tile == 1 && line.x_stride == size && (!Kind::is_product || (line.y_stride == size && (x - y) % 16 == 0))) {
        int skipped = -x % 16;
        middle = min(begin + skipped / size, end);
        int rounds = (end - middle) / round;
        tail = middle + (sb_int64)rounds * round;
        mine.add_aligned((const char *)x + skipped, (const char *)y + skipped, rounds);
    }
    if (row < rows && own_line < lines) {
#pragma unroll 1
        for (int part = 0; part < 2; part++)
            mine.add_strided(line, start, (part ? tail : begin) + row, rows, part ? end : middle);
    }
    if (mine.is_placed)
        mine.flush();
    atomicOr(column_words + DEPTH<Kind> * SB_WARP + mine.column, mine.flags);
    hand_over<Kind>(first_total, across.strides[SB_OUT], tile, lines);
}

template <typename Kind> static SB_DEVICE void add_items(const sb_long_plan &plan)
{
#pragma unroll 1
    for (sb_uint64 item = blockIdx.x; item < plan.items; item += gridDim.x) {
        offsets start = {};
        sb_int64 begin, end, first_line = 0;
        if (plan.pieces) {
            sb_piece piece = plan.pieces[item];
            start.out = piece.total * sizeof(sb_accumulator);
            begin = piece.begin;
            end = piece.end;
        } else {
            sb_uint64 rest = item / plan.tiles, chunk = rest / plan.others.count;
            first_line = (item - rest * plan.tiles) * plan.tile;
            start = locate(plan.others, rest - chunk * plan.others.count);
            start.step(plan.across, first_line);
            begin = chunk * plan.chunk;
            end = min(begin + plan.chunk, plan.line.length);
        }
        int lines = (int)min((sb_int64)plan.tile, plan.across.length - first_line);
        add_chunk<Kind>(plan.line, start, plan.across, plan.tile, lines, begin, end, plan.totals);
    }
}

#define LONG_KERNEL(name, real, is_product)                                                                            \
    SB_KERNEL(long_##name, sb_long_plan, SB_BLOCK, SB_LONG_BLOCKS)                                                     \
    {                                                                                                                  \
        add_items<terms<real, is_product>>(plan);                                                                      \
    }
SB_EACH_KIND(LONG_KERNEL)

// The blocks that take one chunk for the different totals run side by side, so all but the first find it in the cache.
SB_KERNEL(several, sb_several_plan, SB_BLOCK, SB_LONG_BLOCKS)
{
    int total = blockIdx.x % plan.count;
    const sb_line &line = plan.lines[total];
    sb_int64 begin = blockIdx.x / plan.count * plan.chunk, end = min(begin + plan.chunk, line.length);
#define ONE_OF_SEVERAL(name, real, is_product)                                                                         \
    if ((line.type == SB_DOUBLE) == (sizeof(real) == sizeof(double)) && (line.y != nullptr) == is_product)             \
        add_chunk<terms<real, is_product>>(line, {}, {}, 1, 1, begin, end, plan.totals + total);
    SB_EACH_KIND(ONE_OF_SEVERAL)
}

// Adds values to the bins that their indices name.
//
// A survey checks the indices and finds which bits the values use. Bins are then made just that wide, with digits so
// far apart that none can overflow. No addition needs a carry, so no thread waits for one.
#include "columns.cuh"

// A bin's first word counts its finite values that are not zero. The flags of the others lie above the count.
constexpr int FLAG_SHIFT = 56;

// A few values for each thread, and their bins in this pass. Those that have none get a bin of -1.
template <typename Real, typename Integer> struct arrivals {
    int bins[SB_SCATTER_TURNS];
    Real values[SB_SCATTER_TURNS];

    SB_DEVICE arrivals(const sb_scatter_plan &plan, sb_int64 first)
    {
        sb_int64 width = plan.row.count, rows[SB_SCATTER_TURNS], columns[SB_SCATTER_TURNS];
#pragma unroll
        for (int turn = 0; turn < SB_SCATTER_TURNS; turn++) {
            sb_int64 position = first + turn * blockDim.x, offset = columns[turn] = 0;
            bool is_there = position < plan.index.length * width;
            if (width > 1) {
                sb_int64 element = position;
                position = (sb_uint64)element / width;
                columns[turn] = element - position * width;
                offset = locate(plan.row, columns[turn]).x;
            }
            rows[turn] = is_there ? __ldcs((const Integer *)(plan.index.data + position * plan.index.stride)) : -1;
            values[turn] = is_there ? __ldcs((const Real *)(plan.values + position * plan.value_stride + offset)) : 0;
        }
#pragma unroll
        for (int turn = 0; turn < SB_SCATTER_TURNS; turn++) {
            sb_int64 row = plan.owners && rows[turn] >= 0 ? plan.owners[rows[turn]] : rows[turn];
            sb_uint64 bin = row * width + columns[turn] - plan.first;
            bins[turn] = bin < plan.count ? (int)bin : -1;
        }
    }
};

// Calls `visit` with the position of a thread's first value in each round. A block's threads all go round together.
template <typename Visit> static SB_DEVICE void each_round(sb_int64 count, Visit visit)
{
#pragma unroll 1
    for (sb_int64 base = (sb_int64)blockIdx.x * blockDim.x * SB_SCATTER_TURNS; base < count;
         base += threads_in_grid() * SB_SCATTER_TURNS)
        visit(base + threadIdx.x);
}

// A finite value that is not zero, as magnitude * 2^position in a bin's units.
struct scaled {
    sb_uint64 magnitude;
    int position;

    SB_DEVICE scaled(sb_uint64 bits, int lowest)
    {
        int excess = sb_exponent_of(bits) - lowest;
        magnitude = sb_significand_of(bits) >> max(-excess, 0);
        position = max(excess, 0);
    }
};

template <typename Real, typename Integer> static SB_DEVICE void survey(const sb_scatter_plan &plan)
{
    int top = 0, depth = 0;
    sb_int64 width = plan.row.count;
    each_round(plan.index.length * max(width, 1LL), [&](sb_int64 first) {
        sb_int64 rows[SB_SCATTER_TURNS];
        Real values[SB_SCATTER_TURNS];
#pragma unroll
        for (int turn = 0; turn < SB_SCATTER_TURNS; turn++) {
            sb_int64 element = first + turn * blockDim.x, position = element, offset = 0;
            rows[turn] = element < plan.index.length
                             ? __ldg((const Integer *)(plan.index.data + element * plan.index.stride))
                             : 0;
            if (width > 1) {
                position = (sb_uint64)element / width;
                offset = locate(plan.row, element - position * width).x;
            }
            bool is_there = element < plan.index.length * width;
            values[turn] = is_there ? __ldg((const Real *)(plan.values + position * plan.value_stride + offset)) : 0;
        }
#pragma unroll
        for (int turn = 0; turn < SB_SCATTER_TURNS; turn++) {
            sb_int64 position = first + turn * blockDim.x;
            if (position < plan.index.length) {
                if ((sb_uint64)rows[turn] >= plan.rows)
                    report(&plan.survey->fault, position);
                else if (plan.owners)
                    atomicMax(plan.owners + rows[turn], position);
            }
            sb_uint64 bits = sb_to_bits(widen(values[turn]));
            if (!sb_is_only_flagged(bits)) {
                top = max(top, SB_BIT_BIAS + sb_exponent_of(bits) + 53);
                depth = max(depth, SB_BIT_BIAS - sb_exponent_of(bits) - (__ffsll(sb_significand_of(bits)) - 1));
            }
        }
    });
    for (int distance = SB_WARP / 2; distance; distance /= 2) {
        top = max(top, __shfl_xor_sync(ALL_LANES, top, distance));
        depth = max(depth, __shfl_xor_sync(ALL_LANES, depth, distance));
    }
    if (threadIdx.x % SB_WARP == 0) {
        atomicMax(&plan.survey->top, top);
        atomicMax(&plan.survey->depth, depth);
    }
}

// For few bins, each block has its own in shared memory: a column for each copy of each bin, with the flags first.
template <typename Real, typename Integer> static SB_DEVICE void add_in_shared(const sb_scatter_plan &plan)
{
    int count = (int)plan.count, columns = count * plan.copies, copy = threadIdx.x % plan.copies;
    clear_columns(columns * plan.words);
    each_round(plan.index.length * plan.row.count, [&](sb_int64 first) {
        arrivals<Real, Integer> mine(plan, first);
#pragma unroll
        for (int turn = 0; turn < SB_SCATTER_TURNS; turn++) {
            if (mine.bins[turn] < 0)
                continue;
            int column = mine.bins[turn] * plan.copies + copy;
            sb_uint64 bits = sb_to_bits(widen(mine.values[turn]));
            bool is_only_flagged = sb_is_only_flagged(bits);
            atomicOr(column_words + column, is_only_flagged ? sb_flag_of(bits) : SB_SAW_OTHER);
            if (!is_only_flagged) {
                scaled value(bits, plan.lowest);
                add_to_column(columns + column, columns, with_sign(value.magnitude, bits), value.position);
            }
        }
    });
    __syncthreads();
    for (int item = threadIdx.x; item < count * plan.words; item += blockDim.x) {
        int bin = item / plan.words, word = item - bin * plan.words, flags = 0;
        sb_int64 digit = 0;
        for (int other = 0; other < plan.copies; other++) {
            int part = column_digit(word * columns + bin * plan.copies + other);
            digit += part;
            flags |= part;
        }
        if (word && digit)
            atomicAdd(plan.bins + item, digit);
        else if (!word && flags)
            atomicOr(plan.bins + item, (sb_uint64)flags << FLAG_SHIFT);
    }
}

// For many bins. The cache serves the additions of one instruction to one 32-byte sector together, so four lanes share
// each value: one counts it, and three add its digits. A warp first queues the values that belong to this pass.
template <typename Real, typename Integer> static SB_DEVICE void add_in_global(const sb_scatter_plan &plan)
{
    struct __align__(16) entry
    {
        sb_uint64 magnitude; // with the sign on top
        int tally;           // the bin's first word
        short digit, shift;
    };
    __shared__ entry queues[SB_BLOCK / SB_WARP][SB_WARP * SB_SCATTER_TURNS];
    entry *queue = queues[threadIdx.x / SB_WARP];
    int lane = threadIdx.x % SB_WARP, role = lane % 4, reciprocal = (1 << 20) / plan.digit_bits + 1;
    int dropped = max(role - 1, 0) * plan.digit_bits;
    sb_uint64 mask = (1ULL << plan.digit_bits) - 1;

    each_round(plan.index.length * plan.row.count, [&](sb_int64 first) {
        arrivals<Real, Integer> mine(plan, first);
        int queued = 0;
#pragma unroll
        for (int turn = 0; turn < SB_SCATTER_TURNS; turn++) {
            sb_uint64 bits = sb_to_bits(widen(mine.values[turn]));
            int tally = mine.bins[turn] * plan.words;
            bool is_queued = tally >= 0 && !sb_is_only_flagged(bits);
            unsigned lanes = __ballot_sync(ALL_LANES, is_queued);
            if (is_queued) {
                scaled value(bits, plan.lowest);
                int digit = value.position * reciprocal >> 20;
                queue[queued + __popc(lanes & ((1U << lane) - 1))] = {
                    value.magnitude | (bits & SB_SIGN_BIT), tally, (short)digit,
                    (short)(value.position - digit * plan.digit_bits)};
            } else if (tally >= 0) {
                atomicOr(plan.bins + tally, (sb_uint64)sb_flag_of(bits) << FLAG_SHIFT);
            }
            queued += __popc(lanes);
        }
        __syncwarp();
        for (int place = lane / 4; place < queued; place += SB_WARP / 4) {
            entry value = queue[place];
            sb_uint64 magnitude = value.magnitude & ~SB_SIGN_BIT;
            sb_uint64 piece =
                role == 1 ? magnitude << value.shift : magnitude >> min(max(dropped - value.shift, 0), 63);
            sb_int64 addend = role ? with_sign(piece & mask, value.magnitude) : 1;
            if (addend)
                atomicAdd(plan.bins + (value.tally + (role ? value.digit + role : 0)), addend);
        }
        __syncwarp();
    });
}

#define SCATTER_KERNELS(types, Real, Integer)                                                                          \
    SB_KERNEL(survey_##types, sb_scatter_plan, SB_BLOCK)                                                               \
    {                                                                                                                  \
        survey<Real, Integer>(plan);                                                                                   \
    }                                                                                                                  \
    SB_KERNEL(shared_##types, sb_scatter_plan, SB_SCATTER_BLOCK)                                                       \
    {                                                                                                                  \
        add_in_shared<Real, Integer>(plan);                                                                            \
    }                                                                                                                  \
    SB_KERNEL(global_##types, sb_scatter_plan, SB_BLOCK)                                                               \
    {                                                                                                                  \
        add_in_global<Real, Integer>(plan);                                                                            \
    }
SCATTER_KERNELS(float_int32, float, int)
SCATTER_KERNELS(float_int64, float, sb_int64)
SCATTER_KERNELS(double_int32, double, int)
SCATTER_KERNELS(double_int64, double, sb_int64)

// Adds each bin that was given a value to its element of `out`.
SB_KERNEL(finish_bins, sb_scatter_plan, SB_BLOCK)
{
    for (sb_int64 bin = thread_in_grid(); bin < plan.count; bin += threads_in_grid()) {
        const sb_uint64 *parts = plan.bins + bin * plan.words;
        sb_uint64 tally = parts[0], element = plan.first + bin;
        if (!tally)
            continue;
        sb_int64 row = element / plan.row.count, offset = locate(plan.row, element - row * plan.row.count).out;
        offset += (plan.owners ? integer_at(plan.index, row) : row) * plan.out_stride;
        const char *place = plan.out.data + offset;
        bool has_old = plan.out.type != SB_ACCUMULATOR;
        double old = !has_old ? 0 : plan.out.type == SB_DOUBLE ? *(const double *)place : widen(*(const float *)place);

        // Just enough digits for the bin and the old value.
        int lowest = plan.lowest, top = lowest + (plan.words - 2) * plan.digit_bits + 63;
        if (!sb_is_only_flagged(sb_to_bits(old))) {
            lowest = min(lowest, sb_exponent_of(sb_to_bits(old)));
            top = max(top, sb_exponent_of(sb_to_bits(old)) + 53);
        }
        sb_int64 words[48];
        sb_digits total = own_digits(words, (top - lowest) / SB_DIGIT_BITS + 1, lowest);
#pragma unroll 1
        for (int index = 0; index < total.count; index++)
            words[index] = 0;
        words[total.count] = tally >> FLAG_SHIFT | (tally << (64 - FLAG_SHIFT) ? SB_SAW_OTHER : 0);
#pragma unroll 1
        for (int word = 1; word < plan.words; word++)
            sb_digits_add_digit(total, parts[word], plan.lowest + (word - 1) * plan.digit_bits);
        if (has_old)
            sb_digits_add(total, old);
        deliver(plan.out, offset, total, 0, total.count);
    }
}

// Many totals, each made by a team of 1 to 32 lanes, with no scratch memory.
//
// A team places its windows by the first terms. If a later one is too large it starts again, knowing the largest. Only
// if that fails too does it use full accumulators.
#include "terms.cuh"

// The lanes of a team, and their terms: those from `begin` up to `end` of each line.
struct team {
    const sb_short_plan &plan;
    unsigned mask; // the lanes that synchronize: the whole warp as long as possible, since that is faster
    int size, lane;
    offsets start;
    sb_int64 begin, end;
    bool is_idle;

    template <typename Value, typename Combine> SB_DEVICE Value reduce(Value value, Combine combine) const
    {
#pragma unroll 1
        for (int distance = size / 2; distance; distance /= 2)
            value = combine(value, __shfl_xor_sync(mask, value, distance));
        return value;
    }

    SB_DEVICE sb_int64 sum(sb_int64 value) const
    {
        return reduce(value, [](sb_int64 a, sb_int64 b) { return a + b; });
    }

    SB_DEVICE int largest(int value) const
    {
        return reduce(value, [](int a, int b) { return max(a, b); });
    }

    SB_DEVICE int either(int value) const
    {
        return reduce(value, [](int a, int b) { return a | b; });
    }

    template <typename Group, typename Visit> SB_DEVICE void each_group(Visit visit) const
    {
        constexpr int count = sizeof(Group::x) / sizeof(*Group::x);
#pragma unroll 1
        for (sb_int64 position = 0; position < plan.summed.count; position++) {
            offsets line = position ? locate(plan.summed, position) : offsets{};
            line.x += start.x;
            line.y += start.y;
#pragma unroll 1
            for (sb_int64 first = begin + lane; first < end; first += count * size) {
                Group terms;
                terms.load(plan.line, line, first, size, end);
                visit(terms);
            }
        }
    }
};

// A total of two digits that are doubles is rounded by adding them.
template <int COUNT>
static SB_DEVICE bool deliver_by_addition(const sb_output &out, sb_int64 offset, const sb_window<COUNT> &window)
{
    sb_int64 top = window.digits[COUNT - 1], next = window.digits[COUNT - 2];
    if (out.type == SB_ACCUMULATOR || abs(top) >> 53 || COUNT > 3 || (COUNT == 3 && window.digits[0]))
        return false;
    double high = sb_mul((double)top, __hiloint2double((window.exponent(COUNT - 1) + 1023) << 20, 0));
    double low = sb_mul((double)next, __hiloint2double((window.exponent(COUNT - 2) + 1023) << 20, 0));
    if (out.type == SB_DOUBLE) {
        *(double *)(out.data + offset) = sb_add(high, low);
    } else {
        // Of the doubles on either side, the odd one rounds to the same float as the total does.
        double below = __dadd_rd(high, low), above = __dadd_ru(high, low);
        *(float *)(out.data + offset) = sb_narrow(sb_to_bits(below) & 1 ? below : above);
    }
    return true;
}

// Not a flag of an accumulator's.
constexpr int MISSED = 1 << 16;

template <typename Kind, int COUNT> static SB_DEVICE bool total_in_windows(const team &lanes)
{
    using group = typename Kind::template group<COUNT>;
    constexpr int top = Kind::digits - 1;
    const sb_short_plan &plan = lanes.plan;
    typename Kind::window window;
    sb_int64 above = 0; // one more digit, for carries
    auto carry = [&] {
        window.carry();
        above += window.digits[top] >> SB_DIGIT_BITS;
        window.digits[top] &= SB_DIGIT_MASK;
    };

    group first;
    first.load(plan.line, lanes.start, lanes.begin + lanes.lane, lanes.size, lanes.end);
    int size = first.size(), flags;
#pragma unroll 1
    for (int margin = Kind::margin, attempt = 0;; attempt++) {
        size = lanes.largest(size);
        window.place(size, margin);
        above = flags = 0;
        int room = SB_WINDOW_TERMS;
        lanes.each_group<group>([&](const group &terms) {
            if (!terms.add_to(window)) {
                flags |= MISSED;
                size = max(size, terms.size());
            }
            if (!size)
#pragma unroll
                for (int index = 0; index < COUNT; index++)
                    flags |= sb_to_bits(Kind::value(terms.x[index], terms.y[index])) == SB_SIGN_BIT ? SB_SAW_MINUS_ZERO
                                                                                                    : SB_SAW_OTHER;
            if (!(room -= COUNT)) {
                carry();
                room = SB_WINDOW_TERMS;
            }
        });
        flags = lanes.either(flags | (size ? SB_SAW_OTHER : 0));
        if (attempt || !__any_sync(ALL_LANES, flags & MISSED))
            break;
        margin = flags & MISSED ? 0 : margin;
    }

    carry();
    above = lanes.sum(above);
#pragma unroll
    for (int index = 0; index <= top; index++)
        window.digits[index] = lanes.sum(window.digits[index]);
    if (flags & MISSED || lanes.lane || lanes.is_idle)
        return !(flags & MISSED);
    carry();
    if (flags & SB_SAW_OTHER && above >= -1 && above <= 0) {
        window.digits[top] += above * (1LL << SB_DIGIT_BITS);
        above = 0;
        if (deliver_by_addition(plan.out, lanes.start.out, window))
            return true;
    }
    sb_int64 words[Kind::digits + 2];
#pragma unroll
    for (int index = 0; index <= top; index++)
        words[index] = window.digits[index];
    words[top + 1] = above;
    words[top + 2] = flags;
    deliver(plan.out, lanes.start.out, own_digits(words, top + 2, window.exponent(0)), 0, top + 2);
    return true;
}

template <typename Kind> static SB_DEVICE void total_in_accumulators(const team &lanes)
{
    // Only the digits that these terms can reach.
    constexpr int below = Kind::is_wide ? 42 : Kind::is_double ? 21 : 7, count = Kind::is_wide ? 83 : 2 * below + 1;
    using group = typename Kind::template group<1>;
    sb_int64 words[count + 1];
#pragma unroll 1
    for (int index = 0; index <= count; index++)
        words[index] = 0;
    sb_digits total = own_digits(words, count, -below * SB_DIGIT_BITS);
    lanes.each_group<group>([&](const group &term) {
        if constexpr (Kind::is_wide)
            sb_digits_add_product(total, *term.x, *term.y);
        else
            sb_digits_add(total, Kind::value(*term.x, *term.y));
    });
    if (lanes.size > 1) {
        sb_int64 carry = 0;
#pragma unroll 1
        for (int index = 0; index < count; index++) {
            sb_int64 word = words[index];
            words[index] = lanes.sum((index == count - 1 ? word : word & SB_DIGIT_MASK) + carry);
            carry = word >> SB_DIGIT_BITS;
        }
        words[count] = lanes.either((int)words[count]);
    }
    if (!lanes.lane)
        deliver(lanes.plan.out, lanes.start.out, total, 0, count);
}

template <typename Kind, int COUNT> static SB_DEVICE void make_totals(const sb_short_plan &plan, int size)
{
    int lane = threadIdx.x & (size - 1), bits = __ffs(size) - 1;
    team lanes = {plan, ALL_LANES, size, lane};
#pragma unroll 1
    for (sb_int64 thread = thread_in_grid(); (thread & -SB_WARP) >> bits < plan.count; thread += threads_in_grid()) {
        sb_int64 item = min(thread >> bits, plan.count - 1), position = plan.list ? plan.list[item] : item;
        lanes.begin = plan.offsets.data ? integer_at(plan.offsets, position) : 0;
        lanes.end = plan.offsets.data ? integer_at(plan.offsets, position + 1) : plan.line.length;
        lanes.is_idle = item < thread >> bits || lanes.end - lanes.begin > plan.longest;
        lanes.end = lanes.is_idle ? lanes.begin : lanes.end;
        lanes.start = locate(plan.kept, position);
        if (!total_in_windows<Kind, COUNT>(lanes)) {
            team alone = lanes;
            alone.mask = ALL_LANES >> (SB_WARP - size) << (threadIdx.x % SB_WARP - lane);
            total_in_accumulators<Kind>(alone);
        }
    }
}

// The tiniest totals have a kernel of their own, with one lane for each and less padding.
#define SHORT_KERNEL(name, real, is_product)                                                                           \
    SB_KERNEL(short_##name, sb_short_plan, SB_BLOCK, 4)                                                                \
    {                                                                                                                  \
        make_totals<terms<real, is_product>, is_product ? 4 : 8>(plan, plan.lanes);                                    \
    }                                                                                                                  \
    SB_KERNEL(tiny_##name, sb_short_plan, SB_BLOCK, 4)                                                                 \
    {                                                                                                                  \
        make_totals<terms<real, is_product>, SB_TINY_GROUP>(plan, 1);                                                  \
    }
SB_EACH_KIND(SHORT_KERNEL)

// Checks the offsets, and lists the segments that need more than a small team. Wrong offsets could fill any list.
SB_KERNEL(survey_segments, sb_segments_plan, SB_BLOCK)
{
    for (sb_int64 position = thread_in_grid(); position < plan.offsets.length; position += threads_in_grid()) {
        sb_int64 end = integer_at(plan.offsets, position),
                 begin = position ? integer_at(plan.offsets, position - 1) : 0;
        if (end < begin || end < 0 || end > plan.length) {
            report(&plan.survey->fault, position);
        } else if (!position || begin < 0 || end - begin <= plan.longest_short) {
            continue;
        } else if (end - begin <= plan.longest_medium) {
            sb_uint64 place = atomicAdd(&plan.survey->medium_count, 1);
            if (place < plan.room.medium_count)
                plan.medium_list[place] = position - 1;
        } else {
            sb_uint64 total = atomicAdd(&plan.survey->long_count, 1), pieces = (end - begin - 1) / plan.chunk + 1;
            sb_uint64 place = atomicAdd(&plan.survey->piece_count, pieces);
            if (total >= plan.room.long_count || place + pieces > plan.room.piece_count)
                continue;
            plan.long_list[total] = position - 1;
            for (; begin < end; begin += plan.chunk)
                plan.pieces[place++] = {(sb_int64)total, begin, min(begin + plan.chunk, end)};
        }
    }
}

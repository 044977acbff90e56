// Quick forms of loads, stores and atomic additions that stay within the window that their step reached last time. Each
// half of the warp is taken apart, since a row of a 16-wide block often has consecutive addresses, or one address.
#include "engine/access.h"
#include "engine/addition.h"
#include "engine/deferred.h"
#include "engine/vector.h"
#include "engine/vector_lanes.h"

#include <string.h>

enum { HALF = SB_LANES / 2, HALF_LANES = (1 << HALF) - 1 };

typedef struct shape {
    bool stores;
    unsigned address_bits, size;
    unsigned value_bits; // of the slot
    bool is_signed;
} shape;

SB_ALWAYS_INLINE uint64_t address_at(const void *addresses, unsigned lane, shape form)
{
    return form.address_bits == 32 ? ((const uint32_t *)addresses)[lane] : ((const uint64_t *)addresses)[lane];
}

// Whether the 16 addresses go up by `stride` from the first.
SB_ALWAYS_INLINE bool has_stride(const void *addresses, int stride, shape form)
{
    vec differences = _mm256_setzero_si256();
    vec first = form.address_bits == 32 ? _mm256_set1_epi32(*(const int32_t *)addresses)
                                        : _mm256_set1_epi64x(*(const int64_t *)addresses);
    SB_EACH_VECTOR(i, form.address_bits / 2)
    {
        int at = (int)(i * 256 / form.address_bits) * stride;
        vec expected =
            form.address_bits == 32
                ? _mm256_add_epi32(first,
                                   _mm256_setr_epi32(at, at + stride, at + 2 * stride, at + 3 * stride, at + 4 * stride,
                                                     at + 5 * stride, at + 6 * stride, at + 7 * stride))
                : _mm256_add_epi64(first, _mm256_setr_epi64x(at, at + stride, at + 2 * stride, at + 3 * stride));
        differences |= SB_AT(addresses, i) ^ expected;
    }
    return _mm256_testz_si256(differences, differences);
}

// The lanes, of 16, whose address is misaligned or whose offset lies above `last`.
SB_ALWAYS_INLINE sb_lanes outliers(const void *addresses, const sb_step *step, uint64_t start, uint64_t last,
                                   shape form)
{
    sb_lanes found = 0;
    SB_EACH_VECTOR(i, 32)
    {
        vec address = form.address_bits == 32 ? _mm256_cvtepu32_epi64(SB_HALF_AT(addresses, i)) : SB_AT(addresses, i);
        address = _mm256_add_epi64(address, _mm256_set1_epi64x(step->offset));
        vec offset = _mm256_sub_epi64(address, _mm256_set1_epi64x((int64_t)start));
        vec misaligned = _mm256_sub_epi64(_mm256_setzero_si256(), address & _mm256_set1_epi64x(step->alignment - 1));
        found |= sb_signs(offset | _mm256_sub_epi64(_mm256_set1_epi64x((int64_t)last), offset) | misaligned, i, 64);
    }
    return found;
}

SB_ALWAYS_INLINE void move_one(uint8_t *values, unsigned lane, uint8_t *memory, shape form)
{
    uint8_t *value = values + (size_t)lane * form.value_bits / 8;
    uint64_t loaded = 0;
    if (form.stores) {
        memcpy(memory, value, form.size);
        return;
    }
    memcpy(&loaded, memory, form.size);
    if (form.is_signed)
        loaded = (uint64_t)((int64_t)(loaded << (64 - 8 * form.size)) >> (64 - 8 * form.size));
    memcpy(value, &loaded, form.value_bits / 8);
}

// Returns false, having done nothing, if the general path must take these lanes.
SB_ALWAYS_INLINE bool move_half(uint8_t *values, const void *addresses, sb_lanes lanes, const sb_memory_window *window,
                                const sb_step *step, shape form)
{
    uint64_t shift = (uint64_t)step->offset - window->start, first = address_at(addresses, 0, form) + shift;
    uint64_t last = window->size - form.size;
    if (lanes == HALF_LANES && first <= last && !((first + window->start) & (step->alignment - 1U))) {
        uint64_t span = (uint64_t)(HALF - 1) * form.size;
        if (first + span <= last && step->alignment == form.size && has_stride(addresses, (int)form.size, form)) {
            if (form.size * 8 != form.value_bits)
                for (unsigned lane = 0; lane < HALF; lane++)
                    move_one(values, lane, window->bytes + first + (size_t)lane * form.size, form);
            else
                SB_EACH_VECTOR(i, form.value_bits / 2)
                {
                    vec *memory = (vec *)(void *)(window->bytes + first) + i;
                    _mm256_storeu_si256(form.stores ? memory : (vec *)values + i,
                                        _mm256_loadu_si256(form.stores ? (vec *)values + i : memory));
                }
            return true;
        }
        if (!form.stores && has_stride(addresses, 0, form)) {
            uint64_t value = 0;
            move_one((uint8_t *)&value, 0, window->bytes + first, form);
            SB_EACH_VECTOR(i, form.value_bits / 2)
            ((vec *)values)[i] =
                form.value_bits == 32 ? _mm256_set1_epi32((int32_t)value) : _mm256_set1_epi64x((int64_t)value);
            return true;
        }
    }
    if (outliers(addresses, step, window->start, last, form) & lanes)
        return false;
    uint8_t *bytes = window->bytes;
    if (lanes == HALF_LANES)
        _Pragma("GCC unroll 16") for (unsigned lane = 0; lane < HALF; lane++)
            move_one(values, lane, bytes + (address_at(addresses, lane, form) + shift), form);
    else
        SB_EACH_LANE (lane, lanes)
            move_one(values, lane, bytes + (address_at(addresses, lane, form) + shift), form);
    return true;
}

SB_ALWAYS_INLINE void move(void *result, const void *addresses, const void *stored, const sb_step *step, sb_warp *warp,
                           shape form)
{
    sb_worker *worker = sb_state_of(warp)->worker;
    const sb_memory_window *window = &worker->windows[step->index];
    uint8_t *values = form.stores ? (uint8_t *)stored : result;
    sb_lanes lanes = warp->active;

    _Pragma("GCC unroll 2") for (unsigned from = 0; from < SB_LANES; from += HALF)
    {
        sb_lanes half = lanes >> from & HALF_LANES;
        if (half && (window->size < form.size ||
                     !move_half(values + from * form.value_bits / 8,
                                (const uint8_t *)addresses + from * form.address_bits / 8, half, window, step, form))) {
            sb_access_lanes(result, step, warp, lanes >> from << from);
            return;
        }
    }
    worker->stores += form.stores;
}

// Returns false, having done nothing, if the general path must make this addition.
SB_ALWAYS_INLINE bool add_one(void *memory, uint64_t term, sb_type type, bool contended)
{
    uint32_t *word = memory;
    uint64_t *wide = memory, sum;
    for (bool is_wide = sb_type_bits(type) == 64;;) {
        uint64_t old = is_wide ? __atomic_load_n(wide, __ATOMIC_RELAXED) : __atomic_load_n(word, __ATOMIC_RELAXED);
        if (!sb_quick_sum(old, term, type, &sum))
            return false;
        if (!contended) {
            memcpy(memory, &sum, is_wide ? 8 : 4);
            return true;
        }
        if (is_wide ? __sync_bool_compare_and_swap(wide, old, sum)
                    : __sync_bool_compare_and_swap(word, (uint32_t)old, (uint32_t)sum))
            return true;
    }
}

// Adds for each lane in turn, directly or through a backlog, and returns the lanes left to the general path.
SB_ALWAYS_INLINE sb_lanes add_within(const uint64_t *offsets, const void *terms, sb_warp *warp,
                                     const sb_memory_window *window, sb_type type, sb_backlog *backlog)
{
    sb_worker *worker = sb_state_of(warp)->worker;
    uint8_t *bytes = window->bytes;
    bool contended = !backlog && worker->grid->threaded && window->allocation;
    unsigned stripe_bits = backlog ? backlog->stripe_bits : 0;
    sb_lanes lanes = warp->active;
    worker->stores++;
    // A locked addition stalls on its cache line, so all the lines are prefetched first.
    SB_EACH_LANE (lane, contended ? lanes : 0)
        __builtin_prefetch(bytes + offsets[lane], 1);
    for (; lanes; lanes &= lanes - 1) {
        unsigned lane = sb_first_lane(lanes);
        uint64_t term = sb_type_bits(type) == 64 ? ((const uint64_t *)terms)[lane] : ((const uint32_t *)terms)[lane];
        if (backlog)
            sb_defer(worker, backlog, stripe_bits, offsets[lane], term);
        else if (!add_one(bytes + offsets[lane], term, type, contended))
            break;
    }
    return lanes;
}

// Returns false if some active lane is outside the window.
SB_ALWAYS_INLINE bool find_offsets(uint64_t *offsets, const uint8_t *addresses, const sb_step *step, sb_lanes lanes,
                                   const sb_memory_window *window, shape form)
{
    uint64_t last = window->size - form.size, shift = (uint64_t)step->offset - window->start;
    sb_lanes invalid_accesses = outliers(addresses, step, window->start, last, form) |
                                outliers(addresses + HALF * form.address_bits / 8, step, window->start, last, form)
                                    << HALF;
    SB_ALL_LANES (lane)
        offsets[lane] = address_at(addresses, lane, form) + shift;
    return window->size >= form.size && !(invalid_accesses & lanes);
}

// An atomic addition whose result nobody reads.
SB_ALWAYS_INLINE void add_lanes(const void *addresses, const void *terms, const sb_step *step, sb_warp *warp,
                                sb_type type)
{
    sb_worker *worker = sb_state_of(warp)->worker;
    const sb_memory_window *window = &worker->windows[step->index];
    unsigned size = sb_type_bits(type) / 8;
    uint64_t offsets[SB_LANES];
    sb_lanes left = warp->active;
    bool is_within = step->sources[0].width == SB_WIDTH_64
                         ? find_offsets(offsets, addresses, step, left, window, (shape){true, 64, size})
                         : find_offsets(offsets, addresses, step, left, window, (shape){true, 32, size});
    sb_backlog *backlog;
    if (is_within && (!worker->grid->stripe_locks || !window->allocation))
        left = add_within(offsets, terms, warp, window, type, NULL);
    else if (is_within && (backlog = sb_backlog_for(worker, window, step)))
        left = add_within(offsets, terms, warp, window, type, backlog);
    if (left)
        sb_access_lanes(NULL, step, warp, left);
}

#define ADDITION(type)                                                                                                 \
    SB_HANDLER(add_##type)                                                                                             \
    {                                                                                                                  \
        add_lanes(in_a, in_b, step, warp, SB_TYPE_##type);                                                             \
    }
ADDITION(U32)
ADDITION(U64)
ADDITION(F32)
ADDITION(F64)

static sb_handler *addition_of(const sb_step *step)
{
    static sb_handler *const additions[SB_TYPE_COUNT] = {[SB_TYPE_U32] = add_U32,
                                                         [SB_TYPE_S32] = add_U32,
                                                         [SB_TYPE_U64] = add_U64,
                                                         [SB_TYPE_F32] = add_F32,
                                                         [SB_TYPE_F64] = add_F64};
    return step->result.width ? NULL : additions[step->form.type];
}

// The shapes that have a form: whether it stores, the size in memory, the slot's bits, and whether it sign-extends.
#define SHAPES(X)                                                                                                      \
    X(0, 1, 32, 0)                                                                                                     \
    X(0, 1, 32, 1)                                                                                                     \
    X(0, 2, 32, 0)                                                                                                     \
    X(0, 2, 32, 1)                                                                                                     \
    X(0, 4, 32, 0)                                                                                                     \
    X(0, 4, 64, 0)                                                                                                     \
    X(0, 4, 64, 1) X(0, 8, 64, 0) X(1, 1, 32, 0) X(1, 2, 32, 0) X(1, 4, 32, 0) X(1, 4, 64, 0) X(1, 8, 64, 0)

#define DEFINE(stores, size, bits, sign)                                                                               \
    SB_HANDLER(short_##stores##_##size##_##bits##_##sign)                                                              \
    {                                                                                                                  \
        move(result, in_a, in_b, step, warp, (shape){stores, 32, size, bits, sign});                                   \
    }                                                                                                                  \
    SB_HANDLER(long_##stores##_##size##_##bits##_##sign)                                                               \
    {                                                                                                                  \
        move(result, in_a, in_b, step, warp, (shape){stores, 64, size, bits, sign});                                   \
    }
SHAPES(DEFINE)

sb_handler *sb_vector_access(const sb_step *step)
{
    static const struct {
        shape form;
        sb_handler *short_address, *long_address;
    } rows[] = {
#define ROW(stores, size, bits, sign)                                                                                  \
    {{stores, 0, size, bits, sign},                                                                                    \
     short_##stores##_##size##_##bits##_##sign,                                                                        \
     long_##stores##_##size##_##bits##_##sign},
        SHAPES(ROW)};

    if (step->form.operation == SB_MOD_ADD)
        return addition_of(step);
    bool stores = step->form.op == SB_OP_ST;
    sb_width width = stores ? step->sources[1].width : step->result.width;
    if ((!stores && step->form.op != SB_OP_LD) || sb_polls(step) || step->space == SB_MOD_LOCAL ||
        step->space == SB_MOD_PARAM || width == SB_WIDTH_PREDICATE)
        return NULL;
    unsigned size = sb_type_bits(step->form.type) / 8, value_bits = width == SB_WIDTH_64 ? 64 : 32;
    bool is_signed = !stores && sb_kind_of(step->form.type) == SB_KIND_SIGNED && 8 * size < value_bits;
    for (size_t i = 0; i < SB_COUNT(rows); i++) {
        shape form = rows[i].form;
        if (form.stores == stores && form.size == size && form.value_bits == value_bits && form.is_signed == is_signed)
            return step->sources[0].width == SB_WIDTH_64 ? rows[i].long_address : rows[i].short_address;
    }
    return NULL;
}

#include "arrays/records.h"

#include "base/bits.h"
#include "base/hash.h"

#include <inttypes.h>

enum { LONGEST_HEADER = 256, CONVINCING = 32 };

typedef struct cursor {
    const char *bytes;
    uint64_t size, next;
    sb_framing framing;
    size_t element_size;
    // The subrecord before `next`.
    uint64_t start, length;
    bool goes_on;
} cursor;

static int64_t marker_at(const cursor *c, uint64_t offset)
{
    unsigned bits = 8 * (unsigned)c->framing.marker_size;
    uint64_t word = 0;
    memcpy(&word, c->bytes + offset, bits / 8);
    return sb_sign_extend(c->framing.is_big_endian ? __builtin_bswap64(word) >> (64 - bits) : word, bits);
}

static uint64_t length_of(int64_t marker)
{
    return marker < 0 ? -(uint64_t)marker : (uint64_t)marker;
}

// False, with the reason in the framing, if there is no whole subrecord.
static bool next_subrecord(cursor *c)
{
    uint64_t width = (uint64_t)c->framing.marker_size, left = c->size - c->next;
    c->framing.is_cut_short = left < 2 * width || length_of(marker_at(c, c->next)) > left - 2 * width;
    if (c->framing.is_cut_short)
        return false;
    int64_t before = marker_at(c, c->next);
    c->start = c->next + width;
    c->length = length_of(before);
    int64_t after = marker_at(c, c->start + c->length);
    c->framing.is_damaged = length_of(after) != c->length || (after < 0) != c->goes_on;
    c->goes_on = before < 0;
    c->next = c->start + c->length + width;
    return !c->framing.is_damaged;
}

static bool next_record(cursor *c, uint64_t *length)
{
    *length = 0;
    do {
        if (!next_subrecord(c))
            return false;
        *length += c->length;
    } while (c->goes_on);
    return true;
}

// Whether the first `count` bytes and a few more are one value over and over.
static bool is_constant(const char *bytes, uint64_t size, uint64_t count)
{
    enum { WIDEST = 8 };
    return size >= count + WIDEST && memcmp(bytes, bytes + WIDEST, count) == 0;
}

sb_framing sb_framing_of(const char *bytes, uint64_t size)
{
    static const sb_framing kinds[] = {{4, false}, {4, true}, {8, false}, {8, true}};
    sb_framing best = {0};
    for (size_t i = 0; i < SB_COUNT(kinds); i++) {
        cursor c = {bytes, size, .framing = kinds[i]}, first = c;
        // Zeros would pass for empty records, and an array of one small integer for records of that length.
        if (!next_subrecord(&first) || !first.length || is_constant(bytes, size, first.next))
            continue;
        for (uint64_t length; c.next < size && next_record(&c, &length);)
            c.framing.whole_records++;
        if (!c.framing.is_cut_short && !c.framing.is_damaged)
            return c.framing;
        // One short record proves little: small integers fall into that pattern by chance.
        if (!best.marker_size && c.framing.marker_size == 4 &&
            (c.framing.whole_records > 1 || first.length > CONVINCING))
            best = c.framing;
    }
    return best;
}

static size_t pull(void *state, void *bytes, size_t size)
{
    cursor *c = state;
    size_t done = 0;
    while (done < size && (c->length || c->next < c->size)) {
        cursor ahead = *c;
        uint64_t length;
        if (c->length) {
            size_t part = c->length < size - done ? c->length : size - done;
            memcpy((char *)bytes + done, c->bytes + c->start, part);
            done += part;
            c->start += part;
            c->length -= part;
        } else if (!c->goes_on && next_record(&ahead, &length) && length % c->element_size) {
            c->next = ahead.next;
        } else if (!next_subrecord(c)) {
            break;
        }
    }
    return done;
}

// Whether the next record is like write(unit) nx, ny: it is shorter than the one after it, and holds small integers,
// which as reals would be subnormal.
static bool holds_sizes(cursor c)
{
    enum { WORD = sizeof(int32_t), LEAST_NORMAL = 1 << 23 };
    uint64_t length, following, all = 0;
    if (!next_record(&c, &length) || length > LONGEST_HEADER || length != c.length || length % WORD)
        return false;
    cursor words = c;
    words.framing.marker_size = WORD;
    for (uint64_t offset = 0; offset < length; offset += WORD)
        all |= (uint64_t)marker_at(&words, c.start + offset);
    return all && all < LEAST_NORMAL && next_record(&c, &following) && following > length;
}

static void take_header(sb_records *records, const cursor *past, uint64_t first)
{
    records->headers++;
    for (cursor part = {past->bytes, past->size, first, past->framing};
         part.next < past->next && next_subrecord(&part);)
        records->header_hash = sb_hash(records->header_hash, part.bytes + part.start, part.length);
}

sb_records sb_open_records(sb_arena *arena, const char *name, const char *bytes, uint64_t size, sb_framing framing,
                           uint64_t skip, sb_dtype type)
{
    size_t element_size = type.size;
    cursor c = {bytes, size, .framing = framing, .element_size = element_size}, *reader = SB_NEW(arena, cursor, 1);
    uint64_t length, number = 0;
    if (skip >= framing.whole_records)
        sb_raise(SB_INVALID, "--skip leaves none of the %" PRIu64 " records of %s", framing.whole_records, name);
    for (; number < skip; number++)
        next_record(&c, &length);
    sb_records records = {.header_hash = SB_EMPTY_HASH, .stream = {pull, reader}};
    if ((type.kind == 'f' || type.kind == 'c') && element_size >= sizeof(float) && holds_sizes(c)) {
        uint64_t first = c.next;
        number += next_record(&c, &length);
        take_header(&records, &c, first);
    }
    *reader = c;
    reader->length = 0;
    for (uint64_t first = c.next; c.next < size && next_record(&c, &length); first = c.next) {
        number++;
        if (length % element_size == 0) {
            records.start = !records.count++ && length == c.length ? c.start : 0;
            records.size += length;
            continue;
        }
        if (length > LONGEST_HEADER || (c.next == size && !records.count))
            sb_raise(SB_MALFORMED,
                     "record %" PRIu64 " of %s has %" PRIu64 " bytes, which is no whole number of %zu-byte elements. "
                     "Check --dtype; if the record mixes types, write the array in a record of its own",
                     number, name, length, element_size);
        take_header(&records, &c, first);
    }
    return records;
}

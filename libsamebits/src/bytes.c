// The stored form of an accumulator, as docs/formats.md gives it.
#include "arguments.h"

#include <string.h>

enum { VERSION_AT = 4, FLAGS_AT, RESERVED_AT, NUMBER_AT = 8, VERSION = 1, ALL_FLAGS = 2 * SB_SAW_OUT_OF_RANGE - 1 };
enum { STORED_DIGITS = SB_ACCUMULATOR_DIGITS + 1, NIBBLES = SB_DIGIT_BITS / 4 };
_Static_assert(NUMBER_AT + STORED_DIGITS * NIBBLES / 2 == SB_ACCUMULATOR_BYTES, "the digits fill the bytes");

static const char magic[VERSION_AT] = {'S', 'B', 'A', 'C'};

void sb_accumulator_save(const sb_accumulator *total, unsigned char bytes[SB_ACCUMULATOR_BYTES])
{
    memset(bytes, 0, SB_ACCUMULATOR_BYTES);
    memcpy(bytes, magic, sizeof magic);
    bytes[VERSION_AT] = VERSION;
    // A -0 matters only if every term is one, so vector code and kernels do not record it among other terms.
    sb_int64 flags = total->words[SB_ACCUMULATOR_DIGITS] & ALL_FLAGS;
    flags |= sb_accumulator_out_of_range(total) ? SB_SAW_OUT_OF_RANGE : 0;
    bytes[FLAGS_AT] = (unsigned char)(flags == SB_SAW_MINUS_ZERO ? flags : flags & ~SB_SAW_MINUS_ZERO);
    sb_int64 carry = 0;
    for (int index = 0; index < STORED_DIGITS; index++) {
        sb_uint64 digit = sb_digits_next(sb_accumulator_digits(total, false), index, 1, &carry);
        for (int nibble = index * NIBBLES; digit; nibble++, digit >>= 4)
            bytes[NUMBER_AT + nibble / 2] |= (digit & 15) << nibble % 2 * 4;
    }
}

static sb_uint64 stored_digit(const unsigned char *bytes, int index)
{
    sb_uint64 digit = 0;
    for (int nibble = (index + 1) * NIBBLES - 1; nibble >= index * NIBBLES; nibble--)
        digit = digit << 4 | (bytes[NUMBER_AT + nibble / 2] >> nibble % 2 * 4 & 15);
    return digit;
}

sb_status sb_accumulator_load(sb_accumulator *total, const unsigned char *bytes, size_t size)
{
    if (size <= VERSION_AT || memcmp(bytes, magic, sizeof magic) != 0)
        return sb_refuse(SB_WRONG_VALUE, "these bytes are no saved accumulator, which begins with \"SBAC\"");
    if (bytes[VERSION_AT] != VERSION)
        return sb_refuse(SB_WRONG_VALUE,
                         "this accumulator was saved in format %d; a later samebits is needed to read it",
                         bytes[VERSION_AT]);
    if (size != SB_ACCUMULATOR_BYTES)
        return sb_refuse(SB_WRONG_VALUE, "a saved accumulator has %d bytes, not %zu", SB_ACCUMULATOR_BYTES, size);
    sb_accumulator loaded = {0};
    for (int index = 0; index < SB_ACCUMULATOR_DIGITS; index++)
        loaded.words[index] = (sb_int64)stored_digit(bytes, index);
    // The top digit is signed, and takes the rest.
    sb_int64 *top = &loaded.words[SB_ACCUMULATOR_DIGITS - 1];
    *top = (sb_int64)((sb_uint64)*top | stored_digit(bytes, SB_ACCUMULATOR_DIGITS) << SB_DIGIT_BITS);
    loaded.words[SB_ACCUMULATOR_DIGITS] = bytes[FLAGS_AT] & ALL_FLAGS;

    unsigned char again[SB_ACCUMULATOR_BYTES];
    sb_accumulator_save(&loaded, again);
    if (memcmp(again, bytes, size) != 0)
        return sb_refuse(SB_WRONG_VALUE, "this saved accumulator is damaged: it has bits set that are never used");
    *total = loaded;
    return SB_OK;
}

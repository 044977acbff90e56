#include "base/reference.h"

#include <stdio.h>
#include <string.h>
#include <zstd.h>

// Lines are short because ptxas, and so a real driver, crashes on a long file name.
enum { LARGEST_REFERENCE = 1 << 30, BYTES_A_LINE = 100, LONGEST_LINE = 256, FIRST_FILE_NUMBER = 100000 };

// A line is `//.file NUMBER "samebits-twin:BYTES"`, with each packed byte as two letters from 'a' to 'p'.
static const char comment[] = "\n//.file ", directive[] = "\n  .file ", label[] = " \"samebits-twin:";

// The parts one after another, each ended by a zero byte.
static const char *join(sb_arena *arena, sb_reference reference, sb_reference strict, size_t *size)
{
    const char *first = strict.program ? SB_FAST_PART : "", *marks[] = {first, first, SB_STRICT_PART, SB_STRICT_PART};
    const char *parts[] = {reference.program, reference.bodies, strict.program, strict.bodies};
    size_t room = 0;
    for (size_t i = 0; i < SB_COUNT(parts); i++)
        room += parts[i] ? strlen(marks[i]) + strlen(parts[i]) + 1 : 0;
    char *joined = sb_arena_alloc(arena, room, 1), *end = joined;
    for (size_t i = 0; i < SB_COUNT(parts); i++)
        if (parts[i] && *parts[i])
            end = stpcpy(stpcpy(end, marks[i]), parts[i]) + 1;
    *size = (size_t)(end - joined);
    return joined;
}

char *sb_reference_pack(sb_arena *arena, sb_reference reference, sb_reference strict)
{
    size_t size = 0;
    const char *joined = join(arena, reference, strict, &size);
    size_t room = ZSTD_compressBound(size);
    unsigned char *packed = sb_arena_alloc(arena, room, 1);
    size_t length = ZSTD_compress(packed, room, joined, size, ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(length))
        sb_raise(SB_MEMORY_EXHAUSTED, "cannot compress a reference build: %s", ZSTD_getErrorName(length));
    char *lines = sb_arena_alloc(arena, length / BYTES_A_LINE + 1, LONGEST_LINE), *out = lines;
    for (size_t i = 0; i < length; i++) {
        if (i % BYTES_A_LINE == 0)
            out += sprintf(out, "%s%s%zu%s", i ? "\"" : "", comment, FIRST_FILE_NUMBER + i / BYTES_A_LINE, label);
        *out++ = (char)('a' + (packed[i] >> 4));
        *out++ = (char)('a' + (packed[i] & 15));
    }
    stpcpy(out, "\"\n");
    return lines;
}

// The start of the first such line, or NULL.
static const char *first_line(const char *ptx, size_t length)
{
    const char *found = memmem(ptx, length, label, strlen(label));
    return found ? memrchr(ptx, '\n', (size_t)(found - ptx)) : NULL;
}

bool sb_reference_uncomment(char *ptx, size_t length)
{
    const char *first = first_line(ptx, length);
    for (char *line = first ? ptx + (first - ptx) : NULL; line;) {
        line = memmem(line, (size_t)(ptx + length - line), comment, strlen(comment));
        line = line ? mempcpy(line, directive, strlen(directive)) : NULL;
    }
    return first;
}

const char *sb_reference_unpack(sb_arena *arena, const char *ptx, size_t *length, size_t *size)
{
    const char *first = first_line(ptx, *length), *end = ptx + *length;
    if (!first)
        return NULL;
    unsigned char *packed = sb_arena_alloc(arena, (size_t)(end - first), 1);
    size_t count = 0;
    for (const char *next = first; (next = memmem(next, (size_t)(end - next), label, strlen(label)));) {
        for (next += strlen(label); end - next >= 2 && *next != '"'; next += 2)
            packed[count++] = (unsigned char)((unsigned)(next[0] - 'a') << 4 | (unsigned)(next[1] - 'a'));
    }

    unsigned long long whole = ZSTD_getFrameContentSize(packed, count);
    char *reference = whole && whole <= LARGEST_REFERENCE ? sb_arena_alloc(arena, whole, 1) : NULL;
    if (!reference || ZSTD_decompress(reference, whole, packed, count) != whole || reference[whole - 1])
        sb_raise(SB_MALFORMED, "what `samebits build` added to this module is damaged; build the program again");
    *length = (size_t)(first - ptx);
    *size = whole;
    return reference;
}

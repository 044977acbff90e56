#include "base/twin.h"

#include <string.h>
#include <zstd.h>

enum { LARGEST_TWIN = 1 << 30 };

// The packed bytes follow, each as two letters from 'a' to 'p'.
static const char opening[] = "//.file 60000 \"samebits-twin:";
static const char *const directive = opening + 2;

char *sb_twin_pack(sb_arena *arena, const char *twin, size_t size)
{
    size_t room = ZSTD_compressBound(size);
    unsigned char *packed = sb_arena_alloc(arena, room, 1);
    size_t length = ZSTD_compress(packed, room, twin, size, ZSTD_CLEVEL_DEFAULT);
    if (ZSTD_isError(length))
        sb_raise(SB_OUT_OF_MEMORY, "cannot compress a twin: %s", ZSTD_getErrorName(length));
    char *letters = sb_arena_alloc(arena, length + 1, 2);
    for (size_t i = 0; i < length; i++) {
        letters[2 * i] = (char)('a' + (packed[i] >> 4));
        letters[2 * i + 1] = (char)('a' + (packed[i] & 15));
    }
    return sb_arena_format(arena, "\n%s%s\"\n", opening, letters);
}

bool sb_twin_uncomment(char *ptx, size_t length)
{
    char *comment = memmem(ptx, length, opening, strlen(opening));
    if (comment)
        memset(comment, ' ', (size_t)(directive - opening));
    return comment;
}

const char *sb_twin_unpack(sb_arena *arena, const char *ptx, size_t *length, size_t *size)
{
    const char *line = memmem(ptx, *length, directive, strlen(directive));
    if (!line)
        return NULL;
    const char *letters = line + strlen(directive);
    const char *end = memchr(letters, '"', (size_t)(ptx + *length - letters));
    size_t count = end ? (size_t)(end - letters) / 2 : 0;
    unsigned char *packed = sb_arena_alloc(arena, count + 1, 1);
    for (size_t i = 0; i < count; i++)
        packed[i] = (unsigned char)((unsigned)(letters[2 * i] - 'a') << 4 | (unsigned)(letters[2 * i + 1] - 'a'));

    unsigned long long whole = ZSTD_getFrameContentSize(packed, count);
    char *twin = whole && whole <= LARGEST_TWIN ? sb_arena_alloc(arena, whole, 1) : NULL;
    if (!twin || ZSTD_decompress(twin, whole, packed, count) != whole || twin[whole - 1])
        sb_raise(SB_MALFORMED, "what `samebits build` added to this module is damaged; build the program again");
    *length = (size_t)(line - ptx);
    *size = whole;
    return twin;
}

#include "frontend/binary/fatbin.h"

#include "frontend/binary/register_limit.h"

#include <lz4.h>
#include <string.h>
#include <zstd.h>

typedef struct header {
    uint32_t magic;
    uint16_t version, size;
    uint64_t content_size;
} header;

typedef struct entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t packed_size, options_offset;
    uint16_t minor, major;
    uint32_t architecture, name_offset, name_size;
    uint64_t flags, reserved, unpacked_size;
} entry;

static const uint32_t magic = 0xba55ed50;
enum { KIND_PTX = 1, KIND_LTO = 8 };
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000 };
enum { MOST_PTX_BYTES = 1 << 30 };

bool sb_is_fatbin(sb_bytes bytes)
{
    return bytes.size >= sizeof magic && memcmp(bytes.data, &magic, sizeof magic) == 0;
}

size_t sb_fatbin_claimed_size(const void *bytes)
{
    header head;
    memcpy(&head, bytes, sizeof head);
    return head.size + head.content_size;
}

static _Noreturn void damaged(const char *what)
{
    sb_raise(SB_MALFORMED, "The program's embedded GPU code is damaged: %s. Rebuild it.", what);
}

// Cuts `size` bytes off the front.
static sb_bytes take(sb_bytes *rest, uint64_t size)
{
    if (size > rest->size)
        damaged("a part runs past the end");
    sb_bytes front = {rest->data, size};
    rest->data += size;
    rest->size -= size;
    return front;
}

static sb_bytes unpack(sb_arena *arena, const entry *chosen, sb_bytes payload)
{
    if (!(chosen->flags & (FLAG_LZ4 | FLAG_ZSTD))) {
        size_t length = strnlen(payload.data, payload.size);
        return (sb_bytes){sb_arena_text(arena, payload.data, length), length};
    }

    // Text compresses about tenfold. The bound stops a few bytes from claiming all of memory.
    sb_bytes packed = take(&payload, chosen->packed_size);
    size_t size = chosen->unpacked_size;
    if (size > MOST_PTX_BYTES || packed.size > MOST_PTX_BYTES || size / 4096 > packed.size)
        damaged("its PTX claims an impossible size");
    char *text = SB_NEW(arena, char, size + 1);
    bool whole = chosen->flags & FLAG_ZSTD
                     ? ZSTD_decompress(text, size, packed.data, packed.size) == size
                     : LZ4_decompress_safe(packed.data, text, (int)packed.size, (int)size) == (int)size;
    if (!whole)
        damaged("its PTX does not decompress");
    return (sb_bytes){text, strlen(text)};
}

// An entry's header may go on to give the place and size of the options for ptxas.
static unsigned register_limit(sb_arena *arena, const entry *chosen, const char *head)
{
    uint32_t text[2];
    if (!chosen->options_offset || chosen->options_offset > chosen->header_size - sizeof text)
        return 0;
    memcpy(text, head + chosen->options_offset, sizeof text);
    if ((uint64_t)text[0] + text[1] > chosen->header_size)
        return 0;
    return sb_register_limit_in(sb_arena_text(arena, head + text[0], text[1]));
}

static bool suits_better(uint32_t candidate, uint32_t best, uint32_t gpu)
{
    if (candidate <= gpu)
        return best > gpu || candidate > best;
    return candidate < best;
}

sb_fatbin sb_fatbin_read(sb_arena *arena, sb_bytes bytes, int gpu)
{
    header head;
    if (!sb_is_fatbin(bytes) || bytes.size < sizeof head)
        damaged("it has no header");
    memcpy(&head, bytes.data, sizeof head);
    if (head.size < sizeof head)
        damaged("its header is too short");
    take(&bytes, head.size);
    sb_bytes rest = take(&bytes, head.content_size);

    sb_fatbin fatbin = {.size = head.size + head.content_size};
    entry best = {0};
    sb_bytes best_payload = {0};
    while (rest.size) {
        entry next;
        memcpy(&next, take(&rest, sizeof next).data, sizeof next);
        if (next.header_size < sizeof next)
            damaged("an entry's header is too short");
        take(&rest, next.header_size - sizeof next);
        sb_bytes payload = take(&rest, next.padded_size);
        fatbin.has_lto |= next.kind == KIND_LTO;
        if (next.kind == KIND_PTX &&
            (!best_payload.data || suits_better(next.architecture, best.architecture, (uint32_t)gpu))) {
            best = next;
            best_payload = payload;
        }
    }
    if (best_payload.data) {
        fatbin.ptx = unpack(arena, &best, best_payload);
        fatbin.most_registers = register_limit(arena, &best, best_payload.data - best.header_size);
    }
    fatbin.is_too_new = best.architecture > (uint32_t)gpu;
    return fatbin;
}

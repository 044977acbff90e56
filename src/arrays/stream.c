#include "arrays/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK = 1 << 18 };

typedef struct file_part {
    int descriptor;
    uint64_t offset, left;
    const char *damaged;
    z_stream z;
    Bytef *input;
    bool has_ended; // the compressed data so far is complete
} file_part;

static size_t pull_plain(void *state, void *bytes, size_t size)
{
    file_part *in = state;
    size = MIN(size, in->left);
    if (pread(in->descriptor, bytes, size, (off_t)in->offset) != (ssize_t)size)
        sb_raise(SB_MALFORMED, "%s", in->damaged);
    in->offset += size;
    in->left -= size;
    return size;
}

// A gzip file may be several, end to end. zlib's gzread would pass over damage between them in silence.
static size_t pull_inflated(void *state, void *bytes, size_t size)
{
    file_part *in = state;
    in->z.next_out = bytes;
    in->z.avail_out = (uInt)size;
    while (in->z.avail_out && (in->z.avail_in || in->left || !in->has_ended)) {
        if (!in->z.avail_in) {
            in->z.next_in = in->input;
            in->z.avail_in = (uInt)pull_plain(in, in->input, CHUNK);
        }
        int status = inflate(&in->z, Z_NO_FLUSH);
        in->has_ended = status == Z_STREAM_END;
        if ((in->has_ended ? inflateReset(&in->z) : status) != Z_OK)
            sb_raise(SB_MALFORMED, "%s", in->damaged);
    }
    return size - in->z.avail_out;
}

static void *allocate(void *arena, unsigned count, unsigned size)
{
    return sb_arena_alloc(arena, count, size);
}

static void leave_to_arena(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

sb_stream sb_stream_from(sb_arena *arena, int descriptor, uint64_t offset, uint64_t size, sb_compression compression,
                         const char *damaged)
{
    enum { WITH_GZIP_HEADER = 16 };
    file_part *in = SB_NEW(arena, file_part, 1);
    *in =
        (file_part){descriptor, offset, size, damaged, {.zalloc = allocate, .zfree = leave_to_arena, .opaque = arena}};
    if (!compression)
        return (sb_stream){pull_plain, in};
    in->input = sb_arena_alloc(arena, MIN(size, CHUNK), 1);
    if (inflateInit2(&in->z, compression == SB_GZIP ? MAX_WBITS + WITH_GZIP_HEADER : -MAX_WBITS) != Z_OK)
        sb_need(NULL);
    return (sb_stream){pull_inflated, in};
}

static const char *folder(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/tmp";
}

static _Noreturn void give_up(const char *name)
{
    sb_raise(SB_INVALID, "cannot keep a copy of %s in %s: %s. Set TMPDIR to a folder with room", name, folder(),
             strerror(errno));
}

int sb_nameless_file(sb_arena *arena, const char *name)
{
    char *path = sb_arena_format(arena, "%s/samebits-XXXXXX", folder());
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        give_up(name);
    unlink(path);
    return descriptor;
}

void sb_spool(sb_arena *arena, sb_stream stream, const char *name, int *descriptor)
{
    char *chunk = sb_arena_alloc(arena, CHUNK, 1);
    *descriptor = sb_nameless_file(arena, name);
    for (size_t size; (size = stream.pull(stream.state, chunk, CHUNK));) {
        for (size_t done = 0; done < size;) {
            ssize_t written = write(*descriptor, chunk + done, size - done);
            if (written < 0)
                give_up(name);
            done += (size_t)written;
        }
    }
}

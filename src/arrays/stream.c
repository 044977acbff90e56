#include "arrays/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    enum { CHUNK = 1 << 18 };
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

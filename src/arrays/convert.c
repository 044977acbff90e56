// Other formats are read by their own Python libraries, in a child process that a damaged file can safely crash.
#include "arrays/file.h"

#include "base/system.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { UNREADABLE = 3, LACKS_LIBRARY = 4, SIGNALLED = 128 }; // see python/samebits/formats/convert.py

// It replaces the working folder on Python's path, so that no file of the user's is imported.
static const char program[] = "import sys; sys.path[:1] = [sys.argv.pop(1)]; import formats.convert as c; c.main()";

static const char *handed_down(sb_arena *arena, int descriptor)
{
    fcntl(descriptor, F_SETFD, 0);
    return sb_arena_format(arena, "/proc/self/fd/%d", descriptor);
}

void sb_convert(sb_arena *arena, const char *name, const sb_signature *signature, int input, int output)
{
    const char *bin = sb_folder_of(arena, sb_real_path(arena, "/proc/self/exe")), *active = getenv("VIRTUAL_ENV");
    // The libraries are installed with samebits, but PyTorch is wherever the user has it.
    const char *pythons[] = {sb_arena_format(arena, "%s/python3", bin),
                             active ? sb_arena_format(arena, "%s/bin/python3", active) : NULL,
                             sb_find_on_path(arena, "python3")};
    const char *said = "put python3 on PATH";
    int status = LACKS_LIBRARY;
    for (size_t i = 0; i < SB_COUNT(pythons) && status == LACKS_LIBRARY; i++) {
        if (!pythons[i] || access(pythons[i], X_OK))
            continue;
        status = sb_execute(
            (const char *[]){pythons[i], "-B", "-c", program, sb_arena_format(arena, "%s/../lib/samebits/readers", bin),
                             signature->reader, handed_down(arena, input), handed_down(arena, output), NULL},
            "/dev/null");
        if (status == UNREADABLE || status == LACKS_LIBRARY)
            said = sb_read(arena, handed_down(arena, output), &(size_t){0});
    }
    if (status == LACKS_LIBRARY)
        sb_raise(SB_UNSUPPORTED, "%s is %s, and no library that can read it is installed. To get one: %s", name,
                 signature->what, said);
    if (status == UNREADABLE || status > SIGNALLED)
        sb_raise(SB_MALFORMED, "cannot read %s, %s: %s. See that it is not cut short (truncated) or damaged", name,
                 signature->what, status == UNREADABLE ? said : "its library crashed or ran out of memory");
    if (status)
        sb_raise(SB_INVALID,
                 "cannot read %s, %s: Python ended with status %d. See that it is version 3.10 or later, and that "
                 "TMPDIR has room",
                 name, signature->what, status);
}

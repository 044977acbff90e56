// Reads PTX into the IR and prints it again: reprint_ptx IN OUT. The two may be one file.
#include "base/files.h"
#include "ptx/ptx.h"

#include <stdio.h>

static void reprint(void *context)
{
    char **paths = context;
    static sb_arena arena;
    size_t length = 0;
    const char *text = sb_read(&arena, paths[0], &length);
    text = sb_ptx_print(&arena, sb_ptx_parse(&arena, text, length));
    sb_write(paths[1], "w", text, strlen(text));
}

int main(int count, char **arguments)
{
    sb_error error = {SB_INVALID, "usage: reprint_ptx IN OUT"};
    if (count == 3 && !sb_protect(reprint, arguments + 1, &error))
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}

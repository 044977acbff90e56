// Any bytes are either refused, or give terminated text and a size that lies within them.
#include "fuzz.h"

#include "frontend/binary/fatbin.h"

#include <stdlib.h>

typedef struct trial {
    sb_arena arena;
    sb_bytes bytes;
} trial;

static void read_container(void *context)
{
    trial *input = context;
    sb_fatbin found = sb_fatbin_read(&input->arena, input->bytes, 90);
    if (found.size > input->bytes.size || (found.ptx.data && found.ptx.data[found.ptx.size]))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    trial input = {.bytes = {(const char *)data, size}};
    sb_protect(read_container, &input, NULL);
    sb_arena_free(&input.arena);
    return 0;
}

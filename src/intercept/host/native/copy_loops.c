#include "intercept/host/native/copy_loops.h"

#include "intercept/host/native/buffers.h"
#include "intercept/host/native/machine.h"

#include <stdlib.h>

enum { MOST_LOOPS = 8, WORD = 4, LONGEST_BORDER = 64 * WORD };

typedef struct loop {
    uint64_t start;  // where the buffer's first byte would go
    uint64_t offset; // of a word that was seen to be copied
    uint32_t buffer;
} loop;

static loop loops[MOST_LOOPS];
static unsigned count;

void sb_note_copy_loop(uint64_t to, sb_tag tag)
{
    const sb_buffer *source = sb_buffer_numbered(tag.buffer);
    if (!source || !source->hashes || tag.origin - source->start >= source->size)
        return;
    uint64_t offset = tag.origin - source->start;
    for (unsigned i = 0; i < count; i++)
        if (loops[i].start == to - offset)
            return;
    if (count < MOST_LOOPS)
        loops[count++] = (loop){to - offset, offset / WORD * WORD, tag.buffer};
}

// The offset of the farthest word in this direction that is the source's. A loop may skip the borders of a grid.
static uint64_t farthest_copied(const sb_buffer *source, const uint8_t *copy, uint64_t from, int64_t step)
{
    uint64_t last = from;
    for (uint64_t at = from; at < source->size && (step > 0 ? at - last : last - at) <= LONGEST_BORDER;
         at += (uint64_t)step)
        last = sb_buffer_had(source, at, copy + at) ? at : last;
    return last;
}

void sb_end_copy_loops(void)
{
    while (count) {
        loop ended = loops[--count];
        const sb_buffer *source = sb_buffer_numbered(ended.buffer);
        uint8_t *copy = source ? sb_read_safely(ended.start, source->size) : NULL;
        if (!copy)
            continue;
        uint64_t first = farthest_copied(source, copy, ended.offset, -WORD);
        uint64_t end = farthest_copied(source, copy, ended.offset, WORD) + WORD;
        free(copy);
        if (end - first > LONGEST_BORDER)
            sb_add_buffer(ended.start + first, (end < source->size ? end : source->size) - first,
                          source->is_unchanged ? SB_FROM_INPUT : SB_FROM_GPU, true);
    }
}

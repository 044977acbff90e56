// The states of an allocation's bytes, which contents.c and managed.c both change.
#include "analysis/faults/unwritten/contents.h"

#include <stdlib.h>

sb_state *sb_content_states(sb_content *content)
{
    if (content->states)
        return content->states;
    content->states = sb_need(calloc(content->size + sizeof(uint64_t), 1));
    if (!content->undefined)
        memset(content->states, SB_STATE_WRITTEN, content->size);
    return content->states;
}

void sb_content_tidy(sb_content *content)
{
    if (content->undefined)
        return;
    free(content->states);
    content->states = NULL;
}

size_t sb_count_undefined(const sb_state *states, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += states[i] != SB_STATE_WRITTEN;
    return count;
}

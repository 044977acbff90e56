#include "analysis/faults/unread_index.h"

#include "analysis/common/naming.h"

sb_odd_index sb_find_unread_index(const sb_launch *launch, const sb_indexing *indexing, unsigned axis, unsigned unread)
{
    const sb_instruction *thread = indexing->reads_thread[axis], *block = indexing->reads_block[axis];
    bool ignores_threads = sb_along(launch->block, unread) > 1 && !indexing->reads_thread[unread];
    bool ignores_blocks = sb_along(launch->grid, unread) > 1 && !indexing->reads_block[unread];
    if (!ignores_threads && !ignores_blocks)
        return (sb_odd_index){0};
    sb_odd_index found = {(ignores_threads ? thread : block) ?: thread ?: block};
    SB_FORMAT(found.message, "this index leaves out %s.%c, so the launch's %s in %c all do the same work",
              ignores_threads ? "threadIdx" : "blockIdx", "xyz"[unread], ignores_threads ? "threads" : "blocks",
              "xyz"[unread]);
    return found;
}

sb_odd_index sb_find_partial_index(sb_arena *arena, const sb_launch *launch)
{
    sb_indexing indexing = sb_flow_indexing(arena, launch);
    sb_odd_index found = {0};
    for (unsigned axis = 0; axis < 3 && !found.instruction; axis++)
        if (indexing.reads_size[axis])
            found = sb_find_unread_index(launch, &indexing, axis, axis);
    return found;
}

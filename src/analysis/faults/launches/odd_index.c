#include "analysis/faults/launches/odd_index.h"

enum {
    BLOCKS = 2, // that are compared
    SHARE = 4,  // an index is odd if it fails one thread in this many
};

typedef struct census {
    uint32_t working, underrunning, duplicates;
    uint64_t *traces; // of the working threads
} census;

// Threads that only read may do so at the same addresses on purpose: the lanes of a warp that share a row, or blocks
// that slide a window and each store a result of their own.
static void count_block(census *counts, const sb_probe *probe, bool stores_more)
{
    uint32_t earlier_blocks = counts->working;
    for (const sb_probed_thread *thread = probe->threads; thread < probe->threads + probe->thread_count; thread++) {
        if (!thread->passes)
            continue;
        uint32_t rivals = thread->writes ? counts->working : stores_more ? 0 : earlier_blocks, at = 0;
        while (at < rivals && counts->traces[at] != thread->trace)
            at++;
        counts->duplicates += at < rivals && !thread->invalid_accesses;
        counts->underrunning += thread->underruns;
        counts->traces[counts->working++] = thread->trace;
    }
}

sb_odd_index sb_find_odd_index(sb_probe *probe, const sb_indexing *indexing, unsigned axis, sb_dimensions first_block,
                               bool stores_more)
{
    sb_odd_index found = {0};
    for (unsigned unread = 0; unread < 3 && !found.instruction; unread++)
        found = sb_find_unread_index(&probe->launch, indexing, axis, unread);
    if (found.instruction)
        return found;
    if (indexing->mixes_axes[axis])
        return (sb_odd_index){indexing->reads_block[axis],
                              "this index scales blockIdx by the block's size along another axis"};
    census counts = {.traces = SB_NEW(&probe->checker->arena, uint64_t, (size_t)BLOCKS * probe->thread_count)};
    for (uint32_t i = 0; i < BLOCKS && i < sb_along(probe->launch.grid, axis); i++) {
        *(axis == 0 ? &first_block.x : axis == 1 ? &first_block.y : &first_block.z) = i;
        sb_probe_run(probe, first_block, (sb_dimensions){0});
        count_block(&counts, probe, stores_more);
    }
    uint32_t failed = counts.underrunning + counts.duplicates;
    if (!failed || SHARE * failed < counts.working)
        return found;
    found.instruction = indexing->reads_block[axis] ?: indexing->reads_thread[axis];
    SB_FORMAT(found.message, "this index %s, and leaves some of the work undone",
              counts.underrunning > counts.duplicates ? "is negative for many threads"
                                                      : "gives different threads the same element");
    return found;
}

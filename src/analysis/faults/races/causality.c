#include "analysis/faults/races/causality.h"

#include "base/hash.h"

enum {
    FIRST_ALLOWANCE = 1 << 27,
    ALLOWANCE_FOR_A_SEARCH = 32,
    CACHE_BITS = 10,
    MAP_ENTRY_BYTES = 112,
    LATELY = 4, // joins
};

struct sb_fence {
    uint64_t block;
    uint32_t time, serial; // fences are numbered across the launch
    sb_horizon horizon;
};

// A release has a fence, a link of a sequence has that sequence, and a join has neither.
struct sb_node {
    sb_node *older, *newer;
    const sb_fence *fence;
    sb_sequence *sequence;
    sb_node *older_of_block; // the link that its block added before this one
    uint64_t search;         // the last to visit it
    uint32_t newest;         // the highest serial in the set
    uint32_t owner;          // guides searches: the block whose releases lie on top, plus 1; or 0
    union {
        sb_lanes lanes;
        uint32_t position; // in the sequence
    };
};

struct sb_sequence {
    sb_node *head; // of the links that reach the device
    uint64_t search;
};

// One block's part in a sequence.
typedef struct share {
    sb_node *near, *last_link;
} share;

typedef struct share_key {
    const sb_sequence *sequence;
    uint64_t block;
} share_key;

typedef SB_LIST(const sb_fence *) history; // a block's, in order of time

// A release that an earlier search found in a set.
typedef struct sb_witness {
    const sb_node *set, *release;
} witness;

typedef struct sb_lead {
    sb_node *node;
    const sb_node *root;
} lead;

void *sb_causality_alloc(sb_causality *graph, size_t size)
{
    graph->bytes += size;
    return sb_arena_alloc(graph->arena, 1, size);
}

sb_causality *sb_causality_new(sb_arena *arena)
{
    sb_causality *graph = SB_NEW(arena, sb_causality, 1);
    *graph = (sb_causality){.arena = arena,
                            .allowance = FIRST_ALLOWANCE,
                            .joins = SB_NEW(arena, sb_node *, 1 << CACHE_BITS),
                            .witnesses = SB_NEW(arena, witness, 1 << CACHE_BITS)};
    return graph;
}

static size_t cache_index(const void *pointer, uint64_t number)
{
    return ((uintptr_t)pointer * SB_GOLDEN_RATIO + number) * SB_GOLDEN_RATIO >> (64 - CACHE_BITS);
}

static uint32_t owner_of(uint64_t block)
{
    return (uint32_t)block + 1;
}

static sb_node *add_node(sb_causality *graph, sb_node node)
{
    if (node.older && node.older->newest > node.newest)
        node.newest = node.older->newest;
    if (node.newer && node.newer->newest > node.newest)
        node.newest = node.newer->newest;
    sb_node *added = sb_causality_alloc(graph, sizeof node);
    *added = node;
    return added;
}

const sb_fence *sb_add_fence(sb_causality *graph, uint64_t block, uint32_t time, sb_horizon horizon)
{
    sb_fence *fence = sb_causality_alloc(graph, sizeof *fence);
    *fence = (sb_fence){block, time, ++graph->fence_count, horizon};
    history *fences = SB_RECORD(graph->arena, &graph->histories, block, history);
    SB_PUSH(graph->arena, *fences, fence);
    return fence;
}

sb_node *sb_release(sb_causality *graph, const sb_fence *fence, sb_lanes lanes, sb_node *acquired, sb_node *earlier)
{
    return add_node(graph, (sb_node){earlier, acquired, fence, .newest = fence->serial, .owner = owner_of(fence->block),
                                     .lanes = lanes});
}

static bool holds(const sb_node *set, const sb_node *part, unsigned depth)
{
    return set == part || (set && depth && (holds(set->newer, part, depth - 1) || holds(set->older, part, depth - 1)));
}

// Lanes and spinning threads join the same sets again and again, and share the result.
sb_node *sb_join(sb_causality *graph, sb_node *a, sb_node *b)
{
    if (!b || holds(a, b, 1))
        return a;
    if (!a || holds(b, a, 1))
        return b;
    sb_node **cached = &graph->joins[cache_index(a, (uintptr_t)b)];
    if (!*cached || (*cached)->older != a || (*cached)->newer != b)
        *cached = add_node(graph, (sb_node){a, b, .owner = a->owner == b->owner ? a->owner : 0});
    return *cached;
}

sb_sequence *sb_sequence_new(sb_causality *graph)
{
    graph->bytes += MAP_ENTRY_BYTES; // its flag's
    return sb_causality_alloc(graph, sizeof(sb_sequence));
}

void sb_publish(sb_causality *graph, sb_sequence *sequence, uint64_t block, sb_node *const released[SB_REACHES])
{
    share_key key = {sequence, block};
    share *own = SB_RECORD(graph->arena, &graph->shares, key, share);
    graph->bytes += own->near ? 0 : MAP_ENTRY_BYTES;
    own->near = sb_join(graph, own->near, released[SB_NEAR]);
    if (!released[SB_FAR] || (own->last_link && own->last_link->newer == released[SB_FAR]))
        return;
    own->last_link = sequence->head = add_node(
        graph, (sb_node){sequence->head, released[SB_FAR], .sequence = sequence, .older_of_block = own->last_link,
                         .owner = owner_of(block), .position = sequence->head ? sequence->head->position + 1 : 0});
}

static const share *share_of(const sb_causality *graph, const sb_sequence *sequence, uint64_t block)
{
    static const share none;
    share_key key = {sequence, block};
    const share *found = SB_FIND(&graph->shares, key, share);
    return found ? found : &none;
}

void sb_observe(const sb_causality *graph, const sb_sequence *sequence, uint64_t block, sb_node *seen[SB_REACHES])
{
    seen[SB_NEAR] = share_of(graph, sequence, block)->near;
    seen[SB_FAR] = sequence->head;
}

bool sb_is_up_to_date(const sb_node *known, const sb_sequence *sequence)
{
    return sequence->head && holds(known, sequence->head, LATELY);
}

typedef struct search {
    sb_causality *graph;
    sb_moment access;
    uint32_t oldest; // the serial of the first fence that could cover it
} search;

// The serial of the block's first fence after the access, or 0.
static uint32_t first_fence_after(const sb_causality *graph, sb_moment access)
{
    const history *fences = SB_FIND(&graph->histories, access.block, history);
    if (!fences)
        return 0;
    uint32_t first = 0;
    for (uint32_t end = fences->count; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        if (fences->items[middle]->time > access.time)
            end = middle;
        else
            first = middle + 1;
    }
    return first < fences->count ? fences->items[first]->serial : 0;
}

static bool covers(const sb_node *release, sb_moment access)
{
    const sb_fence *fence = release->fence;
    if (!fence || fence->block != access.block || fence->time <= access.time)
        return false;
    return (access.thread / SB_LANES == fence->horizon.warp && release->lanes >> access.thread % SB_LANES & 1) ||
           sb_is_behind(&fence->horizon, release->lanes, access.thread, access.time);
}

static witness *witness_for(const search *now, const sb_node *set)
{
    return &now->graph->witnesses[cache_index(set, now->access.block * SB_LANES + now->access.thread / SB_LANES)];
}

// The releases of the access's own block are searched first, depth first; the others breadth first.
static void add_lead(const search *now, sb_node *node, const sb_node *root)
{
    sb_causality *graph = now->graph;
    if (!node || node->newest < now->oldest || node->search == graph->search_count)
        return;
    node->search = graph->search_count;
    if (node->owner == owner_of(now->access.block))
        SB_PUSH(graph->arena, graph->urgent, (lead){node, root});
    else
        SB_PUSH(graph->arena, graph->queue, (lead){node, root});
}

// Skips along a sequence to the last link that the access's block added.
static sb_node *skip_to_block(const search *now, const sb_node *link)
{
    sb_causality *graph = now->graph;
    if (link->owner == owner_of(now->access.block))
        return link->older_of_block;
    if (link->sequence->search == graph->search_count)
        return NULL;
    link->sequence->search = graph->search_count;
    sb_node *found = share_of(graph, link->sequence, now->access.block)->last_link;
    for (; found && found->position > link->position; found = found->older_of_block)
        graph->allowance--;
    return found;
}

bool sb_is_released(sb_causality *graph, sb_node *const *known, unsigned count, sb_moment access)
{
    search now = {graph, access, first_fence_after(graph, access)};
    if (!now.oldest)
        return false;
    graph->allowance += ALLOWANCE_FOR_A_SEARCH;
    graph->search_count++;
    graph->urgent.count = graph->queue.count = 0;
    for (unsigned i = 0; i < count; i++)
        add_lead(&now, known[i], known[i]);
    for (uint32_t next = 0; graph->urgent.count || next < graph->queue.count; graph->allowance--) {
        if (graph->allowance <= 0)
            return graph->gave_up = true;
        lead at = graph->urgent.count ? graph->urgent.items[--graph->urgent.count] : graph->queue.items[next++];
        const witness *cached = witness_for(&now, at.node);
        const sb_node *release = cached->set == at.node && covers(cached->release, access) ? cached->release : at.node;
        if (covers(release, access)) {
            *witness_for(&now, at.root) = (witness){at.root, release};
            return true;
        }
        add_lead(&now, at.node->older, at.root);
        if (at.node->sequence)
            add_lead(&now, skip_to_block(&now, at.node), at.root);
        add_lead(&now, at.node->newer, at.root);
    }
    return false;
}

// Orders basic blocks so that the lowest-numbered one is always the right one to run next: each comes before its
// successors, a loop is contiguous and precedes its exits, and callees come before callers.
#include "engine/draft.h"

#include <string.h>

#define UNPLACED UINT32_MAX

typedef SB_LIST(uint32_t) numbers;

typedef struct node {
    numbers predecessors;
    uint32_t visit, next_edge; // of the depth-first walk
    uint32_t rank;             // in the function's order
    uint32_t loop;             // the header whose loop was last found to hold it, plus 1
} node;

typedef struct layout {
    sb_draft *draft;
    node *nodes;
    uint32_t visit;
    numbers order, pending;
} layout;

// Edge number `index` that stays within the function, or NULL past the last.
static uint32_t *edge(sb_draft_block *from, uint32_t index)
{
    sb_basic_block *basic_block = &from->basic_block;
    if (from->returns || basic_block->ending == SB_ENDING_EXIT || basic_block->ending == SB_ENDING_FAILURE)
        return NULL;
    if (index == 0)
        return &basic_block->next;
    if (basic_block->ending == SB_ENDING_BRANCH)
        return index == 1 ? &basic_block->taken : NULL;
    return index <= basic_block->cases.count ? &basic_block->cases.items[index - 1].target : NULL;
}

static bool only_jumps(const sb_draft_block *basic_block)
{
    return basic_block->steps.count == 1 && basic_block->basic_block.ending == SB_ENDING_JUMP && !basic_block->calls;
}

static void skip_empty_basic_blocks(sb_draft *draft)
{
    enum { MOST_HOPS = 16 }; // an empty infinite loop is an endless chain of jumps
    SB_EACH (basic_block, draft->basic_blocks) {
        uint32_t *target;
        for (uint32_t i = 0; (target = edge(*basic_block, i)); i++)
            for (int hops = 0; hops < MOST_HOPS && only_jumps(draft->basic_blocks.items[*target]); hops++)
                *target = draft->basic_blocks.items[*target]->basic_block.next;
    }
}

static void enter(layout *plan, uint32_t basic_block)
{
    plan->nodes[basic_block] = (node){.visit = plan->visit};
    SB_PUSH(plan->draft->arena, plan->pending, basic_block);
}

// Reverse postorder, with each basic block's predecessors.
static void walk(layout *plan, uint32_t entry)
{
    sb_arena *arena = plan->draft->arena;
    plan->visit++;
    plan->order.count = 0;
    enter(plan, entry);
    while (plan->pending.count) {
        uint32_t at = plan->pending.items[plan->pending.count - 1];
        const uint32_t *target = edge(plan->draft->basic_blocks.items[at], plan->nodes[at].next_edge++);
        if (!target) {
            plan->pending.count--;
            SB_PUSH(arena, plan->order, at);
            continue;
        }
        if (plan->nodes[*target].visit != plan->visit)
            enter(plan, *target);
        SB_PUSH(arena, plan->nodes[*target].predecessors, at);
    }
    uint32_t *order = plan->order.items;
    for (uint32_t low = 0, high = plan->order.count; low + 1 < high; low++, high--) {
        uint32_t swapped = order[low];
        order[low] = order[high - 1];
        order[high - 1] = swapped;
    }
    for (uint32_t i = 0; i < plan->order.count; i++)
        plan->nodes[order[i]].rank = i;
}

// A single latch makes lanes that `continue` wait for the rest before the next iteration.
static void join_back_edges(layout *plan, uint32_t header)
{
    sb_draft *draft = plan->draft;
    const node *head = &plan->nodes[header];
    uint32_t count = 0;
    SB_EACH (from, head->predecessors)
        count += plan->nodes[*from].rank >= head->rank;
    if (count < 2)
        return;
    uint32_t latch = sb_add_basic_block(draft), *target;
    const sb_step *first = draft->basic_blocks.items[header]->steps.items;
    draft->basic_blocks.items[latch]->basic_block.next = header;
    SB_PUSH(draft->arena, draft->basic_blocks.items[latch]->steps,
            (sb_step){.form.op = SB_OP_BRA, .instruction = first->instruction, .function = first->function});
    SB_EACH (from, head->predecessors)
        for (uint32_t i = 0;
             plan->nodes[*from].rank >= head->rank && (target = edge(draft->basic_blocks.items[*from], i)); i++)
            if (*target == header)
                *target = latch;
}

// Moves the basic blocks that lie between the loop's own to after it. None of them leads back into the loop, so the
// order stays topological.
static void gather_loop(layout *plan, uint32_t header)
{
    sb_arena *arena = plan->draft->arena;
    uint32_t first = plan->nodes[header].rank, last = first;
    plan->nodes[header].loop = header + 1;
    SB_PUSH(arena, plan->pending, header);
    while (plan->pending.count) {
        const node *member = &plan->nodes[plan->pending.items[--plan->pending.count]];
        last = member->rank > last ? member->rank : last;
        SB_EACH (from, member->predecessors)
            if (plan->nodes[*from].rank > first && plan->nodes[*from].loop != header + 1) {
                plan->nodes[*from].loop = header + 1;
                SB_PUSH(arena, plan->pending, *from);
            }
    }
    uint32_t *order = plan->order.items, kept = first;
    for (uint32_t i = first; i <= last; i++) {
        if (plan->nodes[order[i]].loop == header + 1)
            order[kept++] = order[i];
        else
            SB_PUSH(arena, plan->pending, order[i]);
    }
    memcpy(order + kept, plan->pending.items, plan->pending.count * sizeof *order);
    plan->pending.count = 0;
    for (uint32_t i = first; i <= last; i++)
        plan->nodes[order[i]].rank = i;
}

static void lay_out_routine(layout *plan, const sb_routine *routine)
{
    sb_draft *draft = plan->draft;
    walk(plan, routine->entry);
    SB_EACH (basic_block, plan->order)
        join_back_edges(plan, *basic_block);
    walk(plan, routine->entry);
    for (uint32_t i = 0; i < plan->order.count; i++)
        gather_loop(plan, plan->order.items[i]);
    SB_EACH (number, plan->order) {
        sb_draft_block *basic_block = draft->basic_blocks.items[*number];
        basic_block->position = draft->order.count;
        SB_PUSH(draft->arena, draft->order, basic_block);
    }
}

static uint32_t position_of(const sb_draft *draft, uint32_t basic_block)
{
    return draft->basic_blocks.items[basic_block]->position;
}

void sb_lay_out(sb_draft *draft)
{
    skip_empty_basic_blocks(draft);
    layout plan = {draft, SB_NEW(draft->arena, node, 2 * (size_t)draft->basic_blocks.count)}; // room for the latches
    SB_EACH (basic_block, draft->basic_blocks)
        (*basic_block)->position = UNPLACED;
    SB_EACH (routine, draft->routines)
        lay_out_routine(&plan, *routine);

    SB_EACH (placed, draft->order) {
        sb_basic_block *basic_block = &(*placed)->basic_block;
        basic_block->next = position_of(draft, (*placed)->calls ? basic_block->taken : basic_block->next);
        basic_block->taken = position_of(draft, basic_block->taken);
        SB_EACH (option, basic_block->cases)
            option->target = position_of(draft, option->target);
    }
    draft->code->entry = position_of(draft, draft->routines.items[draft->routines.count - 1]->entry);
}

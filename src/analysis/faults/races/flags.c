#include "analysis/faults/races/flags.h"

#include "analysis/faults/races/roles.h"
#include "base/bits.h"

typedef struct flag_key {
    uint64_t memory; // an allocation's serial, or the complement of a block's number
    uint64_t offset, size;
} flag_key;

typedef struct flag {
    sb_sequence *sequence;
    uint64_t writer;             // its block and thread
    sb_node *filled[SB_REACHES]; // of a barrier: what it held when it last filled
} flag;

// One strong access, and its warp.
typedef struct visit {
    sb_flags *flags;
    const sb_access *access;
    sb_agents *agents;
    const sb_warp *warp;
    uint64_t memory;
    sb_reach widest;
    // A grid's barrier and an mbarrier are counters whose top bit flips as they fill. A waiter acquires only what
    // was released up to the flip, and not what a faster thread has since released in the next phase.
    bool is_barrier;
} visit;

// What lanes publish by a write: their fences, and if the write itself releases, all that came before it.
static sb_agent released_by(const visit *event, sb_lanes lanes, const sb_fence *fence)
{
    sb_causality *graph = event->flags->graph;
    sb_agent writers = event->agents->all;
    sb_agents_pool(graph, event->agents, event->warp->index, lanes, &writers);
    sb_node *own = fence ? sb_release(graph, fence, lanes, writers.sets[SB_ACQUIRED], NULL) : NULL;
    for (sb_reach reach = 0; reach < SB_REACHES; reach++) {
        sb_node **released = &writers.sets[SB_RELEASED + reach];
        *released = reach <= event->widest ? sb_join(graph, *released, own) : NULL;
    }
    return writers;
}

static void write_flag(const visit *event, sb_lanes lanes, const sb_fence *fence)
{
    sb_causality *graph = event->flags->graph;
    const sb_access *access = event->access;
    unsigned first = sb_first_lane(lanes), last = sb_last_lane(lanes);
    sb_agent writers = released_by(event, lanes, fence);
    sb_node *const *released = writers.sets + SB_RELEASED;
    flag_key key = {event->memory, access->offsets[first], access->size};
    flag *at = released[SB_NEAR] ? SB_RECORD(graph->arena, &event->flags->by_place, key, flag)
                                 : SB_FIND(&event->flags->by_place, key, flag);
    if (!at)
        return;
    // A store ends the release sequence, unless the writer has acquired all of it, as a lock's holder has.
    uint64_t writer = event->warp->block * SB_MOST_WARPS * SB_LANES + sb_thread_of(event->warp, last);
    if (access->kind == SB_ACCESS_STORE && at->sequence && at->writer != writer &&
        !(released[SB_FAR] && sb_is_up_to_date(writers.sets[SB_ACQUIRED], at->sequence)))
        at->sequence = NULL;
    at->writer = writer;
    if (released[SB_NEAR]) {
        at->sequence = at->sequence ? at->sequence : sb_sequence_new(graph);
        sb_publish(graph, at->sequence, event->warp->block, released);
        event->flags->sizes |= access->size;
    }
    if (event->is_barrier && at->sequence)
        SB_EACH_LANE (lane, lanes)
            if ((access->before[lane] ^ access->after[lane]) >> (8 * access->size - 1))
                sb_observe(graph, at->sequence, event->warp->block, at->filled);
}

// The set that a lane's read adds to.
static unsigned destination_of(const visit *event, unsigned lane, sb_reach reach)
{
    const sb_access *access = event->access;
    bool changes = access->kind == SB_ACCESS_ATOMIC && access->before[lane] != access->after[lane];
    // A compare-and-swap that expects what it has just read is an update of data.
    const sb_step *step = access->step;
    bool locks =
        changes && (step->form.operation == SB_MOD_CAS ? step->sources[1].is_literal || step->function->is_debug
                                                       : !sb_counts(&step->form) && !access->before[lane]);
    event->flags->has_locks |= locks && !event->is_barrier;
    // The CUDA programming guide's last block takes a ticket and reads the others' results with no fence of its own.
    if (sb_acquires(step) || (changes && sb_counts(&step->form)))
        return SB_ACQUIRED;
    return (locks ? SB_LOCKED : SB_POLLED) + reach;
}

static void read_flag(const visit *event, sb_lanes lanes, const flag *at)
{
    sb_causality *graph = event->flags->graph;
    sb_node *seen[SB_REACHES] = {0};
    if (event->is_barrier)
        seen[event->widest] = at->filled[event->widest];
    else
        sb_observe(graph, at->sequence, event->warp->block, seen);
    event->flags->has_handshakes |= !event->is_barrier;
    sb_agent *threads = sb_agents_of(graph, event->agents, event->warp->index);
    SB_EACH_LANE (lane, lanes)
        for (sb_reach reach = 0; reach <= event->widest; reach++)
            sb_learn(graph, &threads[lane].sets[destination_of(event, lane, reach)], seen[reach]);
}

// A flag may be read more or less widely than it was written, as libcu++ reads bytes.
static void read_flags(const visit *event, sb_lanes lanes)
{
    uint64_t start = event->access->offsets[sb_first_lane(lanes)], end = start + event->access->size;
    SB_EACH_LANE (bit, event->flags->sizes) {
        flag_key key = {event->memory, start >> bit << bit, UINT64_C(1) << bit};
        for (; key.offset < end; key.offset += key.size) {
            const flag *at = SB_FIND(&event->flags->by_place, key, flag);
            if (at && at->sequence)
                read_flag(event, lanes, at);
        }
    }
}

sb_lanes sb_writing_lanes(const sb_warp *warp, const sb_access *access)
{
    sb_lanes lanes = access->kind == SB_ACCESS_LOAD ? 0 : access->lanes;
    if (access->step->form.operation == SB_MOD_CAS)
        SB_EACH_LANE (lane, lanes)
            if ((access->before[lane] ^ sb_slot_value(warp, access->step->sources[1], lane)) &
                sb_low_bits(8 * access->size))
                lanes &= ~(1U << lane);
    return lanes;
}

void sb_flags_access(sb_flags *flags, sb_agents *agents, const sb_warp *warp, const sb_access *access,
                     const sb_fence *fence)
{
    const sb_step *step = access->step;
    bool is_shared = access->space == SB_MOD_SHARED, is_mbarrier = step->instruction->form.op != step->form.op;
    visit event = {
        flags,
        access,
        agents,
        warp,
        .memory = is_shared ? ~warp->block : access->allocation->serial,
        .widest = is_shared ? SB_NEAR : sb_reach_of(step),
        .is_barrier = is_shared ? is_mbarrier : access->allocation->address == flags->grid_barrier,
    };
    // An atomic with nothing to publish leaves a flag as it was, and one whose result is unused waits for nothing.
    bool may_publish = fence || sb_has_agents(agents, warp->index) || agents->all.sets[SB_RELEASED + SB_NEAR];
    sb_lanes writers =
        access->kind == SB_ACCESS_STORE || may_publish || event.is_barrier ? sb_writing_lanes(warp, access) : 0;
    sb_lanes readers = step->result.width ? access->lanes : 0;
    // Lanes that reach one flag act together, each seeing what the others publish.
    for (sb_lanes left = writers | readers; left;) {
        uint64_t offset = access->offsets[sb_first_lane(left)];
        sb_lanes group = 0;
        SB_EACH_LANE (lane, left)
            group |= (sb_lanes)(access->offsets[lane] == offset) << lane;
        if (group & writers)
            write_flag(&event, group & writers, fence);
        if (readers)
            read_flags(&event, group);
        left &= ~group;
    }
}

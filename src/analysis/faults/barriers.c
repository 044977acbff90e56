#include "analysis/faults/barriers.h"

#include "analysis/common/flow.h"
#include "analysis/faults/races/races.h"

enum { MOST_PARTIAL = 64 };

static sb_name name_lane(const sb_checker *checker, const sb_warp *warp, unsigned lane)
{
    return sb_name_thread(checker->info->launch, warp->block, sb_thread_of(warp, lane));
}

static void find(sb_barriers *barriers, const sb_step *step, sb_remedy remedy, const char *message,
                 const char *explanation)
{
    barriers->finding = (sb_finding){.cause = SB_CAUSE_BARRIER,
                                     .remedy = remedy,
                                     .place = sb_place_of_step(barriers->checker->info, step),
                                     .message = message,
                                     .explanation = explanation};
}

static void check_masks(sb_barriers *barriers, const sb_warp *warp, const sb_collective *collective)
{
    sb_checker *checker = barriers->checker;
    const sb_lanes *masks = collective->masks;
    sb_lanes agreed = 0;
    SB_EACH_LANE (lane, collective->lanes) {
        if (agreed >> lane & 1)
            continue;
        if (!(masks[lane] >> lane & 1)) {
            find(barriers, collective->step, SB_REMEDY_WARP_MASK,
                 "a lane takes part in a warp operation whose mask leaves it out",
                 sb_arena_format(&checker->arena,
                                 "For example, %s is lane %u of its warp and passes the mask 0x%08x. The result is "
                                 "undefined unless every lane that calls is named in the mask.",
                                 name_lane(checker, warp, lane).text, lane, masks[lane]));
            return;
        }
        agreed |= masks[lane];
        SB_ALL_LANES (other)
            if ((masks[lane] & collective->lanes) >> other & 1 && masks[other] != masks[lane]) {
                find(barriers, collective->step, SB_REMEDY_WARP_MASK,
                     "lanes meet in a warp operation with different masks",
                     sb_arena_format(&checker->arena,
                                     "For example, %s passes 0x%08x, which names lane %u, but that lane passes 0x%08x. "
                                     "All lanes in a mask must pass the same one.",
                                     name_lane(checker, warp, lane).text, masks[lane], other, masks[other]));
                return;
            }
    }
}

static void on_collective(void *self, const sb_warp *warp, const sb_collective *collective)
{
    sb_barriers *barriers = self;
    if (!barriers->finding.message)
        check_masks(barriers, warp, collective);
    if (barriers->finding.message || !collective->missing)
        return;
    unsigned lane = sb_first_lane(collective->lanes);
    find(barriers, collective->step, SB_REMEDY_WARP_MASK, "the mask of this warp operation names lanes that never come",
         sb_arena_format(&barriers->checker->arena,
                         "For example, %s passes the mask 0x%08x, but lanes 0x%08x took another path and wait "
                         "elsewhere. A card may hang here, or go on without them.",
                         name_lane(barriers->checker, warp, lane).text, collective->masks[lane], collective->missing));
}

// The compiler may copy one barrier of the source into several branches.
static bool same_source(const sb_instruction *first, const sb_instruction *second)
{
    const sb_location *a = first->location, *b = second->location;
    if (!a || !b)
        return first == second;
    for (; a && b && a->place.column == b->place.column && sb_is_same_place(a->place, b->place); b = b->inlined_at)
        a = a->inlined_at;
    return !a && !b;
}

static void find_split(sb_barriers *barriers, const sb_arrival *one, const sb_arrival *other)
{
    sb_checker *checker = barriers->checker;
    sb_place here = sb_place_of_step(checker->info, one->step), there = sb_place_of_step(checker->info, other->step);
    find(barriers, one->step, SB_REMEDY_UNIFORM_BARRIER, "the threads of a block wait at different barriers",
         sb_arena_format(&checker->arena,
                         "For example, %s waits at %s while %s waits at %s. Every thread of a block must reach the "
                         "same barrier; otherwise a card may hang, or pair one barrier with the other and let threads "
                         "go on too early.",
                         name_lane(checker, one->warp, sb_first_lane(one->lanes)).text, sb_name_place(here).text,
                         name_lane(checker, other->warp, sb_first_lane(other->lanes)).text, sb_name_place(there).text));
    sb_add_line(&barriers->finding, there);
}

static bool keeps_partial(const sb_barriers *barriers, const sb_step *step, uint64_t block)
{
    uint32_t known = barriers->partial.count;
    SB_EACH (partial, barriers->partial)
        if (partial->step == step)
            return known < MOST_PARTIAL && barriers->partial.items[known - 1].block != block;
    return true;
}

static void note_partial(sb_barriers *barriers, const sb_arrival *arrivals, unsigned count)
{
    if (!keeps_partial(barriers, arrivals->step, arrivals->warp->block))
        return;
    sb_partial_barrier partial = {arrivals->step, arrivals->warp->block};
    for (unsigned i = 0; i < count; i++)
        partial.present[arrivals[i].warp->index] |= arrivals[i].lanes;
    SB_PUSH(&barriers->checker->arena, barriers->partial, partial);
}

// barrier.sync, unlike bar.sync, lets threads come by different instructions. So in effect does GCC's OpenMP runtime,
// whose warps each come whole.
static bool must_be_uniform(const sb_step *step)
{
    return sb_has(&step->form, SB_FLAG_ALIGNED) && sb_barrier_is_whole(step) &&
           !strstr(sb_function_file(step->function), "/libgomp/");
}

static void on_barrier(void *self, const sb_arrival *arrivals, unsigned count, bool stuck)
{
    sb_barriers *barriers = self;
    sb_checker *checker = barriers->checker;
    unsigned threads = 0;
    for (unsigned i = 0; i < count && !barriers->finding.message; i++) {
        const sb_step *step = arrivals[i].step;
        threads += (unsigned)__builtin_popcount(arrivals[i].lanes);
        if (step != arrivals->step && must_be_uniform(step) && must_be_uniform(arrivals->step) &&
            !same_source(step->instruction, arrivals->step->instruction))
            find_split(barriers, arrivals, &arrivals[i]);
    }
    if (barriers->finding.message || !count)
        return;
    if (stuck)
        find(barriers, arrivals->step, SB_REMEDY_UNIFORM_BARRIER, "this barrier can never fill",
             sb_arena_format(&checker->arena,
                             "%u threads wait here, %s among them, for others that will never come. A card hangs.",
                             threads, name_lane(checker, arrivals->warp, sb_first_lane(arrivals->lanes)).text));
    else if (threads < sb_volume(checker->info->launch->block) && sb_barrier_is_whole(arrivals->step))
        note_partial(barriers, arrivals, count);
}

static sb_observer *fork_check(void *self, sb_arena *arena)
{
    return sb_fork_check(&sb_barrier_check, ((sb_barriers *)self)->checker, arena);
}

static void merge_fork(void *self, void *fork)
{
    sb_barriers *barriers = self;
    const sb_barriers *part = fork;
    sb_arena *arena = &barriers->checker->arena;
    if (barriers->finding.message)
        return;
    SB_EACH (partial, part->partial)
        if (keeps_partial(barriers, partial->step, partial->block))
            SB_PUSH(arena, barriers->partial, *partial);
    barriers->finding = part->finding;
    sb_arena_absorb(arena, &part->checker->arena);
}

static sb_observer *begin(void *self, sb_checker *checker)
{
    sb_barriers *barriers = self;
    *barriers = (sb_barriers){
        {barriers, .collective = on_collective, .barrier = on_barrier, .fork = fork_check, .merge = merge_fork},
        checker};
    return &barriers->observer;
}

// Two threads of a block raced. If one of them skipped a barrier that the other waited at, that is the fault.
static void explain_race(sb_barriers *barriers, uint64_t block, uint32_t first, uint32_t second)
{
    const sb_launch *launch = barriers->checker->info->launch;
    SB_EACH (partial, barriers->partial) {
        bool first_came = partial->present[first / SB_LANES] >> first % SB_LANES & 1;
        bool second_came = partial->present[second / SB_LANES] >> second % SB_LANES & 1;
        if (barriers->finding.message || partial->block != block || first_came == second_came)
            continue;
        find(barriers, partial->step, SB_REMEDY_UNIFORM_BARRIER, "only some threads of the block reach this barrier",
             sb_arena_format(&barriers->checker->arena,
                             "For example, %s waits here, but %s goes round it. So the barrier does not order the two, "
                             "and they race on the memory that they share.",
                             sb_name_thread(launch, block, first_came ? first : second).text,
                             sb_name_thread(launch, block, first_came ? second : first).text));
    }
}

static void report(void *self, const sb_outcome *outcome)
{
    sb_barriers *barriers = self;
    sb_races *races = sb_check_state(barriers->checker, &sb_race_check);
    const sb_conflict *race = sb_conflicts_worst(&races->conflicts);
    bool wants_barrier = race && sb_conflict_wants_barrier(&races->conflicts, race);
    if (wants_barrier)
        explain_race(barriers, sb_mark_block(&races->ordering, race->later), race->earlier & SB_MARK_THREAD,
                     race->later & SB_MARK_THREAD);
    const sb_step *cleared = NULL;
    SB_EACH (partial, barriers->partial) {
        if (!barriers->finding.message && partial->step != cleared &&
            sb_flow_bypasses(&barriers->checker->arena, partial->step))
            find(barriers, partial->step, SB_REMEDY_UNIFORM_BARRIER,
                 "only some threads of the block reach this barrier",
                 "It stands in a branch on the thread's index, and the threads that skip it carry on. That is "
                 "undefined: a "
                 "card may hang, or pair this barrier with a later one.");
        cleared = partial->step;
    }
    if (!barriers->finding.message && outcome->error.status == SB_DEADLOCK)
        find(barriers, outcome->step, SB_REMEDY_UNIFORM_BARRIER, "the kernel waits here for ever",
             outcome->error.message);
    if (!barriers->finding.message)
        return;
    races->is_explained = wants_barrier;
    sb_checker_report(barriers->checker, &barriers->finding);
}

const sb_check sb_barrier_check = {sizeof(sb_barriers), .begin = begin, .report = report};

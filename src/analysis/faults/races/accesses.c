#include "analysis/faults/races/accesses.h"

#include "base/inline.h"

enum { STORE_HASHES = 32 };

// What the lanes of a warp have done so far.
typedef struct history {
    uint64_t warp;                 // its number in the grid, plus 1
    sb_lanes stores[STORE_HASHES]; // the lanes that have run each store, by a hash of its step
    sb_lanes testing;              // those whose last access was a strong load that they test
    sb_lanes announced;            // those that have made a strong store
    const sb_region *tested_region;
    uint64_t tested_offsets[SB_LANES], tested_values[SB_LANES];
} history;

// One event, with what each of its lanes needs.
typedef struct visit {
    sb_accesses *accesses;
    sb_roles *roles;
    const sb_access *access;
    sb_viewpoint view;
    sb_region *region;
    history *history;
    sb_plane own;   // where it leaves its marks
    unsigned meets; // a bit for the first plane of each class that it can race with
    bool raced;
} visit;

// One lane's access to the bytes that one mark shadows.
typedef struct cell {
    sb_page *page;
    size_t index;
    unsigned lane;
    sb_mark mark;
} cell;

static sb_mark mark_in(cell at, sb_plane plane)
{
    return at.page->planes[plane] ? at.page->planes[plane][at.index] : 0;
}

static void set_mark(visit *now, cell at, sb_plane plane, sb_mark value)
{
    if (at.page->planes[plane] || sb_marks_add_plane(now->accesses->marks, at.page, plane))
        at.page->planes[plane][at.index] = value;
}

static const sb_step *step_of(const visit *now, sb_mark mark)
{
    return sb_marked_step(now->view.ordering, mark);
}

static bool is_tested_atomic(visit *now, const sb_step *step)
{
    return sb_access_kind_of(step) == SB_ACCESS_ATOMIC && sb_uses_of(now->roles, step) & SB_USE_TESTED;
}

// Whether threads synchronize through what the lane reaches: they wait on it, or test what atomics find there.
static bool is_flag(visit *now, cell at)
{
    const sb_access *access = now->access;
    if (sb_is_awaited(now->roles, access->step) || is_tested_atomic(now, access->step))
        return true;
    uint64_t start = access->offsets[at.lane] % SB_PAGE_BYTES;
    for (at.index = start >> at.page->shift; at.index << at.page->shift < start + access->size; at.index++)
        for (sb_plane first = SB_PLANE_ATOMIC; first < SB_PLANE_COUNT; first += SB_CLASS_PLANES)
            for (sb_plane plane = first; plane <= first + SB_LATEST; plane++) {
                const sb_step *step = mark_in(at, plane) ? step_of(now, mark_in(at, plane)) : NULL;
                if (step && (is_tested_atomic(now, step) || sb_is_awaited(now->roles, step)))
                    return true;
            }
    return false;
}

static bool is_volatile_store(const sb_step *step)
{
    return step->form.op == SB_OP_ST && step->form.order == SB_MOD_VOLATILE && !sb_is_in_library(step);
}

// Whether the lane has just tested this place, and now overwrites what another thread has stored there since, as when
// two take one free slot of a hash table. Locks made of stores alone allow for that, and begin with a store elsewhere.
static bool overwrites_claim(const visit *now, cell at, const sb_step *earlier)
{
    const history *past = now->history;
    return earlier == now->access->step && now->access->kind == SB_ACCESS_STORE &&
           (past->testing & ~past->announced) >> at.lane & 1 && past->tested_region == now->region &&
           past->tested_offsets[at.lane] == now->access->offsets[at.lane] &&
           past->tested_values[at.lane] != now->access->before[at.lane];
}

// PTX lets a volatile store meet any other strong write. But unless it sets a flag, one value is lost by chance.
static bool overwrites_data(visit *now, cell at, const sb_step *earlier)
{
    const sb_step *step = now->access->step;
    return sb_access_kind_of(earlier) != SB_ACCESS_LOAD && now->access->kind != SB_ACCESS_LOAD &&
           (is_volatile_store(earlier) || is_volatile_store(step)) && !sb_is_awaited(now->roles, earlier) &&
           !is_flag(now, at);
}

static bool is_vague(const sb_step *step, sb_mark mark)
{
    return mark & SB_MARK_VAGUE && sb_access_kind_of(step) != SB_ACCESS_STORE;
}

// Whether the two need no order.
static bool may_meet(visit *now, cell at, sb_mark earlier)
{
    const sb_step *first = step_of(now, earlier), *second = now->access->step;
    if ((is_vague(first, earlier) && now->access->size < sb_access_size_of(first)) ||
        (is_vague(second, at.mark) && sb_access_size_of(first) < now->access->size))
        return true;
    return sb_conflicts_are_strong(now->accesses->conflicts, &now->view, earlier) && !overwrites_data(now, at, first) &&
           !overwrites_claim(now, at, first);
}

// Returns whether `earlier` is known to happen before.
static bool check(visit *now, cell at, sb_mark earlier)
{
    if (sb_ordered(&now->view, earlier, at.lane) || sb_read_is_done(&now->view, earlier, at.lane))
        return true;
    if (may_meet(now, at, earlier))
        return false;
    if (sb_conflicts_ordered_by_flags(now->accesses->conflicts, &now->view, at.lane, earlier))
        return true;
    now->raced |= sb_conflicts_judge(now->accesses->conflicts, &now->view, now->access, at.lane, earlier);
    return false;
}

// Many threads of a block may be checked against one long list, so the list caches its last successful check.
static bool check_list(visit *now, cell at, sb_listed *head)
{
    uint64_t knowledge = sb_knowledge_hash(&now->view, at.lane);
    if (head->passed == knowledge)
        return true;
    bool ordered = true, holds_for_block = true;
    for (const sb_listed *item = head; item && !now->raced; item = sb_marks_listed(now->accesses->marks, item->next))
        SB_EACH_LANE (lane, item->lanes) {
            sb_mark earlier = item->mark + lane;
            ordered &= check(now, at, earlier);
            holds_for_block &=
                sb_is_settled(&now->view, earlier) || sb_distance_of(&now->view, earlier) == SB_OTHER_BLOCK;
        }
    if (ordered && holds_for_block)
        head->passed = knowledge;
    return ordered;
}

// Whether the access can race with any member of a class. If not, the place is a flag, and its long list is skipped.
static bool meets_all(visit *now, cell at, sb_plane class)
{
    const sb_step *step = now->access->step;
    return class == SB_PLANE_READ || now->own == SB_PLANE_READ ||
           (now->own == SB_PLANE_WRITE && (!sb_is_strong(step) || (is_volatile_store(step) && !is_flag(now, at))));
}

// Whoever has drawn the last ticket from a counter has seen all the other draws, and may reset it with a plain store.
static bool holds_ticket(visit *now, cell at, sb_plane class)
{
    sb_mark first = mark_in(at, class), last = mark_in(at, class + SB_LATEST);
    if (now->access->kind == SB_ACCESS_ATOMIC || !last)
        return false;
    // A thread that draws again replaces its own mark, and leaves the other warp's as the latest.
    if (!sb_ordered(&now->view, last, at.lane) && sb_distance_of(&now->view, last) != SB_SAME_WARP)
        last = first;
    const sb_step *step = step_of(now, last);
    return sb_ordered(&now->view, last, at.lane) && sb_counts(&step->form) &&
           sb_uses_of(now->roles, step) & SB_USE_COMPARED;
}

static bool leaves_value(const visit *now, cell at)
{
    return now->access->kind == SB_ACCESS_STORE && now->access->before[at.lane] == now->access->after[at.lane];
}

static void check_class(visit *now, cell at, sb_plane class)
{
    if (!mark_in(at, class) || holds_ticket(now, at, class))
        return;
    sb_mark oldest = mark_in(at, class), last = mark_in(at, class + SB_LATEST);
    bool repeats = step_of(now, oldest)->form.op == SB_OP_ST && leaves_value(now, at); // see keep_store
    bool ordered = !repeats && check(now, at, oldest);
    if (!last)
        return;
    ordered &= check(now, at, last);
    sb_listed *list = sb_marks_listed(now->accesses->marks, mark_in(at, class + SB_OTHERS));
    if (list || at.page->has_forgotten) {
        if (!meets_all(now, at, class))
            return;
        now->accesses->has_forgotten |= at.page->has_forgotten;
        ordered &= !list || check_list(now, at, list);
    }
    // Whatever happens after this store happens after those accesses too, so they can be forgotten.
    if (ordered && now->own == SB_PLANE_WRITE && now->roles->has_partial_syncs) {
        set_mark(now, at, class + SB_LATEST, 0);
        if (list)
            sb_marks_unlist(now->accesses->marks, now->region, &at.page->planes[class + SB_OTHERS][at.index], true);
    }
}

static void check_classes(visit *now, cell at, unsigned classes)
{
    SB_EACH_LANE (class, classes & at.page->present)
        check_class(now, at, class);
}

// If all barriers and warp syncs are whole, an access that happens after the oldest and the latest of a class happens
// after those between. Otherwise the displaced access joins the list, unless it is a read-only (ld.global.nc) load.
static void set_latest(visit *now, cell at, sb_plane class, sb_mark latest)
{
    sb_mark displaced = mark_in(at, class + SB_LATEST);
    set_mark(now, at, class + SB_LATEST, latest);
    if (!now->roles->has_partial_syncs || sb_ordered(&now->view, displaced, at.lane) ||
        sb_has(&step_of(now, displaced)->form, SB_FLAG_NC))
        return;
    sb_marks *marks = now->accesses->marks;
    sb_mark *list = sb_marks_list_of(marks, now->region, at.page, class + SB_OTHERS, at.index);
    if (!list)
        return;
    for (const sb_listed *head; (head = sb_marks_listed(marks, *list)) && sb_is_settled(&now->view, head->mark);)
        sb_marks_unlist(marks, now->region, list, false);
    sb_marks_list(marks, now->region, list, displaced);
}

static void join_class(visit *now, cell at, sb_plane class)
{
    sb_mark oldest = mark_in(at, class), last = mark_in(at, class + SB_LATEST);
    // Order through flags needs a search, which is made only where an intervening store is likely to keep it short.
    bool follows =
        sb_ordered(&now->view, oldest, at.lane) || (class == SB_PLANE_READ && !last && mark_in(at, SB_PLANE_WRITE) &&
                                                    sb_ordered_by_flags(&now->view, oldest, at.lane));
    // A vague mark never takes the place of an exact one.
    follows &= !oldest || !(at.mark & ~oldest & SB_MARK_VAGUE);
    if (!follows && last && at.mark & ~last & SB_MARK_VAGUE)
        return;
    if (follows)
        set_mark(now, at, class, at.mark);
    else
        set_latest(now, at, class, at.mark);
}

// A store that is overwritten without a race may still race with a later access, so it is kept. If both stored the same
// value it is filed as a read, and otherwise as an atomic, since it conflicts with the same accesses as those do.
static void keep_store(visit *now, cell at, sb_mark write, bool is_repeated)
{
    sb_plane class = is_repeated ? SB_PLANE_READ : SB_PLANE_ATOMIC;
    write &= ~(sb_mark)SB_MARK_REPEATED;
    if (sb_ordered(&now->view, mark_in(at, class), at.lane))
        set_mark(now, at, class, write);
    else if (!is_repeated)
        set_latest(now, at, class, write);
}

static void store(visit *now, cell at)
{
    sb_mark write = mark_in(at, SB_PLANE_WRITE);
    bool repeats = false, keeps = false;
    if (!sb_ordered(&now->view, write, at.lane)) {
        repeats = leaves_value(now, at) &&
                  sb_conflicts_are_benign(now->accesses->conflicts, &now->view, now->access, at.lane, write);
        keeps = repeats || (!check(now, at, write) && step_of(now, write)->form.order >= SB_MOD_RELAXED);
    }
    // Storing the same value again cannot change what an earlier read saw.
    check_classes(now, at, repeats ? now->meets & ~SB_READ_CLASSES : now->meets);
    if (keeps)
        keep_store(now, at, write, repeats);
    set_mark(now, at, SB_PLANE_WRITE, at.mark | (repeats ? SB_MARK_REPEATED : 0));
}

// Threads that all store the same value may each read it back.
static bool reads_own_value(const visit *now, cell at, sb_mark write)
{
    return now->access->kind == SB_ACCESS_LOAD && write & SB_MARK_REPEATED &&
           now->history->stores[step_of(now, write)->index % STORE_HASHES] >> at.lane & 1;
}

static void visit_bytes(visit *now, unsigned lane, uint64_t offset, uint32_t size, sb_mark flag)
{
    sb_page *page = sb_marks_page(now->accesses->marks, now->region, offset, size);
    cell at = {page, offset % SB_PAGE_BYTES >> page->shift, lane, (now->view.mark + lane) | flag};
    for (uint32_t left = size; left; left -= page->grain, at.index++) {
        if (now->own == SB_PLANE_WRITE) {
            store(now, at);
            continue;
        }
        sb_mark write = mark_in(at, SB_PLANE_WRITE);
        if (!reads_own_value(now, at, write))
            check(now, at, write);
        check_classes(now, at, now->meets);
        join_class(now, at, now->own);
    }
}

// An access that stands for a narrower one reaches the bytes that it changes, and the one that was addressed.
static void visit_part(visit *now, const sb_warp *warp, unsigned lane)
{
    const sb_access *access = now->access;
    const sb_step *step = access->step;
    uint64_t reached = access->kind == SB_ACCESS_ATOMIC ? access->before[lane] ^ access->after[lane] : 0;
    if (step->is_rounded)
        reached |= UINT64_C(1) << sb_slot_value(warp, step->sources[step->source_count - 1], lane) % access->size * 8;
    if (!reached)
        visit_bytes(now, lane, access->offsets[lane], access->size, SB_MARK_VAGUE);
    for (uint64_t offset = access->offsets[lane]; reached; reached >>= 8, offset++)
        if (reached & UINT8_MAX)
            visit_bytes(now, lane, offset, 1, 0);
}

// A plane that the page lacks reads as empty.
static inline const sb_mark *plane_of(const sb_page *page, sb_plane plane)
{
    return page->planes[plane] ? page->planes[plane] : sb_no_marks;
}

// The mark that a lane will replace, where the page has the access's grain and no mark needs a closer look; else NULL.
// For a read or an atomic, `spare` is the latest of its class.
static inline sb_mark *find_plainly(const sb_viewpoint *view, const sb_page *page, sb_plane own, size_t index,
                                    unsigned lane, sb_mark **spare)
{
    unsigned known = 1U << SB_PLANE_WRITE | 3U << (own == SB_PLANE_WRITE ? SB_PLANE_READ : own);
    sb_mark *writes = page->planes[SB_PLANE_WRITE];
    if (page->present & ~known || (writes && !sb_plainly_ordered(view, writes[index], lane)))
        return NULL;
    if (own == SB_PLANE_WRITE) {
        bool is_free = writes && sb_plainly_ordered(view, plane_of(page, SB_PLANE_READ)[index], lane) &&
                       sb_plainly_ordered(view, plane_of(page, SB_PLANE_READ + SB_LATEST)[index], lane);
        return is_free ? writes + index : NULL;
    }
    *spare = page->planes[own + SB_LATEST] ? page->planes[own + SB_LATEST] + index : NULL;
    return page->planes[own] ? page->planes[own] + index : NULL;
}

// Marks a lane that find_plainly passed, unless an earlier lane has since spoilt that. Returns whether it did.
static inline bool mark_plainly(const sb_viewpoint *view, sb_mark *first, sb_mark *spare, unsigned lane)
{
    if (sb_plainly_ordered(view, *first, lane))
        *first = view->mark + lane;
    else if (spare)
        *spare = view->mark + lane;
    else
        return false;
    return true;
}

// The common case. All lanes look before any marks, so that their cache misses overlap. Inlined for each plane, so that
// the loops hold no choice between them. Returns the lanes that need a closer look.
SB_ALWAYS_INLINE sb_lanes visit_plainly(visit *now, sb_plane own)
{
    const sb_viewpoint view = now->view;
    const uint64_t *offsets = now->access->offsets;
    uint32_t size = now->access->size, shift = (uint32_t)__builtin_ctz(size);
    sb_lanes lanes = now->access->lanes, left = lanes;
    sb_mark *firsts[SB_LANES], *spares[SB_LANES];
    sb_page *page = NULL;
    uint64_t number = 0;
    SB_EACH_LANE (lane, lanes) {
        if (!page || offsets[lane] / SB_PAGE_BYTES != number)
            page = sb_marks_page(now->accesses->marks, now->region, offsets[lane], size);
        number = offsets[lane] / SB_PAGE_BYTES;
        size_t index = offsets[lane] % SB_PAGE_BYTES >> shift;
        spares[lane] = NULL;
        firsts[lane] = page->grain == size ? find_plainly(&view, page, own, index, lane, &spares[lane]) : NULL;
        if (!view.is_shared && spares[lane]) {
            __builtin_prefetch(firsts[lane]);
            __builtin_prefetch(spares[lane]);
        }
    }
    if (now->roles->has_partial_syncs)
        memset((void *)spares, 0, sizeof spares);
    SB_EACH_LANE (lane, lanes)
        if (firsts[lane] && mark_plainly(&view, firsts[lane], spares[lane], lane))
            left &= ~(1U << lane);
    return left;
}

static void classify(visit *now)
{
    const sb_step *step = now->access->step;
    if (now->access->kind == SB_ACCESS_STORE) {
        now->own = SB_PLANE_WRITE;
        now->meets = SB_READ_CLASSES | SB_ATOMIC_CLASSES;
    } else if (now->access->kind == SB_ACCESS_LOAD) {
        bool is_strong = sb_is_strong(step) || now->roles->by_step[step->index].is_guess;
        now->own = is_strong ? SB_PLANE_STRONG_READ : SB_PLANE_READ;
        now->meets = SB_ATOMIC_CLASSES;
    } else if (step->form.scope == SB_MOD_CTA && !now->view.is_shared) {
        now->own = SB_PLANE_BLOCK_ATOMIC;
        now->meets = SB_READ_CLASSES | SB_ATOMIC_CLASSES;
    } else {
        now->own = SB_PLANE_ATOMIC;
        now->meets = SB_READ_CLASSES | 1U << SB_PLANE_BLOCK_ATOMIC;
    }
}

static void note_tests(visit *now)
{
    history *past = now->history;
    const sb_access *access = now->access;
    past->testing &= ~access->lanes;
    if (access->kind == SB_ACCESS_STORE && sb_is_strong(access->step))
        past->announced |= access->lanes;
    if (now->own != SB_PLANE_STRONG_READ || !(sb_uses_of(now->roles, access->step) & SB_USE_TESTED))
        return;
    past->testing = (past->tested_region == now->region ? past->testing : 0) | access->lanes;
    past->tested_region = now->region;
    SB_EACH_LANE (lane, access->lanes) {
        past->tested_offsets[lane] = access->offsets[lane];
        past->tested_values[lane] = access->before[lane];
    }
}

static history *history_of(sb_accesses *accesses, const sb_warp *warp)
{
    history *past = sb_side_item(accesses->marks->arena, &accesses->histories, warp->resident, sizeof *past);
    uint64_t number = warp->block * SB_MOST_WARPS + warp->index + 1;
    if (past->warp != number)
        memset(past, 0, offsetof(history, tested_offsets));
    past->warp = number;
    return past;
}

void sb_accesses_check(sb_accesses *accesses, const sb_warp *warp, const sb_access *access)
{
    sb_conflicts *conflicts = accesses->conflicts;
    const sb_step *step = access->step;
    visit now = {accesses,
                 &conflicts->roles,
                 access,
                 sb_viewpoint_of(accesses->ordering, warp, access),
                 sb_marks_region(accesses->marks, conflicts->checker->info->launch, warp, access),
                 history_of(accesses, warp)};
    classify(&now);
    conflicts->sites[step->index].accesses += (unsigned)__builtin_popcount(access->lanes);
    conflicts->has_polls |= access->kind == SB_ACCESS_LOAD && step->form.order > SB_MOD_WEAK;
    if (now.roles->by_step[step->index].is_partial) {
        SB_EACH_LANE (lane, access->lanes)
            visit_part(&now, warp, lane);
        return;
    }
    sb_lanes left = access->lanes;
    if (now.own == SB_PLANE_WRITE)
        left = visit_plainly(&now, SB_PLANE_WRITE);
    else if (now.own == SB_PLANE_READ && now.view.is_simple)
        left = visit_plainly(&now, SB_PLANE_READ);
    else if (now.own == SB_PLANE_ATOMIC && now.view.is_simple)
        left = visit_plainly(&now, SB_PLANE_ATOMIC);
    SB_EACH_LANE (lane, left)
        visit_bytes(&now, lane, access->offsets[lane], access->size, 0);
    if (now.roles->may_test_then_set)
        note_tests(&now);
    if (now.own != SB_PLANE_WRITE)
        return;
    now.history->stores[step->index % STORE_HASHES] |= access->lanes;
    if (now.raced)
        sb_conflicts_count_lost(conflicts, access);
}

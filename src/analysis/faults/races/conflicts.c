#include "analysis/faults/races/conflicts.h"

#include "analysis/common/flow.h"
#include "base/hash.h"

#include <inttypes.h>

static const sb_step *step_of(const sb_conflicts *conflicts, sb_mark mark)
{
    return sb_marked_step(conflicts->ordering, mark);
}

static sb_access_site *site_of(sb_conflicts *conflicts, const sb_step *step)
{
    sb_access_site *site = &conflicts->sites[step->index];
    if (site->is_known)
        return site;
    site->is_known = true;
    site->updates = sb_access_kind_of(step) == SB_ACCESS_STORE && sb_updates(&conflicts->roles, step);
    site->claim = sb_access_kind_of(step) == SB_ACCESS_STORE ? sb_claim_of(&conflicts->roles, step) : SB_NO_CLAIM;
    site->is_in_library = sb_is_in_library(step);
    const sb_location *location = step->instruction->location;
    site->is_in_header = location && !sb_is_same_place(location->place, sb_location_for_user(location));
    return site;
}

// Lanes that compare each other's values and keep one are reducing them.
static bool tests_flag(sb_conflicts *conflicts, const sb_step *load, sb_distance distance)
{
    unsigned uses = sb_uses_of(&conflicts->roles, load);
    if (distance == SB_SAME_WARP && uses & SB_USE_STORED)
        return sb_is_awaited(&conflicts->roles, load);
    return uses & SB_USE_TESTED || conflicts->roles.by_step[load->index].is_guess;
}

// Whether the access is meant to meet `other` unordered. PTX says so of every volatile one, but programs also make
// their data volatile; so a volatile load counts only if it tests a flag or watches an atomic. A plain load counts if
// it is the first guess of a compare-and-swap loop, which corrects it.
static bool is_strong(sb_conflicts *conflicts, const sb_step *step, const sb_step *other, sb_distance distance)
{
    if (!sb_is_strong(step))
        return sb_access_kind_of(other) == SB_ACCESS_ATOMIC && conflicts->roles.by_step[step->index].is_guess;
    if (step->form.order != SB_MOD_VOLATILE || sb_access_kind_of(step) == SB_ACCESS_STORE)
        return true;
    return sb_access_kind_of(other) == SB_ACCESS_ATOMIC || tests_flag(conflicts, step, distance);
}

static bool both_strong(sb_conflicts *conflicts, const sb_step *a, const sb_step *b, sb_distance distance)
{
    return is_strong(conflicts, a, b, distance) && is_strong(conflicts, b, a, distance);
}

static bool is_too_narrow(const sb_step *a, const sb_step *b, sb_distance distance)
{
    return distance == SB_OTHER_BLOCK && (a->form.scope == SB_MOD_CTA || b->form.scope == SB_MOD_CTA);
}

bool sb_conflicts_are_strong(sb_conflicts *conflicts, const sb_viewpoint *view, sb_mark earlier)
{
    const sb_step *first = step_of(conflicts, earlier);
    sb_distance distance = sb_distance_of(view, earlier);
    return !is_too_narrow(first, view->step, distance) && both_strong(conflicts, first, view->step, distance);
}

static bool both_in_library(sb_conflicts *conflicts, const sb_step *a, const sb_step *b)
{
    return site_of(conflicts, a)->is_in_library && site_of(conflicts, b)->is_in_library;
}

bool sb_conflicts_ordered_by_flags(sb_conflicts *conflicts, const sb_viewpoint *view, unsigned lane, sb_mark earlier)
{
    if (!sb_ordered_by_flags(view, earlier, lane))
        return false;
    conflicts->relies_on_flags |= !both_in_library(conflicts, step_of(conflicts, earlier), view->step);
    return true;
}

// Thrust compacts in place: a block overwrites what another has read, once that one's flag shows it is done with it.
static bool is_trusted(sb_conflicts *conflicts, const sb_step *first, const sb_step *second, sb_distance distance)
{
    return conflicts->has_polls && distance == SB_OTHER_BLOCK && sb_access_kind_of(first) == SB_ACCESS_LOAD &&
           both_in_library(conflicts, first, second);
}

// An OpenMP thread is a whole warp, so its lanes cannot race. Races within the OpenMP runtime are not reported either.
static bool is_openmp_runtime(const sb_conflicts *conflicts, const sb_step *first, const sb_step *second,
                              sb_distance distance)
{
    return conflicts->checker->info->launch->program->kernel->openmp_stack &&
           (distance == SB_SAME_WARP || (!sb_place_of_step(NULL, first).file && !sb_place_of_step(NULL, second).file));
}

// Whether both belong to a read-modify-write of the element.
static bool both_update(sb_conflicts *conflicts, const sb_step *a, const sb_step *b)
{
    bool first = site_of(conflicts, a)->updates, second = site_of(conflicts, b)->updates;
    return (first && second) || ((first || second) && sb_flow_same_address(a, b));
}

static void keep(sb_conflicts *conflicts, sb_conflict **into, const sb_viewpoint *view, const sb_access *access,
                 unsigned lane, sb_mark earlier)
{
    if (!*into)
        *into = SB_NEW(&conflicts->checker->arena, sb_conflict, 1);
    **into = (sb_conflict){earlier, view->mark + lane, sb_distance_of(view, earlier), view->is_shared,
                           sb_name_access(conflicts->checker, access, lane)};
}

bool sb_conflicts_judge(sb_conflicts *conflicts, const sb_viewpoint *view, const sb_access *access, unsigned lane,
                        sb_mark earlier)
{
    const sb_step *first = step_of(conflicts, earlier), *second = access->step;
    sb_access_site *site = &conflicts->sites[second->index];
    sb_distance distance = sb_distance_of(view, earlier);
    if (is_openmp_runtime(conflicts, first, second, distance))
        return false;
    if (site->race && distance <= site->race->distance && first == step_of(conflicts, site->race->earlier)) {
        site->races++;
        return true;
    }
    uint8_t *suppressions = conflicts->checker->suppressions;
    if (is_trusted(conflicts, first, second, distance) ||
        (suppressions[first->index] | suppressions[second->index]) &
            (SB_SUPPRESS_OUT_OF_BOUNDS | SB_SUPPRESS_UNDEFINED_ADDRESS))
        return false;

    if (!conflicts->order && sb_access_kind_of(second) == SB_ACCESS_STORE && !site_of(conflicts, second)->updates)
        suppressions[first->index] |= SB_SUPPRESS_EARLY_READ;
    if (sb_blame_for(&conflicts->callers, conflicts->checker, first, second) == SB_BLAME_UNKNOWN) {
        conflicts->has_doubt = true;
        return false;
    }
    if (!site->race || distance > site->race->distance)
        keep(conflicts, &site->race, view, access, lane, earlier);
    site->races++;
    conflicts->any = site->raced = conflicts->sites[first->index].raced = true;
    return true;
}

bool sb_conflicts_are_benign(sb_conflicts *conflicts, const sb_viewpoint *view, const sb_access *access, unsigned lane,
                             sb_mark earlier)
{
    const sb_access_site *site = site_of(conflicts, access->step);
    const sb_step *first = step_of(conflicts, earlier);
    if (site->updates || sb_ordered_by_flags(view, earlier, lane))
        return false;
    conflicts->has_shared_claim |= site->claim != SB_NO_CLAIM;
    // The two stores agree, but each thread goes on to count the claim as its own.
    if (site->claim == SB_COUNTED_CLAIM && first == access->step)
        return !sb_conflicts_judge(conflicts, view, access, lane, earlier);
    sb_distance distance = sb_distance_of(view, earlier);
    if (!conflicts->benign && !site->is_in_header && !is_openmp_runtime(conflicts, first, access->step, distance) &&
        !both_strong(conflicts, first, access->step, distance))
        keep(conflicts, &conflicts->benign, view, access, lane, earlier);
    return true;
}

// Warps take turns, so only lanes that update an element in the same step overwrite each other in this run.
void sb_conflicts_count_lost(sb_conflicts *conflicts, const sb_access *access)
{
    sb_access_site *site = site_of(conflicts, access->step);
    if (!site->updates)
        return;
    uint8_t table[256] = {0}; // lanes, plus one, by the hash of their offset
    SB_EACH_LANE (lane, access->lanes) {
        uint8_t at = (uint8_t)(access->offsets[lane] * SB_GOLDEN_RATIO >> 56);
        while (table[at] && access->offsets[table[at] - 1] != access->offsets[lane])
            at++;
        site->lost += table[at] != 0;
        table[at] = (uint8_t)(lane + 1);
    }
}

// The race between the most distant threads needs the strongest cure, which often mends the others too.
static bool outweighs(const sb_access_site *a, const sb_access_site *b)
{
    if (a->lost != b->lost)
        return a->lost > b->lost;
    return a->race->distance != b->race->distance ? a->race->distance > b->race->distance : a->races > b->races;
}

const sb_conflict *sb_conflicts_worst(sb_conflicts *conflicts)
{
    const sb_access_site *worst = NULL;
    for (uint32_t i = 0; conflicts->any && i < conflicts->checker->info->launch->program->step_count; i++) {
        const sb_access_site *site = &conflicts->sites[i];
        if (site->race && (!worst || outweighs(site, worst)))
            worst = site;
    }
    return worst ? worst->race : NULL;
}

// Whether some thread waited on a flag, a lock or a ticket.
static bool has_handshake(sb_conflicts *conflicts)
{
    const sb_program *program = conflicts->checker->info->launch->program;
    SB_EACH_STEP (step, program) {
        const sb_access_site *site = &conflicts->sites[step->index];
        if (!site->accesses || site->raced || !sb_is_strong(step) ||
            (program->kernel->openmp_stack && sb_is_in_library(step)))
            continue;
        if (sb_uses_of(&conflicts->roles, step) & SB_USE_COMPARED)
            return true;
    }
    return false;
}

typedef struct diagnosis {
    sb_remedy remedy;
    const char *message; // with the array's name to follow
    const char *reason;
} diagnosis;

static diagnosis diagnose(sb_conflicts *conflicts, const sb_conflict *race)
{
    const sb_step *first = step_of(conflicts, race->earlier), *second = step_of(conflicts, race->later);
    bool has_atomic = sb_access_kind_of(first) == SB_ACCESS_ATOMIC || sb_access_kind_of(second) == SB_ACCESS_ATOMIC;
    bool is_update = both_update(conflicts, first, second);
    sb_blame blame = sb_blame_for(&conflicts->callers, conflicts->checker, first, second);
    if (blame == SB_BLAME_OVERLAP)
        return (diagnosis){SB_REMEDY_NO_OVERLAP, "two arguments of this call overlap in",
                           "The library's kernel takes them for separate arrays."};
    if (blame == SB_BLAME_INDICES)
        return (diagnosis){
            SB_REMEDY_DISTINCT_INDICES, "this call writes different values to the same element of",
            "An index is repeated. Whichever value comes last wins, and that can change from run to run."};
    if (conflicts->checker->info->launch->schedule == SB_SCHEDULE_POLLS ||
        (conflicts->has_shared_claim && (has_handshake(conflicts) || site_of(conflicts, second)->claim)))
        return (diagnosis){SB_REMEDY_ATOMIC_CLAIM, "several threads pass the test of a flag together, and race on",
                           "A test and a separate store do not make a lock or a claim, even if they are volatile: "
                           "other threads can pass the test before the store."};
    if (is_too_narrow(first, second, race->distance) && both_strong(conflicts, first, second, race->distance))
        return (diagnosis){SB_REMEDY_WIDER_SCOPE, "different blocks use block-scoped atomics on",
                           "An operation of block scope is atomic only among the threads of one block."};
    if (!has_atomic && sb_is_trusted_code(first->instruction) && sb_is_trusted_code(second->instruction) && is_update)
        return (diagnosis){SB_REMEDY_ATOMIC_TOTAL, "threads overwrite each other's additions to",
                           "The plain additions of an accumulator are for one that a single thread owns."};
    // Lanes that pass values to each other lack a warp sync, whatever flags the kernel has besides.
    bool passes_values =
        race->distance == SB_SAME_WARP && sb_access_kind_of(first) != sb_access_kind_of(second) && !is_update;
    if (!has_atomic && !passes_values && has_handshake(conflicts))
        return (diagnosis){SB_REMEDY_FENCE, "a flag or lock fails to order the accesses to",
                           "A flag or a lock orders other memory only if the writer fences before setting it and the "
                           "reader after seeing it, at a scope that holds them both."};
    if (is_update)
        return (diagnosis){
            SB_REMEDY_ATOMIC, "threads overwrite each other's updates to",
            "Each reads the old value, changes it and stores it back, so when two overlap, one is lost."};
    if (sb_access_kind_of(first) == SB_ACCESS_STORE && sb_access_kind_of(second) == SB_ACCESS_STORE)
        return (diagnosis){SB_REMEDY_ONE_WRITER, "threads write different values to the same element of",
                           "Whichever comes last wins, and that can change from run to run."};
    if (race->distance == SB_OTHER_BLOCK && has_atomic)
        return (diagnosis){SB_REMEDY_ALL_ATOMIC, "plain and atomic accesses race on",
                           "An atomic operation is safe only against other atomic ones, and blocks run in any order."};
    if (race->distance == SB_OTHER_BLOCK)
        return (diagnosis){SB_REMEDY_SEPARATE_OUTPUT, "blocks read what other blocks write in",
                           "Blocks run in any order, and a barrier holds only the threads of one, so the read may get "
                           "the old value or the new."};
    if (race->distance == SB_SAME_BLOCK)
        return (diagnosis){SB_REMEDY_BLOCK_BARRIER, "no barrier separates the threads' accesses to",
                           "The warps of a block run at their own pace, so either access may come first."};
    return (diagnosis){SB_REMEDY_WARP_BARRIER, "lanes of a warp count on running in step to share",
                       "Without a sync the lanes of a warp need not run in step, and the compiler may move their "
                       "loads ahead of each other's stores."};
}

bool sb_conflict_wants_barrier(sb_conflicts *conflicts, const sb_conflict *race)
{
    sb_remedy remedy = diagnose(conflicts, race).remedy;
    return remedy == SB_REMEDY_BLOCK_BARRIER || remedy == SB_REMEDY_WARP_BARRIER;
}

static json_t *access_json(sb_conflicts *conflicts, sb_mark mark)
{
    static const char *const kinds[] = {"read", "write", "atomic"};
    const sb_launch_info *info = conflicts->checker->info;
    const sb_step *step = step_of(conflicts, mark);
    sb_dimensions block = sb_coordinates(sb_mark_block(conflicts->ordering, mark), info->launch->grid);
    sb_dimensions thread = sb_coordinates(mark & SB_MARK_THREAD, info->launch->block);
    return json_pack("{s:s, s:i, s:[iii], s:[iii]}", "kind", kinds[sb_access_kind_of(step)], "line",
                     sb_place_of_step(info, step).line, "block", block.x, block.y, block.z, "thread", thread.x,
                     thread.y, thread.z);
}

// "thread 3 of block 0 writes it at case.py:20"
static const char *access_text(sb_conflicts *conflicts, sb_mark mark, const char *what)
{
    const sb_launch_info *info = conflicts->checker->info;
    const sb_step *step = step_of(conflicts, mark);
    sb_name thread = sb_name_thread(info->launch, sb_mark_block(conflicts->ordering, mark), mark & SB_MARK_THREAD);
    return sb_arena_format(&conflicts->checker->arena, "%s %s %s at %s", thread.text,
                           sb_verb_of(sb_access_kind_of(step)), what, sb_name_place(sb_place_of_step(info, step)).text);
}

static sb_finding describe(sb_conflicts *conflicts, const sb_conflict *race, const char *reason)
{
    sb_checker *checker = conflicts->checker;
    sb_finding finding = {
        .cause = SB_CAUSE_RACE,
        .place = sb_place_of_step(checker->info, step_of(conflicts, race->later)),
        .explanation = sb_arena_format(&checker->arena, "For example, %s and %s, with nothing to order the two. %s",
                                       access_text(conflicts, race->earlier, race->names.element.text),
                                       access_text(conflicts, race->later, "it"), reason),
        .array = sb_proper_name(&race->names.array),
        .element = race->names.element.text,
        .details = json_pack("{s:s, s:[oo]}", "space", race->is_shared ? "shared" : "global", "accesses",
                             access_json(conflicts, race->earlier), access_json(conflicts, race->later)),
    };
    sb_add_line(&finding, sb_place_of_step(checker->info, step_of(conflicts, race->earlier)));
    return finding;
}

// Whether the update is an addition to a float or a double.
static bool adds_reals(const sb_program *program, const sb_step *update)
{
    sb_place place = sb_place_of_step(NULL, update);
    SB_EACH_STEP (step, program) {
        sb_op op = step->form.op;
        if ((op == SB_OP_ADD || op == SB_OP_SUB || op == SB_OP_FMA) && sb_kind_of(step->form.type) == SB_KIND_FLOAT &&
            step->form.type == update->form.type && sb_is_same_place(sb_place_of_step(NULL, step), place))
            return true;
    }
    return false;
}

static void report_race(sb_conflicts *conflicts, const sb_conflict *race)
{
    sb_checker *checker = conflicts->checker;
    const sb_program *program = checker->info->launch->program;
    diagnosis found = diagnose(conflicts, race);
    sb_finding finding = describe(conflicts, race, found.reason);
    finding.remedy = found.remedy;
    finding.message = sb_arena_format(&checker->arena, "%s %s", found.message, race->names.array.text);
    uint64_t lost = 0, updates = 0;
    for (uint32_t i = 0; i < program->step_count; i++) {
        const sb_access_site *site = &conflicts->sites[i];
        if (!site->raced)
            continue;
        sb_add_line(&finding, sb_place_of_step(checker->info, &program->steps[i]));
        lost += site->lost;
        updates += site->updates ? site->accesses : 0;
    }
    json_object_set_new(finding.details, "lost_updates", json_integer((json_int_t)lost));
    if (found.remedy == SB_REMEDY_ATOMIC && adds_reals(program, step_of(conflicts, race->later)))
        json_object_set_new(finding.details, "floating", json_true());
    if (conflicts->order)
        finding.explanation = sb_arena_format(
            &checker->arena, "%s The watched run happened to order them; this is when %s, as they may on a card.",
            finding.explanation, conflicts->order);
    else if (lost)
        finding.explanation =
            sb_arena_format(&checker->arena,
                            "%s In this run %" PRIu64 " of %" PRIu64 " updates were lost; a card, which "
                            "runs many warps at once, may lose more.",
                            finding.explanation, lost, updates);
    else if (found.remedy == SB_REMEDY_ATOMIC)
        finding.explanation = sb_arena_format(
            &checker->arena, "%s This run, in which warps take turns, lost none; a card runs them at once.",
            finding.explanation);
    sb_checker_report(checker, &finding);
}

void sb_conflicts_report(sb_conflicts *conflicts)
{
    sb_checker *checker = conflicts->checker;
    const sb_conflict *race = sb_conflicts_worst(conflicts);
    if (race) {
        report_race(conflicts, race);
    } else if (conflicts->benign && !sb_report_has(checker->report, SB_CAUSE_RACE, checker->info->kernel)) {
        sb_finding finding = describe(conflicts, conflicts->benign,
                                      "They store the same value, so the result does not depend on which comes first.");
        finding.benign = true;
        finding.message = sb_arena_format(&checker->arena, "several threads write the same value to one element of %s",
                                          conflicts->benign->names.array.text);
        sb_checker_report(checker, &finding);
    }
}

// The lanes of a warp that runs OpenMP code repeat each other's accesses outside simd loops, so the race check takes
// them for one thread. This finds the one race among them that is certain: a store by which they write different values
// to the same place.
#include "analysis/common/check.h"

// Two threads that store different values to one place.
typedef struct collision {
    const sb_step *step; // NULL for none
    sb_place place;
    uint64_t block;
    uint32_t threads[2];
} collision;

typedef struct sb_simd {
    sb_observer observer;
    sb_checker *checker;
    sb_place place; // the user's latest line, for a store in a library
    collision first;
} sb_simd;

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_simd *simd = self;
    sb_place place = sb_place_of_step(NULL, access->step);
    simd->place = place.file ? place : simd->place;
    if (simd->first.step || access->kind != SB_ACCESS_STORE || access->space == SB_MOD_LOCAL ||
        access->step->form.order > SB_MOD_WEAK || strstr(sb_function_file(access->step->function), "/libgomp/"))
        return;
    SB_EACH_LANE (lane, access->lanes)
        for (unsigned other = 0; other < lane; other++)
            if (access->lanes >> other & 1 && access->offsets[other] == access->offsets[lane] &&
                access->after[other] != access->after[lane]) {
                simd->first = (collision){
                    access->step, simd->place, warp->block, {sb_thread_of(warp, other), sb_thread_of(warp, lane)}};
                return;
            }
}

static sb_observer *fork_check(void *self, sb_arena *arena)
{
    sb_simd *fork = SB_NEW(arena, sb_simd, 1);
    fork->observer = (sb_observer){fork, .access = ((const sb_simd *)self)->observer.access};
    return &fork->observer;
}

static void merge_fork(void *self, void *fork)
{
    sb_simd *simd = self;
    const sb_simd *part = fork;
    if (!simd->first.step) {
        simd->first = part->first;
        simd->first.place = part->first.place.file ? part->first.place : simd->place;
    }
    simd->place = part->place.file ? part->place : simd->place;
}

static sb_observer *begin(void *self, sb_checker *checker)
{
    sb_simd *simd = self;
    bool has_simd = checker->info->launch->program->kernel->has_simd;
    *simd = (sb_simd){{simd, .access = has_simd ? on_access : NULL, .fork = fork_check, .merge = merge_fork},
                      checker,
                      checker->info->place};
    return &simd->observer;
}

static void report(void *self, const sb_outcome *outcome)
{
    (void)outcome;
    const sb_simd *simd = self;
    const collision *first = &simd->first;
    if (!first->step)
        return;
    const sb_launch *launch = simd->checker->info->launch;
    bool is_sincos = sb_starts_with(first->step->function->name, "sincos");
    sb_finding finding = {
        SB_CAUSE_RACE, is_sincos ? SB_REMEDY_NONE : SB_REMEDY_ONE_WRITER, .place = first->place,
        .message = is_sincos ? "the lanes of a simd loop overwrite each other's sine and cosine here"
                             : "the lanes of a simd loop store different values to one place here",
        .explanation = sb_arena_format(
            &simd->checker->arena, "Both %s and %s write it, and one value is lost.%s",
            sb_name_thread(launch, first->block, first->threads[0]).text,
            sb_name_thread(launch, first->block, first->threads[1]).text,
            is_sincos ? " The compiler is at fault: it joins sin and cos of one angle into a call of sincos, and gives "
                        "all the lanes one place for its results. Take `simd` off the directive."
                      : "")};
    sb_checker_report(simd->checker, &finding);
}

const sb_check sb_simd_check = {sizeof(sb_simd), .begin = begin, .report = report};

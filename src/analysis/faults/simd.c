#include "analysis/faults/simd.h"

typedef struct sb_simd {
    sb_observer observer;
    sb_watch *watch;
    sb_place place; // the user's latest line, for a store in a library
    bool is_reported;
} sb_simd;

static void report(sb_simd *simd, const sb_warp *warp, const sb_access *access, unsigned first, unsigned second)
{
    sb_watch *watch = simd->watch;
    const sb_launch *launch = watch->info->launch;
    bool is_sincos = sb_starts_with(access->step->function->name, "sincos");
    sb_finding finding = {
        SB_CAUSE_RACE, is_sincos ? SB_REMEDY_NONE : SB_REMEDY_ONE_WRITER, .place = simd->place,
        .message = is_sincos ? "the lanes of a simd loop overwrite each other's sine and cosine here"
                             : "the lanes of a simd loop store different values to one place here",
        .explanation = sb_arena_format(
            &watch->arena, "Both %s and %s write it, and one value is lost.%s",
            sb_name_thread(launch, warp->block, sb_thread_of(warp, first)).text,
            sb_name_thread(launch, warp->block, sb_thread_of(warp, second)).text,
            is_sincos ? " The compiler is at fault: it joins sin and cos of one angle into a call of sincos, and gives "
                        "all the lanes one place for its results. Take `simd` off the directive."
                      : "")};
    simd->is_reported = true;
    sb_watch_report(watch, &finding);
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_simd *simd = self;
    sb_place place = sb_place_of_step(NULL, access->step);
    simd->place = place.file ? place : simd->place;
    if (simd->is_reported || access->kind != SB_ACCESS_STORE || access->space == SB_MOD_LOCAL ||
        access->step->form.order > SB_MOD_WEAK || strstr(sb_function_file(access->step->function), "/libgomp/"))
        return;
    SB_EACH_LANE (lane, access->lanes)
        for (unsigned other = 0; other < lane; other++)
            if (access->lanes >> other & 1 && access->offsets[other] == access->offsets[lane] &&
                access->after[other] != access->after[lane]) {
                report(simd, warp, access, other, lane);
                return;
            }
}

static sb_observer *begin(void *self, sb_watch *watch)
{
    sb_simd *simd = self;
    bool has_simd = watch->info->launch->program->kernel->has_simd;
    *simd = (sb_simd){{simd, .access = has_simd ? on_access : NULL}, watch, watch->info->place};
    return &simd->observer;
}

const sb_check sb_simd_check = {sizeof(sb_simd), .begin = begin};

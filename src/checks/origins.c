#include "checks/origins.h"

static bool are_alike(const sb_undefined *a, const sb_undefined *b)
{
    return a->kernel == b->kernel && a->space == b->space && sb_same_place(a->place, b->place) &&
           !strcmp(a->spot.array.text, b->spot.array.text);
}

sb_state sb_origins_add(sb_origins *origins, sb_watch *watch, sb_undefined origin)
{
    origin.kernel = sb_keep_text(watch->texts, watch->scene->kernel);
    origin.launch_number = watch->scene->number;
    origin.place = sb_keep_place(watch->texts, origin.place);
    origin.allocated_at = sb_keep_place(watch->texts, origin.allocated_at);
    unsigned vacant = origins->count;
    for (unsigned i = origins->count; i-- > 0;) {
        if (are_alike(&origins->items[i], &origin))
            return (sb_state)(SB_STATE_ORIGINS + 2 * i);
        if (!origins->items[i].kernel)
            vacant = i;
    }
    if (vacant == SB_MOST_ORIGINS) {
        sb_report_unchecked(watch->report,
                            "More than %d lines read memory that nobody wrote; values from the later ones were not "
                            "followed.",
                            SB_MOST_ORIGINS);
        return SB_STATE_WRITTEN;
    }
    origins->count += vacant == origins->count;
    origins->items[vacant] = origin;
    return (sb_state)(SB_STATE_ORIGINS + 2 * vacant);
}

void sb_origin_report(sb_undefined *origin, sb_report *report, const char *use, sb_place used_at)
{
    char message[256], reason[384], explanation[1536];
    sb_finding finding = {.cause = origin->space ? SB_CAUSE_UNINITIALIZED : SB_CAUSE_BARRIER,
                          .kernel = origin->kernel,
                          .place = origin->place,
                          .related = origin->allocated_at,
                          .message = message,
                          .explanation = explanation};
    if (origin->space) {
        finding.array = sb_proper_name(&origin->spot.array);
        finding.element = origin->spot.element.text;
        (void)snprintf(message, sizeof message, "this line reads %s before anything has written it",
                       origin->spot.array.text);
    }
    if (origin->space == SB_MOD_GLOBAL) {
        finding.remedy = SB_REMEDY_ZERO_GLOBAL;
        (void)snprintf(reason, sizeof reason,
                       "The memory was allocated at %s. New device memory holds whatever was there before, which is "
                       "often zero, so the program may seem to work.",
                       sb_name_place(origin->allocated_at).text);
    } else if (origin->space) {
        bool is_shared = origin->space == SB_MOD_SHARED;
        finding.remedy = is_shared ? SB_REMEDY_ZERO_SHARED : SB_REMEDY_ZERO_LOCAL;
        (void)snprintf(reason, sizeof reason, "%s memory is not cleared: it holds whatever an earlier %s left there.",
                       is_shared ? "Shared" : "Local", is_shared ? "block" : "thread");
    } else {
        finding.remedy = SB_REMEDY_WARP_MASK;
        (void)snprintf(message, sizeof message, "this shuffle reads a lane that takes no part in it");
        (void)snprintf(reason, sizeof reason, "What a shuffle gets from such a lane is undefined.");
    }
    (void)snprintf(explanation, sizeof explanation, "For example, %s reads %s, and such a value %s%s%s. %s%s",
                   origin->thread.text, origin->spot.element.text, use, used_at.file ? " at " : "",
                   used_at.file ? sb_name_place(used_at).text : "", reason, origin->aside ? origin->aside : "");
    sb_add_line(&finding, used_at);
    sb_add_line(&finding, origin->allocated_at);
    finding.weight = sb_fault_weight(finding.cause, origin->launch_number);
    if (!sb_report_has(report, finding.cause, finding.kernel))
        sb_report_add(report, &finding);
    origin->is_settled = true;
}

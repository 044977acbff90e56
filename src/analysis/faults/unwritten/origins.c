#include "analysis/faults/unwritten/origins.h"

static bool are_alike(const sb_undefined *a, const sb_undefined *b)
{
    return a->kernel == b->kernel && a->source == b->source && sb_is_same_place(a->place, b->place) &&
           !strcmp(a->names.array.text, b->names.array.text);
}

sb_state sb_origins_add(sb_undefined_origins *origins, sb_checker *checker, sb_undefined origin)
{
    origin.kernel = sb_intern(checker->strings, checker->info->kernel);
    origin.launch_number = checker->info->number;
    origin.place = sb_intern_place(checker->strings, origin.place);
    origin.allocated_at = sb_intern_place(checker->strings, origin.allocated_at);
    unsigned vacant = origins->count;
    for (unsigned i = origins->count; i-- > 0;) {
        if (are_alike(&origins->items[i], &origin))
            return (sb_state)(SB_STATE_ORIGINS + 2 * i);
        if (!origins->items[i].kernel)
            vacant = i;
    }
    if (vacant == SB_MOST_ORIGINS) {
        sb_report_unchecked(checker->report,
                            "More than %d lines read memory that nobody wrote; values from the later ones were not "
                            "followed.",
                            SB_MOST_ORIGINS);
        return SB_STATE_WRITTEN;
    }
    origins->count += vacant == origins->count;
    origins->items[vacant] = origin;
    return (sb_state)(SB_STATE_ORIGINS + 2 * vacant);
}

static const struct wording {
    sb_remedy remedy;
    const char *message; // NULL where it names the array
    const char *reason;
} wordings[] = {
    [SB_FROM_GLOBAL] = {SB_REMEDY_ZERO_GLOBAL, NULL,
                        "New device memory holds whatever was there before, which is often zero, so the program may "
                        "seem to work."},
    [SB_FROM_SHARED] = {SB_REMEDY_ZERO_SHARED, NULL,
                        "Shared memory is not cleared: it holds whatever an earlier block left there."},
    [SB_FROM_LOCAL] = {SB_REMEDY_ZERO_LOCAL, NULL,
                       "Local memory is not cleared: it holds whatever an earlier thread left there."},
    [SB_FROM_NUMBA_LOCAL] = {SB_REMEDY_ZERO_LOCAL, NULL,
                             "Numba promises nothing of a new local array. This version happens to clear it once, as "
                             "the kernel starts, so the program may seem to work."},
    [SB_FROM_REGISTER] = {SB_REMEDY_ZERO_LOCAL, "this line uses a variable before anything has set it",
                          "A variable with no starting value holds whatever its register held before."},
    [SB_FROM_SHUFFLE] = {SB_REMEDY_WARP_MASK, "this shuffle reads a lane that takes no part in it",
                         "What a shuffle gets from such a lane is undefined."},
};

void sb_origin_report(sb_undefined *origin, sb_report *report, const char *use, sb_place used_at)
{
    const struct wording *wording = &wordings[origin->source];
    char message[256], example[384] = "Its value", allocation[256] = "", explanation[1536];
    (void)snprintf(message, sizeof message, "this line reads %s before anything has written it",
                   origin->names.array.text);
    if (origin->source != SB_FROM_REGISTER)
        (void)snprintf(example, sizeof example, "For example, %s reads %s, and such a value", origin->thread.text,
                       origin->names.element.text);
    if (origin->allocated_at.file)
        (void)snprintf(allocation, sizeof allocation, "The memory was allocated at %s. ",
                       sb_name_place(origin->allocated_at).text);
    (void)snprintf(explanation, sizeof explanation, "%s %s%s%s. %s%s%s", example, use, used_at.file ? " at " : "",
                   used_at.file ? sb_name_place(used_at).text : "", allocation, wording->reason,
                   origin->aside ? origin->aside : "");
    sb_cause cause = origin->source == SB_FROM_SHUFFLE ? SB_CAUSE_BARRIER : SB_CAUSE_UNINITIALIZED;
    sb_finding finding = {.cause = cause,
                          .remedy = wording->remedy,
                          .kernel = origin->kernel,
                          .place = origin->place,
                          .related = origin->allocated_at,
                          .message = wording->message ? wording->message : message,
                          .explanation = explanation,
                          .array = sb_proper_name(&origin->names.array),
                          .element = wording->message ? NULL : origin->names.element.text,
                          .weight = sb_fault_weight(cause, origin->launch_number)};
    sb_add_line(&finding, used_at);
    // A kernel's first origin gives the finding, and the others add their lines to it.
    if (sb_report_has(report, cause, finding.kernel))
        finding.weight = 0;
    if (origin->skipped.kernel)
        sb_report_skipped_store(&origin->skipped, report, finding, origin->names.array.text);
    else
        sb_report_add(report, &finding);
    origin->is_settled = true;
}

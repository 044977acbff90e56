#include "analysis/faults/unwritten/copied_gaps.h"

#include <stdlib.h>

typedef struct sb_held_gap {
    struct sb_held_gap *next;
    sb_arena arena; // for the finding's texts
    sb_finding finding;
    sb_copied_gap gap;
    bool is_listed;
} held_gap;

static sb_copied_gap sample(const sb_content *content, const sb_transfer *transfer)
{
    const sb_state *states = content->states + transfer->from_offset;
    uint64_t start = (uintptr_t)transfer->host_to;
    uint32_t step = content->element_size;
    size_t missing = 0, seen = 0;
    for (size_t at = 0; at < transfer->size; at += step)
        missing += states[at] == SB_STATE_NEVER_WRITTEN;
    sb_copied_gap gap = {.element_size = step};
    for (size_t at = 0; at < transfer->size; at += step) {
        if (states[at] != SB_STATE_NEVER_WRITTEN) {
            gap.neighbour = seen && gap.neighbour ? gap.neighbour : start + at;
            continue;
        }
        if (!seen || seen == missing / 2 || seen == missing - 1)
            gap.samples[!seen ? 0 : seen == missing - 1 ? 2 : 1] = start + at;
        seen++;
    }
    return gap;
}

bool sb_gaps_hold_back(sb_contents *contents, const sb_content *content, const sb_transfer *transfer,
                       const sb_finding *finding)
{
    sb_copied_gap gap =
        contents->is_host_followed && transfer->host_to ? sample(content, transfer) : (sb_copied_gap){0};
    if (!gap.samples[0] || !gap.neighbour)
        return false;
    held_gap *held = sb_need(malloc(sizeof *held));
    *held = (held_gap){contents->held_gaps, .finding = *finding, .gap = gap};
    contents->held_gaps = held->gap.owner = held;
    const char **strings[] = {&held->finding.message, &held->finding.explanation, &held->finding.array};
    for (unsigned i = 0; i < SB_COUNT(strings); i++)
        *strings[i] = *strings[i] ? sb_arena_text(&held->arena, *strings[i], strlen(*strings[i])) : NULL;
    return true;
}

static void drop(held_gap **link)
{
    held_gap *held = *link;
    *link = held->next;
    sb_arena_free(&held->arena);
    free(held);
}

void sb_gaps_notify(sb_contents *contents, const sb_host_event *event)
{
    for (held_gap **link = &contents->held_gaps, *held; (held = *link);) {
        if (event->kind == SB_HOST_REQUEST_GUARDS && !held->is_listed) {
            held->is_listed = true;
            SB_PUSH(&event->request->arena, event->request->gaps, held->gap);
        }
        bool is_fault = event->kind == SB_HOST_EXIT || (event->kind == SB_HOST_GAP_LEFT && event->gap == held);
        if (is_fault && !sb_report_has(contents->report, held->finding.cause, held->finding.kernel))
            sb_report_add(contents->report, &held->finding);
        if (event->gap == held)
            drop(link);
        else
            link = &held->next;
    }
}

void sb_gaps_free(sb_contents *contents)
{
    while (contents->held_gaps)
        drop(&contents->held_gaps);
}

#include "checks/contents.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LARGEST_LONE_STRUCT = 256, LONGEST_PADDING = 7, MOST_PERIODS = 16 };

void sb_contents_free(sb_contents *contents)
{
    SB_EACH (item, contents->by_index)
        if (*item)
            free(((sb_content *)*item)->states);
    sb_arena_free(&contents->arena);
}

sb_content *sb_content_reset(sb_contents *contents, const sb_allocation *allocation)
{
    sb_content *content = sb_side_item(&contents->arena, &contents->by_index, allocation->index, sizeof *content);
    bool starts_empty = allocation->kind == SB_MEMORY_DEVICE || allocation->kind == SB_MEMORY_HEAP;
    free(content->states);
    *content = (sb_content){.serial = allocation->serial,
                            .size = allocation->size,
                            .undefined = starts_empty ? allocation->size : 0,
                            .is_known = true,
                            .is_host_visible = allocation->kind >= SB_MEMORY_MANAGED};
    return content;
}

sb_state *sb_content_states(sb_content *content)
{
    if (content->states)
        return content->states;
    content->states = sb_need(calloc(content->size + sizeof(uint64_t), 1));
    if (!content->undefined)
        memset(content->states, SB_STATE_WRITTEN, content->size);
    return content->states;
}

void sb_content_tidy(sb_content *content)
{
    if (content->undefined)
        return;
    free(content->states);
    content->states = NULL;
}

static bool is_defined(sb_contents *contents, sb_state state)
{
    return state == SB_STATE_WRITTEN ||
           (state >= SB_STATE_ORIGINS && sb_origin_of(&contents->origins, state)->is_settled);
}

// Whether the gaps lie as those in a struct do, or repeat as those in an array of structs or of padded rows do.
static bool is_padding(const sb_content *content)
{
    const sb_state *states = content->states;
    size_t size = content->size, longest = 0, tries = 0;
    if (states[0] != SB_STATE_WRITTEN)
        return false;
    for (size_t at = 1, gap = 0; at < size && tries < MOST_PERIODS; at++) {
        bool resumes = gap && states[at] == SB_STATE_WRITTEN;
        gap = states[at] == SB_STATE_WRITTEN ? 0 : gap + 1;
        longest = gap > longest ? gap : longest;
        if (!resumes)
            continue;
        tries++;
        size_t same = 0;
        while (same + at < size && (states[same] == SB_STATE_WRITTEN) == (states[same + at] == SB_STATE_WRITTEN))
            same++;
        // The rows of a pitched allocation may also stop short of its end.
        size_t rest = same + at;
        while (same >= at && rest < size && states[rest] != SB_STATE_WRITTEN && at % 32 == 0)
            rest++;
        if (rest == size && at <= size / 2)
            return true;
    }
    return size <= LARGEST_LONE_STRUCT && longest <= LONGEST_PADDING;
}

static bool report_origin(sb_contents *contents, const sb_content *content, size_t offset, size_t size, bool copies_too,
                          const char *use, sb_place place)
{
    for (size_t at = offset; content->states && at < offset + size; at++) {
        sb_state state = content->states[at];
        if (state >= SB_STATE_ORIGINS && (copies_too || state & SB_STATE_COMPUTED) && !is_defined(contents, state)) {
            sb_origin_report(sb_origin_of(&contents->origins, state), contents->report, use, place);
            return true;
        }
    }
    return false;
}

bool sb_contents_deliver(sb_contents *contents, sb_content *content, size_t offset, size_t size, const char *use,
                         sb_place place)
{
    bool copies_too = content->states && (content->is_plain || !is_padding(content)), any = false;
    while (report_origin(contents, content, offset, size, copies_too, use, place))
        any = true;
    return any;
}

void sb_contents_close(sb_contents *contents, sb_content *content, bool unread)
{
    if (content->has_result || !unread)
        report_origin(contents, content, 0, content->size, false, "is stored as a result", content->written_at);
    content->has_result = false;
    content->undefined = 0;
    sb_content_tidy(content);
}

static void report_gap(sb_contents *contents, const sb_transfer *transfer, const sb_holder *holder, const char *message,
                       const char *explanation)
{
    const sb_allocation *from = transfer->from;
    sb_name array = sb_name_array(NULL, from, from->address + transfer->from_offset);
    sb_finding finding = {.cause = SB_CAUSE_UNINITIALIZED,
                          .remedy = SB_REMEDY_WRITE_OUTPUT,
                          .kernel = holder->kernel ? holder->kernel : "",
                          .place = holder->place.file ? holder->place : transfer->place,
                          .related = from->allocated_at,
                          .message = message,
                          .explanation = explanation,
                          .array = sb_proper_name(&array),
                          .weight = sb_fault_weight(SB_CAUSE_UNINITIALIZED, holder->launch_number)};
    sb_add_line(&finding, sb_content_of(contents, from)->written_at);
    sb_add_line(&finding, from->allocated_at);
    sb_add_line(&finding, transfer->place);
    if (!sb_report_has(contents->report, finding.cause, finding.kernel))
        sb_report_add(contents->report, &finding);
}

static void report_empty(sb_contents *contents, const sb_content *content, const sb_transfer *transfer)
{
    // A refused launch is never seen here, so any fault may explain an output that no kernel was given.
    if (content->given.kernel ? content->given.faulted : sb_report_fault_count(contents->report) > 0)
        return;
    char message[256], explanation[768];
    (void)snprintf(message, sizeof message,
                   content->given.kernel ? "this launch never writes %s" : "nothing has written %s",
                   sb_name_array(NULL, transfer->from, transfer->from->address + transfer->from_offset).text);
    (void)snprintf(explanation, sizeof explanation,
                   "It is allocated at %s and copied back at %s, but no kernel or copy has stored anything in it. The "
                   "host gets whatever the memory held before.",
                   sb_name_place(transfer->from->allocated_at).text, sb_name_place(transfer->place).text);
    report_gap(contents, transfer, &content->given, message, explanation);
}

static void report_partial(sb_contents *contents, const sb_content *content, const sb_transfer *transfer)
{
    size_t first = 0, missing = 0;
    for (size_t at = transfer->from_offset; at < transfer->from_offset + transfer->size; at++)
        if (content->states[at] == SB_STATE_NEVER_WRITTEN && !missing++)
            first = at;
    if (!missing || !content->writer.kernel || content->writer.faulted || content->is_scattered ||
        (!content->is_plain && is_padding(content)))
        return;
    const sb_allocation *from = transfer->from;
    unsigned size = from->array.element_size ? from->array.element_size : content->store_size;
    char message[256], explanation[1024];
    (void)snprintf(message, sizeof message, "this launch leaves part of %s unwritten",
                   sb_name_array(NULL, from, from->address + first).text);
    (void)snprintf(explanation, sizeof explanation,
                   "Nothing has written %zu of the %zu elements that are copied back at %s; the first is %s. It was "
                   "allocated at %s, and the host gets whatever the memory held before.",
                   (missing + size - 1) / size, (transfer->size + size - 1) / size, sb_name_place(transfer->place).text,
                   sb_name_element(NULL, from, from->address + first, size).text,
                   sb_name_place(from->allocated_at).text);
    report_gap(contents, transfer, &content->writer, message, explanation);
}

static bool has_gap(sb_contents *contents, const sb_content *content, size_t offset, size_t size)
{
    for (size_t at = offset; at < offset + size; at++)
        if (!is_defined(contents, content->states[at]))
            return true;
    return false;
}

static void copy_back(sb_contents *contents, sb_content *content, const sb_transfer *transfer)
{
    const sb_array *array = &transfer->from->array;
    content->is_plain = array->dimensions && array->type != SB_TYPE_NONE;
    content->has_result = false;
    if (!content->states || (content->undefined == content->size && !content->writer.kernel))
        report_empty(contents, content, transfer);
    else if (has_gap(contents, content, transfer->from_offset, transfer->size) &&
             !sb_contents_deliver(contents, content, transfer->from_offset, transfer->size,
                                  "reaches the result that is copied back", transfer->place))
        report_partial(contents, content, transfer);
}

static size_t count_undefined(const sb_state *states, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += states[i] != SB_STATE_WRITTEN;
    return count;
}

void sb_contents_transfer(sb_contents *contents, const sb_transfer *transfer)
{
    sb_content *from = transfer->from ? sb_content_of(contents, transfer->from) : NULL;
    sb_content *to = transfer->to ? sb_content_of(contents, transfer->to) : NULL;
    if (from && !from->undefined)
        from = NULL;
    if (from && (!to || to->is_host_visible)) {
        copy_back(contents, from, transfer);
        from = NULL;
    }
    if (!to || (!from && !to->undefined) || (from && !from->states && !to->states && to->undefined))
        return;
    if (!from && transfer->size == to->size) {
        to->undefined = 0;
    } else {
        sb_state *states = sb_content_states(to) + transfer->to_offset;
        to->undefined -= count_undefined(states, transfer->size);
        if (from)
            memmove(states, sb_content_states(from) + transfer->from_offset, transfer->size);
        else
            memset(states, SB_STATE_WRITTEN, transfer->size);
        to->undefined += count_undefined(states, transfer->size);
    }
    sb_content_tidy(to);
}

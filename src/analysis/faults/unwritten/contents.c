#include "analysis/faults/unwritten/contents.h"

#include "analysis/faults/unwritten/copied_gaps.h"
#include "analysis/faults/unwritten/managed.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LARGEST_SCALAR = 16,
    LARGEST_LONE_STRUCT = 256,
    LARGEST_UNIFORM_STRUCT = 32,
    ROW_ALIGNMENT = 128,
    LONGEST_PADDING = 7,
    MOST_PERIODS = 16,
    LARGEST_MISCOUNT = 2,
};

sb_content *sb_content_reset(sb_contents *contents, const sb_allocation *allocation)
{
    sb_content *content = sb_side_item(&contents->arena, &contents->by_index, allocation->index, sizeof *content);
    bool starts_empty =
        (allocation->kind == SB_MEMORY_DEVICE && !contents->has_unseen_writers) || allocation->kind == SB_MEMORY_HEAP;
    free(content->states);
    free(content->gaps);
    bool is_listed = content->is_listed;
    memset(content, 0, sizeof *content);
    content->is_listed = is_listed;
    content->serial = allocation->serial;
    content->size = allocation->size;
    content->undefined = starts_empty ? allocation->size : 0;
    content->is_known = true;
    content->is_host_visible = sb_host_can_write(allocation);
    return content;
}

static bool is_defined(sb_contents *contents, sb_state state)
{
    return state == SB_STATE_WRITTEN ||
           (state >= SB_STATE_ORIGINS && sb_origin_of(&contents->origins, state)->is_settled);
}

// Whether the gaps repeat every `period` bytes. The rows of a pitched allocation may stop short of its end.
static bool repeats(const sb_state *states, size_t size, size_t period)
{
    size_t at = period;
    while (at < size && (states[at] == SB_STATE_WRITTEN) == (states[at - period] == SB_STATE_WRITTEN))
        at++;
    while (at >= 2 * period && at < size && period % ROW_ALIGNMENT == 0 && states[at] != SB_STATE_WRITTEN)
        at++;
    return at == size && period <= size / 2;
}

// Members of one size need no padding between them. They are only rounded up to a power of two, as x, y and z are to
// four, which leaves less than half empty.
static bool fits_structs(const sb_content *content, size_t period, size_t empty)
{
    if (content->has_mixed_sizes)
        return true;
    return period <= LARGEST_UNIFORM_STRUCT &&
           (content->elements == SB_ELEMENTS_STRUCTS || (!(period & (period - 1)) && 2 * empty < period));
}

// Whether the gaps lie as those in a struct do, or repeat as those in an array of structs or of padded rows do.
static bool is_padding(const sb_content *content, size_t offset, size_t size)
{
    const sb_state *states = content->states + offset;
    size_t first_gap = 0, gap = 0, longest = 0, empty = 0, tries = 0;
    if (content->elements == SB_ELEMENTS_DENSE || states[0] != SB_STATE_WRITTEN)
        return false;
    for (size_t at = 1; at < size && tries < MOST_PERIODS; at++) {
        gap = states[at] == SB_STATE_WRITTEN ? 0 : gap + 1;
        longest = gap > longest ? gap : longest;
        empty += gap != 0;
        if (gap != 1)
            continue;
        first_gap = first_gap ? first_gap : at;
        size_t period = at - first_gap;
        bool fits_rows = period % ROW_ALIGNMENT == 0 && longest > content->store_size;
        if (period && (fits_structs(content, period, empty - 1) || fits_rows) && repeats(states, size, period))
            return true;
        tries++;
    }
    return content->elements != SB_ELEMENTS_NUMBERS && size <= LARGEST_LONE_STRUCT && longest <= LONGEST_PADDING &&
           (content->has_mixed_sizes || size <= 2 * sizeof(uint64_t) || longest < content->store_size);
}

static bool report_origin(sb_contents *contents, const sb_content *content, size_t offset, size_t size, bool copies_too,
                          const char *use, sb_place place)
{
    sb_undefined *first = NULL;
    for (size_t at = offset; content->states && at < offset + size; at++) {
        sb_state state = content->states[at];
        if (state < SB_STATE_ORIGINS || !(copies_too || state & SB_STATE_COMPUTED))
            continue;
        sb_undefined *origin = sb_origin_of(&contents->origins, state);
        if (!origin->is_settled && (!first || origin < first))
            first = origin;
    }
    if (first)
        sb_origin_report(first, contents->report, use, place);
    return first;
}

bool sb_contents_deliver(sb_contents *contents, sb_content *content, size_t offset, size_t size, const char *use,
                         sb_place place)
{
    bool copies_too = content->states && !is_padding(content, offset, size), any = false;
    while (report_origin(contents, content, offset, size, copies_too, use, place))
        any = true;
    return any;
}

static void count_as_written(sb_content *content)
{
    content->has_result = false;
    content->undefined = 0;
    sb_content_tidy(content);
}

// Stops following an allocation: reports an undefined result that it still holds, and counts it as written. If
// `unread`, a result that has been read is not reported, since its readers took only the defined part.
static void finish_content(sb_contents *contents, sb_content *content, bool unread)
{
    if (content->has_result || !unread)
        report_origin(contents, content, 0, content->size, false, "is stored as a result", content->written_at);
    count_as_written(content);
}

static void report_gap(sb_contents *contents, const sb_transfer *transfer, const sb_launch_record *launch,
                       const char *message, const char *explanation)
{
    const sb_allocation *from = transfer->from;
    const sb_content *content = sb_content_of(contents, from);
    sb_name array = sb_name_array(NULL, from, from->address + transfer->from_offset);
    sb_finding finding = {.cause = SB_CAUSE_UNINITIALIZED,
                          .remedy = content->writer.kernel ? SB_REMEDY_FILL_OUTPUT : SB_REMEDY_WRITE_OUTPUT,
                          .kernel = launch->kernel ? launch->kernel : "",
                          .place = launch->place.file ? launch->place : transfer->place,
                          .related = from->allocated_at,
                          .message = message,
                          .explanation = explanation,
                          .array = sb_proper_name(&array),
                          .weight = sb_fault_weight(SB_CAUSE_UNINITIALIZED, launch->launch_number)};
    char both[1536];
    if (launch->index_fault) {
        SB_FORMAT(both, "The launch is at %s. %s", sb_name_place(launch->place).text, explanation);
        finding.place = launch->indexed_at;
        finding.message = launch->index_fault;
        finding.explanation = both;
        finding.remedy = SB_REMEDY_OWN_INDEX;
        sb_add_line(&finding, launch->place);
    }
    sb_add_line(&finding, content->written_at);
    sb_add_line(&finding, from->allocated_at);
    sb_add_line(&finding, transfer->place);
    if (sb_report_has(contents->report, finding.cause, finding.kernel))
        return;
    if (content->skipped.kernel && sb_content_is_empty(content))
        sb_report_skipped_store(&content->skipped, contents->report, finding, array.text);
    else if (launch != &content->writer || !sb_gaps_hold_back(contents, content, transfer, &finding))
        sb_report_add(contents->report, &finding);
}

static void report_empty(sb_contents *contents, const sb_content *content, const sb_transfer *transfer)
{
    // A refused launch is never seen here, so any fault may explain an output that no kernel was given.
    if (content->given.kernel ? content->given.faulted : sb_report_fault_count(contents->report) > 0)
        return;
    // Numba peeks at one element of a new array while it uploads a broadcast scalar.
    if (!content->given.kernel && transfer->size <= LARGEST_SCALAR)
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

// The host's own load from managed memory counts as a copy of all of it to itself.
static const char *how_taken(const sb_transfer *transfer)
{
    return transfer->to == transfer->from ? "left for the host to read" : "copied back";
}

// Whether the gap is the unused end of a buffer that is larger than its contents. A count that is a little short, or
// that lacks a factor, is a mistake instead.
static bool is_spare_room(const sb_content *content, size_t first, size_t missing, const sb_transfer *transfer)
{
    size_t end = transfer->from_offset + transfer->size;
    return content->is_filled_as_told && first && first + missing == end && end % first &&
           missing > (size_t)LARGEST_MISCOUNT * content->element_size;
}

static void report_partial(sb_contents *contents, const sb_content *content, const sb_transfer *transfer)
{
    size_t first = 0, missing = 0;
    for (size_t at = transfer->from_offset; at < transfer->from_offset + transfer->size; at++)
        if (content->states[at] == SB_STATE_NEVER_WRITTEN && !missing++)
            first = at;
    // GCC's kernels load every address from a table, so all would seem to scatter; and copyout overwrites the host's
    // own values.
    const sb_array_view *part = sb_part_at(transfer->from, transfer->from->address + first);
    bool may_be_meant = !(part && part->type) && !content->writer.index_fault &&
                        (content->is_scattered || is_padding(content, transfer->from_offset, transfer->size));
    if (!missing || !content->writer.kernel || content->writer.faulted || may_be_meant)
        return;
    const sb_allocation *from = transfer->from;
    unsigned size = content->element_size;
    if (is_spare_room(content, first, missing, transfer)) {
        sb_report_unchecked(contents->report,
                            "%s writes the first %zu elements of %s, as many as it is told to, and %zu more are %s at "
                            "%s. Whether the program uses those unwritten ones cannot be told.",
                            content->writer.kernel, first / size, sb_name_array(NULL, from, from->address).text,
                            missing / size, how_taken(transfer), sb_name_place(transfer->place).text);
        return;
    }
    char message[256], explanation[1024];
    (void)snprintf(message, sizeof message, "this launch leaves part of %s unwritten",
                   sb_name_array(NULL, from, from->address + first).text);
    (void)snprintf(explanation, sizeof explanation,
                   "Nothing has written %zu of the %zu elements that are %s at %s; the first is %s. It was "
                   "allocated at %s, and the host gets whatever the memory held before.",
                   (missing + size - 1) / size, (transfer->size + size - 1) / size, how_taken(transfer),
                   sb_name_place(transfer->place).text, sb_name_element(NULL, from, from->address + first, size).text,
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

// A pointer whose elements are not the size of the stores has been cast, and says nothing.
static sb_elements elements_of(const sb_array_view *array, const sb_content *content)
{
    if (array->type == SB_TYPE_NONE)
        return array->element_size ? SB_ELEMENTS_STRUCTS : SB_ELEMENTS_UNKNOWN;
    if (array->dimensions)
        return SB_ELEMENTS_DENSE;
    bool is_cast = content->has_mixed_sizes || content->store_size != array->element_size;
    return is_cast ? SB_ELEMENTS_UNKNOWN : SB_ELEMENTS_NUMBERS;
}

static void copy_back(sb_contents *contents, sb_content *content, const sb_transfer *transfer)
{
    content->elements = elements_of(&transfer->from->array, content);
    content->has_result = false;
    if (!content->states || sb_content_is_empty(content))
        report_empty(contents, content, transfer);
    else if (has_gap(contents, content, transfer->from_offset, transfer->size) &&
             !sb_contents_deliver(contents, content, transfer->from_offset, transfer->size,
                                  "reaches the result that is copied back", transfer->place))
        report_partial(contents, content, transfer);
}

static void on_transfer(sb_contents *contents, const sb_transfer *transfer)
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
        to->undefined -= sb_count_undefined(states, transfer->size);
        if (from)
            memmove(states, sb_content_states(from) + transfer->from_offset, transfer->size);
        else
            memset(states, SB_STATE_WRITTEN, transfer->size);
        to->undefined += sb_count_undefined(states, transfer->size);
    }
    if (to->is_host_visible)
        sb_managed_device_wrote(to);
    sb_content_tidy(to);
}

static void on_allocation(sb_contents *contents, const sb_allocation *allocation)
{
    sb_content *content = sb_content_reset(contents, allocation);
    bool is_variable = *allocation->array.name;
    if (allocation->kind == SB_MEMORY_MANAGED && !is_variable && contents->is_host_followed &&
        !contents->has_unseen_writers)
        sb_managed_follow(contents, content, allocation);
}

static void on_host_access(sb_contents *contents, const sb_host_event *event)
{
    const sb_allocation *allocation = event->allocation;
    sb_content *content = sb_content_of(contents, allocation);
    // Fresh memory is zero, so any other value has come from a store that was not seen.
    if (event->kind == SB_HOST_STORE || *(const uint32_t *)(event->address / sizeof(uint32_t) * sizeof(uint32_t))) {
        sb_managed_close_gap(content, event->span);
        return;
    }
    copy_back(contents, content,
              &(sb_transfer){allocation, allocation, .size = allocation->size, .place = event->origin.place});
    count_as_written(content);
}

static void notify(void *self, const sb_host_event *event)
{
    sb_contents *contents = self;
    sb_gaps_notify(contents, event);
    switch (event->kind) {
    case SB_HOST_ALLOCATE: on_allocation(contents, event->allocation); break;
    case SB_HOST_HAS_RUN:
        contents->is_host_followed = true;
        sb_managed_take_host_writes(contents);
        break;
    case SB_HOST_REQUEST_GUARDS: sb_managed_guard_gaps(contents, event->request); break;
    case SB_HOST_LOAD:
    case SB_HOST_STORE:
        if (event->span->reason == SB_GUARD_UNWRITTEN)
            on_host_access(contents, event);
        break;
    case SB_HOST_FREE:
    case SB_HOST_UNOBSERVED_WRITE:
        finish_content(contents, sb_content_of(contents, event->allocation), event->kind == SB_HOST_FREE);
        break;
    case SB_HOST_TRANSFER: on_transfer(contents, event->transfer); break;
    case SB_HOST_EXIT:
        SB_EACH (item, contents->by_index)
            if (*item && ((sb_content *)*item)->has_result)
                finish_content(contents, *item, true);
        break;
    case SB_HOST_STOPPED:
    case SB_HOST_SKIPPED:
        contents->has_unseen_writers |= event->may_recur;
        SB_EACH (item, contents->by_index)
            if (*item)
                count_as_written(*item);
        break;
    default: break;
    }
}

static void open_check(void *self, sb_checker *checker)
{
    ((sb_contents *)self)->report = checker->report;
}

static void close_check(void *self)
{
    sb_contents *contents = self;
    SB_EACH (item, contents->by_index)
        if (*item) {
            free(((sb_content *)*item)->states);
            free(((sb_content *)*item)->gaps);
        }
    sb_gaps_free(contents);
    sb_arena_free(&contents->arena);
}

const sb_check sb_contents_check = {sizeof(sb_contents), open_check, close_check, notify};

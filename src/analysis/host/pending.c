#include "analysis/host/pending.h"

bool sb_may_signal_host(const sb_program *program)
{
    SB_EACH_STEP (step, program) {
        bool may_be_global = step->form.space != SB_MOD_SHARED && step->form.space != SB_MOD_LOCAL;
        if (may_be_global && (step->form.scope == SB_MOD_SYS || step->form.order == SB_MOD_VOLATILE))
            return true;
    }
    return false;
}

typedef struct listing {
    sb_guard_request *request;
    uint64_t address;
    uint32_t first; // of this allocation's spans
} listing;

static void list_use(void *context, sb_stream_use use)
{
    const listing *list = context;
    sb_guard_request *request = list->request;
    if (use.site->races_host)
        return;
    sb_guarded span = {list->address + use.start, list->address + use.end,
                       use.site->is_read_only ? SB_GUARD_DEVICE_READS : SB_GUARD_DEVICE_WRITES, use.site};
    sb_guarded *last = request->spans.count > list->first ? &request->spans.items[request->spans.count - 1] : NULL;
    if (last && last->end == span.start && last->owner == span.owner)
        last->end = span.end;
    else
        SB_PUSH(&request->arena, request->spans, span);
}

bool sb_guard_pending(sb_guard_request *request, const sb_history *history, sb_clocks *clocks, uint64_t address)
{
    listing list = {request, address, request->spans.count};
    sb_history_visit(history, clocks, SB_CALLBACK_TIMELINE, list_use, &list);
    return request->spans.count > list.first;
}

static void report_race(sb_report *report, const sb_host_event *event, const sb_stream_site *site)
{
    const sb_allocation *allocation = event->allocation;
    unsigned size = allocation->array.element_size ? allocation->array.element_size : (unsigned)site->element_size;
    sb_name array = sb_name_array(NULL, allocation, event->address);
    sb_name element =
        sb_name_element(NULL, allocation, event->address - (event->address - allocation->address) % size, size);
    bool is_store = event->kind == SB_HOST_STORE;
    char message[256], work[640], explanation[1280];
    (void)snprintf(message, sizeof message, "the host %s %s before the device has finished with it",
                   is_store ? "writes" : "reads", array.text);
    sb_describe_site(work, sizeof work, site, element.text);
    (void)snprintf(explanation, sizeof explanation,
                   "For example, %s, and the host %s it here with no wait for that work in between. %s, so on a card "
                   "%s.",
                   work, is_store ? "writes" : "reads",
                   site->kernel ? "A launch returns before the kernel has run"
                                : "An asynchronous call on pinned or managed memory returns before it is carried out",
                   !is_store            ? "the host may get the old value"
                   : site->is_read_only ? "the device may get the new value"
                                        : "either value may be left");
    sb_finding finding = {.cause = SB_CAUSE_RACE,
                          .remedy = SB_REMEDY_WAIT_FOR_DEVICE,
                          .kernel = site->kernel ? site->kernel : "",
                          .place = event->origin.place.file ? event->origin.place : site->call,
                          .related = site->call,
                          .message = message,
                          .explanation = explanation,
                          .array = sb_proper_name(&array),
                          .element = element.text,
                          // It ranks after the faults of its launch, and before those of the next.
                          .weight = sb_fault_weight(SB_CAUSE_COUNT - 1, site->launch_number)};
    sb_add_line(&finding, site->call);
    sb_add_line(&finding, site->step);
    sb_report_add(report, &finding);
}

void sb_judge_host_access(sb_report *report, sb_clocks *clocks, const sb_host_event *event)
{
    sb_stream_site *site = event->span->owner;
    if (!site->may_signal_host) {
        site->races_host = true;
        report_race(report, event, site);
        return;
    }
    sb_clocks_order_all(clocks, SB_CALLBACK_TIMELINE);
    sb_report_unchecked(report,
                        "The host uses memory of %s without waiting for the launch. That kernel can signal to the "
                        "host, and whether the host waits for its signal cannot be told; if not, the two race.",
                        site->kernel);
}

#include "device/mirror.h"

#include "analysis/common/check.h"
#include "base/demangle.h"
#include "device/state.h"

#include <inttypes.h>

bool sb_mirror_is_named(const sb_session *session, const char *entry, const char *name)
{
    return !session->settings.kernel || sb_matches_name(session->settings.kernel, name ?: entry);
}

bool sb_mirror_wants(sb_session *session, bool is_named, uint64_t *chosen)
{
    const sb_settings *settings = &session->settings;
    uint64_t number = session->progress->launches + 1;
    if (!is_named || !sb_is_chosen_launch(settings, number))
        session->progress->passed_over++;
    else if (sb_budget_allowance(&session->budget, ++*chosen))
        return true;
    atomic_store_explicit(&session->progress->launches, number, memory_order_relaxed);
    return false;
}

void sb_mirror_pass(sb_session *session, const char *kernel, const char *reason)
{
    session->progress->launches++;
    if (!reason)
        return;
    char sentence[1024];
    (void)snprintf(sentence, sizeof sentence, "A launch of %s was not captured, because %s.", kernel, reason);
    sb_session_unchecked(session, sentence);
}

static bool has_step(const sb_kernel *kernel, bool (*is_wanted)(const sb_instruction *instruction))
{
    for (uint32_t i = 0; i < kernel->program->step_count; i++)
        if (kernel->program->steps[i].instruction && is_wanted(kernel->program->steps[i].instruction))
            return true;
    return false;
}

static bool handles_function_pointer(const sb_instruction *instruction)
{
    for (uint32_t i = 0; i < instruction->source_count; i++)
        if ((instruction->sources[i].kind == SB_OPERAND_FUNCTION) != (instruction->form.op == SB_OP_CALL && i == 0))
            return true;
    return false;
}

static bool is_atomic(const sb_instruction *instruction)
{
    return instruction->form.op == SB_OP_ATOM || instruction->form.op == SB_OP_RED;
}

const char *sb_mirror_obstacle(const sb_kernel *kernel)
{
    if (kernel->program->allocates)
        return "it calls malloc or free, and the card's heap cannot be read; --on cpu checks it";
    if (has_step(kernel, handles_function_pointer))
        return "it uses pointers to functions, which only the card can follow; --on cpu checks it";
    return NULL;
}

enum { WORD = 4, STRIDE = 1024 };

static bool word_differs(const sb_allocation *allocation, const uint8_t *bytes, size_t at)
{
    size_t left = allocation->size - at;
    return left < WORD ? memcmp(allocation->bytes + at, bytes + at, left)
                       : memcmp(allocation->bytes + at, bytes + at, WORD);
}

// The offset of the first word from `at` on that differs, or the size.
static size_t next_difference(const sb_allocation *allocation, const uint8_t *bytes, size_t at)
{
    while (at < allocation->size && !word_differs(allocation, bytes, at)) {
        bool leaps = at % STRIDE == 0 && at + STRIDE <= allocation->size &&
                     memcmp(allocation->bytes + at, bytes + at, STRIDE) == 0;
        at += leaps ? STRIDE : WORD;
    }
    return at < allocation->size ? at : allocation->size;
}

typedef struct updating {
    sb_session *session;
    const sb_allocation *allocation;
    const uint8_t *bytes;
    bool is_unobserved;
} updating;

static void update(void *context)
{
    const updating *work = context;
    const sb_allocation *allocation = work->allocation;
    sb_session *session = work->session;
    // Half of a double that has changed is a changed double.
    size_t grain = allocation->array.element_size == WORD ? WORD : 2 * WORD;
    size_t start = next_difference(allocation, work->bytes, 0);
    if (work->is_unobserved)
        sb_publish(session, &(sb_host_event){SB_HOST_UNOBSERVED_WRITE, allocation});
    if (work->is_unobserved && start < allocation->size)
        sb_experiments_overtaken(session->experiments, allocation);
    while (start < allocation->size) {
        start -= start % grain;
        size_t end = start, next;
        do {
            end = end + grain < allocation->size ? end + grain : allocation->size;
            next = next_difference(allocation, work->bytes, end);
        } while (next < end + grain && next < allocation->size);
        memcpy(allocation->bytes + start, work->bytes + start, end - start);
        sb_experiments_transfer(session->experiments,
                                &(sb_transfer){allocation, .to_offset = start, .size = end - start});
        start = next;
    }
    sb_budget_charge_copy(&session->budget, allocation->size);
}

void sb_mirror_update(sb_session *session, const sb_allocation *allocation, const uint8_t *bytes, bool is_unobserved)
{
    sb_session_attempt(session, update, &(updating){session, allocation, bytes, is_unobserved}, NULL);
}

sb_replayed sb_mirror_replay(sb_session *session, const sb_request *request)
{
    request->kernel->launches = 0; // the budget has allowed this launch, and always allows a kernel's first
    session->was_cut_short = false;
    sb_result_code status = sb_session_launch(session, request, NULL);
    session->has_failed |= status > SB_LAUNCH_REFUSED;
    if (status)
        return SB_REPLAYED_NONE;
    return session->was_cut_short ? SB_REPLAYED_PART : SB_REPLAYED_WHOLE;
}

static const char *why_it_differs(const sb_session *session, const sb_kernel *kernel)
{
    for (sb_cause cause = 0; cause < SB_CAUSE_COUNT; cause++)
        if (sb_causes[cause].is_nondeterministic && sb_report_has(session->report, cause, kernel->name))
            return "That is to be expected of its fault, which lets a card give more than one result.";
    if (has_step(kernel, is_atomic))
        return "That is to be expected of its atomics, which a card performs in any order.";
    return "Unless other work wrote there meanwhile, samebits's model of the card is wrong here, and so may its "
           "findings in this kernel be. --capture saves the launch for a bug report.";
}

bool sb_mirror_compare(sb_session *session, sb_kernel *kernel, const sb_allocation *allocation, const uint8_t *bytes)
{
    size_t first = next_difference(allocation, bytes, 0), count = 0;
    if (first == allocation->size || kernel->differs_from_card || kernel->image->is_trusted)
        return first == allocation->size || kernel->image->is_trusted; // whose scratch memory may differ
    kernel->differs_from_card = true;
    for (size_t at = first; at < allocation->size; at = next_difference(allocation, bytes, at + WORD))
        count++;
    unsigned size = allocation->array.element_size ? allocation->array.element_size : WORD;
    sb_name element = sb_name_element(NULL, allocation, allocation->address + first - first % size, size);
    char sentence[1024];
    (void)snprintf(sentence, sizeof sentence,
                   "In launch %" PRIu64 ", of %s, the card stored other bits than the replay, in %zu 32-bit word%s "
                   "from %s on. %s",
                   (uint64_t)session->progress->launches, kernel->name, count, sb_plural(count), element.text,
                   why_it_differs(session, kernel));
    sb_session_unchecked(session, sentence);
    return false;
}

void sb_mirror_compared(sb_session *session, bool is_same)
{
    session->compared_launches++;
    session->matching_launches += is_same;
}

void sb_mirror_refused(sb_session *session, const sb_request *request, const char *error)
{
    char message[256];
    (void)snprintf(message, sizeof message, "the card refuses this launch, with %s", error);
    sb_report_add(session->report,
                  &(sb_finding){SB_CAUSE_LAUNCH, SB_REMEDY_LAUNCH_LIMIT, request->kernel->name, request->origin.place,
                                .related = request->origin.place, .message = message,
                                .explanation = "A block may need more registers or shared memory than it is allowed. "
                                               "This launch does nothing, so its outputs keep whatever they held.",
                                .weight = sb_fault_weight(SB_CAUSE_LAUNCH, session->progress->launches)});
}

void sb_mirror_failed(sb_session *session, const char *error)
{
    if (session->has_failed)
        return;
    session->has_failed = true;
    sb_report_set(session->report, "failure", json_sprintf("the card stopped a kernel with %s", error));
    sb_session_save(session);
}

void sb_mirror_stopped(sb_session *session, const sb_kernel *kernel, const char *error)
{
    char sentence[512];
    (void)snprintf(sentence, sizeof sentence,
                   "The card stopped launch %" PRIu64 ", of %s, with %s, though the replay ran to its end.",
                   (uint64_t)session->progress->launches, kernel->name, error);
    sb_mirror_failed(session, error);
    sb_session_unchecked(session, sentence);
}

// The session's entry points. Each runs its work under sb_protect, and leaves the report on disk up to date.
#include "device/session.h"
#include "analysis/common/check.h"
#include "base/interrupt.h"
#include "device/kernel_names.h"
#include "device/launch.h"
#include "device/resources.h"
#include "device/subscribers.h"

#include <fcntl.h>
#include <fenv.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void sb_session_save(sb_session *session)
{
    if (session->report_path)
        session->progress->is_unsaved = sb_report_save(session->report, session->report_path, NULL) != SB_SUCCESS;
}

static void note_skipped(sb_session *session, bool may_recur)
{
    sb_publish(session, &(sb_host_event){SB_HOST_SKIPPED, .may_recur = may_recur});
}

sb_result_code sb_session_attempt(sb_session *session, void (*work)(void *context), void *context, sb_error *error)
{
    sb_error own;
    error = error ? error : &own;
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    sb_result_code status = sb_protect(work, context, error);
    if (status) {
        sb_report_error(session->report, "%s", error->message);
        note_skipped(session, false);
    }
    sb_session_save(session);
    fesetenv(&environment);
    return status;
}

// The arguments of whichever entry point is running.
typedef struct call {
    sb_session *session;
    const sb_host_event *event;
    sb_image *image;
    const sb_sources *sources;
    sb_kernel *kernel;
    const sb_request *request;
    sb_outcome *outcome;
    unsigned registers;
} call;

static void deliver(void *context)
{
    const call *with = context;
    sb_publish(with->session, with->event);
}

sb_result_code sb_session_publish(sb_session *session, sb_host_event event)
{
    return session->subscribers.count ? sb_session_attempt(session, deliver, &(call){session, &event}, NULL)
                                      : SB_SUCCESS;
}

static void show_output(sb_session *session)
{
    if (ftell(session->output) <= 0)
        return;
    fflush(session->output);
    fwrite(session->printed, 1, session->printed_size, stdout);
    fflush(stdout);
    rewind(session->output);
}

static void share_progress(sb_session *session)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%d.progress", session->settings.folder, getpid());
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    void *progress = file >= 0 && posix_fallocate(file, 0, sizeof(sb_progress)) == 0
                         ? mmap(NULL, sizeof(sb_progress), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                         : MAP_FAILED;
    if (file >= 0)
        close(file);
    if (progress == MAP_FAILED)
        sb_raise(SB_INVALID, "cannot write %s: %m", path);
    session->progress = progress;
}

static void start(void *context)
{
    sb_session *session = context;
    const sb_settings *settings = &session->settings;
    session->memory = sb_need(sb_memory_new());
    session->report = sb_need(sb_report_new());
    session->output = sb_need(open_memstream(&session->printed, &session->printed_size));
    session->budget.unlimited = settings->all;
    cpu_set_t cores;
    session->threads = settings->threads                                 ? (unsigned)settings->threads
                       : sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores)
                                                                         : 1;
    if (settings->folder) {
        if (asprintf(&session->report_path, "%s/%d.json", settings->folder, getpid()) < 0)
            sb_need(session->report_path = NULL);
        share_progress(session);
    }
    sb_add_subscribers(session);
}

sb_session *sb_session_open(const sb_settings *settings, sb_error *error)
{
    sb_session *session = calloc(1, sizeof *session);
    if (!session) {
        sb_fail(error, SB_MEMORY_EXHAUSTED, "samebits ran out of memory");
        return NULL;
    }
    session->settings = *settings;
    session->progress = &session->private_progress;
    if (sb_protect(start, session, error) == SB_SUCCESS)
        return session;
    sb_session_close(session);
    return NULL;
}

typedef struct subscription {
    sb_session *session;
    sb_host_observer observer;
} subscription;

static void subscribe(void *context)
{
    const subscription *wanted = context;
    sb_subscribe(wanted->session, wanted->observer);
}

void sb_session_subscribe(sb_session *session, sb_host_observer observer)
{
    sb_session_attempt(session, subscribe, &(subscription){session, observer}, NULL);
}

static void finish(void *context)
{
    sb_session *session = context;
    const sb_budget *budget = &session->budget;
    sb_publish(session, &(sb_host_event){SB_HOST_EXIT});
    if (budget->sampled_launches > 1)
        sb_report_unchecked(session->report,
                            "In all, %" PRIu64 " large launches had only some of their blocks checked.",
                            budget->sampled_launches);
    if (budget->skipped_launches)
        sb_report_unchecked(session->report,
                            "%" PRIu64 " of the %" PRIu64 " launches ran unchecked, once the default budget was spent; "
                            "--all checks every one, and --launch or --kernel chooses.",
                            budget->skipped_launches, (uint64_t)session->progress->launches);
    if (session->settings.on_card)
        sb_report_set(session->report, "replays",
                      json_pack("{sIsI}", "compared", (json_int_t)session->compared_launches, "identical",
                                (json_int_t)session->matching_launches));
    sb_report_set(session->report, "launches", json_integer((json_int_t)session->progress->launches));
}

void sb_session_finish(sb_session *session)
{
    show_output(session);
    sb_session_attempt(session, finish, session, NULL);
    session->progress->is_finished = true;
}

void sb_session_review(sb_session *session)
{
    sb_session_publish(session, (sb_host_event){SB_HOST_END_CONTEXT});
}

static void free_image(sb_image *image)
{
    sb_arena_free(&image->arena);
    free(image);
}

void sb_session_close(sb_session *session)
{
    sb_faults_delete(session->faults);
    sb_experiments_delete(session->experiments);
    sb_exact_delete(session->exact);
    sb_value_graph_delete(session->graph);
    for (sb_image *image = session->images, *next; image; image = next) {
        next = image->next;
        free_image(image);
    }
    if (session->output)
        fclose(session->output);
    if (session->progress != &session->private_progress)
        munmap(session->progress, sizeof(sb_progress));
    if (session->report)
        sb_report_free(session->report);
    sb_memory_delete(session->memory);
    sb_arena_free(&session->arena);
    free(session->printed);
    free(session->report_path);
    free(session);
}

void sb_session_refuse(sb_session *session, sb_place place, const char *message)
{
    if (place.file)
        sb_report_error(session->report, "%s:%d: %s", place.file, place.line, message);
    else
        sb_report_error(session->report, "%s", message);
    note_skipped(session, true);
    sb_session_save(session);
}

void sb_session_needs_card(sb_session *session)
{
    sb_report_set(session->report, "needs_card", json_true());
}

void sb_session_unchecked(sb_session *session, const char *message)
{
    sb_report_unchecked(session->report, "%s", message);
    sb_session_save(session);
}

void sb_session_order(sb_session *session, sb_timeline earlier, sb_timeline later)
{
    if (later == SB_HOST_TIMELINE)
        show_output(session);
    sb_session_publish(session, (sb_host_event){SB_HOST_ORDER, .earlier = earlier, .origin.timeline = later});
}

void sb_session_restart(sb_session *session, sb_timeline timeline)
{
    sb_session_publish(session, (sb_host_event){SB_HOST_RESTART, .origin.timeline = timeline});
}

void sb_session_begin_lifetime(sb_session *session, uint64_t address, sb_origin origin)
{
    sb_session_publish(session,
                       (sb_host_event){SB_HOST_BEGIN_LIFETIME, sb_session_find(session, address), .origin = origin});
}

void sb_session_end_lifetime(sb_session *session, uint64_t address, sb_origin origin)
{
    sb_session_publish(session,
                       (sb_host_event){SB_HOST_END_LIFETIME, sb_session_find(session, address), .origin = origin});
}

void sb_session_hand_over(sb_session *session, uint64_t address, uint64_t heir)
{
    sb_session_publish(
        session, (sb_host_event){SB_HOST_REUSE, sb_session_find(session, heir), sb_session_find(session, address)});
}

static const sb_allocation *note_allocation(sb_session *session, sb_allocation *allocation, sb_place place)
{
    if (!allocation)
        return NULL;
    allocation->allocated_at = place;
    sb_session_publish(session, (sb_host_event){SB_HOST_ALLOCATE, allocation});
    return allocation;
}

const sb_allocation *sb_session_allocate(sb_session *session, sb_memory_kind kind, size_t size, void *lent,
                                         sb_place place)
{
    return note_allocation(session, sb_memory_allocate(session->memory, kind, size, lent), place);
}

const sb_allocation *sb_session_place(sb_session *session, sb_memory_kind kind, uint64_t address, size_t size,
                                      sb_place place)
{
    return note_allocation(session, sb_memory_place(session->memory, kind, address, size), place);
}

sb_result_code sb_session_free(sb_session *session, uint64_t address, sb_place place)
{
    sb_allocation *allocation = sb_memory_find(session->memory, address);
    if (!allocation || allocation->address != address)
        return SB_INVALID;
    allocation->freed_at = place;
    sb_session_publish(session, (sb_host_event){SB_HOST_FREE, allocation});
    sb_memory_free(session->memory, allocation);
    return SB_SUCCESS;
}

void sb_session_limit_heap(sb_session *session, size_t limit)
{
    sb_memory_heap(session->memory)->limit = limit;
}

void sb_session_empty_heap(sb_session *session, sb_place place)
{
    const sb_allocation *allocation;
    for (uint32_t i = 0; (allocation = sb_memory_at(session->memory, i)); i++)
        if (allocation->kind == SB_MEMORY_HEAP && allocation->bytes)
            sb_session_free(session, allocation->address, place);
}

const sb_allocation *sb_session_find(sb_session *session, uint64_t address)
{
    return sb_memory_find(session->memory, address);
}

const sb_allocation *sb_session_nearest(sb_session *session, uint64_t address)
{
    return sb_memory_nearest(session->memory, address);
}

void sb_session_report_refusal(sb_session *session, const sb_refusal *refusal)
{
    sb_remedy remedy = refusal->cause == SB_CAUSE_TRANSFER ? SB_REMEDY_VALID_TRANSFER
                       : refusal->cause == SB_CAUSE_LAUNCH ? SB_REMEDY_VALID_LAUNCH
                                                           : SB_REMEDY_FREE_ONCE;
    // It ranks between the launches around it, and after the refusals before it.
    double above = 1 / ((double)session->progress->launches + 1),
           below = sb_fault_weight(0, session->progress->launches + 1);
    sb_finding finding = {refusal->cause,
                          remedy,
                          "",
                          refusal->place,
                          .related = refusal->allocated_at,
                          .message = refusal->message,
                          .explanation = refusal->explanation,
                          .weight = below + (above - below) / (double)++session->refusals};
    sb_add_line(&finding, refusal->allocated_at);
    sb_report_add(session->report, &finding);
    const sb_allocation *destination = sb_memory_find(session->memory, refusal->destination);
    if (destination)
        sb_session_publish(session, (sb_host_event){SB_HOST_UNOBSERVED_WRITE, destination});
    sb_session_save(session);
}

// The bytes of a range that lies within one allocation, or NULL.
static uint8_t *locate(sb_session *session, uint64_t address, size_t size, const sb_allocation **allocation,
                       size_t *offset)
{
    const sb_allocation *found = *allocation = sb_memory_find(session->memory, address);
    *offset = found ? address - found->address : 0;
    return found && size <= found->size - *offset ? found->bytes + *offset : NULL;
}

static sb_type type_at(const sb_allocation *allocation, size_t offset)
{
    const sb_array_view *array = allocation ? sb_array_at(NULL, allocation, allocation->address + offset) : NULL;
    return array ? array->type : SB_TYPE_NONE;
}

static sb_result_code note_transfer(sb_session *session, sb_transfer *transfer)
{
    // Beside a real card, the session is given a copy of the program's data.
    if (session->settings.on_card)
        transfer->host_from = NULL;
    transfer->type = type_at(transfer->from, transfer->from_offset) ?: type_at(transfer->to, transfer->to_offset);
    return transfer->size ? sb_session_publish(session, (sb_host_event){SB_HOST_TRANSFER, .transfer = transfer})
                          : SB_SUCCESS;
}

sb_result_code sb_session_write(sb_session *session, uint64_t to, const void *from, size_t size, sb_origin origin)
{
    sb_transfer transfer = {.size = size, .place = origin.place, .timeline = origin.timeline, .host_from = from};
    uint8_t *bytes = locate(session, to, size, &transfer.to, &transfer.to_offset);
    if (!bytes)
        return SB_INVALID;
    locate(session, (uintptr_t)from, size, &transfer.pinned_from, &transfer.from_offset);
    memmove(bytes, from, size);
    return note_transfer(session, &transfer);
}

sb_result_code sb_session_read(sb_session *session, void *to, uint64_t from, size_t size, sb_origin origin)
{
    sb_transfer transfer = {.size = size, .place = origin.place, .timeline = origin.timeline, .host_to = to};
    const uint8_t *bytes = locate(session, from, size, &transfer.from, &transfer.from_offset);
    if (!bytes)
        return SB_INVALID;
    locate(session, (uintptr_t)to, size, &transfer.pinned_to, &transfer.to_offset);
    show_output(session);
    sb_result_code status = note_transfer(session, &transfer);
    if (!session->settings.on_card) // where the card has made the copy
        memmove(to, bytes, size);
    return status;
}

sb_result_code sb_session_copy(sb_session *session, uint64_t to, uint64_t from, size_t size, sb_origin origin)
{
    sb_transfer transfer = {.size = size, .place = origin.place, .timeline = origin.timeline};
    uint8_t *target = locate(session, to, size, &transfer.to, &transfer.to_offset);
    const uint8_t *source = locate(session, from, size, &transfer.from, &transfer.from_offset);
    if (!target || !source)
        return SB_INVALID;
    memmove(target, source, size);
    return note_transfer(session, &transfer);
}

sb_result_code sb_session_move(sb_session *session, void *to, const void *from, size_t size, sb_origin origin)
{
    sb_transfer transfer = {
        .size = size, .place = origin.place, .timeline = origin.timeline, .host_to = to, .host_from = from};
    locate(session, (uintptr_t)to, size, &transfer.pinned_to, &transfer.to_offset);
    locate(session, (uintptr_t)from, size, &transfer.pinned_from, &transfer.from_offset);
    memmove(to, from, size);
    return note_transfer(session, &transfer);
}

sb_result_code sb_session_fill(sb_session *session, uint64_t to, uint32_t value, unsigned width, size_t count,
                               sb_origin origin)
{
    sb_transfer transfer = {.size = count * width, .place = origin.place, .timeline = origin.timeline, .is_fill = true};
    uint8_t *bytes =
        count <= SIZE_MAX / width ? locate(session, to, transfer.size, &transfer.to, &transfer.to_offset) : NULL;
    if (!bytes)
        return SB_INVALID;
    if (width == 1)
        memset(bytes, (int)value, count);
    for (size_t i = 0; width > 1 && i < count; i++)
        memcpy(bytes + i * width, &value, width == 2 ? 2 : 4);
    return note_transfer(session, &transfer);
}

static void load(void *context)
{
    call *with = context;
    with->image = sb_need(calloc(1, sizeof *with->image));
    *with->image =
        (sb_image){.memory = with->session->memory, .gpu = with->session->settings.gpu, .next = with->session->images};
    with->session->images = with->image;
    sb_image_load(with->image, with->sources);
    SB_EACH (allocation, with->image->allocations)
        sb_publish(with->session, &(sb_host_event){SB_HOST_ALLOCATE, *allocation});
}

sb_image *sb_session_load(sb_session *session, const sb_sources *sources, sb_error *error)
{
    call with = {session, .sources = sources};
    if (sb_session_attempt(session, load, &with, error) == SB_SUCCESS)
        return with.image;
    note_skipped(session, true);
    if (with.image)
        sb_session_unload(session, with.image);
    return NULL;
}

void sb_session_unload(sb_session *session, sb_image *image)
{
    SB_EACH (allocation, image->allocations)
        sb_session_free(session, (*allocation)->address, (sb_place){0});
    // Subscribers remember the steps and source lines of kernels that have run.
    if (session->subscribers.count)
        return;
    sb_image **link = &session->images;
    while (*link != image)
        link = &(*link)->next;
    *link = image->next;
    free_image(image);
}

static void decode(void *context)
{
    sb_kernel_program(((const call *)context)->kernel);
}

sb_result_code sb_kernel_describe(sb_session *session, sb_kernel *kernel, sb_kernel_facts *facts, sb_error *error)
{
    sb_result_code status =
        kernel->program ? SB_SUCCESS : sb_session_attempt(session, decode, &(call){session, .kernel = kernel}, error);
    if (status)
        return status;
    const sb_function *function = kernel->function;
    const sb_module *module = kernel->image->module;
    *facts = (sb_kernel_facts){function,
                               sb_parameter_offset(function, function->parameters.count),
                               kernel->program->shared_size,
                               kernel->program->local_size,
                               0,
                               module->target,
                               kernel->program->allocates};
    SB_EACH (variable, module->variables)
        facts->constant_size += (*variable)->space == SB_MOD_CONST ? (uint32_t)(*variable)->size : 0;
    return SB_SUCCESS;
}

static void count_registers(void *context)
{
    call *with = context;
    with->registers = sb_registers_of(with->kernel);
}

unsigned sb_kernel_registers(sb_session *session, sb_kernel *kernel)
{
    call with = {session, .kernel = kernel};
    sb_session_attempt(session, count_registers, &with, NULL);
    return with.registers;
}

static void launch(void *context)
{
    const call *with = context;
    sb_kernel *kernel = with->request->kernel;
    sb_name_kernel(with->session, with->request);
    sb_kernel_program(kernel);
    sb_progress *progress = with->session->progress;
    snprintf(progress->kernel, sizeof progress->kernel, "%s", kernel->name);
    snprintf(progress->activity, sizeof progress->activity, "running");
    if (sb_check_registers(with->session, with->request, &with->outcome->error))
        return;
    sb_heap heap = *sb_memory_heap(with->session->memory);
    sb_perform_launch(with->session, with->request, with->outcome);
    sb_note_heap_and_stack(with->session, kernel, heap);
}

sb_result_code sb_session_launch(sb_session *session, const sb_request *request, sb_error *error)
{
    show_output(session);
    session->progress->launches++;
    session->progress->busy = true;
    sb_defer_signals(session->progress);
    sb_outcome outcome = {0};
    sb_result_code status =
        sb_session_attempt(session, launch, &(call){session, .request = request, .outcome = &outcome}, error);
    session->progress->busy = false;
    sb_deliver_signals();
    if (status || !outcome.error.status)
        return status;
    if (outcome.error.status != SB_LAUNCH_REFUSED)
        sb_publish(session, &(sb_host_event){SB_HOST_STOPPED});
    show_output(session);
    return sb_fail(error, outcome.error.status, "%s", outcome.error.message);
}

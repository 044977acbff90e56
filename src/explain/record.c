#include "explain/record.h"

#include "explain/capture.h"
#include "explain/pointers.h"
#include "report/json.h"
#include "report/source.h"

#include <sys/stat.h>

typedef struct recording {
    sb_session *session;
    const sb_request *request;
    sb_arena arena;
    sb_source source;
    sb_map taken, quoted;
    sb_capture capture;
} recording;

static void quote(recording *work, sb_place place)
{
    const char *text = sb_source_line(&work->source, place);
    bool *is_quoted = text ? SB_RECORD(&work->arena, &work->quoted, text, bool) : NULL;
    if (!is_quoted || *is_quoted)
        return;
    *is_quoted = true;
    SB_PUSH(&work->arena, work->capture.quotations, (sb_quotation){place, text});
}

static void quote_kernel(recording *work, const sb_program *program)
{
    for (uint32_t i = 0; i < program->step_count; i++) {
        const sb_instruction *instruction = program->steps[i].instruction;
        for (const sb_location *frame = instruction ? instruction->location : NULL; frame; frame = frame->inlined_at)
            quote(work, frame->place);
    }
}

static void take(recording *work, const sb_allocation *allocation, const char *variable)
{
    bool *is_taken = allocation ? SB_RECORD(&work->arena, &work->taken, allocation, bool) : NULL;
    if (!is_taken || *is_taken)
        return;
    *is_taken = true;
    sb_buffer buffer = {allocation->address, allocation->size, allocation->kind, variable, allocation->bytes};
    buffer.written = allocation->bytes ? sb_faults_written(work->session->faults, &work->arena, allocation) : NULL;
    quote(work, buffer.allocated_at = allocation->allocated_at);
    quote(work, buffer.freed_at = allocation->freed_at);
    SB_PUSH(&work->arena, work->capture.launch.buffers, buffer);
}

static void take_pointed_to(recording *work, const void *bytes, size_t size)
{
    size_t at = 0;
    for (uint64_t address; bytes && (address = sb_next_pointer(bytes, size, &at));)
        take(work, sb_memory_nearest(work->session->memory, address), NULL);
}

static void record(void *context)
{
    recording *work = context;
    sb_session *session = work->session;
    sb_kernel *kernel = work->request->kernel;
    sb_standalone *launch = &work->capture.launch;
    *launch = (sb_standalone){kernel->image->sources, kernel->function->name, *work->request,
                              sb_parameter_offset(kernel->function, kernel->function->parameters.count)};
    quote_kernel(work, kernel->program);
    if (kernel->twin)
        quote_kernel(work, sb_kernel_variant(kernel, 0));
    quote(work, work->request->origin.place);
    SB_EACH (variable, kernel->image->variables)
        take(work, sb_memory_find(session->memory, (*variable)->address), (*variable)->name);
    take_pointed_to(work, work->request->parameters, launch->parameter_size);
    for (uint32_t i = 0; i < launch->buffers.count; i++)
        take_pointed_to(work, launch->buffers.items[i].bytes, launch->buffers.items[i].size);
    sb_capture_write(&work->arena, &work->capture, session->settings.capture);
    sb_report_set(
        session->report, "capture",
        json_pack("{sosI}", "kernel", sb_json_text(kernel->name), "launch", (json_int_t)session->pulse->launches));
}

void sb_record_launch(sb_session *session, const sb_request *request)
{
    if (!session->settings.capture || !session->settings.folder || session->has_recorded)
        return;
    session->has_recorded = true;
    char claim[4096];
    (void)snprintf(claim, sizeof claim, "%s/captured", session->settings.folder);
    if (mkdir(claim, 0700))
        return;
    recording work = {session, request, .source.arena = &work.arena, .capture.gpu = session->settings.gpu};
    sb_with_arena(&work.arena, record, &work);
}

#include "device/record.h"

#include "device/pointers.h"
#include "device/reads.h"
#include "frontend/languages/gcc.h"
#include "ptx/ptx.h"
#include "report/json.h"
#include "report/source.h"
#include "transform/prune.h"

#include <sys/stat.h>

typedef struct recording {
    sb_session *session;
    const sb_request *request;
    const sb_launch *launch;
    sb_arena arena;
    sb_pruning pruning;
    sb_source source;
    sb_map taken, quoted;
    sb_capture capture;
    // The first `named` buffers are those that the code and the parameters name. Up to `given` follow those that they
    // point to.
    uint32_t named, given;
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

// Notes the source lines and the functions of one form of the kernel.
static void note_code(recording *work, const sb_program *program)
{
    const sb_function *latest = NULL;
    SB_PUSH(&work->arena, work->pruning.roots, program->kernel->name);
    SB_EACH_STEP (step, program) {
        const sb_instruction *instruction = step->instruction;
        if (step->function && step->function != latest)
            SB_PUSH(&work->arena, work->pruning.roots, (latest = step->function)->name);
        for (const sb_location *frame = instruction ? instruction->location : NULL; frame; frame = frame->inlined_at)
            quote(work, frame->place);
    }
}

static const sb_slice *pruned(recording *work, const sb_slice *texts, size_t count)
{
    sb_module **modules = SB_NEW(&work->arena, sb_module *, count);
    sb_slice *result = SB_NEW(&work->arena, sb_slice, count);
    bool is_gcc = count && sb_is_from_gcc(texts->bytes, texts->length);
    for (size_t i = 0; i < count; i++)
        modules[i] = (is_gcc ? sb_gcc_parse : sb_ptx_parse)(&work->arena, texts[i].bytes, texts[i].length);
    sb_prune(&work->pruning, modules, count);
    for (size_t i = 0; i < count; i++) {
        const char *text = sb_ptx_print(&work->arena, modules[i]);
        result[i] = (sb_slice){text, strlen(text)};
    }
    return result;
}

static void take(recording *work, const sb_allocation *allocation, const char *variable)
{
    bool *is_taken = allocation ? SB_RECORD(&work->arena, &work->taken, allocation, bool) : NULL;
    if (!is_taken || *is_taken)
        return;
    *is_taken = true;
    sb_buffer buffer = {allocation->address, allocation->size, allocation->kind, variable, allocation->bytes};
    buffer.written = allocation->bytes ? sb_faults_written(work->session->faults, &work->arena, allocation) : NULL;
    buffer.allocated_at = allocation->allocated_at;
    buffer.freed_at = allocation->freed_at;
    SB_PUSH(&work->arena, work->capture.launch.buffers, buffer);
}

static void take_pointed_to(recording *work, const void *bytes, size_t size)
{
    size_t at = 0;
    for (uint64_t address; bytes && (address = sb_next_pointer(bytes, size, &at));)
        take(work, sb_memory_nearest(work->session->memory, address), NULL);
}

// All that the launch might reach.
static void take_memory(recording *work)
{
    const sb_image *image = work->request->kernel->image;
    sb_standalone *launch = &work->capture.launch;
    SB_EACH (each, image->variables) {
        const char *name = (*each)->name;
        if (sb_is_kept(&work->pruning, name))
            take(work, sb_memory_find(image->memory, (*each)->address), name);
    }
    take_pointed_to(work, launch->request.parameters, launch->parameter_size);
    work->named = launch->buffers.count;
    for (uint32_t i = 0; i < launch->buffers.count; i++)
        take_pointed_to(work, launch->buffers.items[i].bytes, launch->buffers.items[i].size);
    work->given = launch->buffers.count;
    // A reference build's own variables come from its PTX, and are needed only to run it here.
    SB_EACH (allocation, image->allocations)
        take(work, *allocation, NULL);
}

// A variable's starting value is in the PTX anyway, and printf reads its strings unobserved.
static void keep_initial_bytes(const recording *work, const sb_buffer *buffer, uint8_t *kept)
{
    SB_EACH (each, work->request->kernel->image->variables) {
        const sb_variable *variable = *each;
        for (size_t at = 0; buffer->variable == variable->name && at < variable->initial_size && at < buffer->size;
             at++)
            kept[at] = variable->initial[at] == buffer->bytes[at] ? buffer->bytes[at] : 0;
    }
}

// Bytes that nothing has written are left over from the memory's earlier use, so they are cleared even if they are
// read.
static void clear_unread(recording *work, sb_buffer *buffer, const uint8_t *read)
{
    uint8_t *kept = SB_NEW(&work->arena, uint8_t, buffer->size);
    bool reads_unwritten = false;
    keep_initial_bytes(work, buffer, kept);
    for (size_t at = 0; read && at < buffer->size; at++) {
        if (!(read[at / 8] >> at % 8 & 1))
            continue;
        if (sb_is_written(buffer, at))
            kept[at] = buffer->bytes[at];
        else
            reads_unwritten = true;
    }
    buffer->bytes = kept;
    if (reads_unwritten)
        quote(work, buffer->allocated_at); // which the cure edits
}

static void keep_what_is_read(recording *work)
{
    sb_standalone *launch = &work->capture.launch;
    const sb_reads *reads = work->launch ? sb_memory_reads(&work->arena, work->request->kernel, work->launch, launch)
                                         : SB_NEW(&work->arena, sb_reads, launch->buffers.count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < work->given; i++) {
        sb_buffer buffer = launch->buffers.items[i];
        if (!reads[i].is_touched && i >= work->named)
            continue;
        if (buffer.bytes)
            clear_unread(work, &buffer, reads[i].bits);
        launch->buffers.items[count++] = buffer;
    }
    launch->buffers.count = count;
}

static void record(void *context)
{
    recording *work = context;
    sb_session *session = work->session;
    sb_kernel *kernel = work->request->kernel;
    sb_standalone *launch = &work->capture.launch;
    *launch = (sb_standalone){kernel->image->sources, kernel->function->name, *work->request,
                              sb_parameter_offset(kernel->function, kernel->function->parameters.count)};
    launch->request.parameters = sb_parameters_read(&work->arena, kernel, work->request->parameters);
    note_code(work, kernel->program);
    if (kernel->reference)
        note_code(work, sb_kernel_variant(kernel, 0));
    if (kernel->strict)
        note_code(work, sb_kernel_strict_variant(kernel, SB_ALL_BEHAVIOURS));
    quote(work, work->request->origin.place);
    launch->sources.reference = pruned(work, launch->sources.reference, launch->sources.reference_count);
    launch->sources.ptx = pruned(work, launch->sources.ptx, launch->sources.ptx_count);
    take_memory(work);
    keep_what_is_read(work);
    sb_capture_write(&work->arena, &work->capture, session->settings.capture);
    sb_report_set(
        session->report, "capture",
        json_pack("{sosI}", "kernel", sb_json_text(kernel->name), "launch", (json_int_t)session->progress->launches));
}

void sb_record_launch(sb_session *session, const sb_request *request, const sb_launch *launch)
{
    if (!session->settings.capture || !session->settings.folder || session->has_recorded)
        return;
    session->has_recorded = true;
    char claim[4096];
    (void)snprintf(claim, sizeof claim, "%s/captured", session->settings.folder);
    if (mkdir(claim, 0700))
        return;
    recording work = {session,
                      request,
                      launch,
                      .pruning.needed.arena = &work.arena,
                      .source.arena = &work.arena,
                      .capture.gpu = session->settings.gpu};
    sb_with_arena(&work.arena, record, &work);
}

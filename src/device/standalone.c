#include "device/standalone.h"

#include <stdio.h>
#include <string.h>

typedef struct setting_up {
    sb_session *session;
    const sb_standalone *launch;
    sb_request request;
} setting_up;

// Two functions may each have a variable of one name; the buffers list them in the module's order.
static uint64_t address_of(void *context, const sb_variable *variable)
{
    const setting_up *work = context;
    SB_EACH (buffer, work->launch->buffers)
        if (buffer->variable && strcmp(buffer->variable, variable->name) == 0 &&
            !sb_session_find(work->session, buffer->address))
            return buffer->address;
    return 0;
}

static void fill(sb_session *session, const sb_buffer *buffer)
{
    const sb_allocation *allocation = sb_session_find(session, buffer->address);
    if (!allocation || allocation->address != buffer->address || allocation->size != buffer->size)
        sb_raise(SB_MALFORMED, "the module has no variable %s of %zu bytes", buffer->variable, buffer->size);
    if (!buffer->bytes) {
        sb_session_free(session, buffer->address, buffer->freed_at);
        return;
    }
    memcpy(allocation->bytes, buffer->bytes, buffer->size);
    for (size_t start = 0, end = 0; start < buffer->size; start = end + 1) {
        for (end = buffer->written ? start : buffer->size; end < buffer->size && sb_is_written(buffer, end);)
            end++;
        if (end > start)
            sb_session_write(session, buffer->address + start, buffer->bytes + start, end - start, (sb_origin){0});
    }
}

static void set_up(void *context)
{
    setting_up *work = context;
    const sb_standalone *launch = work->launch;
    SB_EACH (buffer, launch->buffers)
        if (!buffer->variable &&
            !sb_session_place(work->session, buffer->kind, buffer->address, buffer->size, buffer->allocated_at))
            sb_raise(SB_MALFORMED, "there is no room for the launch's %zu bytes at address %#jx", buffer->size,
                     (uintmax_t)buffer->address);
    sb_sources sources = launch->sources;
    sources.address_of = address_of;
    sources.context = work;
    sb_image *image = sb_session_load(work->session, &sources, NULL);
    if (!image)
        return;
    sb_kernel *kernel = sb_image_kernel(image, launch->entry);
    if (!kernel)
        sb_raise(SB_MALFORMED, "the module has no kernel %s", launch->entry);
    sb_kernel_facts facts;
    if (sb_kernel_describe(work->session, kernel, &facts, NULL))
        return;
    if (facts.parameter_size != launch->parameter_size)
        sb_raise(SB_MALFORMED, "%s takes %u bytes of parameters, and the launch gives it %zu", launch->entry,
                 facts.parameter_size, launch->parameter_size);
    SB_EACH (buffer, launch->buffers)
        fill(work->session, buffer);
    work->request.kernel = kernel;
}

bool sb_standalone_run(sb_session *session, const sb_standalone *launch)
{
    setting_up work = {session, launch, launch->request};
    work.request.kernel = NULL;
    sb_error error;
    if (sb_protect(set_up, &work, &error))
        sb_session_refuse(session, (sb_place){0}, error.message);
    if (work.request.kernel)
        sb_session_launch(session, &work.request, NULL);
    return work.request.kernel;
}

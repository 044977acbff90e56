#include "intercept/driver/work.h"

#include "intercept/common/parameters.h"
#include "intercept/driver/block.h"
#include "intercept/driver/offload.h"
#include "intercept/driver/passed.h"
#include "intercept/driver/transfer.h"
#include "intercept/guard/guard.h"

#include <time.h>

static CUresult keep_kernel(sb_kernel_work *kernel)
{
    CUDA_KERNEL_NODE_PARAMS *shape = &kernel->shape, given = *shape;
    CUfunction function = shape->func = given.func ? given.func : (CUfunction)given.kern;
    SB_TRY(sb_function_prepare(function));
    SB_REQUIRE(!given.kernelParams || !given.extra, INVALID_VALUE);
    size_t count = function->facts.function->parameters.count, size = function->facts.parameter_size;
    size_t pointers = (count / 2 + 1) * 2; // an even number, to align what follows
    shape->extra = NULL;
    shape->kernelParams = calloc(1, pointers * sizeof(void *) + size);
    SB_REQUIRE(shape->kernelParams, OUT_OF_MEMORY);
    kernel->packed = (char *)(shape->kernelParams + pointers);
    for (size_t index = 0; index < count; index++)
        shape->kernelParams[index] = kernel->packed + function->offsets[index];
    const sb_passed *passed =
        sb_note_passed(function->facts.function, given.kernelParams, kernel->packed, sb_this_thread.place);
    if (sb_pack_parameters(kernel->packed, function->facts.function, function->offsets, given.kernelParams, given.extra,
                           passed))
        return CUDA_SUCCESS;
    free(shape->kernelParams);
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult sb_work_keep(sb_work *kept, const sb_work *given)
{
    *kept = *given;
    if (!kept->place.file)
        kept->place = sb_this_thread.place;
    switch (kept->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return keep_kernel(&kept->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return sb_check_copy(&kept->copy);
    case CU_GRAPH_NODE_TYPE_MEMSET: return sb_check_fill(&kept->fill);
    case CU_GRAPH_NODE_TYPE_HOST: return kept->host.fn ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return sb_handle_find(SB_HANDLE_EVENT, kept->event) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: sb_block_refer(kept->address, 1); return CUDA_SUCCESS;
    default: return CUDA_SUCCESS;
    }
}

void sb_work_release(sb_work *kept)
{
    if (kept->type == CU_GRAPH_NODE_TYPE_KERNEL)
        free(kept->kernel.shape.kernelParams);
    else if (kept->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        sb_block_refer(kept->address, -1);
}

CUresult sb_refuse_work(const sb_work *work, CUresult result)
{
    sb_place place = work->place.file ? work->place : sb_this_thread.place;
    // A kernel's handle is invalid after its module has been refused, and that has been reported.
    if (work->type == CU_GRAPH_NODE_TYPE_KERNEL && sb_handle_find(SB_HANDLE_FUNCTION, work->kernel.shape.func))
        return sb_refuse_launch(place, result);
    if (work->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        return sb_refuse_copy(&work->copy, place, result);
    return work->type == CU_GRAPH_NODE_TYPE_MEMSET ? sb_refuse_fill(&work->fill, place, result) : result;
}

static CUresult check_cooperative(const sb_request *request, CUfunction function)
{
    int resident;
    uint64_t threads = sb_volume(request->block);
    if (threads == 0 || threads > 1024)
        return CUDA_SUCCESS; // for the session to refuse
    SB_TRY(cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function, (int)threads, request->dynamic_shared));
    SB_REQUIRE(sb_volume(request->grid) <= (uint64_t)resident * (uint64_t)sb_the_driver.card.multiprocessors,
               COOPERATIVE_LAUNCH_TOO_LARGE);
    return CUDA_SUCCESS;
}

static CUresult launch(const sb_kernel_work *kernel, CUcontext context, sb_origin origin)
{
    static sb_array_view arrays[SB_MOST_DESCRIBED_ARRAYS];
    const CUDA_KERNEL_NODE_PARAMS *shape = &kernel->shape;
    CUfunction function = shape->func;
    SB_TRY(sb_function_prepare(function));
    sb_request request = {
        .kernel = function->kernel,
        .grid = {shape->gridDimX, shape->gridDimY, shape->gridDimZ},
        .block = {shape->blockDimX, shape->blockDimY, shape->blockDimZ},
        .dynamic_shared = shape->sharedMemBytes,
        .dynamic_shared_limit = function->dynamic_shared_limit > 0 ? (uint32_t)function->dynamic_shared_limit : 0,
        .cooperative = kernel->cooperative,
        .parameters = kernel->packed,
        .arrays = arrays,
        .origin = origin,
        .passed = sb_passed_for(kernel->packed),
    };
    if (!function->description)
        function->description = sb_description_of(function->facts.function->name);
    if (function->description) {
        request.name = function->description->name;
        request.array_count =
            sb_description_arrays(function->description, kernel->packed, function->offsets,
                                  function->facts.function->parameters.count, arrays, SB_MOST_DESCRIBED_ARRAYS);
    }
    sb_describe_region(&request, arrays, SB_MOST_DESCRIBED_ARRAYS);
    if (kernel->cooperative)
        SB_TRY(check_cooperative(&request, function));
    sb_session_limit_heap(sb_the_driver.session, context->limits[CU_LIMIT_MALLOC_HEAP_SIZE]);
    context->has_heap |= function->facts.uses_heap;
    sb_error error;
    sb_result_code status = sb_session_launch(sb_the_driver.session, &request, &error);
    if (status == SB_LAUNCH_REFUSED && sb_function_lacks_registers(function, sb_volume(request.block)))
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (status <= SB_LAUNCH_REFUSED)
        return sb_result_of(status);
    context->sticky_error = sb_result_of(status);
    return CUDA_SUCCESS;
}

static CUresult record_or_wait(const sb_work *work, sb_timeline timeline)
{
    CUevent event = sb_handle_find(SB_HANDLE_EVENT, work->event);
    SB_REQUIRE(event, INVALID_HANDLE);
    if (work->type == CU_GRAPH_NODE_TYPE_WAIT_EVENT) {
        if (event->recorded)
            sb_order_timelines(event->timeline, timeline);
        return CUDA_SUCCESS;
    }
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
    event->recorded = true;
    event->capture = 0;
    sb_session_restart(sb_the_driver.session, event->timeline);
    sb_order_timelines(timeline, event->timeline);
    return CUDA_SUCCESS;
}

static CUresult allocate_or_free(const sb_work *work, sb_origin origin)
{
    sb_memory_block *block = sb_block_at(work->address);
    SB_REQUIRE(block, INVALID_VALUE);
    if (work->type == CU_GRAPH_NODE_TYPE_MEM_FREE) {
        sb_session_end_lifetime(sb_the_driver.session, work->address, origin);
        sb_block_free(block);
    } else {
        block->in_use = true;
        sb_session_begin_lifetime(sb_the_driver.session, work->address, origin);
    }
    return CUDA_SUCCESS;
}

// Work is done by the time its call returns.
bool sb_device_may_be_running(void)
{
    return false;
}

CUresult sb_work_perform(const sb_work *kept, CUcontext context, sb_timeline timeline)
{
    sb_origin origin = {kept->place, timeline};
    switch (kept->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: return launch(&kept->kernel, context, origin);
    case CU_GRAPH_NODE_TYPE_MEMCPY: return sb_perform_copy(&kept->copy, origin);
    case CU_GRAPH_NODE_TYPE_MEMSET: return sb_perform_fill(&kept->fill, origin);
    case CU_GRAPH_NODE_TYPE_HOST:
        sb_send_signal(timeline);
        sb_call_unlocked(kept->host.fn, kept->host.userData);
        return CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return record_or_wait(kept, timeline);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE: return allocate_or_free(kept, origin);
    default: return CUDA_SUCCESS;
    }
}

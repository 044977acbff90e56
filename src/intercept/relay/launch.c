// The calls that launch. A chosen launch is replayed first, since the card may hang or lose its memory to a fault; then
// the card runs it, and the two are compared. Any other launch costs a look-up and a count.
#include "base/demangle.h"
#include "base/text.h"
#include "device/mirror.h"
#include "frontend/debug/host_code.h"
#include "intercept/common/parameters.h"
#include "intercept/driver/offload.h"
#include "intercept/driver/passed.h"
#include "intercept/guard/guard.h"
#include "intercept/relay/failures.h"
#include "intercept/relay/modules.h"
#include "intercept/relay/real.h"
#include "intercept/relay/waits.h"

enum { MOST_SHARED = 256 << 10 };

typedef struct launch {
    CUfunction function;
    sb_dimensions grid, block;
    unsigned shared;
    CUstream stream;
    void **parameters, **extra;
    bool cooperative;
} launch;

typedef struct capture {
    launch given;
    sb_card_kernel *kernel;
    sb_request request;
    sb_reach reach;
    const char *name;
    sb_replayed replayed;
    bool is_counted;
    CUstreamCaptureMode mode; // this thread's own, to put back
} capture;

static void note_once(bool *was_noted, const char *sentence)
{
    SB_WITH_LOCK (SB_SESSION) {
        if (!*was_noted)
            sb_session_unchecked(sb_the_driver.session, sentence);
        *was_noted = true;
    }
}

static void note_uncaptured(bool *was_noted, const char *sentence)
{
    if (!samebits_is_agreeing()) {
        sb_allocations_unobserved();
        note_once(was_noted, sentence);
        return;
    }
    SB_WITH_LOCK (SB_SESSION) {
        sb_card_note_all_unsettled(); // it may be any kernel that the program has looked up
        sb_mirror_pass(sb_the_driver.session, NULL, NULL);
    }
}

void sb_note_graph(void)
{
    static bool was_noted;
    note_uncaptured(&was_noted,
                    "Launches in CUDA graphs ran on the card, and were not captured; --on cpu checks them.");
}

void sb_note_grid_launch(void)
{
    static bool was_noted;
    note_uncaptured(&was_noted, "Launches by cuLaunchGrid ran on the card, and were not captured; use cuLaunchKernel.");
}

static void note_stream(CUstream stream)
{
    static CUstream first;
    static bool was_noted;
    first = first ? first : stream;
    if (stream != first)
        note_once(&was_noted,
                  "The program launches in several streams. Races between streams are not looked for on the "
                  "card; --on cpu looks for them.");
}

static void note_packing(void)
{
    static bool was_noted;
    if (!was_noted && sb_has_pytorch())
        note_once(&was_noted,
                  "PyTorch packs its tensors into large blocks. An overrun from one into another, and a read "
                  "of a tensor that nothing has written, go unseen.");
}

static _Thread_local bool has_reached_driver;

// The kernel, if this launch of it is to be captured.
static sb_card_kernel *choose(CUfunction function)
{
    __attribute__((cleanup(sb_leave))) CUresult entered = sb_enter(SB_SESSION);
    has_reached_driver = true;
    sb_region_launched();
    if (!entered && samebits_is_agreeing()) {
        sb_card_note_unsettled(function);
        sb_mirror_pass(sb_the_driver.session, NULL, NULL);
        return NULL;
    }
    sb_card_kernel *kernel = entered ? NULL : sb_card_kernel_of(function);
    if (kernel && !kernel->was_launched) {
        kernel->was_launched = true;
        kernel->description = sb_card_kernel_description(kernel);
        kernel->is_named = sb_mirror_is_named(sb_the_driver.session, kernel->entry,
                                              kernel->description ? kernel->description->name : NULL);
    }
    if (kernel && sb_mirror_wants(sb_the_driver.session, kernel->is_named, &kernel->chosen))
        return kernel;
    sb_allocations_unobserved();
    return NULL;
}

// Fails if the launch cannot be replayed. If the reach then names no obstacle, the report has said why.
static bool prepare(capture *work)
{
    sb_arena *arena = &work->reach.arena;
    sb_request *request = &work->request;
    sb_kernel_facts facts;
    request->kernel = sb_card_kernel_load(work->kernel);
    if (!request->kernel || sb_kernel_describe(sb_the_driver.session, request->kernel, &facts, NULL) ||
        (work->reach.obstacle = sb_mirror_obstacle(request->kernel)))
        return false;
    uint32_t count = facts.function->parameters.count, *offsets = SB_NEW(arena, uint32_t, count + 1);
    sb_list_parameter_offsets(offsets, facts.function);
    char *packed = SB_NEW(arena, char, offsets[count] + 1);
    request->parameters = packed;
    request->passed = sb_note_passed(facts.function, work->given.parameters, packed, request->origin.place);
    if (!sb_pack_parameters(packed, facts.function, offsets, work->given.parameters, work->given.extra,
                            request->passed)) {
        work->reach.obstacle = "it was not given all its parameters";
        return false;
    }
    const sb_description *description = work->kernel->description;
    if (description) {
        sb_array_view *arrays = SB_NEW(arena, sb_array_view, SB_MOST_DESCRIBED_ARRAYS);
        request->arrays = arrays;
        request->array_count =
            sb_description_arrays(description, request->parameters, offsets, count, arrays, SB_MOST_DESCRIBED_ARRAYS);
    }
    sb_reach_variables(&work->reach, work->kernel);
    sb_reach_parameters(&work->reach, request->parameters, facts.parameter_size);
    if (!sb_reach_mirror(&work->reach, work->given.stream))
        return false;
    sb_describe_region(request, SB_NEW(arena, sb_array_view, SB_MOST_DESCRIBED_ARRAYS), SB_MOST_DESCRIBED_ARRAYS);
    return true;
}

static void replay(void *context)
{
    capture *work = context;
    const char *name = work->request.name;
    work->name = name ? name : sb_plain_name(&work->reach.arena, work->kernel->entry);
    if (sb_is_capturing(work->given.stream))
        return; // sb_note_graph adds a note if the graph is launched
    note_stream(work->given.stream);
    if (sb_note_result(SB_REAL(cuStreamSynchronize)(work->given.stream))) {
        work->reach.obstacle = "an earlier error had stopped the card";
    } else if (prepare(work)) {
        work->is_counted = true;
        work->replayed = sb_mirror_replay(sb_the_driver.session, &work->request);
    }
}

static _Thread_local const void *configured_from; // the address of the current <<<...>>>, if known

// The stack alone leads to the stub that nvcc generates, which is no line of the user's.
static sb_place line_of_launch(const void *caller)
{
    sb_place place = configured_from ? sb_line_of_call(configured_from) : (sb_place){0};
    place = place.file ? place : sb_user_line(caller);
    return place.file && sb_ends_with(place.file, ".stub.c") ? (sb_place){0} : place;
}

// Takes the lock, which `conclude` releases.
static void begin(capture *work, const void *caller)
{
    const launch *given = &work->given;
    const sb_description *description = work->kernel->description;
    // The card knows how much shared memory the program has let the kernel have, and refuses more.
    work->request = (sb_request){.name = description ? description->name : NULL,
                                 .grid = given->grid,
                                 .block = given->block,
                                 .dynamic_shared = given->shared,
                                 .dynamic_shared_limit = given->shared <= MOST_SHARED ? given->shared : 0,
                                 .cooperative = given->cooperative,
                                 .origin = {line_of_launch(caller), SB_CARD_TIMELINE}};
    note_packing();
    sb_enter(SB_SESSION);
    sb_guard_note_host_writes();
    // Waiting for this stream must not invalidate a capture in another.
    work->mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    SB_REAL(cuThreadExchangeStreamCaptureMode)(&work->mode);
    sb_error error;
    if (sb_protect(replay, work, &error))
        sb_session_refuse(sb_the_driver.session, work->request.origin.place, error.message);
    if (!work->is_counted)
        sb_mirror_pass(sb_the_driver.session, work->name, work->reach.obstacle);
}

static CUresult conclude(capture *work, CUresult result)
{
    sb_session *session = sb_the_driver.session;
    bool is_whole = work->replayed == SB_REPLAYED_WHOLE;
    CUresult ending = is_whole && !result ? SB_REAL(cuStreamSynchronize)(work->given.stream) : CUDA_SUCCESS;
    if (work->replayed && result)
        sb_mirror_refused(session, &work->request, sb_error_name(result));
    else if (ending)
        sb_mirror_stopped(session, work->request.kernel, sb_error_name(ending));
    else if (is_whole)
        sb_reach_compare(&work->reach, work->request.kernel, work->given.stream);
    sb_waits_note_work(work->given.stream);
    if (!is_whole && !result)
        sb_allocations_unobserved();
    else if (result || ending)
        sb_waits_note_wait(CU_STREAM_LEGACY);
    else
        sb_waits_note_idle(work->given.stream);
    SB_REAL(cuThreadExchangeStreamCaptureMode)(&work->mode);
    sb_arena_free(&work->reach.arena);
    sb_leave(&result);
    return result;
}

// `call` calls the real driver, and the other arguments initialize a `launch`.
#define LAUNCH(call, ...)                                                                                              \
    sb_card_kernel *kernel = choose(f);                                                                                \
    if (!kernel)                                                                                                       \
        return call;                                                                                                   \
    capture work = {__VA_ARGS__, kernel};                                                                              \
    begin(&work, SB_CALLER);                                                                                           \
    return conclude(&work, call)

#define SHAPE_PARAMETERS                                                                                               \
    CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX, unsigned blockDimY,     \
        unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream, void **kernelParams
#define SHAPE_ARGUMENTS                                                                                                \
    f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes, hStream, kernelParams
#define SHAPE                                                                                                          \
    f, {gridDimX, gridDimY, gridDimZ}, {blockDimX, blockDimY, blockDimZ}, sharedMemBytes, hStream ?: default_stream,   \
        kernelParams

SB_RELAY_BOTH(cuLaunchKernel, _ptsz, (SHAPE_PARAMETERS, void **extra),
              LAUNCH(real(SHAPE_ARGUMENTS, extra), {SHAPE, extra}))
SB_RELAY_BOTH(cuLaunchCooperativeKernel, _ptsz, (SHAPE_PARAMETERS), LAUNCH(real(SHAPE_ARGUMENTS), {SHAPE, NULL, true}))

static launch configured(const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra,
                         CUstream default_stream)
{
    launch given = {function,
                    {config->gridDimX, config->gridDimY, config->gridDimZ},
                    {config->blockDimX, config->blockDimY, config->blockDimZ},
                    config->sharedMemBytes,
                    config->hStream ?: default_stream,
                    parameters,
                    extra};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        given.cooperative |=
            config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && config->attrs[i].value.cooperative;
    return given;
}

SB_RELAY_BOTH(cuLaunchKernelEx, _ptsz, (const CUlaunchConfig *config, CUfunction f, void **kernelParams, void **extra),
              SB_REQUIRE(config, INVALID_VALUE);
              LAUNCH(real(config, f, kernelParams, extra), configured(config, f, kernelParams, extra, default_stream)))

// NVIDIA's runtime refuses an impossible shape without asking the driver, so <<<...>>> is watched in the runtime too.
unsigned __cudaPushCallConfiguration(sb_dimensions grid, sb_dimensions block, size_t shared, CUstream stream)
{
    configured_from = SB_CALLER;
    return SB_LOOKED_UP(sb_runtime_symbol, __cudaPushCallConfiguration)(grid, block, shared, stream);
}

static void note_refusal(launch given, const void *caller)
{
    capture work = {given, choose(given.function)};
    if (!work.kernel)
        return;
    begin(&work, caller);
    conclude(&work, CUDA_ERROR_INVALID_VALUE);
}

#define RUNTIME_LAUNCH(symbol, default_stream)                                                                         \
    int symbol(CUfunction f, sb_dimensions grid, sb_dimensions block, void **parameters, size_t shared,                \
               CUstream stream)                                                                                        \
    {                                                                                                                  \
        enum { INVALID_VALUE = 1, INVALID_CONFIGURATION = 9 };                                                         \
        has_reached_driver = false;                                                                                    \
        int result = SB_LOOKED_UP(sb_runtime_symbol, symbol)(f, grid, block, parameters, shared, stream);              \
        if ((result == INVALID_VALUE || result == INVALID_CONFIGURATION) && !has_reached_driver)                       \
            note_refusal((launch){f, grid, block, (unsigned)shared, stream ?: (default_stream), parameters},           \
                         SB_CALLER);                                                                                   \
        configured_from = NULL;                                                                                        \
        return result;                                                                                                 \
    }

RUNTIME_LAUNCH(__cudaLaunchKernel, CU_STREAM_LEGACY)
RUNTIME_LAUNCH(__cudaLaunchKernel_ptsz, CU_STREAM_PER_THREAD)

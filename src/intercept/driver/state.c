#include "intercept/driver/state.h"

#include "frontend/debug/host_code.h"
#include "intercept/common/per_thread.h"
#include "intercept/driver/gpu_values.h"
#include "intercept/guard/guard.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>

sb_driver sb_the_driver;
_Thread_local sb_host_thread sb_this_thread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned depth;
static _Thread_local sb_place given_place;
static bool has_noted_writes; // in this call

static void locate_on_stack(sb_place *place)
{
    *place = sb_caller_line();
}

static void (*_Atomic locator)(sb_place *place) = locate_on_stack;

// As on a card, CUDA cannot be used in the child of a fork. The child must not take the lock either, since a thread of
// the parent may have held it.
static bool forked;

static void note_fork(void)
{
    forked = true;
}

static CUresult open_session(void)
{
    static bool tried;
    sb_driver *driver = &sb_the_driver;
    if (!tried) {
        tried = true;
        sb_error error;
        sb_result_code status = sb_settings_import(&driver->settings, &error);
#ifndef SB_RELAY_DRIVER
        // When the relay is loaded over this driver, as in the tests, it acts as a plain H100 and analyses nothing.
        if (driver->settings.on_card)
            driver->settings = (sb_settings){.gpu = 90};
#endif
        if (!status)
            driver->session = sb_session_open(&driver->settings, &error);
        if (driver->session)
            sb_show_launches(driver->session);
        else
            (void)fprintf(stderr, "samebits: %s\n", error.message);
        driver->card = sb_card_for(driver->settings.gpu);
        pthread_atfork(NULL, NULL, note_fork);
    }
    return driver->session ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

// Runs after the program's own exit handlers. A kernel that another thread never ends must not keep the process alive.
__attribute__((destructor)) void samebits_finish(void)
{
    struct timespec deadline = {time(NULL) + 5};
    if (forked || depth || !sb_the_driver.session || pthread_mutex_timedlock(&lock, &deadline) != 0)
        return;
    sb_guard_open();
    depth++;
    sb_guard_hold(1);
    sb_session_finish(sb_the_driver.session);
    sb_unlock();
}

CUcontext sb_current_context(void)
{
    unsigned count = sb_this_thread.context_count;
    return count ? sb_handle_find(SB_HANDLE_CONTEXT, sb_this_thread.contexts[count - 1]) : NULL;
}

CUresult sb_enter(unsigned needs)
{
    if (forked)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (depth == 0) {
        if (needs & SB_LOCATED) {
            sb_this_thread.place = given_place.file ? given_place : samebits_host_line();
            given_place.file = NULL;
        }
        pthread_mutex_lock(&lock);
        sb_guard_open();
        has_noted_writes = false;
    }
    depth++;
    SB_TRY(open_session());
    if (needs & SB_LOCATED && !has_noted_writes) {
        has_noted_writes = true;
        sb_guard_note_host_writes();
    }
    needs &= ~(unsigned)SB_LOCATED;
    SB_REQUIRE(needs < SB_INITIALIZED || sb_the_driver.initialized, NOT_INITIALIZED);
    if (needs < SB_CONTEXT)
        return CUDA_SUCCESS;
    SB_REQUIRE(sb_this_thread.context_count, INVALID_CONTEXT);
    CUcontext context = sb_current_context();
    return context ? context->sticky_error : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

void sb_leave(const CUresult *entered)
{
    (void)entered;
    if (forked)
        return;
    if (depth == 1)
        sb_guard_close();
    sb_unlock();
}

bool sb_holds_lock(void)
{
    return depth;
}

bool sb_try_lock(void)
{
    depth = pthread_mutex_trylock(&lock) == 0;
    return depth;
}

void sb_unlock(void)
{
    if (--depth == 0)
        pthread_mutex_unlock(&lock);
}

void sb_call_unlocked(void (*function)(void *data), void *data)
{
    unsigned held = depth;
    depth = 0;
    pthread_mutex_unlock(&lock);
    function(data);
    pthread_mutex_lock(&lock);
    depth = held;
    sb_guard_open();
    sb_guard_note_host_writes();
}

CUresult sb_result_of(sb_result_code status)
{
    switch (status) {
    case SB_SUCCESS: return CUDA_SUCCESS;
    case SB_MEMORY_EXHAUSTED: return CUDA_ERROR_OUT_OF_MEMORY;
    case SB_INVALID:
    case SB_LAUNCH_REFUSED: return CUDA_ERROR_INVALID_VALUE;
    case SB_MALFORMED: return CUDA_ERROR_INVALID_PTX;
    case SB_UNSUPPORTED: return CUDA_ERROR_NOT_SUPPORTED;
    case SB_ILLEGAL_ADDRESS:
    case SB_STACK_OVERFLOW: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case SB_MISALIGNED_ADDRESS: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case SB_ASSERTION_FAILED: return CUDA_ERROR_ASSERT;
    case SB_TRAPPED: return CUDA_ERROR_LAUNCH_FAILED;
    case SB_DEADLOCK:
    case SB_INTERRUPTED: return CUDA_ERROR_LAUNCH_TIMEOUT;
    }
    return CUDA_ERROR_UNKNOWN;
}

void samebits_set_locator(void (*locate)(sb_place *place))
{
    locator = locate;
}

const char *samebits_keep_path(const char *path)
{
    return forked ? NULL : sb_lasting_path(NULL, path);
}

sb_place samebits_host_line(void)
{
    sb_place place = {0};
    void (*locate)(sb_place *) = locator;
    if (locate && !forked)
        locate(&place);
    return place;
}

void samebits_set_host_line(sb_place place)
{
    given_place = place;
}

int samebits_set_per_thread_stream(int per_thread)
{
    int before = sb_this_thread.per_thread_stream;
    sb_this_thread.per_thread_stream = per_thread;
    return before;
}

void samebits_refuse(const char *file, int line, const char *message)
{
    SB_WITH_LOCK (SB_SESSION)
        sb_session_refuse(sb_the_driver.session, (sb_place){file, line}, message);
}

void samebits_note_unchecked(const char *message)
{
    SB_WITH_LOCK (SB_SESSION)
        sb_session_unchecked(sb_the_driver.session, message);
}

CUresult samebits_refuse_call(const char *name)
{
    SB_ENTER(SB_SESSION | SB_LOCATED);
    char message[512];
    (void)snprintf(message, sizeof message,
                   "The program uses %s, which samebits does not support, so it got CUDA's \"operation not "
                   "supported\". Run the kernels that you want explained without it.",
                   name);
    sb_session_refuse(sb_the_driver.session, sb_this_thread.place, message);
    return CUDA_ERROR_NOT_SUPPORTED;
}

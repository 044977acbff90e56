// The driver's global session, its lock, and the state of each host thread.
#pragma once

#include "device/session.h"
#include "intercept/common/card.h"
#include "intercept/common/private.h"
#include "intercept/common/results.h"
#include "intercept/driver/handles.h"

// Contexts all share the one device and its memory. Each owns what was made while it was current.
struct CUctx_st {
    sb_handle handle;
    unsigned long long id; // changes when the primary context is reset
    unsigned flags;
    CUresult sticky_error; // from a kernel; every later call returns it
    size_t limits[CU_LIMIT_MAX];
    bool has_heap; // a kernel that calls malloc has been launched, so its limit is fixed
    CUfunc_cache cache;
    CUstream legacy;
};

typedef struct sb_driver {
    sb_session *session;
    sb_settings settings;
    sb_card_model card;
    bool initialized;
    unsigned long long last_id;
} sb_driver;

enum { SB_MOST_CONTEXTS = 256 };

typedef struct sb_host_thread {
    CUcontext contexts[SB_MOST_CONTEXTS]; // a stack
    unsigned context_count;
    sb_place place;        // of the current call, if it asked for SB_LOCATED
    unsigned long long id; // unique, unlike this structure's address; 0 until it has a per-thread stream
    unsigned refusals;     // how many of its calls have been reported as refused
    bool per_thread_stream;
    bool is_tidying; // it runs libgomp's callback, which on a card runs later and makes the program wait for nothing
    CUstreamCaptureMode capture_mode;
} sb_host_thread;

extern sb_driver sb_the_driver;
extern _Thread_local sb_host_thread sb_this_thread;

// What a call needs. Each of the first three implies those before it. SB_LOCATED adds the caller's source line.
enum { SB_SESSION, SB_INITIALIZED, SB_CONTEXT, SB_LOCATED = 4 };

// Holds the lock until the function returns, or returns CUDA's error for a need that is not met. Calls may nest.
#define SB_ENTER(needs)                                                                                                \
    __attribute__((cleanup(sb_leave))) CUresult entered_ = sb_enter(needs);                                            \
    if (entered_)                                                                                                      \
    return entered_

// Runs the next statement under the lock. Skips it if a need is not met.
#define SB_WITH_LOCK(needs)                                                                                            \
    for (__attribute__((cleanup(sb_leave))) CUresult skipped_ = sb_enter(needs); !skipped_;                            \
         skipped_ = CUDA_ERROR_UNKNOWN)

CUresult sb_enter(unsigned needs);
void sb_leave(const CUresult *entered);

// The lock alone, without what a call does on taking it. For intercept/guard.
bool sb_holds_lock(void);
bool sb_try_lock(void);
void sb_unlock(void);

// Runs the program's own code with the lock released, since it may wait for a thread that is making a call.
void sb_call_unlocked(void (*function)(void *data), void *data);

// This thread's current context, or NULL if it has none or that has been destroyed.
CUcontext sb_current_context(void);

CUresult sb_result_of(sb_result_code status);

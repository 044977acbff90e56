// The driver's one session, the lock around it, and what each host thread has of its own.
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
    CUresult fault; // a kernel's, which every later call repeats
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
    sb_place place;        // of the call in hand, if it asked for SB_LOCATED
    unsigned long long id; // 0 until it has a default stream of its own; a later thread may get the same address
    unsigned refusals;     // how many of its calls have been reported as refused
    bool per_thread_stream;
    CUstreamCaptureMode capture_mode;
} sb_host_thread;

extern sb_driver sb_the_driver;
extern _Thread_local sb_host_thread sb_this_thread;

// What a call needs. Each of the first three includes those before it.
enum { SB_SESSION, SB_INITIALIZED, SB_CONTEXT, SB_LOCATED = 4 };

// Holds the lock until the function returns, or returns CUDA's error for a need that is not met. Calls may nest.
#define SB_ENTER(needs)                                                                                                \
    __attribute__((cleanup(sb_leave))) CUresult entered_ = sb_enter(needs);                                            \
    if (entered_)                                                                                                      \
    return entered_

CUresult sb_enter(unsigned needs);
void sb_leave(const CUresult *entered);

// Runs the program's own code with the lock released, since it may wait for a thread that is making a call.
void sb_call_unlocked(void (*function)(void *data), void *data);

// This thread's current context, or NULL if it has none that lives.
CUcontext sb_current_context(void);

CUresult sb_result_of(sb_result_code status);

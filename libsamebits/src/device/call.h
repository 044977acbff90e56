// The driver state of one library call. Errors are sticky: after a step fails the later ones do nothing, so a caller
// need check the status only before it uses a result, and at the end.
#pragma once

#include "plans.h"

// The files of kernels.
#define SB_EACH_MODULE(X) X(long_totals) X(short_totals) X(rounding) X(scatter) X(apply)
#define SB_MODULE_NAME(name) SB_MODULE_##name,
typedef enum sb_embedded_module { SB_EACH_MODULE(SB_MODULE_NAME) } sb_embedded_module;

enum { SB_MOST_SCRATCHES = 4, SB_KERNEL_NAME = 32 };

typedef struct sb_card {
    int processors, shared_bytes, cache_bytes;
} sb_card;

typedef struct sb_call {
    void *stream;
    sb_status status;
    sb_card card; // known once the call has been entered
    // The rest is private.
    enum { SB_NO_MEMORY, SB_MANAGED_MEMORY, SB_CARD_MEMORY } memory;
    int device, scratch_count;
    struct sb_context *context;
    bool has_pushed;
    void *scratches[SB_MOST_SCRATCHES];
} sb_call;

// Checks that the array, which may be NULL, lies on the same card as the others. Name them all before entering.
void sb_call_admit(sb_call *call, const char *name, const sb_array *array);

// Returns whether there is anything to do: nothing has failed, and some array has elements.
bool sb_call_enter(sb_call *call);

// Memory that lasts until the call's work is done.
void *sb_call_scratch(sb_call *call, sb_int64 bytes);
void sb_call_clear(sb_call *call, void *memory, sb_int64 bytes);

typedef struct sb_kernel_launch {
    sb_embedded_module module;
    char kernel[SB_KERNEL_NAME];
    sb_int64 blocks;
    int threads, shared_bytes;
} sb_kernel_launch;

void sb_call_launch(sb_call *call, sb_kernel_launch launch, const void *plan);

// Waits for the work so far, and copies to the host. Returns whether it could.
bool sb_call_fetch(sb_call *call, void *to, const void *from, size_t bytes);

sb_status sb_call_leave(sb_call *call);

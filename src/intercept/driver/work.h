// One piece of work for the device, which a stream does at once and a graph keeps for later.
#pragma once

#include "intercept/driver/function.h"
#include "intercept/driver/timeline.h"

struct CUevent_st {
    sb_handle handle;
    unsigned flags;
    sb_timeline timeline;
    bool recorded;
    double milliseconds;
    // Where it was recorded in a capture, if that was its last record.
    unsigned long long capture;
    sb_handles tips;
};

typedef struct sb_kernel_work {
    CUDA_KERNEL_NODE_PARAMS shape; // once kept, kernelParams and `packed` are one block of our own
    bool cooperative;
    char *packed;
} sb_kernel_work;

typedef struct sb_work {
    CUgraphNodeType type;
    sb_place place;
    union {
        sb_kernel_work kernel;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS fill;
        CUDA_HOST_NODE_PARAMS host;
        CUevent event;
        CUdeviceptr address; // that is allocated or freed
        CUgraph graph;       // graph.c runs it
    };
} sb_work;

// Checks work as the program gave it, and makes a copy that depends on none of the program's memory.
CUresult sb_work_keep(sb_work *kept, const sb_work *given);
void sb_work_release(sb_work *kept);

// Passes on a result. If it is the refusal of a copy or a fill, reports that.
CUresult sb_refuse_work(const sb_work *work, CUresult result);

// Does kept work. A kernel's fault goes to `context` and not to the caller, who on a card would not yet know of it.
CUresult sb_work_perform(const sb_work *kept, CUcontext context, sb_timeline timeline);

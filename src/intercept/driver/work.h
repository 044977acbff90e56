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
    sb_handles dependencies;
};

typedef struct sb_kernel_work {
    CUDA_KERNEL_NODE_PARAMS shape; // after sb_work_keep, kernelParams owns one block, which also holds `packed`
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

// Returns `result`, and reports it if it means that a copy or a fill was refused.
CUresult sb_refuse_work(const sb_work *work, CUresult result);

// Runs work from sb_work_keep. A kernel's fault becomes the context's sticky error, since launches are asynchronous.
CUresult sb_work_perform(const sb_work *kept, CUcontext context, sb_timeline timeline);

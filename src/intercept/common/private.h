// What our libcuda exports beyond CUDA's own interface, for the other stand-ins and the Python hook.
#pragma once

#include "base/place.h"
#include "frontend/debug/stub.h"

#include <cuda.h>

// Records the source name (or NULL) and the arguments of the kernel whose PTX name is `entry`. Everything is copied.
void samebits_describe(const char *entry, const char *name, const sb_kernel_argument *arguments, size_t count);

// The same, read from the debugging information of the host function that nvcc makes for a kernel.
void samebits_describe_stub(const char *entry, const void *stub);

// Takes host source lines from `locate` instead of the C stack; with NULL they are unknown. `locate` is called without
// the lock, and the file name that it gives must never be freed.
void samebits_set_locator(void (*locate)(sb_place *place));

// A copy of a file's name that lasts as long as the process, or NULL.
const char *samebits_keep_path(const char *path);

// The user's line that has led to this call.
sb_place samebits_host_line(void);

// Attributes this thread's next call to `place`.
void samebits_set_host_line(sb_place place);

// Completes this process's report, as its exit does: for a process that leaves by _exit. It may be called again.
void samebits_finish(void);

// Records why samebits cannot do its job.
void samebits_refuse(const char *file, int line, const char *message);

// Records something that the report cannot vouch for.
void samebits_note_unchecked(const char *message);

// Records a call or a feature that samebits does not serve, and returns CUDA_ERROR_NOT_SUPPORTED.
CUresult samebits_refuse_call(const char *name);

// Reports a copy that the runtime refuses without asking the driver, and passes its error on. `reason` is a clause.
int samebits_refuse_transfer(int error, const char *reason);

// Called when a pool reuses the `old_size` bytes at `address` for another array. Frees that allocation without waiting
// for the device, and sets `address` to a new, unwritten one of `size` bytes, or to 0 if `size` is 0.
CUresult samebits_reissue(CUdeviceptr *address, size_t old_size, size_t size);

// For runtime/later.c. samebits_graph_id takes either a graph or an executable graph.
CUresult samebits_graph_id(CUgraph graph, CUgraphExec executable, unsigned *id);
CUresult samebits_node_id(CUgraphNode node, CUgraph *graph, unsigned *id);

// Whether the running command uses reference builds.
int samebits_wants_references(void);

// Whether it is `run --as cpu` or `run --as exact`.
int samebits_changes_arithmetic(void);

// Whether it is `run --as cpu --on gpu`.
int samebits_is_agreeing(void);

// Whether a reference build keeps calls to this function of libdevice.
int samebits_is_math_library(const char *name);

// cuLinkAddData for our nvJitLink. If `is_lto` is given and the input holds code for link-time optimisation, sets it
// and adds nothing. If `data` is NULL, `name` is the path of the input.
CUresult samebits_link_add(CUlinkState link, const void *data, size_t size, const char *name, int *is_lto);

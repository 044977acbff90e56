// The host's side of the data: what it copies, what it passes to kernels, and what it does with its own values.
#pragma once

#include "comparison/pair.h"
#include "engine/memory.h"

// python/hook mirrors the next four declarations.
typedef enum sb_host_kind {
    SB_HOST_OTHER,
    SB_HOST_SIGNED,
    SB_HOST_UNSIGNED,
    SB_HOST_REAL,
    SB_HOST_COMPLEX
} sb_host_kind;

// The type of a scalar, or of an array's elements, in the host's program.
typedef struct sb_host_type {
    sb_host_kind kind;
    uint32_t size; // 0 if the type is not known
    char name[32]; // "float64", "long int"
} sb_host_type;

typedef struct sb_passed_argument {
    sb_host_type type;
    uint32_t parameter; // the one that gets the scalar, or the array's address
    bool is_array;
    uint64_t bits;       // of a scalar's first 8 bytes; the driver fills them in
    uint32_t dimensions; // 0 if the array's extent is not known
    int64_t shape[SB_MOST_DIMENSIONS], strides[SB_MOST_DIMENSIONS]; // strides in bytes
} sb_passed_argument;

// The arguments of a launch that no compiler has held against the kernel's parameters.
typedef struct sb_passed {
    const char *source; // that declares the kernel, or NULL
    int32_t total;      // how many were passed, or -1 if that is not known
    uint32_t count;     // how many are described
    const sb_passed_argument *arguments;
    bool pads_scalars; // zeros follow each scalar, so a wider parameter gets no stray bytes
} sb_passed;

typedef enum sb_copy_kind {
    SB_COPY_UPLOAD,
    SB_COPY_DOWNLOAD,
    // A library has uploaded these bytes through a buffer of its own. `host` is the user's array, or NULL for none.
    SB_COPY_STAGED,
} sb_copy_kind;

// A contiguous copy between the host and the device, as the program asks for it. Unlike an sb_transfer, it comes
// before the session's memory changes, and is known beside a real card too.
typedef struct sb_host_copy {
    sb_copy_kind kind;
    uint64_t address;
    const void *host;
    size_t size;
    sb_place place;
    sb_host_type type; // of the host's elements
    bool is_done;      // as it is beside a card, where the host's end is the one to read
} sb_host_copy;

typedef struct sb_host_comparison {
    const sb_pair *pair;
    bool has_gpu_side; // if not, the two sides are in either order
} sb_host_comparison;

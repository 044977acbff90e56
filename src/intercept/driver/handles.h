// A table of the objects that the program holds handles to, so that an invalid handle gives an error and not a crash.
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

typedef enum sb_handle_kind {
    SB_HANDLE_BLOCK, // of memory; its key is its address
    SB_HANDLE_CONTEXT,
    SB_HANDLE_EVENT,
    SB_HANDLE_EXECUTABLE,
    SB_HANDLE_FUNCTION,
    SB_HANDLE_GRAPH,
    SB_HANDLE_LINK,
    SB_HANDLE_MODULE,
    SB_HANDLE_NODE,
    SB_HANDLE_POOL,
    SB_HANDLE_STREAM,
    SB_HANDLE_KIND_COUNT
} sb_handle_kind;

// The first member of each such object.
typedef struct sb_handle {
    sb_handle_kind kind;
    CUcontext context;             // destroying this destroys the object; may be NULL
    void (*release)(void *object); // frees what the object owns; may be NULL
    const void *key;               // the object's own address, unless given
    UT_hash_handle hh;
} sb_handle;

// A zeroed object of `size` bytes that starts with `handle`, or NULL if memory has run out.
void *sb_handle_new(size_t size, sb_handle handle);
void sb_handle_delete(void *object);
void sb_handle_delete_all(CUcontext context);

// These return NULL when there is none.
void *sb_handle_find(sb_handle_kind kind, const void *key);
void *sb_handle_first(sb_handle_kind kind);

#define SB_EACH_HANDLE(type, object, kind)                                                                             \
    for (type object = sb_handle_first(kind); object; (object) = (object)->handle.hh.next)

// Handles in the order added. All zeros is empty.
typedef struct sb_handles {
    void **items;
    size_t count, capacity;
} sb_handles;

CUresult sb_handles_add(sb_handles *list, void *item);
// Adds those of the `count` handles at `items` that the list lacks.
CUresult sb_handles_merge(sb_handles *list, const void *items, size_t count);
// The list's count if the item is not there.
size_t sb_handles_index(const sb_handles *list, const void *item);
bool sb_handles_remove(sb_handles *list, const void *item);
void sb_handles_clear(sb_handles *list);

// Outputs a list as CUDA does: the count alone if `out` is NULL, else as many handles as `count` has room for.
CUresult sb_handles_report(const sb_handles *list, void *out, size_t *count);

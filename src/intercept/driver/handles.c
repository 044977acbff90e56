#include "intercept/driver/handles.h"

static sb_handle *live[SB_HANDLE_KIND_COUNT];

void *sb_handle_new(size_t size, sb_handle handle)
{
    sb_handle *object = calloc(1, size);
    if (!object)
        return NULL;
    *object = handle;
    if (!object->key)
        object->key = object;
    HASH_ADD_PTR(live[handle.kind], key, object);
    if (object->hh.tbl)
        return object;
    free(object);
    return NULL;
}

void sb_handle_delete(void *object)
{
    sb_handle *handle = object;
    HASH_DEL(live[handle->kind], handle);
    if (handle->release)
        handle->release(handle);
    free(handle);
}

void sb_handle_delete_all(CUcontext context)
{
    for (int kind = 0; kind < SB_HANDLE_KIND_COUNT; kind++)
        for (sb_handle *handle = live[kind], *next; handle; handle = next) {
            next = handle->hh.next;
            if (handle->context == context)
                sb_handle_delete(handle);
        }
}

void *sb_handle_find(sb_handle_kind kind, const void *key)
{
    sb_handle *handle;
    HASH_FIND_PTR(live[kind], &key, handle);
    return handle;
}

void *sb_handle_first(sb_handle_kind kind)
{
    return live[kind];
}

CUresult sb_handles_add(sb_handles *list, void *item)
{
    if (list->count == list->capacity) {
        void **items = reallocarray(list->items, 2 * list->capacity + 2, sizeof *items);
        if (!items)
            return CUDA_ERROR_OUT_OF_MEMORY;
        list->items = items;
        list->capacity = 2 * list->capacity + 2;
    }
    list->items[list->count++] = item;
    return CUDA_SUCCESS;
}

CUresult sb_handles_merge(sb_handles *list, const void *items, size_t count)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t index = 0; index < count && !result; index++) {
        void *item;
        memcpy(&item, (const char *)items + index * sizeof item, sizeof item);
        if (sb_handles_index(list, item) == list->count)
            result = sb_handles_add(list, item);
    }
    return result;
}

size_t sb_handles_index(const sb_handles *list, const void *item)
{
    size_t index = 0;
    while (index < list->count && list->items[index] != item)
        index++;
    return index;
}

bool sb_handles_remove(sb_handles *list, const void *item)
{
    size_t index = sb_handles_index(list, item);
    if (index == list->count)
        return false;
    memmove(list->items + index, list->items + index + 1, (--list->count - index) * sizeof *list->items);
    return true;
}

void sb_handles_clear(sb_handles *list)
{
    free(list->items);
    *list = (sb_handles){0};
}

CUresult sb_handles_report(const sb_handles *list, void *out, size_t *count)
{
    if (!count)
        return CUDA_ERROR_INVALID_VALUE;
    if (out)
        memset(out, 0, *count * sizeof *list->items);
    if (!out || *count > list->count)
        *count = list->count;
    if (out && *count)
        memcpy(out, list->items, *count * sizeof *list->items);
    return CUDA_SUCCESS;
}

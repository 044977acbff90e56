#include "base/arena.h"

#include <setjmp.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16, CHUNK_BYTES = 16 * 1024 };

struct sb_chunk {
    struct sb_chunk *next;
    alignas(ALIGNMENT) char bytes[];
};

typedef struct escape {
    jmp_buf jump;
    sb_error *error;
    volatile sb_result_code status;
    struct escape *outer;
} escape;

static _Thread_local escape *innermost;

sb_result_code sb_protect(void (*work)(void *context), void *context, sb_error *error)
{
    escape here;
    here.error = error;
    here.status = SB_SUCCESS;
    here.outer = innermost;
    innermost = &here;
    if (!setjmp(here.jump))
        work(context);
    innermost = here.outer;
    return here.status;
}

void sb_raise(sb_result_code status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    innermost->status = sb_vfail(innermost->error, status, format, arguments);
    va_end(arguments);
    longjmp(innermost->jump, 1);
}

void *sb_need(void *pointer)
{
    if (!pointer)
        sb_raise(SB_MEMORY_EXHAUSTED, "samebits ran out of memory; try a smaller input");
    return pointer;
}

static char *add_chunk(sb_arena *arena, size_t bytes)
{
    struct sb_chunk *chunk = sb_need(calloc(1, sizeof *chunk + bytes));
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->bytes;
}

void *sb_arena_alloc(sb_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
        return sb_need(NULL);
    bytes = (bytes + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
    if (bytes > CHUNK_BYTES / 4)
        return add_chunk(arena, bytes);
    if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
        arena->next = add_chunk(arena, CHUNK_BYTES);
        arena->end = arena->next + CHUNK_BYTES;
    }
    arena->next += bytes;
    return arena->next - bytes;
}

void *sb_arena_grow(sb_arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    if (count > UINT32_MAX / 2)
        return sb_need(NULL);
    uint32_t larger = count < 2 ? 4 : 2 * count;
    void *moved = sb_arena_alloc(arena, larger, size);
    *capacity = larger;
    return count ? memcpy(moved, items, count * size) : moved;
}

char *sb_arena_text(sb_arena *arena, const char *text, size_t length)
{
    return memcpy(sb_arena_alloc(arena, length + 1, 1), text, length);
}

char *sb_arena_format(sb_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = sb_arena_alloc(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void sb_arena_free(sb_arena *arena)
{
    for (struct sb_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (sb_arena){0};
}

void sb_arena_absorb(sb_arena *arena, sb_arena *from)
{
    struct sb_chunk **end = &from->chunks;
    while (*end)
        end = &(*end)->next;
    *end = arena->chunks;
    arena->chunks = from->chunks;
    *from = (sb_arena){0};
}

static void run_and_release(void (*work)(void *), void *context, void (*release)(void *), void *resource)
{
    sb_error error;
    sb_result_code status = sb_protect(work, context, &error);
    release(resource);
    if (status)
        sb_raise(status, "%s", error.message);
}

void sb_finally(void (*work)(void *context), void (*clean_up)(void *context), void *context)
{
    run_and_release(work, context, clean_up, context);
}

static void free_arena(void *arena)
{
    sb_arena_free(arena);
}

void sb_with_arena(sb_arena *scratch, void (*work)(void *context), void *context)
{
    run_and_release(work, context, free_arena, scratch);
}

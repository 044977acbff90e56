// Arenas, whose memory is freed all at once, and exceptions built on longjmp.
//
// Allocation never returns NULL: it must happen under sb_protect, which it leaves when memory runs out.
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

// All zeros is an empty arena.
typedef struct sb_arena {
    struct sb_chunk *chunks;
    char *next, *end;
} sb_arena;

// Runs `work`. If it raises, fills `error` (which may be NULL) and returns the raised status. Calls may nest.
sb_result_code sb_protect(void (*work)(void *context), void *context, sb_error *error);

// Runs `work`, and then `clean_up` even if `work` raises.
void sb_finally(void (*work)(void *context), void (*clean_up)(void *context), void *context);

// Leaves this thread's innermost sb_protect.
_Noreturn void sb_raise(sb_result_code status, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Returns `pointer`, or raises SB_MEMORY_EXHAUSTED if it is NULL. It is for memory that is not in an arena.
void *sb_need(void *pointer) __attribute__((returns_nonnull));

// Zeroed, and aligned to 16 bytes.
void *sb_arena_alloc(sb_arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *sb_arena_text(sb_arena *arena, const char *text, size_t length);
char *sb_arena_format(sb_arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
void sb_arena_free(sb_arena *arena);
// Gives `arena` all the memory of `from`, which is left empty.
void sb_arena_absorb(sb_arena *arena, sb_arena *from);

#define SB_NEW(arena, type, count) ((type *)sb_arena_alloc(arena, count, sizeof(type)))
#define SB_COUNT(array) (sizeof(array) / sizeof *(array))

// A list that grows in an arena. All zeros is empty; pushing may move the items.
#define SB_LIST(type)                                                                                                  \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        uint32_t count, capacity;                                                                                      \
    }

// Appends one item, given as an expression that does not touch the list.
#define SB_PUSH(arena, list, ...)                                                                                      \
    ((list).items =                                                                                                    \
         sb_arena_grow(arena, (list).items, (list).count, &(list).capacity, sizeof(__typeof__(*(list).items))),        \
     (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)

// Points `item` at each item in turn.
#define SB_EACH(item, list)                                                                                            \
    for (__typeof__(&*(list).items) item = (list).items; (item) && (item) < (list).items + (list).count; (item)++)

void *sb_arena_grow(sb_arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t size)
    __attribute__((returns_nonnull));

// Runs `work`, and frees `scratch` afterwards even if it raises.
void sb_with_arena(sb_arena *scratch, void (*work)(void *context), void *context);

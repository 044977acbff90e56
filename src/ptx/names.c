#include "ptx/names.h"

#define uthash_malloc(size) sb_arena_alloc(arena, 1, size)
#define uthash_free(pointer, size) ((void)0)
#define HASH_FUNCTION HASH_FNV
#include <uthash.h>

struct sb_names {
    UT_hash_handle hh;
    void *value;
};

static sb_names *entry_of(sb_names *names, const void *key, size_t length)
{
    sb_names *entry;
    HASH_FIND(hh, names, key, length, entry);
    return entry;
}

void *sb_names_find(sb_names *names, const void *key, size_t length)
{
    sb_names *entry = entry_of(names, key, length);
    return entry ? entry->value : NULL;
}

void sb_names_set(sb_arena *arena, sb_names **names, const void *key, size_t length, void *value)
{
    sb_names *entry = entry_of(*names, key, length);
    if (!entry) {
        entry = SB_NEW(arena, sb_names, 1);
        HASH_ADD_KEYPTR(hh, *names, key, length, entry);
    }
    entry->value = value;
}

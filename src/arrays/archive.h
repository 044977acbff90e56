// NumPy's .npz files, which are zip archives of .npy files. libzip reads the directory. The data is read apart from it,
// so that an uncompressed member can be used where it lies. Functions here raise.
#pragma once

#include "arrays/stored.h"
#include "base/map.h"

typedef enum sb_role {
    SB_ROLE_ARRAY,
    SB_ROLE_AUXILIARY,   // a coordinate, or an attribute that holds numbers
    SB_ROLE_DESCRIPTION, // any other attribute, such as a date or a history
} sb_role;

typedef struct sb_member {
    const char *name; // NULL if the file is this one array
    sb_role role;
    const char *note, *error; // from the library that read it, or NULL
    uint64_t offset, packed_size, size;
    uint32_t checksum;
    sb_compression compression;
} sb_member;

typedef SB_LIST(const sb_member *) sb_members;

typedef struct sb_archive {
    sb_members members; // in the archive's order
    sb_map by_name;
} sb_archive;

sb_archive sb_open_archive(sb_arena *arena, const sb_file *file);
void sb_add_member(sb_arena *arena, sb_archive *archive, sb_member *member);
const sb_member *sb_find_member(const sb_archive *archive, const char *name);

// Reading its last element verifies its checksum.
sb_stored sb_open_member(sb_arena *arena, const sb_file *file, const sb_member *member);

// A copy-on-write view of the whole file system.
//
// The first change in a real folder makes a private copy of it, which holds an empty placeholder for each entry. From
// then on the copy alone says what the folder contains, so the kernel itself does the creating, renaming, removing and
// listing. A placeholder stands for the real file until that is changed, and is then replaced by a copy of it.
//
// These return 0 or an errno for the program, and raise only if memory runs out.
#pragma once

#include "base/map.h"
#include "base/words.h"
#include "isolation/isolation.h"

#include <stdbool.h>

// Set the first two fields, and leave the rest zero.
typedef struct sb_view {
    const char *folder;
    sb_period hidden;
    sb_arena arena;
    sb_arena scratch;      // holds the paths below, and may be freed between system calls
    sb_map copies;         // from a real folder's path to its copy's
    sb_map originals;      // and back
    sb_words placeholders; // what each stands for
} sb_view;

// Where a path leads. A folder that has a copy still goes by its real path.
typedef struct sb_location {
    const char *path;          // without symbolic links; a real file's, or a private one's
    const char *folder, *name; // the entry that led there; NULL for the root and for a path that ends in a dot
    mode_t mode;               // 0 if there is no such entry
    bool is_private;           // the program may change it where it is
    bool is_diverted;          // the kernel would not get there by the program's own path
} sb_location;

// `path` is absolute, and /proc/self in it means `process`. It succeeds if only the last entry is missing.
int sb_locate(sb_view *view, pid_t process, const char *path, bool follows_link, sb_location *location);

// Whether the descriptor that has this link in /proc is anything but a real file's. It stays so if the file is copied.
bool sb_is_open_privately(sb_view *view, const char *link);

// The path at which the kernel finds the present contents of a located file or folder.
const char *sb_contents_of(const sb_view *view, const char *path);

// Call this before a folder is listed, so that hidden files are not.
void sb_prepare_listing(sb_view *view, const sb_location *location);

// Makes the file or folder private, and gives the path at which to change it.
int sb_own_file(sb_view *view, const sb_location *location, bool keeps_bytes, const char **path);

// Makes the entry private, and gives the path at which to create, rename or remove it.
int sb_own_entry(sb_view *view, const sb_location *location, const char **path);

bool sb_is_full_folder(sb_view *view, const sb_location *location);

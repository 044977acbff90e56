// Writes a file atomically, so that a full disk or a concurrent run never destroys the previous one.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// `write` may raise, as these do. What cannot be replaced, such as a pipe, is written to directly.
void sb_save_whole(const char *path, void (*write)(FILE *out, void *context), void *context);
void sb_save_bytes(const char *path, const void *bytes, size_t size);

// Whether a path, such as /dev/stdout, stands for a file that is already open. Saving adds to what that holds.
bool sb_names_descriptor(const char *path);

// The free bytes that any run needs, and that one compilation needs.
enum { SB_LEAST_ROOM = 1 << 20, SB_ROOM_TO_COMPILE = 32 << 20 };

// The free bytes of the disk that holds `folder`; UINT64_MAX if it does not say.
uint64_t sb_room_in(const char *folder);

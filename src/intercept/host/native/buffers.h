// The ranges of the host's memory whose contents have a known source. Each has a short hash of every word, which shows
// when code that is not traced has overwritten it. The caller holds the lock.
#pragma once

#include "intercept/host/native/tag.h"

#include <stddef.h>

typedef struct sb_buffer {
    uint64_t start, size;
    sb_lineage lineage; // a literal, an input or the GPU
    uint32_t serial;
    bool is_unchanged;
    uint16_t *hashes; // NULL if its contents could not be read when it was added
} sb_buffer;

void sb_add_buffer(uint64_t start, uint64_t size, sb_lineage lineage, bool is_readable);
void sb_forget_buffers(uint64_t start, uint64_t size);

// That of the latest buffer.
uint32_t sb_buffer_serial(void);

// The latest buffer that this address, which is being read, is still a part of; or NULL. Uploads are asked for apart,
// since a result may be uploaded again.
const sb_buffer *sb_buffer_at(uint64_t address, bool wants_upload);
const sb_buffer *sb_buffer_numbered(uint32_t wanted);

// Whether the word at this offset of a buffer with hashes had these bytes.
bool sb_buffer_had(const sb_buffer *buffer, uint64_t offset, const uint8_t *bytes);

// Whether these bytes were all or part of a recent upload.
bool sb_was_uploaded(const void *bytes, size_t size);

#include "intercept/host/native/buffers.h"

#include "intercept/host/native/machine.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BUFFERS = 192, MANY_BUFFERS = 64, WORD = 4, MOST_HASHED = 1 << 29 };

static sb_buffer buffers[MOST_BUFFERS]; // the oldest first
static unsigned count;
static uint32_t serial;
static uint64_t hashed; // bytes, in all

static uint16_t hash_word(const uint8_t *bytes, uint64_t size)
{
    return (uint16_t)(sb_word_at(bytes, size) * UINT32_C(0x9e3779b1) >> 16);
}

static size_t size_of_hashes(uint64_t size)
{
    return (size + WORD - 1) / WORD * sizeof(uint16_t);
}

// NULL if there is no room.
static uint16_t *hash_words(const uint8_t *bytes, uint64_t size)
{
    uint16_t *hashes = size <= MOST_HASHED - hashed ? malloc(size_of_hashes(size)) : NULL;
    for (uint64_t i = 0; hashes && i < size / WORD; i++)
        hashes[i] = hash_word(bytes + i * WORD, WORD);
    if (hashes && size % WORD)
        hashes[size / WORD] = hash_word(bytes + size - size % WORD, size % WORD);
    return hashes;
}

static void remove_buffer(sb_buffer *buffer)
{
    hashed -= buffer->hashes ? buffer->size : 0;
    free(buffer->hashes);
    memmove(buffer, buffer + 1, (size_t)(buffers + --count - buffer) * sizeof *buffer);
}

static bool is_within(const sb_buffer *buffer, uint64_t start, uint64_t size)
{
    return buffer->start >= start && buffer->start + buffer->size <= start + size;
}

static bool equals_upload(const sb_buffer *download)
{
    for (const sb_buffer *upload = buffers; download->hashes && upload < buffers + count; upload++)
        if (upload->lineage == SB_FROM_INPUT && upload->start == download->start && upload->size == download->size)
            return upload->hashes && memcmp(upload->hashes, download->hashes, size_of_hashes(upload->size)) == 0;
    return false;
}

// An array that is copied row by row would fill the table, so its rows then become one buffer.
static bool extend_latest(const sb_buffer *added)
{
    sb_buffer *latest = &buffers[count ? count - 1 : 0];
    if (count < MANY_BUFFERS || latest->lineage != added->lineage || latest->start + latest->size != added->start ||
        latest->size % WORD || !latest->hashes || !added->hashes)
        return false;
    uint16_t *hashes = realloc(latest->hashes, size_of_hashes(latest->size + added->size));
    if (!hashes)
        return false;
    memcpy(hashes + latest->size / WORD, added->hashes, size_of_hashes(added->size));
    free(added->hashes);
    *latest = (sb_buffer){latest->start, latest->size + added->size, added->lineage, added->serial, .hashes = hashes};
    return true;
}

void sb_add_buffer(uint64_t start, uint64_t size, sb_lineage lineage, bool is_readable)
{
    for (unsigned i = count; i-- > 0;)
        if (buffers[i].lineage == lineage && is_within(&buffers[i], start, size))
            remove_buffer(&buffers[i]);
    sb_buffer added = {start, size, lineage, ++serial};
    added.hashes = is_readable ? hash_words((const uint8_t *)start, size) : NULL;
    if (!added.hashes && is_readable && lineage != SB_FROM_GPU)
        return;
    hashed += added.hashes ? size : 0;
    // A scalar may well come back as it went, such as a count of zero.
    added.is_unchanged = lineage == SB_FROM_GPU && size > sizeof(double) && equals_upload(&added);
    if (extend_latest(&added))
        return;
    unsigned oldest = 0;
    while (oldest < MANY_BUFFERS && buffers[oldest].lineage == SB_FROM_LITERAL)
        oldest++;
    if (count == MOST_BUFFERS)
        remove_buffer(&buffers[oldest]);
    buffers[count++] = added;
}

void sb_forget_buffers(uint64_t start, uint64_t size)
{
    for (unsigned i = count; i-- > 0;)
        if (is_within(&buffers[i], start, size))
            remove_buffer(&buffers[i]);
}

uint32_t sb_buffer_serial(void)
{
    return serial;
}

bool sb_buffer_had(const sb_buffer *buffer, uint64_t offset, const uint8_t *bytes)
{
    return buffer->hashes[offset / WORD] == hash_word(bytes, buffer->size - offset);
}

const sb_buffer *sb_buffer_at(uint64_t address, bool wants_upload)
{
    for (unsigned i = count; i-- > 0;) {
        const sb_buffer *buffer = &buffers[i];
        if (address - buffer->start >= buffer->size || (buffer->lineage == SB_FROM_INPUT) != wants_upload)
            continue;
        uint64_t offset = (address - buffer->start) / WORD * WORD;
        if (!buffer->hashes || sb_buffer_had(buffer, offset, (const uint8_t *)buffer->start + offset))
            return buffer;
    }
    return NULL;
}

const sb_buffer *sb_buffer_numbered(uint32_t wanted)
{
    for (unsigned i = 0; i < count; i++)
        if (buffers[i].serial == wanted)
            return &buffers[i];
    return NULL;
}

bool sb_was_uploaded(const void *bytes, size_t size)
{
    uint16_t *hashes = hash_words(bytes, size);
    bool is_found = false;
    for (const sb_buffer *upload = buffers; hashes && !is_found && upload < buffers + count; upload++)
        is_found = upload->lineage == SB_FROM_INPUT && upload->hashes &&
                   memmem(upload->hashes, size_of_hashes(upload->size), hashes, size / WORD * sizeof *hashes);
    free(hashes);
    return is_found;
}

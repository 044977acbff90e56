#include "intercept/host/native/shadow.h"

#include "intercept/host/native/buffers.h"

#include <pthread.h>
#include <stdlib.h>

enum { WORD = 4, VECTOR_COUNT = 32, VECTOR_WORDS = SB_VECTOR_SIZE / WORD, CELL_BITS = 16, MOST_COPIED_CELLS = 4096 };

typedef struct word {
    sb_tag tag;
    uint32_t bits;
    bool is_set;
} word;

typedef struct cell {
    word word;
    uint64_t address;
    uint32_t serial; // of the latest buffer when it was written
} cell;

typedef struct registers {
    word general[SB_GENERAL_COUNT][2], vectors[VECTOR_COUNT][VECTOR_WORDS];
    bool has_lasting;
} registers;

static cell cells[1 << CELL_BITS]; // a cache: what it forgets counts as data

// They are on the heap, since thread-local storage comes out of every thread's stack.
static _Thread_local registers *own;
static pthread_key_t owner;

static void release_registers(void *kept)
{
    own = NULL;
    free(kept);
}

static void make_key(void)
{
    pthread_key_create(&owner, release_registers);
}

// NULL if there is no memory.
static word *word_in_register(sb_access_names spot)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!own && (own = calloc(1, sizeof *own))) {
        pthread_once(&once, make_key);
        pthread_setspecific(owner, own);
    }
    return !own                            ? NULL
           : spot.storage == SB_IN_GENERAL ? &own->general[spot.number][spot.offset / WORD % 2]
                                           : &own->vectors[spot.number][spot.offset / WORD];
}

static cell *cell_for(uint64_t address)
{
    uint64_t region = (address >> CELL_BITS) * WORD + address % WORD;
    return &cells[(address / WORD + region * 40503) % (1 << CELL_BITS)];
}

static bool holds(const word *kept, const void *bytes, unsigned size)
{
    return kept->is_set && (kept->tag.is_lasting || sb_word_at(&kept->bits, size) == sb_word_at(bytes, size));
}

static sb_tag tag_in_memory(uint64_t address, const void *bytes, unsigned size)
{
    const cell *kept = cell_for(address);
    bool is_kept = kept->address == address && holds(&kept->word, bytes, size);
    if (is_kept && kept->serial == sb_buffer_serial())
        return kept->word.tag;
    const sb_buffer *buffer = sb_buffer_at(address, false);
    sb_tag tag = {address, .lineage = SB_FROM_DATA, .is_copy = true};
    if (is_kept && (!buffer || kept->serial >= buffer->serial)) {
        tag = kept->word.tag;
    } else if (buffer) {
        tag.lineage = buffer->lineage;
        tag.buffer = buffer->serial;
        tag.is_unchanged = buffer->is_unchanged;
    }
    if (tag.lineage < SB_FROM_GPU && sb_buffer_at(address, true))
        tag.lineage = SB_FROM_INPUT;
    return tag;
}

static sb_tag tag_of_word(sb_access_names spot, const void *bytes, unsigned size)
{
    if (spot.storage == SB_IN_MEMORY)
        return tag_in_memory(spot.offset, bytes, size);
    if (spot.storage == SB_IMMEDIATE || spot.storage == SB_ABSENT)
        return (sb_tag){.lineage = SB_FROM_LITERAL};
    const word *kept = word_in_register(spot);
    word part = kept ? *kept : (word){0};
    part.bits >>= 8 * (spot.offset % WORD);
    part.tag.origin += part.tag.origin ? spot.offset % WORD : 0;
    return holds(&part, bytes, size) ? part.tag : (sb_tag){.lineage = SB_FROM_DATA};
}

sb_tag sb_tag_at(sb_access_names spot, const void *bytes, unsigned size)
{
    sb_tag tag = tag_of_word(spot, bytes, size);
    // The low half of a double is often zero, and so outlasts its tag.
    spot.offset += WORD;
    if (size > WORD && tag_of_word(spot, (const uint8_t *)bytes + WORD, WORD).lineage != tag.lineage)
        return (sb_tag){tag.origin, .lineage = SB_FROM_DATA};
    return tag;
}

void sb_set_tag(sb_access_names spot, const void *bytes, unsigned size, sb_tag tag)
{
    // Narrow lanes share the tag of the first in their word.
    if (spot.storage == SB_IN_VECTOR && size < WORD)
        size = spot.offset % WORD ? 0 : WORD;
    for (unsigned done = 0; done < size; done += WORD, spot.offset += WORD) {
        word set = {tag, sb_word_at((const uint8_t *)bytes + done, size), true};
        word *in_register = spot.storage == SB_IN_MEMORY ? NULL : word_in_register(spot);
        if (spot.storage == SB_IN_MEMORY)
            *cell_for(spot.offset) = (cell){set, spot.offset, sb_buffer_serial()};
        if (!in_register)
            continue;
        *in_register = set;
        own->has_lasting |= tag.is_lasting;
        // Writing the low half of a general register clears the rest.
        if (spot.storage == SB_IN_GENERAL && !spot.offset)
            in_register[1] = (word){tag, 0, true};
    }
}

static void settle(word *words, size_t count, const void *bytes)
{
    for (size_t i = 0; i < count; i++) {
        if (words[i].tag.is_lasting)
            words[i].bits = sb_word_at((const uint8_t *)bytes + i * WORD, WORD);
        words[i].tag.is_lasting = false;
    }
}

void sb_settle_registers(sb_machine machine)
{
    if (!own || !own->has_lasting)
        return;
    own->has_lasting = false;
    for (unsigned i = 0; i < SB_GENERAL_COUNT; i++)
        settle(own->general[i], 2, &machine.general->registers[i]);
    for (unsigned i = 0; i < VECTOR_COUNT; i++)
        settle(own->vectors[i], VECTOR_WORDS, machine.vectors[i]);
}

void sb_copy_tags(uint64_t to, uint64_t from, uint64_t size)
{
    bool overlaps = to - from < size || from - to < size;
    if (size > MOST_COPIED_CELLS || overlaps) {
        uint64_t middle = size / 2 / WORD * WORD;
        sb_tag tag = size >= WORD ? tag_in_memory(from + middle, (const void *)(to + middle), WORD) : (sb_tag){0};
        if (tag.lineage == SB_FROM_INPUT || (tag.lineage == SB_FROM_GPU && tag.is_copy))
            sb_add_buffer(to, size, tag.is_unchanged ? SB_FROM_INPUT : tag.lineage, true);
        else if (!overlaps)
            sb_forget_buffers(to, size);
        return;
    }
    for (uint64_t at = 0; at < size; at += WORD) {
        unsigned piece = size - at < WORD ? 1 : WORD;
        sb_tag tag = tag_in_memory(from + at, (const void *)(to + at), piece);
        tag.is_lasting = false;
        sb_set_tag(sb_in_memory(to + at), (const void *)(to + at), piece, tag);
    }
}

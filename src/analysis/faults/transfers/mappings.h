// Which host array each range of device memory is a copy of, and what the two held when they were last the same.
#pragma once

#include "analysis/common/host_data.h"

typedef struct sb_mapping {
    uint64_t address;
    const uint8_t *host;
    size_t size;
    uint8_t *copied;   // from malloc: what the copies have carried
    sb_host_copy last; // the latest copy, which may have been of a part
    uint64_t launches; // how many came before that copy
    bool is_of_input;  // it was a download of an array that no kernel had written, or that one had read since
    bool is_over;      // an end has been freed or put to another use, or was a library's buffer

    // For sb_mapping_changes.
    uint8_t *seen; // from malloc: the host's bytes at the latest look, once they have differed from `copied`
    size_t seen_size;
    uint64_t looks, looked_at; // a count, and the latest launch
} sb_mapping;

enum { SB_MOST_MAPPINGS = 128 };

// The latest ones, the oldest first. All zeros is empty.
typedef struct sb_mappings {
    sb_mapping items[SB_MOST_MAPPINGS];
    unsigned count;
    size_t kept, carried; // bytes now, and ever
} sb_mappings;

#define SB_EACH_MAPPING_BACKWARDS(mapping, mappings)                                                                   \
    for (__typeof__(&*(mappings)->items) mapping = (mappings)->items + (mappings)->count;                              \
         (mapping) > (mappings)->items && ((mapping)--, true);)

// Records a copy, and returns its mapping or NULL. `allocation` is as in the event. Raises.
sb_mapping *sb_mappings_note(sb_mappings *mappings, const sb_host_copy *copy, const sb_allocation *allocation,
                             uint64_t launches);

// Ends those of an allocation that is freed.
void sb_mappings_end(sb_mappings *mappings, const sb_allocation *allocation);
void sb_mappings_clear(sb_mappings *mappings);

// The host's first `size` bytes, from malloc; NULL if they are no longer there. Raises.
uint8_t *sb_mapping_read(const sb_mapping *mapping, size_t size);

// The host's bytes as they were before a change, and as they are now.
typedef struct sb_host_change {
    uint8_t *before; // from malloc; NULL if nothing has changed
    const uint8_t *after;
    size_t size;
} sb_host_change;

// What the host has changed since the latest look or copy. If an upload has stopped short of the allocation's end, all
// that follows on the host counts as a change too, at the first look. Raises.
sb_host_change sb_mapping_changes(sb_mappings *mappings, sb_mapping *mapping, const sb_allocation *allocation);

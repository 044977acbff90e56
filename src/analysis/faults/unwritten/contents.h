// Which bytes of global memory hold a defined value, from launch to launch; and whether what goes back to the host
// does.
#pragma once

#include "analysis/faults/unwritten/origins.h"

// A launch that was given an allocation.
typedef struct sb_launch_record {
    const char *kernel;
    sb_place place;
    uint64_t launch_number;
    bool faulted;
    sb_place indexed_at;     // the kernel's line, if an odd index there would explain a gap
    const char *index_fault; // what is odd about it
} sb_launch_record;

// What the program says that an allocation holds, which tells what padding it can have.
typedef enum sb_elements {
    SB_ELEMENTS_UNKNOWN,
    SB_ELEMENTS_STRUCTS,
    SB_ELEMENTS_NUMBERS, // behind a bare pointer, so its rows may be padded
    SB_ELEMENTS_DENSE,   // numbers in an array with a shape, which has no padding
} sb_elements;

typedef struct sb_content {
    uint64_t serial;
    size_t size;
    size_t undefined; // bytes; while 0, there are no states
    sb_state *states; // NULL also while nothing at all is written
    bool is_known;
    bool is_host_visible;
    bool is_scattered;              // a kernel wrote it at places that its data chose
    bool is_filled_as_told;         // as many elements are written as a parameter of its latest writer says
    bool has_mixed_sizes;           // of stores, as the members of a struct have
    bool has_result;                // a kernel stored an undefined value that nothing has read since
    sb_launch_record given, writer; // the latest
    sb_skipped_store skipped;       // by a launch that was given it, while nothing has written it
    sb_place written_at;
    uint32_t store_size, element_size;
    sb_elements elements;
    const sb_step *store; // the latest of the launch now running

    // For managed.h.
    uint64_t managed_at; // its address, if the host's writes to it are followed
    bool is_listed, is_device_written, has_stale_gaps;
    struct sb_managed_gap *gaps; // from malloc
    uint32_t gap_count;
} sb_content;

typedef struct sb_contents {
    sb_report *report;
    sb_arena arena;
    sb_side_table by_index;
    sb_undefined_origins origins;
    bool has_unseen_writers;       // so that even new device memory counts as written
    bool is_host_followed;         // the host's own accesses are seen
    SB_LIST(sb_content *) managed; // those that may still have unwritten bytes
    struct sb_held_gap *held_gaps;
} sb_contents;

extern const sb_check sb_contents_check;

sb_content *sb_content_reset(sb_contents *contents, const sb_allocation *allocation);

static inline sb_content *sb_content_of(sb_contents *contents, const sb_allocation *allocation)
{
    sb_content *content = sb_side_item(&contents->arena, &contents->by_index, allocation->index, sizeof *content);
    return content->is_known && content->serial == allocation->serial ? content
                                                                      : sb_content_reset(contents, allocation);
}

// Whether anything has been stored in the byte.
static inline bool sb_content_has(const sb_content *content, size_t offset)
{
    return !content->undefined || (content->states && content->states[offset] != SB_STATE_NEVER_WRITTEN);
}

static inline bool sb_content_is_empty(const sb_content *content)
{
    return content->undefined == content->size && !content->writer.kernel && !content->store;
}

// The state of every byte. Whoever changes them keeps `undefined` right, and then calls sb_content_tidy.
sb_state *sb_content_states(sb_content *content) __attribute__((returns_nonnull));
void sb_content_tidy(sb_content *content);

size_t sb_count_undefined(const sb_state *states, size_t size);

// Reports an undefined result in the range. Returns whether there was one.
bool sb_contents_deliver(sb_contents *contents, sb_content *content, size_t offset, size_t size, const char *use,
                         sb_place place);

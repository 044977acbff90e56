// Shadow memory: who last wrote, read and atomically updated each piece of memory during one launch. A page is shadowed
// only once it is touched, only for the kinds of access that it gets, and at the granularity of its narrowest access.
#pragma once

#include "analysis/faults/races/ordering.h"

// A plane is an array of marks that shadows a page. Accesses of one class, such as plain reads, do not conflict with
// each other, so several must be remembered. A class therefore has three planes: one for its oldest access that is not
// known to happen before a later one, one for its latest access, and one for a list of those between.
enum { SB_LATEST = 1, SB_OTHERS, SB_CLASS_PLANES };

typedef enum sb_plane {
    SB_PLANE_WRITE,
    SB_PLANE_READ,
    SB_PLANE_ATOMIC = SB_PLANE_READ + SB_CLASS_PLANES,
    SB_PLANE_STRONG_READ = SB_PLANE_ATOMIC + SB_CLASS_PLANES,
    SB_PLANE_BLOCK_ATOMIC = SB_PLANE_STRONG_READ + SB_CLASS_PLANES, // of block scope, in global memory
    SB_PLANE_COUNT = SB_PLANE_BLOCK_ATOMIC + SB_CLASS_PLANES
} sb_plane;

enum {
    SB_READ_CLASSES = 1 << SB_PLANE_READ | 1 << SB_PLANE_STRONG_READ,
    SB_ATOMIC_CLASSES = 1 << SB_PLANE_ATOMIC | 1 << SB_PLANE_BLOCK_ATOMIC,
};

enum { SB_PAGE_BYTES = 1024, SB_TABLE_PAGES = 32, SB_TABLE_BYTES = SB_PAGE_BYTES * SB_TABLE_PAGES };

typedef struct sb_page {
    uint8_t grain, shift; // the bytes that one mark stands for (0 if untouched), and their logarithm
    uint16_t present;     // a bit for each plane that it has
    bool has_forgotten;   // an access was dropped because the lists were full
    sb_mark *planes[SB_PLANE_COUNT];
} sb_page;

// Lanes of a warp that made one access. A list is the number of its first item, or 0.
typedef struct sb_listed {
    sb_mark mark; // for lane 0
    sb_lanes lanes;
    uint32_t next;
    uint64_t passed; // in the first item: the sb_knowledge_hash of the last thread that the whole list happened before
} sb_listed;

extern const sb_mark sb_no_marks[SB_PAGE_BYTES];

// An allocation, or a block's shared memory.
typedef struct sb_region {
    sb_allocation allocation; // a copy, since a kernel may free it
    sb_page **tables;         // the page tables, made when first touched
    size_t first_table, end_table;
    size_t list_bytes;
} sb_region;

typedef struct sb_marks {
    sb_arena *arena;
    SB_LIST(sb_region *) regions; // the allocations, in the order met
    sb_side_table by_index, by_block;
    SB_LIST(sb_listed) listed;
    uint32_t unlisted; // a list of the items that are free
    size_t page_count, plane_bytes;
    size_t costly_planes;            // of bytes, halfwords or atomics; the others never pass the budget
    struct sb_footprint *footprints; // once asked for
    bool overflowed;                 // some plane was refused, to keep within the budget
} sb_marks;

// Whether marks like these, from this many forks, are certain to be within the budget once they are put together.
bool sb_marks_fit(const sb_marks *marks, unsigned forks);

// Takes in the global marks of later blocks, whose memory must last. Of each class it keeps only the oldest access.
void sb_marks_merge(sb_marks *marks, const sb_marks *later);

sb_region *sb_marks_region(sb_marks *marks, const sb_launch *launch, const sb_warp *warp, const sb_access *access);
sb_page *sb_marks_prepare(sb_marks *marks, sb_region *region, uint64_t offset, uint32_t size);

// The page that holds `offset`, with a grain no coarser than `size`.
static inline sb_page *sb_marks_page(sb_marks *marks, sb_region *region, uint64_t offset, uint32_t size)
{
    sb_page *page = region->tables[offset / SB_TABLE_BYTES];
    if (page) {
        page += offset / SB_PAGE_BYTES % SB_TABLE_PAGES;
        if (page->grain - 1U < size)
            return page;
    }
    return sb_marks_prepare(marks, region, offset, size);
}

// Gives the page a plane that it lacks, or returns NULL if that would pass the budget.
sb_mark *sb_marks_add_plane(sb_marks *marks, sb_page *page, sb_plane plane);

// The item, which lasts until the next is listed; or NULL at the end of a list.
static inline sb_listed *sb_marks_listed(const sb_marks *marks, uint64_t number)
{
    return number ? &marks->listed.items[number - 1] : NULL;
}

// Where a list is kept, to add to it. If the region's lists are full, the page notes that and NULL is returned.
sb_mark *sb_marks_list_of(sb_marks *marks, sb_region *region, sb_page *page, sb_plane plane, size_t index);
void sb_marks_list(sb_marks *marks, sb_region *region, sb_mark *list, sb_mark mark);

// Takes off a list's first item, or all.
void sb_marks_unlist(sb_marks *marks, sb_region *region, sb_mark *list, bool all);

// Adjacent bytes that were reached in one way. `mark` is the access to the first of them.
typedef struct sb_marked_span {
    uint64_t start, end;
    sb_mark mark;
} sb_marked_span;

typedef SB_LIST(sb_marked_span) sb_spans;

// What a launch did to an allocation.
typedef struct sb_footprint {
    const sb_allocation *allocation;
    sb_spans spans[3];   // by sb_access_kind, ascending
    uint64_t start, end; // around all that it touched
    uint64_t touched;    // in bytes
} sb_footprint;

// One for each of marks->regions. Only for when the launch has ended.
sb_footprint *sb_marks_footprints(sb_marks *marks);

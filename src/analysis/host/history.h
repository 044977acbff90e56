// The accesses to one allocation that the host has not waited for. Of each chain's accesses of one kind to a byte only
// the latest is kept, since whatever follows that one follows them all. So a history grows with the allocation and the
// number of chains, but not with the length of the program. All of these may raise.
#pragma once

#include "analysis/host/clocks.h"

typedef struct sb_stream_site sb_stream_site; // the caller's record of who made an access

// An access to adjacent bytes.
typedef struct sb_stream_use {
    uint64_t start, end;
    sb_stream_site *site;
} sb_stream_use;

// All zeros is empty.
typedef struct sb_history {
    struct sb_history_page **pages;
    size_t page_count;
} sb_history;

// An earlier access that a timeline does not follow.
typedef struct sb_hazard {
    const sb_stream_site *earlier, *later; // NULL if there is none
    uint64_t offset;
    bool is_signalled; // SB_SIGNAL_TIMELINE follows it
} sb_hazard;

void sb_history_free(sb_history *history);

// In both of these the uses are of one kind, ascending and apart.
// Sets `found` to a conflict with them, unless it holds one that is not signalled already.
void sb_history_check(sb_history *history, sb_clocks *clocks, sb_timeline timeline, sb_access_kind kind,
                      const sb_stream_use *uses, size_t count, sb_hazard *found);
void sb_history_add(sb_history *history, sb_epoch epoch, sb_access_kind kind, const sb_stream_use *uses, size_t count);

// Visits the uses that the timeline does not follow, kind by kind and page by page.
void sb_history_visit(const sb_history *history, sb_clocks *clocks, sb_timeline timeline,
                      void (*visit)(void *context, sb_stream_use use), void *context);

// Sets `found` likewise, if the timeline does not follow the work at `epoch`.
void sb_check_epoch(sb_clocks *clocks, sb_timeline timeline, sb_epoch epoch, sb_hazard hazard, sb_hazard *found);

// Follows which bytes of managed memory the host has written. Until the device writes an allocation, a page counts as
// written once the process has stored to it, which Linux's page map tells. After that the remaining gaps are guarded,
// and one counts as written once the host stores into it. These may raise.
#pragma once

#include "analysis/faults/unwritten/contents.h"

// Starts to follow a new allocation, as unwritten.
void sb_managed_follow(sb_contents *contents, sb_content *content, const sb_allocation *allocation);

// Counts as written the pages that the host has stored to.
void sb_managed_take_host_writes(sb_contents *contents);

// Follows every write by the device to memory that the host shares, once undefined results in it have been reported.
void sb_managed_device_wrote(sb_content *content);

void sb_managed_guard_gaps(sb_contents *contents, sb_guard_request *request);

// Counts a gap that was guarded as written.
void sb_managed_close_gap(sb_content *content, const sb_guarded *span);

// Decides from what the program does with its values on the host whether a transfer was at fault. These raise.
#pragma once

#include "analysis/faults/transfers/state.h"

// For SB_HOST_COMPARISON and SB_HOST_OUTPUT.
void sb_weigh_evidence(sb_transfers *transfers, const sb_host_event *event);

// A kernel has read this range of the device's memory, or it has been copied back, which may clear a finding.
void sb_evidence_used(sb_transfers *transfers, uint64_t address, size_t size, bool is_download);

// Holds back the finding for a gap in a copied result, until the host has shown whether it fills the gap itself.
#pragma once

#include "analysis/faults/unwritten/contents.h"

// Keeps a copy of the finding. Returns false if the host's accesses to this copy cannot be followed. Raises.
bool sb_gaps_hold_back(sb_contents *contents, const sb_content *content, const sb_transfer *transfer,
                       const sb_finding *finding);

// Lists the gaps for the guard, and reports or drops those that it settles.
void sb_gaps_notify(sb_contents *contents, const sb_host_event *event);

void sb_gaps_free(sb_contents *contents);

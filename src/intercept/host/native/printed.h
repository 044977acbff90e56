// Finds pairs among the numbers that the program prints. The numbers of one argument of one chain of calls are a
// column, so a table and two lists are both two columns. The caller holds the lock.
#pragma once

#include "intercept/host/native/meeting.h"
#include "intercept/host/native/probes.h"

typedef struct sb_printed {
    sb_tagged number;
    sb_lane_type type;
    uint64_t column; // a hash
    uint64_t format; // another
} sb_printed;

// False once the column is full.
bool sb_note_printed(sb_probe *probe, const sb_printed *printed);

// Queues the pairs so far (delivery.h). It must precede sb_end_meetings, since what has met is not reported again.
void sb_end_printed(void);

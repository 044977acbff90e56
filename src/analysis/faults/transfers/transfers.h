// The check for copies that are missing, short, stale or of the wrong array. Each of those is also something that a
// right program may do, so it is a fault only once the program is seen to use what it then has on the host.
#pragma once

#include "analysis/faults/transfers/state.h"

extern const sb_check sb_transfer_check;

bool sb_has_undelivered(const sb_checker *checker);

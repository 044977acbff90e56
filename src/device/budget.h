// How much of a program is checked and replayed, unless --all asks for everything. It is counted in the engine's work,
// never in time, so that the same input gives the same report.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct sb_budget {
    bool unlimited;
    uint64_t spent;
    uint64_t skipped_launches, sampled_launches;
} sb_budget;

// The work after which a launch's remaining blocks go unchecked: UINT64_MAX for no limit, and 0 to check none.
// `ordinal` counts the launches of its kernel from 1.
uint64_t sb_budget_allowance(sb_budget *budget, uint64_t ordinal);

// For fetching an allocation from a real card.
void sb_budget_charge_copy(sb_budget *budget, uint64_t bytes);

// Whether unchecked blocks are worth running, when a real card runs them too.
bool sb_budget_allows_rest(uint64_t work_so_far, uint64_t blocks_so_far, uint64_t blocks);

void sb_budget_charge(sb_budget *budget, uint64_t work, uint64_t bytes_written);

#include "device/budget.h"

// A checked step, with its share of the replays, takes a few tenths of a microsecond.
enum {
    WHOLE_PROGRAM = 20 << 20,
    ONE_LAUNCH = 8 << 20,
    LATE_LAUNCH = 1 << 20, // once WHOLE_PROGRAM is spent
    PER_LAUNCH = 1500,     // what setting up the replays costs
    BYTES_PER_STEP = 128,  // of memory that can be copied and compared for the cost of a step
};

uint64_t sb_budget_allowance(sb_budget *budget, uint64_t ordinal)
{
    if (budget->unlimited)
        return UINT64_MAX;
    if (budget->spent < WHOLE_PROGRAM)
        return ONE_LAUNCH;
    // Every kernel is still seen when it first runs, and then ever more rarely.
    if ((ordinal & (ordinal - 1)) == 0)
        return LATE_LAUNCH;
    budget->skipped_launches++;
    return 0;
}

void sb_budget_charge_copy(sb_budget *budget, uint64_t bytes)
{
    budget->spent += PER_LAUNCH + bytes / BYTES_PER_STEP;
}

bool sb_budget_allows_rest(uint64_t work_so_far, uint64_t blocks_so_far, uint64_t blocks)
{
    enum { UNWATCHED = 128 << 20 };
    return (double)work_so_far * (double)(blocks - blocks_so_far) <= (double)UNWATCHED * (double)blocks_so_far;
}

void sb_budget_charge(sb_budget *budget, uint64_t work, uint64_t bytes_written)
{
    budget->spent += work + PER_LAUNCH + bytes_written / BYTES_PER_STEP;
}

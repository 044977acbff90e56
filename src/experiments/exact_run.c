#include "experiments/exact_run.h"

#include "analysis/common/naming.h"
#include "experiments/snapshot.h"

static void settle(sb_exact *exact, sb_report *report, const sb_allocation *allocation, size_t offset, size_t size)
{
    if (sb_exact_settle(exact, allocation, allocation->bytes, offset, size))
        sb_report_unchecked(
            report, "At %d bits, the last digits of some exact values in %s are not certain; try a larger --bits.",
            sb_exact_bits(exact), sb_name_array(NULL, allocation, allocation->address + offset).text);
}

void sb_exact_run_transfer(sb_exact *exact, sb_report *report, const sb_transfer *transfer)
{
    if (!transfer->to) {
        settle(exact, report, transfer->from, transfer->from_offset, transfer->size);
        return;
    }
    sb_cells_copy(sb_exact_cells(exact), transfer->to, transfer->to_offset, transfer->from, transfer->from_offset,
                  transfer->size);
    if (sb_host_can_write(transfer->to))
        settle(exact, report, transfer->to, transfer->to_offset, transfer->size);
}

void sb_exact_run_settle(sb_exact *exact, sb_report *report, sb_memory *memory)
{
    const sb_allocation *allocation;
    for (uint32_t i = 0; (allocation = sb_memory_at(memory, i)); i++)
        if (allocation->bytes && sb_host_can_write(allocation))
            settle(exact, report, allocation, 0, allocation->size);
}

void sb_exact_run_settle_arguments(sb_exact *exact, sb_report *report, const sb_launch *launch)
{
    const sb_allocation *allocation;
    for (size_t next = 0; (allocation = sb_next_argument(launch, &next));)
        settle(exact, report, allocation, 0, allocation->size);
}

void sb_note_exact_limits(const sb_exact *exact, sb_exact_tally tally, sb_report *report, const sb_launch_info *info)
{
    if (tally.undecided)
        sb_report_unchecked(report,
                            "At %s, a value lies so near the edge of a comparison or a rounding that %d bits cannot "
                            "settle which side it is on.",
                            sb_name_place(sb_place_of_step(info, tally.undecided)).text, sb_exact_bits(exact));
    if (tally.unfollowed)
        sb_report_unchecked(report,
                            "Exact values do not follow arithmetic on pairs of 16-bit values, or tricks with a "
                            "number's bits, as at %s; "
                            "they take what those give as an input.",
                            sb_name_place(sb_place_of_step(info, tally.unfollowed)).text);
}

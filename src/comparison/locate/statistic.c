#include "comparison/locate/statistic.h"

static const double NEARLY_ALL = 0.875;

// Sets the flag of a value, if the host computed it.
static void mark(const sb_cpu_values *cpu, bool *flags, double value)
{
    const sb_cpu_value *entry = sb_cpu_value_of(cpu, value);
    if (entry)
        flags[entry - cpu->sorted] = true;
}

// How many operations of the host's lie between what the kernels load or store and these values. Going back through
// the log takes each operand from the latest operation that gave it, so that two running totals are not confused.
static double count_operations(sb_arena *arena, const sb_cpu_values *cpu, const bool *is_stored, const double *values,
                               uint64_t count)
{
    bool *is_pending = SB_NEW(arena, bool, cpu->count);
    const sb_cpu_operation **later = SB_NEW(arena, const sb_cpu_operation *, cpu->log->site_count);
    for (uint64_t i = 0; i < count; i++)
        mark(cpu, is_pending, values[i]);
    double operations = 0;
    for (uint64_t index = cpu->record_count; index-- > 0;) {
        const sb_cpu_operation *record = &cpu->records[index], *next = later[record->site];
        const sb_cpu_value *entry = record->site ? sb_cpu_value_of(cpu, record->result) : NULL;
        later[record->site] = NULL;
        if (!entry || !is_pending[entry - cpu->sorted])
            continue;
        // A running total may equal a value on the device by chance.
        bool is_running = next && (next->operands[0] == record->result || next->operands[1] == record->result);
        if (!is_running && (entry->is_kernel_input || is_stored[entry - cpu->sorted]))
            continue;
        is_pending[entry - cpu->sorted] = false;
        later[record->site] = record;
        sb_operation_kind kind = sb_cpu_site(cpu, record)->kind;
        operations += kind != SB_OPERATION_CONVERT;
        mark(cpu, is_pending, record->operands[0]);
        mark(cpu, is_pending, record->operands[1]);
    }
    return operations;
}

bool sb_is_statistic_of_inputs(sb_arena *arena, const sb_matches *matches, const sb_pair *pair)
{
    const sb_cpu_values *cpu = matches->cpu;
    bool *is_stored = SB_NEW(arena, bool, cpu->count);
    for (uint32_t node = 1; node < matches->count; node++)
        if (sb_kind_at(matches, node) == SB_OPERATION_STORE)
            mark(cpu, is_stored, matches->nodes[node].value);
    return count_operations(arena, cpu, is_stored, pair->gpu, pair->count) >
           NEARLY_ALL * count_operations(arena, cpu, is_stored, pair->cpu, pair->count);
}

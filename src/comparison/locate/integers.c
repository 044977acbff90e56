#include "comparison/locate/integers.h"

#include "base/hash.h"
#include "base/map.h"

// Fewer integers than this have the same count as others by chance.
enum { FEWEST = 16 };

typedef struct multiset {
    uint64_t count, hash;
    uint32_t first; // its node or record
} multiset;

static void add(multiset *set, double value, uint32_t index)
{
    // The kernels' log cannot tell signed from unsigned.
    uint64_t hash = (uint32_t)(int64_t)fmod(value, 0x1p32) * SB_GOLDEN_RATIO;
    set->first = set->count++ ? set->first : index;
    set->hash += (hash ^ hash >> 32) * SB_GOLDEN_RATIO >> 7;
}

typedef SB_LIST(multiset *) multisets;

static multisets stores_by_line(sb_arena *arena, const sb_matches *matches)
{
    multisets lines = {0};
    sb_map by_place = {0};
    multiset **by_site = SB_NEW(arena, multiset *, matches->log->site_count);
    for (uint32_t node = 1; node < matches->count; node++) {
        const sb_gpu_operation *at = &matches->nodes[node];
        const sb_site *site = sb_gpu_site(matches, node);
        if (site->kind != SB_OPERATION_STORE || !at->is_global || at->precision != SB_PRECISION_INTEGER)
            continue;
        uint32_t place[] = {site->file, (uint32_t)site->line};
        multiset *line = by_site[at->site] = by_site[at->site] ?: SB_RECORD(arena, &by_place, place, multiset);
        if (!line->count)
            SB_PUSH(arena, lines, line);
        add(line, at->value, node);
    }
    return lines;
}

sb_integer_parting sb_find_integer_parting(sb_arena *arena, const sb_matches *matches)
{
    const sb_cpu_values *cpu = matches->cpu;
    if (!cpu->log || !matches->is_whole)
        return (sb_integer_parting){0};
    multiset *sites = SB_NEW(arena, multiset, cpu->log->site_count);
    for (uint32_t i = 0; i < cpu->record_count; i++)
        if (sb_cpu_site(cpu, &cpu->records[i])->precision == SB_PRECISION_INTEGER && isfinite(cpu->records[i].result))
            add(&sites[cpu->records[i].site], cpu->records[i].result, i);
    multisets lines = stores_by_line(arena, matches);
    SB_EACH (line, lines) {
        // Counted from the end, the CPU's lines with this many integers should come in the order of the kernels'.
        int later = 0, cpu_line = 0;
        for (multiset **other = line + 1; other < lines.items + lines.count; other++)
            later += (*other)->count == (*line)->count;
        const multiset *counterpart = NULL;
        bool agrees = (*line)->count < FEWEST;
        for (uint32_t site = cpu->log->site_count; site--;) {
            if (sites[site].count != (*line)->count)
                continue;
            agrees |= sites[site].hash == (*line)->hash;
            if (cpu->log->sites[site].line != cpu_line && later-- >= 0)
                counterpart = &sites[site];
            cpu_line = cpu->log->sites[site].line;
        }
        if (counterpart && !agrees)
            return (sb_integer_parting){(*line)->first, &cpu->records[counterpart->first]};
    }
    return (sb_integer_parting){0};
}

#include "comparison/evidence.h"

#include "comparison/differences.h"
#include "comparison/gap.h"

// Values are looked for among this many of the latest elements, and as many more as the pair has.
enum { MOST_SEARCHED = 1 << 22 };

double sb_distance_from_cpu(const sb_alignment *alignment, const sb_pair *pair, uint64_t index, double value)
{
    if (!alignment->printed)
        return sb_gap(value, pair->cpu[index]);
    return fmax(0, sb_gap(value, alignment->printed[index]) - alignment->resolutions[index]);
}

static bool holds_gpu_side(const sb_alignment *alignment, const sb_pair *pair)
{
    for (uint64_t i = 0; i < pair->count; i++)
        if (sb_gap(sb_aligned_value(alignment, 0, i), pair->gpu[i]) > 0)
            return false;
    return true;
}

static sb_alignment align(const sb_downloads *downloads, const sb_pair *pair, sb_value_range range)
{
    for (uint32_t i = downloads->list.count; i-- > 0;) {
        const sb_download *download = downloads->list.items[i];
        for (int is_in_memory_order = 0; download->count == pair->count && is_in_memory_order < 2;
             is_in_memory_order++) {
            sb_alignment alignment = {download, sb_type_to_read(download, range), is_in_memory_order};
            if (holds_gpu_side(&alignment, pair))
                return alignment;
        }
    }
    return (sb_alignment){0};
}

// An element with no exact value and no spread has been through nothing that the experiments followed.
static sb_rounding rounding_at(const sb_download *download, uint64_t position)
{
    const sb_rounding *all = sb_rounding_of(download);
    bool is_known = all && (!isnan(all[position].exact) || all[position].spread > 0);
    return is_known ? all[position] : (sb_rounding){NAN, NAN};
}

static void trace_in_order(sb_evidence *evidence, const sb_pair *pair, const sb_alignment *alignment)
{
    const sb_download *download = evidence->download = alignment->download;
    for (uint64_t i = 0; i < pair->count; i++)
        evidence->rounding[i] = rounding_at(download, sb_aligned_position(alignment, i));
    for (uint32_t version = 1; version < download->version_count && !evidence->is_reproduced; version++) {
        evidence->is_reproduced = true;
        for (uint64_t i = 0; i < pair->count; i++) {
            double distance = sb_distance_from_cpu(alignment, pair, i, sb_aligned_value(alignment, version, i));
            evidence->is_reproduced &= distance == 0;
            evidence->residuals[i] = fmin(evidence->residuals[i], distance);
        }
        evidence->causes = evidence->is_reproduced ? download->causes[version] : 0;
    }
}

// Where the first of the differences with some GPU value was found, and whether a version gives a difference's CPU
// value.
typedef struct sighting {
    const sb_download *download;
    uint64_t position;
    bool is_reproduced;
} sighting;

static void look_in(const sb_download *download, sb_dtype type, sb_differences wanted, sighting *sightings)
{
    for (uint64_t position = 0; position < download->count; position++) {
        double gpu = sb_download_value(download, type, 0, position);
        size_t first = sb_find_differing(wanted, gpu, NULL);
        if (first == wanted.count)
            continue;
        if (!sightings[first].download) {
            sightings[first].download = download;
            sightings[first].position = position;
        }
        for (uint32_t version = 1; version < download->version_count; version++) {
            double cpu = sb_download_value(download, type, version, position);
            sightings[sb_find_differing(wanted, gpu, &cpu)].is_reproduced = true;
        }
    }
}

// For a pair that is a part of a download, or is made of several, or has them in another order.
static void trace_by_value(sb_arena *arena, sb_evidence *evidence, const sb_downloads *downloads, const sb_pair *pair,
                           sb_value_range range)
{
    sb_differences wanted = sb_differences_of(arena, pair);
    sighting *sightings = SB_NEW(arena, sighting, wanted.count + 1);
    uint64_t searched = 0;
    for (uint32_t i = downloads->list.count; i-- > 0 && searched < MOST_SEARCHED + pair->count;) {
        const sb_download *download = downloads->list.items[i];
        look_in(download, sb_type_to_read(download, range), wanted, sightings);
        searched += download->count;
    }
    evidence->is_reproduced = true;
    for (size_t i = 0; i < wanted.count; i++) {
        sb_differing element = wanted.elements[i];
        const sighting *seen = &sightings[sb_find_differing(wanted, element.gpu, NULL)];
        bool is_reproduced = sightings[sb_find_differing(wanted, element.gpu, &element.cpu)].is_reproduced;
        evidence->is_reproduced &= is_reproduced;
        double *residual = &evidence->residuals[element.index];
        *residual = is_reproduced ? 0 : *residual;
        if (!seen->download)
            continue;
        if (!evidence->download || seen->download->launch > evidence->download->launch)
            evidence->download = seen->download;
        evidence->rounding[element.index] = rounding_at(seen->download, seen->position);
        sb_dtype type = sb_type_to_read(seen->download, range);
        for (uint32_t version = 1; version < seen->download->version_count; version++)
            *residual =
                fmin(*residual, sb_gap(sb_download_value(seen->download, type, version, seen->position), element.cpu));
    }
}

sb_evidence sb_gather_evidence(sb_arena *arena, const sb_downloads *downloads, const sb_pair *pair,
                               sb_alignment alignment)
{
    sb_evidence evidence = {.residuals = SB_NEW(arena, double, pair->count),
                            .rounding = SB_NEW(arena, sb_rounding, pair->count)};
    sb_value_range range = {0};
    sb_widen_range(&range, pair->gpu, pair->count);
    sb_widen_range(&range, pair->cpu, pair->count);
    for (uint64_t i = 0; i < pair->count; i++) {
        evidence.residuals[i] = sb_distance_from_cpu(&alignment, pair, i, pair->gpu[i]);
        evidence.rounding[i] = (sb_rounding){NAN, NAN};
    }
    evidence.alignment = alignment.download ? alignment : align(downloads, pair, range);
    if (evidence.alignment.download)
        trace_in_order(&evidence, pair, &evidence.alignment);
    else
        trace_by_value(arena, &evidence, downloads, pair, range);
    return evidence;
}

const double *sb_gpu_side_again(sb_arena *arena, const sb_downloads *downloads, const sb_pair *pair,
                                const sb_alignment *alignment)
{
    double *values = SB_NEW(arena, double, pair->count), *nearest = NULL, least = INFINITY;
    SB_EACH (download, downloads->list) {
        if ((*download)->count != pair->count * alignment->type.size)
            continue;
        double distance = 0;
        for (uint64_t i = 0; i < pair->count; i++) {
            values[i] = sb_download_value(*download, alignment->type, 0, sb_aligned_position(alignment, i));
            distance += sb_remoteness(values[i], pair->cpu[i]);
        }
        if (distance > least)
            continue;
        least = distance;
        nearest = memcpy(nearest ?: SB_NEW(arena, double, pair->count), values, pair->count * sizeof *values);
    }
    return nearest;
}

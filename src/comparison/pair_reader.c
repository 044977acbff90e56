#include "comparison/pair_reader.h"

#include "base/files.h"
#include "comparison/gap.h"
#include "comparison/pair_file.h"

#include <stdlib.h>

// The scalars that met at one place count as accepted if none was rejected, and none has a larger gap than one that was
// accepted.
static sb_judgement judgement_of_scalars(const sb_pair_file *file)
{
    double accepted = -1, largest = 0;
    for (const sb_pair_element *each = file->elements; each < file->elements + file->kept; each++) {
        if (each->judgement == SB_JUDGEMENT_REJECTED)
            return SB_JUDGEMENT_REJECTED;
        largest = fmax(largest, sb_gap(each->gpu, each->cpu));
        if (each->judgement == SB_JUDGEMENT_ACCEPTED)
            accepted = fmax(accepted, sb_gap(each->gpu, each->cpu));
    }
    return accepted >= largest ? SB_JUDGEMENT_ACCEPTED : SB_JUDGEMENT_NONE;
}

static const char *text_of(sb_arena *arena, const char *field, size_t size)
{
    return *field ? sb_arena_text(arena, field, strnlen(field, size)) : NULL;
}

static sb_kept_pair unpack(sb_arena *arena, const sb_pair_file *file)
{
    double *gpu = SB_NEW(arena, double, file->kept), *cpu = SB_NEW(arena, double, file->kept);
    uint64_t *indices = file->kept < file->count ? SB_NEW(arena, uint64_t, file->kept) : NULL;
    for (uint64_t i = 0; i < file->kept; i++) {
        gpu[i] = file->elements[i].gpu;
        cpu[i] = file->elements[i].cpu;
        if (indices)
            indices[i] = file->elements[i].index;
    }
    sb_pair pair = {
        .place = {text_of(arena, file->file, sizeof file->file), file->line, file->column},
        .gpu_name = text_of(arena, file->gpu_name, sizeof file->gpu_name),
        .cpu_name = text_of(arena, file->cpu_name, sizeof file->cpu_name),
        .pairing = file->pairing,
        .judgement = file->dimensions ? file->judgement : judgement_of_scalars(file),
        .precision = file->precision,
        .dimensions = file->dimensions,
        .count = file->kept,
        .gpu = gpu,
        .cpu = cpu,
    };
    memcpy(pair.shape, file->shape, sizeof pair.shape);
    if (indices || (!file->dimensions && file->kept > 1)) {
        pair.dimensions = 1;
        pair.shape[0] = file->kept;
    }
    return (sb_kept_pair){pair, file->count, file->differing, indices, .serial = file->serial};
}

typedef struct reading {
    sb_arena *arena, scratch;
    const char *path;
    sb_kept_pairs pairs;
} reading;

static void read_pair(void *context)
{
    reading *job = context;
    size_t size = 0;
    const sb_pair_file *file = (const sb_pair_file *)sb_read(&job->scratch, job->path, &size);
    if (size < sizeof *file || !file->is_whole || file->kept > (size - sizeof *file) / sizeof *file->elements)
        return;
    sb_kept_pair kept = unpack(job->arena, file);
    kept.process = (int)strtol(sb_name_of(job->path), NULL, 10);
    SB_PUSH(job->arena, job->pairs, kept);
}

static int by_order(const void *first, const void *second)
{
    const sb_kept_pair *one = first, *other = second;
    return one->process != other->process ? one->process - other->process
                                          : (one->serial > other->serial) - (one->serial < other->serial);
}

sb_kept_pairs sb_read_pairs(sb_arena *arena, const char *folder)
{
    reading job = {arena};
    sb_words paths = sb_matching(arena, folder, "*." SB_PAIR_ENDING);
    SB_EACH (path, paths) {
        job.path = *path;
        sb_with_arena(&job.scratch, read_pair, &job);
    }
    if (job.pairs.count)
        qsort(job.pairs.items, job.pairs.count, sizeof *job.pairs.items, by_order);
    return job.pairs;
}

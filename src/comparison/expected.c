#include "comparison/expected.h"

#include "base/files.h"
#include "comparison/gap.h"
#include "comparison/saved_result.h"

#include <float.h>
#include <inttypes.h>

// The most sizes of download for which a file is read anew, where its size depends on how it is read.
enum { MOST_READINGS = 64 };

// One way to pair an array of the file with a download.
typedef struct match {
    const sb_member *member;
    sb_saved_result saved;
    sb_alignment alignment;
    double distance;
} match;

typedef struct pairing {
    sb_arena *arena;
    const char *path;
    const sb_downloads *downloads;
    sb_words *unpaired;
    sb_saved_file file;
    sb_map claimed;          // the allocations that an array of this file has been paired with
    SB_LIST(match) readings; // of the file's arrays; only `member` and `saved` are set
    sb_expectations expectations;
} pairing;

// It stops once the distance passes `limit`.
static double distance_between(const sb_alignment *alignment, const double *values, double limit)
{
    double distance = 0;
    for (uint64_t i = 0; i < alignment->download->count && distance <= limit; i++)
        distance += sb_remoteness(sb_aligned_value(alignment, 0, i), values[i]);
    return distance;
}

static bool is_integer(sb_dtype type)
{
    return type.kind == 'i' || type.kind == 'u';
}

static void try_download(match *best, const match *reading, const sb_download *download, sb_value_range range)
{
    const sb_saved_result *saved = &reading->saved;
    bool has_same_size =
        is_integer(saved->type) && is_integer(download->type) && saved->type.size == download->type.size;
    sb_alignment alignment = {download, has_same_size ? saved->type : sb_type_to_read(download, range)};
    // A file with no shape may hold the array as it lies in memory.
    bool may_be_dump = download->dimensions > 1 && (!saved->has_shape || saved->layout.axes < 2);
    for (int is_dump = 0; is_dump <= may_be_dump; is_dump++) {
        alignment.is_in_memory_order = is_dump;
        double distance = distance_between(&alignment, saved->values, best->distance);
        if (distance < best->distance)
            *best = (match){reading->member, *saved, alignment, distance};
    }
}

// Of equally near downloads, the latest wins.
static match nearest_match(const pairing *job)
{
    match best = {.distance = INFINITY};
    SB_EACH (reading, job->readings) {
        sb_value_range range = {0};
        sb_widen_range(&range, reading->saved.values, reading->saved.count);
        for (uint32_t i = job->downloads->list.count; i-- > 0;) {
            const sb_download *download = job->downloads->list.items[i];
            if (download->count == reading->saved.count && !download->is_conjecture &&
                !SB_FIND(&job->claimed, download->allocation, bool))
                try_download(&best, reading, download, range);
        }
    }
    return best;
}

// An array that was saved by columns may also be held against a download whose indexing is not known.
static void add_reading(pairing *job, const sb_member *member, sb_saved_result saved)
{
    if (!saved.values)
        return;
    SB_PUSH(job->arena, job->readings, (match){member, saved});
    if (!saved.layout.is_column_major || saved.layout.axes < 2 || saved.layout.count != saved.count || saved.rests)
        return;
    SB_EACH (download, job->downloads->list)
        if ((*download)->count == saved.count && (*download)->dimensions > 1)
            return;
    double *by_columns = SB_NEW(job->arena, double, saved.count);
    for (uint64_t i = 0; i < saved.count; i++)
        by_columns[sb_column_major_position(&saved.layout, i)] = saved.values[i];
    saved.values = by_columns;
    saved.layout = sb_transposed(&saved.layout);
    SB_PUSH(job->arena, job->readings, (match){member, saved});
}

typedef struct attempt {
    pairing *job;
    const sb_member *member;
    sb_dtype type;
    uint64_t count;
} attempt;

static void read_as(void *context)
{
    const attempt *way = context;
    pairing *job = way->job;
    add_reading(job, way->member, sb_read_saved_result(job->arena, &job->file, way->member, way->type, way->count));
}

// Text is read once for each size of download. A file with no type is tried with the download's, and as floats and
// doubles; it need not fit them all.
static void read_to_fit(pairing *job, const sb_member *member)
{
    bool lacks_type = sb_lacks_type(&job->file);
    sb_map tried = {0};
    for (uint32_t i = job->downloads->list.count, tries = 0; i-- > 0 && tries < MOST_READINGS;) {
        const sb_download *download = job->downloads->list.items[i];
        sb_dtype types[] = {download->type, {'f', sizeof(float)}, {'f', sizeof(double)}, {'i', download->type.size}};
        for (size_t t = 0; t < (lacks_type ? SB_COUNT(types) - !is_integer(download->type) : 1); t++) {
            uint64_t key[] = {download->count, lacks_type * (types[t].size << 8 | (uint8_t)types[t].kind)};
            bool *is_tried = SB_RECORD(job->arena, &tried, key, bool);
            attempt way = {job, member, types[t], download->count};
            if (!*is_tried && lacks_type)
                sb_protect(read_as, &way, NULL);
            else if (!*is_tried)
                read_as(&way);
            tries += !*is_tried;
            *is_tried = true;
        }
    }
}

// Gives the count of its values, or 0 if the file does not say.
static uint64_t read_member(pairing *job, const sb_member *member)
{
    sb_dtype none = {0};
    if (job->file.arrays.file.format == SB_FORMAT_TEXT || sb_lacks_type(&job->file)) {
        read_to_fit(job, member);
        return job->readings.count || sb_lacks_type(&job->file)
                   ? 0
                   : sb_read_saved_result(job->arena, &job->file, member, none, 0).count;
    }
    uint64_t count = sb_read_saved_result(job->arena, &job->file, member, none, 0).count;
    SB_EACH (download, job->downloads->list) {
        if ((*download)->count != count)
            continue;
        read_as(&(attempt){job, member, none, count});
        break;
    }
    return count;
}

static sb_precision precision_of(sb_dtype type)
{
    return type.kind == 'd' || !type.kind ? SB_PRECISION_DOUBLE
           : !strchr("fV", type.kind)     ? SB_PRECISION_INTEGER
           : type.size == sizeof(double)  ? SB_PRECISION_DOUBLE
           : type.size == sizeof(float)   ? SB_PRECISION_SINGLE
                                          : SB_PRECISION_HALF;
}

// Text that is the GPU's value rounded to the digits printed counts as equal to it. Long integers that differ must do
// so as doubles too.
static double cpu_value(const match *found, uint64_t index, double gpu)
{
    const sb_saved_result *saved = &found->saved;
    const sb_alignment *alignment = &found->alignment;
    double value = saved->values[index];
    if (value == gpu && is_integer(alignment->type) && saved->rests &&
        saved->rests[index] !=
            sb_rest_of(alignment->type, sb_version_of(alignment->download, 0), sb_aligned_position(alignment, index)))
        return saved->values[index] = nextafter(value, INFINITY);
    return saved->resolutions && sb_gap(value, gpu) <= saved->resolutions[index] ? gpu : value;
}

static sb_expected make_pair(const pairing *job, match found)
{
    sb_arena *arena = job->arena;
    const sb_saved_result *saved = &found.saved;
    const sb_download *download = found.alignment.download;
    bool holds_floats =
        saved->resolutions && precision_of(download->type) == SB_PRECISION_SINGLE && saved->digits <= FLT_DECIMAL_DIG;
    double *gpu = SB_NEW(arena, double, saved->count), *cpu = SB_NEW(arena, double, saved->count);
    for (uint64_t i = 0; i < saved->count; i++) {
        // The shortest digits that identify a float may be further from it than their last place suggests.
        if (holds_floats && saved->resolutions[i] < FLT_EPSILON * fabs(saved->values[i]))
            saved->values[i] = (float)saved->values[i];
        gpu[i] = sb_aligned_value(&found.alignment, 0, i);
        cpu[i] = cpu_value(&found, i, gpu[i]);
    }
    sb_precision sides[] = {precision_of(saved->type), precision_of(download->type)};
    const char *file = sb_name_of(job->path);
    sb_pair pair = {.gpu_name = download->name,
                    .cpu_name =
                        found.member->name ? sb_arena_format(arena, "%s in %s", found.member->name, file) : file,
                    .pairing = SB_PAIRING_EXPECTED,
                    .precision = sides[sides[1] > sides[0]],
                    .dimensions = 1,
                    .shape = {saved->count},
                    .count = saved->count,
                    .gpu = gpu,
                    .cpu = cpu};
    if (download->dimensions && !found.alignment.is_in_memory_order) {
        pair.dimensions = download->dimensions;
        memcpy(pair.shape, download->shape, sizeof pair.shape);
    }
    found.alignment.printed = saved->resolutions ? saved->values : NULL;
    found.alignment.resolutions = saved->resolutions;
    return (sb_expected){pair, found.alignment};
}

static _Noreturn void refuse(const pairing *job, uint64_t count)
{
    const sb_arrays *arrays = &job->file.arrays;
    const char *advice = "Save the CPU's version of an array that the program copies back";
    if (arrays->archive.members.count > 1 || sb_lacks_type(&job->file))
        sb_raise(SB_INVALID, "no result of a kernel is as large as %s in %s. %s",
                 sb_lacks_type(&job->file) ? "the array" : "any of the arrays", job->path, advice);
    if (!count)
        sb_raise(SB_INVALID, "%s holds no numbers. %s", job->path, advice);
    sb_raise(SB_INVALID, "no result of a kernel has %" PRIu64 " elements, as the array in %s does. %s", count,
             job->path, advice);
}

static void forget_readings(pairing *job, const sb_member *member)
{
    uint32_t kept = 0;
    SB_EACH (reading, job->readings)
        if (reading->member != member)
            job->readings.items[kept++] = *reading;
    job->readings.count = kept;
}

// An archive may hold inputs beside the results, so each allocation goes to the one array that is nearest to it.
static void pair_all(void *context)
{
    pairing *job = context;
    sb_open_saved_file(job->arena, job->path, &job->file);
    sb_members members = job->file.arrays.archive.members;
    uint64_t count = 0;
    SB_EACH (member, members)
        if (members.count == 1 || ((*member)->role == SB_ROLE_ARRAY && !(*member)->error))
            count = read_member(job, *member);
    sb_map paired = {0};
    for (match found; (found = nearest_match(job)).member;) {
        sb_expected expected = make_pair(job, found);
        SB_PUSH(job->arena, job->expectations, expected);
        SB_RECORD(job->arena, &job->claimed, found.alignment.download->allocation, bool);
        SB_RECORD(job->arena, &paired, found.member, bool);
        forget_readings(job, found.member);
    }
    if (!job->expectations.count)
        refuse(job, count);
    SB_EACH (member, members)
        if ((*member)->role == SB_ROLE_ARRAY && !SB_FIND(&paired, *member, bool))
            SB_PUSH(job->arena, *job->unpaired, (*member)->name);
}

static void close_file(void *context)
{
    sb_close_file(&((pairing *)context)->file.arrays.file);
}

sb_expectations sb_pair_expected(sb_arena *arena, const char *path, const sb_downloads *downloads, sb_words *unpaired)
{
    pairing job = {arena, path, downloads, unpaired};
    sb_finally(pair_all, close_file, &job);
    return job.expectations;
}

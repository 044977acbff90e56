#include "experiments/downloads.h"

#include "experiments/behaviours.h"

#include <errno.h>

enum { BUDGET = 256 << 20, BUDGET_TO_EXPECT = 1 << 30, MOST_SUMS = 1 << 18 };

typedef struct sum_place {
    uint64_t allocation, offset;
} sum_place;

typedef struct stored_sum {
    double value, serial, spread;
    bool is_stored_as_is;
} stored_sum;

sb_recorder sb_recorder_for(const sb_settings *settings, sb_report *report)
{
    return (sb_recorder){settings, report, {settings->folder, settings->expect ? BUDGET_TO_EXPECT : BUDGET}};
}

static unsigned size_bit(sb_type type)
{
    return sb_is_floating(type) && !sb_is_composite(type) ? (unsigned)sb_bytes_of(type) : 0;
}

void sb_record_types(sb_recorder *recorder, const sb_launch *launch, const sb_program *program)
{
    SB_EACH_STEP (step, program) {
        const sb_form *form = &step->form;
        if (form->op == SB_OP_LD && form->space == SB_MOD_GLOBAL)
            recorder->loaded_sizes |= size_bit(form->type);
        if (form->op == SB_OP_CVT && size_bit(form->type) > size_bit(form->source_type))
            recorder->widened_sizes |= size_bit(form->source_type);
    }
    const sb_allocation *allocation;
    for (size_t next = 0; (allocation = sb_next_argument(launch, &next));)
        recorder->loaded_sizes |= size_bit(allocation->array.type);
}

void sb_record_sum(sb_recorder *recorder, const sb_recorded_sum *sum)
{
    sum_place place = {sum->allocation->index, sum->offset};
    stored_sum *stored = SB_FIND(&recorder->sums, place, stored_sum);
    if (!stored && recorder->sum_count == MOST_SUMS)
        return;
    recorder->sum_count += !stored;
    *SB_RECORD(&recorder->arena, &recorder->sums, place, stored_sum) =
        (stored_sum){sum->value, sum->serial, sum->most - sum->least, sum->is_stored_as_is};
}

static void save(sb_recorder *recorder, sb_download *download, const void *const *versions, const sb_rounding *rounding)
{
    download->launch = recorder->launch;
    // Without --expect, a download that is lost costs only a second run.
    if (recorder->writer.folder && !sb_download_write(&recorder->writer, download, versions, rounding) &&
        recorder->settings->expect)
        sb_report_error(recorder->report,
                        "cannot keep a result for --expect in the temporary folder: %s. Set TMPDIR to a folder with "
                        "more room",
                        strerror(errno));
}

static sb_dtype dtype_of(sb_type type)
{
    if (sb_is_composite(type))
        return (sb_dtype){'f', sizeof(double)};
    char kind = type == SB_TYPE_BF16                 ? 'V'
                : sb_is_floating(type)               ? 'f'
                : sb_kind_of(type) == SB_KIND_SIGNED ? 'i'
                                                     : 'u';
    return (sb_dtype){kind, (uint32_t)sb_bytes_of(type)};
}

// A complex array gets one more axis, for its parts.
static void describe_indexing(sb_download *download, sb_span span)
{
    uint64_t address = span.allocation->address + span.offset, size = sb_bytes_of(span.type), count = 1, last = 0;
    const sb_array_view *view = sb_array_at(NULL, span.allocation, address);
    uint64_t start = view && view->address ? view->address : span.allocation->address;
    download->is_fortran = view && view->is_fortran;
    download->first = (int64_t)(address - start) / (int64_t)size + download->is_fortran;
    if (!view || start != address)
        return;
    uint32_t axes = 0;
    for (; axes < view->dimensions && view->strides[axes] > 0 && view->strides[axes] % (int64_t)size == 0; axes++) {
        download->shape[axes] = (uint64_t)view->shape[axes];
        download->strides[axes] = (uint64_t)view->strides[axes] / size;
        download->lower[axes] = view->is_fortran ? view->lower[axes] : 0;
    }
    if (axes == view->dimensions && axes < SB_PAIR_MOST_DIMENSIONS && view->element_size > size) {
        download->shape[axes] = view->element_size / size;
        download->strides[axes++] = 1;
    }
    for (uint32_t axis = 0; axis < axes; axis++) {
        count *= download->shape[axis];
        last += (download->shape[axis] - 1) * download->strides[axis];
    }
    download->dimensions = axes >= view->dimensions && count == download->count && last < count ? axes : 0;
}

typedef struct recording {
    sb_recorder *recorder;
    const sb_host_result *result;
    sb_download download;
    int precision; // of its type, in bits
    sb_arena arena;
    const uint8_t *versions[SB_MOST_VERSIONS]; // each starts at the span
} recording;

static void add_version(recording *job, const uint8_t *bytes, unsigned causes)
{
    sb_download *download = &job->download;
    for (uint32_t i = 0; i < download->version_count; i++)
        if (memcmp(job->versions[i], bytes, job->result->span.size) == 0)
            return;
    download->causes[download->version_count] = causes;
    job->versions[download->version_count++] = bytes;
}

static const uint8_t *bytes_in(const recording *job, const sb_version *version)
{
    return sb_overlay_read(&version->overlay, job->result->span.allocation) + job->result->span.offset;
}

static unsigned causes_of(unsigned behaviours)
{
    unsigned causes = 0;
    for (sb_behaviour each = 0; each < SB_BEHAVIOUR_COUNT; each++)
        causes |= (behaviours >> each & 1) << sb_behaviour_cause(each);
    return causes;
}

// With --expect there is a version for every set of behaviours, so each result gets the fewest causes that give it.
static void add_versions(recording *job)
{
    const sb_versions *all = job->result->versions;
    add_version(job, job->result->gpu + job->result->span.offset, 0);
    if (all->count == 1) {
        add_version(job, bytes_in(job, all->list), 0);
        return;
    }
    for (int changes = 1; changes <= SB_BEHAVIOUR_COUNT; changes++)
        for (const sb_version *each = all->list; each < all->list + all->count; each++)
            if (!each->adds_serially && __builtin_popcount(each->behaviours) == changes)
                add_version(job, bytes_in(job, each), causes_of(each->behaviours));
    uint32_t as_cpu = 0;
    while (memcmp(job->versions[as_cpu], bytes_in(job, all->list), job->result->span.size) != 0)
        as_cpu++;
    add_version(job, bytes_in(job, &all->list[all->count - 1]), job->download.causes[as_cpu] | 1U << SB_CAUSE_ORDER);
}

static const stored_sum *sum_at(const recording *job, size_t offset)
{
    sum_place place = {job->result->span.allocation->index, offset};
    return job->recorder->sum_count ? SB_FIND(&job->recorder->sums, place, stored_sum) : NULL;
}

// Without --expect no version adds serially, so one is made by putting in the serial loop's sums.
static void add_serial_version(recording *job)
{
    sb_span span = job->result->span;
    size_t size = sb_bytes_of(span.type);
    if (job->result->versions->count > 1 || !job->recorder->sum_count || !sb_is_real(span.type))
        return;
    uint8_t *bytes = memcpy(sb_arena_alloc(&job->arena, span.size, 1), job->result->cpu + span.offset, span.size);
    for (size_t at = 0; at + size <= span.size; at += size) {
        const stored_sum *sum = sum_at(job, span.offset + at);
        if (sum && sum->is_stored_as_is && sum->value == sb_element_value(bytes + at, span.type))
            memcpy(bytes + at, &(uint64_t){sb_bits_of_real(sum->serial, span.type)}, size);
    }
    add_version(job, bytes, 0);
}

static void widen(double *spread, double distance)
{
    *spread = fabs(distance) > *spread && isfinite(distance) ? fabs(distance) : *spread;
}

// The errors of a narrower type than the result's are no part of the result's rounding, and nor is the effect of a
// one-ulp change of a narrower input.
static sb_rounding rounding_at(recording *job, size_t at)
{
    const sb_host_result *result = job->result;
    sb_span span = result->span;
    double value = sb_element_value(job->versions[0] + at, span.type);
    sb_rounding rounding = {NAN};
    sb_truth truth;
    if (sb_truth_in(span, result->exact, result->working, span.offset + at, &truth)) {
        if (truth.precision < job->precision) {
            job->download.is_narrowed = true;
            return rounding;
        }
        rounding.exact = truth.number.high;
        widen(&rounding.spread, job->recorder->widened_sizes & job->download.type.size / 2 ? 0 : truth.number.drift);
    }
    double centre = isnan(rounding.exact) ? value : rounding.exact;
    widen(&rounding.spread, value - centre);
    for (uint32_t i = 1; i < job->download.version_count; i++)
        widen(&rounding.spread, sb_element_value(job->versions[i] + at, span.type) - centre);
    const stored_sum *sum = sum_at(job, span.offset + at);
    if (sum)
        widen(&rounding.spread, sum->spread * fmin(1, fabs(value / sum->value)));
    return rounding;
}

// An accumulator counts as the double that it rounds to.
static const void *as_doubles(recording *job, const uint8_t *bytes)
{
    sb_type type = job->result->span.type;
    double *values = SB_NEW(&job->arena, double, job->download.count);
    for (uint64_t i = 0; i < job->download.count; i++)
        values[i] = sb_element_value(bytes + i * sb_bytes_of(type), type);
    return values;
}

static void record(void *context)
{
    recording *job = context;
    sb_download *download = &job->download;
    sb_span span = job->result->span;
    add_versions(job);
    add_serial_version(job);
    bool has_exact = sb_cells_any_in(sb_exact_cells(job->result->exact), span.allocation);
    if (download->version_count == 1 && !has_exact && !job->recorder->settings->expect)
        download->count = 0; // its type is all that is worth knowing
    download->has_rounding = sb_is_floating(span.type);
    job->precision = download->has_rounding ? 1 - ilogb(sb_epsilon_of(span.type)) : 0;
    sb_rounding *rounding = SB_NEW(&job->arena, sb_rounding, download->has_rounding ? download->count : 0);
    for (uint64_t i = 0; download->has_rounding && i < download->count; i++)
        rounding[i] = rounding_at(job, i * sb_bytes_of(span.type));
    const void *versions[SB_MOST_VERSIONS];
    for (uint32_t i = 0; i < download->version_count; i++)
        versions[i] = sb_is_composite(span.type) ? as_doubles(job, job->versions[i]) : job->versions[i];
    describe_indexing(download, span);
    save(job->recorder, download, versions, rounding);
}

bool sb_can_afford_to_record(const sb_recorder *recorder, size_t size)
{
    enum { SMALL = 1 << 10, AFFORDABLE = 8 << 20 };
    return recorder->settings->expect || size <= SMALL || recorder->recorded_size < AFFORDABLE;
}

void sb_record_result(sb_recorder *recorder, const sb_host_result *result, bool is_whole)
{
    sb_span span = result->span;
    sb_dtype type = dtype_of(span.type);
    recording job = {recorder,
                     result,
                     {.allocation = span.allocation->serial,
                      .count = span.size / sb_bytes_of(span.type),
                      .type = type,
                      .is_whole = is_whole,
                      .has_wider_inputs = sb_is_floating(span.type) && recorder->loaded_sizes >= 2 * type.size}};
    snprintf(job.download.name, sizeof job.download.name, "%s",
             sb_name_array(NULL, span.allocation, span.allocation->address + span.offset).text);
    recorder->recorded_size += span.size;
    sb_with_arena(&job.arena, record, &job);
}

void sb_record_partial_sums(sb_recorder *recorder, const sb_partial_sums *parts)
{
    if (!parts->count)
        return;
    sb_download download = {.count = 1,
                            .type = dtype_of(parts->type),
                            .version_count = 2,
                            .causes = {0, 1U << SB_CAUSE_ORDER},
                            .has_rounding = true,
                            .is_conjecture = true};
    snprintf(download.name, sizeof download.name, "the total of %.140s", parts->array.text);
    uint64_t bits[] = {sb_bits_of_real(parts->total, parts->type), sb_bits_of_real(parts->serial, parts->type)};
    sb_rounding rounding = {parts->exact, fmax(fabs(parts->total - parts->exact), fabs(parts->serial - parts->exact))};
    save(recorder, &download, (const void *[]){&bits[0], &bits[1]}, &rounding);
}

void sb_record_bytes(sb_recorder *recorder, const sb_allocation *allocation, size_t offset, size_t size)
{
    sb_download download = {.allocation = allocation->serial, .count = size, .type = {'u', 1}, .version_count = 1};
    save(recorder, &download, (const void *[]){allocation->bytes + offset}, NULL);
}

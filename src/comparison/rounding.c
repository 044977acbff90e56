#include "comparison/rounding.h"

#include "arrays/ulps.h"
#include "comparison/gap.h"

#include <stdlib.h>

// Each element has a unit: the size of the rounding errors that were seen in it.
enum {
    SLACK = 8,       // another valid way to compute an element may be this many units away
    USUAL_UNITS = 2, // and on average, this many
    MOST_LUCK = 256, // an element's errors may all cancel by chance, but to no less than this part of the usual
    // A value that the host has computed may come from any of the latest downloads. Its unit grows with their errors,
    // up to these factors.
    SOURCES = 8,
    MOST_GROWTH = 4,
    MOST_GROWTH_OF_TOTAL = 64,
    // A double has digits to spare: no slip is as small as its last few hundred units, whereas a float's may be.
    SPARE_UNITS = 32,
    SAMPLE = 512,
};

typedef struct weighing {
    const sb_downloads *downloads;
    const sb_pair *pair;
    sb_alignment alignment;
    const double *again;
    sb_arena arena;
    sb_evidence evidence;
    double epsilon;
    double usual_value, usual_spread, usual_relative_spread; // medians
    double untraced_unit;                                    // relative
    double size_of_terms; // if the GPU's side is a total that the host has made, whose terms may cancel
    sb_weighed_gap weighed;
} weighing;

typedef struct sample {
    double values[SAMPLE];
    size_t count;
} sample;

static uint64_t stride_for(uint64_t count)
{
    return count / SAMPLE + 1;
}

static void add_to(sample *into, double value)
{
    if (value > 0 && isfinite(value) && into->count < SAMPLE)
        into->values[into->count++] = value;
}

static int by_size(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static double median_of(sample *all)
{
    qsort(all->values, all->count, sizeof *all->values, by_size);
    return all->count ? all->values[(all->count - 1) / 2] : 0;
}

static double epsilon_of(sb_dtype type)
{
    return strchr("fV", type.kind) ? sb_ruler_for(type, type, (sb_tolerance){0}).epsilon : 0;
}

// A value that the host has computed is no more precise than the most precise download.
static double working_epsilon(const weighing *job)
{
    static const double epsilons[] = {[SB_PRECISION_DOUBLE] = DBL_EPSILON,
                                      [SB_PRECISION_SINGLE] = FLT_EPSILON,
                                      [SB_PRECISION_HALF] = 0x1p-10,
                                      [SB_PRECISION_INTEGER] = 0};
    double own = epsilons[job->pair->precision], finest = INFINITY;
    if (job->evidence.download)
        return fmax(own, epsilon_of(job->evidence.download->type));
    SB_EACH (download, job->downloads->list)
        finest = fmin(finest, epsilon_of((*download)->type) ?: INFINITY);
    return own > 0 && isfinite(finest) ? fmax(own, finest) : own;
}

static double noise_of(const sb_download *download)
{
    const sb_rounding *rounding = sb_rounding_of(download);
    sample spreads = {0};
    for (uint64_t i = 0; rounding && i < download->count; i += stride_for(download->count))
        add_to(&spreads, rounding[i].spread / fabs(rounding[i].exact));
    return median_of(&spreads);
}

// The Euclidean norm of the download if `value` is its sum, and likewise scaled if it is its mean. Otherwise 0.
static double size_of_terms(const sb_download *download, double value, double tolerance)
{
    long double sum = 0, squares = 0;
    for (uint64_t i = 0; download->has_rounding && i < download->count; i++) {
        long double term = sb_download_value(download, download->type, 0, i);
        sum += term;
        squares += term * term;
    }
    double norm = (double)sqrtl(squares), count = (double)download->count;
    double allowed = tolerance * (fabs((double)sum) + norm);
    return fabsl(value - sum) <= allowed ? norm : fabsl(value * count - sum) <= allowed ? norm / count : 0;
}

static void survey_sources(weighing *job)
{
    double least = job->epsilon * (job->epsilon == DBL_EPSILON ? SPARE_UNITS : 2);
    bool is_scalar = job->pair->count == 1;
    uint32_t count = job->downloads->list.count;
    job->untraced_unit = least;
    for (uint32_t i = count > SOURCES ? count - SOURCES : 0; i < count; i++) {
        const sb_download *download = job->downloads->list.items[i];
        double most = least * (is_scalar && download->count == 1 ? MOST_GROWTH_OF_TOTAL : MOST_GROWTH);
        job->untraced_unit = fmax(job->untraced_unit, fmin(noise_of(download), most));
        if (is_scalar && !job->evidence.download)
            job->size_of_terms = size_of_terms(download, *job->pair->gpu, 2 * least) ?: job->size_of_terms;
    }
}

static void survey(weighing *job)
{
    const sb_pair *pair = job->pair;
    sample values = {0}, spreads = {0}, relative_spreads = {0};
    for (uint64_t i = 0; i < pair->count; i += stride_for(pair->count)) {
        add_to(&values, fabs(pair->cpu[i]));
        add_to(&spreads, job->evidence.rounding[i].spread);
        add_to(&relative_spreads, job->evidence.rounding[i].spread / fabs(pair->gpu[i]));
    }
    job->usual_value = median_of(&values);
    job->usual_spread = median_of(&spreads);
    job->usual_relative_spread = median_of(&relative_spreads);
    job->epsilon = working_epsilon(job);
    survey_sources(job);
    job->weighed.scale = job->size_of_terms;
    for (uint64_t i = 0; i < pair->count; i++) {
        job->weighed.gap = fmax(job->weighed.gap, sb_gap(pair->gpu[i], pair->cpu[i]));
        job->weighed.scale = fmax(job->weighed.scale, isfinite(pair->cpu[i]) ? fabs(pair->cpu[i]) : 0);
    }
}

static double unit_at(const weighing *job, uint64_t index)
{
    double spread = job->evidence.rounding[index].spread, size = fabs(job->pair->gpu[index]);
    size = isfinite(size) ? size : 0;
    if (isnan(spread))
        return job->untraced_unit * fmax(fmax(size, job->size_of_terms), fmin(job->usual_value, MOST_LUCK * size));
    double usual =
        fmax(fmax(job->epsilon, job->usual_relative_spread) * size, fmin(job->usual_spread, MOST_LUCK * spread));
    return fmax(spread, usual);
}

static bool may_be_narrowed(const weighing *job)
{
    const sb_download *download = job->evidence.download;
    bool is_wider = false, has_wider_inputs = download && download->has_wider_inputs;
    if (!download && job->downloads->list.count)
        has_wider_inputs = job->downloads->list.items[job->downloads->list.count - 1]->has_wider_inputs;
    for (uint64_t i = 0; has_wider_inputs && !is_wider && i < job->pair->count; i++) {
        int exponent = 0;
        double steps = frexp(job->pair->cpu[i], &exponent) * 2 / job->epsilon;
        is_wider = isfinite(steps) && steps != floor(steps);
    }
    return is_wider;
}

// The experiments start afresh from what the host uploads, so the rounding of each earlier download may be missing from
// this one's. Independent errors add up as the square root of their number.
static double growth_through_host(const weighing *job)
{
    double trips = 1;
    SB_EACH (download, job->downloads->list)
        trips += job->evidence.download && (*download)->launch < job->evidence.download->launch;
    return sqrt(trips);
}

static void weigh(void *context)
{
    weighing *job = context;
    const sb_pair *pair = job->pair;
    sb_weighed_gap *weighed = &job->weighed;
    job->evidence = sb_gather_evidence(&job->arena, job->downloads, pair, job->alignment);
    survey(job);
    double half_the_digits = sqrt(job->epsilon) * weighed->scale, largest = 0, units = 0, differing = 0;
    double growth = growth_through_host(job), spare = job->epsilon == DBL_EPSILON ? SPARE_UNITS * DBL_EPSILON : 0;
    bool is_reproduced_again = job->again, has_stray = false;
    for (uint64_t i = 0; i < pair->count; i++) {
        double gap = sb_gap(pair->gpu[i], pair->cpu[i]);
        double again = job->again ? sb_distance_from_cpu(&job->alignment, pair, i, job->again[i]) : INFINITY;
        is_reproduced_again &= again == 0;
        if (gap == 0)
            continue;
        double unit = unit_at(job, i), exact = job->evidence.rounding[i].exact;
        double residual = fmin(job->evidence.residuals[i], again);
        if (!isnan(exact))
            residual = fmin(residual, sb_distance_from_cpu(&job->alignment, pair, i, exact));
        weighed->rounding = fmax(weighed->rounding, fmin(gap, unit));
        unit = fmax(unit, isfinite(gap) ? spare * fabs(pair->gpu[i]) : 0);
        has_stray |= residual > SLACK * unit;
        bool is_beyond = residual > SLACK * unit * growth;
        if (is_beyond && weighed->beyond++ < SB_MOST_NAMED)
            weighed->named[weighed->beyond - 1] = i;
        weighed->is_measured |= is_beyond && !isnan(exact) && job->evidence.download->is_whole;
        largest = fmax(largest, residual);
        units += residual > 0 ? residual / unit : 0;
        differing++;
    }
    // An average over few elements may stray further.
    bool is_usual = !has_stray && units <= USUAL_UNITS * differing + (SLACK - USUAL_UNITS) * sqrt(differing);
    weighed->download = job->evidence.download;
    weighed->alignment = job->evidence.alignment;
    weighed->causes = job->evidence.causes;
    weighed->is_small = weighed->gap <= half_the_digits;
    weighed->may_be_narrowed = may_be_narrowed(job);
    weighed->reach = job->evidence.is_reproduced || is_reproduced_again                    ? SB_REACH_REPRODUCED
                     : weighed->beyond                                                     ? SB_REACH_BEYOND
                     : is_usual && largest <= half_the_digits && !weighed->may_be_narrowed ? SB_REACH_WITHIN
                                                                                           : SB_REACH_DOUBTFUL;
}

sb_weighed_gap sb_weigh_gap(const sb_downloads *downloads, const sb_pair *pair, sb_alignment alignment,
                            const double *again)
{
    weighing job = {downloads, pair, alignment, again};
    sb_with_arena(&job.arena, weigh, &job);
    return job.weighed;
}

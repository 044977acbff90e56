// Exact totals inside a user's kernels, beside plain atomicAdd. docs/measurements.md says how to build and read it.
#include "device.cuh"

template <typename Total>
static __global__ void histogram(Total *bins, const long long *index, const double *x, size_t count)
{
    EACH(i, count)
    atomicAdd(bins + (index ? index[i] : 0), x[i]);
}

static __global__ void loop_plainly(double *total, const double *x, size_t count)
{
    double mine = 0;
    EACH(i, count)
    mine += x[i];
    atomicAdd(total, mine);
}

static __global__ void loop_exactly(sb_accumulator *total, const double *x, size_t count)
{
    sb_partial mine = sb_partial_start(total);
    EACH(i, count)
    sb_partial_add(&mine, x[i]);
    sb_partial_finish(&mine);
}

// The pixel that a ray of a view meets at a step along it, or -1.
constexpr int SIDE = 512;
static __device__ long long pixel_of(size_t sample, const float2 *directions)
{
    float along = (int)(sample / SIDE % SIDE) - SIDE / 2, across = (int)(sample % SIDE) - SIDE / 2;
    float2 direction = directions[sample / SIDE / SIDE];
    int x = (int)sb_fmaf(along, direction.x, sb_fmaf(across, -direction.y, SIDE / 2));
    int y = (int)sb_fmaf(along, direction.y, sb_fmaf(across, direction.x, SIDE / 2));
    return x < 0 || y < 0 || x >= SIDE || y >= SIDE ? -1 : y * SIDE + x;
}

static __device__ size_t ray_of(size_t sample)
{
    return sample / SIDE / SIDE * SIDE + sample % SIDE;
}

template <typename Total>
static __global__ void back_project(Total *image, const float2 *directions, const double *rays, size_t samples)
{
    EACH(sample, samples)
    if (long long pixel = pixel_of(sample, directions); pixel >= 0)
        atomicAdd(image + pixel, rays[ray_of(sample)]);
}

// Lists what back_project adds, with a zero for each miss.
static __global__ void list_samples(long long *pixels, double *values, const float2 *directions, const double *rays,
                                    size_t samples)
{
    EACH(sample, samples)
    {
        long long pixel = pixel_of(sample, directions);
        pixels[sample] = max(pixel, 0LL);
        values[sample] = pixel < 0 ? 0 : rays[ray_of(sample)];
    }
}

// Times a launch that adds to some totals, and checks those that are exact.
template <typename Total, typename Launch> static float time_totals(const on_device<double> &expected, Launch launch)
{
    on_device<Total> totals(expected.count);
    launch(totals.data);
    if constexpr (sizeof(Total) > sizeof(double)) {
        on_device<double> rounded(totals.count);
        round_into(rounded, totals);
        require_same(rounded, expected);
    }
    return milliseconds([&] { launch(totals.data); }, 3);
}

template <typename Launch> static void compare(const char *work, const on_device<double> &expected, Launch launch)
{
    float plain = time_totals<double>(expected, launch), compact = time_totals<sb_compact>(expected, launch);
    printf("%-24s double %7.2f ms  sb_compact %7.2f  sb_accumulator %7.2f\n", work, plain, compact,
           time_totals<sb_accumulator>(expected, launch));
}

static void scatter(const on_device<double> &totals, const on_device<long long> &index, const on_device<double> &x)
{
    sb_array out = sb_vector(totals.data, SB_DOUBLE, totals.count),
             places = sb_vector(index.data, SB_INT64, index.count);
    sb_array values = sb_vector(x.data, SB_DOUBLE, x.count);
    SAMEBITS(sb_device_scatter_add(&out, &places, &values, NULL));
}

static void one_total()
{
    on_device<double> x(1UL << (size_bits - 2));
    for (range kind : {NARROW, FULL}) {
        fill(x, kind, 1);
        on_device<double> expected(1);
        SAMEBITS(sb_device_sum(expected.data, x.data, x.count, NULL));
        if (kind == NARROW)
            compare("one total", expected,
                    [&](auto *total) { histogram<<<BLOCKS, THREADS>>>(total, NULL, x.data, x.count); });
        float plain = time_totals<double>(
            expected, [&](auto *total) { loop_plainly<<<1024, THREADS>>>(total, x.data, x.count); });
        float exact = time_totals<sb_accumulator>(
            expected, [&](auto *total) { loop_exactly<<<1024, THREADS>>>(total, x.data, x.count); });
        printf("a loop, %-16s double %7.2f ms  sb_partial %7.2f\n", RANGE_NAMES[kind], plain, exact);
    }
}

static void histograms()
{
    on_device<double> x(1UL << (size_bits - 2));
    on_device<long long> index(x.count);
    fill(x, NARROW, 1);
    for (size_t bins : {16, 1 << 10, 1 << 18}) {
        fill_indices<<<BLOCKS, THREADS>>>(index.data, index.count, bins);
        char work[32];
        snprintf(work, sizeof work, "%zu bins", bins);
        on_device<double> expected(bins);
        scatter(expected, index, x);
        compare(work, expected,
                [&](auto *totals) { histogram<<<BLOCKS, THREADS>>>(totals, index.data, x.data, x.count); });
    }
}

static void back_projection()
{
    size_t views = std::max((1UL << (size_bits - 2)) / SIDE / SIDE, 1UL), samples = views * SIDE * SIDE;
    std::vector<float2> angles(views);
    for (size_t view = 0; view < views; view++)
        angles[view] = {cosf(M_PI * view / views), sinf(M_PI * view / views)};
    on_device<float2> directions(views);
    CUDA(cudaMemcpy(directions.data, angles.data(), views * sizeof(float2), cudaMemcpyHostToDevice));
    on_device<double> rays(views * SIDE);
    fill(rays, NARROW, 1);
    on_device<double> values(samples), expected(SIDE * SIDE);
    on_device<long long> pixels(samples);
    list_samples<<<BLOCKS, THREADS>>>(pixels.data, values.data, directions.data, rays.data, samples);
    scatter(expected, pixels, values);
    compare("back projection", expected,
            [&](auto *image) { back_project<<<BLOCKS, THREADS>>>(image, directions.data, rays.data, samples); });
}

int main(int count, char **words)
{
    return run_sections(count, words,
                        {{"total", one_total}, {"histogram", histograms}, {"projection", back_projection}});
}

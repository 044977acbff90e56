// The calls of device.h beside their peers. docs/measurements.md says how to build and read it.
#include "device.cuh"

#include <cub/device/device_reduce.cuh>
#include <cublas_v2.h>
#include <cuda/__execution/determinism.h>
#include <cuda/__execution/require.h>
#include <cuda/memory_resource>

static_assert(CCCL_VERSION >= 3001000, "CUB's gpu_to_gpu mode needs CCCL 3.1: pip install nvidia-cuda-cccl");

// Lends CUB one buffer, so that its time includes no allocation.
struct lender {
    void *memory;
    void *allocate(cuda::stream_ref, size_t, size_t = 0)
    {
        return memory;
    }
    void deallocate(cuda::stream_ref, void *, size_t, size_t = 0) noexcept
    {
    }
    void *allocate_sync(size_t, size_t = 0)
    {
        return memory;
    }
    void deallocate_sync(void *, size_t, size_t = 0) noexcept
    {
    }
    bool operator==(const lender &other) const
    {
        return memory == other.memory;
    }
    bool operator!=(const lender &other) const
    {
        return memory != other.memory;
    }
    friend constexpr void get_property(const lender &, cuda::mr::device_accessible) noexcept
    {
    }
};

template <typename T> static void plain_sum(T *out, const on_device<T> &x, const on_device<char> &scratch)
{
    size_t bytes = scratch.count;
    CUDA(cub::DeviceReduce::Sum(scratch.data, bytes, x.data, out, (int)x.count));
}

template <typename T> static void repeatable_sum(T *out, const on_device<T> &x, const on_device<char> &scratch)
{
    cuda::std::execution::env wishes{cuda::execution::require(cuda::execution::determinism::gpu_to_gpu),
                                     cuda::std::execution::prop{cuda::mr::get_memory_resource, lender{scratch.data}}};
    CUDA(cub::DeviceReduce::Sum(x.data, out, (int)x.count, wishes));
}

template <typename T> static __global__ void atomic_scatter(T *out, const long long *index, const T *x, size_t count)
{
    EACH(i, count)
    atomicAdd(out + (index ? index[i] : 0), x[i]);
}

template <typename T> static double speed(size_t elements, float time)
{
    return elements * sizeof(T) / (time * 1e6);
}

static sb_array moved(sb_array array, const void *data)
{
    array.data = (void *)data;
    return array;
}

// Term i belongs to total index[i], or else to total i / run % totals.
template <typename Total, typename T>
static __global__ void add_one_by_one(Total *out, size_t totals, const T *x, const T *y, const long long *index,
                                      size_t run, size_t count)
{
    EACH(i, count)
    {
        Total *total = out + (index ? index[i] : i / run % totals);
        if constexpr (sizeof(Total) == sizeof(sb_accumulator))
            sb_accumulator_atomic_add_product(total, x[i], y ? y[i] : 1);
        else
            atomicAdd(total, x[i]);
    }
}

// Holds results against a plain kernel that adds each term to an accumulator.
template <typename Total, typename T>
static void check(const on_device<T> &got, const T *x, const T *y, const long long *index, size_t run, size_t count)
{
    on_device<Total> totals(got.count);
    on_device<T> expected(got.count);
    add_one_by_one<<<BLOCKS, THREADS>>>(totals.data, totals.count, x, y, index, run, count);
    round_into(expected, totals);
    require_same(got, expected);
}

template <typename T> static float time_axis(const on_device<T> &out, const on_device<T> &x, size_t columns, int axis)
{
    size_t rows = x.count / columns;
    sb_array terms = sb_matrix(x.data, ELEMENT<T>, rows, columns);
    sb_array totals = sb_matrix(out.data, ELEMENT<T>, axis ? rows : 1, axis ? 1 : columns);
    float time = milliseconds([&] { SAMEBITS(sb_device_sum_axes(&totals, &terms, NULL, NULL)); });
    check<sb_compact, T>(out, x.data, NULL, NULL, axis ? columns : 1, rows * columns);
    return time;
}

template <typename T> static float time_whole(const on_device<T> &x, const on_device<T> *y = nullptr)
{
    on_device<T> out(1);
    float time = milliseconds([&] {
        if constexpr (sizeof(T) == 4) {
            SAMEBITS(y ? sb_device_dotf(out.data, x.data, y->data, x.count, NULL)
                       : sb_device_sumf(out.data, x.data, x.count, NULL));
        } else {
            SAMEBITS(y ? sb_device_dot(out.data, x.data, y->data, x.count, NULL)
                       : sb_device_sum(out.data, x.data, x.count, NULL));
        }
    });
    check<sb_accumulator, T>(out, x.data, y ? y->data : NULL, NULL, 1, x.count);
    return time;
}

template <typename T> static void sum()
{
    on_device<T> x(1UL << size_bits), out(1);
    on_device<char> scratch(16 << 20);
    for (range kind : {NARROW, FULL}) {
        fill(x, kind, 1);
        float plain = milliseconds([&] { plain_sum(out.data, x, scratch); });
        float repeatable = milliseconds([&] { repeatable_sum(out.data, x, scratch); }), ours = time_whole(x);
        printf("sum %-6s %-6s  CUB %4.0f GB/s  gpu_to_gpu %4.0f  samebits %4.0f  = %3.0f%% of CUB\n", TYPE_NAME<T>,
               RANGE_NAMES[kind], speed<T>(x.count, plain), speed<T>(x.count, repeatable), speed<T>(x.count, ours),
               100 * plain / ours);
    }
}

template <typename T> static void dot()
{
    on_device<T> x(1UL << size_bits), y(x.count), out(1);
    cublasHandle_t blas;
    REQUIRE(!cublasCreate(&blas) && !cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE), "cuBLAS cannot start");
    for (range kind : {NARROW, FULL}) {
        fill(x, kind, 1);
        fill(y, kind, 2);
        float peer = milliseconds([&] {
            if constexpr (sizeof(T) == 4)
                cublasSdot(blas, x.count, x.data, 1, y.data, 1, out.data);
            else
                cublasDdot(blas, x.count, x.data, 1, y.data, 1, out.data);
        });
        float ours = time_whole(x, &y);
        printf("dot %-6s %-6s  cuBLAS %4.0f GB/s  samebits %4.0f  = %3.0f%%\n", TYPE_NAME<T>, RANGE_NAMES[kind],
               speed<T>(2 * x.count, peer), speed<T>(2 * x.count, ours), 100 * peer / ours);
    }
    cublasDestroy(blas);
}

template <typename T> static void scatter()
{
    on_device<T> x(1UL << (size_bits - 2));
    on_device<long long> index(x.count);
    for (range kind : {NARROW, FULL})
        for (int bits : {10, 14, 18, 22}) {
            on_device<T> out(1UL << bits);
            fill(x, kind, 1);
            fill_indices<<<BLOCKS, THREADS>>>(index.data, index.count, out.count);
            sb_array bins = sb_vector(out.data, ELEMENT<T>, out.count), values = sb_vector(x.data, ELEMENT<T>, x.count);
            sb_array places = sb_vector(index.data, SB_INT64, index.count);
            auto add = [&] { SAMEBITS(sb_device_scatter_add(&bins, &places, &values, NULL)); };
            float peer =
                milliseconds([&] { atomic_scatter<<<BLOCKS, THREADS>>>(out.data, index.data, x.data, x.count); }, 7);
            float ours = milliseconds(add, 7);
            out.clear();
            add();
            check<sb_accumulator, T>(out, x.data, NULL, index.data, 1, x.count);
            printf("scatter %-6s %-6s 2^%d bins  atomicAdd %5.2f ms  samebits %5.2f\n", TYPE_NAME<T>, RANGE_NAMES[kind],
                   bits, peer, ours);
        }
}

static __global__ void fill_offsets(int *offsets, size_t count, size_t length)
{
    EACH(i, count)
    offsets[i] = i * length;
}

// The peer for the other shapes is CUB's plain sum of the same bytes.
template <typename T> static void shapes()
{
    on_device<T> x(1UL << (size_bits - 1)), out(1);
    on_device<char> scratch(16 << 20);
    fill(x, NARROW, 1);
    float plain = milliseconds([&] { plain_sum(out.data, x, scratch); });
    printf("%-6s  as a share of the speed of CUB's sum of the whole\n", TYPE_NAME<T>);
    for (size_t columns : {3, 64, 1024, 16384, 1 << 20}) {
        size_t rows = x.count / columns;
        if (!rows)
            continue;
        on_device<T> expected(rows), totals(rows);
        float down = time_axis(on_device<T>(columns), x, columns, 0), along = time_axis(expected, x, columns, 1);
        on_device<int> offsets(rows + 1);
        fill_offsets<<<BLOCKS, THREADS>>>(offsets.data, offsets.count, columns);
        sb_array result = sb_vector(totals.data, ELEMENT<T>, rows), terms = sb_vector(x.data, ELEMENT<T>, x.count);
        sb_array bounds = sb_vector(offsets.data, SB_INT32, offsets.count);
        float segments = milliseconds([&] { SAMEBITS(sb_device_sum_segments(&result, &terms, NULL, &bounds, NULL)); });
        require_same(totals, expected);
        printf("  (%9zu, %7zu)  axis 0 %3.0f%%  axis 1 %3.0f%%  as segments %3.0f%%\n", rows, columns,
               100 * plain / down, 100 * plain / along, 100 * plain / segments);
    }
}

// The five totals of a straight-line fit.
template <typename T> static void several()
{
    on_device<T> x(1UL << (size_bits - 1)), y(x.count), together(5), apart(5);
    fill(x, NARROW, 1);
    fill(y, NARROW, 2);
    sb_array a = sb_vector(x.data, ELEMENT<T>, x.count), b = moved(a, y.data),
             out = sb_vector(together.data, ELEMENT<T>, 5);
    const sb_array *firsts[] = {&a, &b, &a, &a, &b}, *seconds[] = {NULL, NULL, &a, &b, &b};
    float once = milliseconds([&] { SAMEBITS(sb_device_sum_several(&out, firsts, seconds, NULL)); });
    float in_turn = milliseconds([&] {
        for (int index = 0; index < 5; index++) {
            sb_array total = {apart.data + index, ELEMENT<T>};
            SAMEBITS(sb_device_sum_axes(&total, firsts[index], seconds[index], NULL));
        }
    });
    require_same(together, apart);
    printf("five totals %-6s  in turn %.2f ms  together %.2f\n", TYPE_NAME<T>, in_turn, once);
}

// All but a part in 2^10.
template <typename T> static __global__ void undo_first_half(T *x, size_t count)
{
    EACH(i, count / 2)
    x[count - 1 - i] = -x[i] * (T)(1 - 0x1p-10);
}

// Each way's errors in ten runs, in units in the last place of the exact total.
template <typename T> static void accuracy()
{
    on_device<T> x(1UL << (size_bits - 4)), out(1);
    on_device<char> scratch(16 << 20);
    for (bool cancels : {false, true}) {
        fill(x, NARROW, 1);
        if (cancels)
            undo_first_half<<<BLOCKS, THREADS>>>(x.data, x.count);
        sb_array total = {out.data, ELEMENT<T>}, all = sb_vector(x.data, ELEMENT<T>, x.count);
        SAMEBITS(sb_device_sum_axes(&total, &all, NULL, NULL));
        check<sb_accumulator, T>(out, x.data, NULL, NULL, 1, x.count);
        T exact = out.fetch()[0];
        auto report = [&](const char *way, auto work) {
            std::vector<T> results;
            double worst = 0, unit = std::nextafter(std::abs(exact), (T)INFINITY) - std::abs(exact);
            for (int run = 0; run < 10; run++) {
                out.clear();
                work();
                results.push_back(out.fetch()[0]);
                worst = std::max(worst, std::abs((double)results.back() - exact) / unit);
            }
            std::sort(results.begin(), results.end());
            printf("accuracy %-6s %-10s %-10s %7.3f ms  %2zu results  worst error %.0f ulps\n", TYPE_NAME<T>,
                   cancels ? "cancelling" : "random", way, milliseconds(work, 3),
                   std::unique(results.begin(), results.end()) - results.begin(), worst);
        };
        report("atomicAdd", [&] { atomic_scatter<T><<<BLOCKS, THREADS>>>(out.data, NULL, x.data, x.count); });
        report("CUB", [&] { plain_sum(out.data, x, scratch); });
        report("gpu_to_gpu", [&] { repeatable_sum(out.data, x, scratch); });
        report("samebits", [&] { SAMEBITS(sb_device_sum_axes(&total, &all, NULL, NULL)); });
    }
}

template <typename T> static void small()
{
    on_device<char> scratch(16 << 20);
    for (int bits : {10, 16, 20}) {
        on_device<T> x(1UL << bits), out(1);
        fill(x, NARROW, 1);
        printf("sum of 2^%d %-6s  CUB %4.1f us  samebits %4.1f\n", bits, TYPE_NAME<T>,
               1e3 * milliseconds([&] { plain_sum(out.data, x, scratch); }), 1e3 * time_whole(x));
    }
}

#define BOTH(name)                                                                                                     \
    {                                                                                                                  \
#name, [] { name<float>(), name<double>(); }                                                                   \
    }

int main(int count, char **words)
{
    return run_sections(
        count, words, {BOTH(sum), BOTH(dot), BOTH(scatter), BOTH(shapes), BOTH(several), BOTH(accuracy), BOTH(small)});
}

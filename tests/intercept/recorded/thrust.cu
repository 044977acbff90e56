#include "show.h"

#include <cub/device/device_histogram.cuh>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <vector>

enum { N = 30000, BINS = 16 };

static unsigned digest(const thrust::device_vector<int> &values)
{
    std::vector<int> host(values.size());
    thrust::copy(values.begin(), values.end(), host.begin());
    return digest(host.data(), (int)host.size());
}

int main()
{
    std::vector<int> host(N);
    std::vector<float> reals(N);
    for (unsigned i = 0; i < N; i++) {
        host[i] = i * 2654435761U >> 20;
        reals[i] = 1.0f / (host[i] + 1);
    }
    thrust::device_vector<float> terms(reals.begin(), reals.end());
    printf("sum %a\n", thrust::reduce(terms.begin(), terms.end()));

    thrust::device_vector<int> values(host.begin(), host.end()), bins(BINS);
    size_t size = 0;
    int *in = values.data().get(), *out = bins.data().get();
    MUST(cub::DeviceHistogram::HistogramEven(nullptr, size, in, out, BINS + 1, 0, 4096, (int)N));
    thrust::device_vector<char> room(size);
    MUST(cub::DeviceHistogram::HistogramEven(room.data().get(), size, in, out, BINS + 1, 0, 4096, (int)N));
    VALUE(digest(bins));
    thrust::sort(values.begin(), values.end());
    VALUE(digest(values));
    thrust::inclusive_scan(values.begin(), values.end(), values.begin());
    VALUE(digest(values));
}

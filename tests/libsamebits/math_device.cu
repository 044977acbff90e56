// Runs every math function in a kernel, on the special arguments, the hard cases in a file, and COUNT seeded ones. It
// reports each result that differs from the host's, and prints a digest of the kernel's results for each function.
//
//   math_device HARD_CASES COUNT
#include "math_samples.h"

#include <vector>

__global__ void evaluate_all(const sample *samples, sb_uint64 *results, size_t count)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        results[i] = evaluate(samples[i]);
}

static std::vector<sb_uint64> evaluate_on_device(const std::vector<sample> &samples)
{
    size_t count = samples.size();
    std::vector<sb_uint64> results(count);
    sample *in;
    sb_uint64 *out;
    cudaMalloc(&in, count * sizeof *in);
    cudaMalloc(&out, count * sizeof *out);
    cudaMemcpy(in, samples.data(), count * sizeof *in, cudaMemcpyHostToDevice);
    evaluate_all<<<(count + 127) / 128, 128>>>(in, out, count);
    cudaMemcpy(results.data(), out, count * sizeof *out, cudaMemcpyDeviceToHost);
    cudaFree(in);
    cudaFree(out);
    if (cudaError_t error = cudaGetLastError()) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(2);
    }
    return results;
}

int main(int count, char **words)
{
    FILE *file = count == 3 ? fopen(words[1], "r") : NULL;
    if (!file) {
        fputs("usage: math_device HARD_CASES COUNT\n", stderr);
        return 2;
    }
    std::vector<sample> lists[2 * FUNCTION_COUNT];
    for (sample s; read_sample(file, &s);)
        lists[2 * s.function + s.single].push_back(s);
    long differing = 0;
    for (int which = 0; which < 2 * FUNCTION_COUNT; which++) {
        int function = which / 2, single = which % 2;
        std::vector<sample> samples = std::move(lists[which]);
        for (int i = 0; i < special_samples(function); i++)
            samples.push_back(special_sample(function, single, i));
        sb_uint64 seed = which, digest = 0;
        for (long left = atol(words[2]); left > 0; left--)
            samples.push_back(random_sample(function, single, &seed));
        std::vector<sb_uint64> results = evaluate_on_device(samples);
        for (size_t i = 0; i < samples.size(); i++) {
            digest ^= results[i];
            digest = random_bits(&digest);
            if (results[i] != evaluate(samples[i]) && differing++ < 20) {
                print_sample(stderr, samples[i]);
                fprintf(stderr, " gives %llx in a kernel, and %llx on the host\n", results[i], evaluate(samples[i]));
            }
        }
        printf("%s%s %016llx\n", function_names[function], single ? "f" : "", digest);
    }
    return differing != 0;
}

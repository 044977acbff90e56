"""Replays run on several threads where their observers can fork. The report and the capture do not show it."""

PROGRAM = """
#include <cstdio>
enum { N = 1 << 14 };
__global__ void shade(const float *x, float *wave, float *level, float *ratio, float *total) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float v = x[i - i % 2];
    wave[i] = tanf(v);
    level[i] = floorf(v * 10.0f - (i - i % 2));
    ratio[i] = 1 / (v - x[N - 1000]);
    if (total)
        atomicAdd(total, v * v);
}
int main(int argc, char **) {
    static float host[4 * N + 1];
    float *d;
    for (int i = 0; i < N; i++)
        host[i] = i / 10.0f;
    cudaMalloc(&d, sizeof host);
    cudaMemcpy(d, host, sizeof host, cudaMemcpyHostToDevice);
    shade<<<N / 32, 32>>>(d, d + N, d + 2 * N, d + 3 * N, argc > 1 ? d + 4 * N : nullptr);
    cudaMemcpy(host, d, sizeof host, cudaMemcpyDeviceToHost);
    printf("%a\\n", host[4 * N]);
}
"""


def test_the_report_and_the_capture_are_the_same_on_one_thread_and_on_three(samebits):
    program = samebits.write("shade.cu", PROGRAM)
    for arguments, cause in (([], "discontinuity"), (["with atomics"], "order")):
        seen = []
        for threads in (1, 3):
            result = samebits("why", "--threads", threads, "--capture", "saved", program, *arguments)
            capture = samebits.folder / "saved"
            seen.append((result.stdout, result.report, capture.read_bytes()))
            capture.unlink()
        assert {cause, "math-function"} <= set(result.causes)
        assert result.report["non_finite"]
        assert seen[0] == seen[1]

// A damped string. usage: string.cu STEPS right|slip|alone, where `alone` leaves out the CPU code and the comparison.
// It prints the CPU code's seconds last.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

const int N = 1 << 16;

__global__ void advance(const double *now, double *before, double stiffness, double damping)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < N - 1)
        before[i] = now[i] + damping * (now[i] - before[i]) + stiffness * (now[i - 1] + now[i + 1] - 2 * now[i]);
}

int main(int, char **arguments)
{
    int steps = std::stoi(arguments[1]);
    std::string mode = arguments[2];
    std::vector<double> now(N), gpu(N);
    for (int i = 0; i < N; i++)
        now[i] = std::sin(0.37 * i) + std::cos(0.011 * i);
    std::vector<double> before = now;
    double *device[2];
    for (double *&each : device) {
        cudaMalloc(&each, N * sizeof(double));
        cudaMemcpy(each, now.data(), N * sizeof(double), cudaMemcpyHostToDevice);
    }
    for (int step = 0; step < steps; step++)
        advance<<<N / 256, 256>>>(device[step % 2], device[1 - step % 2], mode == "slip" ? 0.31 : 0.3, 0.99);
    cudaMemcpy(gpu.data(), device[steps % 2], N * sizeof(double), cudaMemcpyDeviceToHost);
    if (mode == "alone")
        return 0;

    auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < steps; step++) {
        for (int i = 1; i < N - 1; i++)
            before[i] = now[i] + 0.99 * (now[i] - before[i]) + 0.3 * (now[i - 1] + now[i + 1] - 2 * now[i]);
        now.swap(before);
    }
    std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    double gap = 0;
    for (int i = 0; i < N; i++)
        gap = std::fmax(gap, std::fabs(gpu[i] - now[i]));
    printf("%g %g\n", gap, seconds.count());
}

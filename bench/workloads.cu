// Five kernels, each beside the serial loop that a C programmer would write for the same result.
//
// usage: workloads NAME SCALE [kernel-only]
// Prints the seconds that the loop and the kernel take, each the best of three, and fails if their results differ.
// The work is proportional to SCALE.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

static bool with_loop = true;

template <typename Work> static double best_seconds(Work work)
{
    double best = INFINITY;
    for (int turn = 0; turn < 3; turn++) {
        auto start = std::chrono::steady_clock::now();
        work();
        best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return best;
}

template <typename T> static std::vector<T> pattern(size_t count)
{
    std::vector<T> values(count);
    for (size_t i = 0; i < count; i++)
        values[i] = 1 + T(i * 7 % 13) / 8;
    return values;
}

template <typename T> static T *upload(const std::vector<T> &values)
{
    T *device = nullptr;
    cudaMalloc(&device, values.size() * sizeof(T));
    cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}

// `tolerance` is relative to the whole result, since fusing may move a ray to the next pixel or an orbit past its
// limit.
template <typename T, typename Loop, typename Launch>
static int race(std::vector<T> &expected, const T *device, double tolerance, Loop loop, Launch launch)
{
    double loop_seconds = with_loop ? best_seconds(loop) : 0;
    double kernel_seconds = best_seconds([&] {
        launch();
        cudaDeviceSynchronize();
    });
    std::vector<T> found(expected.size());
    bool failed = cudaMemcpy(found.data(), device, found.size() * sizeof(T), cudaMemcpyDeviceToHost) != cudaSuccess;
    double gap = 0, total = 0;
    for (size_t i = 0; i < found.size(); i++) {
        gap += std::fabs(double(found[i]) - double(expected[i]));
        total += std::fabs(double(expected[i]));
    }
    printf("%.6f %.6f\n", loop_seconds, kernel_seconds);
    return failed || (with_loop && !(gap <= tolerance * total));
}

constexpr double PITCH = 0.1;

__global__ void smear(const double *sinogram, double *image, int views, int side)
{
    int view = blockIdx.x * blockDim.x + threadIdx.x, ray = blockIdx.y * blockDim.y + threadIdx.y;
    if (view >= views || ray >= side)
        return;
    double edge = side * PITCH / 2, angle = (view + 0.5) * M_PI / views, c = cos(angle), s = sin(angle);
    double across = ray * PITCH - edge;
    for (int step = 0; step < side; step++) {
        double along = step * PITCH - edge;
        int col = (int)floor((across * c - along * s + edge) / PITCH);
        int row = (int)ceil((across * s + along * c + edge) / PITCH);
        if (min(row, col) >= 0 && max(row, col) < side)
            atomicAdd(&image[row * side + col], sinogram[view * side + ray] * (PITCH * PITCH));
    }
}

__attribute__((noinline)) static void smear_serially(const double *sinogram, double *image, int views, int side)
{
    double edge = side * PITCH / 2;
    for (int view = 0; view < views; view++) {
        double angle = (view + 0.5) * M_PI / views, c = cos(angle), s = sin(angle);
        for (int ray = 0; ray < side; ray++) {
            double across = ray * PITCH - edge;
            for (int step = 0; step < side; step++) {
                double along = step * PITCH - edge;
                int col = (int)floor((across * c - along * s + edge) / PITCH);
                int row = (int)ceil((across * s + along * c + edge) / PITCH);
                if (std::min(row, col) >= 0 && std::max(row, col) < side)
                    image[row * side + col] += sinogram[view * side + ray] * (PITCH * PITCH);
            }
        }
    }
}

static int back_projection(int scale)
{
    int side = 512, views = 48 * scale;
    std::vector<double> sinogram = pattern<double>(views * side), image(side * side);
    double *on_device = upload(sinogram), *result = upload(image);
    return race(
        image, result, 1e-2, [&] { smear_serially(sinogram.data(), image.data(), views, side); },
        [&] { smear<<<dim3(views / 16, side / 16), dim3(16, 16)>>>(on_device, result, views, side); });
}

constexpr int TILE = 16;

__global__ void multiply(const float *a, const float *b, float *c, int n)
{
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, col = blockIdx.x * TILE + x;
    float sum = 0;
    for (int first = 0; first < n; first += TILE) {
        a_tile[y][x] = a[row * n + first + x];
        b_tile[y][x] = b[(first + y) * n + col];
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    c[row * n + col] = sum;
}

__attribute__((noinline)) static void multiply_serially(const float *a, const float *b, float *c, int rows, int n)
{
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < n; col++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[row * n + k] * b[k * n + col];
            c[row * n + col] = sum;
        }
}

// The side is no power of two, which would slow the serial loop with cache conflicts.
static int matrix_product(int scale)
{
    int n = 400, rows = 400 * scale;
    std::vector<float> a = pattern<float>(rows * n), b = pattern<float>(n * n), c(rows * n);
    float *left = upload(a), *right = upload(b), *result = upload(c);
    return race(
        c, result, 1e-6, [&] { multiply_serially(a.data(), b.data(), c.data(), rows, n); },
        [&] { multiply<<<dim3(n / TILE, rows / TILE), dim3(TILE, TILE)>>>(left, right, result, n); });
}

__global__ void relax(const float *in, float *out, int height, int width)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, at = y * width + x;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
        out[at] = 0.2f * (in[at] + in[at - 1] + in[at + 1] + in[at - width] + in[at + width]);
}

__attribute__((noinline)) static void relax_serially(const float *in, float *out, int height, int width)
{
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            int at = y * width + x;
            out[at] = 0.2f * (in[at] + in[at - 1] + in[at + 1] + in[at - width] + in[at + width]);
        }
}

static int stencil(int scale)
{
    int width = 4000, height = 2000 * scale;
    std::vector<float> in = pattern<float>((size_t)width * height), out(in.size());
    float *from = upload(in), *result = upload(out);
    return race(
        out, result, 0, [&] { relax_serially(in.data(), out.data(), height, width); },
        [&] { relax<<<dim3(width / 32, height / 8), dim3(32, 8)>>>(from, result, height, width); });
}

constexpr int BLOCK = 256;

__global__ void add_up(const float *in, float *sums)
{
    __shared__ float part[BLOCK];
    int t = threadIdx.x;
    part[t] = in[blockIdx.x * BLOCK + t];
    __syncthreads();
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        if (t < half)
            part[t] += part[t + half];
        __syncthreads();
    }
    if (t == 0)
        sums[blockIdx.x] = part[0];
}

__attribute__((noinline)) static void add_up_serially(const float *in, float *sums, int blocks)
{
    for (int block = 0; block < blocks; block++) {
        float sum = 0;
        for (int t = 0; t < BLOCK; t++)
            sum += in[block * BLOCK + t];
        sums[block] = sum;
    }
}

static int reduction(int scale)
{
    int blocks = 16384 * scale;
    std::vector<float> in = pattern<float>((size_t)blocks * BLOCK), sums(blocks);
    float *from = upload(in), *result = upload(sums);
    return race(
        sums, result, 0, [&] { add_up_serially(in.data(), sums.data(), blocks); },
        [&] { add_up<<<blocks, BLOCK>>>(from, result); });
}

__host__ __device__ static inline int escape_time(int at, int height, int width)
{
    float p = -2 + 2.5f * (at % width) / width, q = -1.25f + 2.5f * (at / width) / height, u = 0, v = 0;
    int steps = 0;
    for (; steps < 256 && u * u + v * v <= 4; steps++) {
        float next = u * u - v * v + p;
        v = 2 * u * v + q;
        u = next;
    }
    return steps;
}

__global__ void orbit(int *steps, int height, int width)
{
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < height * width)
        steps[at] = escape_time(at, height, width);
}

__attribute__((noinline)) static void orbit_serially(int *steps, int height, int width)
{
    for (int at = 0; at < height * width; at++)
        steps[at] = escape_time(at, height, width);
}

static int divergent_loop(int scale)
{
    int width = 512, height = 512 * scale;
    std::vector<int> steps(width * height);
    int *result = upload(steps);
    return race(
        steps, result, 1e-2, [&] { orbit_serially(steps.data(), height, width); },
        [&] { orbit<<<width * height / 128, 128>>>(result, height, width); });
}

__global__ void fill(float *values)
{
    values[(size_t)blockIdx.x * blockDim.x + threadIdx.x] = threadIdx.x;
}

// Touches SCALE times 64 MiB of device memory and keeps nothing on the host, for measuring the process's size.
static int footprint(int scale)
{
    size_t count = (size_t)scale << 24;
    float *values = nullptr;
    cudaMalloc(&values, count * sizeof(float));
    fill<<<count / BLOCK, BLOCK>>>(values);
    return cudaDeviceSynchronize() != cudaSuccess;
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        int (*run)(int scale);
    } workloads[] = {{"back-projection", back_projection},
                     {"matrix-product", matrix_product},
                     {"stencil", stencil},
                     {"reduction", reduction},
                     {"divergent-loop", divergent_loop},
                     {"footprint", footprint}};
    with_loop = argc < 4;
    for (const auto &workload : workloads)
        if (argc > 2 && strcmp(argv[1], workload.name) == 0)
            return workload.run(atoi(argv[2]));
    fprintf(stderr, "usage: workloads NAME SCALE [kernel-only]\n");
    return 2;
}

// A breaking dam in a ring channel, by Rusanov's scheme, against C loops, in float32 and managed memory.
// Rounding moves no printed number by more than 1e-5.
#include <math.h>
#include <stdio.h>

#define CELLS 200
#define STEPS 8
#define GRAVITY 9.81f

static void step_on_cpu(float *depth, float *flow, float ratio)
{
    float mass[CELLS], push[CELLS];
    for (int left = 0; left < CELLS; left++) {
        int right = (left + 1) % CELLS;
        float ul = flow[left] / depth[left], ur = flow[right] / depth[right];
        float speed = fmaxf(fabsf(ul) + sqrtf(GRAVITY * depth[left]), fabsf(ur) + sqrtf(GRAVITY * depth[right]));
        float pl = flow[left] * ul + 0.5f * GRAVITY * depth[left] * depth[left];
        float pr = flow[right] * ur + 0.5f * GRAVITY * depth[right] * depth[right];
        mass[left] = 0.5f * (flow[left] + flow[right] - speed * (depth[right] - depth[left]));
        push[left] = 0.5f * (pl + pr - speed * (flow[right] - flow[left]));
    }
    for (int i = 0; i < CELLS; i++) {
        int before = i ? i - 1 : CELLS - 1;
        depth[i] -= ratio * (mass[i] - mass[before]);
        flow[i] -= ratio * (push[i] - push[before]);
        flow[i] /= 1.0f + 0.03f * fabsf(flow[i]) / depth[i];
    }
}

// GPU kernels
__device__ float momentum_flux(float h, float q)
{
    return q * (q / h) + 0.5f * GRAVITY * h * h;
}

__global__ void fluxes(const float *depth, const float *flow, float *mass, float *push)
{
    int left = blockIdx.x * blockDim.x + threadIdx.x;
    if (left >= CELLS)
        return;
    int right = (left + 1) % CELLS;
    float wave_left = fabsf(flow[left] / depth[left]) + sqrtf(GRAVITY * depth[left]);
    float wave_right = fabsf(flow[right] / depth[right]) + sqrtf(GRAVITY * depth[right]);
    float speed = fmaxf(wave_left, wave_right);
    float both = momentum_flux(depth[left], flow[left]) + momentum_flux(depth[right], flow[right]);
    mass[left] = 0.5f * (flow[left] + flow[right] - speed * (depth[right] - depth[left]));
    push[left] = 0.5f * (both - speed * (flow[right] - flow[left]));
}

__global__ void update(const float *mass, const float *push, float *depth, float *flow, float ratio)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < CELLS) {
        int before = i == 0 ? CELLS - 1 : i - 1;
        depth[i] -= ratio * (mass[i] - mass[before]);
        flow[i] -= ratio * (push[i] - push[before]);
    }
}

__global__ void rub(const float *depth, float *flow)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < CELLS) {
        float drag = 0.03f * fabsf(flow[i]) / depth[i];
        flow[i] /= 1.0f + drag;
    }
}

// GPU host code
static void on_gpu(float *depth, float *flow)
{
    float *mass, *push;
    cudaMalloc(&mass, CELLS * sizeof(float));
    cudaMalloc(&push, CELLS * sizeof(float));
    int blocks = (CELLS + 63) / 64;
    for (int step = 0; step < STEPS; step++) {
        fluxes<<<blocks, 64>>>(depth, flow, mass, push);
        update<<<blocks, 64>>>(mass, push, depth, flow, 0.08f);
        rub<<<blocks, 64>>>(depth, flow);
    }
    cudaDeviceSynchronize();
}
// End of the GPU side

static double relative_error(const float *got, const float *wanted)
{
    double error = 0, norm = 0;
    for (int i = 0; i < CELLS; i++) {
        error += (got[i] - wanted[i]) * (got[i] - wanted[i]);
        norm += wanted[i] * wanted[i];
    }
    return sqrt(error / norm);
}

int main()
{
    float cpu_depth[CELLS], cpu_flow[CELLS], *depth, *flow;
    cudaMallocManaged(&depth, sizeof cpu_depth);
    cudaMallocManaged(&flow, sizeof cpu_flow);
    for (int i = 0; i < CELLS; i++) {
        depth[i] = cpu_depth[i] = (i < 70 ? 2.0f : 1.0f) + 0.2f * sinf(0.31f * i);
        flow[i] = cpu_flow[i] = 0.5f * cosf(0.17f * i);
    }
    for (int step = 0; step < STEPS; step++)
        step_on_cpu(cpu_depth, cpu_flow, 0.08f);
    on_gpu(depth, flow);
    double error = relative_error(depth, cpu_depth) + relative_error(flow, cpu_flow);
    printf("relative error %.2e: %s\n", error, error < 5e-6 ? "passed" : "FAILED");
    return error < 5e-6 ? 0 : 1;
}

// Blurs an image, finds its edges and counts their strengths, against C loops. Nearly all of it is integer work.
// Rounding moves no printed number by more than 0.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { W = 37, H = 22, BINS = 16 };
static unsigned char photo[H][W], cpu_soft[H][W], cpu_edge[H][W], gpu_edge[H][W];
static int cpu_counts[BINS], gpu_counts[BINS];

static int clamp(int value, int most)
{
    return value < 0 ? 0 : value > most ? most : value;
}

static void on_cpu(void)
{
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++) {
            int sum = 0;
            for (int j = -1; j <= 1; j++)
                for (int i = -1; i <= 1; i++)
                    sum += (2 - abs(i)) * (2 - abs(j)) * photo[clamp(y + j, H - 1)][clamp(x + i, W - 1)];
            cpu_soft[y][x] = (sum + 8) >> 4;
        }
    for (int y = 1; y < H - 1; y++)
        for (int x = 1; x < W - 1; x++) {
            int across = cpu_soft[y][x + 1] - cpu_soft[y][x - 1], down = cpu_soft[y + 1][x] - cpu_soft[y - 1][x];
            float length = sqrtf((float)(across * across + down * down));
            cpu_edge[y][x] = clamp((int)(length * 4.0f + 0.5f), 255);
        }
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++)
            if (cpu_edge[y][x] > 20)
                cpu_counts[cpu_edge[y][x] / 16]++;
}

// GPU kernels
__global__ void blur(const unsigned char *image, unsigned char *soft)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= W || y >= H)
        return;
    int sum = 0;
    for (int j = -1; j <= 1; j++) {
        int row = min(max(y + j, 0), H - 1);
        for (int i = -1; i <= 1; i++) {
            int column = min(max(x + i, 0), W - 1);
            sum += (2 - abs(i)) * (2 - abs(j)) * image[row * W + column];
        }
    }
    soft[y * W + x] = (sum + 8) >> 4;
}

__global__ void gradient(const unsigned char *soft, unsigned char *edge)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x > 0 && y > 0 && x < W - 1 && y < H - 1) {
        int across = soft[y * W + x + 1] - soft[y * W + x - 1];
        int down = soft[(y + 1) * W + x] - soft[(y - 1) * W + x];
        float length = sqrtf((float)(across * across + down * down));
        edge[y * W + x] = min((int)(length * 4.0f + 0.5f), 255);
    }
}

__global__ void count(const unsigned char *edge, int *counts)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < W * H; i += gridDim.x * blockDim.x) {
        int strength = edge[i];
        if (strength > 20)
            atomicAdd(&counts[strength / 16], 1);
    }
}

// GPU host code
static void on_gpu(void)
{
    unsigned char *image, *soft, *edge;
    int *counts;
    cudaMalloc(&image, W * H);
    cudaMalloc(&soft, W * H);
    cudaMalloc(&edge, W * H);
    cudaMalloc(&counts, BINS * sizeof(int));
    cudaMemcpy(image, photo, W * H, cudaMemcpyHostToDevice);
    cudaMemset(edge, 0, W * H);
    cudaMemset(counts, 0, BINS * sizeof(int));
    dim3 block(16, 8), grid((W + 15) / 16, (H + 7) / 8);
    blur<<<grid, block>>>(image, soft);
    gradient<<<grid, block>>>(soft, edge);
    count<<<2, 96>>>(edge, counts);
    cudaMemcpy(gpu_edge, edge, W * H, cudaMemcpyDeviceToHost);
    cudaMemcpy(gpu_counts, counts, BINS * sizeof(int), cudaMemcpyDeviceToHost);
}
// End of the GPU side

int main()
{
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++)
            photo[y][x] = ((x - 17) * (x - 17) + (y - 9) * (y - 9) < 60 ? 150 : 30) + x + rand() % 60;
    on_cpu();
    on_gpu();
    int wrong = 0;
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++)
            wrong += cpu_edge[y][x] != gpu_edge[y][x];
    printf("%d pixels differ; the counts %s\n", wrong,
           memcmp(cpu_counts, gpu_counts, sizeof cpu_counts) ? "differ" : "match");
}

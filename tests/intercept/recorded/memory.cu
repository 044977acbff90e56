#include "show.h"

#include <initializer_list>

enum { N = 240 };

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int total = 5;
__managed__ int seen = 7;

__global__ void weigh(int *values)
{
    values[threadIdx.x] = values[threadIdx.x] * weights[threadIdx.x % 4] + 1;
    atomicAdd(&total, values[threadIdx.x]);
    atomicAdd(&seen, 1);
}

static void count_up(int *values)
{
    for (int i = 0; i < N; i++)
        values[i] = i;
}

static void kinds_of_memory()
{
    static int registered[N], plain[N];
    int *managed, *pinned, *device, *mapped;
    MUST(cudaMallocManaged(&managed, sizeof plain));
    MUST(cudaHostAlloc(&pinned, sizeof plain, cudaHostAllocMapped));
    MUST(cudaHostRegister(registered, sizeof plain, cudaHostRegisterMapped));
    MUST(cudaMalloc(&device, sizeof plain));
    MUST(cudaMemPrefetchAsync(managed, sizeof plain, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0));
    MUST(cudaDeviceSynchronize());
    for (int *values : {managed, pinned, registered}) {
        count_up(values);
        mapped = values;
        if (values != managed)
            MUST(cudaHostGetDevicePointer(&mapped, values, 0));
        weigh<<<1, N>>>(mapped);
        MUST(cudaMemcpy(device, values, sizeof plain, cudaMemcpyDefault));
        weigh<<<1, N>>>(device);
        MUST(cudaMemcpy(plain, device, sizeof plain, cudaMemcpyDefault));
        printf("%u then %u\n", digest(values, N), digest(plain, N));
    }
    for (int *values : {managed, pinned, registered, device, (int *)malloc(8)}) {
        cudaPointerAttributes facts;
        MUST(cudaPointerGetAttributes(&facts, values + 1));
        printf("type %d, device %d, on the host %d\n", facts.type, facts.device, facts.hostPointer == values + 1);
    }
}

static void symbols()
{
    int value = 9, *address, *device;
    size_t size;
    MUST(cudaMemcpyToSymbol(weights, &value, sizeof value, 2 * sizeof value));
    MUST(cudaMallocAsync(&device, N * sizeof value, 0));
    MUST(cudaMemsetAsync(device, 1, N * sizeof value));
    seen += 100;
    weigh<<<1, N>>>(device);
    MUST(cudaFreeAsync(device, 0));
    MUST(cudaMemcpyFromSymbol(&value, total, sizeof value));
    VALUE(value);
    VALUE(seen);
    MUST(cudaGetSymbolSize(&size, weights));
    VALUE(size);
    MUST(cudaGetSymbolAddress((void **)&address, weights));
    MUST(cudaMemcpy(&value, address + 2, sizeof value, cudaMemcpyDeviceToHost));
    VALUE(value);
}

static void planes_and_volumes()
{
    int host[N], back[N] = {0}, *plane;
    size_t pitch;
    count_up(host);
    MUST(cudaMallocPitch(&plane, &pitch, 40, 24));
    VALUE(pitch);
    MUST(cudaMemcpy2D(plane, pitch, host, 40, 40, 24, cudaMemcpyHostToDevice));
    MUST(cudaMemset2D(plane + 2, pitch, 3, 9, 5));
    MUST(cudaMemcpy2D(back, 48, plane + 1, pitch, 28, 20, cudaMemcpyDeviceToHost));
    VALUE(digest(back, N));

    cudaPitchedPtr volume;
    MUST(cudaMalloc3D(&volume, cudaExtent{40, 6, 4}));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = {host, 40, 40, 6};
    copy.dstPtr = volume;
    copy.extent = {40, 6, 4};
    copy.kind = cudaMemcpyHostToDevice;
    MUST(cudaMemcpy3D(&copy));
    MUST(cudaMemset3D(volume, 2, cudaExtent{13, 3, 2}));
    copy = {nullptr, {8, 1, 1}, volume, nullptr, {4, 2, 0}, {back, 32, 32, 7}, {24, 4, 3}, cudaMemcpyDeviceToHost};
    MUST(cudaMemcpy3DAsync(&copy));
    MUST(cudaStreamSynchronize(0));
    VALUE(digest(back, N));
}

static void pools()
{
    cudaMemPoolProps wanted = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice, 0}};
    cudaMemPool_t pool;
    void *first, *second;
    unsigned long long used, most;
    MUST(cudaMemPoolCreate(&pool, &wanted));
    MUST(cudaMallocFromPoolAsync(&first, 4096, pool, 0));
    MUST(cudaMallocFromPoolAsync(&second, 8192, pool, 0));
    MUST(cudaFreeAsync(first, 0));
    MUST(cudaDeviceSynchronize());
    MUST(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    MUST(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &most));
    VALUE(used);
    VALUE(most);
    MUST(cudaFree(second));
    MUST(cudaMemPoolDestroy(pool));
}

int main()
{
    kinds_of_memory();
    symbols();
    planes_and_volumes();
    pools();

    int value;
    MUST(cudaDeviceReset());
    MUST(cudaMemcpyFromSymbol(&value, total, sizeof value));
    VALUE(value);
}

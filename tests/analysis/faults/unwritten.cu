#include "support.cuh"

#include <cooperative_groups.h>

struct Padded {
    char tag;
    long long value;
};

__device__ int module_total;

__global__ void adds_into_fresh(int *out)
{
    out[INDEX] += 1; // adds_into_fresh: uninitialized | allocated at | cudaMemset
}

__global__ void adds_atomically_into_fresh(int *total)
{
    atomicAdd(total, 1); // adds_atomically_into_fresh: uninitialized
}

__global__ void is_never_fetched(int *out)
{
    out[INDEX] += 1; // is_never_fetched: uninitialized
}

__global__ void branches_on_fresh(const int *flags, int *out)
{
    if (flags[INDEX]) // branches_on_fresh: uninitialized | decides a branch
        atomicAdd(out, 1);
}

__global__ void indexes_by_fresh(const int *indices, const int *in, int *out)
{
    int at = indices[INDEX]; // indexes_by_fresh: uninitialized | becomes an address
    out[INDEX] = in[at - 1];
}

__global__ void copies_fresh(const int *in, int *out)
{
    out[INDEX] = in[INDEX]; // copies_fresh: uninitialized
}

__global__ void doubles_what_was_copied(const int *in, int *out)
{
    out[INDEX] = 2 * in[INDEX];
}

__global__ void reads_past_short_upload(const int *in, int *out)
{
    out[INDEX] = 2 * in[INDEX]; // reads_past_short_upload: uninitialized | thread 16
}

__global__ void sums_unpadded_shared(const int *in, int *out, int n)
{
    __shared__ int part[64];
    int t = threadIdx.x;
    if (t < n)
        part[t] = in[t];
    __syncthreads();
    for (int half = 32; half; half /= 2) {
        if (t < half)
            part[t] += part[t + half]; // sums_unpadded_shared: uninitialized | part[40] | Shared memory
        __syncthreads();
    }
    if (t == 0)
        *out = part[0];
}

__global__ void leaves_tile_to_exited_threads(const int *in, int *out, int n)
{
    __shared__ int tile[64];
    if (threadIdx.x >= n)
        return;
    tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    // leaves_tile_to_exited_threads: uninitialized | exit before the barrier
    out[threadIdx.x] = tile[threadIdx.x + 1] + 1;
}

__global__ void tallies_in_local(const int *in, int *out, int n)
{
    int tally[8];
    for (int k = 0; k < n; k++)
        tally[in[k] % 8]++; // tallies_in_local: uninitialized | Local memory
    out[INDEX] = tally[in[INDEX] % 4 + 1];
}

__global__ void forgets_to_start_sum(const int *in, int *out, int n)
{
    int sum;
    for (int k = 0; k < n; k++)
        sum += in[k]; // forgets_to_start_sum: uninitialized | a variable
    out[INDEX] = sum;
}

__global__ void sets_variable_where_needed(const int *in, int *out, int n)
{
    int value;
    if (INDEX < n)
        value = in[INDEX];
    __syncthreads();
    if (in[INDEX] <= n)
        out[INDEX] = 3 * value;
}

__global__ void shuffles_fresh(const int *in, int *out)
{
    int value = in[threadIdx.x]; // shuffles_fresh: uninitialized | thread 16
    value += __shfl_down_sync(FULL, value, 16);
    if (threadIdx.x == 0)
        *out = value;
}

__global__ void selects_fresh_away(const int *in, int *out, int n)
{
    int value = *(const volatile int *)&in[INDEX];
    out[INDEX] = INDEX < n ? value + 1 : 0;
}

__global__ void masks_fresh_away(const int *words, int *out)
{
    out[INDEX] = (words[INDEX] & out[INDEX]) + 1;
}

__global__ void computes_unfetched_padding(const int *in, int *out)
{
    out[INDEX] = 3 * in[INDEX];
}

__global__ void fills_structs(Padded *out)
{
    out[INDEX].tag = 1;
    out[INDEX].value = INDEX;
}

__global__ void copies_structs(const int4 *in, int4 *out)
{
    out[INDEX] = in[INDEX];
}

__global__ void fills_pitched_rows(char *rows, size_t pitch)
{
    ((int *)(rows + blockIdx.x * pitch))[threadIdx.x] = 1;
}

__global__ void compacts(const int *in, int *out, int *count)
{
    if (in[INDEX] % 3 == 0)
        out[atomicAdd(count, 1)] = in[INDEX];
}

__global__ void forgets_tail(int *out)
{
    out[INDEX] = 1;
}

__global__ void forgets_ends(int *out, int n)
{
    if (INDEX > 0 && INDEX < n - 1)
        out[INDEX] = 1;
}

__global__ void forgets_last_column(int *out)
{
    out[blockIdx.x * 32 + threadIdx.x] = 1;
}

__global__ void fills_every_other(int *out)
{
    out[2 * INDEX] = 1;
}

__global__ void fills_three_of_four(int *out)
{
    out[INDEX / 3 * 4 + INDEX % 3] = 1;
}

__global__ void forgets_one_of_few(int *out)
{
    out[INDEX] = 1;
}

__global__ void fills_roomy_buffer(int *out, int n)
{
    if (INDEX < n)
        out[INDEX] = 1;
}

__global__ void is_told_one_too_few(int *out, int n)
{
    if (INDEX < n)
        out[INDEX] = 1;
}

__global__ void is_told_one_row(int *out, int n)
{
    if (INDEX < n)
        out[INDEX] = 1;
}

__noinline__ __device__ int sum_without_start(const int *in, int n)
{
    int sum;
    for (int k = 0; k < n; k++)
        sum += in[k]; // calls_unstarted_sum: uninitialized | a variable
    return sum;
}

__global__ void calls_unstarted_sum(const int *in, int *out, int n)
{
    out[INDEX] = sum_without_start(in, n);
}

__noinline__ __device__ int pick_from_first(const int *in, int n, int which)
{
    int own[8];
    for (int k = 0; k < n; k++)
        own[k] = in[k];
    return own[which]; // finds_earlier_calls_values: uninitialized | Local memory
}

__global__ void finds_earlier_calls_values(const int *in, int *out, int n)
{
    int first = pick_from_first(in, n, threadIdx.x);
    out[INDEX] = first + pick_from_first(in, n / 2, threadIdx.x);
}

__global__ void fills_array_in_each_call(const int *in, int *out, int n)
{
    int first = pick_from_first(in, n, threadIdx.x);
    out[INDEX] = first + pick_from_first(in, n / 2, threadIdx.x / 2);
}

__global__ void prints_fresh(const int *in)
{
    int value = in[INDEX]; // prints_fresh: uninitialized | is printed
    printf("%.0d", value); // which shows nothing for zero
}

__global__ void syncs_wide_tiles(int *out)
{
    auto tile = cooperative_groups::tiled_partition<128>(cooperative_groups::this_thread_block());
    tile.sync();
    out[INDEX] = tile.thread_rank();
}

__global__ void forgets_output(int *in, int *out)
{
    in[INDEX] = 1;
}

__global__ void adds_to_variable_and_managed(int *managed)
{
    managed[INDEX] += atomicAdd(&module_total, 1);
}

__global__ void leaks_shared_to_managed(int *managed)
{
    __shared__ int tile[32];
    if (threadIdx.x != 1)
        tile[threadIdx.x] = 1;
    __syncthreads();
    managed[INDEX] = tile[threadIdx.x]; // leaks_shared_to_managed: uninitialized | tile[1]
}

__global__ void reads_fresh_heap(int *out)
{
    int *own = (int *)malloc(8 * sizeof(int));
    own[out[INDEX]] = 1;
    out[INDEX] = own[out[INDEX]] + own[1]; // reads_fresh_heap: uninitialized
    free(own);
}

static int *half_uploaded(int count)
{
    int *array = fresh(count);
    cudaMemcpy(array, ramp(count), count / 2 * sizeof(int), cudaMemcpyDeviceToDevice);
    return array;
}

int main()
{
    int *out;
    adds_into_fresh<<<1, 32>>>(out = fresh(32));
    fetch(out, 32);
    adds_atomically_into_fresh<<<2, 32>>>(out = fresh(1));
    fetch(out, 1);
    is_never_fetched<<<1, 32>>>(fresh(32));
    branches_on_fresh<<<1, 32>>>(fresh(32), zeros(1));
    indexes_by_fresh<<<1, 32>>>(fresh(32), ramp(32), zeros(32));

    int *middle = fresh(32);
    copies_fresh<<<1, 32>>>(fresh(32), middle);
    doubles_what_was_copied<<<1, 32>>>(middle, out = fresh(32));
    fetch(out, 32);
    reads_past_short_upload<<<1, 32>>>(half_uploaded(32), out = fresh(32));
    fetch(out, 32);
    sums_unpadded_shared<<<1, 64>>>(ramp(40), out = fresh(1), 40);
    fetch(out, 1);
    leaves_tile_to_exited_threads<<<1, 64>>>(ramp(40), out = fresh(40), 40);
    fetch(out, 40);
    tallies_in_local<<<1, 32>>>(ramp(32), out = fresh(32), 4);
    fetch(out, 32);
    forgets_to_start_sum<<<1, 32>>>(ramp(32), out = fresh(32), 32);
    fetch(out, 32);
    sets_variable_where_needed<<<1, 32>>>(ramp(32), out = zeros(32), 16);
    fetch(out, 32);
    shuffles_fresh<<<1, 32>>>(half_uploaded(32), out = fresh(1));
    fetch(out, 1);
    selects_fresh_away<<<1, 32>>>(half_uploaded(32), out = fresh(32), 16);
    fetch(out, 32);
    masks_fresh_away<<<1, 32>>>(fresh(32), out = zeros(32));
    fetch(out, 32);
    computes_unfetched_padding<<<1, 32>>>(half_uploaded(32), out = fresh(32));
    fetch(out, 16);

    Padded *structs = fresh<Padded>(32), *copies = fresh<Padded>(32);
    fills_structs<<<1, 32>>>(structs);
    copies_structs<<<1, 32>>>((int4 *)structs, (int4 *)copies);
    fetch(structs, 32);
    fetch(copies, 32);

    char *rows;
    size_t pitch;
    cudaMallocPitch(&rows, &pitch, 20 * sizeof(int), 4);
    fills_pitched_rows<<<4, 20>>>(rows, pitch);
    fetch(rows, 4 * pitch);
    compacts<<<2, 64>>>(ramp(128), out = fresh(128), zeros(1));
    fetch(out, 128);

    forgets_tail<<<100 / 32, 32>>>(out = fresh(100)); // forgets_tail: uninitialized | 4 of the 100 elements
    fetch(out, 100);
    forgets_ends<<<1, 32>>>(out = fresh(32), 32); // forgets_ends: uninitialized | 2 of the 32 elements
    fetch(out, 32);
    forgets_last_column<<<4, 31>>>(out = fresh(128)); // forgets_last_column: uninitialized | out[31]
    fetch(out, 128);
    fills_every_other<<<1, 32>>>(out = fresh(64)); // fills_every_other: uninitialized | 32 of the 64 elements
    fetch(out, 64);
    fills_three_of_four<<<1, 24>>>(out = fresh(32));
    fetch(out, 32);
    forgets_one_of_few<<<1, 3>>>(out = fresh(4)); // forgets_one_of_few: uninitialized | out[3]
    fetch(out, 4);
    fills_roomy_buffer<<<4, 32>>>(out = fresh(256), 100);
    fetch(out, 256);
    is_told_one_too_few<<<4, 32>>>(out = fresh(100), 99); // is_told_one_too_few: uninitialized | out[99]
    fetch(out, 100);
    is_told_one_row<<<4, 32>>>(out = fresh(100), 10); // is_told_one_row: uninitialized | out[10]
    fetch(out, 100);
    calls_unstarted_sum<<<1, 32>>>(ramp(32), out = fresh(32), 32);
    fetch(out, 32);
    finds_earlier_calls_values<<<1, 8>>>(ramp(8), out = fresh(8), 8);
    fetch(out, 8);
    fills_array_in_each_call<<<1, 8>>>(ramp(8), out = fresh(8), 8);
    fetch(out, 8);
    prints_fresh<<<1, 1>>>(fresh(1));
    syncs_wide_tiles<<<1, 256>>>(out = fresh(256));
    fetch(out, 256);
    forgets_output<<<1, 32>>>(zeros(32), out = fresh(32)); // forgets_output: uninitialized | never writes
    fetch(out, 32);

    cudaMallocManaged(&out, 32 * sizeof(int));
    for (int i = 0; i < 32; i++)
        out[i] = 0;
    adds_to_variable_and_managed<<<1, 32>>>(out);
    leaks_shared_to_managed<<<1, 32>>>(out);
    reads_fresh_heap<<<1, 4>>>(out = zeros(4));
    fetch(out, 4);
    return finish();
}

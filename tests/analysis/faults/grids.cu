// Grids that are too small for their kernel's work, and grids that only seem so.
#include "support.cuh"

#define COLUMN ((int)INDEX)
#define ROW ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define LAYER ((int)(blockIdx.z * blockDim.z + threadIdx.z))

static const dim3 SQUARE(16, 16);

struct Field {
    int *cells;
    int width, height;
};

__constant__ int constant_length;

__device__ void fill(int *out, int index, int n)
{
    if (index < n)
        out[index] = index;
}

__device__ void add(int *data, int index, int n, int amount)
{
    if (index < n)
        data[index] += amount;
}

__device__ void fill_table(int *out, int x, int y, int width, int height)
{
    if (x < width && y < height)
        out[y * width + x] = 1;
}

__device__ void smooth(const int *in, int *out, int x, int y, int width, int height)
{
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1)
        return;
    int at = y * width + x;
    out[at] = in[at - 1] + in[at + 1] + in[at - width] + in[at + width];
}

__device__ void sum_block(int value, int *total)
{
    __shared__ int part[1024];
    part[threadIdx.x] = value;
    for (int half = blockDim.x / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            part[threadIdx.x] += part[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        *total = part[0];
}

__noinline__ __device__ bool is_inside(int index, int n)
{
    return index < n;
}

// clang-format off
__global__ void rounds_blocks_down(int *out, int n) { fill(out, INDEX, n); }
__global__ void lacks_one_thread(int *out, int n) { fill(out, INDEX, n); }
__global__ void fills_part_of_roomy_buffer(int *out, int n) { fill(out, INDEX, n); }
__global__ void follows_clearing(int *out, int n) { fill(out, INDEX, n); }
__global__ void forgets_block_index(int *out, int n) { fill(out, threadIdx.x, n); }
__global__ void assumes_larger_blocks(int *out, int n) { fill(out, blockIdx.x * 64 + threadIdx.x, n); }
__global__ void reads_bound_from_memory(int *out, const int *n) { fill(out, INDEX, *n); }
__global__ void reads_bound_from_constant(int *out) { fill(out, INDEX, constant_length); }
__global__ void tests_in_a_call(int *out, int n) { if (is_inside(INDEX, n)) out[INDEX] = 1; }
__global__ void is_loose_and_short(int *out, int n) { fill(out, INDEX, n + 1); }
__global__ void drops_last_piece(int *out, int offset, int n) { fill(out, offset + INDEX, n); }
__global__ void has_no_y_extent(int *out, int width, int height) { fill_table(out, COLUMN, ROW, width, height); }
__global__ void takes_struct(Field field) { fill_table(field.cells, COLUMN, ROW, field.width, field.height); }
__global__ void has_narrow_blocks(int *out, int width, int height) { fill_table(out, threadIdx.x, blockIdx.x, width, height); }
__global__ void swaps_buffers(const int *in, int *out, int side) { smooth(in, out, COLUMN, ROW, side, side); }
__global__ void offsets_interior(const int *in, int *out, int side) { smooth(in, out, COLUMN + 1, ROW + 1, side, side); }
__global__ void sums_only_a_part(const int *in, int *total) { if (INDEX < 1000) atomicAdd(total, in[INDEX]); }
__global__ void sums_too_few_blocks(const int *in, int *parts, int n) { sum_block(INDEX < n ? in[INDEX] : 0, parts + blockIdx.x); }
__global__ void counts_too_few(const int *in, int *bins, int n) { if (INDEX < n) atomicAdd(bins + in[INDEX] % 200, 1); }
__global__ void lacks_triangles_corner(int *out, int n) { if (COLUMN <= ROW) fill_table(out, COLUMN, ROW, n, n); }
__global__ void shrinks_at_wrong_end(int *data, int k, int n) { if (INDEX > k && INDEX < n) data[INDEX] -= data[k]; }
__global__ void precedes_full_update(int *data, int n) { add(data, INDEX, n, 1); }
__global__ void precedes_other_update(int *data, int n, int amount) { add(data, INDEX, n, amount); }
__global__ void follows_full_update(int *data, int n) { add(data, INDEX, n, 1); }
__global__ void follows_other_update(int *data, int n, int amount) { add(data, INDEX, n, amount); }
__global__ void ends_with_short_step(const int *in, int *out, int n) { if (INDEX < n) out[INDEX] = in[(INDEX + 1) % n]; }
__global__ void stays_in_border(const int *in, int *out, int side) { smooth(in, out, COLUMN, ROW, side, side); }
__global__ void stays_in_wide_border(int *out, int side) { if (ROW >= 3) fill_table(out, COLUMN, ROW, side, side); }
__global__ void is_fetched_before_full_launch(int *out, int n) { fill(out, INDEX, n); }
__global__ void rounds_down_in_sweep(int *out, int n) { fill(out, INDEX, n); }
__global__ void drops_last_strip(int *out, int n) { fill(out, INDEX, n); }
__global__ void finishes_one_array_of_two(int *out, int n) { fill(out, INDEX, n); }

__global__ void works_in_strips(int *out, int width, int height) { fill_table(out, COLUMN, ROW, width, height); }
__global__ void sums_in_strips(const int *in, int *total, int n) { if (INDEX < n) atomicAdd(total, in[INDEX]); }
__global__ void is_fetched_before_tail(int *out, int n) { fill(out, INDEX, n); }
__global__ void follows_light_cone(const int *in, int *out, int n) { if (INDEX > 0 && INDEX < n - 1) out[INDEX] = in[INDEX - 1] + in[INDEX + 1]; }
__global__ void grows_in_place(int *data, int n) { add(data, INDEX, n, 1); }
__global__ void shrinks_in_place(int *data, int n) { add(data, INDEX, n, 1); }
__global__ void shrinks_with_each_step(int *data, int n, int step) { add(data, INDEX, n, step); }
__global__ void warms_up_in_border(const int *in, int *out, int side) { smooth(in, out, COLUMN, ROW, side, side); }
__global__ void has_no_work(int *out, int n) { fill(out, INDEX, n); }
__global__ void warms_up_in_place(int *data, int n) { add(data, INDEX, n, 1); }
__global__ void is_reset_before_full_update(int *data, int n) { add(data, INDEX, n, 1); }
__global__ void is_overwritten_by_full_launch(int *out, int n) { fill(out, INDEX, n); }
__global__ void sweeps_block_sizes(int *data, int n) { add(data, INDEX, n, 1); }
__global__ void clears(int *out, int n) { fill(out, INDEX, n); }
__global__ void has_one_row(int *out, int width, int height) { fill_table(out, COLUMN, ROW, width, height); }
__global__ void compares_with_threshold(int *out, int threshold) { out[INDEX] = INDEX < threshold ? 1 : 2; }
__global__ void skips_first_block(int *out, int n) { fill(out, INDEX, n); }
__global__ void has_no_test(int *out) { out[INDEX] = 1; }
__global__ void tests_only_data(const int *flags, int *out) { if (flags[INDEX] < 70) out[INDEX] = 1; }
__global__ void is_loose(int *out, int n) { fill(out, INDEX, n + 1); }
__global__ void is_loose_in_roomy_buffer(int *out, int n) { fill(out, INDEX, n + 1); }
__global__ void is_loose_in_rows(int *out, int side) { if (COLUMN <= side && ROW <= side) out[ROW * side + COLUMN] = 1; }
__global__ void is_loose_in_batches(const int *in, int *out, int start, int n) { if (INDEX <= n) out[INDEX] = in[start + INDEX]; }
__global__ void reuses_buffer(const int *in, int *out, int start, int n) { if (start + INDEX < n) out[INDEX] = in[start + INDEX]; }
__global__ void tests_capacity(int *out, int capacity) { fill(out, INDEX, capacity); }
__global__ void works_in_pieces(int *out, int offset, int n) { fill(out, offset + INDEX, n); }
__global__ void works_backwards(int *out, int offset, int n) { fill(out, offset + INDEX, n); }
__global__ void works_in_tiles(int *out, int x, int y, int side) { fill_table(out, x + COLUMN, y + ROW, side, side); }
__global__ void sums_in_pieces(const int *in, int *total, int offset, int n) { if (offset + INDEX < n) atomicAdd(total, in[offset + INDEX]); }
__global__ void leaves_tail_to_another(int *out, int n) { fill(out, INDEX, n); }
__global__ void follows_tail(int *out, int n) { fill(out, INDEX, n); }
__global__ void leaves_tail_to_host(int *out, int n) { fill(out, INDEX, n); }
__global__ void fills_tail(int *out, int offset, int n) { fill(out, offset + INDEX, n); }
__global__ void fills_interior(int *out, int side) { fill_table(out, COLUMN + 1, ROW + 1, side, side); }
__global__ void fills_region(int *out, int x, int y, int side) { fill_table(out, x + COLUMN, y + ROW, side, side); }
__global__ void keeps_border(const int *in, int *out, int side) { smooth(in, out, COLUMN, ROW, side, side); }
__global__ void fills_triangle(int *out, int n) { if (COLUMN <= ROW) fill_table(out, COLUMN, ROW, n, n); }
__global__ void halves(int *data, int half, int n) { if (INDEX + half < n) data[INDEX] += data[INDEX + half]; }
__global__ void warms_up(int *out, int n) { fill(out, INDEX, n); }
__global__ void sums_with_stale_bound(const int *in, int *parts, int n) { sum_block(INDEX < n ? in[INDEX] : 0, parts + blockIdx.x); }
// clang-format on

__global__ void loops_over_window(const int *in, int *out, int width, int height)
{
    int x = COLUMN, y = ROW, sum = 0;
    if (x >= width || y >= height)
        return;
    for (int j = max(y - 1, 0); j < min(y + 2, height); j++)
        for (int i = max(x - 1, 0); i < min(x + 2, width); i++)
            sum += in[j * width + i];
    out[y * width + x] = sum;
}

__global__ void marks_rare_cells(const int *in, int *out, int side)
{
    if (COLUMN < side && ROW < side && in[ROW * side + COLUMN] == 20 * side + 36)
        out[ROW * side + COLUMN] = 1;
}

__global__ void lacks_layers(int *out, int side)
{
    if (LAYER < side)
        fill_table(out + LAYER * side * side, COLUMN, ROW, side, side);
}

__global__ void takes_too_few_fours(int *out, int n)
{
    for (int k = 0; k < 4; k++)
        fill(out, 4 * INDEX + k, n);
}

__global__ void drops_remainder(int *out, int n)
{
    int each = n / (gridDim.x * blockDim.x);
    for (int k = 0; k < each; k++)
        fill(out, each * INDEX + k, n);
}

__global__ void sums_too_wide_rows(const int *in, int *totals, int width)
{
    sum_block(threadIdx.x < width ? in[blockIdx.x * width + threadIdx.x] : 0, totals + blockIdx.x);
}

__global__ void strides(int *out, int n)
{
    for (int i = INDEX; i < n; i += gridDim.x * blockDim.x)
        out[i] = i;
}

__global__ void strides_in_two_dimensions(const int *in, int *out, int side)
{
    for (int y = ROW; y < side; y += gridDim.y * blockDim.y)
        for (int x = COLUMN; x < side; x += gridDim.x * blockDim.x)
            smooth(in, out, x, y, side, side);
}

__global__ void takes_two_each(int *out, int n)
{
    fill(out, INDEX, n);
    fill(out, INDEX + gridDim.x * blockDim.x, n);
}

__global__ void pools_whole_windows(const int *in, int *out, int n, int windows)
{
    __shared__ int stage[64];
    if (INDEX < n)
        stage[threadIdx.x] = in[INDEX];
    __syncthreads();
    if (threadIdx.x % 2 == 0 && INDEX / 2 < windows)
        out[INDEX / 2] = stage[threadIdx.x] + stage[threadIdx.x + 1];
}

__global__ void waits_for_block_before(volatile int *turn, int *out)
{
    while (*turn != blockIdx.x)
        continue;
    out[blockIdx.x] = 1;
    __threadfence();
    *turn = blockIdx.x + 1;
}

static int *holding(int value)
{
    int *place = fresh(1);
    cudaMemcpy(place, &value, sizeof value, cudaMemcpyHostToDevice);
    return place;
}

static void launch_short_grids()
{
    int *out, n = 100;
    // rounds_blocks_down: launch | work for 4 blocks in x | thread 0 of block 3 | write out[96]
    rounds_blocks_down<<<n / 32, 32>>>(out = fresh(n), n);
    fetch(out, n);
    lacks_one_thread<<<2, 32>>>(zeros(200), 65);              // lacks_one_thread: launch | out[64]
    fills_part_of_roomy_buffer<<<2, 32>>>(zeros(4096), 1000); // fills_part_of_roomy_buffer: launch | 32 blocks in x
    clears<<<4, 32>>>(out = fresh(n), n);
    follows_clearing<<<3, 32>>>(out, n); // follows_clearing: launch
    clears<<<4, 32>>>(out, n);
    forgets_block_index<<<1, 64>>>(zeros(n), n);              // forgets_block_index: launch | 100 threads in x
    assumes_larger_blocks<<<4, 32>>>(zeros(256), 256);        // assumes_larger_blocks: launch | 64 threads in x
    reads_bound_from_memory<<<3, 32>>>(zeros(n), holding(n)); // reads_bound_from_memory: launch
    cudaMemcpyToSymbol(constant_length, &n, sizeof n);
    reads_bound_from_constant<<<3, 32>>>(zeros(n)); // reads_bound_from_constant: launch
    tests_in_a_call<<<3, 32>>>(zeros(n), n);        // tests_in_a_call: launch
    is_loose_and_short<<<2, 32>>>(zeros(128), 128); // is_loose_and_short: launch | 4 blocks in x
    out = zeros(n);
    for (int offset = 0; offset + 32 <= n; offset += 32)
        drops_last_piece<<<1, 32>>>(out, offset, n); // drops_last_piece: launch | none writes out[96]
    out = ramp(40);
    for (int k = 0; k < 39; k++)
        shrinks_at_wrong_end<<<(39 - k + 31) / 32, 32>>>(out, k, 40); // shrinks_at_wrong_end: launch | data[32]
    takes_too_few_fours<<<1, 32>>>(zeros(200), 200);                  // takes_too_few_fours: launch | 2 blocks in x
    drops_remainder<<<1, 32>>>(zeros(n), n);                          // drops_remainder: launch

    has_no_y_extent<<<1, 32>>>(zeros(128), 32, 4);               // has_no_y_extent: launch | no y extent
    takes_struct<<<dim3(2, 3), SQUARE>>>({zeros(1200), 40, 30}); // takes_struct: launch | 3 blocks in x
    has_narrow_blocks<<<5, 32>>>(zeros(200), 40, 5);             // has_narrow_blocks: launch | 40 threads in x
    // loops_over_window: launch | 3 blocks in y | out[960]
    loops_over_window<<<dim3(3, 2), SQUARE>>>(ramp(1200), zeros(1200), 30, 40);
    lacks_layers<<<dim3(2, 2, 1), dim3(4, 4, 4)>>>(zeros(216), 6);         // lacks_layers: launch | 2 blocks in z
    lacks_triangles_corner<<<dim3(2, 3), SQUARE>>>(zeros(1600), 40);       // lacks_triangles_corner: launch | in x
    offsets_interior<<<1, SQUARE>>>(ramp(1600), zeros(1600), 40);          // offsets_interior: launch | 3 blocks in x
    marks_rare_cells<<<dim3(2, 3), SQUARE>>>(ramp(1600), zeros(1600), 40); // marks_rare_cells: launch | in x
    int *now = zeros(4096), *next = zeros(4096);
    for (int step = 0; step < 5; step++, std::swap(now, next))
        swaps_buffers<<<dim3(2, 2), SQUARE>>>(now, next, 64); // swaps_buffers: launch | 4 blocks in x
    fetch(now, 4096);

    sums_only_a_part<<<2, 64>>>(ramp(1000), zeros(1));              // sums_only_a_part: launch | read in[128]
    sums_too_few_blocks<<<3, 64>>>(ramp(200), out = fresh(3), 200); // sums_too_few_blocks: launch | 4 blocks in x
    fetch(out, 3);
    counts_too_few<<<1, 64>>>(ramp(200), zeros(200), 200);       // counts_too_few: launch | 4 blocks in x
    sums_too_wide_rows<<<2, 1024>>>(ramp(6000), zeros(2), 3000); // sums_too_wide_rows: launch | 3000 threads in x
}

static void launch_loose_tests()
{
    int *out;
    has_one_row<<<1, 32>>>(zeros(128), 32, 1);
    compares_with_threshold<<<1, 32>>>(zeros(5000), 1000);
    skips_first_block<<<3, 32>>>(zeros(128) + 32, 128);
    has_no_test<<<2, 32>>>(zeros(1000));
    tests_only_data<<<2, 32>>>(ramp(1000), zeros(1000));
    is_loose<<<2, 32>>>(zeros(64), 64);
    is_loose_in_roomy_buffer<<<2, 32>>>(out = zeros(128), 64);
    fetch(out, 128);
    is_loose_in_rows<<<dim3(2, 2), SQUARE>>>(zeros(2048), 32);
    tests_capacity<<<2, 32>>>(out = zeros(1000), 1000);
    fetch(out, 64);
    out = fresh(1000);
    cudaMemset(out, 0, 64 * sizeof(int));
    sums_with_stale_bound<<<1, 64>>>(out, zeros(1), 1000);
    pools_whole_windows<<<1, 64>>>(ramp(65), zeros(32), 65, 32);
    fills_interior<<<dim3(2, 2), SQUARE>>>(zeros(34 * 34), 34);
    fills_region<<<1, SQUARE>>>(zeros(4096), 10, 20, 64);
    keeps_border<<<dim3(3, 3), SQUARE>>>(ramp(1600), zeros(1600), 40);
    fills_triangle<<<dim3(3, 3), SQUARE>>>(zeros(1600), 40);
    waits_for_block_before<<<3, 1>>>(zeros(1), zeros(100));
}

static void launch_in_parts()
{
    int *in = ramp(256), *out = zeros(64), n = 100;
    for (int start = 0; start < 256; start += 64) {
        is_loose_in_batches<<<2, 32>>>(in, out, start, 64);
        reuses_buffer<<<2, 32>>>(in, out, start, 256);
        sums_in_pieces<<<2, 32>>>(in, out, start, 256);
        fetch(out, 64);
    }
    out = zeros(n);
    for (int offset = 0; offset < n; offset += 32) {
        works_in_pieces<<<1, 32>>>(out, offset, n);
        fetch(out, n);
    }
    out = zeros(n);
    for (int offset = 96; offset >= 0; offset -= 32) {
        works_backwards<<<1, 32>>>(out, offset, n);
        fetch(out, n);
    }
    out = zeros(1600);
    for (int y = 0; y < 40; y += 16)
        for (int x = 0; x < 40; x += 16)
            works_in_tiles<<<1, SQUARE>>>(out, x, y, 40);
    leaves_tail_to_another<<<3, 32>>>(out = fresh(n), n);
    fills_tail<<<1, 32>>>(out, 96, n);
    fetch(out, n);
    fills_tail<<<1, 32>>>(out = fresh(n), 96, n);
    follows_tail<<<3, 32>>>(out, n);
    fetch(out, n);
    leaves_tail_to_host<<<3, 32>>>(out = fresh(n), n);
    cudaMemset(out + 96, 0, 4 * sizeof(int));
    fetch(out, n);
    out = ramp(256);
    for (int half = 128; half; half /= 2)
        halves<<<1, half>>>(out, half, 256);
    fetch(out, 256);
    warms_up<<<1, 1>>>(out = zeros(n), n);
    fetch(out, n);
    warms_up<<<4, 32>>>(zeros(n), n);
    strides<<<1, 32>>>(zeros(10000), n);
    strides_in_two_dimensions<<<1, SQUARE>>>(ramp(1600), zeros(1600), 40);
    takes_two_each<<<1, 64>>>(zeros(1000), n);
}

static void launch_short_and_full()
{
    int *out, n = 100;
    precedes_full_update<<<3, 32>>>(out = zeros(n), n); // precedes_full_update: launch | data[96]
    precedes_full_update<<<4, 32>>>(out, n);
    precedes_other_update<<<3, 32>>>(out = zeros(n), n, 1); // precedes_other_update: launch | data[96]
    precedes_other_update<<<4, 32>>>(out, n, 2);
    follows_full_update<<<4, 32>>>(out = zeros(128), 128);
    follows_full_update<<<3, 32>>>(out, 128); // follows_full_update: launch | data[96]
    follows_other_update<<<4, 32>>>(out = zeros(128), 128, 1);
    follows_other_update<<<2, 32>>>(out, 128, 2); // follows_other_update: launch | data[64]
    int *now = ramp(128), *next = zeros(128);
    for (int step = 0; step < 3; step++, std::swap(now, next))
        ends_with_short_step<<<step == 2 ? 2 : 4, 32>>>(now, next, 128); // ends_with_short_step: launch | out[64]
    stays_in_border<<<2, 32>>>(ramp(1600), zeros(1600), 40);             // stays_in_border: launch | no y extent
    stays_in_wide_border<<<2, 32>>>(zeros(1600), 40);                    // stays_in_wide_border: launch | no y extent
    is_fetched_before_full_launch<<<3, 32>>>(out = zeros(n), n); // is_fetched_before_full_launch: launch | out[96]
    fetch(out, n);
    is_fetched_before_full_launch<<<4, 32>>>(out, n);
    out = zeros(n);
    for (int threads = 64; threads >= 16; threads /= 2)
        rounds_down_in_sweep<<<n / threads, threads>>>(out, n); // rounds_down_in_sweep: launch | none writes out[96]

    warms_up_in_place<<<1, 1>>>(out = zeros(n), n);
    warms_up_in_place<<<1, 32>>>(out, n);
    warms_up_in_place<<<4, 32>>>(out, n);
    is_reset_before_full_update<<<3, 32>>>(out = zeros(n), n);
    cudaMemset(out, 0, n * sizeof(int));
    is_reset_before_full_update<<<4, 32>>>(out, n);
    is_overwritten_by_full_launch<<<3, 32>>>(out = zeros(n), n);
    is_overwritten_by_full_launch<<<4, 32>>>(out, n);
    out = zeros(n);
    for (int threads = 16; threads <= 128; threads *= 2)
        sweeps_block_sizes<<<(n + threads - 1) / threads, threads>>>(out, n);
}

static void launch_in_strips()
{
    int *in = ramp(128), *out = zeros(32 * 64), *total = zeros(1), n = 100;
    for (int y = 0; y < 64; y += 16) {
        works_in_strips<<<2, SQUARE>>>(out + y * 32, 32, 64 - y);
        fetch(out, 32 * 64);
    }
    for (int start = 0; start < 128; start += 32) {
        sums_in_strips<<<1, 32>>>(in + start, total, 128 - start);
        fetch(total, 1);
    }
    is_fetched_before_tail<<<3, 32>>>(out = zeros(n), n);
    fetch(out, n);
    fills_tail<<<1, 32>>>(out, 96, n);
    out = zeros(n);
    for (int start = 0; start + 32 <= n; start += 32) {
        drops_last_strip<<<1, 32>>>(out + start, n - start); // drops_last_strip: launch | none writes out[96]
        fetch(out, n);
    }
    int *arrays[] = {zeros(n), zeros(80)};
    for (int k = 0; k < 2; k++)
        finishes_one_array_of_two<<<2, 32>>>(arrays[k], k ? 80 : n); // finishes_one_array_of_two: launch | 3 blocks
    fetch(arrays[0], n);
    fetch(arrays[1], 80);
    finishes_one_array_of_two<<<2, 32>>>(arrays[0] + 64, n - 64);
}

static void launch_varying_grids()
{
    int *now = ramp(1024), *next = zeros(1024);
    for (int step = 1; step < 8; step++, std::swap(now, next)) {
        follows_light_cone<<<(step * 20 + 31) / 32, 32>>>(now, next, 1024);
        fetch(next, 1024);
    }
    int *growing = zeros(150), *shrinking = zeros(150), *stepping = zeros(150);
    for (int blocks = 1; blocks <= 5; blocks++) {
        grows_in_place<<<blocks, 32>>>(growing, 150);
        shrinks_in_place<<<6 - blocks, 32>>>(shrinking, 150);
        shrinks_with_each_step<<<6 - blocks, 32>>>(stepping, 150, 100 + blocks);
    }
    int *field = ramp(1600), *smoothed = zeros(1600);
    warms_up_in_border<<<1, 32>>>(field, smoothed, 40);
    warms_up_in_border<<<dim3(3, 3), SQUARE>>>(field, smoothed, 40);
    has_no_work<<<1, 32>>>(zeros(100), 0);
}

int main()
{
    launch_short_grids();
    launch_loose_tests();
    launch_in_parts();
    launch_short_and_full();
    launch_in_strips();
    launch_varying_grids();
    return finish();
}

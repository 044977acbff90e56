// Races that depend on who comes first, volatile data, and the release and acquire patterns of the PTX memory model.
#include "support.cuh"

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/semaphore>

using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
using cuda::memory_order_acquire, cuda::memory_order_relaxed, cuda::memory_order_release;

__device__ void take(int *lock)
{
    while (atomicCAS(lock, 0, 1) != 0)
        continue;
}

__device__ void enter(int *lock)
{
    take(lock);
    __threadfence();
}

__device__ void leave(int *lock)
{
    __threadfence();
    atomicExch(lock, 0);
}

__device__ void wait_for(volatile int *flag, int value)
{
    while (*flag < value)
        continue;
    __threadfence();
}

// Only the first thread, or only the last, is careless. In the watched run nobody comes before or after it.
template <class Count> __device__ void count_carelessly(int *lock, Count *count, int skips_acquire, int skips_release)
{
    take(lock);
    if (INDEX != skips_acquire)
        __threadfence();
    // first_block_skips_acquire: race | flag or lock | last to first
    // first_warp_skips_acquire: race | last to first
    // first_lane_skips_acquire: race | last to first
    // last_block_skips_release: race | last to first
    // stores_volatile_without_acquire: race
    *count = *count + 1;
    if (INDEX != skips_release)
        __threadfence();
    atomicExch(lock, 0);
}

__global__ void first_block_skips_acquire(int *lock, int *count)
{
    count_carelessly(lock, count, 0, -1);
}

__global__ void first_warp_skips_acquire(int *lock, int *count)
{
    if (threadIdx.x % 32 == 0)
        count_carelessly(lock, count, 0, -1);
}

__global__ void first_lane_skips_acquire(int *lock, int *count)
{
    count_carelessly(lock, count, 0, -1);
}

__global__ void last_block_skips_release(int *lock, int *count)
{
    count_carelessly(lock, count, -1, gridDim.x - 1);
}

__global__ void stores_volatile_without_acquire(int *lock, volatile int *count)
{
    count_carelessly(lock, count, 0, -1);
}

__global__ void first_block_acquires_too_narrowly(int *lock, int *count)
{
    take(lock);
    blockIdx.x ? __threadfence() : __threadfence_block();
    *count += 1; // first_block_acquires_too_narrowly: race | scope
    leave(lock);
}

__global__ void clears_before_locking(int *lock, int *count)
{
    if (blockIdx.x == 0)
        *count = 0; // clears_before_locking: race
    enter(lock);
    *count += 1; // clears_before_locking: race
    leave(lock);
}

__global__ void updates_between_critical_sections(int *lock, int *count, int *total)
{
    enter(lock);
    count[0] += 1;
    leave(lock);
    *total += 1; // updates_between_critical_sections: race | take turns
    enter(lock);
    count[1] += 1;
    leave(lock);
}

// Every block takes a lock of its own, between two uses of a common one.
__global__ void hides_own_locks_behind_a_common_one(int *locks, int *count)
{
    enter(locks);
    leave(locks);
    enter(locks + 1 + blockIdx.x);
    *count += 1; // hides_own_locks_behind_a_common_one: race
    leave(locks + 1 + blockIdx.x);
    enter(locks);
    leave(locks);
}

// Whoever finds a message under the lock may read it outside.
__global__ void hands_over_under_lock(int *lock, int *posted, int *messages, int *out)
{
    messages[INDEX] = INDEX;
    enter(lock);
    int found = *posted;
    *posted = INDEX + 1;
    leave(lock);
    out[INDEX] = found ? messages[found - 1] : 0;
}

__global__ void moves_between_accounts(int *locks, int *balances, int accounts)
{
    for (unsigned round = 0, seed = INDEX; round < 4; round++) {
        seed = seed * 1664525 + 1013904223;
        int from = (seed >> 8) % (accounts - 1), to = from + 1 + (seed >> 20) % (accounts - 1 - from);
        enter(locks + from);
        enter(locks + to);
        balances[from] -= 1;
        balances[to] += 1;
        leave(locks + to);
        leave(locks + from);
    }
}

__global__ void locks_for_the_block(int *lock, int *totals)
{
    if (threadIdx.x == 0)
        enter(lock);
    __syncthreads();
    totals[threadIdx.x] += 1;
    __syncthreads();
    if (threadIdx.x == 0)
        leave(lock);
}

__global__ void unlocks_with_a_volatile_store(int *lock, volatile int *owner)
{
    enter(lock);
    *owner = INDEX;
    __threadfence();
    *(volatile int *)lock = 0;
}

__global__ void queues_by_ticket(int *next, volatile int *serving, int *count)
{
    int ticket = atomicAdd(next, 1);
    wait_for(serving, ticket);
    *count += 1;
    __threadfence();
    *serving = ticket + 1;
}

__global__ void excludes_as_peterson_does(volatile int *wants, volatile int *turn, int *count)
{
    int other = 1 - blockIdx.x;
    wants[blockIdx.x] = 1;
    *turn = other;
    __threadfence();
    while (wants[other] && *turn == other)
        continue;
    __threadfence();
    *count += 1;
    __threadfence();
    wants[blockIdx.x] = 0;
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> semaphore(1);

__global__ void takes_a_semaphore(int *count)
{
    semaphore.acquire();
    *count += 1;
    semaphore.release();
}

__global__ void stores_volatile_in_turn(volatile int *winner)
{
    *winner = INDEX; // stores_volatile_in_turn: race | different values
}

__global__ void keeps_volatile_maximum(volatile int *best)
{
    if (*best < (int)INDEX)
        *best = INDEX; // keeps_volatile_maximum: race
}

__global__ void keeps_maximum_of_volatile_lanes(const int *in, int *out)
{
    __shared__ volatile int part[64];
    int t = threadIdx.x, best = part[t] = part[t + 32] = in[t];
    __syncwarp();
#pragma unroll 1
    for (int half = 16; half; half /= 2) {
        int other = part[t + half]; // keeps_maximum_of_volatile_lanes: race | running in step
        if (other > best)
            part[t] = best = other; // keeps_maximum_of_volatile_lanes: race
    }
    out[t] = best;
}

__global__ void clears_volatile_then_adds(volatile int *total)
{
    if (INDEX == 0)
        *total = 0;
    atomicAdd((int *)total, 1); // clears_volatile_then_adds: race
}

__global__ void raises_one_volatile_flag(volatile int *found)
{
    *found = 1;
}

__global__ void stores_atomically(int *last, int *out)
{
    Flag(*last).store(blockIdx.x, memory_order_relaxed);
    out[blockIdx.x] = Flag(*last).load(memory_order_relaxed);
}

__global__ void reads_plainly_after_atomic_stores(int *last, int *out)
{
    Flag(*last).store(blockIdx.x + 1, memory_order_relaxed);
    asm volatile("" ::: "memory");
    if (blockIdx.x == gridDim.x - 1)
        *out = *last; // reads_plainly_after_atomic_stores: race
}

// The two blocks pass volatile data to and fro, and fence only before they raise a flag.
__global__ void passes_volatile_messages(volatile int *full, volatile int *message, int *out)
{
    for (int round = 0; round < 3; round++) {
        while (*full != blockIdx.x)
            continue;
        if (blockIdx.x == 0)
            *message = round;
        else
            out[round] = *message;
        __threadfence();
        *full = 1 - blockIdx.x;
    }
}

template <class Send, class Receive> __device__ void pass(int *data, int *out, Send send, Receive receive)
{
    if (blockIdx.x == 0) {
        *data = 42;
        send();
    } else {
        receive();
        // sends_after_acquire_fence: race
        // receives_before_release_fence: race
        // releases_another_flag: race
        // polls_by_adding_zero: race
        *out = *data;
    }
}

__device__ void poll(int *flag, cuda::memory_order order)
{
    while (!Flag(*flag).load(order))
        continue;
}

#define FENCE(kind) asm volatile("fence." kind ".gpu;" ::: "memory")

__global__ void fences_one_way_each(int *flag, int *data, int *out)
{
    auto send = [=] {
        FENCE("release");
        Flag(*flag).store(1, memory_order_relaxed);
    };
    pass(data, out, send, [=] {
        poll(flag, memory_order_relaxed);
        FENCE("acquire");
    });
}

__global__ void sends_after_acquire_fence(int *flag, int *data, int *out)
{
    auto send = [=] {
        FENCE("acquire");
        Flag(*flag).store(1, memory_order_relaxed);
    };
    pass(data, out, send, [=] { poll(flag, memory_order_acquire); });
}

__global__ void receives_before_release_fence(int *flag, int *data, int *out)
{
    auto send = [=] { Flag(*flag).store(1, memory_order_release); };
    pass(data, out, send, [=] {
        poll(flag, memory_order_relaxed);
        FENCE("release");
    });
}

__device__ void release_then_store(int *released, int *stored)
{
    Flag(*released).store(0, memory_order_release);
    Flag(*stored).store(1, memory_order_relaxed);
}

__global__ void releases_another_flag(int *flags, int *data, int *out)
{
    pass(
        data, out, [=] { release_then_store(flags + 1, flags); }, [=] { poll(flags, memory_order_acquire); });
}

__global__ void releases_the_same_flag(int *flag, int *data, int *out)
{
    pass(
        data, out, [=] { release_then_store(flag, flag); }, [=] { poll(flag, memory_order_acquire); });
}

__global__ void polls_by_adding_zero(int *flag, int *data, int *out)
{
    pass(
        data, out, [=] { Flag(*flag).store(1, memory_order_release); },
        [=] {
            while (!atomicAdd(flag, 0))
                continue;
        });
}

// Block 1 passes the flag on without acquiring. An atomic carries block 0's release along, and a store does not.
__device__ void relay(int *flag, int *data, int *out, bool stores)
{
    if (blockIdx.x == 0) {
        *data = 42;
        Flag(*flag).store(1, memory_order_release);
    } else if (blockIdx.x == 1) {
        poll(flag, memory_order_relaxed);
        stores ? Flag(*flag).store(2, memory_order_relaxed) : (void)atomicExch(flag, 2);
    } else {
        while (Flag(*flag).load(memory_order_acquire) != 2)
            continue;
        *out = *data; // relays_by_store: race
    }
}

__global__ void relays_by_atomic(int *flag, int *data, int *out)
{
    relay(flag, data, out, false);
}

__global__ void relays_by_store(int *flag, int *data, int *out)
{
    relay(flag, data, out, true);
}

// The last block waits for all the others, or for all but one in the middle.
__device__ void wait_for_others(int *flags, int forgotten)
{
    __threadfence();
    atomicExch(flags + blockIdx.x, 1);
    for (int block = 0; block < gridDim.x && blockIdx.x == gridDim.x - 1; block++)
        if (block != forgotten)
            wait_for(flags + block, 1);
}

__global__ void forgets_one_writer_of_many(int *flags, int *data, int *out)
{
    data[blockIdx.x] = 1;
    wait_for_others(flags, 100);
    if (blockIdx.x == gridDim.x - 1)
        *out = data[100]; // forgets_one_writer_of_many: race | block 100
}

__device__ void overwrite_after_readers(int *flags, int *data, int *out, int forgotten)
{
    out[blockIdx.x] = *data;
    wait_for_others(flags, forgotten);
    if (blockIdx.x == gridDim.x - 1)
        *data = 7; // forgets_one_reader_of_many: race | block 100
}

__global__ void waits_for_every_reader(int *flags, int *data, int *out)
{
    overwrite_after_readers(flags, data, out, -1);
}

__global__ void forgets_one_reader_of_many(int *flags, int *data, int *out)
{
    overwrite_after_readers(flags, data, out, 100);
}

__global__ void forgets_one_adder_of_many(int *flags, int *total, int *out)
{
    atomicAdd(total, 1);
    wait_for_others(flags, 100);
    if (blockIdx.x == gridDim.x - 1)
        *out = *total; // forgets_one_adder_of_many: race | block 100
}

__global__ void leaves_one_reader_out_of_the_mask(int *data, int *out)
{
    out[threadIdx.x] = *data;
    if (threadIdx.x != 5)
        __syncwarp(~(1U << 5));
    if (threadIdx.x == 0)
        *data = 7; // leaves_one_reader_out_of_the_mask: race | thread 5
}

__global__ void adds_once_at_block_scope(int *count)
{
    if (blockIdx.x == 0 && threadIdx.x == 32)
        atomicAdd_block(count, 1);
    else
        atomicAdd(count, 1); // adds_once_at_block_scope: race | block-scoped
}

__device__ void announce_lanes(int *flag, int *data, int *out, bool syncs)
{
    if (blockIdx.x == 0) {
        data[threadIdx.x] = 1;
        __threadfence();
        if (syncs)
            __syncwarp();
        if (threadIdx.x == 0)
            atomicExch(flag, 1);
    } else {
        wait_for(flag, 1);
        out[threadIdx.x] = data[threadIdx.x]; // announces_lanes_too_soon: race
    }
}

__global__ void announces_lanes(int *flag, int *data, int *out)
{
    announce_lanes(flag, data, out, true);
}

__global__ void announces_lanes_too_soon(int *flag, int *data, int *out)
{
    announce_lanes(flag, data, out, false);
}

__global__ void waits_then_trusts_lanes(volatile int *flag, volatile int *data)
{
    while (*flag != 0)
        continue;
    data[threadIdx.x] = threadIdx.x;
    data[32 + threadIdx.x] = data[threadIdx.x ^ 1]; // waits_then_trusts_lanes: race | __syncwarp
}

__global__ void arrives_before_storing(int *out)
{
    __shared__ int box[32];
    if (threadIdx.x < 32) {
        asm volatile("bar.arrive 1, 64;" ::: "memory");
        box[threadIdx.x] = 1;
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        out[threadIdx.x] = box[threadIdx.x - 32]; // arrives_before_storing: race
    }
}

template <class Meet> __device__ void rotate(int *data, int size, bool meets_twice, Meet meet)
{
#pragma unroll 1
    for (int round = 0; round < 3; round++) {
        // meets_at_counter_too_seldom: race
        // meets_at_mbarrier_too_seldom: race
        int next = data[(INDEX + 32) % size];
        meet();
        // meets_at_counter_too_seldom: race
        // meets_at_mbarrier_too_seldom: race
        data[INDEX] = next + 1;
        if (meets_twice)
            meet();
    }
}

__device__ void rotate_across_grid(int *arrivals, int *data, bool meets_twice)
{
    int goal = 0;
    rotate(data, gridDim.x * blockDim.x, meets_twice, [&] {
        __syncthreads();
        if (threadIdx.x == 0) {
            __threadfence();
            atomicAdd(arrivals, 1);
            wait_for(arrivals, goal += gridDim.x);
        }
        __syncthreads();
    });
}

__global__ void meets_at_counter(int *arrivals, int *data)
{
    rotate_across_grid(arrivals, data, true);
}

__global__ void meets_at_counter_too_seldom(int *arrivals, int *data)
{
    rotate_across_grid(arrivals, data, false);
}

__device__ void rotate_within_block(int *data, bool meets_twice)
{
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (threadIdx.x == 0)
        init(&barrier, blockDim.x);
    __syncthreads();
    rotate(data, blockDim.x, meets_twice, [] { barrier.arrive_and_wait(); });
}

__global__ void meets_at_mbarrier(int *data)
{
    rotate_within_block(data, true);
}

__global__ void meets_at_mbarrier_too_seldom(int *data)
{
    rotate_within_block(data, false);
}

__global__ void races_after_many_fences(int *out, int fences)
{
    for (int i = 0; i < fences; i++)
        __threadfence();
    *out = blockIdx.x; // races_after_many_fences: race
}

template <class Count> __device__ void count_after_test(volatile int *lock, Count *count)
{
    while (*lock)
        continue;
    *lock = 1;
    __threadfence();
    // tests_then_locks: race | atomicCAS | at the same time
    // tests_then_locks_volatile_data: race | atomicCAS
    // tests_then_locks_after_uneven_work: race | atomicCAS
    // tests_then_locks_within_a_warp: race | atomicCAS
    *count = *count + 1;
    __threadfence();
    *lock = 0;
}

__global__ void tests_then_locks(int *lock, int *count)
{
    count_after_test(lock, count);
}

__global__ void tests_then_locks_volatile_data(int *lock, volatile int *count)
{
    count_after_test(lock, count);
}

__global__ void tests_then_locks_after_uneven_work(int *lock, int *count, int *out)
{
#pragma unroll 1
    for (int i = 0; i < 9 * blockIdx.x; i++)
        out[32 * blockIdx.x + i] = i;
    count_after_test(lock, count);
}

__global__ void tests_then_locks_within_a_warp(int *lock, int *count)
{
    count_after_test(lock, count);
}

__global__ void tests_then_claims(volatile int *taken, int *owner)
{
    if (threadIdx.x % 32 == 0 && *taken == 0) {
        *taken = 1;
        *owner = INDEX; // tests_then_claims: race | atomicCAS
    }
}

__global__ void tests_then_exchanges(int *taken, int *owners)
{
    int slot = blockIdx.x % 20;
    if (!Flag(taken[slot]).load(memory_order_relaxed)) {
        atomicExch(taken + slot, 1);
        owners[slot] = blockIdx.x; // tests_then_exchanges: race | atomicCAS
    }
}

__global__ void tests_the_others_flag_first(volatile int *wants, int *count)
{
    while (wants[1 - blockIdx.x])
        continue;
    wants[blockIdx.x] = 1;
    __threadfence();
    *count += 1; // tests_the_others_flag_first: race | atomicCAS
    __threadfence();
    wants[blockIdx.x] = 0;
}

__global__ void tests_then_enqueues(volatile int *visited, int *tail, int *queue)
{
    int node = blockIdx.x / 2;
    if (!visited[node]) {
        visited[node] = 1; // tests_then_enqueues: race | atomicCAS
        queue[atomicAdd(tail, 1)] = node;
    }
}

__global__ void probes_then_inserts(volatile int *keys)
{
    int slot = 0;
    while (keys[slot])
        slot++;
    keys[slot] = 1 + INDEX; // probes_then_inserts: race | atomicCAS
}

__global__ void probes_atomically_then_inserts(int *keys)
{
    int slot = 0;
    while (Flag(keys[slot]).load(memory_order_relaxed))
        slot++;
    Flag(keys[slot]).store(1 + INDEX, memory_order_relaxed); // probes_atomically_then_inserts: race | atomicCAS
}

__global__ void hands_on_a_turn(volatile int *turn, int *count)
{
    while (*turn != blockIdx.x)
        continue;
    *turn = blockIdx.x + 1;
    atomicAdd(count, 1);
}

__global__ void tests_before_swapping(volatile int *taken, int *owner)
{
    if (!*taken && !atomicCAS((int *)taken, 0, 1))
        *owner = INDEX;
}

__global__ void tests_before_raising_a_flag(volatile int *changed, int *out)
{
    out[INDEX] = INDEX;
    if (!*changed)
        *changed = 1;
}

__global__ void searches_until_found(volatile int *found, int *hits, const int *data)
{
    for (int i = INDEX; i < 1024 && !*found; i += gridDim.x * blockDim.x)
        if (data[i] + i % 100 == 99) {
            *found = 1;
            atomicAdd(hits, 1);
        }
}

// A scan with decoupled look-back. A block's status is 1 once its own sum is there, and 2 once its prefix is.
__global__ void looks_back(volatile int *status, int *sums, int *prefixes)
{
    int own = blockIdx.x, prefix = own;
    sums[own] = own;
    __threadfence();
    status[own] = 1;
    for (int block = own - 1, seen = 0; block >= 0 && seen != 2; block--) {
        while (!(seen = status[block]))
            continue;
        __threadfence();
        prefix += seen == 2 ? prefixes[block] : sums[block];
    }
    prefixes[own] = prefix;
    __threadfence();
    status[own] = 2;
}

// Gives each of a kernel's parameters an array of zeros.
template <class... Elements> void launch(void (*kernel)(Elements *...), int blocks, int threads = 1)
{
    kernel<<<blocks, threads>>>((Elements *)zeros(1024)...);
}

int main()
{
    launch(first_block_skips_acquire, 3);
    launch(first_warp_skips_acquire, 1, 96);
    launch(first_lane_skips_acquire, 1, 4);
    launch(last_block_skips_release, 3);
    launch(stores_volatile_without_acquire, 2);
    launch(first_block_acquires_too_narrowly, 2);
    launch(clears_before_locking, 3);
    launch(updates_between_critical_sections, 20);
    launch(hides_own_locks_behind_a_common_one, 3);
    launch(hands_over_under_lock, 4, 64);
    moves_between_accounts<<<16, 64>>>(zeros(200), zeros(200), 200);
    launch(locks_for_the_block, 12, 64);
    launch(unlocks_with_a_volatile_store, 3, 40);
    launch(queues_by_ticket, 12, 2);
    launch(excludes_as_peterson_does, 2);
    launch(takes_a_semaphore, 3, 33);
    launch(stores_volatile_in_turn, 2);
    launch(keeps_volatile_maximum, 3);
    keeps_maximum_of_volatile_lanes<<<1, 32>>>(ramp(32), zeros(32));
    launch(clears_volatile_then_adds, 2);
    launch(raises_one_volatile_flag, 2, 64);
    launch(stores_atomically, 3);
    launch(reads_plainly_after_atomic_stores, 3);
    launch(passes_volatile_messages, 2);
    for (auto kernel : {fences_one_way_each, sends_after_acquire_fence, receives_before_release_fence,
                        releases_another_flag, releases_the_same_flag, polls_by_adding_zero})
        launch(kernel, 2);
    launch(relays_by_atomic, 3);
    launch(relays_by_store, 3);
    for (auto kernel :
         {forgets_one_writer_of_many, waits_for_every_reader, forgets_one_reader_of_many, forgets_one_adder_of_many})
        launch(kernel, 200);
    launch(leaves_one_reader_out_of_the_mask, 1, 32);
    launch(adds_once_at_block_scope, 2, 96);
    launch(announces_lanes, 2, 32);
    launch(announces_lanes_too_soon, 2, 32);
    launch(waits_then_trusts_lanes, 1, 32);
    launch(arrives_before_storing, 1, 64);
    launch(meets_at_counter, 12, 32);
    launch(meets_at_counter_too_seldom, 12, 32);
    launch(meets_at_mbarrier, 1, 96);
    launch(meets_at_mbarrier_too_seldom, 1, 96);
    launch(tests_then_locks, 4);
    launch(tests_then_locks_volatile_data, 4);
    launch(tests_then_locks_after_uneven_work, 2);
    launch(tests_then_locks_within_a_warp, 1, 4);
    launch(tests_then_claims, 1, 64);
    launch(tests_then_exchanges, 40);
    launch(tests_the_others_flag_first, 2);
    launch(tests_then_enqueues, 4);
    launch(probes_then_inserts, 4);
    launch(probes_atomically_then_inserts, 4);
    launch(hands_on_a_turn, 12);
    launch(tests_before_swapping, 4, 64);
    launch(tests_before_raising_a_flag, 4, 64);
    launch(searches_until_found, 4, 64);
    launch(looks_back, 100);
    races_after_many_fences<<<2, 1>>>(zeros(1), 300000);
    return finish();
}

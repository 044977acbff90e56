// Atomics on bytes and halfwords, which are built from atomics on the word around them.
#include "support.cuh"

#include <cuda/atomic>

template <class T> using Ref = cuda::atomic_ref<T, cuda::thread_scope_device>;
using Byte = unsigned char;

// Blocks 0 and 2 store plainly, to elements of their own, and block 1 works atomically.
template <class T, class Work> __device__ void beside(T *elements, int before, int after, Work work)
{
    // adds_to_a_stored_byte: race
    // adds_nothing_to_a_stored_byte: race
    // loads_a_stored_byte: race
    // adds_to_a_stored_halfword: race
    // swaps_a_stored_byte: race
    // sets_a_bit_of_a_stored_byte: race
    blockIdx.x == 1 ? (void)work() : (void)(elements[blockIdx.x ? after : before] = 5);
}

__global__ void adds_beside_bytes(Byte *bytes, int at)
{
    beside(bytes, 0, 2, [=] { Ref<Byte>(bytes[at]).fetch_add(1); });
}

__global__ void adds_to_a_stored_byte(Byte *bytes, int at)
{
    beside(bytes, 0, at, [=] { Ref<Byte>(bytes[at]).fetch_add(1); });
}

__global__ void adds_nothing_to_a_stored_byte(Byte *bytes, int at)
{
    beside(bytes, 0, at, [=] { Ref<Byte>(bytes[at]).fetch_add(at - 1); });
}

__global__ void loads_beside_bytes(Byte *bytes, int at)
{
    beside(bytes, 0, 2, [=] { bytes[8] = Ref<Byte>(bytes[at]).load(); });
}

__global__ void loads_a_stored_byte(Byte *bytes, int at)
{
    beside(bytes, 0, at, [=] { bytes[8] = Ref<Byte>(bytes[at]).load(); });
}

__global__ void adds_beside_halfwords(Byte *bytes, int at)
{
    beside((short *)bytes, 0, 2, [=] { Ref<short>(((short *)bytes)[at]).fetch_add(300); });
}

__global__ void adds_to_a_stored_halfword(Byte *bytes, int at)
{
    beside((short *)bytes, 0, at, [=] { Ref<short>(((short *)bytes)[at]).fetch_add(300); });
}

__device__ void raise_byte(Byte *bytes, int at, unsigned least)
{
    unsigned *word = (unsigned *)bytes + at / 4, shift = at % 4 * 8, old = *word, assumed;
    do {
        assumed = old;
        old = atomicCAS(word, assumed, (assumed & ~(255 << shift)) | max(assumed >> shift & 255, least) << shift);
    } while (old != assumed);
}

__global__ void swaps_beside_bytes(Byte *bytes, int at)
{
    beside(bytes, 0, 2, [=] { raise_byte(bytes, at, 9), raise_byte(bytes, at, 3); });
}

__global__ void swaps_a_stored_byte(Byte *bytes, int at)
{
    beside(bytes, 0, at, [=] { raise_byte(bytes, at, 9), raise_byte(bytes, at + 1, 9), raise_byte(bytes, at, 3); });
}

__global__ void sets_a_bit_and_counts_beside_bytes(Byte *bytes, int at)
{
    beside(bytes, 0, 2, [=] { atomicOr((unsigned *)bytes, 1 << 8 * at), atomicAdd((unsigned *)bytes, 1 << 8 * at); });
}

__global__ void sets_a_bit_of_a_stored_byte(Byte *bytes, int at)
{
    beside(bytes, 0, at, [=] { atomicOr((unsigned *)bytes, 1 << 8 * at); });
}

__global__ void swaps_within_a_stored_word(Byte *bytes, int at)
{
    if (blockIdx.x == 0)
        raise_byte(bytes, at, 0);
    else if (blockIdx.x == 1)
        *(unsigned *)bytes = 7; // swaps_within_a_stored_word: race
    else
        bytes[8] = 1;
}

// Block 2 waits for the flag of block 1, and reads what block 0 wrote.
__global__ void waits_for_a_neighbouring_byte(Byte *bytes, int at)
{
    volatile Byte *flags = bytes;
    int *data = (int *)bytes + 1;
    if (blockIdx.x == 2) {
        while (!flags[at])
            continue;
        __threadfence();
        data[2] = data[0]; // waits_for_a_neighbouring_byte: race
    } else {
        data[blockIdx.x] = 1;
        __threadfence();
        flags[blockIdx.x] = 1;
    }
}

__global__ void signals_through_a_byte(Byte *bytes, int at)
{
    int *data = (int *)bytes + 1;
    if (blockIdx.x == 0) {
        *data = 1;
        Ref<Byte>(bytes[at + 2]).store(1);
    } else {
        while (!Ref<Byte>(bytes[at + 2]).load())
            continue;
        data[blockIdx.x] = *data;
    }
}

int main()
{
    for (auto kernel : {adds_beside_bytes, adds_to_a_stored_byte, adds_nothing_to_a_stored_byte, loads_beside_bytes,
                        loads_a_stored_byte, adds_beside_halfwords, adds_to_a_stored_halfword, swaps_beside_bytes,
                        swaps_a_stored_byte, sets_a_bit_and_counts_beside_bytes, sets_a_bit_of_a_stored_byte,
                        swaps_within_a_stored_word, waits_for_a_neighbouring_byte, signals_through_a_byte})
        kernel<<<3, 1>>>(zeros<Byte>(16), 1);
    return finish();
}

// Each result would be 0, or the comparison true, if a 64-bit integer were rounded to a double on its way.
#include <samebits.h>
#include <stdio.h>

__managed__ sb_accumulator full;
__managed__ sb_compact compact;
__managed__ sb_dd sum;

__global__ void add(long odd, unsigned long long largest)
{
    atomicAdd(&full, odd);
    atomicAdd(&full, -0x1p62);
    atomicAdd(&compact, largest);
    atomicAdd(&compact, -0x1p64);
    sum = -0x1p62;
    sum += odd;
}

int main()
{
    const long odd = (1L << 62) + 1;
    add<<<1, 1>>>(odd, ~0ULL);
    cudaDeviceSynchronize();
    constexpr sb_dd largest = ~0ULL;
    printf("%g %g %g %g ", sb_accumulator_round(&full), sb_compact_round(&compact), sum.hi, largest.lo);
    printf("%g %g %d\n", (odd * sb_dd(2)).lo, sb_dd(-0x7fffffffffffffffLL).lo, sb_dd(0x1p62) == odd);
}

// printf in a kernel: its conversions, what it returns, and the order of a warp's lines.
#include "show.cuh"

__global__ void conversions(double zero)
{
    printf("no arguments, 100%%\n");
    printf("%d %i %u %x %X %o %c\n", -1, 42, -1, 0xbeef, 0xbeef, 8, 'z');
    printf("[%5d] [%-5d] [%05d] [%+d] [% d] [%#x] [%#o] [%.4d]\n", 42, 42, 42, 42, 42, 42, 42, 42);
    printf("%hd %hu %ld %lu %lld %llx\n", (short)-2, (unsigned short)65535, -3L, ~0UL, -(1LL << 62), 1ULL << 63);
    printf("%d %f %c %lld %d %g\n", 1, 2.5f, '3', 4LL, 5, 6.0);
    printf("%f %e %E %g %G %a %A\n", 0.1, 0.1, 1e100, 1e-5, 1e-5, 0.1, 1.5);
    printf("[%10.3f] [%-10.2e] [%+.0f] [%#.0f] [%.17g] [%.20f] [%lf]\n", 3.14159, 3.14159, 2.5, 2.0, 0.1, 0.1f, 1.0);
    printf("%f %f %f %g\n", 1 / zero, -1 / zero, -zero, 5e-324);
    printf("%f %f\n", zero / zero, (float)zero / (float)zero);
    printf("[%s] [%8s] [%-8s] [%.2s] [%s]\n", "text", "text", "text", "text", "");
    printf("%p\n", (void *)0x1234);
    printf("[%*d]\n", 6, 42);
    printf("a line ");
    printf("in two parts\n");
}

__global__ void returned()
{
    int none = printf("none\n"), three = printf("%d %d %s\n", 1, 2, "three");
    printf("returned %d and %d\n", none, three);
}

__global__ void in_lane_order()
{
    printf("first from %d\n", threadIdx.x);
    __syncwarp();
    printf("second from %d\n", threadIdx.x);
}

int main()
{
    conversions<<<1, 1>>>(0);
    returned<<<1, 1>>>();
    in_lane_order<<<1, 4>>>();
    check(cudaDeviceSynchronize());
    printf("from the host\n");
}

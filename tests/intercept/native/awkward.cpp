// Code that probes must leave exactly as it is. It prints the bits of all that it computes.
#include <cfenv>
#include <cerrno>
#include <cmath>
#include <csetjmp>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <vector>

#ifdef LIBRARY
thread_local double carried = 0.25;

// A leaf, which keeps its locals in the red zone.
double blend(const float *x, int n)
{
    volatile double scratch[8] = {};
    for (int i = 0; i < n; i++)
        scratch[i % 8] = scratch[i % 8] * 0.5 + x[i] * carried;
    carried += scratch[3];
    return scratch[1] - scratch[6];
}

double checked_root(double x)
{
    if (x < 0)
        throw std::domain_error("negative");
    return std::sqrt(x);
}
#else
double blend(const float *x, int n), checked_root(double x), never_defined(double x);

// The linker must still be able to drop this.
double unused(double x)
{
    return never_defined(x * x + 1);
}

static std::jmp_buf escape;

__attribute__((noinline)) static double by_case(int which, double x)
{
    switch (which % 7) {
    case 0: return x * x + 1;
    case 1: return std::fma(x, x, -1);
    case 2: return std::floor(x * 3);
    case 3: return (double)((long double)x / 7);
    case 4: return x > 0.5 ? std::sin(x) : std::exp(x);
    case 5: asm volatile("addsd %0, %0\n\tjmp 1f\n\tud2\n1:" : "+x"(x)); return x;
    default: std::longjmp(escape, 1);
    }
}

int main(int count, char **)
{
    const int n = 3000 + count;
    std::vector<float> x(n), y(n);
    for (int i = 0; i < n; i++)
        x[i] = 1.0f / (i + 3);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    for (int mode : {FE_TONEAREST, FE_UPWARD}) {
        std::fesetround(mode);
        std::feclearexcept(FE_ALL_EXCEPT);
        errno = 17;
#pragma omp parallel for num_threads(3)
        for (int i = 0; i < n; i++)
            y[i] = x[i] * x[n - 1 - i] + std::fabs(y[i] - 0.1f);
        unsigned __int128 carry = 1;
        for (int i = 0; i < n; i++)
            carry = carry * 0x9e3779b97f4a7c15 + (y[i] < x[i]);
        printf("%a %a %llx\n", blend(y.data(), n), y[n / 2], (unsigned long long)(carry >> 64));
        errno = 17;
        volatile double total = 0;
        for (volatile int i = 0; i < 200; i = i + 1) {
            try {
                if (!setjmp(escape))
                    total = total + checked_root(by_case(i, x[i] * 9));
            } catch (const std::domain_error &) {
                total = total * 0.75;
            }
        }
        printf("%a %d %d\n", total, errno, std::fetestexcept(FE_UNDERFLOW));
    }
}
#endif

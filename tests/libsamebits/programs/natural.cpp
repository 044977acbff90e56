// Code written for doubles, with only the type changed. It prints the parts of each result.
extern "C" {
#include <samebits.h>
}

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <type_traits>
#include <vector>

static_assert(std::is_trivial<sb_dd>::value, "it can lie in shared memory, and be copied as bytes");
static_assert(!std::is_convertible<sb_dd, double>::value, "no digits are lost unseen");

template <typename real> static real norm(const std::vector<real> &x)
{
    using std::abs;
    using std::sqrt;
    real sum = 0;
    for (real each : x)
        sum += abs(each) * fabs(+each);
    return sum > 0 ? sqrt(sum) : 0;
}

int main()
{
    std::vector<sb_dd> x(3, -1);
    x[1] = x[0] / 3;
    x[2] = 2 * x[1] - 0.5F;
    const sb_dd results[] = {norm(x), std::accumulate(x.begin(), x.end(), sb_dd()), std::max(x[0], x[1])};
    for (sb_dd result : results)
        std::printf("%a %a\n", (double)result, result.lo);
}

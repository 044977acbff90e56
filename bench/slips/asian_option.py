"""An Asian option by Monte Carlo. CuPy's RawKernel against NumPy, in float64, with an integer generator.

Rounding moves no printed number by more than 1e-10.
"""

import cupy as cp
import numpy as np

PATHS, DATES = 200, 6
DRIFT, VOLATILITY, STRIKE = 0.004, 0.09, 0.97


def on_cpu(seeds):
    state = seeds.copy()
    price, total = np.ones(PATHS), np.zeros(PATHS)
    for _ in range(DATES):
        state = state * np.uint32(1664525) + np.uint32(1013904223)
        first = ((state >> 8) + 0.5) / 16777216.0
        state = state * np.uint32(1664525) + np.uint32(1013904223)
        second = ((state >> 8) + 0.5) / 16777216.0
        shock = np.sqrt(-2.0 * np.log(first)) * np.cos(6.283185307179586 * second)
        price = price * np.exp(DRIFT - 0.5 * VOLATILITY * VOLATILITY + VOLATILITY * shock)
        total += price
    return 0.98 * np.maximum(total / DATES - STRIKE, 0.0)


SOURCE = r"""
// GPU kernels
extern "C" __global__ void draw(unsigned *state, double *shock, int paths) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < paths) {
        unsigned once = state[i] * 1664525u + 1013904223u;
        unsigned twice = once * 1664525u + 1013904223u;
        double first = ((once >> 8) + 0.5) / 16777216.0;
        double second = ((twice >> 8) + 0.5) / 16777216.0;
        shock[i] = sqrt(-2.0 * log(first)) * cos(6.283185307179586 * second);
        state[i] = twice;
    }
}

extern "C" __global__ void grow(const double *shock, double *price, double *total, double mu, double sigma, int paths) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < paths) {
        double exponent = mu - 0.5 * sigma * sigma + sigma * shock[i];
        price[i] *= exp(exponent);
        total[i] += price[i];
    }
}

extern "C" __global__ void settle(const double *total, double *payoff, double strike, int dates, int paths) {
    for (int i = threadIdx.x; i < paths; i += blockDim.x) {
        double average = total[i] / dates;
        payoff[i] = 0.98 * fmax(average - strike, 0.0);
    }
}
// End of the GPU side
"""
draw, grow, settle = (cp.RawKernel(SOURCE, name) for name in ("draw", "grow", "settle"))


# GPU host code
def on_gpu(seeds):
    state = cp.asarray(seeds)
    price = cp.asarray(np.ones(PATHS, np.float64))
    total = cp.asarray(np.zeros(PATHS, np.float64))
    shock = cp.empty(PATHS, np.float64)
    payoff = cp.empty(PATHS, np.float64)
    blocks = (PATHS + 63) // 64
    for _ in range(0, DATES):
        draw((blocks,), (64,), (state, shock, np.int32(PATHS)))
        grow((blocks,), (64,), (shock, price, total, np.float64(DRIFT), np.float64(VOLATILITY), np.int32(PATHS)))
    settle((1,), (96,), (total, payoff, np.float64(STRIKE), np.int32(DATES), np.int32(PATHS)))
    return payoff.get()


# End of the GPU side
seeds = np.random.default_rng(4).integers(0, 2**32, PATHS, dtype=np.uint32)
print(f"value on the CPU {on_cpu(seeds).mean():.14f}, on the GPU {on_gpu(seeds).mean():.14f}")

"""As kinds.cu, for Numba."""

import math

import numpy as np
from numba import cuda, float32, int32, uint8

N = 256


@cuda.jit
def wave(x, out):
    i = cuda.grid(1)
    out[i] = math.sin(7 * x[i])  # math-function


@cuda.jit
def power(x, out):
    i = cuda.grid(1)
    out[i] = x[i] ** 1.7  # math-function


@cuda.jit
def cube(x, out):
    i = cuda.grid(1)
    out[i] = math.sqrt(x[i] ** 3) / 3


@cuda.jit(fastmath=True)
def hurried(x, out):
    i = cuda.grid(1)
    out[i] = float32(x[i]) / float32(x[N - 1 - i])  # fast-math narrowing


@cuda.jit
def narrowed(x, out):
    i = cuda.grid(1)
    out[i] = int32(x[i] * 3e9)  # conversion


@cuda.jit
def pixel(x, out):
    i = cuda.grid(1)
    out[i] = uint8(x[i] * -100)  # conversion


@cuda.jit(device=True)
def blend(a, b):
    return 0.3 * a + b  # contraction


@cuda.jit
def blended(x, out):
    i = cuda.grid(1)
    out[i] = blend(x[i], x[N - 1 - i])


@cuda.jit
def warp_total(x, out):
    total = x[cuda.grid(1)]
    for distance in (16, 8, 4, 2, 1):
        total += cuda.shfl_down_sync(0xFFFFFFFF, total, distance)
    if cuda.laneid == 0:
        cuda.atomic.add(out, 0, total)  # order


@cuda.jit
def slope(x, out):
    i = cuda.grid(1)
    step = 1e-13
    rise = math.sqrt(x[i] + step) - math.sqrt(x[i])  # precision
    out[i] = rise / step


@cuda.jit
def largest(x, out):
    cuda.atomic.max(out, 0, x[cuda.grid(1)] / 3)


values = 0.5 + np.arange(N) * 7919 % 1009 / 1013
for kernel in (wave, power, cube, hurried, narrowed, pixel, blended, warp_total, slope, largest):
    kernel[2, 128](values, np.zeros(N))

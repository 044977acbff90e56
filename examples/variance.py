"""The textbook formula for a variance, in the same words on the CPU and on the GPU. The answers differ."""

import numpy as np
from numba import cuda


@cuda.jit
def variance(mean, mean_square, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = mean_square[i] - mean[i] * mean[i]


# Two readings from each of 4096 sensors.
first = 1e6 + np.arange(4096) / 7
second = first + 0.2
mean, mean_square = (first + second) / 2, (first * first + second * second) / 2

out = cuda.device_array(4096)
variance[128, 32](cuda.to_device(mean), cuda.to_device(mean_square), out)
print("cpu", (mean_square - mean * mean)[0])
print("gpu", out.copy_to_host()[0])

"""The textbook formula for a variance, in the same words on the CPU and on the GPU. The answers differ."""

import numpy as np
from numba import cuda


@cuda.jit
def variance(mean, mean_square, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = mean_square[i] - mean[i] * mean[i]


readings = 1e6 + np.random.default_rng(1).normal(scale=0.1, size=(64, 100))
mean, mean_square = readings.mean(axis=1), (readings * readings).mean(axis=1)

out = cuda.device_array(64)
variance[1, 64](cuda.to_device(mean), cuda.to_device(mean_square), out)
print("cpu", (mean_square - mean * mean)[0])
print("gpu", out.copy_to_host()[0])

"""A histogram that comes out far too small on the GPU: many threads update one bin at once."""

import numpy as np
from numba import cuda


@cuda.jit
def count(values, bins):
    i = cuda.grid(1)
    if i < values.size:
        bins[values[i]] += 1


values = np.arange(10_000) * 7 % 10
bins = cuda.to_device(np.zeros(10, np.int32))
count[157, 64](cuda.to_device(values), bins)
print("cpu", np.bincount(values))
print("gpu", bins.copy_to_host())

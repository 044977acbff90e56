"""Kernels that use libsamebits inexactly, and wrongly."""

import numpy as np
import samebits
from numba import cuda


@cuda.jit
def lossy_terms(x, totals):
    samebits.atomic_add(totals, 0, (x[cuda.grid(1)] + 1e12) - 1e12)  # lossy_terms


@cuda.jit
def never_cleared(x, totals):
    samebits.atomic_add(totals, 0, x[cuda.grid(1)])  # never_cleared


@cuda.jit
def beyond(x, totals):
    samebits.atomic_add(totals, cuda.grid(1) % 2, x[cuda.grid(1)])  # beyond


x = cuda.to_device((np.arange(64) + 3) / 7)
totals = cuda.to_device(samebits.accumulators(1))
lossy_terms[1, 64](x, totals)
totals.copy_to_host()
never_cleared[1, 64](x, cuda.device_array_like(totals))
beyond[1, 64](x, totals)

"""string.cu in Numba and NumPy."""

import sys
import time

import numpy as np
from numba import cuda

N = 1 << 16


@cuda.jit
def advance(now, before, stiffness, damping):
    i = cuda.grid(1)
    if 0 < i < N - 1:
        before[i] = now[i] + damping * (now[i] - before[i]) + stiffness * (now[i - 1] + now[i + 1] - 2 * now[i])


steps, mode = int(sys.argv[1]), sys.argv[2]
now = np.sin(0.37 * np.arange(N)) + np.cos(0.011 * np.arange(N))
before = now.copy()
device = [cuda.to_device(now), cuda.to_device(now)]
for step in range(steps):
    advance[N // 256, 256](device[step % 2], device[1 - step % 2], 0.31 if mode == "slip" else 0.3, 0.99)
gpu = device[steps % 2].copy_to_host()
if mode != "alone":
    start = time.perf_counter()
    for _ in range(steps):
        middle = now[1:-1]
        before[1:-1] = middle + 0.99 * (middle - before[1:-1]) + 0.3 * (now[:-2] + now[2:] - 2 * middle)
        now, before = before, now
    seconds = time.perf_counter() - start
    print(np.abs(gpu - now).max(), seconds)

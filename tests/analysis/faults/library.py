"""Correct uses of Numba's own kernels, of streams and of a grid sync."""

import numpy as np
from numba import cuda, vectorize
from numba.cuda.random import create_xoroshiro128p_states, xoroshiro128p_uniform_float32


@vectorize(["int32(int32, int32)"], target="cuda")
def add(a, b):
    return a + b


@cuda.jit
def draw(states, out):
    out[cuda.grid(1)] = xoroshiro128p_uniform_float32(states, cuda.grid(1)) < 0.5


@cuda.jit
def mirror_rows(table):
    i = cuda.grid(1)
    for row in range(1, table.shape[0]):
        table[row, i] = table[row - 1, table.shape[1] - 1 - i] + 1
        cuda.cg.this_grid().sync()


total = cuda.reduce(lambda a, b: a + b)
print(total(np.arange(5)), total(np.arange(1000)), add(np.arange(100, dtype=np.int32), np.int32(1))[-1])

table = cuda.device_array((4, 128), np.int32)
table[0] = 3
table[0, 0] = 5
mirror_rows[4, 32](table)
print(table.copy_to_host()[3, -1])

coins, fetched = cuda.device_array(64, np.int32), cuda.pinned_array(64, np.int32)
for start in (0, 32):
    stream = cuda.stream()
    draw[1, 32, stream](create_xoroshiro128p_states(32, seed=start), coins[start : start + 32])
    coins[start : start + 32].copy_to_host(fetched[start : start + 32], stream=stream)
cuda.synchronize()

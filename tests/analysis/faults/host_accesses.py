"""Numba's managed, mapped and pinned arrays. A comment names the kernel that its line races with."""

import faulthandler
import tempfile

import numba
import numpy as np
from numba import cuda

faulthandler.enable()
N = 20000
GRID = (N + 255) // 256, 256


@cuda.jit
def before_numpy(out):
    if cuda.grid(1) < out.size:
        out[cuda.grid(1)] = 1


@cuda.jit
def before_compiled_code(out):
    if cuda.grid(1) < out.size:
        out[cuda.grid(1)] = 2


@cuda.jit
def adds_atomically(total):
    cuda.atomic.add(total, 0, 1)


@cuda.jit
def signals(data, flag):
    data[0] = 7
    cuda.threadfence_system()
    flag[0] = 1


@cuda.jit
def doubles(half):
    if cuda.grid(1) < half.size:
        half[cuda.grid(1)] *= 2


@cuda.jit
def leaves_first(out):
    if 0 < cuda.grid(1) < out.size:
        out[cuda.grid(1)] = 3


@cuda.jit
def counts(bins):
    cuda.atomic.add(bins, cuda.grid(1) % 4, 1)


@numba.njit(nogil=True)
def last(values):
    return values[-1]


managed = cuda.managed_array(N, np.float64)
before_numpy[GRID](managed)
np.sum(np.asarray(managed))  # before_numpy

mapped = cuda.mapped_array(N, np.float64)
before_compiled_code[GRID](mapped)
last(np.asarray(mapped))  # before_compiled_code

total = cuda.managed_array(1, np.int32)
total[0] = 0
adds_atomically[1, 32](total)
int(total[0])  # adds_atomically
cuda.synchronize()

total[0] = 0
signals[1, 1](mapped, total)
while not total[0]:
    pass
assert mapped[0] == 7

streams, staging = [cuda.stream(), cuda.stream()], cuda.pinned_array((2, 700), np.int32)
with tempfile.TemporaryFile(buffering=0) as file:
    np.arange(4 * 700, dtype=np.int32).tofile(file)
    file.seek(0)
    for turn in range(4):
        stream, half = streams[turn % 2], staging[turn % 2]
        stream.synchronize()
        assert file.readinto(half) == half.nbytes
        on_device = cuda.to_device(half, stream)
        doubles[3, 256, stream](on_device)
        on_device.copy_to_host(half, stream)
cuda.synchronize()
assert staging[1, -1] == 2 * (4 * 700 - 1)

counts[1, 32](cuda.managed_array(4, np.int32))
cuda.synchronize()

result = cuda.device_array(N, np.float64)
leaves_first[GRID](result)
result = result.copy_to_host()
result[0] = 0
print(result.sum())

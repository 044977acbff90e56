"""A Numba kernel against Python's math, NumPy and njit. Prints how many results differ, and a hash of the GPU's."""

import math
import zlib

import numpy as np
from numba import cuda, njit

NAMES = ("exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "tanh", "atan", "atan2", "pow", "%", "*")


def compute(x, y, out):
    out[0], out[1], out[2], out[3] = math.exp(x), math.expm1(x), math.log(y), math.log2(y)
    out[4], out[5], out[6], out[7] = math.log10(y), math.log1p(y), math.sin(x), math.cos(x)
    out[8], out[9], out[10], out[11] = math.tan(x), math.tanh(x), math.atan(x), math.atan2(x, y)
    out[12], out[13], out[14] = math.pow(y, x), x % y, (x * y + x) / y + x / y


on_device, compiled = cuda.jit(fastmath=True)(compute), njit(fastmath=True)(compute)


@cuda.jit(fastmath=True)
def kernel(x, y, out):
    i = cuda.grid(1)
    on_device(x[i], y[i], out[i])


def with_numpy(x, y):
    columns = [np.exp(x), np.expm1(x), np.log(y), np.log2(y), np.log10(y), np.log1p(y), np.sin(x), np.cos(x), np.tan(x)]
    columns += [np.tanh(x), np.arctan(x), np.arctan2(x, y), y**x, x % y, (x * y + x) / y + x / y]
    return np.stack(columns, axis=1)


def by_rows(function, x, y):
    out = np.empty((len(x), len(NAMES)), x.dtype)
    for row in zip(x, y, out, strict=True):
        function(*row)
    return out


for kind in (np.float64, np.float32):
    steps = np.arange(1024)
    x, y = ((steps * 37 % 1021 - 510.5) / 75.3).astype(kind), ((steps * 101 % 1019 + 1) / 349.7).astype(kind)
    out = cuda.device_array((len(x), len(NAMES)), kind)
    kernel[1, 1024](cuda.to_device(x), cuda.to_device(y), out)
    gpu = out.copy_to_host()
    hosts = {"NumPy": with_numpy(x, y), "njit": by_rows(compiled, x, y)}
    if kind is np.float64:
        hosts["math"] = by_rows(compute, x, y)
    for host, cpu in hosts.items():
        which = [name for name, differs in zip(NAMES, (cpu != gpu).any(axis=0), strict=True) if differs]
        print(f"{np.count_nonzero(cpu != gpu)} differ, {zlib.crc32(gpu):08x}: {kind.__name__}, {host}", *which)

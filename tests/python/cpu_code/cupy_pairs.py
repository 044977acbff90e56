"""A line that ends in `# GPU ~ CPU: how` must give that pair, and no other line may give one."""

import ctypes

import cupy as cp
import numpy as np
from cuda.bindings import driver

N = 64
rng = np.random.default_rng(1)
root = cp.RawKernel(
    'extern "C" __global__ void root(double *x, double *y) { y[threadIdx.x] = sqrt(x[threadIdx.x]); }', "root"
)


def ported():
    x, y = rng.uniform(1, 2, N), cp.empty(N)
    root((1,), (N,), (cp.asarray(x), y))
    return y, np.sqrt(x)


d, c = ported()
cp.testing.assert_allclose(d, c)  # d ~ c: tested
d, c = ported()
assert cp.allclose(c, d)  # d ~ c: tested
d, c = ported()
assert cp.asnumpy(d)[5].item() == c[5]  # cp.asnumpy(d)[5].item() ~ c[5]: tested
assert float(d[6]) == c[6]  # float(d[6]) ~ c[6]: tested
d, c = ported()
assert cp.abs(d - cp.asarray(c)).get().max() < 1e-9  # d ~ cp.asarray(c): subtracted
d, c = ported()
out = np.empty(N)
driver.cuMemcpyDtoH(out.ctypes.data, d.data.ptr, out.nbytes)
assert np.array_equal(c, out)  # out ~ c: tested
d, c = ported()
out, library = np.empty(N), ctypes.CDLL("libcuda.so.1")
library.cuMemcpyDtoH_v2(out.ctypes.data_as(ctypes.c_void_p), ctypes.c_uint64(d.data.ptr), ctypes.c_size_t(out.nbytes))
assert np.array_equal(c, out)  # out ~ c: tested
d, c = ported()
print(c[7], d[7])  # d[7] ~ c[7]: printed

made, y = cp.sqrt(cp.arange(N, dtype=float)), cp.empty(N)
root((1,), (N,), (made, y))
assert np.allclose(y.get(), np.sqrt(made.get()))  # y.get() ~ np.sqrt(made.get()): tested

x = cp.asarray(rng.uniform(1, 2, N))
root((1,), (N,), (x, y))
assert cp.abs(y - x).get().max() > 0
assert not np.allclose(y.get(), x.get())
shifted = y - cp.asarray(rng.random(N))

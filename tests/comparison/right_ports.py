"""Right ports, whose CPU code groups and orders its operations in other ways than the kernels do."""

import math

import numpy as np
from numba import cuda, float32


@cuda.jit
def matmul(a, b, c):
    i, j = cuda.grid(2)
    t = float32(0)
    for k in range(a.shape[1]):
        t += a[i, k] * b[k, j]
    c[i, j] = t


@cuda.jit
def tree(x, out):
    s = cuda.shared.array(128, float32)
    t = cuda.threadIdx.x
    m = float32(0)
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        m += x[i]
    s[t] = m
    h = 64
    while h:
        cuda.syncthreads()
        if t < h:
            s[t] += s[t + h]
        h //= 2
    if t == 0:
        out[cuda.blockIdx.x] = s[0]


@cuda.jit
def atomic(x, out):
    cuda.atomic.add(out, 0, x[cuda.grid(1)])


@cuda.jit
def soft(x, out):
    i = cuda.grid(1)
    t = float32(0)
    for k in range(x.shape[1]):
        t += math.exp(x[i, k])
    for k in range(x.shape[1]):
        out[i, k] = math.exp(x[i, k]) / t


@cuda.jit
def poly(x, out):
    i = cuda.grid(1)
    out[i] = ((x[i] - 3) * x[i] + 3) * x[i] - 1


@cuda.jit
def heat(u, v):
    i = cuda.grid(1)
    n = u.size
    v[i] = u[i] + 0.3 * (u[(i + 1) % n] - 2 * u[i] + u[(i + n - 1) % n])


rng = np.random.default_rng(1)


def gemm():
    a, b = rng.standard_normal((2, 32, 256), np.float32)
    b = b.T.copy()
    c = cuda.device_array((32, 32), np.float32)
    matmul[(2, 2), (16, 16)](cuda.to_device(a), cuda.to_device(b), c)
    g = c.copy_to_host()
    print(abs(g - a @ b).max())
    print(abs(g - a.astype(float) @ b).max())
    print(abs(g.T[1:] - (a @ b).T[1:]).max())
    print(abs(g * 2 - (a @ b) * 2).max())
    print(g.sum() - (a @ b).sum())
    print(np.linalg.norm(g) - np.linalg.norm(a @ b))


def sums():
    x = rng.random(16384, np.float32)
    d = cuda.to_device(x)
    one = cuda.device_array(1, np.float32)
    tree[1, 128](d, one)
    g = one.copy_to_host()[0]
    print(g - np.cumsum(x)[-1])
    print(g - x.sum())
    parts = cuda.device_array(16, np.float32)
    tree[16, 128](d, parts)
    p = parts.copy_to_host()
    print(p.sum() - np.cumsum(x)[-1])
    print(p.sum() / x.size - x.mean())
    total = cuda.to_device(np.zeros(1, np.float32))
    atomic[128, 128](d, total)
    print(total.copy_to_host()[0] - x.sum())


def softmax():
    x = 4 * rng.standard_normal((64, 50), np.float32)
    out = cuda.device_array_like(x)
    soft[1, 64](cuda.to_device(x), out)
    e = np.exp(x - x.max(1, keepdims=True))
    print(abs(out.copy_to_host() - e / e.sum(1, keepdims=True)).max())


def cancel():
    x = 1 + rng.standard_normal(256) * 1e-2
    out = cuda.device_array_like(x)
    poly[1, 256](cuda.to_device(x), out)
    print(abs(out.copy_to_host() - (x - 1) ** 3).max())
    print(abs(out.copy_to_host() - (x**3 - 3 * x**2 + 3 * x - 1)).max())


def steps():
    u = np.sin(np.arange(128) * np.pi / 16 + 0.3)
    a, b = cuda.to_device(u), cuda.to_device(u)
    for _ in range(20):
        heat[1, 128](a, b)
        a, b = b, a
        u = 0.4 * u + 0.3 * (np.roll(u, 1) + np.roll(u, -1))
    g = a.copy_to_host()
    print(abs(g - u).max())
    print(sum(g) - u.sum())
    print((g * g).sum() - (u * u).sum())


for port in (gemm, sums, softmax, cancel, steps):
    port()

"""Copies and launches with Numba. Marked lines are at fault, and the rest only look as if they were."""

import sys

import numpy as np
from numba import cuda

N = 48


@cuda.jit
def relax(old, new):
    i = cuda.grid(1)
    new[i] = (old[(i + N - 1) % N] + 2 * old[i] + old[(i + 1) % N]) / 4


@cuda.jit("void(float32[::1], float32[::1])")
def twice(x, y):
    y[cuda.grid(1)] = 2 * x[cuda.grid(1)]


@cuda.jit("void(int32[:], int32[:])")
def thrice(x, y):
    y[cuda.grid(1)] = 3 * x[cuda.grid(1)]


def relaxed(u, steps=1):
    for _ in range(steps):
        u = (np.roll(u, 1) + 2 * u + np.roll(u, -1)) / 4
    return u


def fresh(seed):
    return np.random.default_rng(seed).random(N)


def in_place_reference():
    u = fresh(1)
    d_u, d_v = cuda.to_device(u), cuda.device_array(N)
    u[:] = relaxed(u)
    relax[1, N](d_u, d_v)
    print(np.allclose(d_v.copy_to_host(), u))


def reused_staging():
    staging = fresh(2)
    want, d_u = relaxed(staging), cuda.to_device(staging)
    staging[:] = 0
    d_v = cuda.to_device(staging)
    relax[1, N](d_u, d_v)
    print(np.allclose(d_v.copy_to_host()[:5], want[:5]))


def unread_benchmark():
    u, v = fresh(3), np.zeros(N)
    relax[1, N](cuda.to_device(u), cuda.to_device(v))
    print(np.abs(relaxed(u) - u).max() > 0)


def printed_before_download():
    u, v = fresh(4), np.ones(N)
    d_v = cuda.to_device(v)
    relax[1, N](cuda.to_device(u), d_v)
    print(v[:2])
    want = relaxed(u)
    print(np.abs(want - v).max() > 0)
    print(np.allclose(d_v.copy_to_host(), want))


def strided_as_declared():
    thrice[1, N](cuda.to_device(np.arange(2 * N, dtype=np.int32))[::2], cuda.device_array(N, np.int32))


def never_copied():
    u, v = fresh(5), np.zeros(N)
    d_v = cuda.device_array(N)
    relax[1, N](cuda.to_device(u), d_v)  # transfer
    print(np.allclose(v, relaxed(u)))


def never_copied_and_printed():
    u, v = fresh(6), np.zeros(N)
    d_v = cuda.to_device(v)
    relax[1, N](cuda.to_device(u), d_v)  # transfer
    print(v)


def dropped_download():
    u, v = fresh(12), np.zeros(N)
    d_v = cuda.to_device(v)
    relax[1, N](cuda.to_device(u), d_v)
    d_v.copy_to_host()  # transfer
    print(np.abs(v - relaxed(u)).max())


def odd_swaps():
    u = fresh(7)
    first, second = cuda.to_device(u), cuda.device_array(N)
    old, new = first, second
    for _ in range(5):
        relax[1, N](old, new)
        old, new = new, old
    result = first.copy_to_host()  # transfer
    print(np.allclose(result[1:-1], relaxed(u, 5)[1:-1]))


def early_download():
    u = fresh(8)
    d_u, d_v = cuda.to_device(u), cuda.to_device(u)
    result = d_v.copy_to_host()  # transfer
    relax[1, N](d_u, d_v)
    print("cpu", relaxed(u)[3], "gpu", result[3])


def changed_each_step():
    u = fresh(9)
    d_u, d_v = cuda.to_device(u), cuda.device_array(N)  # transfer
    for step in range(3):
        u[step] += 1
        relax[1, N](d_u, d_v)
    print(np.allclose(d_v.copy_to_host(), relaxed(u)))


def double_for_float():
    twice[1, N](cuda.to_device(fresh(10)), cuda.device_array(N, np.float32))  # argument


def view_for_dense():
    every_other = cuda.to_device(fresh(11).astype(np.float32))[::2]
    twice[1, N // 2](every_other, cuda.device_array(N // 2, np.float32))  # argument


def matrix_for_vector():
    thrice[1, 4](cuda.to_device(np.zeros(4, np.int32)), cuda.to_device(np.zeros((6, 8), np.int32)))  # argument


for name in sys.argv[1:]:
    globals()[name]()

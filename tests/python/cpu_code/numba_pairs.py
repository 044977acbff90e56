"""A line that ends in `# GPU ~ CPU: how` must give that pair, and no other line may give one."""

import logging
import math
import sys
import time
import unittest

import numpy as np
import pytest
from numba import cuda, njit

N = 64
rng = np.random.default_rng(1)
scenarios = []


@cuda.jit
def root(x, y):
    i = cuda.grid(1)
    if i < x.size:
        y[i] = math.sqrt(x[i])


@cuda.jit
def idle(x, y):
    pass


def add_halves(x, partial):
    total = 0.0
    for i in range(cuda.grid(1), x.size, 2):
        total += x[i]
    partial[cuda.grid(1)] = total


def energy(field):
    return 0.5 * (field**2).sum()


def ported(n=N):
    """A new input, the GPU's result and the CPU's."""
    x = rng.uniform(1, 2, n)
    y = cuda.device_array(n)
    root[n // 64, 64](cuda.to_device(x), y)
    return x, y.copy_to_host(), np.sqrt(x)


def scenario(function):
    scenarios.append(function)


@scenario
def tests_of_arrays():
    _, g, c = ported()
    assert np.allclose(c, g)  # g ~ c: tested
    _, g, c = ported()
    np.testing.assert_allclose(g.reshape(8, 8).T, c.reshape(8, 8).T)  # g.reshape(8, 8).T ~ c.reshape(8, 8).T: tested
    _, g, c = ported()
    assert g.astype(np.float32).tolist() == pytest.approx(c)  # g.astype(np.float32).tolist() ~ c: tested
    _, g, c = ported()
    assert (np.concatenate([g[32:], g[:32]]) == np.roll(c, 32)).all()  # * ~ np.roll(c, 32): tested


@scenario
def tests_of_scalars():
    _, g, c = ported()
    assert math.isclose(float(g.sum()) / N, c.mean())  # float(g.sum()) / N ~ c.mean(): tested
    unittest.TestCase().assertAlmostEqual(max(c), max(v / 1 for v in g))  # * ~ max(c): tested
    above, count = int((g > 1.2).sum()), len([v for v in c if v > 1.2])
    assert above == count  # above ~ count: tested


@scenario
def differences():
    _, g, c = ported()
    assert np.linalg.norm(g - c) / np.linalg.norm(c) < 1e-9  # g ~ c: subtracted
    _, g, c = ported()
    assert abs(g / c - 1).max() < 1e-9  # g ~ c: subtracted
    _, g, c = ported()
    c -= g  # g ~ c: subtracted
    assert (c * c).sum() < 1e-9
    _, g, c = ported()
    assert np.allclose(g - np.arange(N), c - np.arange(N))  # g - np.arange(N) ~ c - np.arange(N): tested


@scenario
def bits():
    _, g, c = ported()
    assert g.tobytes() == c.tobytes()  # g.tobytes() ~ c.tobytes(): tested
    _, g, c = ported()
    assert abs(g.view(np.int64) - c.view(np.int64)).max() <= 2  # * ~ c.view(np.int64): subtracted


@scenario
def partial_sums():
    x, partial = rng.uniform(1, 2, N), cuda.device_array(2)
    cuda.jit(add_halves)[1, 2](cuda.to_device(x), partial)
    assert np.isclose(partial.copy_to_host().sum(), x.sum())  # partial.copy_to_host().sum() ~ x.sum(): tested


@scenario
def loops():
    _, g, c = ported()
    for i in range(N):
        assert abs(g[i] - c[i]) < 1e-9  # g[i] ~ c[i]: subtracted
    _, g, c = ported()
    assert all(a == b for a, b in zip(c, g.tolist(), strict=True))  # b ~ a: tested


@scenario
def a_sum_too_long_to_follow_to_its_end():
    def total(values):
        result = 0.0
        for i in range(len(values)):
            result += values[i]
        return result

    _, g, c = ported(1 << 16)
    want = total(c)
    assert total(g) == want  # total(g) ~ want: tested


@scenario
def arguments_that_numba_copies_back():
    x, y = rng.uniform(1, 2, N), np.zeros(N)
    root[1, N](x, y)
    assert np.allclose(y, x**0.5)  # y ~ x ** 0.5: tested
    untouched = np.zeros(N)
    idle[1, N](x, untouched)
    assert np.allclose(untouched, x * 1e-12)  # untouched ~ x * 1e-12: tested


@scenario
def memory_that_both_sides_use():
    x, y = cuda.managed_array(N), cuda.mapped_array(N)
    x[:] = rng.uniform(1, 2, N)
    root[1, N](x, y)
    cuda.synchronize()
    assert np.allclose(y, np.sqrt(x))  # y ~ np.sqrt(x): tested


@scenario
def a_reference_from_a_downloaded_input():
    x, y, buffer = cuda.to_device(rng.uniform(1, 2, N)), cuda.device_array(N), cuda.pinned_array(N)
    root[1, N](x, y)
    y.copy_to_host(buffer)
    want = np.sqrt(x.copy_to_host())
    assert np.array_equal(buffer, want)  # buffer ~ want: tested
    assert y[3] == want[3]  # y[3] ~ want[3]: tested


@scenario
def a_comparison_in_compiled_code():
    _, g, c = ported()
    njit(lambda a, b: abs(a[0] - b[0]))(g, c)  # g ~ c: subtracted


@scenario
def printing():
    start = time.perf_counter()
    x, g, c = ported()
    print(f"{x.size} values in {time.perf_counter() - start:.6f} s, mean input {x.mean():.6f}")
    print(f"cpu {c.mean():.6f}")
    print(f"gpu {g.mean():.6f}")  # g.mean() ~ c.mean(): printed
    _, g, c = ported()
    print(c[:5], g[:5])  # g[:5] ~ c[:5]: printed
    _, g, c = ported()
    for i in range(4):
        print("%d %g %g" % (i, c[i], g[i]))  # noqa: UP031  # g[i] ~ c[i]: printed
    _, g, c = ported()
    logging.warning("%s %s", g.std(), c.std())  # g.std() ~ c.std(): printed


@scenario
def no_pairs():
    x, g, _ = ported()
    _, later, _ = ported()
    assert abs(later - g).max() > 1e-9
    assert not np.allclose(g, x)
    assert abs(g[1:-1] - x[1:-1]).max() > 0
    assert not np.allclose(g, np.zeros(N)) and not np.allclose(g[:2], [1.0, 2.0])
    np.save("result.npy", g)
    assert np.array_equal(np.load("result.npy"), g)
    expected = 1.25
    assert g[0] != expected and (g > 0).sum() == g.size
    assert abs(g.sum() - x.sum()) > 1
    assert abs(energy(g) - energy(x)) > 1
    assert ((g - np.linspace(0, 1, N)) * x).max() > 0
    assert any(g[i] != x[i] for i in range(N))
    corrected = (g - np.linspace(0, 1, N)) / np.hanning(N + 2)[1:-1]
    labels = (g * 4).astype(int)
    assert sum(labels[i] == k for i in range(N) for k in range(8)) == N
    t, dt = 0.0, x[1] / 100
    for i in range(5):
        t += dt
        print(f"{t:.4f} {x[i]:.4f} {corrected[i]:.4f}")
    print(rng.normal(size=N).std(), np.diff(g).std())
    print(x[:5], g[:5], np.float32(1e-3), len(g))


for each in scenarios:
    if each.__name__ in sys.argv[1:] or len(sys.argv) == 1:
        each()

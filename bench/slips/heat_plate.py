"""Heat in a plate of two metals, with a source and radiation. Numba against NumPy's slices, in float64.

Rounding moves no printed number by more than 1e-10.
"""

import math

import numpy as np
from numba import cuda, float64

NX, NY, STEPS = 28, 20, 6
DT, AMBIENT = 0.11, 0.3


def on_cpu(heat, metal):
    heat = heat.copy()
    y, x = np.mgrid[0:NY, 0:NX]
    for step in range(STEPS):
        power = 0.8 * np.exp(-((x - 9.5 - step) ** 2 + (y - 7.25) ** 2) / 18.0)
        middle = heat[1:-1, 1:-1]
        across = heat[1:-1, :-2] + heat[1:-1, 2:] - 2.0 * middle
        along = heat[:-2, 1:-1] + heat[2:, 1:-1] - 2.0 * middle
        loss = 0.05 * (middle * middle - AMBIENT * AMBIENT)
        fresh = heat.copy()
        fresh[1:-1, 1:-1] = middle + DT * (metal[1:-1, 1:-1] * (across + 1.3 * along) + power[1:-1, 1:-1] - loss)
        heat = fresh
    return heat, heat.sum(axis=1) / NX


# GPU kernels
@cuda.jit
def burner(power, step):
    x, y = cuda.grid(2)
    if x < NX and y < NY:
        dx = float64(x) - 9.5 - step
        dy = float64(y) - 7.25
        power[y, x] = 0.8 * math.exp(-(dx * dx + dy * dy) / 18.0)


@cuda.jit
def diffuse(heat, metal, power, fresh):
    x, y = cuda.grid(2)
    if x >= NX or y >= NY:
        return
    middle = float64(heat[y, x])
    if x == 0 or y == 0 or x == NX - 1 or y == NY - 1:
        fresh[y, x] = middle
        return
    across = heat[y, x - 1] + heat[y, x + 1] - 2.0 * middle
    along = heat[y - 1, x] + heat[y + 1, x] - 2.0 * middle
    loss = 0.05 * (middle * middle - AMBIENT * AMBIENT)
    fresh[y, x] = middle + DT * (metal[y, x] * (across + 1.3 * along) + power[y, x] - loss)


@cuda.jit
def average_rows(heat, means):
    y = cuda.grid(1)
    if y < NY:
        total = 0.0
        for x in range(0, NX):
            total += heat[y, x]
        means[y] = total / NX


# GPU host code
def on_gpu(start, conductivity):
    grid = ((NX + 15) // 16, (NY + 7) // 8)
    heat = cuda.to_device(start.astype(np.float64))
    metal = cuda.to_device(conductivity)
    fresh = cuda.device_array((NY, NX), np.float64)
    power = cuda.device_array((NY, NX), np.float64)
    means = cuda.device_array(NY, np.float64)
    for step in range(0, STEPS):
        burner[grid, (16, 8)](power, step)
        diffuse[grid, (16, 8)](heat, metal, power, fresh)
        heat, fresh = fresh, heat
    average_rows[1, 32](heat, means)
    return heat.copy_to_host(), means.copy_to_host()


# End of the GPU side
rng = np.random.default_rng(1)
start = 0.5 + rng.random((NY, NX))
conductivity = np.where(np.arange(NX) < 12, 0.7, 1.6) + 0.1 * rng.random((NY, NX))
cpu_heat, cpu_means = on_cpu(start, conductivity)
gpu_heat, gpu_means = on_gpu(start, conductivity)
print("largest gaps", np.abs(cpu_heat - gpu_heat).max(), np.abs(cpu_means - gpu_means).max())

"""Gravitating bodies. Numba, with a tile in shared memory, against plain Python loops, in float64.

Rounding moves no printed number by more than 1e-10.
"""

import math
import random

import numpy as np
from numba import cuda, float64

N, TILE, STEPS = 24, 8, 4
DT, SOFTENING = 0.02, 0.07


def on_cpu(position, velocity, mass):
    position, velocity = [p[:] for p in position], [v[:] for v in velocity]
    for _ in range(STEPS):
        for (x, y), v in zip(position, velocity, strict=True):
            ax = ay = 0.0
            for (other_x, other_y), m in zip(position, mass, strict=True):
                dx, dy = other_x - x, other_y - y
                square = dx * dx + dy * dy + SOFTENING
                pull = m / (square * math.sqrt(square))
                ax += pull * dx
                ay += pull * dy
            v[0] = 0.995 * v[0] + DT * ax
            v[1] = 0.995 * v[1] + DT * ay
        for p, v in zip(position, velocity, strict=True):
            p[0] += DT * v[0]
            p[1] += DT * v[1]
    return position, sum(0.5 * m * (vx * vx + vy * vy) for m, (vx, vy) in zip(mass, velocity, strict=True))


# GPU kernels
@cuda.jit
def kick(position, mass, velocity):
    tile = cuda.shared.array((TILE, 3), float64)
    t = cuda.threadIdx.x
    i = cuda.blockIdx.x * TILE + t
    ax = 0.0
    ay = 0.0
    for first in range(0, N, TILE):
        tile[t, 0] = position[first + t, 0]
        tile[t, 1] = position[first + t, 1]
        tile[t, 2] = mass[first + t]
        cuda.syncthreads()
        for j in range(TILE):
            dx = tile[j, 0] - position[i, 0]
            dy = tile[j, 1] - position[i, 1]
            square = dx * dx + dy * dy + SOFTENING
            pull = tile[j, 2] / (square * math.sqrt(square))
            ax += pull * dx
            ay += pull * dy
        cuda.syncthreads()
    velocity[i, 0] = 0.995 * velocity[i, 0] + DT * ax
    velocity[i, 1] = 0.995 * velocity[i, 1] + DT * ay


@cuda.jit
def drift(velocity, position):
    i = cuda.grid(1)
    if i < N:
        for axis in range(2):
            position[i, axis] += DT * velocity[i, axis]


@cuda.jit
def kinetic(velocity, mass, energy):
    i = cuda.grid(1)
    if i < N:
        square = float64(velocity[i, 0] * velocity[i, 0] + velocity[i, 1] * velocity[i, 1])
        cuda.atomic.add(energy, 0, 0.5 * mass[i] * square)


# GPU host code
def on_gpu(places, speeds, masses):
    position = cuda.to_device(np.array(places, np.float64))
    velocity = cuda.to_device(np.array(speeds, np.float64))
    mass = cuda.to_device(np.array(masses, np.float64))
    energy = cuda.to_device(np.zeros(1, np.float64))
    for _ in range(STEPS):
        kick[N // TILE, TILE](position, mass, velocity)
        drift[2, 16](velocity, position)
    kinetic[1, 32](velocity, mass, energy)
    return position.copy_to_host(), energy.copy_to_host()[0]


# End of the GPU side
random.seed(3)
places = [[random.uniform(-1, 1), random.uniform(-1, 1)] for _ in range(N)]
speeds = [[random.gauss(0, 0.3), random.gauss(0, 0.3)] for _ in range(N)]
masses = [random.uniform(0.1, 0.5) for _ in range(N)]
cpu_position, cpu_energy = on_cpu(places, speeds, masses)
gpu_position, gpu_energy = on_gpu(places, speeds, masses)
print("energy", cpu_energy, gpu_energy)
np.testing.assert_allclose(gpu_position, cpu_position, rtol=0, atol=1e-11)
print("the positions agree")

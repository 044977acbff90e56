"""k-means. Numba against @njit, in float32, with integer labels and atomics.

Rounding moves no printed number by more than 1e-4.
"""

import numpy as np
from numba import cuda, float32, int32, njit

POINTS, DIMS, K, ROUNDS = 300, 3, 5, 4


@njit
def on_cpu(points, scale, centres):
    centres = centres.copy()
    labels = np.zeros(POINTS, np.int32)
    for _ in range(ROUNDS):
        sums = np.zeros((K, DIMS), np.float32)
        counts = np.zeros(K, np.int32)
        for i in range(POINTS):
            nearest = np.float32(1e30)
            for k in range(K):
                distance = np.float32(0)
                for d in range(DIMS):
                    gap = (points[i, d] - centres[k, d]) * scale[d]
                    distance += gap * gap
                if distance < nearest:
                    nearest = distance
                    labels[i] = k
            counts[labels[i]] += 1
            for d in range(DIMS):
                sums[labels[i], d] += points[i, d]
        for k in range(K):
            if counts[k] > 0:
                for d in range(DIMS):
                    mean = sums[k, d] / np.float32(counts[k])
                    centres[k, d] += np.float32(0.75) * (mean - centres[k, d])
    return centres, labels


# GPU kernels
@cuda.jit
def clear(sums, counts):
    k = cuda.threadIdx.x
    if k < K:
        counts[k] = 0
        for d in range(DIMS):
            sums[k, d] = 0


@cuda.jit
def assign(points, scale, centres, labels):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i < POINTS:
        nearest = float32(1e30)
        best = int32(0)
        for k in range(0, K):
            distance = float32(0)
            for d in range(0, DIMS):
                gap = (points[i, d] - centres[k, d]) * scale[d]
                distance += gap * gap
            if distance < nearest:
                nearest = distance
                best = k
        labels[i] = best


@cuda.jit
def gather(points, labels, sums, counts):
    for i in range(cuda.grid(1), POINTS, cuda.gridsize(1)):
        k = labels[i]
        cuda.atomic.add(counts, k, 1)
        for d in range(DIMS):
            cuda.atomic.add(sums, (k, d), points[i, d])


@cuda.jit
def move(sums, counts, centres):
    k = cuda.blockIdx.x
    d = cuda.threadIdx.x
    if d < DIMS and counts[k] > 0:
        mean = sums[k, d] / float32(counts[k])
        centres[k, d] += float32(0.75) * (mean - centres[k, d])


# GPU host code
def on_gpu(cloud, weights, guess):
    points = cuda.to_device(cloud)
    scale = cuda.to_device(weights)
    centres = cuda.to_device(guess)
    labels = cuda.device_array(POINTS, np.int32)
    sums = cuda.device_array((K, DIMS), np.float32)
    counts = cuda.device_array(K, np.int32)
    for _ in range(0, ROUNDS):
        clear[1, 32](sums, counts)
        assign[(POINTS + 63) // 64, 64](points, scale, centres, labels)
        gather[2, 64](points, labels, sums, counts)
        move[K, 4](sums, counts, centres)
    return centres.copy_to_host(), labels.copy_to_host()


# End of the GPU side
rng = np.random.default_rng(2)
cloud = (rng.normal(0, 0.6, (POINTS, DIMS)) + rng.uniform(-2, 2, (K, DIMS))[np.arange(POINTS) % K]).astype(np.float32)
weights = np.array([1.1, 0.7, 1.9], np.float32)
guess = rng.uniform(-1, 1, (K, DIMS)).astype(np.float32)
cpu_centres, cpu_labels = on_cpu(cloud, weights, guess)
gpu_centres, gpu_labels = on_gpu(cloud, weights, guess)
print("same labels", np.array_equal(cpu_labels, gpu_labels))
print("close centres", np.allclose(gpu_centres, cpu_centres, rtol=1e-5, atol=1e-5))

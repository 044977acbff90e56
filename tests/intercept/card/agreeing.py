"""For `run --as cpu --on gpu` on a real card: CuPy against NumPy, beside PyTorch. Each line's count must be 0."""

import cupy
import numpy as np
import torch

RAW = """extern "C" __global__ void raw(const float *x, float *y) {
    y[threadIdx.x] = powf(x[threadIdx.x], 1.8f) * 0.3f - 1 / x[threadIdx.x];
}"""


def compare(name, cpu, gpu):
    print(f"{np.count_nonzero(cpu != gpu.get())} differ: {name}")


for kind in (np.float32, np.float64):
    x = np.linspace(0.1, 9, 1024, dtype=kind)
    on_card = cupy.asarray(x)
    compare(
        "array operations", np.exp(x) * np.sin(x) + np.log(x), cupy.exp(on_card) * cupy.sin(on_card) + cupy.log(on_card)
    )
    compare(
        "ElementwiseKernel", x * x - np.tanh(x), cupy.ElementwiseKernel("T x", "T y", "y = x * x - tanh(x)")(on_card)
    )

x = x.astype(np.float32)
out = cupy.empty(len(x), np.float32)
cupy.RawKernel(RAW, "raw", options=("--use_fast_math",))((1,), (len(x),), (cupy.asarray(x), out))
compare("RawKernel", x ** np.float32(1.8) * np.float32(0.3) - 1 / x, out)
compare("a ready-made reduction", x.max(), cupy.asarray(x).max())
compare("PyTorch", x + x, cupy.asarray(torch.from_numpy(x).cuda() * 2))

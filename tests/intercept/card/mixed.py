"""A Numba kernel between PyTorch's and cuBLAS's. Needs a card."""

import torch
from numba import cuda


@cuda.jit
def residual(a, b, product, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = a[i] * b[i] - product[i]


torch.manual_seed(1)
square = torch.rand(64, 64, device="cuda")
a = (square @ square).flatten()
b = torch.sin(a)
product = a * b
out = torch.empty_like(a)
residual[16, 256](*(cuda.as_cuda_array(tensor) for tensor in (a, b, product, out)))
print(torch.count_nonzero(out).item(), out.cpu()[0].item())

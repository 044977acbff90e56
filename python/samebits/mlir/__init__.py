"""The library inside numba-cuda-mlir's kernels. Importing this registers it there."""

from numba_cuda_mlir.extending import refresh_registries

from . import calls, values

__all__ = ["calls", "values"]

refresh_registries(include_uninitialized_cuda=False)

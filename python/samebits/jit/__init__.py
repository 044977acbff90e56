"""The library inside @njit and @cuda.jit. Importing this registers it with Numba, which numba-cuda then follows."""

from . import accumulators, arrays, double_double, guards

__all__ = ["accumulators", "arrays", "double_double", "guards"]

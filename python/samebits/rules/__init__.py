"""What each call means in compiled code, for any of Numba's compilers: `jit` and `mlir` register these rules.

Numba and numba-cuda-mlir each have their own copy of the classes of types, so the rules know a type by its name.
"""

from . import accumulators, double_double, functions

FUNCTIONS = [*functions.FUNCTIONS, *double_double.FUNCTIONS, *accumulators.FUNCTIONS]

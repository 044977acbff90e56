"""Under `run --as cpu --on gpu`, turns off Numba's `fastmath` on the CPU, as kernels.py does for kernels."""

from typing import Any

from .driver import library


def patch(options: Any) -> None:
    """Every decorator's option passes through this class."""
    if library.samebits_is_agreeing():
        start = options.FastMathOptions.__init__
        options.FastMathOptions.__init__ = lambda self, _value: start(self, False)

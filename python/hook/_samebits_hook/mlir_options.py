"""Has numba-cuda-mlir give every kernel line information."""

from typing import Any


def patch(decorators: Any) -> None:
    verify = decorators.verify_target_options
    decorators.verify_target_options = lambda options: verify(options | {"lineinfo": not options.get("debug")})

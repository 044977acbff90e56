"""Adds each Numba shared array's name and shape to its symbol, which is all that the PTX says of it."""

import functools
import importlib
import traceback
from typing import Any


def assigned_name() -> str:
    """The variable that Numba is now lowering an assignment to."""
    frames = (frame for frame, _ in traceback.walk_stack(None) if frame.f_code.co_name == "lower_assign")
    return next((frame.f_locals["inst"].target.name.partition(".")[0] for frame in frames), "")


@functools.cache
def start() -> None:
    lowering: Any = importlib.import_module("numba.cuda.cudaimpl")
    make_array = lowering._generic_array

    @functools.wraps(make_array)
    def make_named_array(*arguments: Any, **options: Any) -> Any:
        name = assigned_name()
        if options.get("symbol_name", "").startswith("_cudapy_smem") and name.isascii() and name.isidentifier():
            options["symbol_name"] += "$" + "$".join([name, *map(str, options["shape"])])
        return make_array(*arguments, **options)

    lowering._generic_array = make_named_array

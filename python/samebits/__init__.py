"""samebits explains why a GPU result differs from the CPU's, and gives the same bits on both. See docs/library.md.

Each name is imported when it is first used, so that importing the package is quick and needs no other.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .imports import extend_numba

if TYPE_CHECKING:
    from . import math as math
    from .accumulation import *  # noqa: F403
    from .arithmetic import add, mul  # noqa: F401
    from .command import Report  # noqa: F401
    from .comparison import compare  # noqa: F401
    from .double_double import dd  # noqa: F401
    from .library import accumulator_dtype, compact_dtype  # noqa: F401
    from .notebook import load_ipython_extension  # noqa: F401
    from .totals import *  # noqa: F403

_MODULES = ("math", "testing")
_NAMES = {
    "accumulation": "Accumulator accumulators atomic_add atomic_add_product atomic_merge clear out_of_range rounded",
    "arithmetic": "add mul",
    "command": "Report",
    "comparison": "compare",
    "double_double": "dd",
    "library": "accumulator_dtype compact_dtype",
    "notebook": "load_ipython_extension",
    "totals": "dot scatter_add sum sum_segments sum_several",
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}

# `from samebits import *` leaves Python's own sum and math alone.
__all__ = [name for name in _HOMES if name != "sum"]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f".{name}", __name__)
    if name == "__version__":
        globals()[name] = import_module(".installation", __name__).version()
    elif name in _HOMES:
        globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_MODULES, "__version__"])


extend_numba()

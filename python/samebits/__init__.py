"""samebits explains why a GPU result differs from the CPU's. See `samebits --help` for the command."""

from importlib.metadata import version

from .command import Report
from .comparison import compare
from .notebook import load_ipython_extension

__all__ = ["Report", "compare", "load_ipython_extension"]
__version__ = version("samebits")

"""samebits explains why a GPU result differs from the CPU's. See `samebits --help` for the command."""

from importlib.metadata import version

__version__ = version("samebits")

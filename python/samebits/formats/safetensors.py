"""safetensors files."""

from collections.abc import Iterator
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors import safe_open

from .members import Member, attributes_of, members_of


def read(path: Path) -> Iterator[Member]:
    # The library looks for the 8-bit types in NumPy's own namespace.
    vars(np).update({name: kind for name, kind in vars(ml_dtypes).items() if name.startswith("float8")})
    with safe_open(path, "numpy") as file:
        for name in sorted(file.keys()):
            yield from members_of(name, file.get_tensor(name))
        yield from attributes_of("", file.metadata() or {})

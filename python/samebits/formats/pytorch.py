"""What torch.save writes. Both libraries unpickle only a fixed list of types, so no code in the file is run."""

import argparse
import pickle
import re
import sys
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .members import Member, is_narrow_float, members_of, narrow_floats


class NumpyObject:
    """Stands for NumPy's dtypes, arrays and scalars, whose own constructors would take a file's bytes for pointers."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def value(self) -> Any:
        if isinstance(self.arguments[0], str):  # a dtype, which is given as its code
            return self.state[1] + self.arguments[0]
        _, shape, kind, is_fortran, data = self.state or (1, (), self.arguments[0], False, self.arguments[1])
        dtype = np.dtype(kind.value())
        if dtype.kind not in "biufcSU":
            return Member("", error="it is a NumPy array of objects or records. Save its numbers as a plain array")
        return np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran else "C")


# What NumPy's pickles call, in its versions 1 and 2. The last three spell bytes.
NUMPY_CALLS: dict[tuple[str, str], Any] = {
    ("numpy", "dtype"): NumpyObject,
    ("numpy", "ndarray"): NumpyObject,
    ("numpy.core.multiarray", "_reconstruct"): NumpyObject,
    ("numpy.core.multiarray", "scalar"): NumpyObject,
    ("numpy._core.multiarray", "_reconstruct"): NumpyObject,
    ("numpy._core.multiarray", "scalar"): NumpyObject,
    ("_codecs", "encode"): str.encode,
    ("__builtin__", "bytes"): bytes,
    ("builtins", "bytes"): bytes,
}


def plain(value: Any) -> Any:
    if isinstance(value, argparse.Namespace | Mapping):
        return {key: plain(item) for key, item in (value if isinstance(value, Mapping) else vars(value)).items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, NumpyObject):
        return value.value()
    torch = sys.modules.get("torch")
    if not torch or not isinstance(value, torch.Tensor):
        return str(value) if torch and isinstance(value, torch.dtype | torch.device) else value
    tensor = value.dequantize() if value.is_quantized else value.to_dense()
    if is_narrow_float(tensor.dtype):
        return narrow_floats(tensor.float().numpy(force=True), tensor.dtype)
    return tensor.numpy(force=True)


def load_with_torch(path: Path) -> Any:
    import torch

    if torch.__version__ < "2.10":  # before that, a file could get round weights_only: CVE-2026-24747
        raise ImportError(name="torch")
    allowed: list[Any] = [argparse.Namespace, *((call, ".".join(name)) for name, call in NUMPY_CALLS.items())]
    try:
        with torch.serialization.safe_globals(allowed), path.open("rb") as file:
            return plain(torch.load(file, map_location="cpu", weights_only=True))
    except (pickle.UnpicklingError, RuntimeError) as error:
        # PyTorch's own message advises running the code.
        if "weights_only" not in str(error):
            raise
        named = re.search(r"GLOBAL (\S+)", str(error))
        advice = "which only running its code would load. Save tensors, or a model's state_dict()"
        return Member("", error=f"it holds {named[1] if named else 'an object'}, {advice}")


def read(path: Path) -> Iterator[Member]:
    with path.open("rb") as file:
        if file.read(2) == b"PK" and not zipfile.is_zipfile(file):
            raise EOFError("its archive has no directory")
    # ptloader is small and starts at once, but knows only dense tensors in plain containers.
    with suppress(Exception):
        import ml_dtypes  # noqa: F401 (it gives NumPy the bfloat16 that ptloader looks for)
        import ptloader

        loaded = ptloader.load(path, torchscript_mode="strict", payload="data", pickle_global_registry=NUMPY_CALLS)
        return members_of("", plain(loaded))
    return members_of("", load_with_torch(path))

"""What torch.save writes. Both libraries unpickle only a fixed list of types, so no code in the file is run."""

import argparse
import pickle
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .members import Member, is_narrow_float, members_of, narrow_floats


def plain(value: Any) -> Any:
    import torch

    if isinstance(value, argparse.Namespace | Mapping):
        return {key: plain(item) for key, item in (value if isinstance(value, Mapping) else vars(value)).items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if not isinstance(value, torch.Tensor):
        return str(value) if isinstance(value, torch.dtype | torch.device) else value
    tensor = value.dequantize() if value.is_quantized else value.to_dense()
    if is_narrow_float(tensor.dtype):
        return narrow_floats(tensor.float().numpy(force=True), tensor.dtype)
    return tensor.numpy(force=True)


def load_with_torch(path: Path) -> Any:
    import torch

    if torch.__version__ < "2.6":  # before that, a file could get round weights_only
        raise ImportError(name="torch")
    types = [type(np.dtype(code)) for code in np.typecodes["AllInteger"] + np.typecodes["AllFloat"] + "?"]
    makers: list[Any] = [np.zeros(1).__reduce__()[0], np.float64().__reduce__()[0], np.ndarray, np.dtype]
    try:
        with torch.serialization.safe_globals([*types, *makers, argparse.Namespace]), path.open("rb") as file:
            return plain(torch.load(file, map_location="cpu", weights_only=True))
    except (pickle.UnpicklingError, RuntimeError) as error:
        # PyTorch's own message advises running the code.
        if "weights_only" not in str(error):
            raise
        named = re.search(r"GLOBAL (\S+)", str(error))
        advice = "which only running its code would load. Save tensors, or a model's state_dict()"
        return Member("", error=f"it holds {named[1] if named else 'an object'}, {advice}")


def read(path: Path) -> Iterator[Member]:
    # ptloader is small and starts at once, but knows only dense tensors in plain containers.
    with suppress(Exception):
        import ml_dtypes  # noqa: F401 (it gives NumPy the bfloat16 that ptloader looks for)
        import ptloader

        return members_of("", ptloader.load(path, torchscript_mode="strict", payload="data"))
    return members_of("", load_with_torch(path))

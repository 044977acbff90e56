"""Explains the difference between a CPU function and a GPU function."""

import copy
import functools
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .command import Report, call_under_command
from .host import on_host

CHANGED_ON_HOST = (
    "The verdict is on an array that a kernel wrote. The GPU function's result differs from the CPU's all the same, so "
    "its host code changes that array or gives another."
)


def changed_argument(before: Sequence[Any], after: Sequence[Any]) -> int:
    import numpy

    changed = [
        index
        for index, (old, new) in enumerate(zip(before, after, strict=True))
        if isinstance(old, numpy.ndarray) and old.tobytes() != new.tobytes()
    ]
    if len(changed) != 1:
        raise ValueError(
            f"the CPU function returns nothing and changes {len(changed)} of its arrays; return the one to compare"
        )
    return changed[0]


def result_of(function: Callable[..., Any], arguments: Sequence[Any], output: int | None) -> Any:
    returned = function(*arguments)
    result = returned if output is None else arguments[output]
    return None if result is None else on_host(result)


def compare(cpu_function: Callable[..., Any], gpu_function: Callable[..., Any], *arguments: Any) -> Report:
    """Runs both functions on copies of the arguments, and gives the report of `samebits why --expect`.

    The result is the array or number that `cpu_function` returns or, if it returns nothing, the one array that it
    changes. `gpu_function` runs in another process, which needs no GPU. It may be `kernel[blocks, threads]`.
    """
    import numpy

    copies = copy.deepcopy(arguments)
    returned = cpu_function(*copies)
    output = changed_argument(arguments, copies) if returned is None else None
    expected = numpy.asarray(returned if output is None else copies[output])
    if expected.dtype.kind not in "fiub":
        raise TypeError(f"the CPU function's result must be an array of real numbers, not of {expected.dtype}")
    with tempfile.TemporaryDirectory(prefix="samebits-") as folder:
        path = Path(folder, "cpu.npy")
        numpy.save(path, expected)
        work = functools.partial(result_of, gpu_function, arguments, output)
        report, result = call_under_command(["why", "--expect", str(path)], work, "samebits {} PROGRAM")
    is_same = result is not None and numpy.array_equal(result.ravel(), expected.ravel(), equal_nan=True)
    if report.get("expect", {}).get("verdict") == "same" and result is not None and not is_same:
        report["warnings"].append(CHANGED_ON_HOST)
        report.text += f"\nsamebits: warning: {CHANGED_ON_HOST}"
    return report

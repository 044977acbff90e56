"""Patches Numba, and tells the driver of each kernel's name and arrays and of a failure to compile."""

import ctypes
import functools
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from . import builtin_numba, card, lines, places, references, signatures
from .driver import Argument, library

MOST_LINES_OF_ERROR = 6
PTX_KINDS = {"float": "f", "int": "s", "uint": "u"}


def ptx_type(element: Any) -> bytes | None:
    number = re.fullmatch(r"(float|int|uint)(\d+)", str(element))
    if number:
        return (PTX_KINDS[number[1]] + number[2]).encode()
    return {"bool": b"u8", "bfloat16": b"bf16"}.get(str(element))


def leaves(name: str, kind: Any, types: Any) -> Iterator[tuple[str, Any]]:
    """An argument, with tuples flattened as the kernel receives them."""
    if not isinstance(kind, types.BaseTuple):
        yield name, kind
        return
    fields = getattr(kind, "fields", None)
    for index, member in enumerate(kind):
        yield from leaves(f"{name}.{fields[index]}" if fields else f"{name}[{index}]", member, types)


def arrays_of(dispatcher: Any, kinds: Any, types: Any) -> Iterator[Argument]:
    context = dispatcher.targetctx
    parameter = 0
    for whole_name, whole in zip(inspect.signature(dispatcher.py_func).parameters, kinds, strict=False):
        for name, kind in leaves(whole_name, whole, types):
            parameter += len(context.get_arg_packer([kind]).argument_types)
            if isinstance(kind, types.Array | types.CPointer):
                # An array ends with its address, its shape and its strides.
                dimensions = getattr(kind, "ndim", 0)
                size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
                yield Argument(name.encode(), ptx_type(kind.dtype), parameter - 2 * dimensions - 1, 0, size, dimensions)


def describe_kernels(module: Any) -> None:
    add_overload = module.CUDADispatcher.add_overload

    @functools.wraps(add_overload)
    def add_and_describe(dispatcher: Any, kernel: Any, kinds: Any) -> None:
        add_overload(dispatcher, kernel, kinds)
        arrays = list(arrays_of(dispatcher, kinds, module.types))
        name = re.sub(r"^__(vectorized|gufunc)_", "", dispatcher.py_func.__name__).encode()
        library.samebits_describe(kernel.entry_name.encode(), name, (Argument * len(arrays))(*arrays), len(arrays))

    module.CUDADispatcher.add_overload = add_and_describe


def is_from_compiler(error: BaseException) -> bool:
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    if any(frame.f_code.co_name == "compile_with_lines" for frame in frames):
        return True
    # Numba raises a typing error anew, without the compiler's frames.
    return any(
        kind.__name__ in ("NumbaError", "NvvmError", "UnsupportedBytecodeError") and kind.__module__.startswith("numba")
        for kind in type(error).__mro__
    )


def place_of(error: BaseException) -> tuple[int | None, int]:
    """The user's line that the message quotes, else the one that called the compiler."""
    quoted = [(file, int(line)) for file, line in re.findall(r'^File "(.+)", line (\d+):', plain(error), re.MULTILINE)]
    called = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    for file, line in quoted + called[::-1]:
        if Path(file).exists() and (path := places.users_path(str(Path(file).resolve()))):
            return path, line
    return None, 0


def plain(error: BaseException) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", str(error))


def report_compile_errors() -> None:
    show = sys.excepthook

    def report_and_show(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, Exception) and is_from_compiler(error):
            said = [line.strip() for line in plain(error).partition('\nFile "')[0].splitlines()]
            said = [line for line in said if line and not line.startswith(("Failed in ", "During: "))]
            message = f"Numba could not compile this ({kind.__name__}). Mend it, and run again:\n"
            message += "\n".join(said[:MOST_LINES_OF_ERROR])
            file, line = place_of(error)
            library.samebits_refuse(ctypes.c_char_p(file), line, message.encode(errors="replace"))
        show(kind, error, trace)

    sys.excepthook = report_and_show


def force_option(module: Any, name: str, value: Callable[[dict[str, Any]], bool]) -> None:
    """Kernels and the device functions that they call both take their options from their dispatcher."""
    start = module.CUDADispatcher.__init__

    @functools.wraps(start)
    def start_with_option(self: Any, *arguments: Any, **options: Any) -> None:
        start(self, *arguments, **options)
        self.targetoptions[name] = value(self.targetoptions)

    module.CUDADispatcher.__init__ = start_with_option


def patch(dispatcher: ModuleType) -> None:
    is_builtin = not hasattr(dispatcher, "nvvm")
    if is_builtin:
        places.patch(dispatcher)
        force_option(dispatcher, "lineinfo", lambda options: not options.get("debug"))
    else:
        lines.start(dispatcher)
    describe_kernels(dispatcher)
    signatures.start(dispatcher)
    report_compile_errors()
    if library.samebits_is_agreeing():
        force_option(dispatcher, "fastmath", lambda _options: False)  # what it regroups cannot be undone
    if card.is_present():
        if not is_builtin:  # which links through the driver, where the relay sees the PTX
            card.start()
    elif library.samebits_wants_references():
        (builtin_numba.add_references if is_builtin else references.start)()

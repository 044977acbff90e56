"""Numba does not check the arguments of a kernel that has one explicit signature, so the driver is told of them."""

import functools
from typing import Any

from . import passed


def fits(value: Any, kind: Any) -> bool:
    if (value.dtype.name, len(value.shape)) != (str(kind.dtype), kind.ndim):
        return False
    stride = value.dtype.itemsize
    for length, own in list(zip(value.shape, value.strides, strict=True))[:: -1 if kind.layout == "C" else 1]:
        if kind.layout != "A" and length > 1 and own != stride:
            return False
        stride *= length
    return True


def is_array(value: Any) -> bool:
    return hasattr(value, "strides") and hasattr(getattr(value, "dtype", None), "kind")


def start(module: Any) -> None:
    call = module.CUDADispatcher.call

    @functools.wraps(call)
    def describe_and_call(dispatcher: Any, values: Any, *launch: Any) -> Any:
        kinds = next(iter(dispatcher.overloads), ()) if dispatcher.specialized else ()
        arrays = {
            index: value
            for index, (kind, value) in enumerate(zip(kinds, values, strict=False))
            if isinstance(kind, module.types.Array) and is_array(value)
        }
        if all(fits(value, kinds[index]) for index, value in arrays.items()):
            return call(dispatcher, values, *launch)
        # An array is passed as four words, then its address, its shape and its strides.
        described, total = [], 0
        for index, kind in enumerate(kinds):
            if index in arrays:
                described.append(passed.array(total + 4, arrays[index]))
                total += 5 + 2 * len(arrays[index].shape)
            else:
                total += len(dispatcher.targetctx.get_arg_packer([kind]).argument_types)
        with passed.passing(described, total=total):
            return call(dispatcher, values, *launch)

    module.CUDADispatcher.call = describe_and_call

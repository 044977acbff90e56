"""Exact totals of arrays, each rounded once.

They take arrays of NumPy, CuPy, PyTorch and Numba, and lists. A result has the kind and the device of the first array.
An `out` of floats is overwritten, and one of accumulators is added to. A call that raises leaves it untouched.
"""

import ctypes
import operator
from typing import Any

import numpy as np

from .library import View, float32, function
from .operands import REALS, Call, Operand, Shape, flattened
from .places import place_of
from .tensors import eager

__all__ = ["dot", "scatter_add", "sum", "sum_segments", "sum_several"]


def axes_of(axis: Any, rank: int) -> Shape:
    if axis is None:
        return tuple(range(rank))
    named = [operator.index(one) for one in (axis if isinstance(axis, tuple | list) else [axis])]
    for one in named:
        if not -rank <= one < rank:
            raise np.exceptions.AxisError(one, rank)
    axes = tuple(sorted({one % rank for one in named}))
    if len(axes) < len(named):
        raise ValueError(f"axis {axis} names an axis twice")
    return axes


def is_vector(x: Any) -> bool:
    """Whether C can take it as it is, which is many times quicker for a short one."""
    return type(x) is np.ndarray and x.ndim == 1 and x.dtype in REALS and x.flags.c_contiguous and x.flags.aligned


def of_vectors(name: str, *vectors: Any) -> Any:
    dtype = vectors[0].dtype
    callee = function(f"{name}f", ctypes.c_float) if dtype == float32 else function(name, ctypes.c_double)
    for one in vectors:
        place_of(one)  # for its checks
    return dtype.type(callee(*[ctypes.c_void_p(one.ctypes.data) for one in vectors], ctypes.c_size_t(len(vectors[0]))))


def total(call: Call, x: Operand, y: Operand | None, axes: Shape, keepdims: bool, dtype: Any) -> Any:
    shape = tuple(1 if axis in axes else length for axis, length in enumerate(x.shape) if keepdims or axis not in axes)
    out = call.output(shape, x.dtype, dtype)
    return call.run("sum_axes", out, out if keepdims or not shape else out.with_axes(axes), x, y)


@eager
def sum(x: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """The exact sum of all elements, or along an axis or a tuple of axes, rounded once to `dtype` (default: x's)."""
    if axis is dtype is out is None and not keepdims and is_vector(x):
        return of_vectors("sb_sum", x)
    with Call(x=x, out=out) as call:
        (terms,) = call.reals("x")
        return total(call, terms, None, axes_of(axis, len(terms.shape)), keepdims, dtype)


@eager
def dot(x: Any, y: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """The exact sum of x * y, with no product rounded. It is never a matrix product.

    With no axis, the shapes must be the same. With one, the other axes broadcast: dot(matrix, vector, axis=-1).
    """
    are_alike = is_vector(x) and is_vector(y) and (x.dtype, len(x)) == (y.dtype, len(y))
    if axis is dtype is out is None and not keepdims and are_alike:
        return of_vectors("sb_dot", x, y)
    with Call(x=x, y=y, out=out) as call:
        first, second = call.reals("x", "y")
        shape = first.shape if axis is None else np.broadcast_shapes(first.shape, second.shape)
        axes = axes_of(axis, len(shape))
        for own in first.shape, second.shape:
            padded = (None,) * (len(shape) - len(own)) + own
            if len(own) > len(shape) or any(padded[one] != shape[one] for one in axes):
                raise ValueError(f"x has the shape {first.shape}, but y has {second.shape}")
        return total(call, first.broadcast(shape), second.broadcast(shape), axes, keepdims, dtype)


@eager
def sum_segments(x: Any, offsets: Any, y: Any = None, dtype: Any = None, out: Any = None) -> Any:
    """Element i is the exact sum of x[offsets[i]:offsets[i + 1]], or of its products with the same part of y."""
    with Call(x=x, y=y, offsets=offsets, out=out) as call:
        terms = call.reals("x") if y is None else call.reals("x", "y")
        bounds = call.integers("offsets")
        if len(bounds.shape) != 1 or not bounds.shape[0]:
            raise ValueError(f"offsets must have one axis and at least one element, but its shape is {bounds.shape}")
        result = call.output((bounds.shape[0] - 1,), terms[0].dtype, dtype)
        return call.run("sum_segments", result, result, terms[0], None if y is None else terms[1], bounds)


@eager
def sum_several(*terms: Any, dtype: Any = None, out: Any = None) -> Any:
    """Several totals in one pass over vectors of one length. Each argument is a vector to sum, or a pair to dot.

    So sum_several(x, (x, x), (x, y)) is an array of sum(x), dot(x, x) and dot(x, y).
    """
    if not terms or any(isinstance(term, tuple) and len(term) != 2 for term in terms):
        raise TypeError("each total needs a vector, or a tuple of two vectors")
    groups = [
        dict(zip((f"x{number}", f"y{number}"), term if isinstance(term, tuple) else (term,), strict=False))
        for number, term in enumerate(terms)
    ]
    with Call(**{name: value for group in groups for name, value in group.items()}, out=out) as call:
        operands = [call.reals(*group) for group in groups]
        pointers: Any = ctypes.POINTER(View) * len(terms)
        x = pointers(*(group[0].pointer() for group in operands))
        y = pointers(*(group[1].pointer() if group[1:] else None for group in operands))
        result = call.output((len(terms),), np.result_type(*(group[0].dtype for group in operands)), dtype)
        return call.run("sum_several", result, result, x, y)


@eager
def scatter_add(out: Any, index: Any, values: Any) -> Any:
    """out[index] += values, as numpy.add.at, but each element is rounded once, whatever the order. Returns `out`.

    The indices run along out's first axis, and may not be negative. `values` broadcasts.
    """
    if isinstance(index, tuple):
        raise TypeError("index must be one array; for several axes, flatten out and use numpy.ravel_multi_index")
    with Call(out=out, index=index, values=values) as call:
        (terms,), places = call.reals("values"), call.integers("index")
        result = call.output(None, terms.dtype)
        terms, axes = terms.broadcast(places.shape + result.shape[1:]), len(places.shape)
        return call.run("scatter_add", result, result, flattened(places, axes), flattened(terms, axes))

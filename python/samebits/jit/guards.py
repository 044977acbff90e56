"""Patches Numba where it would silently lose or add terms. Only functions that call the library are affected."""

import functools
from importlib import import_module
from typing import Any

from numba.core import cgutils, pythonapi, types
from numba.np.ufunc.wrappers import _GufuncWrapper
from numba.parfors import parfor_lowering

from ..places import place_of
from .calls import INT, LlvmCode, call_python

DROPPED = (
    "an iteration of a prange raised an exception, such as for an accumulator's index that is out of bounds, so the "
    "loop is unfinished; compile the function without parallel=True to see the exception"
)


def calls_samebits(code: Any) -> bool:
    """Whether a Numba code library, or one that it links, calls libsamebits."""
    modules = [code._final_module, *(linked._get_module_for_linking() for linked in code._linking_libraries)]
    return any(function.name.startswith("sb_") for module in modules for function in module.functions)


def check_arrays(unboxers: dict[type, Any]) -> None:
    """Numba refuses to compile for a masked array, but passes one to code that it compiled for a plain array."""
    unbox = unboxers[types.Array]

    @functools.wraps(unbox)
    def unbox_and_check(kind: Any, given: Any, c: Any) -> Any:
        native = unbox(kind, given, c)
        if any(map(calls_samebits, c.context._codelib_stack[-1:])):
            is_error = cgutils.alloca_once_value(c.builder, native.is_error)
            with c.builder.if_then(c.builder.not_(native.is_error)):
                place = call_python(c, place_of, given)
                c.pyapi.decref(place)
                with c.builder.if_then(cgutils.is_null(c.builder, place), likely=False):
                    c.context.nrt.decref(c.builder, kind, native.value)
                    c.builder.store(cgutils.true_bit, is_error)
            native.is_error = c.builder.load(is_error)
        return native

    unboxers[types.Array] = unbox_and_check


def count_dropped_exceptions(wrapper: Any) -> None:
    """An exception on one of a prange's worker threads ends that thread's share of the loop, and is then lost."""
    write_body = wrapper.gen_loop_body

    @functools.wraps(write_body)
    def write_body_and_count(self: Any, builder: Any, *arguments: Any) -> Any:
        status, is_error = write_body(self, builder, *arguments)
        if self.is_parfors and calls_samebits(self.library):
            with builder.if_then(is_error, likely=False):
                LlvmCode(self.context, builder).call("count_dropped", "long long", 1)
        return status, is_error

    wrapper.gen_loop_body = write_body_and_count


def raise_after_dropped_exceptions(lowering: Any) -> None:
    write_loop = lowering.call_parallel_gufunc

    @functools.wraps(write_loop)
    def write_loop_and_check(lowerer: Any, body: Any, *arguments: Any) -> None:
        if not calls_samebits(body.library):
            write_loop(lowerer, body, *arguments)
            return
        code = LlvmCode(lowerer.context, lowerer.builder)
        before = code.call("count_dropped", "long long", 0)
        write_loop(lowerer, body, *arguments)
        has_dropped = code.builder.icmp_signed("!=", code.call("count_dropped", "long long", 0), before)
        code.refuse_if(code.builder.zext(has_dropped, INT), RuntimeError, DROPPED)

    lowering.call_parallel_gufunc = write_loop_and_check


import_module("numba.core.boxing")  # which registers the function that check_arrays wraps
check_arrays(pythonapi._unboxers.functions)
count_dropped_exceptions(_GufuncWrapper)
raise_after_dropped_exceptions(parfor_lowering)

"""A dd as a value of compiled code: its attributes, casts, constants, boxing and unboxing."""

from typing import Any

from numba.core import cgutils, types
from numba.core.imputils import lower_cast, lower_constant, lower_getattr
from numba.extending import NativeValue, box, unbox

from ..double_double import dd, from_parts
from ..rules.double_double import converted
from .calls import PAIR, LlvmCode, call_python
from .kinds import DD, Class, DoubleDouble

dd._numba_type_ = DD  # type: ignore[attr-defined]

lower_getattr(Class, "dtype")(lambda context, _builder, _kind, _value: context.get_dummy_value())
lower_getattr(DoubleDouble, "hi")(lambda _context, builder, _kind, value: builder.extract_value(value, 0))
lower_getattr(DoubleDouble, "lo")(lambda _context, builder, _kind, value: builder.extract_value(value, 1))
# Without this, Numba would look for a record's field of this name.
lower_getattr(DoubleDouble, "sqrt")(lambda _context, _builder, _kind, value: value)


@lower_cast(types.Number, DoubleDouble)
@lower_cast(types.Boolean, DoubleDouble)
def cast(context: Any, builder: Any, kind: Any, _to: Any, value: Any) -> Any:
    return converted(LlvmCode(context, builder), value, kind)


@lower_constant(DoubleDouble)
def constant(_context: Any, _builder: Any, _kind: Any, value: Any) -> Any:
    return PAIR(list(dd(value)._parts))


def as_complex(given: Any) -> complex:
    return complex(dd(given))


@unbox(DoubleDouble)
def from_python(_kind: Any, given: Any, c: Any) -> Any:
    both = call_python(c, as_complex, given)
    result = cgutils.alloca_once(c.builder, PAIR)
    with c.builder.if_then(cgutils.is_not_null(c.builder, both)):
        c.builder.store(c.unbox(types.complex128, both).value, result)
        c.pyapi.decref(both)
    return NativeValue(c.builder.load(result), is_error=c.pyapi.c_api_error())


@box(DoubleDouble)
def to_python(_kind: Any, value: Any, c: Any) -> Any:
    halves = [c.pyapi.float_from_double(half) for half in cgutils.unpack_tuple(c.builder, value, 2)]
    made = call_python(c, from_parts, *halves)
    for half in halves:
        c.pyapi.decref(half)
    return made

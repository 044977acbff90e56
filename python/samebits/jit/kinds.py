"""Our types in Numba's type system, and the dtypes that stand for them.

Numba takes any structured dtype for a record, which is a reference to bytes of no alignment. A dd must be a value, as a
float is, and an accumulator must be aligned. So these types take the records' place, with data models of their own.
"""

import functools
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models
from numba.core.typeconv import Conversion
from numba.extending import register_model
from numba.np import numpy_support
from numba.parfors.parfor import ConvertNumpyPass

from ..library import KINDS, TOTAL_DTYPES, dd_dtype
from ..rules.accumulators import private_name
from ..rules.code import is_number

LONG = ir.IntType(64)


class Element(types.Record):  # type: ignore[misc]
    """Still a record, so that Numba can find the dtype again."""

    def __init__(self, name: str, dtype: Any) -> None:
        members = [
            (field, {"type": numpy_support.from_dtype(kind), "offset": offset})
            for field, (kind, offset) in dtype.fields.items()
        ]
        super().__init__(members, dtype.itemsize, aligned=True)
        self.name = name

    def __repr__(self) -> str:
        return self.name

    def can_convert_to(self, _context: Any, _other: Any) -> None:
        return None


class DoubleDouble(Element):
    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if is_number(other) else None

    def unify(self, _context: Any, other: Any) -> Any:
        return self if is_number(other) else None


class Total(Element):
    """An element of an array of accumulators."""

    @property
    def total(self) -> str:
        return self.name


class Private(types.Type):  # type: ignore[misc]
    """The type of an Accumulator."""

    def __init__(self, total: Total) -> None:
        self.total, self.size = total.total, total.size
        super().__init__(private_name(total.total))


@register_model(DoubleDouble)
class DoubleDoubleModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("hi", types.float64), ("lo", types.float64)])


@register_model(Total)
class TotalModel(models.RecordModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind)
        self._be_type = ir.ArrayType(LONG, kind.size // 8)
        self._be_ptr_type = self._be_type.as_pointer()


@register_model(Private)
class PrivateModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("owner", types.MemInfoPointer(types.voidptr)), ("address", types.voidptr)])


DD = DoubleDouble("dd", dd_dtype)
TOTALS = {name: Total(name, dtype) for name, dtype in TOTAL_DTYPES.items()}
PRIVATE = {name: Private(total) for name, total in TOTALS.items()}


class Class(types.Function, types.DTypeSpec):  # type: ignore[misc]
    """The name `dd`, which makes a number when called, and also serves as a dtype."""

    dtype = DD


register_model(Class)(models.OpaqueModel)


def recognise_dtypes(support: Any) -> None:
    """Maps our dtypes to our types. Numba has no hook for this, so its function is wrapped."""
    record_of = support.from_struct_dtype

    @functools.wraps(record_of)
    def element_or_record(dtype: Any) -> Any:
        return DD if dtype == dd_dtype else TOTALS[KINDS[dtype]] if dtype in KINDS else record_of(dtype)

    support.from_struct_dtype = element_or_record


def fill_serially(rewriter: Any) -> None:
    """To make a parallel loop of np.zeros, Numba looks for the element's type by name in NumPy."""
    rewrite = rewriter._numpy_to_parfor

    @functools.wraps(rewrite)
    def rewrite_others(self: Any, equivalences: Any, array: Any, call: Any) -> Any:
        is_ours = isinstance(getattr(self.pass_states.typemap[array.name], "dtype", None), Element)
        return None if is_ours else rewrite(self, equivalences, array, call)

    rewriter._numpy_to_parfor = rewrite_others


recognise_dtypes(numpy_support)
fill_serially(ConvertNumpyPass)

"""Our types in numba-cuda-mlir's type system, and the dtypes that stand for them.

It takes any structured dtype for a record, which is a reference to bytes. That suits an accumulator. A dd must be a
value, as a float is, and is held as a complex number, which MLIR's arrays can have as an element.
"""

from typing import Any

from numba_cuda_mlir._mlir import ir
from numba_cuda_mlir._mlir.dialects import llvm
from numba_cuda_mlir.extending import register_model
from numba_cuda_mlir.models import PrimitiveModel, RecordModel
from numba_cuda_mlir.numba_cuda import types
from numba_cuda_mlir.numba_cuda.np import numpy_support
from numba_cuda_mlir.numba_cuda.typeconv import Conversion

from ..library import KINDS, TOTAL_DTYPES, dd_dtype
from ..rules.accumulators import private_name
from ..rules.code import is_number


class DoubleDouble(types.Type):  # type: ignore[misc]
    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if is_number(other) else None

    def unify(self, _context: Any, other: Any) -> Any:
        return self if is_number(other) else None


class Total(types.Record):  # type: ignore[misc]
    """An element of an array of accumulators."""

    def __init__(self, total: str) -> None:
        record = numpy_support.from_struct_dtype(TOTAL_DTYPES[total])
        members = [(name, {"type": field.type, "offset": field.offset}) for name, field in record.fields.items()]
        super().__init__(members, record.size, aligned=True)
        self.total = total


class Private(types.Type):  # type: ignore[misc]
    """The type of an Accumulator."""

    def __init__(self, total: str) -> None:
        self.total = total
        super().__init__(private_name(total))


DD = DoubleDouble("dd")
TOTALS = {total: Total(total) for total in TOTAL_DTYPES}
PRIVATE = {total: Private(total) for total in TOTAL_DTYPES}


class Class(types.Function, types.DTypeSpec):  # type: ignore[misc]
    """The name `dd`, which makes a number when called, and also serves as a dtype."""

    dtype = DD


def pair_type() -> Any:
    return ir.ComplexType.get(ir.F64Type.get())


register_model(Total)(RecordModel)
register_model(DoubleDouble)(lambda manager, kind: PrimitiveModel(manager, kind, pair_type()))
register_model(Private)(lambda manager, kind: PrimitiveModel(manager, kind, llvm.PointerType.get()))


def recognise_dtypes(support: Any) -> None:
    """Maps between our dtypes and our types. There is no hook for this, so the functions are wrapped."""
    record_of, dtype_of = support.from_struct_dtype, support.as_dtype

    def element_or_record(dtype: Any) -> Any:
        return DD if dtype == dd_dtype else TOTALS[KINDS[dtype]] if dtype in KINDS else record_of(dtype)

    support.from_struct_dtype = element_or_record
    support.as_dtype = lambda kind: dd_dtype if kind == DD else dtype_of(kind)


recognise_dtypes(numpy_support)

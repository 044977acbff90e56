"""Our types as values of a kernel: attributes, casts, constants, elements of arrays, and arguments."""

import functools
import operator
from typing import Any

from numba_cuda_mlir.descriptor import _ArgMarshaller
from numba_cuda_mlir.extending import lower_cast, lowering_registry, typeof_impl
from numba_cuda_mlir.lowering.numpy import lower_array_setitem
from numba_cuda_mlir.lowering_utilities.type_conversions import to_mlir_type
from numba_cuda_mlir.mlir_lowering import MLIRLower
from numba_cuda_mlir.numba_cuda import types
from numba_cuda_mlir.numba_cuda.core.errors import TypingError
from numba_cuda_mlir.numba_cuda.typing.typeof import typeof

from ..double_double import dd
from ..rules.code import is_number
from ..rules.double_double import PARTS, converted
from .calls import MlirCode
from .kinds import DD, Class, DoubleDouble, Total, pair_type


class Argument(complex):
    """A dd in the form that the launcher can pass."""


def define_part(position: int, name: str) -> None:
    @lowering_registry.lower_getattr(DoubleDouble, name)
    def write(_context: Any, lowerer: Any, target: Any, number: Any) -> None:
        lowerer.store_var(target, MlirCode(lowerer).parts(lowerer.load_var(number))[position])


@lowering_registry.lower_getattr(Class, "dtype")
def write_dtype(_context: Any, lowerer: Any, target: Any, _owner: Any) -> None:
    lowerer.store_var(target, DD)


@lower_cast(types.Number, DoubleDouble)
@lower_cast(types.Boolean, DoubleDouble)
def cast(_context: Any, lowerer: Any, kind: Any, _to: Any, value: Any) -> Any:
    code = MlirCode(lowerer)
    return converted(code, code.number(value, kind), kind)


def make_constants(lowering: Any) -> None:
    """A global or a captured variable is otherwise kept as a Python object."""
    store = lowering.store_var

    @functools.wraps(store)
    def store_any(self: Any, variable: Any, value: Any) -> None:
        store(self, variable, MlirCode(self).pair(value.hi, value.lo) if isinstance(value, dd) else value)

    lowering.store_var = store_any


def temporary(lowerer: Any, beside: Any, kind: Any) -> Any:
    variable = beside.scope.redefine("$samebits", beside.loc)
    lowerer.fndesc.typemap[variable.name] = kind
    return variable


def index_type(lowerer: Any, index: Any) -> Any:
    """An index is a variable, or else a constant."""
    return lowerer.get_numba_type(index.name) if hasattr(index, "name") else typeof(index)


def read_elements(lowering: Any) -> None:
    """Extends indexing: the compiler's tuple indices read only its own types, and its integer ones only one record."""
    read = lowering.lower_getitem_expr_assign

    @functools.wraps(read)
    def read_any(self: Any, target: Any, array: Any, index: Any) -> None:
        kind, is_array = self.get_numba_type(target.name), isinstance(self.get_numba_type(array.name), types.Array)
        if is_array and kind == DD:
            pair = temporary(self, target, types.complex128)
            read(self, pair, array, index)
            self.store_var(target, self.load_var(pair))
            return
        if is_array and isinstance(kind, Total) and isinstance(index_type(self, index), types.BaseTuple):
            code, axes = MlirCode(self), index_type(self, index).types
            indices = [code.cast(one, axis, "int64") for one, axis in zip(self.load_var(index), axes, strict=True)]
            self.store_var(target, code.element(self.load_var(array), self.get_numba_type(array.name), indices))
            return
        if is_array and isinstance(getattr(kind, "dtype", None), Total):
            axis = index_type(self, index)
            if isinstance(axis, types.Integer):
                row = index if isinstance(index, int) else self.load_var(index)
                index = temporary(self, target, types.UniTuple(axis, 1))
                self.store_var(index, (row,))
        read(self, target, array, index)

    lowering.lower_getitem_expr_assign = read_any


def convert_stored_numbers(lowering: Any) -> None:
    """A number that is stored in an array of dd would otherwise be made a complex one, which rounds a long integer."""
    store = lowering.lower_setitem

    @functools.wraps(store)
    def convert_and_store(self: Any, statement: Any) -> None:
        given, kind = statement.value, self.get_numba_type(statement.value.name)
        if getattr(self.get_numba_type(statement.target.name), "dtype", None) == DD and isinstance(
            kind, types.Number | types.Boolean
        ):
            if not is_number(kind):
                raise TypingError(f"an array of samebits.dd cannot hold a {kind}")
            statement.value = temporary(self, given, DD)
            self.store_var(statement.value, self.lower_cast(kind, DD, self.load_var(given)))
        store(self, statement)

    lowering.lower_setitem = convert_and_store


def pass_double_doubles(marshaller: Any) -> None:
    prepare = marshaller._maybe_copy_to_device_item

    @functools.wraps(prepare)
    def prepare_any(self: Any, value: Any) -> Any:
        return Argument(complex(value)) if isinstance(value, dd) else prepare(self, value)

    marshaller._maybe_copy_to_device_item = prepare_any


for python_type in dd, Argument:
    typeof_impl.register(python_type)(lambda _value, _context: DD)
to_mlir_type.register(DoubleDouble)(lambda _kind: pair_type())
for part in enumerate(PARTS):
    define_part(*part)
lowering_registry.lower(operator.setitem, types.Array, types.Integer, DoubleDouble)(lower_array_setitem)
make_constants(MLIRLower)
read_elements(MLIRLower)
convert_stored_numbers(MLIRLower)
pass_double_doubles(_ArgMarshaller)

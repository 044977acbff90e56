"""Logs the operations of the user's functions that Numba compiles for the CPU, in the second run."""

import ctypes
import functools
import importlib
import math
import operator
from collections.abc import Iterator
from typing import Any

from . import files, host, log, vocabulary
from .host import Kind, Precision

# Compiled code holds the address of each site's flag, which says whether the site has room.
flags: list[ctypes.c_bool] = []
array_expressions: list[Any] = []  # the places of those being lowered, whose own functions have no true lines


def address_of(target: Any) -> int:
    return ctypes.cast(target, ctypes.c_void_p).value or 0


class Emitter:
    """Adds calls of the log to the function that Numba is lowering."""

    def __init__(self, lower: Any) -> None:
        self.lower, self.context, self.builder = lower, lower.context, lower.builder
        self.ir, self.types, self.cgutils, self.arrays = (
            importlib.import_module(name)
            for name in ("llvmlite.ir", "numba.core.types", "numba.core.cgutils", "numba.np.arrayobj")
        )

    def is_number(self, kind: Any) -> bool:
        return isinstance(kind, self.types.Number)

    def precision_of(self, kind: Any) -> Precision:
        if isinstance(kind, self.types.Integer):
            return Precision.INTEGER
        return Precision.SINGLE if getattr(kind, "underlying_float", kind).bitwidth == 32 else Precision.DOUBLE

    def pointer(self, address: int, kind: Any) -> Any:
        return self.builder.inttoptr(self.ir.IntType(64)(address), kind.as_pointer())

    def parts(self, value: Any, kind: Any) -> list[Any]:
        """As doubles: one, or a complex number's two."""
        if isinstance(kind, self.types.Complex):
            wide = self.context.cast(self.builder, value, kind, self.types.complex128)
            return [self.builder.extract_value(wide, part) for part in (0, 1)]
        return [self.context.cast(self.builder, value, kind, self.types.float64)]

    def elements(self, value: Any, kind: Any) -> Iterator[Any]:
        """Yields once, inside a loop over the array."""
        array = self.arrays.make_array(kind)(self.context, self.builder, value)
        shape = self.cgutils.unpack_tuple(self.builder, array.shape, kind.ndim)
        with self.cgutils.loop_nest(self.builder, shape, self.cgutils.intp_t) as indices:
            address = self.cgutils.get_item_pointer(self.context, self.builder, kind, array, indices)
            yield self.arrays.load_item(self.context, self.builder, kind, address)

    def emit(self, place: Any, operation: Kind, name: str, result: Any, kind: Any, operands: list[Any]) -> None:
        """The operands are variables of Numba's IR."""
        ir, builder = self.ir, self.builder
        is_array = isinstance(kind, self.types.Array)
        element = kind.dtype if is_array else kind
        if not self.is_number(element):
            return
        where = host.place(files.absolute(place.filename), place.line, (place.col or -1) + 1)
        site = log.new_site(where, operation, self.precision_of(element), name)
        flags.append(ctypes.c_bool(bool(site)))

        byte, word, double = ir.IntType(8), ir.IntType(32), ir.DoubleType()
        flag = self.pointer(ctypes.addressof(flags[-1]), byte)
        has_room = builder.icmp_unsigned("!=", builder.load(flag), byte(0))
        is_running = builder.icmp_signed("==", builder.load(self.pointer(ctypes.addressof(log.pauses), word)), word(0))
        with builder.if_then(builder.and_(has_room, is_running), likely=False):
            function = self.pointer(
                address_of(host.library.samebits_cpu_operation), ir.FunctionType(byte, (word, double, double, double))
            )
            known = [] if is_array or operation == Kind.AGGREGATE else operands[:2]
            columns = [
                self.parts(self.lower.loadvar(each.name), self.lower.typeof(each.name))
                for each in known
                if self.is_number(self.lower.typeof(each.name))
            ]
            for value in self.elements(result, kind) if is_array else (result,):
                parts = self.parts(value, element)
                for index, part in enumerate(parts):
                    given = [column[index] if len(column) == len(parts) else double(math.nan) for column in columns]
                    arguments = [word(site), part, *given, double(math.nan), double(math.nan)][:4]
                    builder.store(builder.and_(builder.call(function, arguments), byte(1)), flag)

    def describe_call(self, call: Any) -> tuple[Kind, str, list[Any]] | None:
        callee = self.lower.typeof(call.func.name)
        if isinstance(callee, self.types.NumberClass):
            return Kind.CONVERT, str(callee.instance_type), call.args
        if not isinstance(callee, self.types.Function | self.types.BoundFunction):
            return None  # the user's own functions log their own operations
        key = callee.typing_key
        key = key[-1] if isinstance(key, tuple) else key
        name = key.rpartition(".")[2] if isinstance(key, str) else getattr(key, "__name__", "")
        if name[:1] in ("", "_") or name in vocabulary.COPIES | vocabulary.POSITIONS | vocabulary.ARRAY_MAKERS:
            return None
        are_numbers = bool(call.args) and all(self.is_number(self.lower.typeof(each.name)) for each in call.args)
        if name in vocabulary.EXTREMES and not are_numbers:
            return Kind.AGGREGATE, name, []
        return vocabulary.kind_of(name, are_numbers or hasattr(key, "nin")), name, call.args

    def describe(self, expression: Any) -> tuple[Kind, str, list[Any]] | None:
        if expression.op == "call":
            return self.describe_call(expression)
        if expression.op in ("binop", "inplace_binop"):
            name = (expression.fn if expression.op == "binop" else expression.immutable_fn).__name__
            return vocabulary.kind_of(name, True), name, [expression.lhs, expression.rhs]
        if expression.op == "unary" and expression.fn is not operator.pos:
            return Kind.FUNCTION, expression.fn.__name__, [expression.value]
        return None


def index_temporaries(function: Any) -> set[str]:
    """The temporaries that go only into an index, such as the one for `i + 1` in `a[i + 1]`."""
    indices: set[str] = set()
    for block in function.blocks.values():
        for statement in reversed(block.body):
            fields = vars(statement)  # the IR's nodes raise KeyError for an attribute that they lack
            value: Any = fields.get("value")
            operation = vars(value).get("op") if hasattr(value, "__dict__") else None
            index = value.index if operation == "getitem" else fields.get("index")
            if type(index).__name__ == "Var":
                indices.add(vars(index)["name"])
            elif operation in ("binop", "build_tuple") and statement.target.name in indices:
                indices.update(each.name for each in value.list_vars())
    return {name for name in indices if name.startswith("$")}


def log_expressions(lowering: Any) -> None:
    lower_assign, lower_setitem = lowering.Lower.lower_assign, lowering.Lower.lower_setitem

    def is_logged(lower: Any, place: Any) -> bool:
        is_for_cpu = any(base.__name__ == "CPUContext" for base in type(lower.context).__mro__)
        return is_for_cpu and files.is_users(place.filename)

    @functools.wraps(lower_assign)
    def assign_and_log(lower: Any, kind: Any, statement: Any) -> Any:
        expression = statement.value
        if not isinstance(expression, lowering.ir.Expr) or not is_logged(lower, expression.loc):
            return lower_assign(lower, kind, statement)
        if expression.op == "arrayexpr":
            array_expressions.append(expression.loc)
            try:
                return lower_assign(lower, kind, statement)
            finally:
                array_expressions.pop()

        result = lower_assign(lower, kind, statement)
        if not hasattr(lower, "samebits_indices"):
            lower.samebits_indices = index_temporaries(lower.func_ir)
        emitter = Emitter(lower)
        described = emitter.describe(expression)
        if described and statement.target.name not in lower.samebits_indices:
            is_inner = array_expressions and lower.fndesc.qualname.startswith("__numba_array_expr")
            operation, name, operands = described
            emitter.emit(array_expressions[-1] if is_inner else expression.loc, operation, name, result, kind, operands)
        return result

    @functools.wraps(lower_setitem)
    def store_and_log(lower: Any, target: Any, index: Any, value: Any, signature: Any) -> Any:
        if is_logged(lower, lower.loc):
            emitter = Emitter(lower)
            element, kind = getattr(lower.typeof(target.name), "dtype", None), lower.typeof(value.name)
            if isinstance(kind, lowering.types.Float) and emitter.is_number(element) and element != kind:
                stored = lower.context.cast(lower.builder, lower.loadvar(value.name), kind, element)
                emitter.emit(lower.loc, Kind.CONVERT, str(element), stored, element, [value])
        return lower_setitem(lower, target, index, value, signature)

    lowering.Lower.lower_assign, lowering.Lower.lower_setitem = assign_and_log, store_and_log


def disable_cache(caching: Any) -> None:
    """Code from the cache would log nothing, and code that logs holds this process's addresses."""
    caching.Cache.load_overload = caching.Cache.save_overload = lambda *_arguments: None

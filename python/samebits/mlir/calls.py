"""Lowers the rules to MLIR."""

import inspect
from typing import Any

from numba_cuda_mlir import cuda
from numba_cuda_mlir._mlir import ir
from numba_cuda_mlir._mlir.dialects import arith, func, llvm, memref
from numba_cuda_mlir._mlir.dialects import complex as pairs
from numba_cuda_mlir.extending import lowering_registry, typing_registry
from numba_cuda_mlir.lowering_utilities import convert, get_or_insert_function, index_of, memref_to_llvm_ptr
from numba_cuda_mlir.mlir_lowering import MLIRLower
from numba_cuda_mlir.numba_cuda import types
from numba_cuda_mlir.numba_cuda.core.errors import TypingError
from numba_cuda_mlir.numba_cuda.typing import templates

from ..library import TOTAL_DTYPES
from ..rules import device
from ..rules.code import Code, Rule, is_number
from ..rules.registration import Compiler, register
from .kinds import DD, PRIVATE, Class, pair_type

C_TYPES = {"int": "i32", "long long": "i64", "float": "f32", "double": "f64"}
C_NAMES = {kind: name for name, kind in C_TYPES.items()}


def c_type(name: str) -> Any:
    return ir.Type.parse(C_TYPES[name])


def operand(value: Any) -> Any:
    if isinstance(value, int | float):
        return arith.constant(c_type("int" if isinstance(value, int) else "double"), value)
    return value


class MlirCode(Code):
    is_kernel = True

    def __init__(self, lowerer: Any) -> None:
        self.lowerer, self.return_type = lowerer, lowerer.fndesc.restype

    def number(self, value: Any, kind: Any) -> Any:
        """Converts to the MLIR type of `kind`. The lowerer keeps some numbers as Python values or as indices."""
        return convert(value, self.lowerer.get_mlir_type(kind)) if is_number(kind) else value

    def call_symbol(self, symbol: str, source: Any, result: str, values: list[Any]) -> Any:
        self.lowerer.link_external_item(source)
        results = [] if result == "void" else [c_type(result)]
        kind = ir.FunctionType.get([value.type for value in values], results)
        get_or_insert_function(symbol, kind, self.lowerer.mlir_gpu_module)
        called = func.call(results, symbol, values)
        return called if results else None

    def call(self, name: str, result: str, *arguments: Any, header: str = "flat.h") -> Any:
        values = [*map(operand, arguments)]
        parameters = tuple(C_NAMES.get(str(value.type), device.POINTER) for value in values)
        return self.call_symbol(*device.function(cuda, name, result, parameters, header), result, values)

    def refuse_if(self, condition: Any, _error: type[Exception], message: str) -> None:
        self.call_symbol(*device.assertion(cuda, message), "void", [condition])

    def cast(self, value: Any, kind: Any, name: str) -> Any:
        return convert(value, self.lowerer.get_mlir_type(getattr(types, name)), signed=getattr(kind, "signed", False))

    def truth(self, value: Any) -> Any:
        return arith.cmpi(arith.CmpIPredicate.ne, value, operand(0))

    def pair(self, hi: Any, lo: Any) -> Any:
        return pairs.create_(pair_type(), operand(hi), operand(lo))

    def parts(self, pair: Any) -> list[Any]:
        return [pairs.re(pair), pairs.im(pair)]

    def computed(self, name: str, *arguments: Any) -> Any:
        double = c_type("double")
        both = llvm.StructType.get_literal([double, double])
        result = self.lowerer.alloca(both)
        self.call(name, "void", result, *arguments)
        loaded = llvm.load(both, result)
        return self.pair(*(llvm.extractvalue(double, loaded, [part]) for part in range(2)))

    def items(self, values: Any) -> list[Any]:
        return list(values)

    def shape(self, array: Any, kind: Any) -> list[Any]:
        return [convert(memref.dim(array, index_of(axis)), c_type("long long")) for axis in range(kind.ndim)]

    def element(self, array: Any, kind: Any, indices: list[Any]) -> Any:
        zero, places = arith.constant(c_type("long long"), 0), []
        for index, length in zip(indices, self.shape(array, kind), strict=True):
            is_negative = arith.cmpi(arith.CmpIPredicate.slt, index, zero)
            places.append(index_of(arith.select(is_negative, arith.addi(index, length), index)))
        return self.address(memref_to_llvm_ptr(array, places), kind.dtype)

    def allocate(self, total: str) -> Any:
        words = self.lowerer.alloca(c_type("long long"), TOTAL_DTYPES[total].itemsize // 8)
        self.call(f"{total}_clear", "void", words)
        return words

    def address(self, total: Any, _kind: Any) -> Any:
        generic = llvm.PointerType.get()  # a pointer into shared memory has another address space
        return total if total.type == generic else llvm.addrspacecast(generic, total)


def lower(key: Any, rule: Rule, *pattern: Any) -> None:
    @lowering_registry.lower(key, *(pattern or [types.VarArg(types.Any)]))
    def write(lowerer: Any, target: Any, arguments: Any, named: Any) -> None:
        code, variables = MlirCode(lowerer), inspect.signature(rule).bind(*arguments, **dict(named)).args
        kinds = [lowerer.get_numba_type(variable.name) for variable in variables]
        answer = rule(*kinds)
        assert answer
        result = COMPILER.apply(answer[1], code, *map(code.number, map(lowerer.load_var, variables), kinds))
        lowerer.store_var(target, ir.NoneType.get() if result is None else result)


def link_for_callees(lowering: Any) -> None:
    """Of the files that a device function links, only those compiled already would reach its caller."""
    linker_of, inherit = lowering._create_resolved_linker, lowering._record_ltoirs_from_linker

    def linker_with_our_files(self: Any) -> Any:
        linker = linker_of(self)
        linker.samebits_files = [*filter(device.is_ours, self._linked_external_link_items)]
        return linker

    def inherit_our_files(self: Any, linker: Any) -> None:
        inherit(self, linker)
        for file in getattr(linker, "samebits_files", ()):
            self.link_external_item(file)

    lowering._create_resolved_linker, lowering._record_ltoirs_from_linker = linker_with_our_files, inherit_our_files


link_for_callees(MLIRLower)
NAMED = {str(kind): kind for kind in (DD, *PRIVATE.values())}
COMPILER = Compiler(types, templates, typing_registry, TypingError, NAMED, lower)
register(COMPILER, Class)

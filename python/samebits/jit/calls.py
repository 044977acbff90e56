"""Lowers the rules with llvmlite. The code calls libsamebits on the CPU, and its compiled headers in a kernel."""

import sys
from pathlib import Path
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.typing import templates
from numba.extending import lower_builtin

from .. import library
from ..rules import device
from ..rules.code import Code, Rule
from ..rules.registration import Compiler, register
from .kinds import DD, LONG, PRIVATE, Class, Private

INT, DOUBLE, ADDRESS = ir.IntType(32), ir.DoubleType(), ir.IntType(8).as_pointer()
PAIR = ir.LiteralStructType([DOUBLE, DOUBLE])
C_TYPES = {"void": ir.VoidType(), "int": INT, "long long": LONG, "float": ir.FloatType(), "double": DOUBLE}
C_NAMES = {str(kind): name for name, kind in C_TYPES.items()}

# Loaded on import, since code from Numba's cache is not lowered again.
if Path(library.path()).exists():
    binding.load_library_permanently(library.path())


def is_numba_cuda() -> bool:
    return getattr(sys.modules["numba.cuda"], "implementation", None) == "NVIDIA"


def numba_cuda() -> Any:
    if not is_numba_cuda():
        raise TypingError("samebits needs the package numba-cuda in kernels; install it with pip")
    return sys.modules["numba.cuda"]


class LlvmCode(Code):
    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder
        self.is_kernel = builder.module.triple.startswith("nvptx")
        self.return_type = getattr(context.fndesc, "restype", None)

    def operand(self, value: Any) -> Any:
        if isinstance(value, int | float):
            return INT(value) if isinstance(value, int) else DOUBLE(value)
        return self.builder.bitcast(value, ADDRESS) if value.type.is_pointer else value

    def call_symbol(self, symbol: str, source: Any, result: str, values: list[Any]) -> Any:
        if source:
            self.context.active_code_library.add_linking_file(source)
        kind = ir.FunctionType(C_TYPES[result], [value.type for value in values])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, symbol), values)

    def call(self, name: str, result: str, *arguments: Any, header: str = "flat.h") -> Any:
        values = [*map(self.operand, arguments)]
        if self.is_kernel:
            parameters = tuple(C_NAMES.get(str(value.type), device.POINTER) for value in values)
            return self.call_symbol(*device.function(numba_cuda(), name, result, parameters, header), result, values)
        library.function(library.c_name(name, header))  # raises where LLVM would abort
        return self.call_symbol(library.c_name(name, header), None, result, values)

    def refuse_if(self, condition: Any, error: type[Exception], message: str) -> None:
        if self.is_kernel:
            self.call_symbol(*device.assertion(numba_cuda(), message), "void", [condition])
            return
        with cgutils.if_unlikely(self.builder, self.truth(condition)):
            self.context.call_conv.return_user_exc(self.builder, error, (message,))

    def cast(self, value: Any, kind: Any, name: str) -> Any:
        return self.context.cast(self.builder, value, kind, getattr(types, name))

    def truth(self, value: Any) -> Any:
        return cgutils.is_true(self.builder, value)

    def pair(self, hi: Any, lo: Any) -> Any:
        return cgutils.make_anonymous_struct(self.builder, [self.operand(hi), self.operand(lo)], PAIR)

    def parts(self, pair: Any) -> list[Any]:
        return self.items(pair)

    def computed(self, name: str, *arguments: Any) -> Any:
        result = cgutils.alloca_once(self.builder, PAIR)
        self.call(name, "void", result, *arguments)
        return self.builder.load(result)

    def items(self, values: Any) -> list[Any]:
        return list(cgutils.unpack_tuple(self.builder, values))

    def shape(self, array: Any, kind: Any) -> list[Any]:
        return self.items(self.context.make_array(kind)(self.context, self.builder, array).shape)

    def element(self, array: Any, kind: Any, indices: list[Any]) -> Any:
        view = self.context.make_array(kind)(self.context, self.builder, array)
        return cgutils.get_item_pointer(
            self.context, self.builder, kind, view, indices, wraparound=True, boundscheck=not self.is_kernel
        )

    def allocate(self, total: str) -> Any:
        context, builder, size = self.context, self.builder, PRIVATE[total].size
        made = cgutils.create_struct_proxy(PRIVATE[total])(context, builder)
        if self.is_kernel:
            made.address = builder.bitcast(cgutils.alloca_once(builder, ir.ArrayType(LONG, size // 8)), ADDRESS)
        else:
            made.owner = context.nrt.meminfo_alloc(builder, LONG(size))
            made.address = context.nrt.meminfo_data(builder, made.owner)
        self.call(f"{total}_clear", "void", made.address)
        return made._getvalue()

    def address(self, total: Any, kind: Any) -> Any:
        return self.builder.extract_value(total, 1) if isinstance(kind, Private) else total


def call_python(c: Any, function: Any, *arguments: Any) -> Any:
    """Emits a call of a Python function, for use while boxing or unboxing."""
    callee = c.pyapi.unserialize(c.pyapi.serialize_object(function))
    result = c.pyapi.call_function_objargs(callee, arguments)
    c.pyapi.decref(callee)
    return result


def lower(key: Any, rule: Rule, *pattern: Any) -> None:
    @lower_builtin(key, *(pattern or [types.VarArg(types.Any)]))
    def write(context: Any, builder: Any, called: Any, values: Any) -> Any:
        answer = rule(*called.args)
        assert answer
        result = COMPILER.apply(answer[1], LlvmCode(context, builder), *values)
        return context.get_dummy_value() if result is None else result


NAMED = {str(kind): kind for kind in (DD, *PRIVATE.values())}
COMPILER = Compiler(types, templates, templates.builtin_registry, TypingError, NAMED, lower)
register(COMPILER, Class)

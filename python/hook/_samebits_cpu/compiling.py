"""Compiles instrumented code, and hides it from everything but the interpreter.

Numba, cloudpickle and their like read a function's bytecode through `__code__`, which gives them the original.
"""

import __future__

import ast
import ctypes
import functools
import gc
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from . import files, origins
from .rewriting import Rewriter

IGNORE_WARNINGS = ("ignore", None, Warning, None, 0)

real_code = vars(FunctionType)["__code__"]
originals: dict[int, tuple[CodeType, CodeType]] = {}  # by the id of instrumented code: that code and its original
is_dynamo_in_use = False


def original_code(function: FunctionType) -> CodeType:
    code: CodeType = real_code.__get__(function)
    original = originals.get(id(code), (code, code))[1]
    if is_dynamo_in_use and original is not code:
        real_code.__set__(function, original)
    return original


@functools.cache
def hide_instrumented_code() -> None:
    (attributes,) = gc.get_referents(vars(FunctionType))
    attributes["__code__"] = property(original_code, real_code.__set__, real_code.__delete__)
    ctypes.pythonapi["PyType_Modified"](ctypes.py_object(FunctionType))


def spare_dynamo(eval_frame: Any) -> None:
    """torch.compile also reads the code that really runs. So once it is used, every function that exists goes back to
    its original code, and so does any later one whose code is asked for."""
    wrap = eval_frame.OptimizeContext.__call__

    @functools.wraps(wrap)
    def restore_and_wrap(context: Any, function: Any) -> Any:
        global is_dynamo_in_use
        is_dynamo_in_use = True
        for each in gc.get_objects():
            if type(each) is FunctionType:
                original_code(each)
        return wrap(context, function)

    eval_frame.OptimizeContext.__call__ = restore_and_wrap


def functions_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from functions_in(constant)


def note_literals(constants: tuple[Any, ...]) -> None:
    for constant in constants:
        if isinstance(constant, tuple):
            note_literals(constant)
        elif isinstance(constant, int | float | complex):
            origins.literals.add(id(constant))


def link(code: CodeType, objects: dict[str, Any], functions: dict[tuple[str, int], CodeType | None]) -> CodeType:
    """Puts our objects in the place of the strings that stood for them. As constants they need no names."""
    note_literals(code.co_consts)
    linked = code.replace(
        co_consts=tuple(
            link(each, objects, functions)
            if type(each) is CodeType
            else objects.get(each, each)
            if type(each) is str
            else each
            for each in code.co_consts
        )
    )
    originals[id(linked)] = (linked, functions.get((code.co_name, code.co_firstlineno)) or linked)
    return linked


def instrument(original: CodeType, source: Any, mode: str = "exec") -> CodeType:
    """The source is the text or the tree that the original was compiled from."""
    functions: dict[tuple[str, int], CodeType | None] = {}
    for function in functions_in(original):
        key = (function.co_name, function.co_firstlineno)
        functions[key] = None if key in functions else function
    rewriter = Rewriter(files.absolute(original.co_filename), {key for key, code in functions.items() if not code})
    flags = original.co_flags & __future__.annotations.compiler_flag

    # The original has given its warnings. catch_warnings would make Python forget which ones it has shown.
    filters: Any = warnings.filters
    filters.insert(0, IGNORE_WARNINGS)
    try:
        tree = source if isinstance(source, ast.AST) else ast.parse(source, original.co_filename, mode)
        code = compile(rewriter.rewrite(tree), original.co_filename, mode, flags, dont_inherit=True)
    except (SyntaxError, RecursionError):  # nested more deeply than Python allows, or `await` in a cell
        return original
    finally:
        filters.remove(IGNORE_WARNINGS)
    hide_instrumented_code()
    return link(code, rewriter.objects, functions)

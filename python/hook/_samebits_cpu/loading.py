"""Has every way of running the user's source run its instrumented code: as a script, a module, a test or a cell."""

import ast
import collections
import functools
import os
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from . import files
from .compiling import instrument

IMPORTERS = ("importlib._bootstrap_external", "_frozen_importlib_external", "runpy")


def instrument_imports() -> None:
    get_code = SourceFileLoader.get_code

    def get_instrumented_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        code = get_code(loader, name)  # only this code is read from, or written to, a .pyc file
        if (
            code
            and files.is_users(loader.path)
            and name.partition(".")[0] != "samebits"
            and sys._getframe(1).f_globals.get("__name__") in IMPORTERS
        ):
            return instrument(code, loader.get_data(loader.path))
        return code

    # Python leaves its import machinery out of tracebacks, and knows it by this file name.
    get_instrumented_code.__code__ = get_instrumented_code.__code__.replace(co_filename=get_code.__code__.co_filename)
    SourceFileLoader.get_code = get_instrumented_code  # type: ignore[assignment]


def compile_instrumented(source: Any, file: Any, mode: str, *arguments: Any, **options: Any) -> Any:
    __tracebackhide__ = True
    code = compile(source, file, mode, *arguments, **options)
    if isinstance(code, CodeType) and mode != "eval" and files.is_users(code.co_filename):
        return instrument(code, source, mode)
    return code


def instrument_compiles(module: Any) -> None:
    """For the modules that call `compile` on the user's source themselves."""
    module.compile = compile_instrumented


def instrument_cells(codeop: Any) -> None:
    """IPython passes trees. Text comes from other callers, which only ask whether it is complete."""
    codeop.compile = lambda source, *arguments, **options: (
        compile_instrumented if isinstance(source, ast.AST) else compile
    )(source, *arguments, **options)


def instrument_tests(rewrite: Any) -> None:
    """pytest keeps .pyc files of its own."""
    instrument_compiles(rewrite)
    read, write = rewrite._read_pyc, rewrite._write_pyc
    rewrite._read_pyc = lambda source, *rest: None if files.is_users(str(source)) else read(source, *rest)
    rewrite._write_pyc = lambda state, code, *rest: not files.is_users(code.co_filename) and write(state, code, *rest)


def prepare_script(path: str, code: CodeType) -> Any:
    """Sets up __main__ as Python does for a script. Returns a callable that runs it, whatever its arguments."""
    del sys.path_importer_cache[path]
    sys.path[:1] = [] if getattr(sys.flags, "safe_path", False) else [os.path.realpath(path).rpartition("/")[0] or "/"]
    namespace = vars(sys.modules["__main__"])
    namespace.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    # Every step from here to `exec` is written in C, so the script's frame is the first on the stack, as it should be.
    run_on_lookup: Any = collections.defaultdict(functools.partial(exec, code, namespace))
    return functools.partial("{0[script]}".format, run_on_lookup)


def claim_script(path: str) -> Any:
    """Python first asks the path hooks whether its script is a folder or an archive. If one says so, Python puts it on
    sys.path and calls runpy._run_module_as_main. That is the only point at which the script's code can be replaced."""
    if sys._getframe().f_back:
        raise ImportError
    sys.path_hooks.remove(claim_script)
    try:
        if not (files.is_users(path) and os.path.isfile(path)):  # noqa: PTH113 (pathlib is slow to import)
            raise ImportError
        source = SourceFileLoader("__main__", path).get_data(path)
        code = instrument(compile(source, path, "exec", dont_inherit=True), source)
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        raise ImportError from None  # Python says what is wrong with it
    runpy = sys.modules["runpy"]

    class RunPy(ModuleType):
        @property
        def _run_module_as_main(self) -> Any:
            sys.modules["runpy"] = runpy
            return prepare_script(path, code)

    sys.modules["runpy"] = RunPy("runpy")
    return object()

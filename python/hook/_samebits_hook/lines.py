"""Has Numba give every kernel line information, in a form that still links with code from NVRTC."""

import functools
import re
import traceback
from typing import Any

from . import shared_arrays

FUNCTION = re.compile(r"^define .*!dbg.*\n\{\n(?:.*\n)*?\}$", re.MULTILINE)
LOCATION = re.compile(r"^ .*(, !dbg !\d+)", re.MULTILINE)
CALL_WITHOUT_LOCATION = re.compile(r"^(?!.*!dbg) +(?:\S+ = )?call .*$", re.MULTILINE)


def locate_every_call(function: re.Match[str]) -> str:
    """A function with line information cannot be inlined at a call that has none."""
    first = LOCATION.search(function[0])
    return CALL_WITHOUT_LOCATION.sub(r"\g<0>" + first[1], function[0]) if first else function[0]


def prepare_for_linking(ir: str) -> str:
    # The linker refuses modules that give one flag different rules for merging.
    ir = ir.replace('i32 2, !"Debug Info Version"', 'i32 1, !"Debug Info Version"')
    return FUNCTION.sub(locate_every_call, ir)


def is_from_debug_info(error: Exception) -> bool:
    """Numba can compile some types and lambdas but not make debug information for them. Those get no lines."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(file.endswith(("debuginfo.py", "firstlinefinder.py")) for file in files)


def start(dispatcher: Any) -> None:
    compile_cuda, prepare = dispatcher.compile_cuda, dispatcher.nvvm.llvm_replace

    @functools.wraps(compile_cuda)
    def compile_with_lines(*arguments: Any, **options: Any) -> Any:
        shared_arrays.start()
        try:
            return compile_cuda(*arguments, **options | {"lineinfo": not options.get("debug")})
        except Exception as error:
            if not is_from_debug_info(error):
                raise
        return compile_cuda(*arguments, **options)

    dispatcher.compile_cuda = compile_with_lines
    dispatcher.nvvm.llvm_replace = lambda ir: prepare(prepare_for_linking(ir))

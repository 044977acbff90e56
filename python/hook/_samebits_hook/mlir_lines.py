"""Keeps a kernel's lines through link-time optimisation, which numba-cuda-mlir uses for one that links other code."""

import importlib
import re
from collections.abc import Callable
from typing import Any


def keeping_lines(optimization: Any) -> Callable[..., bytes]:
    """Wraps the translation of MLIR to PTX or LTO IR. Its LTO IR has no lines, so that is rebuilt from LLVM text."""
    translate = optimization._call_llvm70_capi

    def translate_with_lines(module: Any, options: Any, **outputs: bool) -> bytes:
        if outputs != {"gen_lto": True} or options.get("debug"):
            return bytes(translate(module, options, **outputs))
        nvvm: Any = importlib.import_module("numba_cuda_mlir.numba_cuda.cudadrv.nvvm")
        text = translate(module, options, gen_llvmir=True).rstrip(b"\0").decode()
        text = re.sub(r"target datalayout = .*", f'target datalayout = "{nvvm.NVVM().data_layout}"', text)
        # LLVM 7 cannot print this kind. The flag's rule for merging must be the one that NVRTC gives it.
        text = text.replace("emissionKind: ,", "emissionKind: DebugDirectivesOnly,")
        text = text.replace('i32 2, !"Debug Info Version"', 'i32 1, !"Debug Info Version"')
        settings = {"arch": options["chip"].replace("sm_", "compute_"), "opt": 3 if options.get("opt_level", 2) else 0}
        return bytes(optimization._compile_to_ltoir(text.encode(), nvvm.LibDevice(), settings))

    return translate_with_lines

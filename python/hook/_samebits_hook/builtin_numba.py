"""Reference builds for the CUDA target that is built into Numba, which numba-cuda replaces."""

import functools
import importlib
from typing import Any

from . import references


def add_references() -> None:
    codegen: Any = importlib.import_module("numba.cuda.codegen")
    link = codegen.CUDACodeLibrary.get_cubin

    @functools.wraps(link)
    def link_with_reference(code: Any, cc: Any = None) -> bytes:
        original: bytes = link(code, cc)
        if code._linking_files:
            return original
        kept: dict[str, references.Signature] = {}
        irs = [references.hide_calls(references.keep_low_bytes(ir), kept) for ir in code.llvm_strs]
        header = str(codegen.JITCUDACodegen("reference")._create_empty_module("reference"))
        modules = [irs, references.definitions(header, kept)] if kept else [irs]
        card = {"arch": codegen.nvvm.get_arch_option(*code._ensure_cc(cc))}
        bundles = [
            references.bundle(mark, [codegen.nvvm.compile_ir(module, **options) for module in modules])
            for mark, options in references.builds(code._nvvm_options | card)
        ]
        return original.rstrip(b"\0") + b"".join(bundles) + b"\0"

    codegen.CUDACodeLibrary.get_cubin = link_with_reference

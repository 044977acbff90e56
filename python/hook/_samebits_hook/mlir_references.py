"""Makes reference builds for numba-cuda-mlir, from the MLIR that it is about to compile to PTX."""

import functools
import importlib
import os
import re
from typing import Any

from . import references
from .driver import library
from .mlir_lines import keeping_lines

DECLARATION = re.compile(r"llvm\.func @(__nv_\w+)\(([^)]*)\)(?: -> (\w+))?")
EXTERNAL_CALL = re.compile(
    rb"^\.extern \.func(?!.* vprintf)", re.MULTILINE
)  # into code that the reference build would lack
TYPES = {"f32": "float", "f64": "double", "i32": "i32"}


def hide_calls(text: str, kept: dict[str, references.Signature]) -> str | None:
    """None if the kernel uses a function that cannot be kept as a call."""
    for name, parameters, result in DECLARATION.findall(text):
        if not library.samebits_is_math_library(name.encode()):
            continue
        types = [result, *parameters.split(", ")]
        if not TYPES.keys() >= set(types):
            return None
        kept[name] = (TYPES[result], [TYPES[kind] for kind in types[1:]])
        text = re.sub(rf"@{name}\b", "@" + name.replace(references.REAL, references.HIDDEN, 1), text)
    return None if "llvm.intr.fma" in text or "nvvm.fma" in text else text


def bodies_of(kept: dict[str, references.Signature], ptx: bytes) -> bytes:
    nvvm: Any = importlib.import_module("numba_cuda_mlir.numba_cuda.cudadrv.nvvm")
    version = ", ".join(f"i32 {number}" for number in nvvm.NVVM().get_ir_version())
    header = f'target triple = "nvptx64-nvidia-cuda"\ntarget datalayout = "{nvvm.NVVM().data_layout}"\n'
    header += f"!nvvmir.version = !{{!0}}\n!0 = !{{{version}}}"
    card = re.findall(rb"^\.target sm_(\w+)", ptx, re.MULTILINE)[0].decode()
    bodies: bytes = nvvm.compile_ir(references.definitions(header, kept), arch=f"compute_{card}")
    return bodies


def linked_reference(metadata: dict[str, Any], ltoir: bytes, kept: dict[str, references.Signature]) -> bytes:
    """For a kernel that links libsamebits's files, each of which has a reference build of its own."""
    linker = metadata["linker"].recreate_with_lto()
    linker._object_codes, linker._ltoirs = [], {}
    linker.add_ltoir(ltoir)
    for file in metadata["linked_external_link_items"]:
        linker.add_file_guess_ext(file.samebits_reference)
    texts: list[bytes] = linker.complete().code.split(references.PTX_MARK)[1:]
    return references.bundle(references.REFERENCE_MARK, [*texts, bodies_of(kept, texts[0])] if kept else texts)


def patch(optimization: Any) -> None:
    translate, optimize = keeping_lines(optimization), optimization.optimize
    awaiting_link: dict[bytes, tuple[bytes, dict[str, references.Signature]]] = {}  # by the original's LTO IR

    @functools.wraps(translate)
    def translate_with_reference(module: Any, options: Any, **outputs: bool) -> bytes:
        kept: dict[str, references.Signature] = {}
        is_lto = outputs == {"gen_lto": True}
        has_reference = (is_lto or not any(outputs.values())) and not options.get("fastmath")
        hidden = hide_calls(module.operation.get_asm(enable_debug_info=True), kept) if has_reference else None
        code: bytes = translate(module, options, **outputs)
        if hidden is None or (not is_lto and EXTERNAL_CALL.search(code)):
            return code
        reference = translate(type(module).parse(hidden), options, **outputs) if kept else code
        if is_lto:
            awaiting_link[code] = reference, kept
            return code
        texts = [reference, bodies_of(kept, code)] if kept else [reference]
        return code.rstrip(b"\0") + b"\n" + references.bundle(references.REFERENCE_MARK, texts)

    @functools.wraps(optimize)
    def optimize_with_reference(compiled: Any) -> None:
        optimize(compiled)
        metadata = compiled.metadata
        reference = awaiting_link.pop(metadata.get("ltoir"), None)
        if reference and all(hasattr(file, "samebits_reference") for file in metadata["linked_external_link_items"]):
            metadata["cubin"] = metadata["cubin"].rstrip(b"\0") + linked_reference(metadata, *reference) + b"\0"

    # Only our stand-in for nvJitLink can take a text with a reference build in it.
    if library.samebits_wants_references() and "libsamebits-jitlink" in os.environ.get("LD_PRELOAD", ""):
        optimization._call_llvm70_capi, optimization.optimize = translate_with_reference, optimize_with_reference

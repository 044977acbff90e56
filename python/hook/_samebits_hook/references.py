"""Makes each kernel's reference build (see src/transform/vary.h) from the NVVM IR that Numba has already written.

The math library's functions get other names, so that libdevice is not inlined for them. The IR then takes the same
way through NVVM and nvJitLink as the original did, and the names are put back in the PTX.
"""

import functools
import importlib
import re
from typing import Any

from .driver import library

HIDDEN, REAL = "__nV_", "__nv_"
PTX_MARK, REFERENCE_MARK = b"//samebits ptx\n", b"//samebits twin\n"  # of a bundle: see src/frontend/binary/code.h
FAST_PART, STRICT_PART = b"//fast twin\n", b"//strict twin\n"  # see src/base/reference.h
INTRINSICS = {"llvm.fma.f32": "__nv_fmaf_rn", "llvm.fma.f64": "__nv_fma_rn"}
DECLARATION = re.compile(r'^declare (\w+) @"([\w.]+)"\((.*)\).*$', re.MULTILINE)
REMAINDER = re.compile(r"= frem (float|double) ([^,\n]+), ([^,\n]+)")
BYTE_CAST = re.compile(r'^( +%"[^"]+)" = (fpto[su]i \w+ [^,\n]+) to i8\b(.*)$', re.MULTILINE)

Signature = tuple[str, list[str]]  # the types of the result and the parameters


def bundle(mark: bytes, texts: list[bytes]) -> bytes:
    """Each text after its mark, with the math library's real names back in place."""
    return b"".join(mark + text.rstrip(b"\0") + b"\n" for text in texts).replace(HIDDEN.encode(), REAL.encode())


def call_fmod(ir: str) -> str:
    """NVVM computes % from a rounded quotient, where a CPU calls fmod, which is exact."""
    names = {"float": '@"__nv_fmodf"', "double": '@"__nv_fmod"'}
    for kind in {found[0] for found in REMAINDER.findall(ir)}:
        if names[kind] not in ir:
            ir += f"\ndeclare {kind} {names[kind]}({kind}, {kind})\n"
    return REMAINDER.sub(lambda found: found.expand(rf"= call \1 {names[found[1]]}(\1 \2, \1 \3)"), ir)


def keep_low_bytes(ir: str) -> str:
    """NVVM casts a float to a byte by way of 16 bits, and keeps all 16 if the byte is then widened. A CPU keeps 8."""
    return BYTE_CAST.sub(r'\1.wide" = \2 to i16\3\n\1" = trunc i16 \1.wide" to i8\3', ir)


def hide_calls(ir: str, kept: dict[str, Signature]) -> str:
    """Renames the library's functions in one module, and adds them to `kept`."""
    declared = set()
    for declaration in DECLARATION.finditer(ir):
        result, name, listed = declaration.groups()
        real = INTRINSICS.get(name, name)
        if not real.startswith(REAL) or not library.samebits_is_math_library(real.encode()):
            continue
        parameters = [parameter.split()[0] for parameter in listed.split(",")]
        kept[real] = (result, parameters)
        hidden = f'@"{real.replace(REAL, HIDDEN, 1)}"'
        # A pure function may be merged, hoisted or dropped, as its inlined body could be.
        line = f"declare {result} {hidden}({', '.join(parameters)}) nounwind {'' if '*' in listed else 'readnone'}"
        ir = ir.replace(declaration[0], "" if real in declared else line).replace(f'@"{name}"', hidden)
        declared.add(real)
    return ir


def definitions(header: str, kept: dict[str, Signature]) -> str:
    """A module that defines each hidden name as the library's function."""
    lines = [header]
    for real, (result, parameters) in kept.items():
        arguments = ", ".join(f"{kind} %a{index}" for index, kind in enumerate(parameters))
        value = "" if result == "void" else "%value"
        lines += [
            f"declare {result} @{real}({', '.join(parameters)})",
            f"define {result} @{real.replace(REAL, HIDDEN, 1)}({arguments}) {{",
            f"  {value and value + ' ='} call {result} @{real}({arguments})",
            f"  ret {result} {value}",
            "}",
        ]
    return "\n".join(lines)


def builds(options: dict[str, Any]) -> list[tuple[bytes, dict[str, Any]]]:
    """The mark and NVVM's options for each reference build. A kernel with `fastmath` has a strict one too."""
    if not options.get("fastmath"):
        return [(REFERENCE_MARK, options)]
    return [(REFERENCE_MARK + FAST_PART, options), (REFERENCE_MARK + STRICT_PART, options | {"fastmath": False})]


def reference_of(codegen: Any, code: Any, cc: Any, link: Any, original: bytes, options: dict[str, Any]) -> bytes:
    kept: dict[str, Signature] = {}
    irs = [call_fmod(ir) if library.samebits_is_agreeing() else ir for ir in code.llvm_strs]
    irs = [hide_calls(keep_low_bytes(ir), kept) for ir in irs]
    files = {getattr(file, "samebits_reference", file) for file in code._linking_files}  # libsamebits's have one
    if irs == code.llvm_strs and files == code._linking_files and options == code._nvvm_options:
        return original
    copy = object.__new__(type(code))
    copy.__dict__.update(
        vars(code), _llvm_strs=irs, _ptx_cache={}, _ltoir_cache={}, _cubin_cache={}, _linkerinfo_cache={}
    )
    copy._linking_files, copy._nvvm_options = files, options
    options = options | {"arch": codegen.nvrtc.get_arch_option(*cc)}
    options.pop("g", None)
    header = str(codegen.JITCUDACodegen("reference")._create_empty_module("reference"))
    bodies: bytes = codegen.nvvm.compile_ir(definitions(header, kept), **options)
    texts: bytes = link(copy, cc).code.rstrip(b"\0") + PTX_MARK + bodies.rstrip(b"\0") + b"\n"
    return texts.replace(HIDDEN.encode(), REAL.encode())


def links_foreign_math(code: Any, ptx: bytes) -> bool:
    """Code from other files arrives with the math library inlined, and its fma would be mistaken for contraction."""
    return any(not hasattr(file, "samebits_reference") for file in code._linking_files) and b"fma." in ptx


def start() -> None:
    codegen: Any = importlib.import_module("numba.cuda.codegen")
    link = codegen.CUDACodeLibrary.get_cubin

    @functools.wraps(link)
    def link_with_reference(code: Any, cc: Any = None) -> Any:
        cc = code._ensure_cc(cc)
        linked = link(code, cc)
        original = linked.code.rstrip(b"\0")
        if REFERENCE_MARK in original or not original.startswith(PTX_MARK) or links_foreign_math(code, original):
            return linked
        try:
            reference = b"".join(
                reference_of(codegen, code, cc, link, original, options).replace(PTX_MARK, mark)
                for mark, options in builds(code._nvvm_options)
            )
        except Exception:  # the program must still run, and the report says which kernels lack a reference build
            return linked
        code._cubin_cache[cc] = type(linked).from_cubin(original + reference + b"\0")
        return code._cubin_cache[cc]

    codegen.CUDACodeLibrary.get_cubin = link_with_reference

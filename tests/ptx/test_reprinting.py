"""The IR loses nothing: ptxas makes the same machine code of PTX that has been parsed and printed."""

import struct
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ["ptx/beyond_the_engine.cu", *(f"engine/programs/{name}.cu" for name in ("calls", "spaces", "unrolled"))]


@pytest.fixture(scope="module")
def reprint(tmp_path_factory):
    tool = tmp_path_factory.mktemp("tool") / "reprint_ptx"
    base = [ROOT / f"src/base/{name}.c" for name in ("arena", "error", "files", "map", "ownership", "words")]
    sources = [ROOT / "tools/reprint_ptx.c", *base, *ROOT.glob("src/ptx/*.c")]
    subprocess.run(["cc", "-D_GNU_SOURCE", f"-I{ROOT}/src", *sources, "-lm", "-o", tool], check=True)
    return tool


def machine_code(ptx):
    """Each function's section of the cubin."""
    cubin = ptx.with_suffix(".cubin")
    subprocess.run(["ptxas", "-arch=sm_90", ptx, "-o", cubin], check=True)
    elf = cubin.read_bytes()
    table, size, count, names = struct.unpack_from("<Q10xHHH", elf, 0x28)
    sections = [struct.unpack_from("<I20xQQ", elf, table + i * size) for i in range(count)]
    named = {elf[sections[names][1] + name :].partition(b"\0")[0]: elf[at : at + size] for name, at, size in sections}
    return {name: code for name, code in named.items() if name.startswith(b".text.")}


@pytest.mark.parametrize("program", PROGRAMS)
def test_ptxas_makes_the_same_code_of_what_is_printed(reprint, tmp_path, program):
    written, printed = tmp_path / "written.ptx", tmp_path / "printed.ptx"
    subprocess.run(
        ["nvcc", "-w", "-ptx", "-lineinfo", "-arch=sm_90", ROOT / "tests" / program, "-o", written], check=True
    )
    subprocess.run([reprint, written, printed], check=True)
    expected = machine_code(written)
    assert len(expected) >= 6
    assert machine_code(printed) == expected

"""libsamebits from CUDA C, Fortran and MPI, against exact fractions."""

import math
import os
import re
import struct
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, MPIRUN, ROOT, SECONDS

PROGRAMS = Path(__file__).parent / "programs"
PREFIX = COMMAND.parent.parent
LINKING = [f"-I{PREFIX}/include", f"-L{PREFIX}/lib", f"-Wl,-rpath,{PREFIX}/lib", "-lsamebits"]
TERMS = [(-1) ** i * 2.0 ** (7 * i % 60) / i for i in range(1, 201)]
RECKLESS = "-O3,-mfma,-ffp-contract=fast,-fassociative-math,-fno-signed-zeros,-fno-trapping-math,-ffinite-math-only"


def dot(xs, ys):
    return float(sum(Fraction(x) * Fraction(y) for x, y in zip(xs, ys, strict=True)))


@pytest.mark.parametrize("flags", ["-fmad=false", f"--use_fast_math -Xcompiler {RECKLESS}", "-G"])
def test_no_compiler_flag_changes_a_bit(samebits, flags):
    result = samebits("run", f"--flags={flags} -I{PREFIX}/include", PROGRAMS / "flags.cu")
    assert result.stdout == (PROGRAMS / "flags.txt").read_text(), result.stderr
    cpu, gpu, totals = (line.split()[1:] for line in result.stdout.splitlines())
    assert cpu == gpu
    bits = [i % 2 << 63 | 1003 + i * 7 % 40 << 52 | i * 0x9E3779B97F4A7C15 % 2**64 >> 12 for i in range(256)]
    doubles = struct.unpack("256d", struct.pack("256Q", *bits))
    floats = struct.unpack("256f", struct.pack("256I", *(i**3 for i in range(256))))
    assert [float.fromhex(total) for total in totals] == [*map(math.fsum, (doubles, floats[::2], floats[1::2]))]


def test_the_fortran_module_serves_the_host_and_openacc(samebits):
    result = samebits("run", PROGRAMS / "module.f90")
    lines = {name: values for name, *values in map(str.split, result.stdout.splitlines())}
    assert lines.pop("differing") == ["0"], result.stderr
    assert lines.pop("refused") == ["T", "T", "F"]
    found = {name: [float(value) for value in values] for name, values in lines.items()}
    total, x = math.fsum(TERMS), TERMS[-1]
    assert found["sum"] == [total] * 5
    assert found["floats"] == [np.float32(math.fsum(np.float32(TERMS))), np.float32(total)]
    assert found["dot"] == [dot(TERMS, TERMS[::-1])] * 2
    assert found["along"] == [math.fsum(TERMS[::2]), math.fsum(TERMS[1::2])]
    assert found["bins"] == [math.fsum(TERMS[first::3]) for first in (2, 0, 1)] * 2
    assert found["elemental"] == [1, math.e]
    sine, power, _, _, _, high, low, is_above, error, _ = found["last"]
    assert [sine, power] == pytest.approx([math.sin(x), x**0.3], rel=1e-15)
    assert abs((Fraction(high) + Fraction(low)) ** 2 / (Fraction(x) ** 2 / 3 - 1) - 1) < 1e-30
    assert is_above == (low > 0)
    assert error == Fraction(x) ** 2 - Fraction(x * x)
    assert result.status == 1
    assert "samebits: y has the shape (199), but x has (200)" in result.stderr


@pytest.mark.parametrize(
    "compiling",
    [
        ["mpicc", PROGRAMS / "ranks.c"],
        ["mpif90", PREFIX / "share/samebits/fortran/samebits.f90", PROGRAMS / "ranks.f90"],
        ["mpif90", PREFIX / "share/samebits/fortran/samebits.f90", PROGRAMS / "ranks_f08.f90"],
    ],
    ids=["c", "fortran", "mpi_f08"],
)
def test_the_number_of_ranks_does_not_matter(tmp_path, compiling):
    subprocess.run([*compiling, "-O2", *LINKING, "-o", "ranks"], cwd=tmp_path, check=True)
    for ranks in (1, 3):
        printed = subprocess.check_output([*MPIRUN, "-n", str(ranks), tmp_path / "ranks"], timeout=SECONDS)
        assert [*map(float, printed.split())] == [math.fsum(TERMS), dot(TERMS, TERMS)] * ranks


@pytest.mark.parametrize("flags", ["-O2 -fdefault-real-8", "-O0 -fcheck=all -fdefault-integer-8"])
def test_fortran_takes_every_kind_of_array(tmp_path, flags):
    sources = [PREFIX / "share/samebits/fortran/samebits.f90", PROGRAMS / "sections.f90"]
    strict = ["-std=f2018", "-Wall", "-Wextra", "-Werror", "-Wno-maybe-uninitialized"]
    subprocess.run(["gfortran", *flags.split(), *strict, *sources, *LINKING], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"], text=True) == "done\n"


@pytest.mark.parametrize("flags", ["-std=c++11 -O0", "-std=c++20 -O2 -ffast-math"])
def test_a_double_double_stands_in_for_a_double_in_cpp(tmp_path, flags):
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run(["c++", *flags.split(), *strict, PROGRAMS / "natural.cpp", *LINKING], cwd=tmp_path, check=True)
    lines = subprocess.check_output([tmp_path / "a.out"], text=True).splitlines()
    norm, total, most = (sum(Fraction(float.fromhex(part)) for part in line.split()) for line in lines)
    for found, exact in (norm**2, Fraction(89, 36)), (total, Fraction(-5, 2)), (most, Fraction(-1, 3)):
        assert abs(found / exact - 1) < 1e-30


@pytest.mark.parametrize("kind", ["sb_accumulator", "sb_compact"])
@pytest.mark.parametrize(
    ("command", "program", "empty"),
    [
        ("cc -x c -Wall -Werror", "#include <samebits.h>\n{kind} total = {{{number}}};", "0"),
        ("c++ -x c++", "#include <samebits.h>\n{kind} total = {{{number}}};", "0"),
        ("gfortran -x f95 -ffree-form", "use samebits\ntype({kind}) :: total\ntotal = {kind}({number})\nend", ""),
    ],
)
def test_an_accumulator_cannot_start_from_a_number(tmp_path, kind, command, program, empty):
    module = [PREFIX / "share/samebits/fortran/samebits.f90"] if "fortran" in command else []
    for number, compiles in (empty, True), ("1", False), ("0.5", False):
        (tmp_path / "program").write_text(program.format(kind=kind, number=number))
        words = [*command.split(), "-fsyntax-only", LINKING[0], *(module if compiles else []), "program"]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert (done.returncode == 0) == compiles, done.stderr


def test_cuda_takes_long_integers_exactly(samebits):
    result = samebits("run", PROGRAMS / "integers.cu")
    assert result.stdout.split() == ["1", "-1", "1", "-1", "2", "1", "0"], result.stderr


def test_the_manuals_fortran_builds_as_it_says(samebits):
    manual = (ROOT / "docs/library.md").read_text()
    body, command = (re.findall(f"```{language}\n(.*?)```", manual, re.DOTALL)[-1] for language in ("fortran", "sh"))
    terms = "integer, parameter :: n = 9\nreal(8) :: x(n) = 0, y(n), a = 2, b = 0.5\n"
    samebits.write("program.f90", body.replace("type(", f"{terms}type(") + "end\n")
    # The second folder is a build tree's.
    environment = os.environ | {"PKG_CONFIG_PATH": f"{PREFIX}/lib/pkgconfig:{PREFIX}/libsamebits/src"}
    subprocess.run(["sh", "-c", command], cwd=samebits.folder, env=environment, check=True)
    result = samebits("run", "./a.out", env={"LD_LIBRARY_PATH": f"{PREFIX}/lib"})
    assert [*map(float, result.stdout.split())] == [22.5, 22.5], result.stderr

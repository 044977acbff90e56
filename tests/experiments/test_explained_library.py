"""What `why` and `run --as` make of kernels that use libsamebits. Exact values here come from fractions."""

import math
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "explained"
IN_C, IN_FORTRAN, IN_NUMBA = (PROGRAMS / f"library.{ending}" for ending in ("cu", "f90", "py"))

X = [(i + 3) / 7 for i in range(64)]
SQUARES = sum(Fraction(x) ** 2 for x in X)
RESIDUES = [Fraction(x) ** 2 - Fraction(x * x) for x in X]


def exp_less_one(x):
    small = Fraction(x) / 2**40
    return float(small + small**2 / 2 + small**3 / 6)


def marked(result, program):
    """The findings, by their causes and the comments on their lines, which must be the program's own."""
    lines, found = program.read_text().splitlines(), {}
    for finding in result.report["findings"]:
        assert {Path(place["file"]).name for place in [finding, *finding.get("places", [])]} == {program.name}
        found[finding["cause"], lines[finding["line"] - 1].split()[-1]] = finding
    return found


def check_sound(printed):
    agrees, squares, third, total = printed.splitlines()
    assert agrees == "1"
    assert float(squares) == float(2 * SQUARES)
    assert abs(sum(Fraction(float(part)) for part in third.split()) - Fraction(X[0]) / 3) < 1e-19
    assert float(total) == math.fsum(X)


@pytest.mark.parametrize("options", [[], ["--flags=--use_fast_math -G"]], ids=["plain", "fast and unoptimized"])
def test_sound_use_has_no_finding_and_nothing_unchecked(samebits, options):
    result = samebits("why", *options, IN_C, "sound")
    assert (result.causes, result.report["unchecked"]) == ([], []), result.stderr
    check_sound(result.stdout)


def test_the_cpus_arithmetic_leaves_the_librarys_alone(samebits, card):
    for where, environment in [("cpu", {}), ("gpu", card)]:
        result = samebits("run", "--as", "cpu", "--on", where, IN_C, "sound", env=environment)
        assert result.status == 0, result.stderr
        check_sound(result.stdout)
        assert "unchanged" not in result.words
        assert "partly settled" not in result.words


def test_a_prebuilt_program_has_no_finding_either(samebits):
    prefix = samebits.command.resolve().parents[1]
    nvcc = shutil.which("nvcc") or next(Path(sys.prefix).glob("lib/*/site-packages/nvidia/cu13/bin/nvcc"))
    command = [nvcc, "-arch=sm_90", f"-I{prefix}/include", IN_C, prefix / "lib/libsamebits.a", "-o", "program"]
    subprocess.run([*command, f"-L{Path(nvcc).parents[1]}/lib"], cwd=samebits.folder, check=True)
    result = samebits("why", "./program", "sound")
    assert result.causes == [], result.stderr
    check_sound(result.stdout)


def test_exact_values_pass_through_math_functions_and_accumulators(samebits):
    found = marked(samebits("why", IN_C, "inexact"), IN_C)
    lost = [("precision", name) for name in ("after_exp", "lossy_terms", "fused_terms")]
    assert set(found) == {*lost, ("contraction", "fused_terms")}
    element = int(found["precision", "after_exp"]["element"].strip("y[]"))
    assert found["precision", "after_exp"]["example"]["exact"] == exp_less_one(X[element])
    assert found["precision", "lossy_terms"]["example"]["exact"] == math.fsum(X)
    assert found["contraction", "fused_terms"]["example"] == {"gpu": float(sum(RESIDUES)), "cpu": 0, "exact": 0}
    assert "sb_dd" not in found["precision", "after_exp"]["cure"]  # which has no exp


def test_an_exact_run_rounds_once_wherever_the_total_is_rounded(samebits):
    printed = samebits("run", "--as", "exact", IN_C, "inexact").stdout
    assert list(map(float, printed.split())) == [exp_less_one(X[0]), math.fsum(X), math.fsum(X)]


def test_faults_around_accumulators_are_found_at_the_users_line(samebits):
    found = marked(samebits("why", IN_C, "faulty"), IN_C)
    assert set(found) == {
        ("race", "plain_add"),
        ("race", "too_early"),
        ("uninitialized", "never_cleared"),
        ("out-of-bounds", "beyond"),
    }
    assert "sb_accumulator_atomic_add" in found["race", "plain_add"]["cure"]


def test_every_arithmetic_carries_through_the_librarys_own_kernels(samebits):
    fused = math.fsum(float(residue) + 2**-48 for residue in RESIDUES)
    result = samebits("why", IN_C, "carried")
    example = marked(result, IN_C)["contraction", "residues"]["example"]
    assert (example["gpu"], example["cpu"]) == (fused, 2**-42)
    assert result.report["unchecked"] == []
    for arithmetic in ("cpu", "exact"):
        assert float(samebits("run", "--as", arithmetic, IN_C, "carried").stdout) == 2**-42 != fused


def test_in_fortran(samebits):
    found = marked(samebits("why", IN_FORTRAN, "faulty"), IN_FORTRAN)
    assert set(found) == {("race", "plain_add"), ("precision", "after_exp"), ("precision", "lossy_terms")}
    example = found["precision", "after_exp"]["example"]
    assert example["gpu"] == example["cpu"] != example["exact"]
    assert example["exact"] in map(exp_less_one, X)
    assert found["precision", "lossy_terms"]["example"]["exact"] == math.fsum(X)
    assert "sb_atomic_add in place of sb_accumulate" in found["race", "plain_add"]["cure"]


def test_in_numba(samebits):
    found = marked(samebits("why", IN_NUMBA), IN_NUMBA)
    assert set(found) == {("uninitialized", "never_cleared"), ("out-of-bounds", "beyond"), ("precision", "lossy_terms")}
    assert found["precision", "lossy_terms"]["example"]["exact"] == math.fsum(X)

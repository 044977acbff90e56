"""`why` finds the CPU result in C, C++ and Fortran from what the program does, and changes nothing that it computes."""

import os
import subprocess
from pathlib import Path

import pytest
from conftest import COMMAND

SOURCES = Path(__file__).parent / "native"


def line_of(source, text):
    (number,) = (i for i, line in enumerate((SOURCES / source).read_text().splitlines(), 1) if text in line)
    return number


def build(folder, *command):
    subprocess.run([COMMAND, "build", *command], cwd=folder, check=True)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The function gives a program's path, and builds each only once."""
    folder = tmp_path_factory.mktemp("native")
    commands = {
        "plain": ["nvcc", "-arch=sm_90", "-Xcompiler=-fopenmp", SOURCES / "styles.cu"],
        "vectorised": ["nvcc", "-arch=sm_90", "-O3", "-Xcompiler=-fopenmp,-march=native", SOURCES / "styles.cu"],
        "fortran": ["gfortran", "-O2", "-fopenacc", SOURCES / "styles.f90"],
    }

    def path_of(name):
        if not (folder / name).exists():
            build(folder, *commands[name], "-o", name)
        return folder / name

    return path_of


def results(done):
    return [(each["found"], each["differing"], each["compared"]) for each in done.report["cpu_results"]]


# Most of the elements come after the loops have stopped being traced.
LONG = 1500
STYLES = {
    "subtracted": "tolerance backwards first percent norm largest ratio inline widened threads managed",
    "tested": "assert copied memcmp integers doubles bytes",
    "printed": "lists table",
}


@pytest.mark.parametrize("program", ["plain", "vectorised"])
def test_each_style_of_check_gives_both_arrays_whole(samebits, built, program):
    wanted = {style: [(how, 0, LONG)] for how, styles in STYLES.items() for style in styles.split()}
    wanted |= {style: [("printed", 0, 1)] for style in ("totals", "streamed")}
    found = {style: results(samebits("why", "--launch", "1", built(program), style, LONG, 0)) for style in wanted}
    assert found == wanted


@pytest.mark.parametrize("program", ["plain", "vectorised"])
@pytest.mark.parametrize("style", ["backwards", "percent", "late", "assert"])
def test_one_wrong_element_at_the_far_end_is_seen_and_not_taken_as_accepted(samebits, built, program, style):
    done = samebits("why", "--launch", "1", built(program), style, LONG, 1)
    assert [each[1:] for each in results(done)] == [(1, LONG)]
    assert done.report["cpu_result"]["verdict"] != "accepted"


@pytest.mark.parametrize("style", ["squares", "bounds"])
def test_sides_that_are_far_apart_are_a_pair_too(samebits, built, style):
    assert results(samebits("why", built("plain"), style, LONG, 0)) == [("subtracted", LONG, LONG)]


def test_a_loop_that_leaves_at_its_first_failure_gives_both_arrays_whole(samebits, built):
    assert results(samebits("why", built("plain"), "first", 50)) == [("subtracted", 8, 50)]


@pytest.mark.parametrize("program", ["plain", "vectorised"])
def test_earlier_results_literals_inputs_times_and_indices_are_no_cpu_results(samebits, built, program):
    styles = ["again", "tail", "steps", "literal", "input", "variance", "update", "nearest", "timing", "indices"]
    found = {style: results(samebits("why", "--launch", "1", built(program), f"-{style}", LONG)) for style in styles}
    assert found == {style: [] for style in styles}


@pytest.mark.parametrize("program", ["plain", "vectorised"])
def test_the_cpu_line_and_the_programs_own_judgement_are_known(samebits, built, program):
    done = samebits("why", built(program), "tolerance", 50)
    assert done.report["cpu_result"]["line"] == line_of("styles.cu", "> tolerance *")
    assert done.finding("logic")["cpu_line"] == line_of("styles.cu", "y[i] = x[i] * 3;")
    lenient = samebits("why", built(program), "lenient", 50)
    assert (lenient.status, results(lenient)) == (0, [("subtracted", 8, 50)])


def test_long_arrays_that_agree_are_taken_whole(samebits, built):
    assert results(samebits("why", built("vectorised"), "backwards", 40000, 0)) == [("subtracted", 0, 40000)]


def test_the_pair_is_found_beside_a_card(samebits, built, card):
    for style, how in ("backwards", "subtracted"), ("managed", "subtracted"), ("memcmp", "tested"):
        assert results(samebits("why", "--on", "gpu", built("plain"), style, 50, env=card)) == [(how, 8, 50)]


def test_fortran_intrinsics_and_output_lists(samebits, built):
    wanted = {style: [("subtracted", 900, 900)] for style in ("maxval", "any", "inline")}
    wanted |= {"all": [("tested", 900, 900)], "sections": [("printed", 5, 5)], "-input": [], "-alone": []}
    wanted |= {style: [("printed", 1, 1)] for style in ("totals", "counts")}
    assert {style: results(samebits("why", built("fortran"), style)) for style in wanted} == wanted


@pytest.mark.parametrize("options", ["-O0 -no-pie", "-O3 -march=native -pipe"])
def test_probes_change_nothing_whether_dormant_or_on(tmp_path, options):
    compiler = f"g++ {options} -fopenmp -frounding-math -ffunction-sections {SOURCES / 'awkward.cpp'}"
    script = f"""{compiler.replace("-no-pie", "")} -DLIBRARY -fPIC -shared -o lib$0.so &&
                 {compiler} -Wl,--gc-sections,-rpath,$PWD -L. -l$0 -o $0"""
    subprocess.run(["sh", "-c", script, "original"], cwd=tmp_path, check=True)
    build(tmp_path, "sh", "-c", script, "probed")
    logging = {
        "LD_PRELOAD": str(COMMAND.resolve().parent.parent / "lib/samebits/libsamebits-host.so"),
        "SAMEBITS_FOLDER": str(tmp_path),
        "SAMEBITS_LOGS_OPERATIONS": "1",
    }
    original, dormant, probed = (
        subprocess.check_output(tmp_path / name, env=os.environ | more)
        for name, more in (("original", {}), ("probed", {}), ("probed", logging))
    )
    assert original == dormant == probed
    (log,) = tmp_path.glob("*.cpu-log")
    with log.open("rb") as file:
        texts = file.read(4 << 20)
    assert b"awkward.cpp\0" in texts  # though the build did not ask for -g
    assert b"\0sqrt\0" in texts  # from the shared library

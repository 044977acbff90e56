"""OpenACC and OpenMP in Fortran, built by gfortran. test_cases.py has mesh-gradient itself."""

import re
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "fortran"
MESH = Path(__file__).parents[1] / "cases/mesh-gradient"
BOTH = pytest.mark.parametrize("flags", ["--flags=-fopenacc", "--flags=-fopenmp"])
DOUBLING = """
    program doubling
      real :: x(8) = 1
      logical :: wanted
      do k = 1, 2
        wanted = k == 1 .or. command_argument_count() == 0
        !$acc parallel loop if(wanted)
        !$omp target if(wanted)
        do i = 1, 8
          x(i) = 2 * x(i)
        end do
        !$omp end target
      end do
      print *, nint(sum(x))
    end program
"""


def marked(path):
    """The causes that a program's comments name, with their lines."""
    lines = enumerate(path.read_text().splitlines(), 1)
    return {(match[1], number) for number, line in lines if (match := re.search(r"\S ! ([a-z-]+)$", line))}


def found(result):
    return {(finding["cause"], finding["line"]) for finding in result.report["findings"]}


def test_openmp_gives_the_cards_figures_and_the_same_cause(samebits):
    directive = "!$omp target teams distribute parallel do private(slope) map(from:on_gpu) num_teams(8)"
    source = samebits.write("case.f90", re.sub(r"!\$acc.*", directive, (MESH / "case.f90").read_text()))
    result = samebits("why", source.name)
    assert (result.status, result.stdout) == (0, (MESH / "gpu.txt").read_text())
    assert found(result) == {("contraction", 41)}
    assert result.finding("contraction")["kernel"] == "mesh_gradient (line 35)"
    assert "differing values 0 of" in samebits("run", "--as", "cpu", source.name).stdout


@pytest.mark.skipif(" fma " not in Path("/proc/cpuinfo").read_text(), reason="this CPU cannot fuse")
def test_the_cure_for_contraction_works(samebits):
    assert "-mfma" in samebits("why", MESH / "case.f90").finding("contraction")["cure"]
    assert "differing values 0 of" in samebits("run", "--flags=-mfma", MESH / "case.f90").stdout


@pytest.mark.parametrize(("name", "checks"), [("clean_acc.f90", 7), ("clean_omp.f90", 5), ("critical_omp.f90", 2)])
@pytest.mark.parametrize("command", [["why"], ["run", "--as", "cpu"]], ids=" ".join)
def test_correct_programs_are_right_and_silent(samebits, name, checks, command):
    result = samebits(*command, PROGRAMS / name)
    assert [line.split()[-1] for line in result.stdout.splitlines()] == ["T"] * checks
    assert result.status == 0
    assert not re.search(rf"{name}:\d+  ", result.stderr)  # as every finding begins


@BOTH
def test_faults_are_found_at_their_lines_with_cures_in_fortran(samebits, flags):
    result = samebits("why", flags, PROGRAMS / "faulty.f90")
    assert (result.status, found(result)) == (1, marked(PROGRAMS / "faulty.f90"))
    assert result.finding("race")["array"] == "total"
    assert "!$acc atomic update" in result.finding("race")["cure"]
    assert result.finding("uninitialized")["element"] == "y(1)"


@BOTH
def test_an_output_whose_edge_is_never_assigned_is_a_fault(samebits, flags):
    samebits.write(
        "edge.f90",
        """
        real :: u(9, 9) = 1, v(9, 9) = 0
        !$acc parallel loop copyin(u) copyout(v)
        !$omp target parallel do map(to:u) map(from:v)
        do j = 2, 8
          v(:, j) = u(:, j - 1) + u(:, j + 1)
        end do
        end
    """,
    )
    result = samebits("why", flags, "edge.f90")
    assert result.causes == ["uninitialized"]
    assert "18 of the 81 elements" in result.words
    assert "the first is v(1, 1)" in result.words


@BOTH
@pytest.mark.parametrize(("shift", "element"), [("+ 1", "x(65)"), ("- 1", "x(0)")])
def test_an_overrun_into_a_neighbour_in_the_same_allocation_is_found(samebits, flags, shift, element):
    samebits.write(
        "neighbour.f90",
        f"""
        real :: w(64) = 1, x(64) = 2, y(64)
        !$acc parallel loop copyin(w, x) copyout(y)
        !$omp target parallel do map(to:w, x) map(from:y)
        do i = 1, 64
          y(i) = w(i) * x(i {shift})
        end do
        end
    """,
    )
    result = samebits("why", flags, "neighbour.f90")
    assert (result.causes, result.finding("out-of-bounds")["element"]) == (["out-of-bounds"], element)


def test_a_section_is_overrun_only_where_no_more_of_its_array_is_mapped(samebits):
    source = samebits.write(
        "sections.f90",
        """
        real :: x(100) = 1, y(100) = 2
        !$acc data copyin(x) copy(y)
        !$acc parallel loop copyin(x(2:99))
        do i = 2, 99
          y(i) = x(i - 1) + x(i + 1)
        end do
        !$acc end data
        !$acc parallel loop copyin(x(1:50)) copy(y)
        do i = 1, 51
          y(i) = x(i) ! out-of-bounds
        end do
        end
    """,
    )
    result = samebits("why", source.name)
    assert found(result) == marked(source)
    assert "maps only 50 of its elements" in result.words


def test_an_overrun_of_a_present_dummy_is_found(samebits):
    source = samebits.write(
        "present.f90",
        """
        subroutine shift(u, v, n)
          real :: u(n), v(n)
          !$acc parallel loop present(u, v)
          do i = 1, n
            v(i) = u(i + 1) ! out-of-bounds
          end do
        end
        real :: x(100) = 1, y(100) = 2, z(100) = 3
        !$acc data copy(x, y, z)
        call shift(y, z, 100)
        !$acc end data
        end
    """,
    )
    result = samebits("why", source.name)
    assert found(result) == marked(source)
    assert result.finding("out-of-bounds")["element"] == "element 101 of u"


def test_a_race_within_one_vector_is_found(samebits):
    samebits.write(
        "shift.f90",
        """
        real :: x(20) = [(i, i = 1, 20)]
        !$acc parallel loop vector num_gangs(1)
        do i = 2, 20
          x(i) = x(i - 1)
        end do
        end
    """,
    )
    assert found(samebits("why", "shift.f90")) == {("race", 4)}


@BOTH
def test_arrays_that_share_an_allocation_keep_their_names_types_and_bounds(samebits, flags):
    result = samebits("why", flags, PROGRAMS / "mixed.f90")
    assert marked(PROGRAMS / "mixed.f90") <= found(result), result.stderr
    assert set(result.causes) <= {"contraction", "math-function", "order"}
    fused, called = result.finding("contraction"), result.finding("math-function")
    x = 1 + (int(re.fullmatch(r"y\((-?\d+)\)", fused["element"])[1]) + 3) / 7
    assert fused["example"]["gpu"] == pytest.approx(x * x + 0.1, rel=1e-6)
    assert re.fullmatch(r"z\(0, \d+\)", called["element"])
    assert fused["kernel"].startswith("advance (line 1")


@BOTH
def test_a_mapped_section_keeps_its_subscripts(samebits, flags):
    samebits.write(
        "part.f90",
        """
        real(8) :: x(900) = 0.1d0, y(900)
        integer :: k(900) = 1
        !$acc parallel loop copyin(k, x) copyout(y(700:700))
        !$omp target map(to:k, x) map(from:y(700:700))
        do i = 700, 700
          y(i) = x(i) * (10 * k(i)) - 1
        end do
        !$omp end target
        end
    """,
    )
    finding = samebits("why", flags, "part.f90").finding("contraction")
    assert (finding["element"], finding["example"]["gpu"], finding["example"]["cpu"]) == ("y(700)", 2.0**-54, 0)


def test_trace_shows_a_fortran_line(samebits):
    result = samebits("trace", "--at", "mixed.f90:13", "--thread", "0", "--block", "0", PROGRAMS / "mixed.f90")
    assert result.status == 0
    assert "y(-2)" in result.stderr


def test_build_makes_a_makefiles_program_explainable(samebits):
    samebits.write("case.f90", (MESH / "case.f90").read_text())
    samebits.write(
        "Makefile", "app: case.o\n\tgfortran -fopenacc $^ -o $@\ncase.o:\n\tgfortran -O2 -fopenacc -c case.f90\n"
    )
    assert samebits("build", "make").status == 0
    result = samebits("why", "./app")
    assert result.stdout == (MESH / "gpu.txt").read_text()
    assert found(result) == {("contraction", 41)}
    assert result.finding("contraction")["element"].startswith("on_gpu(")


@pytest.mark.parametrize(
    ("flags", "variables"),
    [(["-fopenacc", "-foffload=disable"], {"ACC_DEVICE_TYPE": "host"}), (["-fopenmp", "-foffload=disable"], {})],
    ids=["OpenACC", "OpenMP"],
)
@pytest.mark.parametrize("command", ["why", "run"])
def test_a_silent_fall_back_to_the_host_is_an_error(samebits, flags, variables, command):
    source = samebits.write("doubling.f90", DOUBLING)
    subprocess.run(["gfortran", "-g", *flags, source], cwd=samebits.folder, check=True)
    result = samebits(command, "./a.out", env=variables)
    assert (result.status, result.stdout.split()) == (2, ["32"])
    assert "region ran on the host" in result.words


@BOTH
def test_a_region_that_asks_for_the_host_is_listed_as_unchecked(samebits, flags):
    samebits.write("doubling.f90", DOUBLING)
    result = samebits("why", flags, "doubling.f90", "once")
    assert (result.status, result.report["launches"], result.stdout.split()) == (0, 1, ["32"])
    assert any("as its `if` clause asked" in sentence for sentence in result.report["unchecked"])


def test_a_compile_error_is_shown_and_nothing_is_left_behind(samebits):
    samebits.write("bad.f90", "module m\nend module\nx = = 1\nend\n")
    result = samebits("run", "bad.f90")
    assert result.status == 2
    assert "gfortran says" in result.words
    assert [path.name for path in samebits.folder.iterdir()] == ["bad.f90"]

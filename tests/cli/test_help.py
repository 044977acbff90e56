"""The help, the manual page and `samebits doctor`."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = ["why", "run", "trace", "diff", "build", "doctor"]


def options_in(text):
    return set(re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE))


def test_the_version_is_the_projects(samebits):
    version = re.search(r"project\(samebits VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert samebits("--version").stdout == f"samebits {version}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_of_its_own(samebits, command):
    assert f"samebits {command} " in samebits("--help").stdout
    ways = [samebits(*words) for words in ([command, "--help"], [command, "-h"], ["help", command])]
    assert {(way.status, way.stdout, way.stderr) for way in ways} == {(0, ways[0].stdout, "")}
    assert ways[0].stdout.startswith(f"usage: samebits {command}")


def test_help_on_no_such_command_is_refused(samebits):
    result = samebits("help", "explain")
    assert (result.status, result.stdout) == (2, "")
    assert "'explain' is not one of" in result.stderr


@pytest.mark.parametrize("command", ["why", "run", "trace", "diff"])
def test_help_and_docs_list_the_options_that_a_command_takes(samebits, command):
    def is_taken(option):
        return not re.search("no option|is an option of", samebits(command, option).stderr)

    listed = options_in(samebits("help", command).stdout)
    in_table = re.findall(r'\{"([a-z-]+)", [^{}]*take_', (ROOT / "src/cli/options.c").read_text())
    assert listed == set(filter(is_taken, listed | {f"--{name}" for name in in_table})) != set()
    page = "diff" if command == "diff" else "usage"
    assert listed <= set(re.findall(r"--[a-z-]+", (ROOT / f"docs/{page}.md").read_text()))


def test_the_help_lists_every_cause_under_its_class(samebits):
    known = re.search("Choose from (.*), or the classes", samebits("why", "--fail-on", "nothing", "true").words)[1]
    rows = re.findall(r"^  (fault|difference|amplifier) +(.*)", samebits("help", "why").stdout, re.MULTILINE)
    assert [name for name, _ in rows] == ["fault", "difference", "amplifier"]
    assert ", ".join(causes for _, causes in rows) == known


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_the_installed_manual_page_says_all_that_the_help_does(samebits):
    page = samebits.command.parent.parent / "share/man/man1/samebits.1"
    shown = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou", page], capture_output=True, text=True, check=True
    )
    assert shown.stderr == ""
    for command in ["help", *COMMANDS]:
        # Lines may break after a hyphen.
        assert "".join(samebits("help", command).stdout.split()[1:]) in "".join(shown.stdout.split())


def examine(samebits, **variables):
    """The doctor's status, and for each thing its state and all that is said of it."""
    result = samebits("doctor", env={name: str(value) for name, value in variables.items()})
    entries = re.findall(r"^(ok|absent|broken) +(\S+) +(.*(?:\n .*)?)", result.stdout, re.MULTILINE)
    return result.status, {thing: (state, words) for state, thing, words in entries}


def python_with(samebits, **versions):
    """An environment that has these packages' records, and none of their code."""
    folder = samebits.folder / "environment"
    venv.create(folder, symlinks=True)
    packages = folder / Path(sysconfig.get_path("purelib")).relative_to(sys.prefix)
    for name, version in versions.items():
        samebits.write(packages / f"{name}-{version}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n")
    return folder


def test_the_doctor_finds_what_the_tests_use(samebits):
    samebits.write("platform.py", "raise SystemExit('a file of the user was imported')")
    status, found = examine(samebits)
    assert status == 0, found
    assert "kernels" not in found
    for thing in ("samebits", "cache", "Python", "NumPy", "Numba", "nvcc", "ptxas", "gfortran", "offloading", "MPI"):
        assert found[thing][0] == "ok", found
    assert sys.prefix in found["Python"][1]
    assert "a kernel ran" in found["Numba"][1]


def test_the_doctor_says_how_to_get_what_is_missing(samebits):
    tools = samebits.folder / "tools"
    tools.mkdir()
    (tools / "g++").symlink_to(shutil.which("g++"))
    _, found = examine(samebits, VIRTUAL_ENV=python_with(samebits), PATH=tools, XDG_CACHE_HOME=os.devnull)
    wanted = {"Numba": "pip install 'numba-cuda", "CuPy": "pip install cupy", "gfortran": "apt install gfortran"}
    for thing, advice in (wanted | {"MPI": "apt install openmpi", "cache": "XDG_CACHE_HOME"}).items():
        assert found[thing][0] == "absent"
        assert advice in found[thing][1]


@pytest.mark.parametrize(
    ("versions", "thing", "words"),
    [
        ({"numba": "0.68.0", "numba_cuda": "0.30.4", "numpy": "2.10.0"}, "Numba", "pip install 'numpy<2.5'"),
        ({"numba": "0.68.0", "numba_cuda": "0.30.4", "numpy": "2.4.6"}, "Numba", "No module named 'numpy'"),
        ({"cupy_cuda12x": "14.0", "cupy_cuda13x": "14.0"}, "CuPy", "uninstall cupy-cuda12x cupy-cuda13x"),
    ],
)
def test_the_doctor_knows_packages_that_cannot_work(samebits, versions, thing, words):
    status, found = examine(samebits, VIRTUAL_ENV=python_with(samebits, **versions))
    assert (status, found[thing][0]) == (1, "broken")
    assert words in found[thing][1]


def test_the_doctor_finds_a_damaged_installation(samebits):
    samebits.move_to(samebits.folder)
    (samebits.folder / "lib/samebits/libcudart.so.13").write_text("cut short")
    status, found = examine(samebits, VIRTUAL_ENV=python_with(samebits))
    assert (status, found["samebits"][0]) == (1, "broken")
    assert "libcudart.so.13" in found["samebits"][1]

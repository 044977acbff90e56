"""Each way to install samebits, into a new folder with an awkward name, used from outside the checkout.

The wheel and the CMake build are those that `make test` has made. pip needs a package index.
"""

import json
import math
import os
import re
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SAMEBITS_BUILD", ROOT / "build/tests")).absolute()
USERS = ROOT / "tests/installing/installed"
PLACE = "nytt miljö"
EXAMPLES = "share/doc/samebits/examples"
CURED = """
import numpy, samebits
from numba import cuda

@cuda.jit
def grow(x):
    x[0] = samebits.math.exp(x[0])

x = numpy.ones(1)
grow[1, 1](x)
print(samebits.sum(numpy.array([1e100, 1, -1e100])), x[0])
"""
SAVED = """
import h5py, numpy, safetensors.numpy, scipy.io

x = numpy.array([1.5, 2.5])
with h5py.File("x.h5", "w") as hdf5, scipy.io.netcdf_file("x.nc", "w") as netcdf:
    hdf5["x"] = x
    netcdf.createDimension("i", 2)
    netcdf.createVariable("x", "d", ("i",))[:] = x
scipy.io.savemat("x.mat", {"x": x})
safetensors.numpy.save_file({"x": x}, "x.safetensors")
"""


class Shell:
    """Runs commands in a folder, with no sign of the tests' own environment."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {
            name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "SAMEBITS")
        }
        self.environment |= {"XDG_CACHE_HOME": str(folder / "cache"), "CUDA_VISIBLE_DEVICES": ""}
        self.environment.setdefault("PIP_CACHE_DIR", str(Path.home() / ".cache/pip"))

    def __call__(self, *words, **variables):
        done = subprocess.run(
            words, cwd=self.folder, env=self.environment | variables, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def new_environment(self, *requirements):
        prefix = self.folder / PLACE
        venv.create(prefix, symlinks=True)
        self(sys.executable, "-m", "pip", "--python", prefix / "bin/python", "install", "--no-compile", *requirements)
        return prefix

    def causes(self, command, program, **variables):
        self(*command, "why", "--json", "report.json", program, **variables)
        return [finding["cause"] for finding in json.loads((self.folder / "report.json").read_text())["findings"]]

    def check_library(self, prefix, has_kernels=True):
        """Builds a user's C and Fortran programs, by find_package and by pkg-config, and runs them."""
        assert (b".entry" in (prefix / "lib/libsamebits.so").read_bytes()) == has_kernels
        self("cmake", "-S", USERS, "-B", "user", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
        self("cmake", "--build", "user")
        script = """
            eval "set -- $(pkg-config --cflags --libs samebits)"
            cc "$0/total.c" "$@" -o user/plain-c
            eval "set -- $(pkg-config --variable=fortran samebits)" '"$0/total.f90" "$@"'
            gfortran "$@" -o user/plain-fortran
        """
        self("sh", "-ec", script, USERS, PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig")
        for program in ("shared", "static", "fortran", "plain-c", "plain-fortran"):
            printed = self(f"user/{program}", LD_LIBRARY_PATH=f"{prefix}/lib" if "plain" in program else "")
            assert [*map(float, printed.split())] == [1, math.e]


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


@pytest.fixture
def wheel():
    found = list(ROOT.glob("dist/samebits-*.whl"))
    if not found:
        pytest.skip("needs `make wheel`")
    return found[0]


def test_the_wheel_explains_numba_and_cuda_c_in_a_new_environment(shell, wheel):
    # The releases with which the tests' outputs were recorded, which pip has at hand.
    prefix = shell.new_environment(f"{wheel}[numba]", "numba-cuda==0.30.4", "cuda-toolkit==13.0.*")
    assert shell.causes([prefix / "bin/samebits"], prefix / EXAMPLES / "variance.py") == ["contraction"]
    assert shell.causes([prefix / "bin/python", "-m", "samebits"], prefix / EXAMPLES / "dot.cu") == ["order"]
    (shell.folder / "cured.py").write_text(CURED)
    assert shell(prefix / "bin/samebits", "run", "cured.py") == f"1.0 {math.e}\n"
    assert "a kernel ran" in shell(prefix / "bin/samebits", "doctor")
    shell(prefix / "bin/python", "-c", SAVED)
    for name in "x.nc", "x.mat", "x.safetensors":
        assert "agree: all 2 values" in shell(prefix / "bin/samebits", "diff", "x.h5", name)
    shell.check_library(prefix)


def test_the_wheel_serves_a_user_without_root_and_without_an_environment(shell, wheel):
    base, python = shell.folder / PLACE, Path(sys.base_prefix, "bin/python3")
    shell.environment |= {"PYTHONUSERBASE": str(base), "PIP_BREAK_SYSTEM_PACKAGES": "1"}
    shell(sys.executable, "-m", "pip", "--python", python, "install", "--user", wheel)
    assert shell.causes([base / "bin/samebits"], base / EXAMPLES / "dot.cu") == ["order"]
    (shell.folder / "which.py").write_text("import sys; print(sys.prefix)")
    assert shell(python, "-m", "samebits", "run", "which.py") == f"{sys.base_prefix}\n"


def test_a_programs_own_copy_of_a_library_that_samebits_uses_is_the_one_it_gets(shell, wheel):
    prefix = shell.new_environment("--no-deps", wheel)
    (shell.folder / "own.c").write_text(
        "int ZSTD_versionNumber(void) { return 7; } int ask(void) { return ZSTD_versionNumber(); }"
    )
    shell("cc", "-shared", "-fPIC", "own.c", "-Wl,-soname,libzstd.so.1", "-o", "libzstd.so.1")
    (shell.folder / "own.py").write_text("import ctypes; print(ctypes.CDLL('./libzstd.so.1').ask())")
    assert shell(prefix / "bin/samebits", "run", "own.py") == "7\n"


def test_the_wheel_brings_its_libraries_under_names_of_its_own_with_their_licences(shell, wheel):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(shell.folder)
    (data,), (licences,) = shell.folder.glob("*.data/data"), shell.folder.glob("*.dist-info/licenses/bundled")
    binaries = [data / "bin/samebits", data / "lib/samebits/samebits-replay", *data.rglob("*.so*")]
    outside = {
        name
        for name, path in re.findall(r"^\t(\S+) => (.*)", shell("ldd", *binaries), re.MULTILINE)
        if not path.startswith(str(data))
    }
    # The last stands for NVIDIA's driver.
    assert outside <= {"libc.so.6", "libm.so.6", "libgcc_s.so.1", "libsamebits-driver.so"}

    bundled = list(data.glob("lib/samebits/bundled/*"))
    assert any("mpfr" in library.name for library in bundled)
    for library in bundled:
        symbols = re.findall(r" [^A] (\S+)", shell("nm", "--dynamic", "--defined-only", library))
        assert {symbol.partition("_")[0] for symbol in symbols} == {"samebits"}
        assert library.name in (licences / "NOTICE").read_text()
        assert "Copyright" in (licences / f"{library.name.replace('samebits-', '')}.txt").read_text()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_pip_installs_from_a_git_url(shell):
    # A repository of the files as they are now, committed or not.
    repository = shell.folder / "källa"
    for name in shell("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    for words in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=test", "commit", "-m", "All"]):
        shell("git", "-C", repository, *words)
    # Without optimising, for speed; and blind to any toolkit, so that the build's own requirements must serve.
    settings = ["cmake.build-type=None", "cmake.define.CMAKE_IGNORE_PATH=/usr/local/cuda/include;/usr/local/cuda/bin"]
    prefix = shell.new_environment(
        "--no-deps", f"git+{repository.as_uri()}", *(f"--config-settings={each}" for each in settings)
    )
    shutil.rmtree(repository)
    assert (prefix / "lib/samebits/relay/libsamebits-math.so").exists()
    assert "libzstd" not in shell("ldd", prefix / "lib/samebits/libcuda.so.1")
    assert shell.causes([prefix / "bin/samebits"], prefix / EXAMPLES / "dot.cu") == ["order"]
    shell.check_library(prefix)


@pytest.mark.skipif(not BUILD.exists(), reason="needs the CMake build that SAMEBITS_BUILD names, or build/tests")
def test_cmake_installs_everything_and_it_can_be_moved(shell):
    shell("cmake", "--install", BUILD, "--prefix", shell.folder / "first")
    prefix = (shell.folder / "first").rename(shell.folder / PLACE)
    assert str(BUILD) not in shell("objdump", "--private-headers", prefix / "bin/samebits", *prefix.rglob("*.so*"))
    assert shell.causes([prefix / "bin/samebits"], prefix / EXAMPLES / "dot.cu") == ["order"]
    assert (prefix / "share/man/man1/samebits.1").read_text() == shell(prefix / "bin/samebits", "--manual")
    shell.check_library(prefix)


def test_with_a_c_compiler_alone_cmake_installs_the_library(shell):
    # CMake is shown an empty folder in place of the machine's headers and libraries.
    blind = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PACKAGE")]
    blind += [f"-DCMAKE_FIND_ROOT_PATH={shell.folder}/nothing", "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON"]
    shell("cmake", "-S", ROOT, "-B", "build", "-GNinja", "-DCMAKE_BUILD_TYPE=None", *blind)
    shell("cmake", "--build", "build")
    prefix = shell.folder / PLACE
    shell("cmake", "--install", "build", "--prefix", prefix)
    assert not (prefix / "bin").exists()
    shell.check_library(prefix, has_kernels=False)

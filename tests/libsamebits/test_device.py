"""The library's GPU code, run on the engine. The folder device holds the checks, which run on a real card too."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import COMMAND, ROOT

PROGRAMS = Path(__file__).parent / "device"
CALLS = PROGRAMS / "calls.py"
PREFIX = COMMAND.parent.parent
LIBRARY = PREFIX / "lib/libsamebits.so"
ENVIRONMENT = {"LIBSAMEBITS": str(LIBRARY), "PYTHONDONTWRITEBYTECODE": "1"}


def faults_of(result):
    return [finding["message"] for finding in result.report["findings"] if finding["class"] == "fault"]


@pytest.mark.parametrize("check", re.findall(r"@check\ndef (\w+)", CALLS.read_text()))
def test_device_calls_give_exact_results(samebits, check):
    result = samebits("run", CALLS, check, env=ENVIRONMENT)
    assert (result.status, result.stdout) == (0, f"{check} holds\n"), result.stderr


def test_the_librarys_kernels_have_no_faults(samebits):
    result = samebits("why", "--all", CALLS, "every_kernel", env=ENVIRONMENT)
    assert (result.stdout, faults_of(result)) == ("every_kernel holds\n", []), result.stderr


@pytest.mark.parametrize("flags", [["-std=c++11", "--use_fast_math"], ["-G"]])
def test_totals_in_a_users_kernel_are_exact(samebits, flags):
    ptx = samebits.folder / "in_kernels.ptx"
    subprocess.run(["nvcc", "-ptx", f"-I{PREFIX}/include", *flags, PROGRAMS / "in_kernels.cu", "-o", ptx], check=True)
    result = samebits("run", PROGRAMS / "in_kernels.py", ptx, env=ENVIRONMENT)
    assert (result.status, result.stdout) == (0, "all hold\n"), result.stderr


def test_the_embedded_ptx_needs_no_more_than_the_version_it_claims(tmp_path):
    modules = re.findall(rb"\.version 8\.0 // libsamebits[^\0]*", LIBRARY.read_bytes())
    assert len(modules) == len(list(ROOT.glob("libsamebits/src/device/*.cu")))
    for text in modules:
        # The assembler checks all of the text, whichever kernel it is asked for.
        kernel = min(re.findall(rb"\.entry (\w+)(.*?)\n\n}", text, re.DOTALL), key=lambda found: len(found[1]))[0]
        (tmp_path / "module.ptx").write_bytes(text)
        subprocess.run(["ptxas", "-arch=sm_75", "-O0", "-e", kernel, "module.ptx"], cwd=tmp_path, check=True)


def refusal_of(samebits, library):
    program = f"""
        import ctypes as c
        library, x = c.CDLL("{library}"), c.c_double(5)
        library.sb_last_error.restype = c.c_char_p
        print(library.sb_device_sum(c.byref(x), c.byref(x), c.c_size_t(1), None), x.value, library.sb_last_error())
    """
    words = [sys.executable, samebits.write("program.py", program)]
    return subprocess.run(words, env=samebits.environment, capture_output=True, text=True, check=True).stdout


def test_with_no_card_a_call_says_so(samebits):
    assert re.match(r"7 5.0 .*(libcuda.so.1 was not found|cuInit failed)", refusal_of(samebits, LIBRARY))


def test_a_library_built_without_nvcc_says_so(samebits):
    sources = [path for path in ROOT.glob("libsamebits/src/device/*.c") if path.name != "call.c"]
    sources += [ROOT / "libsamebits/src/arguments.c", ROOT / "libsamebits/src/axes.c"]
    library = samebits.folder / "library.so"
    words = ["cc", "-shared", "-fPIC", f"-I{ROOT}/libsamebits/include", *sources, "-o", library]
    subprocess.run([*words, "-Wl,--no-undefined"], check=True)
    assert re.match(r"7 5.0 .*built without nvcc", refusal_of(samebits, library))

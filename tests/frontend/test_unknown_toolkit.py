"""A toolkit whose libdevice samebits cannot alter is never passed over in silence."""

import os
import re
import shutil
import string
import subprocess
import sysconfig
from pathlib import Path

WHEELS = Path(sysconfig.get_path("purelib")) / "nvidia/cu13"
UNKNOWN = "this CUDA toolkit's math library is not one that samebits knows"
KERNEL = 'extern "C" __global__ void wave(float *x) { *x = expf(*x); }'


def copy_with_a_function_renamed(source, destination):
    """The first bitcode in the file stays valid, but has cyl_bessel_i0g for cyl_bessel_i0f."""
    data = bytearray(source.read_bytes())
    start = data.index(b"BC\xc0\xde")
    bits = "".join(f"{byte:08b}"[::-1] for byte in data[start : start + 500_000])
    alphabet = string.ascii_letters + string.digits + "._"
    name = "".join(f"{alphabet.index(letter):06b}"[::-1] for letter in "__nv_cyl_bessel_i0f")
    last_letter = bits.index(name) + len(name) - 6
    for bit in (last_letter, last_letter + 1):
        data[start + bit // 8] ^= 1 << bit % 8
    destination.unlink(missing_ok=True)
    destination.write_bytes(data)


def toolkit_of(nvcc):
    """Asks nvcc, since the one on PATH may be a script that starts it."""
    steps = subprocess.run([nvcc, "--dryrun", "any.cu"], capture_output=True, text=True, check=True).stderr
    return Path(re.search(r"^#\$ _HERE_=(.*)", steps, re.MULTILINE)[1]).resolve().parent


def test_a_build_with_nvcc_stops_and_says_what_to_do(samebits):
    def link_or_copy(source, destination):  # the compilers find their files from their real paths
        (shutil.copy if Path(source).name in ("nvcc", "cicc") else os.symlink)(source, destination)

    real, toolkit = toolkit_of(shutil.which("nvcc") or WHEELS / "bin/nvcc"), samebits.folder / "toolkit"
    for name in ("bin", "nvvm"):
        shutil.copytree(real / name, toolkit / name, copy_function=link_or_copy)
    for name in {entry.name for entry in real.iterdir()} - {"bin", "nvvm"}:
        (toolkit / name).symlink_to(real / name)
    copy_with_a_function_renamed(real / "nvvm/libdevice/libdevice.10.bc", toolkit / "nvvm/libdevice/libdevice.10.bc")
    source = samebits.write("wave.cu", KERNEL + "\nint main() {}")
    result = samebits("why", source, env={"PATH": f"{toolkit}/bin:{os.environ['PATH']}"})
    shutil.rmtree(toolkit)
    assert result.status == 2
    assert UNKNOWN in result.words
    assert "if nvcc builds it without samebits" in result.words


def test_a_program_on_nvrtc_runs_and_the_report_says_what_is_unchecked(samebits):
    library = samebits.folder / "libnvrtc.so.13"
    copy_with_a_function_renamed(WHEELS / "lib/libnvrtc.so.13", library)
    program = f"""
        import ctypes
        ctypes.CDLL("{library}")
        import cupy
        x = cupy.asarray([0], "float32")
        cupy.RawKernel('{KERNEL}', "wave")((1,), (1,), (x,))
        print(x.get())
    """
    result = samebits("why", samebits.write("wave.py", program), env={"LD_LIBRARY_PATH": str(WHEELS / "lib")})
    library.unlink()
    assert result.stdout == "[1.]\n", result.stderr
    assert sum(UNKNOWN in sentence for sentence in result.report["unchecked"]) == 1

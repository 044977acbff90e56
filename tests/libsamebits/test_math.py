"""The math functions in device code, run on the engine. tests/libsamebits/test_math.c holds the host's to MPFR."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import COMMAND, ROOT, SECONDS

HERE = Path(__file__).parent
PREFIX = COMMAND.parent.parent
LINKING = f"-I{PREFIX}/include -L{PREFIX}/lib -Xlinker -rpath={PREFIX}/lib -lsamebits"
SEEDED = 2000  # as many as when math_digests.txt was recorded, on an H200


@pytest.mark.parametrize("flags", ["", "--use_fast_math", "-G -fmad=false"])
def test_kernels_give_the_bits_of_the_host_and_of_a_real_card(samebits, flags):
    program = HERE / "math_device.cu"
    result = samebits("run", f"--flags={flags} {LINKING}", program, HERE / "math_hard_cases.txt", SEEDED)
    assert (result.status, result.stdout) == (0, (HERE / "math_digests.txt").read_text()), result.stderr


@pytest.mark.parametrize("flags", [[], ["-rdc=true"]])
def test_kernels_in_several_files_need_only_the_header(samebits, flags):
    samebits.write(
        "other.cu",
        """
        #include <samebits/math.h>
        __global__ void other(double *x) { x[1] = sb_log(x[1]); }
        void launch_other(double *x) { other<<<1, 1>>>(x); }
        """,
    )
    samebits.write(
        "main.cu",
        """
        #include <samebits/math.h>
        #include <stdio.h>
        void launch_other(double *x);
        __global__ void own(double *x) { x[0] = sb_log(x[0]); }
        int main() {
            double x[2] = {2, 0x1.0000000000006p0}, *on_card;
            cudaMalloc(&on_card, sizeof x);
            cudaMemcpy(on_card, x, sizeof x, cudaMemcpyHostToDevice);
            own<<<1, 1>>>(on_card);
            launch_other(on_card);
            cudaMemcpy(x, on_card, sizeof x, cudaMemcpyDeviceToHost);
            printf("%a %a", x[0], x[1]);
        }
        """,
    )
    built = samebits("build", "nvcc", *flags, f"-I{PREFIX}/include", "main.cu", "other.cu", "-o", "both")
    assert built.status == 0, built.stderr
    # With e = 2^-52, log(1 + 6e) is 6e - 18e^2 + 72e^3: just above a midpoint, so it takes the last resort.
    assert samebits("run", "./both").stdout == "0x1.62e42fefa39efp-1 0x1.7fffffffffffcp-50"


def test_a_kernel_carries_only_what_it_calls(samebits):
    samebits.write("one.cu", "#include <samebits.h>\n__global__ void one(float *x) { *x = sb_logf(*x); }\n")
    built = samebits("build", "nvcc", "-ptx", "-Werror=all-warnings", f"-I{PREFIX}/include", "one.cu")
    assert built.status == 0, built.stderr
    ptx = (samebits.folder / "one.ptx").read_text()
    defined = " ".join(re.findall(r"^\.(?:global|func).*", ptx, re.MULTILINE))
    assert set(re.findall(r"sb_[a-z]+_(?:rows|careful)", defined)) == {
        "sb_logf_rows",
        "sb_log_rows",
        "sb_logarithm_careful",
    }


def test_the_tables_are_those_that_their_script_writes(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools/math_tables.py", tmp_path], check=True, timeout=SECONDS)
    kept = ROOT / "libsamebits/include/samebits/math/tables"
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        path.name: path.read_text() for path in kept.iterdir()
    }

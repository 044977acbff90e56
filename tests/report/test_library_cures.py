"""Each cure that names libsamebits is applied on both sides, in each language, and the finding and difference go.

In the programs, «this|that» is the text before and after following the cures. Each prints, for its four kernels, how
many values differ: from the CPU's, or for the last from the true ones. With an argument, the total has a race.
"""

import re

import pytest
from conftest import ROOT
from test_cures import version

IN_NUMBA = """
    import math
    import sys
    import numpy as np
    from numba import cuda, njit
    «|import samebits»
    @njit
    def fused(x):
        return «x * x|samebits.mul(x, x)» - 1.1
    @njit
    def curve(x):
        return «math.log|samebits.math.log»(x)
    @cuda.jit
    def kernel(x, y, total, big):
        i = cuda.grid(1)
        y[0, i] = fused(x[i])
        y[1, i] = curve(x[i])
        «cuda.atomic.add|samebits.atomic_add»(total, 0, x[i] / 3)
        big[i] = (big[i] + 1e12) - 1e12
    @cuda.jit
    def racing(x, total):
        total[0] += x[cuda.grid(1)]
    x = 1 + np.arange(512) / 131
    y, total = cuda.device_array((2, 512)), cuda.to_device(«np.zeros|samebits.accumulators»(1))
    big = cuda.to_device(«x|samebits.dd.array(x)»)
    if sys.argv[1:]:
        sys.exit(racing[8, 64](x, total))
    kernel[8, 64](cuda.to_device(x), y, total, big)
    y, total, big = y.copy_to_host(), total.copy_to_host(), big.copy_to_host()
    print(np.sum(y[0] != [fused(one) for one in x]), np.sum(y[1] != [curve(one) for one in x]))
    print(int(«total[0] != sum(x[::-1] / 3)|samebits.rounded(total[0]) != samebits.sum(x[::-1] / 3)»))
    print(np.sum(«big|big.view(np.float64)[::2]» != x))
"""

IN_C = r"""
    #include <stdio.h>
    «|#include <samebits.h>»
    __host__ __device__ double fused(double x) { return «x * x|sb_mul(x, x)» - 1.1; }
    __host__ __device__ float curve(float x) { return «logf|sb_logf»(x); }
    __managed__ double x[512], y[3][512];
    __managed__ «double|sb_accumulator» total;
    __global__ void kernel()
    {
        int i = blockIdx.x * 64 + threadIdx.x;
        y[0][i] = fused(x[i]);
        y[1][i] = curve(x[i]);
        «atomicAdd|sb_accumulator_atomic_add»(&total, x[i] / 3);
        «double|sb_dd» big = («x[i]|sb_dd_from(x[i])» + 1e12) - 1e12;
        y[2][i] = big«|.hi»;
    }
    __global__ void racing() { y[0][0] += x[threadIdx.x]; }
    int main(int count, char **)
    {
        for (int i = 0; i < 512; i++) x[i] = 1 + i / 131.0;
        if (count > 1) racing<<<1, 64>>>(); else kernel<<<8, 64>>>();
        cudaDeviceSynchronize();
        int differing[3] = {};
        «double|sb_accumulator» sum = {};
        for (int i = 512; i--;) {
            differing[0] += y[0][i] != fused(x[i]), differing[1] += y[1][i] != curve(x[i]);
            differing[2] += y[2][i] != x[i];
            «sum += x[i] / 3|sb_accumulator_add(&sum, x[i] / 3)»;
        }
        bool differs = «sum != total|sb_accumulator_round(&sum) != sb_accumulator_round(&total)»;
        printf("%d %d %d %d\n", differing[0], differing[1], differs, differing[2]);
    }
"""

IN_FORTRAN = """
    program cures
      «|use samebits»
      implicit none
      real(8) :: x(512), y(512), z(512), w(512)
      «real(8) :: total(1) = 0, sum = 0|type(sb_accumulator) :: total(1), sum»
      «real(8)|type(sb_dd)» :: big
      integer :: i
      x = [(1 + (i - 1) / 131d0, i = 1, 512)]
      if (command_argument_count() > 0) then
        !$acc parallel loop num_gangs(2) copy(x)
        do i = 2, 512
          x(1) = x(1) + x(i)
        end do
        stop
      end if
      !$acc parallel loop num_gangs(2) copyin(x) copyout(y, z, w) copy(total) private(big)
      do i = 1, 512
        y(i) = «x(i) * x(i)|sb_mul(x(i), x(i))» - 1.1d0
        z(i) = «exp|sb_exp»(x(i))
        «!$acc atomic update|»
        «total(1) = total(1) + x(i) / 3|call sb_atomic_add(total(1), x(i) / 3)»
        big = x(i)
        big = (big + 1d12) - 1d12
        w(i) = dble(big)
      end do
      do i = 512, 1, -1
        «sum = sum + x(i) / 3|call sb_atomic_add(sum, x(i) / 3)»
      end do
      print *, count(y /= «x * x|sb_mul(x, x)» - 1.1d0), count(z /= «exp|sb_exp»(x))
      print *, count(«total /= sum|sb_round(total) /= sb_round(sum)»), count(w /= x)
    end program
"""

CAUSES = ["contraction", "math-function", "order", "precision"]
# The program, what it must import, and the words of each cure.
LANGUAGES = {
    "py": (IN_NUMBA, "import samebits", ["samebits.mul", "samebits.math.log", "samebits.atomic_add", "samebits.dd"]),
    "cu": (IN_C, "#include <samebits.h>", ["sb_mul", "sb_logf", "sb_accumulator_atomic_add", "sb_dd"]),
    "f90": (IN_FORTRAN, "use samebits", ["sb_mul", "sb_exp", "sb_atomic_add", "type(sb_dd)"]),
}


LANGUAGES["mlir.py"] = (
    IN_NUMBA.replace("from numba import cuda, njit", "from numba_cuda_mlir import cuda")
    .replace("    @njit\n", "    @cuda.jit(device=True)\n")
    .replace("fused(one)", "fused.py_func(one)")
    .replace("curve(one)", "curve.py_func(one)"),
    *LANGUAGES["py"][1:],
)


@pytest.mark.parametrize("ending", ["py", "cu", "f90", pytest.param("mlir.py", marks=pytest.mark.frameworks)])
def test_following_the_librarys_cures_removes_the_findings_and_the_differences(samebits, ending):
    template, importing, names = LANGUAGES[ending]
    program = samebits.write(f"program.{ending}", version(template, cured=False))
    before, racing = samebits("why", program), samebits("why", program, "racing")
    assert [int(count) > 0 for count in before.stdout.split()] == [True] * 4, before.stdout + before.stderr
    cures = [before.finding(cause)["cure"] for cause in CAUSES] + [racing.finding("race")["cure"]]
    for cure, name in zip(cures, [*names, names[2]], strict=True):
        assert name in cure
        assert name in version(template, cured=True)
        assert f"Both sides must change, with `{importing}`" in cure
        assert (ROOT / re.search(r"examples/[a-z-]+", cure)[0]).is_dir()
    assert "keep `big` in" in cures[3]

    after = samebits("why", samebits.write(program.name, version(template, cured=True)))
    assert (after.causes, after.report["unchecked"]) == ([], []), after.stderr
    assert after.stdout.split() == ["0"] * 4


@pytest.mark.frameworks
def test_the_doctor_tries_numba_cuda_mlir(samebits):
    assert re.search(r"^ok +Numba +numba-cuda-mlir \S+; a kernel ran$", samebits("doctor").stdout, re.MULTILINE)


@pytest.mark.frameworks
def test_a_half_cured_kernel_of_numba_cuda_mlir_keeps_its_lines(samebits):
    program = version(LANGUAGES["mlir.py"][0].replace("«x * x|samebits.mul(x, x)»", "x * x"), cured=True)
    path = samebits.write("program.py", program)
    result = samebits("why", path)
    assert result.causes == ["contraction"], result.stderr
    assert "x * x - 1.1" in path.read_text().splitlines()[result.finding("contraction")["line"] - 1]


def test_the_library_is_not_offered_for_what_it_lacks(samebits):
    program = IN_C.replace("«logf|sb_logf»", "erff").replace("(«x[i]|sb_dd_from(x[i])» + 1e12) - 1e12", "x[i] / 5")
    chaos = "for (int step = 0; step < 150; step++) big = 3.99 * big * (1 - big);"
    program = program.replace("y[2][i] = big", chaos + "y[2][i] = big")
    result = samebits("why", samebits.write("program.cu", version(program, cured=False)))
    assert "sb_" not in result.finding("math-function")["cure"] + result.finding("precision")["cure"]

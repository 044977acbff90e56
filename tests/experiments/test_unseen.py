"""Differences that lie where no single replay looks: each is named, or the run says that it cannot tell."""

import shutil

import numpy as np
import pytest

needs_offloading = pytest.mark.skipif(
    not shutil.which("x86_64-linux-gnu-accel-nvptx-none-gcc-12"), reason="needs gfortran 12's offload compiler"
)

PARTIAL_SUMS = """
    import numpy as np
    from numba import cuda

    @cuda.jit
    def strided(x, parts):
        total = 0.0
        for k in range(cuda.grid(1), x.size, cuda.gridsize(1)):
            total += x[k]
        parts[cuda.grid(1)] = total

    @cuda.jit
    def chunked(x, parts):
        total = 0.0
        for k in range(16):
            total += x[16 * cuda.grid(1) + k]
        parts[cuda.grid(1)] = total

    @cuda.jit
    def rows(x, sums):
        total = 0.0
        for k in range(16):
            total += x[cuda.grid(1), k]
        sums[cuda.grid(1)] = total

    x, parts = np.random.default_rng(1).random(1024), np.zeros(64)
    strided[2, 32](x, parts)
    print(np.cumsum(parts)[-1], np.cumsum(x)[-1])
    chunked[2, 32](x, parts)
    rows[2, 32](x.reshape(64, 16), parts)
    """


def test_partial_sums_that_reach_the_host_are_added_up_as_it_would(samebits):
    result = samebits("why", samebits.write("case.py", PARTIAL_SUMS))
    (finding,) = result.report["findings"]
    assert (finding["cause"], finding["kernel"], finding["line"], finding["terms"]) == ("order", "strided", 8, 1024)
    assert [finding["example"]["gpu"], finding["example"]["cpu"]] == [float(word) for word in result.stdout.split()]
    (note,) = result.report["unchecked"]
    assert "the 64 sums that chunked leaves in `parts`" in note


CASTS = """
    import numpy as np
    from numba import cuda, uint8

    @cuda.jit
    def widened(x, out):
        out[0], out[1] = uint8(x), 2**62 * ((x / 300.5 - 2.0**-30) * (1 + 2.0**-30) - 1)

    @cuda.jit
    def stored(x, out):
        out[0] = uint8(x)

    @cuda.jit
    def negative(x, out):
        out[0] = uint8(x)

    @cuda.jit
    def together(a, b, x, out):
        out[0] = (a * b - 1 >= 0) & (np.int32(x) < 0)

    for kernel, x, kind in ((widened, 300.5, np.int64), (stored, 300.5, np.uint8), (negative, -5.5, np.int64)):
        out = np.zeros(2, kind)
        kernel[1, 1](x, out)
        print(out[0])
    together[1, 1](1 - 2.0**-30, 1 + 2.0**-30, 3e9, out)
    print(out[0])
    """


def test_a_cast_to_a_byte_and_causes_that_show_only_together_are_named(samebits):
    program = samebits.write("case.py", CASTS)
    result = samebits("why", program)
    assert result.stdout.split() == ["300", "44", "0", "0"]
    assert samebits("run", "--as", "cpu", program).stdout.split() == ["44", "44", "251", "1"]
    assert {
        f["kernel"]: (f["line"], f["example"]) for f in result.report["findings"] if f["cause"] == "conversion"
    } == {
        "widened": (6, {"gpu": 300, "cpu": 44}),
        "negative": (14, {"gpu": 0, "cpu": 251}),
        "together": (18, {"gpu": 0, "cpu": 1}),
    }
    assert (result.finding("contraction")["kernel"], result.report["unchecked"]) == ("widened", [])
    assert "out[1] GPU -4 without fusing 0" in result.words


def test_error_terms_are_no_loss_and_what_cannot_be_compared_is_named(samebits):
    program = samebits.write(
        "case.py",
        """
        import numpy as np
        from numba import cuda
        from numba.cuda import libdevice

        @cuda.jit
        def error_terms(a, b, error):
            i = cuda.grid(1)
            error[i] = b[i] - ((a[i] + b[i]) - a[i])

        @cuda.jit
        def others(x, out):
            out[0] = x**2 + x**1.0
            out[1] = x**3
            out[2] = libdevice.erfinv(x)
            out[3] = libdevice.ldexp(x, 3)

        a, error = 1 + np.random.default_rng(1).random(64), np.zeros(64)
        error_terms[1, 64](a, a / 1001, error)
        others[1, 1](0.3, np.zeros(4))
        print(np.count_nonzero(error))
        """,
    )
    result = samebits("why", program)
    assert int(result.stdout) > 32
    assert result.causes == []
    power, function = result.report["unchecked"]
    assert power.startswith("The power at case.py:13 is computed by multiplying")
    assert function.startswith("others calls erfinv at case.py:14.")


@needs_offloading
def test_fortrans_shared_sincos_is_a_race_and_its_limits_are_said(samebits):
    program = samebits.write(
        "case.f90",
        """
        program case
          integer :: i
          real(8) :: x(2048), y(2048)
          complex(8) :: z(8)
          x = [(0.01d0 * i, i = 1, 2048)]
          !$omp target teams distribute parallel do simd num_teams(2) map(to: x) map(from: y)
          do i = 1, 2048
            y(i) = sin(x(i)) + 2 * cos(x(i))
          end do
          print *, maxval(abs(y - (sin(x) + 2 * cos(x))))
          z = cmplx(x(:8), 1, 8)
          !$omp target teams distribute parallel do map(z)
          do i = 1, 8
            z(i) = exp(z(i))
          end do
        end
        """,
    )
    result = samebits("why", "--flags=-freciprocal-math", program)
    assert float(result.stdout) > np.sqrt(np.finfo(float).eps)
    assert (result.status, result.finding("race")["line"]) == (1, 8)
    for words in ("Take `simd` off", "calls cexp at case.f90:14", "with -freciprocal-math, gfortran regroups"):
        assert words in result.words

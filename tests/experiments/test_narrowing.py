"""Narrow values inside wider work are named without any CPU result, and deliberately narrow work is left alone."""

import re

import pytest

# A line to be reported ends with a comment that gives words of the message.
CUDA = """
    #include <cuda_fp16.h>
    #define KERNEL(name) __global__ void name(const double *x, const float *f, double *y, float *g, float rate)
    #define I threadIdx.x
    KERNEL(literal) { y[I] = 0.1f * x[I]; } //> the constant 0.1 here is a float32, inside float64 work
    KERNEL(third) { y[I] = x[I] * (1.0f / 3); } //> the constant 0.33333334 here
    KERNEL(argument) { y[I] = x[I] + rate * x[I + 1]; } //> the argument 0.3 here is a float32
    KERNEL(power) { y[I] = 2 + powf(x[I], 1.5); } //> pow is computed in float32
    KERNEL(root) { y[I] = x[I] / sqrtf(x[I] + 1); } //> sqrt is computed in float32
    KERNEL(indices) { y[I] = x[I] * (1.0f / (I + 3)); } //> arithmetic is done in float32
    KERNEL(cast) {
        float kept = x[I] * x[I + 1]; //> a value is rounded to float32
        y[I] = kept + x[I + 2];
    }
    KERNEL(tile) {
        __shared__ float near[32];
        near[I] = x[I]; //> a value is rounded to float32
        __syncthreads();
        y[I] = near[31 - I] * x[I];
    }
    KERNEL(total) {
        float sum = 0;
        for (int k = 0; k < 20; k++)
            sum += x[I + k]; //> a total is kept in float32 here, inside float64 work
        y[I] = sum;
    }
    KERNEL(atomic_total) { atomicAdd(&g[63], x[I]); } //> a total is kept in float32
    KERNEL(halved) { g[I] = __half2float(__float2half(f[I])) * f[I + 1]; } //> rounded to float16 here, inside float32

    KERNEL(exact_literals) { y[I] = 0.5f * x[I] + 1234.75f - x[I + 1] * (1 - 0x1p-24) + 4095.0 / 4096 + 0x1p-30f; }
    KERNEL(all_single) { g[I] = rate * expf(f[I]) + 0.1f * I; }
    KERNEL(promoted) { g[I] = 0.1 * f[I] + sin(0.3 * I); }
    KERNEL(accumulated) {
        double sum = x[I];
        for (int k = 0; k < 20; k++)
            sum += f[I + k] * 0.7f + rate;
        y[I] = sum;
    }
    KERNEL(quadrature) { float t = (I + 0.5f) * rate; atomicAdd(&y[63], 4 / (1 + t * t)); }
    KERNEL(random_singles) { y[I] = x[I] * logf((I + 1) * 2654435761u * 0x1p-32f); }
    KERNEL(output) { g[I] = x[I] * x[I + 1]; }
    KERNEL(exact_cast) { y[I] = (float)floor(10 * x[I]) * x[I]; }
    KERNEL(refined) {
        double r = rsqrtf(x[I]);
        for (int k = 0; k < 2; k++)
            r = r * (1.5 - 0.5 * x[I] * r * r);
        y[I] = r;
    }
    KERNEL(library) {
        double v = x[I];
        y[I] = pow(v, 1.7) + exp(v) + rcbrt(v) + erfinv(v / 3) + erfcinv(v / 2) + normcdf(v) + normcdfinv(v / 3) +
               erfcx(v) + sinpi(v) + cyl_bessel_i0(v) + norm3d(v, v, 1) + rhypot(v, 2) + jn(3, v) + yn(2, v);
    }

    int main() {
        double *x, *y;
        float *f, *g;
        cudaMallocManaged(&x, 512), cudaMallocManaged(&y, 512), cudaMallocManaged(&f, 256), cudaMallocManaged(&g, 256);
        for (int i = 0; i < 64; i++)
            x[i] = 1 + 0.9 * sin(i + 1.0), f[i] = i % 3 ? x[i] : 0, y[i] = g[i] = 0;
        for (auto kernel : {NAMES})
            kernel<<<1, 32>>>(x, f, y, g, 0.3f);
        return cudaDeviceSynchronize();
    }
"""

NUMBA = """
    import math
    import numpy as np
    from numba import cuda, float32

    @cuda.jit
    def promoted(f, g, y, rate):
        i = cuda.grid(1)
        g[i] = 0.1 * f[i] + rate * math.sin(i * 0.3)
        cuda.atomic.add(y, 0, g[i] * float32(0.7))

    @cuda.jit
    def buffered(x, y):
        i = cuda.grid(1)
        kept = cuda.local.array(2, float32)
        kept[i % 2] = x[i]  #> a value is rounded to float32
        y[i] = kept[i % 2] * x[i]

    x = np.linspace(0.1, 2, 32)
    promoted[1, 32](x.astype(np.float32), np.zeros(32, np.float32), np.zeros(1), 0.3)
    buffered[1, 32](x, np.zeros(32))
"""

FORTRAN = """
    program decay
      real(8) :: x(32), y(32), z(32)
      integer :: i
      x = [(1 + 0.9d0 * sin(dble(i)), i = 1, 32)]
      !$acc parallel loop num_gangs(1) copyin(x) copyout(y)
      do i = 1, 32
        y(i) = x(i) * 0.07 !> the constant 0.07 here is a float32
      end do
      !$acc parallel loop num_gangs(1) copyin(x) copyout(z)
      do i = 1, 32
        z(i) = 0.5 * x(i)**1.7d0 + log(x(i)) + exp(x(i)) * 0.07d0 + erf(x(i))
      end do
      print *, y(1), z(1)
    end program
"""


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("mixed.cu", CUDA.replace("NAMES", ", ".join(re.findall(r"KERNEL\((\w+)\) {", CUDA)))),
        ("mixed.py", NUMBA),
        ("mixed.f90", FORTRAN),
    ],
    ids=["cuda", "numba", "fortran"],
)
def test_only_the_marked_lines_are_narrowing(samebits, name, source):
    program = samebits.write_shared(name, source)
    lines = enumerate(program.read_text().splitlines(), 1)
    marked = {number: mark[1] for number, text in lines if (mark := re.search(r"[/#!]> (.*)", text))}
    result = samebits("why", program)
    found = {f["line"]: f["message"] for f in result.report["findings"] if f["cause"] == "narrowing"}
    assert found.keys() == marked.keys(), found
    assert [found[line] for line, words in marked.items() if words not in found[line]] == []
    assert result.status == 0, result.stderr


COMPARED = """
    import cupy as cp
    import numpy as np

    source = 'extern "C" __global__ void k(double *x) { x[threadIdx.x] = 0.1f * exp(x[threadIdx.x]) + 0.3; }'
    x = np.sin(np.arange(32.0))
    y = cp.asarray(x)
    cp.RawKernel(source, "k")((1,), (32,), (y,))
    print(abs(y.get() - (FACTOR * np.exp(x) + 0.3)).max())
"""


@pytest.mark.parametrize("factor", ["0.1", "np.float32(0.1)"])
def test_it_is_a_difference_only_if_the_cpu_code_does_not_narrow_too(samebits, factor):
    result = samebits("why", samebits.write("scale.py", COMPARED.replace("FACTOR", factor)))
    messages = [f["message"] for f in result.report["findings"] if f["cause"] == "narrowing"]
    assert messages == (["the constant 0.1 here is a float32, inside float64 work"] if factor == "0.1" else [])
    assert result.status == 0, result.stderr

"""Launches of CuPy's raw kernels. Those marked `argument` are at fault, and the rest only look as if they were."""

import cupy as cp
import numpy as np

N = 96
EACH = "for (int i = threadIdx.x; i < n; i += blockDim.x)"
random = np.random.default_rng(1)
KERNELS = {
    "scale": ("const float *x, float *y, float a, int n", "y[i] = a * x[i];"),
    "shift": ("const double *x, double *y, double a, int n", "y[i] = a + x[i];"),
    "square": ("const int *x, int *y, int n", "y[i] = x[i] * x[i];"),
    "copy": ("const float *x, float *y, int n", "y[i] = x[i];"),
    "tally": ("const int *x, int *y, int n", "atomicAdd(y + x[i], 1);"),
    "strided": ("const float *x, float *y, long long step, int n", "y[i] = 2 * x[i * step];"),
    "columns": ("const float *x, float *y, int n", "y[i] = 2 * x[i / 12 + i % 12 * 8];"),
    "rows": (
        "const float *x, float *y, int n",
        "{ float s = 0; for (int k = 0; k < 12; k++) s += x[i * 12 + k]; y[i] = s; }",
    ),
    "keys": ("const unsigned *x, unsigned *y, int n", "y[i] = x[i] ^ (-(x[i] >> 31) | 0x80000000);"),
    "bits": ("const float *x, int *y, int a, int n", "y[i] = __float_as_int(x[i] * __int_as_float(a));"),
    "halves": ("const unsigned *x, unsigned *y, int n", "y[i] = x[2 * i] + x[2 * i + 1];"),
    "idle": ("float *y, float unused, int n", "y[i] = i;"),
    "vectors": ("const float4 *x, float4 *y, int n", "y[i] = {x[i].y + 1, x[i].x, x[i].w, x[i].z};"),
    "flags": ("const bool *x, float *y, int n", "y[i] = x[i] ? 1 : 2;"),
    "diagonal": ("const float *x, float *y, int n", "y[i * n + i] = x[i * n + i] + 1;"),
}
USES = {
    "scale": "double_scalar int_scalar array_scalar double_array int_array int_output few many swapped sliced reversed "
    "turned byte_input python_int zero alike raw_address byte_scratch complex_parts",
    "shift": "float_array float_scalar python_float",
    "square": "long_array float_values float_count unsigned_values",
    "copy": "double_copy int_copy",
    "tally": "double_counts",
    "strided": "with_step",
    "columns": "by_columns",
    "rows": "fortran_order",
    "keys": "float_keys",
    "bits": "in_disguise",
    "halves": "long_halves",
    "idle": "unused",
    "vectors": "float_vectors",
    "flags": "long_flags",
    "diagonal": "turned_diagonal",
}
module = cp.RawModule(
    code="\n".join(
        f'extern "C" __global__ void {name}({KERNELS[kind][0]}) {{ {EACH} {KERNELS[kind][1]} }}'
        for kind, names in USES.items()
        for name in names.split()
    )
)
kernels = {name: module.get_function(name) for names in USES.values() for name in names.split()}
assert isinstance(kernels["zero"], cp.RawKernel)


def up(values, dtype):
    return cp.asarray(np.asarray(values, dtype))


def room(dtype, shape=N):
    return up(np.zeros(shape), dtype)


reals, counts, n, a = random.random(N) + 1, np.arange(N), np.int32(N), np.float32(3)
x, table = up(reals, "f4"), up(reals.reshape(8, 12), "f4")

kernels["double_scalar"]((1,), (32,), (x, room("f4"), 0.1, n))  # argument
kernels["int_scalar"]((1,), (32,), (x, room("f4"), np.int32(3), n))  # argument
kernels["array_scalar"]((1,), (32,), (x, room("f4"), up(3, "f4"), n))  # argument
kernels["float_scalar"]((1,), (32,), (up(reals, "f8"), room("f8"), a, n))  # argument
kernels["float_count"]((1,), (32,), (up(counts, "i4"), room("i4"), np.float32(1e-44)))  # argument
kernels["double_array"]((1,), (32,), (up(reals, "f8"), room("f4"), a, n))  # argument
kernels["float_array"]((1,), (32,), (x, room("f8"), 1.5, n))  # argument
kernels["int_array"]((1,), (32,), (up(counts, "i4"), room("f4"), a, n))  # argument
kernels["int_output"]((1,), (32,), (x, room("i4"), a, n))  # argument
kernels["byte_input"]((1,), (32,), (up(counts, "u1"), room("f4"), a, n))  # argument
kernels["long_array"]((1,), (32,), (up(counts, "i8"), room("i4"), n))  # argument
kernels["float_values"]((1,), (32,), (up(counts, "f4"), room("i4"), n))  # argument
kernels["double_copy"]((1,), (32,), (up(reals, "f8"), room("f8"), n))  # argument
kernels["double_counts"]((1,), (32,), (up(counts % 8, "i4"), room("f8", 8), n))  # argument
kernels["long_flags"]((1,), (32,), (up(counts % 2, "i8"), room("f4"), n))  # argument
kernels["few"]((1,), (32,), (x, room("f4"), a))  # argument
kernels["many"]((1,), (32,), (x, room("f4"), a, n, n))  # argument
kernels["swapped"]((1,), (32,), (x, room("f4"), n, a * 0))  # argument
kernels["sliced"]((1,), (32,), (table[:, :6], room("f4", 48), a, np.int32(48)))  # argument
kernels["reversed"]((1,), (32,), (x[::-1], room("f4"), a, n))  # argument
kernels["turned"]((1,), (32,), (table.T, room("f4", (12, 8)), a, n))  # argument

grid, sums = np.asfortranarray(reals.reshape(8, 12), "f4"), room("f4", 8)
kernels["fortran_order"]((1,), (32,), (cp.asarray(grid), sums, np.int32(8)))  # argument
print(np.allclose(sums.get(), grid.sum(axis=1)))

kernels["python_int"]((1,), (32,), (x, room("f4"), a, N))
kernels["python_float"]((1,), (32,), (up(reals, "f8"), room("f8"), 1.5, n))
kernels["zero"]((1,), (32,), (x, room("f4"), 0, n))
kernels["unused"]((1,), (32,), (room("f4"), 2.5, n))
kernels["raw_address"]((1,), (32,), (x.data.ptr, room("f4"), a, n))
kernels["alike"]((1,), (32,), (table.T, room("f4", (8, 12)).T, a, n))
kernels["with_step"]((1,), (32,), (x[::3], room("f4", 32), np.int32(3), np.int32(32)))
kernels["by_columns"]((1,), (32,), (up(reals.reshape(12, 8), "f4").T, room("f4", (8, 12)), n))
kernels["turned_diagonal"]((1,), (32,), (up(reals[:64].reshape(8, 8), "f4").T, room("f4", (8, 8)), np.int32(8)))
kernels["byte_scratch"]((1,), (32,), (x, room("u1", 4 * N), a, n))
kernels["complex_parts"]((1,), (32,), (up(reals + 1j, "c8"), room("c8"), a, np.int32(2 * N)))
kernels["unsigned_values"]((1,), (32,), (up(counts, "u4"), room("u4"), n))
kernels["int_copy"]((1,), (32,), (up(counts, "i4"), room("i4"), n))
kernels["float_keys"]((1,), (32,), (up(counts - 9, "f4"), room("u4"), n))
kernels["in_disguise"]((1,), (32,), (x, room("i4"), a, n))
kernels["long_halves"]((1,), (32,), (up(counts, "i8"), room("u4"), n))
kernels["float_vectors"]((1,), (32,), (x, room("f4"), np.int32(N // 4)))

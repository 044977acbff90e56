"""Each kind of cure is applied as the report words it, and the finding goes."""

import math
import shlex
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

CASES = Path(__file__).parents[1] / "cases"


def copy_case(samebits, name):
    shutil.copytree(CASES / name, samebits.folder, dirs_exist_ok=True)
    return next(samebits.folder.glob("case.*"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("shared-total", "race"),
        ("shared-total", "uninitialized"),
        ("symbol-mode", "uninitialized"),
        ("camera-gradient", "race"),
        ("tensor-product", "uninitialized"),
    ],
)
def test_the_rewritten_lines_cure_the_fault(samebits, name, cause):
    program = copy_case(samebits, name)
    edits = [edit for cure in samebits("why", program).finding(cause)["cures"] for edit in cure.get("edits", [])]
    lines = program.read_text().splitlines()
    for edit in edits:
        assert edit["file"] == program.name
        lines[edit["line"] - 1] = edit["code"]
    program.write_text("\n".join(lines))
    cured = samebits("why", program)
    assert not cured.report["errors"]
    assert cause not in cured.causes, cured.stderr


def test_the_offered_command_makes_both_sides_agree(samebits):
    program = copy_case(samebits, "spring-energy").rename(samebits.folder / "it's here.cu")
    result = samebits("why", "--flags=--use_fast_math -O1", program.name)
    assert "differ 0 of" not in result.stdout
    command = shlex.split(result.finding("fast-math")["cures"][0]["command"])
    assert command[0] == "samebits"
    assert "differ 0 of" in samebits(*command[1:]).stdout


def test_on_a_card_the_offered_command_runs_there(samebits, card):
    result = samebits("why", "--on", "gpu", CASES / "face-flux/case.cu", env=card)
    command = shlex.split(result.finding("contraction")["cures"][0]["command"])
    assert command[:6] == ["samebits", "run", "--as", "cpu", "--on", "gpu"]
    assert (
        samebits(*command[1:], env=card).stdout == samebits("run", "--as", "cpu", command[-1]).stdout != result.stdout
    )


def test_no_command_is_offered_for_a_program_that_could_not_run(samebits):
    host = "k<<<2, 64>>>(x, y); cudaFuncSetAttribute(k, cudaFuncAttributeRequiredClusterWidth, 2);"
    result = samebits("why", samebits.write("program.cu", in_c("y[i] = x[i] * x[i] - x[0];", host)))
    assert result.status == 2
    assert "samebits run" not in result.finding("contraction")["cure"]


def test_a_serial_order_of_threads_is_not_offered_for_a_tree(samebits):
    cure = samebits("why", CASES / "shared-total-reduce/case.py").finding("order")["cure"]
    assert "same tree" in cure
    assert "--as cpu" not in cure


def test_the_compilers_flags_cure_fusing_and_fast_math(samebits):
    program = copy_case(samebits, "face-flux")
    assert "nvcc -fmad=false" in samebits("why", program).finding("contraction")["cure"]
    assert "contraction" not in samebits("why", "--flags=-fmad=false", program).causes
    program = copy_case(samebits, "spring-energy")
    assert "without --use_fast_math" in samebits("why", "--flags=--use_fast_math", program).finding("fast-math")["cure"]
    assert "fast-math" not in samebits("why", program).causes


def test_a_later_card_or_a_product_kept_apart_cures_teslas_truncation(samebits):
    program = copy_case(samebits, "rotate-vector")
    on_tesla = samebits("why", "--gpu", "sm_13", program)
    assert on_tesla.finding("contraction")["line"] == 12
    assert "they agree with the CPU" in on_tesla.words
    assert "Fermi or later" in on_tesla.finding("contraction")["cure"]
    assert samebits("why", "--gpu", "sm_75", program).causes == []
    apart = samebits.write("apart.cu", in_c("y[i] = __fmul_rn(x[i], x[i]) + x[0];"))
    assert samebits("why", "--gpu", "sm_13", apart).causes == []


def in_c(kernel, host="k<<<2, 64>>>(x, y);"):
    """A program around a kernel's body. x holds 128 floats between 1 and 2, and y as many zeros."""
    return f"""
        __global__ void k(float *x, float *y, int n = 128)
        {{
            int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
            {kernel}
        }}
        int main()
        {{
            float values[128], *x, *y;
            for (int i = 0; i < 128; i++) values[i] = 1 + i / 131.0f;
            cudaMalloc(&x, sizeof values);
            cudaMalloc(&y, sizeof values);
            cudaMemcpy(x, values, sizeof values, cudaMemcpyHostToDevice);
            cudaMemset(y, 0, sizeof values);
            {host}
            cudaDeviceSynchronize();
            cudaMemcpy(values, y, sizeof values, cudaMemcpyDeviceToHost);
        }}
    """


def in_numba(statement, options=""):
    return f"""
        import math
        import numpy as np
        from numba import cuda
        from numba.cuda import libdevice
        @cuda.jit({options})
        def k(x, y):
            i = cuda.grid(1)
            {statement}
        y = cuda.device_array(128, np.float32)
        k[2, 64](cuda.to_device(1 + np.arange(128, dtype=np.float32) / 131), y)
        y.copy_to_host()
    """


COPY = "y[i] = x[i];"
STREAMS = "cudaStream_t a, b; cudaStreamCreate(&a); cudaStreamCreate(&b);"

# The cause, words of its cure, and a program in which «this|that» is the text before and after following them.
ADVICE = {
    "block barrier": (
        "race",
        "call __syncthreads() between",
        in_c("__shared__ float s[64]; s[t] = x[i]; «|__syncthreads();»\ny[i] = s[(t + 32) % 64];"),
    ),
    "warp barrier": (
        "race",
        "__syncwarp()",
        in_c("__shared__ float s[64]; s[t] = x[i]; «|__syncwarp();»\ny[i] = s[t ^ 1];"),
    ),
    "second array": ("race", "second array", in_c("«x|y»[i] = x[(i + 64) % 128];")),
    "one writer": ("race", "one thread that writes it", in_c("«|if (i == 0)» y[0] = x[i];")),
    "fence": (
        "race",
        "__threadfence()",
        in_c(
            "int *flag = (int *)y + 1;"
            "if (i == 0) { x[0] = 5; «|__threadfence();» atomicExch(flag, 1); }\n"
            "if (i == 64 && atomicAdd(flag, 0)) { «|__threadfence();» y[0] = x[0]; }"
        ),
    ),
    "wider scope": ("race", "device scope", in_c("«atomicAdd_block|atomicAdd»((int *)y, 1);")),
    "all atomic": ("race", "before the launch", in_c("«if (i == 0) y[0] = 0;|»\natomicAdd((int *)y, 1);")),
    "one stream": (
        "race",
        "on one stream",
        in_c(COPY, STREAMS + "k<<<2, 64, 0, a>>>(x, y); k<<<2, 64, 0, «b|a»>>>(y, x);"),
    ),
    "clear shared": (
        "uninitialized",
        "set every element",
        in_c("__shared__ float s[64]; «if (t < 60)|» s[t] = x[i]; __syncthreads();\ny[i] = s[63 - t];"),
    ),
    "clear local": (
        "uninitialized",
        "float own[8] = {};",
        in_c("float own[8]«| = {}»;\nown[t % 8] = x[i];\ny[i] = own[t / 8];"),
    ),
    "write the output": ("uninitialized", "out[i] = value", in_numba("y«|[i]» = x[i]")),
    "fill the output": ("uninitialized", "give edges", in_numba("y[i«// 2 * 2|»] = 1")),
    "more blocks": ("launch", "(n + threads - 1) / threads", in_c("if (i < n) " + COPY, "k<<<«1|2», 64>>>(x, y);")),
    "own index": ("launch", "an index of its own", in_c("i = blockIdx.x * blockDim.«y|x» + t; if (i < n) " + COPY)),
    "tighten the test": (
        "out-of-bounds",
        "turn that value away",
        in_c("if (i «<=|<» n) " + COPY, "k<<<3, 64>>>(x, y);"),
    ),
    "guard": ("out-of-bounds", "test the index", in_c("«|if (i + 1 < 128)» y[i] = x[i + 1];")),
    "free later": (
        "out-of-bounds",
        "cudaFree only after",
        in_c(COPY, "«cudaFree(x);|» k<<<2, 64>>>(x, y); «|cudaFree(x);»"),
    ),
    "device pointer": ("out-of-bounds", "pointer from cudaMalloc", in_c(COPY, "k<<<2, 64>>>(«values|x», y);")),
    "launch limit": (
        "launch",
        "long dimension in the grid's x",
        in_c("if (i < 128) " + COPY, "k<<<dim3(«1, 70000|70000, 1»), 1>>>(x, y);"),
    ),
    "launch shape": (
        "launch",
        "as many dimensions",
        in_c(
            "int row = blockIdx.y * blockDim.y + threadIdx.y; if (row < n / 16 && i < 16) y[row * 16 + i] = 1;",
            "k<<<1, «128|dim3(16, 8)»>>>(x, y);",
        ),
    ),
    "uniform barrier": (
        "barrier",
        "out of the branch",
        in_c("__shared__ float s[64]; s[t] = x[i];\n«if (t < 32)|» __syncthreads();\ny[i] = s[63 - t];"),
    ),
    "warp mask": (
        "barrier",
        "all 32 lanes",
        in_c("«if (t < 20) y[i] = __shfl_down_sync(0xfffff, x[i], 4);|y[i] = __shfl_down_sync(~0u, x[i], 4);»"),
    ),
    "no fusing in Numba": (
        "contraction",
        "fmul_rn",
        in_numba("y[i] = «x[i] * x[i]|libdevice.fmul_rn(x[i], x[i])» - x[0]"),
    ),
    "no fast math in Numba": ("fast-math", "fastmath off", in_numba("y[i] = math.sin(x[i])", "«fastmath=True|»")),
    "add integers": (
        "order",
        "add integers",
        in_c("«atomicAdd(y, x[i] * x[i] * x[i])|atomicAdd((int *)y, (int)(x[i] * 65536))»;"),
    ),
    "values from the host": (
        "math-function",
        "on the host",
        in_c(
            "y[i] = «powf(x[i] * 77, 2.2f)|x[i]»;",
            "«|for (float &v : values) v = powf(v * 77, 2.2f); cudaMemcpy(x, values, 512, cudaMemcpyDefault);»"
            "k<<<2, 64>>>(x, y);",
        ),
    ),
    "clamp": ("conversion", "into range", in_c("((int *)y)[i] = (int)«(x[i] * 0x1p31f)|fminf(x[i] * 0x1p31f, 1e9f)»;")),
    "group as integers": (
        "order",
        "add integers",
        in_c(
            "«float v = x[i] / 3|int v = x[i] * 65536»;"
            "for (int d = 16; d; d /= 2) v += __shfl_xor_sync(~0u, v, d); y[i] = v;"
        ),
    ),
    "continuous across the edge": (
        "discontinuity",
        "continuous across",
        in_c("float rest = x[i] * x[i] - __fmul_rn(x[i], x[i]); y[i] = rest > 0 ? «2|1 + rest» : 1;"),
    ),
    "reformulate": (
        "precision",
        "reformulate",
        in_c(
            "float big = 3000 * x[i], next = big + 1; y[i] = «sqrtf(next) - sqrtf(big)|1 / (sqrtf(next) + sqrtf(big))»;"
        ),
    ),
    "no intrinsic": ("fast-math", "no intrinsic", in_c("y[i] = «__sinf|sinf»(x[i] * 9);")),
    "wider type": (
        "precision",
        "in double",
        in_c("«float|double» sum = 1e7; for (int j = 0; j < 128; j++) sum += x[j]; y[i] = sum - 1e7f;"),
    ),
}


def version(template, cured):
    plain, *choices = template.split("«")
    for choice in choices:
        options, rest = choice.split("»")
        plain += options.split("|")[cured] + rest
    return plain


@pytest.mark.parametrize("kind", ADVICE)
def test_following_the_advice_cures_it(samebits, kind):
    cause, words, template = ADVICE[kind]
    name = "program.cu" if "__global__" in template else "program.py"
    before = samebits("why", samebits.write(name, version(template, cured=False)))
    assert words in before.finding(cause)["cure"], before.stderr
    after = samebits("why", samebits.write(name, version(template, cured=True)))
    assert after.status == 0, after.stderr
    assert cause not in after.causes, after.stderr


def test_a_product_across_threads_depends_on_its_grouping(samebits):
    by_shuffles = "float v = x[i]; for (int d = 16; d; d /= 2) v *= __shfl_xor_sync(~0u, v, d); y[i] = v;"
    finding = samebits("why", samebits.write("shuffles.cu", in_c(by_shuffles))).finding("order")
    assert "multiply in the same tree" in finding["cure"]
    assert "sb_" not in finding["cure"]
    first = int(finding["element"].strip("y[]")) // 32 * 32
    factors = 1 + np.arange(first, first + 32, dtype=np.float32) / np.float32(131)
    assert np.float32(finding["example"]["cpu"]) == math.prod(factors)
    assert finding["example"]["exact"] == float(math.prod(Fraction(float(factor)) for factor in factors))

    in_shared = """__shared__ float s[64]; s[t] = x[i] * 0.7f; __syncthreads();
        for (int d = «32|1»; d; d /= 2) { if (t < d) s[t] *= s[t + d]; __syncthreads(); }
        y[i] = s[0] * 0.9f;"""
    for is_short in (False, True):
        program = samebits.write("shared.cu", in_c(version(in_shared, is_short)))
        assert samebits("why", program).causes == ([] if is_short else ["order"])

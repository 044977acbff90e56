"""`run --as cpu --on gpu`, with the engine as the card. It must print what a real card did."""

import json
import math
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
PROGRAMS = TESTS / "transform/agreement"
FACE_FLUX = TESTS / "cases/face-flux"
RACES = "No arithmetic settles a race"


def tool(name):
    return shutil.which(name) or next(Path(sys.prefix).glob(f"lib/*/site-packages/nvidia/cu13/bin/{name}"))


def recorded(name):
    return (PROGRAMS / f"recorded/{name}.txt").read_text()


@pytest.fixture
def agree(samebits, card):
    """Runs a program, and gives the result `unsettled`: all that it says but for the note on races."""

    def run(*words, **env):
        report = samebits.folder / "report.json"
        result = samebits("run", "--as", "cpu", "--on", "gpu", "--json", report, *words, env=card | env)
        result.report = json.loads(report.read_text())
        result.unsettled = [sentence for sentence in result.report["unchecked"] if not sentence.startswith(RACES)]
        assert all(sentence in result.words for sentence in result.report["unchecked"])
        return result

    return run


@pytest.fixture
def kept(tmp_path):
    """A folder for the PTX that the card is given, all of which NVIDIA's assembler must take."""
    folder = tmp_path / "kept"
    folder.mkdir()
    yield folder
    assert any(folder.iterdir())
    for text in folder.iterdir():
        subprocess.run([tool("ptxas"), "-arch=sm_90a", "-O1", "-c", text, "-o", tmp_path / "cubin"], check=True)


def build(samebits, *words):
    done = samebits("build", *words, "-o", "program")
    assert done.status == 0, done.stderr
    return "./program"


@pytest.mark.parametrize(
    "case", ["option-tree", "face-flux", "escape-time", "logistic-chain", "tone-curve", "mesh-gradient"]
)
def test_a_case_shows_no_difference(agree, case):
    result = agree(next((TESTS / "cases" / case).glob("case.*")))
    assert (result.status, result.stdout, result.unsettled) == (0, recorded(case), []), result.stderr
    assert result.stdout != (TESTS / "cases" / case / "gpu.txt").read_text()
    assert result.report["on"] == "gpu"
    assert RACES in result.words


def test_atomics_leave_only_their_order_and_the_cure_is_named(agree):
    result = agree(TESTS / "cases/back-projection-atomic/case.py")
    assert result.stdout.splitlines()[-1] == recorded("back-projection-atomic").splitlines()[-1]
    assert result.stdout.endswith("1e-9 0\n")
    [sentence] = result.unsettled
    assert sentence.startswith("smear_on_gpu adds floating-point numbers atomically")
    assert "samebits.scatter_add" in sentence


@pytest.mark.parametrize(
    ("program", "flags"),
    [("arithmetic.cu", ""), ("arithmetic.cu", "--use_fast_math -O3"), ("regions.f90", "-fopenmp")],
)
def test_every_kind_of_arithmetic_agrees(agree, program, flags):
    result = agree(f"--flags={flags}", PROGRAMS / program)
    assert (result.stdout, result.unsettled) == (recorded(Path(program).stem), []), result.stderr
    assert all(line.startswith("0 differ") for line in result.stdout.splitlines())


def test_the_math_functions_fit_the_oldest_ptx_that_they_are_put_in(agree, kept):
    agree("--flags=", PROGRAMS / "arithmetic.cu", CARD_KEEPS=str(kept))
    [path] = kept.iterdir()
    text = path.read_text()
    functions = re.sub(r"(?ms)^\.visible \.entry [^\n]*(;|\n\{.*?^\})$", "", text[text.index(".address_size") :])
    functions = functions.partition(".section")[0]
    assert "substitute_pow" in functions
    path.write_text(".version 6.0\n.target sm_52\n" + re.sub(r"(?m)^\s*\.(file|loc)\b.*", "", functions))


def test_gfortran_s_vector_loops_get_the_same_functions(agree):
    result = agree("--flags=-O3", PROGRAMS / "regions.f90")
    assert (result.stdout, result.unsettled) == (recorded("regions"), []), result.stderr


def test_numba_agrees_with_python_numpy_and_njit(agree, kept):
    result = agree(PROGRAMS / "hosts.py", CARD_KEEPS=str(kept))
    assert (result.stdout, result.unsettled) == (recorded("hosts"), []), result.stderr


UNKNOWN_TO_THE_ENGINE = """
    #include <cuda_fp16.h>
    #include <mma.h>
    __global__ void textured(cudaTextureObject_t texture, float *out) {
        out[threadIdx.x] = tex1Dfetch<float>(texture, threadIdx.x) * out[0] + sinf(out[1]) + (unsigned)out[2];
    }
    __global__ void halves(__half2 *x) { x[0] = x[1] * x[2] + x[3]; }
    __global__ void plain(float *x) { x[0] = x[1] * x[2] + x[3]; }
    int main() { float *x; cudaMalloc(&x, 16); plain<<<1, 1>>>(x); }
"""


def test_what_the_engine_does_not_know_is_kept_for_the_card(samebits, agree, kept):
    agree(samebits.write("textured.cu", UNKNOWN_TO_THE_ENGINE), CARD_KEEPS=str(kept))
    text = max(kept.iterdir()).read_text()
    textured = text[text.rindex(".entry _Z8textured") :].partition("\n}")[0]
    assert "tex.1d" in textured
    assert "fma." not in textured
    assert "mul.rn.f16x2" in text


LEFT_OVER = """
    #include <cstdio>
    __device__ __noinline__ double deep(double x) { return sinh(x) * erf(x) + 1; }
    __global__ void special(double *x) { x[0] = deep(x[1] + 0.5); }
    __global__ void assembled(float *x) { asm("ex2.approx.f32 %0, %0;" : "+f"(x[8])); }
    __global__ void wide(unsigned __int128 *x, int n) { x[3] = (x[4] + 5) << n; }
    __global__ void idle(double *x) { atomicAdd(x, asin(x[1])); }
    __global__ void clean(double *x) { x[2] = exp(x[1]) * x[0] + 1; }
    int main() {
        double *x;
        cudaMallocManaged(&x, 128), cudaMemset(x, 0, 128);
        special<<<1, 1>>>(x), assembled<<<1, 1>>>((float *)x), clean<<<1, 1>>>(x);
        wide<<<1, 1>>>((unsigned __int128 *)x, 70);
        cudaDeviceSynchronize();
        printf("%.12f %ld %ld\\n", x[0], ((long *)x)[6], ((long *)x)[7]);
    }
"""


def test_what_is_left_is_said_of_each_kernel_that_ran_and_still_works(samebits, agree, kept):
    result = agree(samebits.write("left.cu", LEFT_OVER), CARD_KEEPS=str(kept))
    assert result.stdout == f"{math.sinh(0.5) * math.erf(0.5) + 1:.12f} 0 {5 << 6}\n"
    starts = ["special calls sinh and erf,", "assembled has approximate"]
    assert [sentence[: len(start)] for sentence, start in zip(result.unsettled, starts, strict=True)] == starts


CURED = """
    #include <cstdio>
    #include <samebits/device.h>
    #include <samebits/dd.h>
    #include <samebits/math.h>
    __managed__ double x[64], total;
    __host__ __device__ double term(int i) { return sb_two_product(i * 0.1, 0.7).lo * 1e17 + sb_sin(i) * cos(i * 1.0); }
    __global__ void terms() { x[threadIdx.x] = term(threadIdx.x); }
    int main() {
        terms<<<1, 64>>>();
        sb_device_sum(&total, x, 64, NULL), cudaDeviceSynchronize();
        int differ = total != sb_sum(x, 64);
        for (int i = 0; i < 64; i++) differ += x[i] != term(i);
        printf("%d\\n", differ);
    }
"""


def test_the_cure_library_is_left_as_it_is(samebits, agree, kept):
    result = agree("--flags=-lsamebits", samebits.write("cured.cu", CURED), CARD_KEEPS=str(kept))
    assert (result.stdout, result.unsettled) == ("0\n", []), result.stderr
    library = [path for path in kept.iterdir() if "// libsamebits" in path.read_text()]
    assert len(library) == 1
    library[0].unlink()  # it is large


PART = """
    __device__ float scale = 0.3f;
    __device__ float part(float x) { return powf(x, 1.8f) * scale + x; }
"""
WHOLE = """
    #include <cstdio>
    __device__ float part(float x);
    __managed__ float y[256];
    __global__ void whole() { y[threadIdx.x] = part(threadIdx.x * 0.1f + 1); }
    int main() {
        cudaGraph_t graph; cudaGraphNode_t node; cudaGraphExec_t ready;
        cudaKernelNodeParams launch = {(void *)whole, 1, 256};
        cudaGraphCreate(&graph, 0), cudaGraphAddKernelNode(&node, graph, NULL, 0, &launch);
        cudaGraphInstantiate(&ready, graph), cudaGraphLaunch(ready, 0), cudaDeviceSynchronize();
        int differ = 0;
        for (int i = 0; i < 256; i++) differ += y[i] != powf(i * 0.1f + 1, 1.8f) * 0.3f + (i * 0.1f + 1);
        printf("%d\\n", differ);
    }
"""


@pytest.mark.parametrize("wraps", [True, False])
def test_linked_files_agree_in_a_graph_unless_one_has_no_twin(samebits, agree, wraps):
    part = ["nvcc", "-arch=sm_90", "-dc", samebits.write("part.cu", PART)]
    if wraps:
        samebits("build", *part)
    else:
        subprocess.run([tool("nvcc"), *part[1:]], cwd=samebits.folder, check=True)
    result = agree(build(samebits, "nvcc", "-arch=sm_90", "-rdc=true", samebits.write("whole.cu", WHOLE), "part.o"))
    assert (result.stdout == "0\n") == wraps, result.stderr
    assert [sentence.partition(",")[0] for sentence in result.unsettled] == (
        [] if wraps else ["whole is only partly settled"]
    )


def test_without_a_twin_ptxas_still_fuses_nothing(samebits, agree):
    source = (FACE_FLUX / "case.cu").read_text().replace("] + vr[i] * qr[i]", "] - vr[i] * -qr[i]")
    source = source.replace("ql[i] = qr[i] = 1450.0f", "ql[i] = 1450.0f, qr[i] = -1450.0f").replace("* -qr", "* qr")
    subprocess.run(
        [tool("nvcc"), "-arch=sm_90", "-c", samebits.write("plain.cu", source)], cwd=samebits.folder, check=True
    )
    program = build(samebits, "nvcc", "-arch=sm_90", "plain.o")
    assert "differ 512" in samebits("run", program).stdout
    result = agree(program)
    assert (result.stdout, result.unsettled) == (recorded("face-flux"), [])


def test_a_module_that_the_driver_refuses_runs_unchanged_and_is_named(agree):
    result = agree(FACE_FLUX / "case.cu", CARD_REFUSES="%temporary")
    assert result.stdout == (FACE_FLUX / "gpu.txt").read_text()
    [sentence] = result.unsettled
    assert sentence.startswith("flux ran unchanged")
    assert "CUDA_ERROR_INVALID_PTX" in sentence


def test_a_kernel_that_has_grown_is_held_to_the_blocks_that_it_fitted(agree, kept):
    result = agree(FACE_FLUX / "case.cu", CARD_IS_SMALL="1", CARD_KEEPS=str(kept))
    assert result.stdout == recorded("face-flux")
    assert ".maxnreg 64" in max(kept.iterdir()).read_text()


def test_host_code_is_built_unfused_or_else_reported(samebits, agree):
    flags = ["-O2", "-Xcompiler", "-mfma"]
    built_here = agree("--flags=" + " ".join(flags), FACE_FLUX / "case.cu")
    assert (built_here.stdout, built_here.unsettled) == (recorded("face-flux"), [])
    result = agree(build(samebits, "nvcc", *flags, "-Xcompiler", "-ffast-math", FACE_FLUX / "case.cu"))
    assert "The host code of program has fused multiply-adds" in result.words
    assert "The host flushes subnormal numbers" in result.words


def test_a_region_that_stays_on_the_host_is_an_error(agree):
    result = agree(PROGRAMS / "regions.f90", ACC_DEVICE_TYPE="host")
    assert result.status == 2
    assert "region ran on the host" in result.words


def test_the_program_keeps_its_status_and_errno(agree):
    check = "import ctypes as c; m = c.CDLL(None, use_errno=True); m.%s(c.c_double(%s)); exit(c.get_errno())"
    overflow, domain = (agree(sys.executable, "-c", check % call) for call in [("exp", 1000), ("log", -1)])
    assert (overflow.status, domain.status) == (34, 33)
    assert "launched no kernel" in domain.words

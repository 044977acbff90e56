"""Programs that were built without samebits, and NVIDIA's libraries."""

import os
import subprocess
import sysconfig
from pathlib import Path

import pytest
from conftest import ROOT

WHEELS = Path(sysconfig.get_path("purelib")) / "nvidia"

# 1 + 2^-12 squared is 1 + 2^-11 + 2^-24, whose last term only a fused multiply-add keeps.
FUSED = "0x1p-24\n"
KERNELS = """
    #include <stdio.h>
    __global__ void square(float *x) { *x = *x * *x - (1 + 0x1p-11f); }
    __global__ void count(int *total) { *total += threadIdx.x; }

    extern "C" void compute(float *x, int *total)
    {
        square<<<1, 1>>>(x);
        count<<<1, 64>>>(total);
    }
"""
MAIN = """
    #include <cuda_runtime_api.h>
    #include <stdio.h>
    void compute(float *x, int *total);
    int cudaSomethingOfOurOwn(void) { return 0; }

    int main(void)
    {
        float *x, value = 1 + 0x1p-12f;
        cudaMalloc((void **)&x, 8);
        cudaMemset(x, 0, 8);
        cudaMemcpy(x, &value, 4, cudaMemcpyHostToDevice);
        compute(x, (int *)x + 1);
        cudaMemcpy(&value, x, 4, cudaMemcpyDeviceToHost);
        printf("%a\\n", value);
        return cudaSomethingOfOurOwn();
    }
"""


def plain_nvcc(samebits, *words):
    """`samebits build` only finds nvcc here: without its variables, nvcc is its usual self."""
    built = samebits("build", "env", "-u", "NVCC_APPEND_FLAGS", "-u", "LD_PRELOAD", "nvcc", *words)
    assert built.status == 0, built.stderr


@pytest.fixture
def project(samebits):
    samebits.write("kernels.cu", KERNELS)
    samebits.write("main.c", MAIN)
    return samebits


def test_a_default_binary_runs_and_is_told_what_a_rebuild_would_add(project):
    plain_nvcc(project, "main.c", "kernels.cu", "-o", "program")
    before = (project.folder / "program").read_bytes()
    assert project("run", "./program").stdout == FUSED
    result = project("why", "./program")
    assert (result.status, result.stdout, result.finding("race")["kernel"]) == (1, FUSED, "count")
    assert any("samebits build" in note and "source lines" in note for note in result.report["unchecked"])
    assert (project.folder / "program").read_bytes() == before

    subprocess.run(["strip", project.folder / "program"], check=True)
    result = project("why", "./program")
    assert result.status == 2
    assert "stripped" in result.words
    assert "`samebits build make -B`" in result.words


def test_a_binary_at_a_fixed_address_with_ptx_for_a_newer_card_runs_with_a_note(project):
    plain_nvcc(project, "-arch=compute_120", "-Xcompiler=-no-pie", "main.c", "kernels.cu", "-o", "program")
    result = project("why", "./program")
    assert result.stdout == FUSED
    assert any("only for sm_120" in note for note in result.report["unchecked"])


def test_a_library_with_its_own_runtime_runs_whether_linked_or_opened(project):
    plain_nvcc(project, "-shared", "-Xcompiler=-fPIC", "-Dmain=start", "main.c", "kernels.cu", "-o", "libwork.so")
    project.write("linked.c", "int start(void); int main(void) { return start(); }")
    subprocess.run(["cc", "linked.c", "./libwork.so", "-o", "linked"], cwd=project.folder, check=True)
    project.write("opened.py", "import ctypes; ctypes.CDLL('./libwork.so').start()")
    for program in ("./linked", "opened.py"):
        result = project("run", program)
        assert (result.status, result.stdout) == (0, FUSED), result.stderr


BUILDS = {
    "make": [["make"]],
    "cmake": [["cmake", "-B", ".", "-GNinja"], ["cmake", "--build", "."]],
}


@pytest.mark.parametrize("tool", BUILDS)
def test_a_project_of_c_and_cuda_files_is_explained_fully(project, tool):
    project.write("Makefile", "program: main.o kernels.o\n\tnvcc $^ -o $@\n%.o: %.cu\n\tnvcc -c $<\nCC = nvcc\n")
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.22)
        project(program C CUDA)
        add_library(kernels STATIC kernels.cu)
        add_executable(program main.c)
        target_include_directories(program PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
        target_link_libraries(program kernels)
        """,
    )
    for command in BUILDS[tool]:
        built = project("build", *command)
        assert built.status == 0, built.stdout + built.stderr
    result = project("why", "./program")
    assert (result.finding("race")["file"], result.finding("race")["line"]) == ("kernels.cu", 3)
    assert (result.finding("contraction")["file"], result.finding("contraction")["line"]) == ("kernels.cu", 2)


@pytest.mark.frameworks
def test_the_nvcc_of_cuda_12_builds_a_source_file_with_its_twin(project):
    path = {"PATH": f"{ROOT}/build/nvcc-12/bin:{os.environ['PATH']}"}
    project.write("release.c", "#include <cuda_runtime_api.h>\n_Static_assert(CUDART_VERSION / 1000 == 12);\n")
    result = project("why", "--flags=main.c release.c", "kernels.cu", env=path)
    assert (result.stdout, result.finding("contraction")["line"]) == (FUSED, 2)


RELEASE_12 = """
    #include <cuda_runtime_api.h>
    #include <stdio.h>

    int main(void)
    {
        struct cudaDeviceProp card;
        struct { struct cudaPointerAttributes facts; int after; } pointer = {.after = 7};
        int version, clock;
        void *x;
        cudaRuntimeGetVersion(&version);
        cudaGetDeviceProperties(&card, 0);
        cudaDeviceGetAttribute(&clock, cudaDevAttrMemoryClockRate, 0);
        cudaMallocManaged(&x, 8, cudaMemAttachGlobal);
        cudaMemPrefetchAsync(x, 8, 0, 0);
        cudaPointerGetAttributes(&pointer.facts, x);
        cudaThreadSynchronize();
        printf("%d %d %d %d %zu %d %d %d", version / 1000, card.major, card.multiProcessorCount,
               card.memoryClockRate == clock, card.sharedMemPerBlockOptin, card.memoryPoolsSupported,
               pointer.facts.type == cudaMemoryTypeManaged, pointer.after);
        return cudaGetLastError();
    }
"""


@pytest.mark.parametrize("library", ["libcudart.so.12", "libcudart_static.a"])
def test_the_runtime_of_cuda_12_keeps_its_own_calls_and_structures(samebits, library):
    """The figures are an H100's."""
    runtime = WHEELS / "cuda_runtime"
    samebits.write("old.c", RELEASE_12)
    plain_nvcc(
        samebits,
        *("-w", "old.c", "-cudart=none", f"-I{runtime}/include", "-o", "old"),
        f"-Xlinker={runtime}/lib/{library},-rpath={runtime}/lib",
    )
    result = samebits("run", "./old")
    assert (result.status, result.stdout) == (0, "12 9 132 1 232448 1 1 7"), result.stderr


# The first call of each that needs a card.
VENDORS = {
    "cuBLAS": ("libcublas.so.13", "cublasCreate_v2(handle)"),
    "cuFFT": ("libcufft.so.12", "cufftPlan1d(handle, 64, 0x29, 1)"),
    "cuRAND": ("libcurand.so.10", "curandCreateGenerator(handle, 100) or library.curandGenerateSeeds(handle._obj)"),
    "cuSOLVER": ("libcusolver.so.12", "cusolverDnCreate(handle)"),
    "cuSPARSE": ("libcusparse.so.12", "cusparseCreate(handle)"),
    "cuDNN": ("libcudnn.so.9", "cudnnCreate(handle)"),
    "NCCL": ("libnccl.so.2", "ncclCommInitAll(handle, 1, None)"),
}


@pytest.mark.parametrize("name", VENDORS)
def test_a_call_into_one_of_nvidias_libraries_is_named(samebits, name):
    file, call = VENDORS[name]
    found = [path for folder in (WHEELS / "cu13/lib", Path("/usr/local/cuda/lib64")) for path in folder.glob(file)]
    if not found:
        pytest.skip(f"needs {file}")
    load = f"import ctypes; library = ctypes.CDLL('{found[0]}')\n"
    assert samebits("run", samebits.write("load.py", load)).status == 0
    result = samebits(
        "run", samebits.write("call.py", f"{load}handle = ctypes.byref(ctypes.c_void_p())\nlibrary.{call}")
    )
    assert result.status == 2
    assert f"calls {name}" in result.words
    assert "--on gpu" in result.words

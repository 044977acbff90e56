"""Building .cu files, and `samebits build`."""

import pytest

# The two results differ from the CPU's for one reason each, and the user's own fmaf is no reason at all.
KERNELS = """
    __global__ void power(float *x) { x[threadIdx.x] = powf(x[threadIdx.x], 2.2f); }
    __global__ void fused(float *x) { x[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x] - 1.1f; }
    static __global__ void asked(float *x) { x[threadIdx.x] = fmaf(x[threadIdx.x], x[threadIdx.x], -1.1f); }
    __global__ void unmatched(float *x) { x[threadIdx.x] = normcdff(x[threadIdx.x]); }

    void launch_all(float *(*fresh)())
    {
        power<<<1, 1024>>>(fresh());
        fused<<<1, 1024>>>(fresh());
        asked<<<1, 1024>>>(fresh());
        unmatched<<<1, 1024>>>(fresh());
    }
"""
MAIN = """
    __global__ void other(float *x) { *x = powf(*x, *x); }
    void launch_all(float *(*fresh)());

    static float *fresh()
    {
        float *x;
        cudaMallocManaged(&x, 1024 * sizeof *x);
        for (int i = 0; i < 1024; i++)
            x[i] = 2 + i / 333.0f;
        return x;
    }

    int main() { launch_all(fresh); return cudaDeviceSynchronize(); }
"""
CMAKE = """
    cmake_minimum_required(VERSION 3.22)
    project(program CUDA)
    add_executable(program kernels.cu main.cu)
"""


def assert_explained_fully(result):
    found = {(f["cause"], f["kernel"], f["file"], f["line"]) for f in result.report["findings"]}
    assert found == {("math-function", "power", "kernels.cu", 1), ("contraction", "fused", "kernels.cu", 2)}
    assert (result.status, result.report["launches"]) == (0, 4)


@pytest.fixture
def project(samebits):
    samebits.write("kernels.cu", KERNELS)
    samebits.write("main.cu", MAIN)
    return samebits


@pytest.mark.parametrize("flags", ["-gencode arch=compute_90,code=sm_90", "-rdc=true -arch=sm_80"])
def test_make_is_wrapped_whatever_it_asks_of_nvcc(project, flags):
    project.write("Makefile", f"program:\n\tnvcc {flags} kernels.cu main.cu -o program\n")
    built = project("build", "make")
    assert built.status == 0, built.stderr
    assert "samebits" not in built.stderr
    assert_explained_fully(project("why", "program"))


def test_cmake_is_wrapped(project):
    project.write("CMakeLists.txt", CMAKE)
    for words in (["-B", "out", "-GNinja"], ["--build", "out"]):
        built = project("build", "cmake", *words)
        assert built.status == 0, built.stdout + built.stderr
    assert_explained_fully(project("why", "out/program"))


def test_a_card_gets_the_same_machine_code(project):
    """That holds too when its driver compiles the embedded PTX, which carries the twin."""
    script = """
        nvcc -arch=sm_90 -keep -c kernels.cu && ptxas -arch=sm_90 kernels.ptx -o embedded.cubin &&
        NVCC_APPEND_FLAGS= LD_PRELOAD= nvcc -arch=sm_90 -cubin kernels.cu -o plain.cubin &&
        for file in plain kernels.sm_90 embedded; do readelf -x .text._Z5powerPf $file.cubin > $file.txt; done
    """
    built = project("build", "sh", "-c", script)
    assert built.status == 0, built.stderr
    plain, wrapped, embedded = (
        (project.folder / f"{n}.txt").read_text() for n in ("plain", "kernels.sm_90", "embedded")
    )
    assert "0x00000100" in plain
    assert plain == wrapped == embedded
    assert "\n  .file 100001" in (project.folder / "kernels.ptx").read_text()


def test_build_passes_on_the_status(samebits):
    assert samebits("build", "sh", "-c", "exit 5").status == 5


def test_a_cached_program_is_reused_until_anything_it_was_built_from_changes(samebits, tmp_path_factory):
    cache = tmp_path_factory.mktemp("own cache")
    samebits.write("my folder/value.h", "#define VALUE 1")
    samebits.write("a b.cu", '#include <stdio.h>\n#include "value.h"\nint main() { printf("%d %s", VALUE, WORD); }')

    def run():
        flags = """--flags=-I'my folder' '-DWORD="a b"'"""
        result = samebits("run", flags, "a b.cu", env={"XDG_CACHE_HOME": str(cache)})
        return result.stdout + result.stderr, {path: path.stat().st_mtime_ns for path in cache.glob("samebits/*")}

    output, programs = run()
    assert (output, len(programs)) == ("1 a b", 1)
    assert run() == (output, programs)
    samebits.write("my folder/value.h", "#define VALUE 2")
    assert run()[0] == "2 a b"
    samebits.write("value.h", "#define VALUE 3")
    assert run()[0] == "3 a b"


def test_flags_never_meet_a_shell(samebits):
    samebits.write("empty.cu", "int main() {}")
    samebits.write("$(touch made).cu", "int main() {}")
    for words in (
        ["--flags=; touch made", "empty.cu"],
        ["--flags='-DX=`touch made`'", "empty.cu"],
        ["$(touch made).cu"],
    ):
        assert samebits("run", *words).status == 2
        assert not (samebits.folder / "made").exists()
    assert "never closed" in samebits("run", "--flags='-O2", "empty.cu").stderr

"""Kernels that are compiled from strings as the program runs: by CuPy, and by NVRTC directly."""

import sysconfig
from pathlib import Path

import pytest

WHEELS = Path(sysconfig.get_path("purelib")) / "nvidia/cu13"

RAW = '''
    import cupy

    module = cupy.RawModule(code=r"""
    extern "C" __global__ void power(float *tones) { tones[threadIdx.x] = powf(tones[threadIdx.x], 2.2f); }
    extern "C" __global__ void asked(float *x) { x[threadIdx.x] = fmaf(x[threadIdx.x], x[threadIdx.x], -1.1f); }
    """)
    count = cupy.RawKernel(r"""
    extern "C" __global__ void count(int step, int *total)
    {
        total[1] += step + threadIdx.x;
    }""", "count")
    fused = cupy.ElementwiseKernel("T x", "T squares", "squares = x * x - (T)1.1", "fused")

    def fresh():
        return cupy.array([2 + i / 333 for i in range(1024)], "float32")

    for name in ("power", "asked"):
        module.get_function(name)((1,), (1024,), (fresh(),))
    count((1,), (64,), (cupy.int32(1), cupy.zeros(2, "int32")))
    fused(fresh()).get()
'''


def test_cupys_kernels_are_explained_in_their_own_words(samebits):
    samebits.write("raw.py", RAW)
    result = samebits("why", "raw.py", env={"HOME": str(samebits.folder / "home")})
    found = {(f["cause"], f["kernel"]) for f in result.report["findings"]}
    assert found == {("math-function", "power"), ("contraction", "fused"), ("race", "count")}, result.stderr
    assert (result.finding("race")["file"], result.finding("race")["line"]) == ("raw.py", 10)
    assert result.finding("race")["called_from"]["file"].endswith(".py")
    assert "10 | total[1] += step + threadIdx.x;" in result.words
    assert "atomicAdd" in result.finding("race")["cure"]
    assert "raw.py:12 contraction" in result.words
    assert result.finding("math-function")["element"].startswith("tones[")
    assert result.finding("contraction")["element"].startswith("squares[")
    assert not [path for path in samebits.folder.glob("home/**/*") if path.is_file()]


TEMPLATE = '''
    def source(kind):
        return "#define STEP 1\\n" + f"""
            extern "C" __global__ void shift({kind} *x) {{
                int i = threadIdx.x;
                x[i + STEP] = ({kind})i;
            }}"""
'''


def test_a_template_in_another_module_has_that_files_lines_and_generated_code_has_its_own(samebits):
    samebits.write("templates.py", TEMPLATE)
    program = """
        import cupy, templates
        generated = "\\n".join(['extern "C" __global__ void made(int *x) {', "x[%s] = 1" % "threadIdx.x + 1" + ";}"])
        cupy.RawKernel(templates.source("float"), "shift")((1,), (32,), (cupy.empty(32, "f4"),))
        cupy.RawKernel(generated, "made")((1,), (32,), (cupy.empty(32, "i4"),))
    """
    result = samebits("why", samebits.write("main.py", program))
    places = [(finding["file"], finding["line"]) for finding in result.report["findings"]]
    assert places == [("templates.py", 5), ("<made>", 2)], result.stderr
    traced = samebits("trace", "--at", "templates.py:5", "main.py")
    assert traced.report["trace"][0]["kernel"] == "shift", traced.stderr


def test_cupys_array_operations_are_explained_at_the_users_line(samebits):
    program = """
        import cupy
        x = cupy.array([1 + i / 131 for i in range(512)], "float32")
        y = cupy.log(x)
        print(y.sum())
    """
    result = samebits("why", samebits.write("arrays.py", program))
    for cause, line, cure in [("math-function", 3, "call samebits.math.log"), ("order", 4, "call samebits.sum")]:
        assert (result.finding(cause)["file"], result.finding(cause)["line"]) == ("arrays.py", line)
        assert cure in result.finding(cause)["cure"]


def test_cupys_array_operations_agree_with_numpy(samebits):
    program = """
        import cupy, numpy

        def work(xp):
            a = xp.arange(600, dtype="float64").reshape(20, 30)
            b = xp.where(a % 7 > 2, xp.sqrt(a), -a).T.copy()
            return b, a.sum(), a.max(axis=1), a[a > 590], xp.cumsum(a[0])

        for ours, theirs in zip(work(cupy), work(numpy)):
            assert numpy.array_equal(ours.get(), theirs)
    """
    result = samebits("run", samebits.write("arrays.py", program))
    assert result.status == 0, result.stderr


DRIVER = r"""
    #include <cuda.h>
    #include <nvrtc.h>
    #include <stdio.h>
    #include <stdlib.h>

    static const char header[] = "template <class T> __device__ T excess(T x)\n{ return x * x - T(1 + 0x1p-11); }\n";
    static const char source[] = "#include \"excess.h\"\n"
                                 "template <class T> __global__ void work(T *values)\n"
                                 "{ values[0] = excess(values[0]); values[1] = expf(values[1]); }\n";

    int main(void)
    {
        nvrtcProgram program;
        const char *name;
        size_t size;
        nvrtcCreateProgram(&program, source, "work.cu", 1, (const char *[]){header}, (const char *[]){"excess.h"});
        nvrtcAddNameExpression(program, "work<float>");
        if (nvrtcCompileProgram(program, 2, (const char *[]){"-arch=sm_90", "-std=c++17"}))
            return 1;
        nvrtcGetLoweredName(program, "work<float>", &name);
        nvrtcGetCUBINSize(program, &size);
        char *code = malloc(size);
        nvrtcGetCUBIN(program, code);

        CUcontext context;
        CUmodule module;
        CUfunction kernel;
        CUdeviceptr values;
        float host[] = {1 + 0x1p-12f, 0};
        cuInit(0);
        cuDevicePrimaryCtxRetain(&context, 0);
        cuCtxSetCurrent(context);
        cuModuleLoadData(&module, code);
        cuModuleGetFunction(&kernel, module, name);
        cuMemAlloc(&values, sizeof host);
        cuMemcpyHtoD(values, host, sizeof host);
        cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, (void *[]){&values}, 0);
        cuMemcpyDtoH(host, values, sizeof host);
        printf("%a %a", host[0], host[1]);
        return nvrtcDestroyProgram(&program);
    }
"""


@pytest.fixture
def driver_program(samebits):
    samebits.write("main.c", DRIVER)
    ours = samebits.command.resolve().parent.parent / "lib/samebits"
    libraries = [f"{ours}/libcuda.so.1", f"{WHEELS}/lib/libnvrtc.so.13", f"-Wl,-rpath={WHEELS}/lib"]
    built = samebits("build", "cc", "main.c", f"-I{WHEELS}/include", *libraries, "-o", "program")
    assert built.status == 0, built.stderr
    return "./program"


def test_a_c_program_on_nvrtc_and_the_driver_has_twins(samebits, driver_program):
    result = samebits("why", driver_program)
    fused = result.finding("contraction")
    assert (result.stdout, fused["file"], fused["line"]) == ("0x1p-24 0x1p+0", "<excess.h>", 2)
    assert fused["element"] == "values[0]"
    assert "2 | { return x * x" in result.words
    assert samebits("run", "--as", "cpu", driver_program).stdout == "0x0p+0 0x1p+0"

"""CUDA C programs get the answers from the stand-ins that they got from a real card."""

import re
import sysconfig
from pathlib import Path

import pytest

RECORDED = Path(__file__).parent / "recorded"
WHEELS = Path(sysconfig.get_path("purelib")) / "nvidia/cu13/lib"

PCI_ADDRESS = {33, 34, 139, 140}
TEXTURES_AND_SURFACES = {*range(21, 30), *range(42, 50), *range(52, 75), 77}
# Virtual memory, sharing with other processes and devices, clusters, tensor maps and stream memory operations.
NOT_SERVED = {96, 102, 103, 107, 110, *range(112, 115), *range(116, 130), 141, 142, 144, 145}


def run_recorded(samebits, name):
    source = RECORDED / f"{name}.cu"
    flags = " ".join(re.findall(r"^// flags: (.*)", source.read_text(), re.MULTILINE))
    # Without a toolkit, these libraries have only their versioned names.
    flags = flags.replace("-lcuda", "-l:libcuda.so.1")
    flags = re.sub(r"-l(nvrtc|nvJitLink)", r"-l:lib\1.so.13", flags)
    ours = samebits.command.resolve().parent.parent / "lib/samebits"
    result = samebits("run", f"--flags=-L{ours} -L{WHEELS} -Xlinker -rpath={WHEELS} {flags}", source)
    assert result.status == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("name", ["errors", "sticky", "memory", "graphs", "threads", "thrust", "driver", "limits"])
def test_a_program_prints_what_it_did_on_an_h100(samebits, name):
    assert run_recorded(samebits, name) == (RECORDED / f"{name}.txt").read_text()


def split_attributes(text):
    pattern = re.compile(r"^attribute (\d+) = (.*)\n", re.MULTILINE)
    return {int(number): int(value) for number, value in pattern.findall(text)}, pattern.sub("", text)


def test_attributes_are_an_h100s_except_that_what_is_refused_reads_as_absent(samebits):
    attributes, rest = split_attributes(run_recorded(samebits, "attributes"))
    expected, expected_rest = split_attributes((RECORDED / "attributes.txt").read_text())
    expected |= dict.fromkeys(TEXTURES_AND_SURFACES | NOT_SERVED, 0)
    for number in PCI_ADDRESS:
        del attributes[number], expected[number]
    assert attributes == expected
    assert rest == expected_rest


DESCRIBE = """
    #include <cstdio>
    __global__ void architecture(int *out)
    {
    #ifdef __CUDA_ARCH__
        *out = __CUDA_ARCH__;
    #endif
    }
    int main()
    {
        int *out;
        cudaDeviceProp card;
        cudaGetDeviceProperties(&card, 0);
        cudaMallocManaged(&out, 4);
        architecture<<<1, 1>>>(out);
        cudaDeviceSynchronize();
        printf("%d.%d %d %d\\n", card.major, card.minor, card.maxThreadsPerMultiProcessor, *out);
    }
"""


@pytest.mark.parametrize("packing", ["none", "speed", "size"])  # the last two are LZ4 and zstd
def test_each_card_gets_its_own_attributes_and_the_newest_ptx_it_can_run(samebits, packing):
    samebits.write("card.cu", DESCRIBE)
    targets = [f"-gencode=arch=compute_{number},code=compute_{number}" for number in (80, 90, 75)]
    assert samebits("build", "nvcc", *targets, f"--compress-mode={packing}", "card.cu", "-o", "card").status == 0
    printed = {gpu: samebits("run", "--gpu", gpu, "./card").stdout for gpu in ("sm_75", "sm_86", "sm_120", "sm_13")}
    assert printed == {
        "sm_75": "7.5 1024 750\n",
        "sm_86": "8.6 1536 800\n",
        "sm_120": "12.0 1536 900\n",
        "sm_13": "9.0 2048 900\n",
    }


def test_separately_compiled_files_are_linked(samebits):
    samebits.write("scale.cu", "__device__ int factor = 6;\n__device__ int scale(int x) { return factor * x; }\n")
    samebits.write(
        "main.cu",
        """
        #include <cstdio>
        extern __device__ int factor;
        __device__ int scale(int x);
        __global__ void show() { printf("%d %d\\n", scale(7), factor); }
        int main() { show<<<1, 1>>>(); return cudaDeviceSynchronize(); }
        """,
    )
    assert samebits("build", "nvcc", "-rdc=true", "scale.cu", "main.cu", "-o", "linked").status == 0
    assert samebits("run", "./linked").stdout == "42 6\n"


def test_a_call_that_is_not_served_is_refused_by_name_at_its_line(samebits):
    program = samebits.write(
        "share.cu",
        """
        #include <cstdio>
        int main()
        {
            void *memory;
            cudaIpcMemHandle_t handle;
            cudaMalloc(&memory, 4);
            cudaIpcGetMemHandle(&handle, memory);
            puts(cudaGetErrorName(cudaGetLastError()));
        }
        """,
    )
    result = samebits("why", program)
    assert (result.status, result.stdout) == (2, "cudaErrorNotSupported\n")
    assert "share.cu:7" in result.words
    assert "cudaIpcGetMemHandle" in result.words


LATER_CALLS = """
    #include <cstdio>
    extern "C" {
    int cudaFuncGetParamCount(const void *, size_t *), cudaGraphGetId(cudaGraph_t, unsigned *);
    int cudaDeviceGetExecutionCtx(void **, int), cudaExecutionCtxRecordEvent(void *, cudaEvent_t);
    int cudaExecutionCtxStreamCreate(cudaStream_t *, void *, unsigned, int), cudaGreenCtxCreate(), cudaYetToCome();
    }
    __global__ void put(int *cell, int value) { *cell = value; }
    int main()
    {
        int *cell;
        size_t count;
        void *context;
        unsigned ids[2];
        cudaEvent_t event;
        cudaStream_t streams[2];
        cudaMalloc(&cell, 4), cudaEventCreate(&event), cudaDeviceGetExecutionCtx(&context, 0);
        for (int i = 0; i < 2; i++) {
            cudaGraph_t graph;
            cudaGraphCreate(&graph, 0), cudaGraphGetId(graph, ids + i);
            cudaExecutionCtxStreamCreate(streams + i, context, cudaStreamNonBlocking, 0);
            cudaExecutionCtxRecordEvent(context, event), cudaStreamWaitEvent(streams[i], event);
            put<<<1, 1, 0, streams[i]>>>(cell, i);
        }
        cudaFuncGetParamCount((void *)put, &count);
        printf("%zu %d %d ", count, ids[0] != ids[1], cudaGetLastError());
        printf("%d %d", cudaGreenCtxCreate(), cudaYetToCome());
    }
"""


def test_the_calls_of_later_releases_are_served_or_refused_by_name(samebits):
    samebits.write("later.cu", LATER_CALLS)
    assert samebits("build", "nvcc", "-c", "later.cu").status == 0
    # A runtime to link against, which has every call that the program makes.
    called = re.findall(r" U (_*cuda\w+)", samebits("build", "nm", "later.o").stdout)
    samebits.write("runtime.c", "".join(f"void {name}(void) {{}}\n" for name in called))
    options = "-Wl,-soname,libcudart.so.13,--default-symver"
    assert samebits("build", "cc", "-shared", options, "runtime.c", "-o", "runtime.so").status == 0
    assert samebits("build", "c++", "later.o", "runtime.so", "-Wl,-z,lazy", "-o", "later").status == 0
    result = samebits("why", "./later")
    assert (result.status, result.stdout, result.causes) == (2, "2 1 0 801 801", []), result.stderr
    assert "later.cu:26: The program uses cudaGreenCtxCreate" in result.words
    assert "later.cu:26: The program uses cudaYetToCome" in result.words


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["-cudart", "shared", "-gencode", "arch=compute_90,code=sm_90"], "code=compute_90"),
        (["-cudart", "static"], "-cudart shared"),
    ],
)
def test_a_binary_that_cannot_run_is_told_the_flag_that_mends_it(samebits, flags, advice):
    samebits.write("card.cu", DESCRIBE)
    # `samebits build` only finds nvcc here: without its variables, nvcc is its usual self.
    plain_nvcc = ["env", "-u", "NVCC_APPEND_FLAGS", "-u", "LD_PRELOAD", "nvcc"]
    assert samebits("build", *plain_nvcc, *flags, "-Xcompiler", "-s", "card.cu", "-o", "card").status == 0
    result = samebits("why", "./card")
    assert result.status == 2
    assert advice in result.words


def test_pointers_are_named_as_in_the_kernels_declaration(samebits):
    program = samebits.write(
        "names.cu",
        """
        struct Mesh { int count; double *heights; };
        static __global__ void
        level(float scale, /* the output, ( */ short *__restrict__ marks, // of 8
              Mesh mesh)
        {
            marks[threadIdx.x] = mesh.heights[0] * scale;
        }
        template <typename T> __global__ void lift(Mesh mesh, T by) { mesh.heights[threadIdx.x] = by; }
        int main()
        {
            short *marks;
            Mesh mesh = {4};
            cudaMalloc(&marks, 8 * sizeof(short));
            cudaMalloc(&mesh.heights, 4 * sizeof(double));
            lift<<<1, 5>>>(mesh, 1.0);
            level<<<1, 9>>>(1, marks, mesh);
        }
        """,
    )
    words = samebits("why", program).words
    assert "mesh.heights[4]" in words
    assert "marks[8]" in words


def test_a_launch_is_placed_at_the_line_that_asks_for_it(samebits):
    program = samebits.write(
        "place.cu",
        """
        __global__ void first() {}
        __global__ void second() {}
        static inline void start(int threads)
        {
            first<<<1, threads>>>();
        }
        int main()
        {
            start(2000);
            cudaLaunchKernel(second, 1, 2000, nullptr);
        }
        """,
    )
    findings = samebits("why", "--flags=-O2", program).report["findings"]
    assert {finding["kernel"]: finding["line"] for finding in findings} == {"first": 5, "second": 10}


ORDERS = """
    #include <cstring>
    __global__ void produce(int *cell) { *cell = 1; }
    __global__ void consume(int *cell) { cell[1] = *cell; }
    int main(int, char **words)
    {
        auto is = [=](const char *name) { return strcmp(words[1], name) == 0; };
        int *cell, *other, *pinned, host;
        cudaStream_t a, b;
        cudaEvent_t event;
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        cudaMalloc(&cell, 8);
        cudaMalloc(&other, 8);
        cudaMallocHost(&pinned, 4);
        cudaEventCreate(&event);
        cudaStreamCreate(&a);
        cudaStreamCreateWithFlags(&b, is("legacy-and-non-blocking") ? cudaStreamNonBlocking : 0);
        if (strstr(words[1], "graph")) {
            cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
            cudaEventRecord(event, a);
            cudaStreamWaitEvent(b, event);
        }
        if (is("early-event")) cudaEventRecord(event, a);
        produce<<<1, 1, 0, strstr(words[1], "legacy-and") ? 0 : a>>>(cell);
        if (is("event") || is("graph-edge") || is("event-wait")) cudaEventRecord(event, a);
        if (is("event") || is("graph-edge") || is("early-event")) cudaStreamWaitEvent(b, event);
        if (is("event-wait")) cudaEventSynchronize(event);
        if (is("stream-wait")) cudaStreamSynchronize(a);
        if (is("destroyed") || is("destroyed-and-device-wait")) cudaStreamDestroy(a);
        if (strstr(words[1], "device-wait")) cudaDeviceSynchronize();
        if (is("free")) cudaFree(other);
        if (is("legacy-between")) cudaMemsetAsync(other, 0, 4);
        if (is("copy-to-pageable")) cudaMemcpyAsync(&host, cell, 4, cudaMemcpyDeviceToHost, a);
        if (is("copy-to-pinned")) cudaMemcpyAsync(pinned, cell, 4, cudaMemcpyDeviceToHost, a);
        consume<<<1, 1, 0, b>>>(cell);
        if (strstr(words[1], "graph")) {
            cudaEventRecord(event, b);
            cudaStreamWaitEvent(a, event);
            cudaStreamEndCapture(a, &graph);
            cudaGraphInstantiate(&executable, graph);
            cudaGraphLaunch(executable, a);
        }
        cudaDeviceSynchronize();
        return cudaGetLastError();
    }
"""
ORDERED = [
    "event",
    "event-wait",
    "stream-wait",
    "device-wait",
    "destroyed-and-device-wait",
    "free",
    "legacy-and-blocking",
    "legacy-between",
    "copy-to-pageable",
    "graph-edge",
]
UNORDERED = ["nothing", "early-event", "destroyed", "legacy-and-non-blocking", "copy-to-pinned", "graph-branches"]


def test_streams_race_exactly_when_cuda_promises_no_order(samebits):
    program = samebits.write("orders.cu", ORDERS)
    causes = {order: samebits("why", program, order).causes for order in ORDERED + UNORDERED}
    assert causes == {order: [] for order in ORDERED} | {order: ["race"] for order in UNORDERED}

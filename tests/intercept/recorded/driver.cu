// flags: -lcuda -lnvrtc -lnvJitLink
#include "show.h"

#include <cuda.h>
#include <nvJitLink.h>
#include <nvrtc.h>
#include <string>

#define CODE(call) printf("%s: %d\n", #call, (int)(call))

static const char kernel_source[] = "extern __device__ int twice(int);\n"
                                    "extern \"C\" __global__ void fill(int *out, char step, double scale)\n"
                                    "{ out[threadIdx.x] = twice(threadIdx.x + step) * scale; }";
static const char helper_source[] = "__device__ int twice(int x) { return 2 * x; }";

typedef nvrtcResult (*getter)(nvrtcProgram, char *);

static std::string compile(const char *source, const char *option, nvrtcResult (*measure)(nvrtcProgram, size_t *),
                           getter get)
{
    nvrtcProgram program;
    const char *options[] = {"-arch=sm_90", option};
    size_t size;
    MUST(nvrtcCreateProgram(&program, source, "source.cu", 0, nullptr, nullptr));
    MUST(nvrtcCompileProgram(program, 2, options));
    MUST(measure(program, &size));
    std::string code(size, 0);
    MUST(get(program, &code[0]));
    return code;
}

static void run(const void *image)
{
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr out;
    MUST(cuModuleLoadData(&module, image));
    CODE(cuModuleGetFunction(&kernel, module, "absent"));
    MUST(cuModuleGetFunction(&kernel, module, "fill"));
    MUST(cuMemAlloc(&out, 128));
    struct {
        CUdeviceptr out;
        char step;
        double scale;
    } packed = {out, 3, 1.5};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    int host[32];
    MUST(cuMemsetD16(out, 0x0102, 64));
    MUST(cuLaunchKernel(kernel, 1, 1, 1, 20, 1, 1, 0, nullptr, nullptr, extra));
    MUST(cuMemcpyDtoH(host, out, sizeof host));
    VALUE(digest(host, 32));
    CODE(cuLaunchKernel(kernel, 1, 1, 1, 20, 1, 1, 0, nullptr, nullptr, nullptr));
    CODE(cuLaunchKernel(kernel, 1, 1, 1, 2000, 1, 1, 0, nullptr, nullptr, extra));
    MUST(cuModuleUnload(module));
}

static void link_with_driver()
{
    CUlinkState link;
    void *image;
    size_t size;
    MUST(cuLinkCreate(0, nullptr, nullptr, &link));
    for (const char *source : {kernel_source, helper_source}) {
        std::string code = compile(source, "-rdc=true", nvrtcGetPTXSize, nvrtcGetPTX);
        MUST(cuLinkAddData(link, CU_JIT_INPUT_PTX, &code[0], code.size(), "part", 0, nullptr, nullptr));
    }
    MUST(cuLinkComplete(link, &image, &size));
    run(image);
    MUST(cuLinkDestroy(link));
}

static void link_with_optimisation()
{
    nvJitLinkHandle link;
    const char *options[] = {"-arch=sm_90", "-lto"};
    size_t size;
    MUST(nvJitLinkCreate(&link, 2, options));
    for (const char *source : {kernel_source, helper_source}) {
        std::string code = compile(source, "-dlto", nvrtcGetLTOIRSize, nvrtcGetLTOIR);
        MUST(nvJitLinkAddData(link, NVJITLINK_INPUT_LTOIR, code.data(), code.size(), "part"));
    }
    MUST(nvJitLinkComplete(link));
    MUST(nvJitLinkGetLinkedCubinSize(link, &size));
    std::string image(size, 0);
    MUST(nvJitLinkGetLinkedCubin(link, &image[0]));
    MUST(nvJitLinkDestroy(&link));
    run(image.data());
}

int main()
{
    int count;
    CUdeviceptr address;
    CUcontext context, current;
    CUmodule module;
    CODE(cuDeviceGetCount(&count));
    MUST(cuInit(0));
    CODE(cuMemAlloc(&address, 4));
    CODE(cuCtxPopCurrent(&current));
    CODE(cuCtxCreate(&context, nullptr, 0, 5));
    MUST(cuCtxCreate(&context, nullptr, 0, 0));
    CODE(cuMemAlloc(&address, 0));
    CODE(cuModuleLoad(&module, "no such file"));

    link_with_driver();
    link_with_optimisation();
    std::string whole = std::string(helper_source) + kernel_source;
    run(compile(whole.c_str(), "-lineinfo", nvrtcGetCUBINSize, nvrtcGetCUBIN).c_str());

    MUST(cuCtxDestroy(context));
    MUST(cuCtxGetCurrent(&current));
    VALUE(current == nullptr);
}

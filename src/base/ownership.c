#include "base/ownership.h"

#include "base/arena.h"
#include "base/text.h"

#include <string.h>

static const char *after_any(const char *path, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(path, parts[i]))
            return strstr(path, parts[i]) + strlen(parts[i]);
    return NULL;
}

static bool starts_with_any(const char *path, const char *const *beginnings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (sb_starts_with(path, beginnings[i]))
            return true;
    return false;
}

const char *sb_within_pip_build(const char *path)
{
    static const char *const folders[] = {"/pip-install-", "/pip-req-build-", "/pip-wheel-", "/pip-build-",
                                          "/build-via-sdist-"};
    const char *rest = after_any(path, folders, SB_COUNT(folders));
    return rest && strchr(rest, '/') ? strchr(rest, '/') + 1 : NULL;
}

sb_ownership sb_ownership_of(const char *path)
{
    static const char *const python_folders[] = {"/site-packages/", "/dist-packages/"};
    static const char *const frameworks[] = {"numba/", "numba_cuda/", "numba_cuda_mlir/", "llvmlite/", "numpy/",
                                             "cupy/",  "cupyx/",      "cupy_backends/",   "cuda/",     "nvidia/",
                                             "torch/", "triton/",     "samebits/"};
    static const char *const system_folders[] = {
        "/usr/include/", "/usr/lib/", "/usr/local/cuda/", "/usr/local/cuda-", "/opt/cuda/", "/opt/nvidia/", "<cupy"};
    // nvcc finds its headers by a path from its own folder, wherever the toolkit lies.
    static const char *const toolchain_parts[] = {
        "/bin/../include/", "/bin/..//include/", "/bin/../targets/", "-linux/include/", "/include/crt/",
        "/include/cccl/",   "/include/c++/",     "/lib/gcc/",        "/lib/python3",    "/libgomp/",
        "/newlib/",         "/libgfortran/",     "/libgcc/",         "/libatomic/"};
    const char *package = after_any(path, python_folders, SB_COUNT(python_folders));
    if (package)
        return starts_with_any(package, frameworks, SB_COUNT(frameworks)) ? SB_OWNED_BY_TOOLCHAIN : SB_OWNED_BY_PACKAGE;
    if (starts_with_any(path, system_folders, SB_COUNT(system_folders)) ||
        after_any(path, toolchain_parts, SB_COUNT(toolchain_parts)))
        return SB_OWNED_BY_TOOLCHAIN;
    return sb_starts_with(path, "/usr/local/include/") || sb_within_pip_build(path) ? SB_OWNED_BY_PACKAGE
                                                                                    : SB_OWNED_BY_USER;
}

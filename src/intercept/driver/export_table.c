// The driver's private export tables are not supported. The call stack shows which library asked, which decides the
// advice.
#include "intercept/common/private.h"
#include "intercept/common/results.h"
#include "intercept/common/vendors.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FRAMES = 128, LONGEST_MESSAGE = 2048 };

// The outermost call into one of NVIDIA's libraries; no file if there is none.
static Dl_info call_into_vendor(void)
{
    void *frames[MOST_FRAMES];
    for (int index = backtrace(frames, MOST_FRAMES); index--;) {
        Dl_info frame;
        if (dladdr((char *)frames[index] - 1, &frame) && sb_vendor_library(frame.dli_fname))
            return frame;
    }
    return (Dl_info){0};
}

static void refuse(const char *message)
{
    sb_place place = samebits_host_line();
    samebits_refuse(place.file, place.line, message);
}

static void refuse_vendor(Dl_info call)
{
    char message[LONGEST_MESSAGE];
    (void)snprintf(message, sizeof message,
                   "The program calls %s (%s), which runs only on a real card. On a machine with one, use `--on gpu`: "
                   "the library runs there, and your own kernels are still explained.",
                   sb_vendor_library(call.dli_fname), call.dli_sname ? call.dli_sname : basename(call.dli_fname));
    refuse(message);
}

static void refuse_runtime(const void *caller)
{
    Dl_info file = {.dli_fname = "The program"};
    dladdr(caller, &file);
    char message[LONGEST_MESSAGE];
    (void)snprintf(message, sizeof message,
                   "%s holds a CUDA runtime that samebits cannot replace, because the file is stripped or the runtime "
                   "is older than CUDA 12. Put `samebits build` before its build command, as in `samebits build make "
                   "-B`, or link it with `nvcc -cudart shared`; it may then be stripped.",
                   file.dli_fname);
    refuse(message);
}

// NVIDIA's compilers also ask for a table, but work without it.
CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId)
{
    static const char runtimes_table[] = "\x6b\xd5\xfb\x6c\x5b\xf4\xe7\x4a";
    SB_REQUIRE(ppExportTable && pExportTableId, INVALID_VALUE);
    *ppExportTable = NULL;
    Dl_info call = call_into_vendor();
    if (call.dli_fname)
        refuse_vendor(call);
    else if (memcmp(pExportTableId->bytes, runtimes_table, strlen(runtimes_table)) == 0)
        refuse_runtime(__builtin_return_address(0));
    return CUDA_ERROR_NOT_SUPPORTED;
}

// Kernels that the card stops, which shows only in the result of a later call.
#pragma once

#include <cuda.h>

const char *sb_error_name(CUresult error);

// Passes a call's result on. If it tells of a kernel's failure, the report says that the program failed.
CUresult sb_watch_result(CUresult result);

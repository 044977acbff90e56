// Detects kernels that fail on the card, which shows only in the result of a later call.
#pragma once

#include <cuda.h>

const char *sb_error_name(CUresult error);

// Returns `result`. If that is a kernel's sticky error, records that the program failed.
CUresult sb_note_result(CUresult result);

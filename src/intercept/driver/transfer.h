// Checking and performing copies and fills.
#pragma once

#include "intercept/driver/refusal.h"

// As on a card, one that fails these does nothing at all.
CUresult sb_check_copy(const CUDA_MEMCPY3D *copy);
CUresult sb_check_fill(const CUDA_MEMSET_NODE_PARAMS *fill);

CUresult sb_perform_copy(const CUDA_MEMCPY3D *copy, sb_origin origin);
CUresult sb_perform_fill(const CUDA_MEMSET_NODE_PARAMS *fill, sb_origin origin);

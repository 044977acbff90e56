// What libsamebits-host.so exports to the driver, for following values through the user's C, C++ and Fortran. The
// library is not always loaded, so callers take these as weak.
#pragma once

#include <stdint.h>

typedef enum sb_movement {
    SB_MOVEMENT_LAUNCH,      // with no range
    SB_MOVEMENT_UPLOAD,      // from the range, which can be read
    SB_MOVEMENT_DOWNLOAD,    // into it, which is done
    SB_MOVEMENT_WRITE,       // a kernel or a copy is yet to write it
    SB_MOVEMENT_WITHIN_HOST, // into it, from `from`, which is done
    SB_MOVEMENT_FREE,
} sb_movement;

// Tells of a range of the host's memory. It never calls the driver.
void samebits_gpu_values(sb_movement movement, uint64_t address, uint64_t from, uint64_t size);

// For an address in the copy of a basic block (frontend/assembly/probe.h), which has no debugging or unwinding
// information, that of the same instruction in the original; and otherwise `address`. A signal's handler may call it.
uintptr_t samebits_original_address(uintptr_t address);

// The map of generic addresses. All of it lies where Linux puts nothing, so the host faults on a device pointer as it
// would with a card, and no address of the host's own is ever mistaken for one.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SB_FUNCTION_WINDOW UINT64_C(0x180000000000)
#define SB_PARAMETER_WINDOW UINT64_C(0x1d0000000000)
#define SB_LOCAL_WINDOW UINT64_C(0x1e0000000000)
#define SB_SHARED_WINDOW UINT64_C(0x1f0000000000)
#define SB_DEVICE_START UINT64_C(0x200000000000)
#define SB_DEVICE_END UINT64_C(0x500000000000)

// A window extends on both sides of its start, so that an address from a negative index is still recognised.
static inline bool sb_in_window(uint64_t address, uint64_t window)
{
    const uint64_t reach = UINT64_C(1) << 31;
    return address - (window - reach) < 2 * reach;
}

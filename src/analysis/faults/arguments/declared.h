// A kernel's parameters as its source declares them, for a launch whose host side has passed that source. These raise.
#pragma once

#include "analysis/common/host_data.h"
#include "analysis/common/naming.h"

static inline bool sb_is_host_integer(sb_host_kind kind)
{
    return kind == SB_HOST_SIGNED || kind == SB_HOST_UNSIGNED;
}

// "`float gain`", or "parameter 4" if the source is not known.
const char *sb_name_parameter(sb_arena *arena, const sb_launch_info *info, uint32_t index);

// What a pointer parameter points to: SB_TYPE_B8 for void, and SB_TYPE_NONE for all but C's own numbers.
sb_type sb_declared_element(sb_arena *arena, const sb_launch_info *info, uint32_t index);

// The address that an array argument has given its parameter; 0 for any other argument.
uint64_t sb_address_passed(const sb_launch_info *info, const sb_passed_argument *argument);

// The launch's array at this address, as the kernel declares it; or NULL.
const sb_array_view *sb_declared_array(const sb_launch_info *info, uint64_t address);

// "4-byte float"
const char *sb_name_number(sb_arena *arena, unsigned size, bool is_real);

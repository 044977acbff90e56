// The tags of this thread's registers, and of the memory that traced code has lately written. Each word's tag is kept
// with its bits, and holds only while the word still has them, so untraced code may run at any time. The caller holds
// the lock.
#pragma once

#include "intercept/host/native/machine.h"
#include "intercept/host/native/tag.h"

// A place in a register or in memory.
typedef struct sb_access_names {
    sb_storage storage;
    unsigned number;
    uint64_t offset; // or the address
} sb_access_names;

static inline sb_access_names sb_in_memory(uint64_t address)
{
    return (sb_access_names){SB_IN_MEMORY, 0, address};
}

static inline sb_access_names sb_in_register(bool is_vector, unsigned number)
{
    return (sb_access_names){is_vector ? SB_IN_VECTOR : SB_IN_GENERAL, number, 0};
}

// `bytes` is what the spot holds. A value has 1, 2, 4 or 8 of them.
sb_tag sb_tag_at(sb_access_names spot, const void *bytes, unsigned size);
void sb_set_tag(sb_access_names spot, const void *bytes, unsigned size, sb_tag tag);

// Before a call, which may change any register: lasting tags hold only for the values that are there now.
void sb_settle_registers(sb_machine machine);

// Gives `to` the tags of `from`, once the bytes have been copied.
void sb_copy_tags(uint64_t to, uint64_t from, uint64_t size);

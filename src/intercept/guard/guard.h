// Detects the host's own loads and stores in the memory that the checks ask about, by protecting its pages while the
// program's code runs. The pages are open whenever a thread is in a CUDA call. Both our driver and the relay use this.
//
// Unless a function says otherwise, the caller holds the driver's lock.
#pragma once

#include "device/host_accesses.h"

// For the start and the end of a thread's outermost call.
void sb_guard_open(void);
void sb_guard_close(void);

// Keeps the pages open from a change of 1 to a change of -1, even while the lock is released. It takes the lock.
int sb_guard_hold(int change);
void sb_guard_end_hold(const int *change);

// Does so until the function returns.
#define SB_WITH_PAGES_OPEN __attribute__((cleanup(sb_guard_end_hold), unused)) const int hold_ = sb_guard_hold(1)

// These two need no lock. The first says whether this process follows the host's accesses at all.
bool sb_guard_is_wanted(void);
bool sb_guard_is_closed(void);

// For the start of a call that may allocate or use memory.
void sb_guard_note_host_writes(void);

// Each driver defines this: whether work may be running now, which would fail on protected managed memory.
bool sb_device_may_be_running(void);

// The rest are for this folder's own files, and take the lock themselves.

typedef enum sb_fault_kind {
    SB_FAULT_FOREIGN, // the program's own
    SB_FAULT_GONE,    // the page is open now
    SB_FAULT_BESIDE,  // the access is to other bytes of the page, which is open for one instruction
    SB_FAULT_GUARDED, // for sb_guard_let_through
} sb_fault_kind;

// These two need little stack.
sb_fault_kind sb_guard_fault(uint64_t address, bool is_store);
// After the instruction that SB_FAULT_BESIDE allowed.
void sb_guard_close_page(uint64_t address);

// Reports the access, and arranges that the instruction does not end here again.
void sb_guard_let_through(uint64_t address, bool is_store);

// Tells the checks of an access, if it concerns them.
void sb_guard_report(uint64_t address, size_t size, bool is_store);

// A system call fails on protected memory, so these keep a buffer's pages open for one. The first returns a ticket.
int sb_guard_lend(uint64_t address, size_t size);
void sb_guard_take_back(int ticket);

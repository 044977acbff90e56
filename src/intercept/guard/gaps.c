#include "intercept/guard/gaps.h"

#include "device/host_accesses.h"
#include "frontend/debug/host_code.h"
#include "frontend/debug/python_line.h"
#include "intercept/driver/state.h"
#include "intercept/guard/signals.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <unwind.h>

enum { TRAP_BY_PERF = 6, MOST_GAPS = 2 }; // TRAP_PERF, which older C libraries do not define

// A watchpoint fires on stores, or on loads and stores alike. So it takes two to tell a load, and only the first sample
// has both.
typedef struct followed {
    sb_copied_gap gap;                    // its owner is NULL while this is free
    int stores[SB_GAP_SAMPLES], accesses; // descriptors, or -1
    uint64_t neighbour;                   // its value
} followed;

static followed all[MOST_GAPS];

static int open_watchpoint(uint64_t address, unsigned type)
{
    struct perf_event_attr wanted = {.type = PERF_TYPE_BREAKPOINT,
                                     .size = sizeof wanted,
                                     .bp_type = type,
                                     .bp_addr = address,
                                     .bp_len = HW_BREAKPOINT_LEN_1,
                                     .sample_period = 1,
                                     .exclude_kernel = 1,
                                     .exclude_hv = 1,
                                     .remove_on_exec = 1,
                                     .sigtrap = 1};
    return (int)syscall(SYS_perf_event_open, &wanted, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool has_fired(int watchpoint)
{
    uint64_t count = 0;
    return watchpoint >= 0 && read(watchpoint, &count, sizeof count) == sizeof count && count;
}

static void close_watchpoint(int *watchpoint)
{
    if (*watchpoint >= 0)
        close(*watchpoint);
    *watchpoint = -1;
}

// The program may have unmapped it, so the kernel does the reading.
static uint64_t neighbour_of(const sb_copied_gap *gap)
{
    uint64_t value = 0;
    size_t size = gap->element_size < sizeof value ? gap->element_size : sizeof value;
    process_vm_readv(getpid(), &(struct iovec){&value, size}, 1, &(struct iovec){(void *)gap->neighbour, size}, 1, 0);
    return value;
}

static void settle(followed *each, bool is_filled)
{
    close_watchpoint(&each->accesses);
    for (unsigned i = 0; i < SB_GAP_SAMPLES; i++)
        close_watchpoint(&each->stores[i]);
    sb_session_settle_gap(sb_the_driver.session, each->gap.owner, is_filled);
    each->gap.owner = NULL;
}

void sb_follow_gap(const sb_copied_gap *gap)
{
    followed *each = all;
    while (each < all + MOST_GAPS && each->gap.owner)
        each++;
    if (each == all + MOST_GAPS) {
        sb_session_settle_gap(sb_the_driver.session, gap->owner, false);
        return;
    }
    sb_install_handlers();
    *each = (followed){*gap, .neighbour = neighbour_of(gap)};
    bool has_all = (each->accesses = open_watchpoint(gap->samples[0], HW_BREAKPOINT_RW)) >= 0;
    for (unsigned i = 0; i < SB_GAP_SAMPLES; i++) {
        each->stores[i] = gap->samples[i] ? open_watchpoint(gap->samples[i], HW_BREAKPOINT_W) : -1;
        has_all &= !gap->samples[i] || each->stores[i] >= 0;
    }
    if (!has_all)
        settle(each, false);
}

// A store is no filling if the memory has been freed or reused for something else.
static void review(followed *each, bool is_users_code)
{
    bool is_read = has_fired(each->accesses) && !has_fired(each->stores[0]), is_stored = false, is_filled = true;
    if (has_fired(each->stores[0]))
        close_watchpoint(&each->accesses);
    for (unsigned i = 0; i < SB_GAP_SAMPLES; i++) {
        if (has_fired(each->stores[i])) {
            is_stored = true;
            close_watchpoint(&each->stores[i]);
        }
        is_filled &= each->stores[i] < 0;
    }
    bool is_reused = is_stored && (!is_users_code || neighbour_of(&each->gap) != each->neighbour);
    if (is_read || is_reused || is_filled)
        settle(each, !is_read && !is_reused);
}

static void forget_accesses(const followed *each)
{
    ioctl(each->accesses, PERF_EVENT_IOC_RESET, 0);
    for (unsigned i = 0; i < SB_GAP_SAMPLES; i++)
        ioctl(each->stores[i], PERF_EVENT_IOC_RESET, 0);
}

static _Unwind_Reason_Code find_allocator(struct _Unwind_Context *frame, void *is_found)
{
    const uintptr_t functions[] = {(uintptr_t)malloc,  (uintptr_t)free,           (uintptr_t)calloc,
                                   (uintptr_t)realloc, (uintptr_t)posix_memalign, (uintptr_t)aligned_alloc};
    for (size_t i = 0; i < SB_COUNT(functions); i++)
        *(bool *)is_found |= _Unwind_GetRegionStart(frame) == functions[i];
    return *(bool *)is_found ? _URC_END_OF_STACK : _URC_NO_REASON;
}

// The allocator writes to freed memory with its lock held, and a review allocates. The next review sees that store.
static bool interrupts_allocator(void)
{
    bool is_found = false;
    _Unwind_Backtrace(find_allocator, &is_found);
    return is_found;
}

bool sb_gap_was_touched(const siginfo_t *facts)
{
    if (facts->si_code != TRAP_BY_PERF)
        return false;
    // Neither samebits's own reading nor a later copy says what the program does with the gap.
    if (sb_holds_lock() || sb_is_in_python_hook()) {
        for (const followed *each = all; each < all + MOST_GAPS; each++)
            if (each->gap.owner)
                forget_accesses(each);
        return true;
    }
    if (interrupts_allocator())
        return true;
    bool is_users_code = sb_interrupted_line().file;
    SB_WITH_LOCK (SB_SESSION)
        for (followed *each = all; each < all + MOST_GAPS; each++)
            if (each->gap.owner)
                review(each, is_users_code);
    return true;
}

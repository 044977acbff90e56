#include "intercept/guard/signals.h"

#include "intercept/guard/gaps.h"
#include "intercept/guard/guard.h"
#include "intercept/guard/next.h"
#include "intercept/host/native_code.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <ucontext.h>

#pragma weak samebits_original_address

enum {
    TRAP_FLAG = 1 << 8,  // of EFLAGS: trap after the next instruction
    STORE_FLAG = 1 << 1, // of a page fault's error code
    FETCH_FLAG = 1 << 4,
    MOST_PAGES = 32, // that one instruction can touch: a gather of 16 elements
};

SB_NEXT(sigaction, __typeof__(sigaction))
SB_NEXT(signal, __typeof__(signal))
SB_NEXT(__sysv_signal, __typeof__(signal))
SB_NEXT(sigprocmask, __typeof__(sigprocmask))
SB_NEXT(pthread_sigmask, __typeof__(pthread_sigmask))

static atomic_bool is_installed;
static struct sigaction programs_actions[2];

static _Thread_local struct {
    uint64_t stepped[MOST_PAGES]; // an address in each page that is open for this instruction
    unsigned stepped_count;
    uint64_t guarded; // the address of an access that is yet to be reported, or 0
    bool is_store;
} thread;

// NULL for a signal that is left alone.
static struct sigaction *programs_action(int number)
{
    return is_installed && (number == SIGSEGV || number == SIGTRAP) ? &programs_actions[number == SIGTRAP] : NULL;
}

// Does what Linux would have done.
static void pass_on(int number, siginfo_t *facts, ucontext_t *context)
{
    struct sigaction action = *programs_action(number);
    bool was_sent = facts->si_code <= 0;
    if (action.sa_handler == SIG_IGN && was_sent)
        return;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        next_signal()(number, SIG_DFL);
        if (was_sent || number == SIGTRAP) // a fault happens again by itself
            (void)raise(number);
        return;
    }
    if (action.sa_flags & SA_RESETHAND)
        programs_action(number)->sa_handler = SIG_DFL;
    sigset_t blocked = action.sa_mask;
    for (int other = 1; other < NSIG; other++)
        if (sigismember(&context->uc_sigmask, other) || (other == number && !(action.sa_flags & SA_NODEFER)))
            sigaddset(&blocked, other);
    next_pthread_sigmask()(SIG_SETMASK, &blocked, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, facts, context);
    else
        action.sa_handler(number);
}

// This runs on the program's alternate stack, if it has one, so that a handler of its own can catch a stack overflow.
// That stack is too small to report from. So it raises SIGTRAP, which arrives on the thread's own stack once this
// returns.
static void on_fault(int number, siginfo_t *facts, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uint64_t address = (uintptr_t)facts->si_addr;
    bool is_store = registers[REG_ERR] & STORE_FLAG;
    bool may_be_ours = facts->si_code == SEGV_ACCERR && !(registers[REG_ERR] & FETCH_FLAG);
    int error = errno;
    sb_fault_kind kind = may_be_ours ? sb_guard_fault(address, is_store) : SB_FAULT_FOREIGN;
    if (kind == SB_FAULT_BESIDE) {
        if (thread.stepped_count < MOST_PAGES)
            thread.stepped[thread.stepped_count++] = address;
        registers[REG_EFL] |= TRAP_FLAG;
    } else if (kind == SB_FAULT_GUARDED) {
        thread.guarded = address;
        thread.is_store = is_store;
        (void)raise(SIGTRAP);
    }
    errno = error;
    if (kind == SB_FAULT_FOREIGN)
        pass_on(number, facts, context);
}

static void on_trap(int number, siginfo_t *facts, void *context)
{
    int error = errno;
    uint64_t guarded = thread.guarded;
    bool is_ours = true;
    // The user's line is found by unwinding from here, which needs the original of an instrumented instruction.
    greg_t *counter = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], interrupted = *counter;
    if (samebits_original_address && facts->si_code != TRAP_TRACE)
        *counter = (greg_t)samebits_original_address((uintptr_t)interrupted);
    thread.guarded = 0;
    if (guarded) {
        sb_guard_let_through(guarded, thread.is_store);
    } else if (facts->si_code == TRAP_TRACE) {
        ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
        while (thread.stepped_count)
            sb_guard_close_page(thread.stepped[--thread.stepped_count]);
    } else {
        is_ours = sb_gap_was_touched(facts);
    }
    *counter = interrupted;
    errno = error;
    if (!is_ours)
        pass_on(number, facts, context);
}

// The program may also have replaced ours by a system call of its own.
static void install(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction ours = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART | flags}, found;
    sigfillset(&ours.sa_mask);
    sigdelset(&ours.sa_mask, SIGSEGV);
    if (next_sigaction()(number, NULL, &found) == 0 && found.sa_sigaction != handler) {
        programs_actions[number == SIGTRAP] = found;
        next_sigaction()(number, &ours, NULL);
    }
}

void sb_install_handlers(void)
{
    is_installed = true;
    install(SIGSEGV, on_fault, SA_ONSTACK);
    install(SIGTRAP, on_trap, 0);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    struct sigaction *kept = programs_action(number);
    if (!kept)
        return next_sigaction()(number, action, previous);
    struct sigaction before = *kept;
    *kept = action ? *action : before;
    if (previous)
        *previous = before;
    return 0;
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags)
{
    struct sigaction previous;
    return sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, &previous)
               ? SIG_ERR
               : previous.sa_handler;
}

sighandler_t signal(int number, sighandler_t handler)
{
    return programs_action(number) ? set_handler(number, handler, SA_RESTART) : next_signal()(number, handler);
}

// What `signal` means in strict ISO C.
sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return programs_action(number) ? set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER))
                                   : next___sysv_signal()(number, handler);
}

// Linux kills a thread that faults or traps with the signal blocked, so blocking every signal leaves these two out.
static const sigset_t *without_ours(int how, const sigset_t *set, sigset_t *room)
{
    if (!set || how == SIG_UNBLOCK)
        return set;
    *room = *set;
    sigdelset(room, SIGSEGV);
    sigdelset(room, SIGTRAP);
    return room;
}

int sigprocmask(int how, const sigset_t *set, sigset_t *previous)
{
    sigset_t room;
    return next_sigprocmask()(how, without_ours(how, set, &room), previous);
}

int pthread_sigmask(int how, const sigset_t *set, sigset_t *previous)
{
    sigset_t room;
    return next_pthread_sigmask()(how, without_ours(how, set, &room), previous);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

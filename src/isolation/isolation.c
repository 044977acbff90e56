// The tracer: a process between the command and the program.
#include "isolation/isolation.h"

#include "isolation/calls.h"
#include "isolation/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RED_ZONE = 128, CALL_ENDED = SIGTRAP | 0x80, NOT_STARTED = 127 };

typedef struct tracer {
    const sb_isolation *isolation;
    int complaints; // a pipe for the errno, if the program cannot be started
    sb_view view;
    sb_map arguments; // for each thread, those that it gave to its last diverted call
} tracer;

static _Noreturn void complain(const tracer *t)
{
    int reason = errno;
    _exit(write(t->complaints, &reason, sizeof reason) < 0 ? EXIT_FAILURE : NOT_STARTED);
}

static _Noreturn void become_program(const tracer *t)
{
    const sb_isolation *isolation = t->isolation;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) || raise(SIGSTOP) || !sb_confine(isolation->folder))
        complain(t);
    execvp(isolation->command[0], (char *const *)isolation->command);
    _exit(NOT_STARTED);
}

static void swap_arguments(struct user_regs_struct *registers, uint64_t arguments[SB_CALL_ARGUMENTS])
{
    unsigned long long *places[] = {&registers->rdi, &registers->rsi, &registers->rdx,
                                    &registers->r10, &registers->r8,  &registers->r9};
    for (size_t i = 0; i < SB_COUNT(places); i++) {
        uint64_t former = *places[i];
        *places[i] = arguments[i];
        arguments[i] = former;
    }
}

static uint64_t *kept_arguments(tracer *t, pid_t thread)
{
    return sb_map_record(&t->view.arena, &t->arguments, &thread, sizeof thread, SB_CALL_ARGUMENTS * sizeof(uint64_t));
}

// Returns whether the arguments were changed. The program counts on finding them again after the call.
static bool begin_call(tracer *t, pid_t thread)
{
    struct user_regs_struct registers;
    unsigned long row = 0;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers) || ptrace(PTRACE_GETEVENTMSG, thread, NULL, &row) ||
        row >= sb_traced_call_count) {
        kill(thread, SIGKILL);
        return false;
    }
    uint64_t stack = registers.rsp - RED_ZONE;
    sb_stopped_call stopped = {thread, &sb_traced_calls[row], .stack = stack};
    struct user_regs_struct spare = registers;
    swap_arguments(&spare, stopped.arguments);
    int verdict = sb_divert_call(&t->view, &stopped);
    sb_arena_free(&t->view.scratch);
    if (verdict) {
        registers.orig_rax = -1; // no call
        registers.rax = verdict == SB_SKIP_CALL ? 0 : -verdict;
    } else if (stopped.stack != stack) {
        swap_arguments(&registers, memcpy(kept_arguments(t, thread), stopped.arguments, sizeof stopped.arguments));
    } else {
        return false;
    }
    if (ptrace(PTRACE_SETREGS, thread, NULL, &registers))
        kill(thread, SIGKILL);
    return !verdict;
}

static void end_call(tracer *t, pid_t thread)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, thread, NULL, &registers))
        return;
    swap_arguments(&registers, kept_arguments(t, thread));
    ptrace(PTRACE_SETREGS, thread, NULL, &registers);
}

// Each new thread or process starts with a SIGSTOP, which is not for it to see.
static void resume(tracer *t, pid_t thread, int status)
{
    int event = status >> 16, signal = WSTOPSIG(status);
    bool awaits_end = event == PTRACE_EVENT_SECCOMP && begin_call(t, thread);
    if (signal == CALL_ENDED)
        end_call(t, thread);
    long delivered = event || signal == CALL_ENDED || signal == SIGSTOP ? 0 : signal;
    ptrace(awaits_end ? PTRACE_SYSCALL : PTRACE_CONT, thread, NULL, delivered);
}

static _Noreturn void end_alike(int status)
{
    if (WIFSIGNALED(status)) {
        sigset_t none;
        sigemptyset(&none);
        signal(WTERMSIG(status), SIG_DFL);
        sigprocmask(SIG_SETMASK, &none, NULL);
        raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

// Leaves the terminal, and every file that the command inherited. A core dump would be a file too.
static void detach(tracer *t)
{
    enum { COMPLAINTS = STDERR_FILENO + 1 };
    int nowhere = open("/dev/null", O_WRONLY);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || setsid() < 0 || setrlimit(RLIMIT_CORE, &(struct rlimit){0}) ||
        dup2(t->isolation->input, STDIN_FILENO) < 0 || dup2(nowhere, STDOUT_FILENO) < 0 ||
        dup2(nowhere, STDERR_FILENO) < 0 || dup2(t->complaints, COMPLAINTS) < 0)
        complain(t);
    t->complaints = COMPLAINTS;
    fcntl(COMPLAINTS, F_SETFD, FD_CLOEXEC);
    closefrom(COMPLAINTS + 1);
}

static void trace(void *context)
{
    const long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                         PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL;
    tracer *t = context;
    detach(t);
    pid_t program = fork();
    if (!program)
        become_program(t);
    int status = 0;
    if (program < 0 || waitpid(program, &status, 0) < 0 || ptrace(PTRACE_SETOPTIONS, program, NULL, options))
        complain(t);
    close(t->complaints);
    for (pid_t thread = program; thread > 0; thread = waitpid(-1, &status, __WALL)) {
        if (WIFSTOPPED(status))
            resume(t, thread, status);
        else if (thread == program)
            end_alike(status);
    }
}

pid_t sb_start_isolated(const sb_isolation *isolation)
{
    int complaints[2], reason = 0;
    pid_t child = pipe2(complaints, O_CLOEXEC) ? -1 : fork();
    if (child < 0)
        sb_raise(SB_MEMORY_EXHAUSTED, "cannot start a process: %s", strerror(errno));
    if (!child) {
        sb_protect(trace, &(tracer){isolation, complaints[1], {isolation->folder, isolation->hidden}}, NULL);
        _exit(EXIT_FAILURE);
    }
    close(complaints[1]);
    bool has_failed = read(complaints[0], &reason, sizeof reason) > 0;
    close(complaints[0]);
    if (!has_failed)
        return child;
    waitpid(child, NULL, 0);
    sb_raise(SB_UNSUPPORTED,
             "keeping its files private takes ptrace and seccomp, which are refused here (%s). Run samebits outside "
             "any debugger, or in a container that allows them",
             strerror(reason));
}

#include "isolation/confinement.h"

#include "isolation/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/ipc.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// Calls after this one, fchmodat2, are refused as an older kernel would, since some of them name files.
enum { NEWEST_CALL = 452 };

// The first three have older counterparts that programs fall back on.
static const int refused[] = {
    SYS_openat2,
    SYS_io_uring_setup,
    SYS_pidfd_send_signal,
    SYS_open_by_handle_at,
    SYS_mount,
    SYS_umount2,
    SYS_move_mount,
    SYS_mount_setattr,
    SYS_chroot,
    SYS_pivot_root,
    SYS_setns,
    SYS_acct,
    SYS_swapon,
    SYS_swapoff,
    SYS_reboot,
    SYS_mq_open,
    SYS_mq_unlink,
    SYS_msgget,
};

typedef struct filter {
    struct sock_filter steps[BPF_MAXINSNS];
    unsigned short count;
} filter;

static void load(filter *f, size_t offset)
{
    f->steps[f->count++] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset);
}

static void jump(filter *f, uint16_t test, uint32_t value, uint8_t skipped_if_true, uint8_t skipped_if_false)
{
    f->steps[f->count++] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | test | BPF_K, value, skipped_if_true, skipped_if_false);
}

static void decide(filter *f, uint32_t action)
{
    f->steps[f->count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
}

static void on_call(filter *f, int number, uint32_t action)
{
    jump(f, BPF_JEQ, (uint32_t)number, 0, 1);
    decide(f, action);
}

// Refuses a call if the test of an argument's low half against `value` gives `outcome`.
static void refuse_if(filter *f, int number, size_t argument, uint16_t test, uint32_t value, bool outcome)
{
    jump(f, BPF_JEQ, (uint32_t)number, 0, 4);
    load(f, offsetof(struct seccomp_data, args) + argument * sizeof(uint64_t));
    jump(f, test, value, !outcome, outcome);
    decide(f, SECCOMP_RET_ERRNO | EACCES);
    load(f, offsetof(struct seccomp_data, nr));
}

static void write_filter(filter *f)
{
    load(f, offsetof(struct seccomp_data, arch));
    jump(f, BPF_JEQ, AUDIT_ARCH_X86_64, 0, 2);
    load(f, offsetof(struct seccomp_data, nr));
    jump(f, BPF_JGT, NEWEST_CALL, 0, 1);
    decide(f, SECCOMP_RET_ERRNO | ENOSYS);
    for (size_t i = 0; i < sb_traced_call_count; i++)
        on_call(f, sb_traced_calls[i].number, SECCOMP_RET_TRACE | (uint32_t)i);
    for (size_t i = 0; i < SB_COUNT(refused); i++)
        on_call(f, refused[i], SECCOMP_RET_ERRNO | ENOSYS);
    // Only local sockets that must connect before they send, which the tracer sees.
    refuse_if(f, SYS_socket, 0, BPF_JEQ, AF_UNIX, false);
    refuse_if(f, SYS_socket, 1, BPF_JSET, SOCK_DGRAM, true);
    refuse_if(f, SYS_shmget, 0, BPF_JEQ, IPC_PRIVATE, false);
    refuse_if(f, SYS_semget, 0, BPF_JEQ, IPC_PRIVATE, false);
    refuse_if(f, SYS_ioctl, 1, BPF_JEQ, FS_IOC_SETFLAGS, true);
    refuse_if(f, SYS_ioctl, 1, BPF_JEQ, FS_IOC_FSSETXATTR, true);
    decide(f, SECCOMP_RET_ALLOW);
}

static bool allow(int rules, const char *path, uint64_t rights)
{
    struct landlock_path_beneath_attr rule = {rights, open(path, O_PATH | O_CLOEXEC)};
    return rule.parent_fd < 0 || !syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

// A second guard, against a path that the tracer gets wrong, on kernels from 6.2 that have Landlock.
static bool forbid_other_writes(const char *folder)
{
    // Older headers lack the last of these rights, which is to truncate.
    const uint64_t changes = LANDLOCK_ACCESS_FS_WRITE_FILE | ((1U << 15) - LANDLOCK_ACCESS_FS_REMOVE_DIR);
    struct landlock_ruleset_attr handled = {changes};
    int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    return rules < 0 || (allow(rules, folder, changes) && allow(rules, "/dev", LANDLOCK_ACCESS_FS_WRITE_FILE) &&
                         !syscall(SYS_landlock_restrict_self, rules, 0));
}

bool sb_confine(const char *writable_folder)
{
    filter f = {0};
    write_filter(&f);
    return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && forbid_other_writes(writable_folder) &&
           !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){f.count, f.steps});
}

#include "isolation/calls.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { FCHMODAT2 = 452 }; // which older headers lack

#define PATH(use, ...)                                                                                                 \
    {                                                                                                                  \
        SB_USE_##use, 0, 1, __VA_ARGS__                                                                                \
    }
#define PATH_AT(use, ...)                                                                                              \
    {                                                                                                                  \
        SB_USE_##use, 1, 2, __VA_ARGS__                                                                                \
    }
#define LINK .keeps_link = true

// clang-format off
const sb_call sb_traced_calls[] = {
    {SYS_open, {PATH(OPEN, .flags = 2)}},
    {SYS_openat, {PATH_AT(OPEN, .flags = 3)}},
    {SYS_creat, {PATH(OPEN)}},
    {SYS_truncate, {PATH(WRITE)}},
    {SYS_chdir, {PATH(ENTER)}},

    {SYS_stat, {PATH(READ)}},
    {SYS_lstat, {PATH(READ, LINK)}},
    {SYS_newfstatat, {PATH_AT(READ, .flags = 4)}},
    {SYS_statx, {PATH_AT(READ, .flags = 3)}},
    {SYS_statfs, {PATH(READ)}},
    {SYS_access, {PATH(READ)}},
    {SYS_faccessat, {PATH_AT(READ)}},
    {SYS_faccessat2, {PATH_AT(READ, .flags = 4)}},
    {SYS_readlink, {PATH(READ, LINK)}},
    {SYS_readlinkat, {PATH_AT(READ, LINK)}},
    {SYS_getxattr, {PATH(READ)}},
    {SYS_lgetxattr, {PATH(READ, LINK)}},
    {SYS_listxattr, {PATH(READ)}},
    {SYS_llistxattr, {PATH(READ, LINK)}},
    {SYS_execve, {PATH(READ)}},
    {SYS_execveat, {PATH_AT(READ, .flags = 5)}},
    {SYS_inotify_add_watch, {{SB_USE_READ, .path = 2}}},

    {SYS_chmod, {PATH(CHANGE)}},
    {SYS_fchmod, {{SB_USE_CHANGE, 1}}},
    {SYS_fchmodat, {PATH_AT(CHANGE)}},
    {FCHMODAT2, {PATH_AT(CHANGE, .flags = 4)}},
    {SYS_chown, {PATH(CHANGE)}},
    {SYS_lchown, {PATH(CHANGE, LINK)}},
    {SYS_fchown, {{SB_USE_CHANGE, 1}}},
    {SYS_fchownat, {PATH_AT(CHANGE, .flags = 5)}},
    {SYS_utime, {PATH(CHANGE)}},
    {SYS_utimes, {PATH(CHANGE)}},
    {SYS_futimesat, {PATH_AT(CHANGE)}},
    {SYS_utimensat, {PATH_AT(CHANGE, .flags = 4)}},
    {SYS_setxattr, {PATH(CHANGE)}},
    {SYS_lsetxattr, {PATH(CHANGE, LINK)}},
    {SYS_fsetxattr, {{SB_USE_CHANGE, 1}}},
    {SYS_removexattr, {PATH(CHANGE)}},
    {SYS_lremovexattr, {PATH(CHANGE, LINK)}},
    {SYS_fremovexattr, {{SB_USE_CHANGE, 1}}},

    {SYS_mkdir, {PATH(CREATE, LINK)}},
    {SYS_mkdirat, {PATH_AT(CREATE, LINK)}},
    {SYS_mknod, {PATH(CREATE, LINK)}},
    {SYS_mknodat, {PATH_AT(CREATE, LINK)}},
    {SYS_symlink, {{SB_USE_CREATE, 0, 2, LINK}}},
    {SYS_symlinkat, {{SB_USE_CREATE, 2, 3, LINK}}},
    {SYS_link, {PATH(CHANGE, LINK), {SB_USE_CREATE, 0, 2, LINK}}},
    {SYS_linkat, {PATH_AT(CHANGE, .flags = 5, LINK), {SB_USE_CREATE, 3, 4, LINK}}},
    {SYS_unlink, {PATH(REMOVE, LINK)}},
    {SYS_unlinkat, {PATH_AT(REMOVE, LINK)}},
    {SYS_rmdir, {PATH(REMOVE, LINK)}},
    {SYS_rename, {PATH(MOVE, LINK), {SB_USE_REPLACE, 0, 2, LINK}}},
    {SYS_renameat, {PATH_AT(MOVE, LINK), {SB_USE_REPLACE, 3, 4, LINK}}},
    {SYS_renameat2, {PATH_AT(MOVE, LINK), {SB_USE_REPLACE, 3, 4, 5, LINK}}},

    {SYS_bind, {{SB_USE_CREATE, 0, 2, LINK, .is_socket = true}}},
    {SYS_connect, {{SB_USE_CONNECT, 0, 2, .is_socket = true}}},
    {SYS_kill},
};
// clang-format on
const size_t sb_traced_call_count = SB_COUNT(sb_traced_calls);

// Reads a string of at most `most` bytes from a traced process. NULL if it is not in its memory.
static const char *read_text(sb_arena *arena, pid_t process, uint64_t address, size_t most)
{
    size_t skipped = address % sizeof(long);
    long words[PATH_MAX / sizeof(long) + 2] = {0};
    const char *text = (const char *)words + skipped;
    for (size_t i = 0; i * sizeof(long) < skipped + most; i++) {
        errno = 0;
        words[i] = ptrace(PTRACE_PEEKDATA, process, address - skipped + i * sizeof(long), NULL);
        if (errno)
            return NULL;
        if (skipped + strlen(text) < (i + 1) * sizeof(long))
            break;
    }
    return sb_arena_text(arena, text, strnlen(text, most));
}

static int push_bytes(sb_stopped_call *stopped, const void *bytes, size_t size)
{
    stopped->stack = (stopped->stack - size) / sizeof(long) * sizeof(long);
    for (size_t done = 0; done < size; done += sizeof(long)) {
        long word = 0;
        memcpy(&word, (const char *)bytes + done, size - done < sizeof word ? size - done : sizeof word);
        if (ptrace(PTRACE_POKEDATA, stopped->process, stopped->stack + done, word))
            return ENOMEM;
    }
    return 0;
}

static uint64_t argument(const sb_stopped_call *stopped, uint8_t number)
{
    return number ? stopped->arguments[number - 1] : 0;
}

// Empty if the call names only a descriptor, and NULL if its argument is bad.
static const char *read_path(sb_arena *arena, const sb_stopped_call *stopped, const sb_file_operand *file)
{
    uint64_t address = argument(stopped, file->path);
    if (!file->is_socket)
        return address ? read_text(arena, stopped->process, address, PATH_MAX) : file->descriptor ? "" : NULL;
    size_t start = offsetof(struct sockaddr_un, sun_path), size = (socklen_t)argument(stopped, file->path + 1);
    if (size > sizeof(struct sockaddr_un))
        return NULL;
    return read_text(arena, stopped->process, address + start, size > start ? size - start : 0);
}

static int write_path(sb_stopped_call *stopped, const sb_file_operand *file, const char *path)
{
    struct sockaddr_un address = {AF_UNIX};
    if (file->is_socket &&
        snprintf(address.sun_path, sizeof address.sun_path, "%s", path) >= (int)sizeof address.sun_path)
        return ENAMETOOLONG;
    int failure =
        file->is_socket ? push_bytes(stopped, &address, sizeof address) : push_bytes(stopped, path, strlen(path) + 1);
    stopped->arguments[file->path - 1] = stopped->stack;
    if (file->is_socket)
        stopped->arguments[file->path] = sizeof address;
    return failure;
}

static const char *absolute_path(sb_arena *arena, const sb_stopped_call *stopped, const sb_file_operand *file,
                                 const char *path)
{
    int descriptor = file->descriptor ? (int)argument(stopped, file->descriptor) : AT_FDCWD;
    const char *start = descriptor == AT_FDCWD ? "cwd" : sb_arena_format(arena, "fd/%d", descriptor);
    return *path == '/' ? path
                        : sb_arena_format(arena, "/proc/%d/%s%s%s", stopped->process, start, *path ? "/" : "", path);
}

static bool follows_link(const sb_file_operand *file, int flags)
{
    if (file->use == SB_USE_OPEN)
        return !(flags & O_NOFOLLOW) && !(flags & O_CREAT && flags & O_EXCL);
    return file->keeps_link ? flags & AT_SYMLINK_FOLLOW : !(flags & AT_SYMLINK_NOFOLLOW);
}

// Even reading a real pipe or device takes something from its other users.
static bool is_shared_stream(const sb_location *at)
{
    static const char *const harmless[] = {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"};
    for (size_t i = 0; i < SB_COUNT(harmless); i++)
        if (strcmp(at->path, harmless[i]) == 0)
            return false;
    return !at->is_private && (S_ISFIFO(at->mode) || S_ISCHR(at->mode) || S_ISBLK(at->mode));
}

static int prepare_writing(sb_view *view, const sb_location *at, bool keeps_bytes, const char **path)
{
    if (!S_ISREG(at->mode))
        return 0;
    return access(at->path, W_OK) ? errno : sb_own_file(view, at, keeps_bytes, path);
}

static int prepare_opening(sb_view *view, const sb_location *at, int flags, const char **path)
{
    if (!at->mode)
        return flags & O_CREAT ? sb_own_entry(view, at, path) : ENOENT;
    if (flags & O_CREAT && flags & O_EXCL)
        return EEXIST;
    if ((flags & O_TMPFILE) == O_TMPFILE)
        return sb_own_file(view, at, true, path);
    if (S_ISDIR(at->mode))
        sb_prepare_listing(view, at);
    *path = is_shared_stream(at) ? "/dev/null" : sb_contents_of(view, at->path);
    return (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC ? prepare_writing(view, at, !(flags & O_TRUNC), path) : 0;
}

// Readies the view for the call, and gives the path that the kernel is to use.
static int prepare(sb_view *view, sb_use use, const sb_location *at, int flags, const char **path)
{
    *path = use == SB_USE_ENTER ? at->path : sb_contents_of(view, at->path);
    if (!at->mode && use != SB_USE_OPEN && use != SB_USE_CREATE && use != SB_USE_REPLACE)
        return ENOENT;
    switch (use) {
    case SB_USE_OPEN: return prepare_opening(view, at, flags, path);
    case SB_USE_WRITE: return prepare_writing(view, at, true, path);
    case SB_USE_CHANGE: return sb_own_file(view, at, true, path);
    case SB_USE_CREATE: return at->mode ? EEXIST : sb_own_entry(view, at, path);
    case SB_USE_MOVE: return sb_own_entry(view, at, path);
    case SB_USE_REMOVE:
    case SB_USE_REPLACE: return !flags && sb_is_full_folder(view, at) ? ENOTEMPTY : sb_own_entry(view, at, path);
    case SB_USE_CONNECT: return at->is_private ? 0 : ECONNREFUSED;
    default: return 0;
    }
}

static int divert_file(sb_view *view, sb_stopped_call *stopped, const sb_file_operand *file)
{
    const char *given = read_path(&view->scratch, stopped, file), *path = NULL;
    if (!given)
        return EFAULT;
    // A socket without a path is in the abstract namespace, where it may be anyone's. For other calls, the kernel
    // either refuses an empty path or takes it to mean the descriptor.
    if (!*given && (file->use != SB_USE_CHANGE || !file->descriptor))
        return file->use == SB_USE_CONNECT ? ECONNREFUSED : 0;
    int flags = stopped->call->number == SYS_creat ? O_WRONLY | O_CREAT | O_TRUNC : (int)argument(stopped, file->flags);
    const char *whole = absolute_path(&view->scratch, stopped, file, given);
    if (!*given)
        return sb_is_open_privately(view, whole) ? 0 : SB_SKIP_CALL;
    sb_location at;
    int failure = sb_locate(view, stopped->process, whole, follows_link(file, flags), &at);
    if (failure)
        return failure;
    failure = prepare(view, file->use, &at, flags, &path);
    if (failure || (!at.is_diverted && path == at.path))
        return failure;
    return write_path(stopped, file, path);
}

static bool is_traced(sb_arena *arena, pid_t process)
{
    char status[4096] = {0};
    int file = open(sb_arena_format(arena, "/proc/%d/status", process), O_RDONLY);
    bool is_read = file >= 0 && read(file, status, sizeof status - 1) > 0;
    if (file >= 0)
        close(file);
    return is_read && strstr(status, sb_arena_format(arena, "\nTracerPid:\t%d\n", getpid()));
}

int sb_divert_call(sb_view *view, sb_stopped_call *stopped)
{
    if (stopped->call->number == SYS_kill) {
        pid_t target = (pid_t)argument(stopped, 1);
        bool is_signal = (int)argument(stopped, 2);
        return is_signal && target && !is_traced(&view->scratch, abs(target)) ? SB_SKIP_CALL : 0;
    }
    int verdict = 0;
    for (size_t i = 0; i < SB_COUNT(stopped->call->files) && !verdict && stopped->call->files[i].use; i++)
        verdict = divert_file(view, stopped, &stopped->call->files[i]);
    return verdict;
}

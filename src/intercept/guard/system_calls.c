// The C library's functions that hand a buffer to the kernel, which would fail with EFAULT on a protected page. Each
// opens its buffer's pages, and counts as an access by the host. All their parameters are passed on as machine words.
#include "intercept/guard/guard.h"
#include "intercept/guard/next.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/uio.h>

typedef long forwarded(long a, long b, long c, long d, long e, long f);

typedef struct buffers {
    const struct iovec *parts;
    size_t count;
    size_t unit; // the bytes that the function's result counts as one
} buffers;

static void report(buffers given, size_t size, bool is_store)
{
    for (const struct iovec *part = given.parts; size && part < given.parts + given.count; part++) {
        size_t used = part->iov_len < size ? part->iov_len : size;
        sb_guard_report((uintptr_t)part->iov_base, used, is_store);
        size -= used;
    }
}

// Lends one range around all the parts.
static int lend(buffers given)
{
    uint64_t start = UINT64_MAX, end = 0;
    for (const struct iovec *part = given.parts; part < given.parts + given.count; part++) {
        uint64_t address = (uintptr_t)part->iov_base;
        if (address && part->iov_len) {
            start = address < start ? address : start;
            end = address + part->iov_len > end ? address + part->iov_len : end;
        }
    }
    return start < end ? sb_guard_lend(start, end - start) : 0;
}

static long call(forwarded *function, const long words[6], buffers given, bool is_store)
{
    int error = errno;
    if (!is_store)
        report(given, SIZE_MAX, false);
    int ticket = lend(given);
    errno = error;
    long result = function(words[0], words[1], words[2], words[3], words[4], words[5]);
    error = errno;
    sb_guard_take_back(ticket);
    if (is_store && result > 0)
        report(given, (size_t)result * given.unit, true);
    errno = error;
    return result;
}

static buffers parts_of(const struct iovec *parts, long count)
{
    return (buffers){parts, parts && count > 0 && count <= UIO_MAXIOV ? (size_t)count : 0, 1};
}

static buffers parts_of_message(const struct msghdr *message)
{
    return message ? parts_of(message->msg_iov, (long)message->msg_iovlen) : (buffers){0};
}

#define ITEMS(address, unit, count)                                                                                    \
    ((buffers){&(struct iovec){(void *)(address), (size_t)(unit) * (size_t)(count)}, 1, (size_t)(unit)})
#define BYTES(address, size) ITEMS(address, 1, size)
#define PARTS(parts, count) parts_of((const struct iovec *)(parts), (int)(count))
#define MESSAGE(message) parts_of_message((const struct msghdr *)(message))

#define REPLACE(name, given, is_store)                                                                                 \
    SB_NEXT(name, forwarded)                                                                                           \
    forwarded replaced_##name __asm__(#name);                                                                          \
    long replaced_##name(long a, long b, long c, long d, long e, long f)                                               \
    {                                                                                                                  \
        return sb_guard_is_wanted() ? call(next_##name(), (const long[]){a, b, c, d, e, f}, given, is_store)           \
                                    : next_##name()(a, b, c, d, e, f);                                                 \
    }
#define FILLS(name, given) REPLACE(name, given, true)
#define SENDS(name, given) REPLACE(name, given, false)

FILLS(read, BYTES(b, c))
FILLS(__read_chk, BYTES(b, c))
FILLS(pread, BYTES(b, c))
FILLS(__pread_chk, BYTES(b, c))
FILLS(pread64, BYTES(b, c))
FILLS(__pread64_chk, BYTES(b, c))
FILLS(readv, PARTS(b, c))
FILLS(preadv, PARTS(b, c))
FILLS(preadv64, PARTS(b, c))
FILLS(preadv64v2, PARTS(b, c))
FILLS(recv, BYTES(b, c))
FILLS(__recv_chk, BYTES(b, c))
FILLS(recvfrom, BYTES(b, c))
FILLS(recvmsg, MESSAGE(b))
FILLS(getrandom, BYTES(a, b))
FILLS(fread, ITEMS(a, b, c))
FILLS(fread_unlocked, ITEMS(a, b, c))
FILLS(__fread_chk, ITEMS(a, c, d))
FILLS(__fread_unlocked_chk, ITEMS(a, c, d))
SENDS(write, BYTES(b, c))
SENDS(pwrite, BYTES(b, c))
SENDS(pwrite64, BYTES(b, c))
SENDS(writev, PARTS(b, c))
SENDS(pwritev, PARTS(b, c))
SENDS(pwritev64, PARTS(b, c))
SENDS(pwritev64v2, PARTS(b, c))
SENDS(send, BYTES(b, c))
SENDS(sendto, BYTES(b, c))
SENDS(sendmsg, MESSAGE(b))
SENDS(fwrite, ITEMS(a, b, c))
SENDS(fwrite_unlocked, ITEMS(a, b, c))

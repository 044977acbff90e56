#include "cli/saved_input.h"

#include "base/arena.h"
#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_KEPT = 1 << 30, PIPE_SIZE = 1 << 16, SHORTEST_NAP = 50, LONGEST_NAP = 10000 }; // bytes; microseconds

// Waits until the program has emptied its pipe or has ended, and gives the number of bytes that it left.
static int await_reader(const sb_saved_input *input)
{
    int unread = 0;
    for (useconds_t nap = SHORTEST_NAP;; nap = nap < LONGEST_NAP ? 2 * nap : nap) {
        bool is_last_look = input->must_stop;
        if (ioctl(input->sink, FIONREAD, &unread) || !unread || is_last_look)
            return unread;
        usleep(nap);
    }
}

static void consume(sb_saved_input *input, size_t size)
{
    char bytes[PIPE_SIZE];
    ssize_t count = read(input->source, bytes, size);
    input->is_lost = input->is_lost || count < 0 || lseek(input->copy, 0, SEEK_CUR) + count > MOST_KEPT ||
                     write(input->copy, bytes, (size_t)count) != count;
}

// tee shows the program the bytes without taking them from the real pipe.
static void *relay(void *context)
{
    sb_saved_input *input = context;
    while (!input->must_stop) {
        if (poll(&(struct pollfd){input->source, POLLIN}, 1, LONGEST_NAP / 1000) <= 0)
            continue;
        ssize_t offered = tee(input->source, input->sink, PIPE_SIZE, SPLICE_F_NONBLOCK);
        if (offered > 0)
            consume(input, (size_t)(offered - await_reader(input)));
        else if (!offered || errno != EAGAIN)
            break;
    }
    close(input->sink);
    return NULL;
}

static void start_relay(sb_saved_input *input)
{
    int ends[2];
    input->copy = open(input->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    input->source = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (input->copy < 0 || input->source < 0 || pipe2(ends, O_CLOEXEC))
        sb_raise(SB_INVALID, "cannot keep standard input in %s: %s", input->path, strerror(errno));
    fcntl(ends[0], F_SETFL, fcntl(STDIN_FILENO, F_GETFL) & O_NONBLOCK);
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    input->sink = ends[1];
    if (!sb_start_thread(&input->relay, relay, input))
        sb_raise(SB_MEMORY_EXHAUSTED, "cannot start a thread to keep standard input");
    input->is_relaying = true;
}

void sb_save_input(sb_saved_input *input, const char *path)
{
    struct stat facts = {0};
    fstat(STDIN_FILENO, &facts);
    input->is_terminal = isatty(STDIN_FILENO);
    if (S_ISREG(facts.st_mode)) {
        input->path = "/proc/self/fd/0";
        input->offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    } else if (S_ISFIFO(facts.st_mode)) {
        input->path = path;
        start_relay(input);
    }
}

void sb_stop_saving_input(sb_saved_input *input)
{
    if (!input->is_relaying)
        return;
    input->must_stop = true;
    pthread_join(input->relay, NULL);
    dup2(input->source, STDIN_FILENO);
    close(input->source);
    close(input->copy);
    input->is_relaying = false;
}

int sb_open_saved_input(const sb_saved_input *input)
{
    int file = open(input->path ?: "/dev/null", O_RDONLY | O_CLOEXEC);
    if (file < 0 || lseek(file, input->offset, SEEK_SET) < 0)
        sb_raise(SB_INVALID, "cannot read standard input again: %s", strerror(errno));
    return file;
}

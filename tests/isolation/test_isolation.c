// Each script is run twice on the same tree of files: isolated, and then for real. It must print the same both times,
// and the first must leave the tree as it was.
#include "base/system.h"
#include "isolation/isolation.h"
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static sb_arena arena;
static const char *root, *private;

static const char *const tree = "mkdir -p tree/data/deep tree/empty tree/locked && cd tree && echo old > log && "
                                "seq 2000 > data/table && echo low > data/deep/file && ln -s data/table link && "
                                "ln -s $PWD/data far && ln -s absent dangling && chmod 500 locked && mkfifo queue";
static const char *const contents = "find . -printf '%p %y %m %l\\n' | sort; find . -type f | sort | xargs cksum";
static const char *const dates = "find . -printf '%p %n %T@ %C@\\n' | sort";

static const char *const *shell(const char *script)
{
    const char **command = SB_NEW(&arena, const char *, 4);
    command[0] = "sh";
    command[1] = "-c";
    command[2] = sb_arena_format(&arena, "{ %s\n} > %s/output 2>&1", script, private);
    return command;
}

static const char *output(void)
{
    return sb_read(&arena, sb_arena_format(&arena, "%s/output", private), NULL);
}

static const char *really(const char *script)
{
    sb_execute(shell(script), NULL);
    return output();
}

static int status_of(const char *script, sb_period hidden)
{
    int input = open("/dev/null", O_RDONLY), status = 0;
    waitpid(sb_start_isolated(&(sb_isolation){shell(script), input, private, hidden}), &status, 0);
    close(input);
    return status;
}

static const char *isolated(const char *script)
{
    assert_int_equal(status_of(script, (sb_period){0}), 0);
    return output();
}

static void compare(const char *script)
{
    const char *state = sb_arena_format(&arena, "%s; %s", contents, dates), *before = really(state);
    const char *whole = sb_arena_format(&arena, "(set -e; %s\n); echo status $?; %s", script, contents);
    const char *seen = isolated(whole);
    assert_string_equal(really(state), before);
    assert_string_equal(seen, really(whole));
    assert_non_null(strstr(seen, "status 0"));
}

static int set_up(void **state)
{
    (void)state;
    root = sb_private_folder(&arena);
    private = sb_arena_format(&arena, "%s/private", root);
    return mkdir(private, S_IRWXU) || chdir(root) || *really(tree) || chdir("tree");
}

static int tear_down(void **state)
{
    (void)state;
    sb_remove_folder(root);
    int is_left = access(root, F_OK) == 0;
    sb_arena_free(&arena);
    return is_left;
}

static void writes_are_read_back(void **state)
{
    (void)state;
    compare("echo more >> log; echo new > data/new; echo short > link; echo there > far/deep/file; echo x > dangling;"
            "truncate -s 2 data/deep/../new; exec 3< log; echo again >> /dev/fd/3; cat log absent data/table");
}

static void entries_are_made_moved_and_removed(void **state)
{
    (void)state;
    compare("mv log log.1; echo fresh > log; mv data moved; echo more >> moved/deep/file; rmdir empty; rm link;"
            "mkdir -p a/b; cd a/b; cp -rp ../../moved .; ln ../../log.1 hard; echo both >> hard; ln -s ../../log soft;"
            "echo through >> soft; cd ../..; rm -r moved; sed -i s/fresh/edited/ log; ls -R");
}

static void refusals_are_the_usual_ones(void **state)
{
    (void)state;
    compare(
        "! rmdir data; ! mkdir data; ! mv -T empty data; ! rm absent; ! cat log/x; ! mkdir no/such; ! touch locked/x;"
        "rm log; ! cat log; ln -s loop loop; ! cat loop");
}

static void modes_and_times_change_privately(void **state)
{
    (void)state;
    compare("chmod 600 log far/table; chmod 700 data; touch -d @1000 data/deep/file; stat -c %Y data/deep/file;"
            "mkdir kept; touch kept/file; chmod 500 kept; printf '#!/bin/sh\\necho ran' > tool; chmod +x tool; ./tool");
}

static void mappings_threads_and_local_sockets_work(void **state)
{
    (void)state;
    compare("python3 -c \"\n"
            "import concurrent.futures, mmap, multiprocessing, os, pathlib, shutil, socket, tempfile\n"
            "with open('data/table', 'r+b') as file: mmap.mmap(file.fileno(), 0)[:3] = b'abc'\n"
            "with concurrent.futures.ThreadPoolExecutor(4) as pool:\n"
            "    list(pool.map(lambda n: pathlib.Path(f'part{n}').write_text(str(n)), range(20)))\n"
            "with multiprocessing.Pool(2) as pool: pool.map(os.mkdir, ['one', 'two'])\n"
            "with tempfile.TemporaryFile(dir='.') as file: file.write(b'scratch')\n"
            "server = socket.socket(socket.AF_UNIX); server.bind('own'); server.listen()\n"
            "socket.socket(socket.AF_UNIX).connect('own')\n"
            "os.open('made', os.O_CREAT, 0o600, dir_fd=os.open('data', os.O_RDONLY)); shutil.rmtree('data/deep')\"");
}

static void an_open_descriptor_changes_nothing(void **state)
{
    (void)state;
    const char *before = really(dates);
    isolated("python3 -c \"import os; file = os.open('log', os.O_RDONLY); os.fchmod(file, 0o600);"
             "open('log', 'a').write('more'); os.utime(file, (1, 1))\"");
    assert_string_equal(really(dates), before);
}

static double after_a_tick(void)
{
    struct timespec time;
    usleep(20000);
    clock_gettime(CLOCK_REALTIME, &time);
    usleep(20000);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void files_of_the_hidden_period_are_absent(void **state)
{
    (void)state;
    const char *before = really("ls . data");
    if (!strcmp(really("stat -c %W log"), "0\n"))
        skip(); // this file system keeps no dates of creation
    double start = after_a_tick();
    really("mkdir results; touch results/a data/b; echo more >> log");
    assert_int_equal(status_of("test ! -e data/b && ls . data && mkdir results", (sb_period){start, after_a_tick()}),
                     0);
    assert_string_equal(output(), before);
}

static void nothing_reaches_a_server_a_pipe_or_another_process(void **state)
{
    (void)state;
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int remote = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0),
        local = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_false(bind(remote, &address, size) || listen(remote, 1) || getsockname(remote, &address, &size) ||
                 bind(local, &(struct sockaddr_un){AF_UNIX, "server"}, sizeof(struct sockaddr_un)) || listen(local, 1));
    int queue = open("queue", O_RDWR | O_NONBLOCK);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    const char *script =
        sb_arena_format(&arena,
                        "python3 -c \"import socket; socket.socket().connect(('127.0.0.1', %d))\";"
                        "python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('server')\";"
                        "echo result > queue; kill -USR1 %d",
                        ntohs(address.sin_port), getpid());
    for (int is_real = 0; is_real < 2; is_real++) {
        (is_real ? really : isolated)(script);
        assert_int_equal(accept(remote, NULL, NULL) >= 0, is_real);
        assert_int_equal(accept(local, NULL, NULL) >= 0, is_real);
        assert_int_equal(read(queue, &(char){0}, 1) > 0, is_real);
        assert_int_equal(sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0, is_real);
    }
}

static void it_ends_as_the_program_does(void **state)
{
    (void)state;
    assert_int_equal(status_of("exit 7", (sb_period){0}), W_EXITCODE(7, 0));
    assert_int_equal(status_of("sleep 600 & kill $!; wait; kill -TERM $$", (sb_period){0}), SIGTERM);
}

static void append_to_log(void *context)
{
    (void)context;
    status_of("echo more >> log", (sb_period){0});
}

static void without_ptrace_nothing_is_run(void **state)
{
    (void)state;
    struct sock_filter container[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    int status = 0;
    if (!fork()) {
        sb_error error;
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){SB_COUNT(container), container});
        _exit(sb_protect(append_to_log, NULL, &error) != SB_UNSUPPORTED || !strstr(error.message, strerror(EPERM)));
    }
    wait(&status);
    assert_int_equal(status, 0);
    assert_string_equal(really("cat log"), "old\n");
}

#define IN_TREE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    // Root could write anywhere, and would not show that isolation needs no privileges.
    if (!getuid() && (setgid(NOBODY) || setuid(NOBODY) || prctl(PR_SET_DUMPABLE, 1) || unsetenv("TMPDIR")))
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        IN_TREE(writes_are_read_back),
        IN_TREE(entries_are_made_moved_and_removed),
        IN_TREE(refusals_are_the_usual_ones),
        IN_TREE(modes_and_times_change_privately),
        IN_TREE(mappings_threads_and_local_sockets_work),
        IN_TREE(an_open_descriptor_changes_nothing),
        IN_TREE(files_of_the_hidden_period_are_absent),
        IN_TREE(nothing_reaches_a_server_a_pipe_or_another_process),
        IN_TREE(it_ends_as_the_program_does),
        IN_TREE(without_ptrace_nothing_is_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

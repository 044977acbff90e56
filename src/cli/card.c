#include "cli/card.h"

#include "base/tools.h"
#include "frontend/build/fortran.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct card_probe {
    char driver[PATH_MAX]; // empty if there is none
    int error;             // CUDA's
    int gpu;               // 0 if there is no card
} card_probe;

static void probe(card_probe *seen)
{
    enum { MAJOR = 75, MINOR = 76 }; // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_*
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY) ?: dlopen("/usr/lib/wsl/lib/libcuda.so.1", RTLD_LAZY);
    struct link_map *loaded = NULL;
    if (!driver || dlinfo(driver, RTLD_DI_LINKMAP, (void *)&loaded) || !realpath(loaded->l_name, seen->driver))
        return;
    int (*start)(unsigned) = (int (*)(unsigned))dlsym(driver, "cuInit");
    int (*ask)(int *, int, int) = (int (*)(int *, int, int))dlsym(driver, "cuDeviceGetAttribute");
    int major = 0, minor = 0;
    if (start && ask && !(seen->error = start(0)) && !(seen->error = ask(&major, MAJOR, 0)) &&
        !(seen->error = ask(&minor, MINOR, 0)))
        seen->gpu = 10 * major + minor;
}

// In a child, since a driver that has been started keeps threads and devices open.
static card_probe probe_in_child(void)
{
    card_probe *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = shared == MAP_FAILED ? -1 : fork();
    if (!child) {
        probe(shared);
        _exit(0);
    }
    if (child < 0 || waitpid(child, NULL, 0) < 0)
        sb_raise(SB_INVALID, "cannot look for a card: %s", strerror(errno));
    card_probe seen = *shared;
    munmap(shared, sizeof *shared);
    return seen;
}

sb_card_search sb_look_for_card(sb_arena *arena, sb_home home)
{
    enum { OLDEST_CARD = 75 };
    card_probe seen = probe_in_child();
    const char *lack = NULL;
    bool has_driver = *seen.driver && !sb_starts_with(seen.driver, sb_arena_format(arena, "%s/", home.libraries));
    if (!has_driver)
        lack = "NVIDIA's driver, and there is no libcuda.so.1 on the library path or in /usr/lib/wsl/lib";
    else if (!seen.gpu)
        lack = sb_arena_format(arena, "a card, and the driver %s finds none (CUDA error %d)", seen.driver, seen.error);
    else if (seen.gpu < OLDEST_CARD)
        lack = sb_arena_format(arena, "a card of sm_%d or later, and this one is sm_%d", OLDEST_CARD, seen.gpu);
    return (sb_card_search){has_driver ? sb_arena_format(arena, "%s", seen.driver) : NULL, lack, seen.gpu};
}

const char *sb_choose_device(sb_arena *arena, sb_options *options, sb_home home, bool is_saved)
{
    bool is_asked = options->on == SB_ON_GPU;
    const char *program = options->program[0];
    bool needs_cpu = is_saved || sb_ends_with(program, ".ptx") ||
                     (sb_is_fortran(program) && !(is_asked && options->settings.command == SB_COMMAND_RUN));
    if (needs_cpu && is_asked)
        sb_raise(SB_UNSUPPORTED, "a file such as %s is explained on the CPU only; leave out --on gpu", program);
    if (needs_cpu || options->on == SB_ON_CPU)
        return NULL;
    sb_card_search seen = sb_look_for_card(arena, home);
    if (seen.lack && is_asked)
        sb_raise(SB_UNSUPPORTED, "--on gpu needs %s. Leave the option out: on the CPU, samebits gives a card's bits",
                 seen.lack);
    if (seen.lack)
        return NULL;
    options->settings.on_card = true;
    options->settings.gpu = options->names_gpu ? options->settings.gpu : seen.gpu;
    return seen.driver;
}

static void make_link(sb_arena *arena, const char *target, const char *folder, const char *name)
{
    if (access(target, R_OK))
        sb_raise(SB_INVALID, "%s is missing; install samebits again", target);
    if (symlink(target, sb_arena_format(arena, "%s/%s", folder, name)))
        sb_raise(SB_INVALID, "cannot write in %s: %s", folder, strerror(errno));
}

static void insert_relay(sb_arena *arena, const char *driver, sb_home home)
{
    const char *relay = sb_arena_format(arena, "%s/relay/libcuda.so.1", home.libraries);
    make_link(arena, driver, home.folder, SB_REAL_DRIVER);
    make_link(arena, relay, home.folder, "libcuda.so.1");
    make_link(arena, relay, home.folder, "libcuda.so");
    make_link(arena, sb_arena_format(arena, "%s/" SB_HOST_LIBRARY, home.libraries), home.folder, SB_HOST_LIBRARY);
    // The relay is loaded through a link, so its run path does not lead to the bundled libraries.
    sb_prepend(arena, "LD_LIBRARY_PATH", sb_arena_format(arena, "%s/bundled", home.libraries));
    sb_prepend(arena, "LD_LIBRARY_PATH", home.folder);
    sb_prepend(arena, "LD_PRELOAD", "libcuda.so.1");
}

// NumPy has vector loops of its own for math functions and complex products, and Numba uses Intel's where it finds
// them. A list of no features leaves NumPy the loops that call libm.
static void replace_host_math(sb_arena *arena, sb_home home)
{
    static const char library[] = "libsamebits-math.so";
    const char *path = sb_arena_format(arena, "%s/relay/%s", home.libraries, library);
    if (access(path, R_OK))
        sb_raise(SB_UNSUPPORTED,
                 "--as cpu --on gpu needs %s, which is left out where samebits is built without nvcc. Install it again "
                 "with nvcc on PATH, or leave out --on gpu",
                 path);
    make_link(arena, path, home.folder, library);
    sb_prepend(arena, "LD_PRELOAD", library);
    unsetenv("NPY_DISABLE_CPU_FEATURES");
    setenv("NPY_ENABLE_CPU_FEATURES", " ", 1);
    setenv("NUMBA_DISABLE_INTEL_SVML", "1", 1);
}

// A program built through samebits needs the shared runtime. Only that library is added, at the end of the path, so
// that the program's own libraries take precedence.
static void offer_runtime(sb_arena *arena, sb_home home)
{
    const char *nvcc = sb_find_nvcc(arena, home.command, home.folder);
    if (!nvcc)
        return;
    sb_words found = {0}, libraries = sb_matching(arena, sb_folder_of(arena, sb_folder_of(arena, nvcc)), "lib*");
    for (size_t i = 0; i < libraries.count && !found.count; i++)
        found = sb_matching(arena, libraries.items[i], "libcudart.so.[0-9][0-9]");
    const char *folder = sb_arena_format(arena, "%s/runtime", home.folder);
    if (!found.count || mkdir(folder, 0700))
        return;
    make_link(arena, found.items[0], folder, sb_name_of(found.items[0]));
    sb_append(arena, "LD_LIBRARY_PATH", folder);
}

void sb_prepare_card(sb_arena *arena, const sb_options *options, sb_home home, const char *driver)
{
    if (!sb_ends_with(options->program[0], ".py"))
        offer_runtime(arena, home);
    bool is_agreeing = sb_is_agreeing(&options->settings);
    if (options->settings.command == SB_COMMAND_RUN && !is_agreeing)
        return;
    insert_relay(arena, driver, home);
    if (is_agreeing)
        replace_host_math(arena, home);
    sb_prepare_environment(arena, options, home);
}

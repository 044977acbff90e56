#include "ptxas/assembler.h"

#include "base/tools.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct question {
    sb_arena *arena, scratch;
    const sb_unit *unit;
    const char *entry, *tool;
    void *library, *link;
    int input, output;
    sb_sass *code;
} question;

// Code for sm_90a, say, is compiled for nothing else.
static const char *architecture(question *asked)
{
    const char *special = sb_arena_format(&asked->scratch, ".target sm_%da", asked->unit->gpu);
    bool is_special = memmem(asked->unit->text.bytes, asked->unit->text.length, special, strlen(special));
    return sb_arena_format(&asked->scratch, "-arch=sm_%d%s", asked->unit->gpu, is_special ? "a" : "");
}

// nvJitLink.h is in a package of its own. Each of its functions gives 0 for success.
#define JITLINK(asked, name, types, ...) ((int(*) types)dlsym((asked)->library, #name))(__VA_ARGS__)

static void ask_library(void *context)
{
    enum { INPUT_PTX = 2 };
    question *asked = context;
    const sb_slice *text = &asked->unit->text;
    const char *options[] = {architecture(asked), "-lineinfo", "-no-cache", "-r"};
    size_t size = 0;
    if (JITLINK(asked, nvJitLinkCreate, (void **, uint32_t, const char **), &asked->link,
                SB_COUNT(options) - !asked->unit->is_linked, options) ||
        JITLINK(asked, nvJitLinkAddData, (void *, int, const void *, size_t, const char *), asked->link, INPUT_PTX,
                text->bytes, text->length, "module") ||
        JITLINK(asked, nvJitLinkComplete, (void *), asked->link) ||
        JITLINK(asked, nvJitLinkGetLinkedCubinSize, (void *, size_t *), asked->link, &size))
        sb_raise(SB_UNSUPPORTED, "nvJitLink refused the PTX");
    void *cubin = sb_arena_alloc(&asked->scratch, size, 1);
    JITLINK(asked, nvJitLinkGetLinkedCubin, (void *, void *), asked->link, cubin);
    *asked->code = sb_sass_read(asked->arena, cubin, size, asked->unit->gpu);
}

static void *loaded_library(void)
{
    void *library = dlopen("libnvJitLink.so.13", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        library = dlopen("libnvJitLink.so.12", RTLD_LAZY | RTLD_NOLOAD);
    if (!library || dlsym(library, "nvJitLinkCreate"))
        return library;
    dlclose(library);
    return NULL;
}

static const char *find_program(sb_arena *arena)
{
    // This code is in <prefix>/lib/samebits, which is as deep as the command is.
    Dl_info self;
    const char *folder = dladdr((void *)find_program, &self) ? sb_folder_of(arena, self.dli_fname) : "/";
    const char *found = sb_find_ptxas(arena, folder);
    if (!found)
        sb_raise(SB_UNSUPPORTED, "no ptxas was found to ask; it comes with nvcc");
    return found;
}

// The program's signal handlers may interrupt the wait or reap the child, so only the output tells of success. The
// child has no environment, which keeps our stand-ins out of it.
static void run_program(question *asked, const char *const *command)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, asked->input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, asked->output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    int failure = posix_spawnp(&child, command[0], &actions, NULL, (char *const *)command, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        sb_raise(SB_INVALID, "%s cannot be run: %s", command[0], strerror(failure));
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
}

static const char *path_of(sb_arena *arena, int file)
{
    if (file < 0)
        sb_raise(SB_INVALID, "no file could be opened for ptxas: %s", strerror(errno));
    return sb_arena_format(arena, "/proc/self/fd/%d", file);
}

static void ask_program(void *context)
{
    question *asked = context;
    sb_arena *scratch = &asked->scratch;
    const char *tool = asked->tool ? asked->tool : find_program(scratch);
    sb_words command = {0};
    sb_words_append(scratch, &command,
                    (const char *[]){tool, architecture(asked), "-lineinfo", "-o", path_of(scratch, STDOUT_FILENO),
                                     path_of(scratch, STDIN_FILENO), NULL});
    if (asked->unit->is_linked)
        SB_PUSH(scratch, command, "--compile-only");
    if (asked->entry)
        SB_PUSH(scratch, command, sb_arena_format(scratch, "--entry=%s", asked->entry));
    SB_PUSH(scratch, command, NULL);
    asked->input = memfd_create("ptx", MFD_CLOEXEC);
    sb_write(path_of(scratch, asked->input), "we", asked->unit->text.bytes, asked->unit->text.length);
    asked->output = memfd_create("cubin", MFD_CLOEXEC);
    const char *output = path_of(scratch, asked->output);
    run_program(asked, command.items);
    size_t size;
    const char *cubin = sb_read(scratch, output, &size);
    if (!size)
        sb_raise(SB_UNSUPPORTED, "%s refused the PTX for sm_%d, and may be too old", tool, asked->unit->gpu);
    *asked->code = sb_sass_read(asked->arena, cubin, size, asked->unit->gpu);
}

static sb_answer remembered(sb_arena *arena, sb_unit *unit, question asked, void (*ask)(void *context))
{
    const void *key[] = {asked.entry, (void *)ask};
    sb_answer *answer = sb_map_record(arena, &unit->answers, key, sizeof key, sizeof *answer);
    if (answer->code || answer->failure)
        return *answer;
    asked.code = SB_NEW(arena, sb_sass, 1);
    asked.library = ask == ask_library ? loaded_library() : NULL;
    if (ask == ask_library && !asked.library)
        return *answer;
    sb_error error;
    sb_result_code status = sb_protect(ask, &asked, &error);
    if (asked.link)
        JITLINK(&asked, nvJitLinkDestroy, (void **), &asked.link);
    if (asked.library)
        dlclose(asked.library);
    if (asked.input >= 0)
        close(asked.input);
    if (asked.output >= 0)
        close(asked.output);
    sb_arena_free(&asked.scratch);
    *answer = status ? (sb_answer){.failure = sb_arena_format(arena, "%s", error.message)} : (sb_answer){asked.code};
    return *answer;
}

sb_answer sb_ask_ptxas(sb_arena *arena, sb_unit *unit, const char *entry)
{
    question asked = {arena, .unit = unit, .tool = getenv("SAMEBITS_PTXAS"), .input = -1, .output = -1};
    if (asked.tool && !*asked.tool)
        return (sb_answer){.failure = "SAMEBITS_PTXAS is empty, so ptxas was not asked"};
    // nvJitLink compiles every kernel, whichever is wanted.
    sb_answer answer = asked.tool ? (sb_answer){0} : remembered(arena, unit, asked, ask_library);
    asked.entry = entry;
    return answer.code ? answer : remembered(arena, unit, asked, ask_program);
}

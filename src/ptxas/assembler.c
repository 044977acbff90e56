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

typedef struct outcome {
    const sb_sass *code;
    const char *failure;
} outcome;

typedef struct request {
    sb_arena *arena, scratch;
    const sb_unit *unit;
    const char *entry, *tool;
    void *library, *link;
    int input, output;
    sb_sass *code;
} request;

// Code for sm_90a, say, is compiled for nothing else.
static const char *architecture(request *job)
{
    const char *special = sb_arena_format(&job->scratch, ".target sm_%da", job->unit->gpu);
    bool is_special = memmem(job->unit->text.bytes, job->unit->text.length, special, strlen(special));
    return sb_arena_format(&job->scratch, "-arch=sm_%d%s", job->unit->gpu, is_special ? "a" : "");
}

// nvJitLink.h is in a package of its own. Each of its functions gives 0 for success.
#define JITLINK(job, name, types, ...) ((int(*) types)dlsym((job)->library, #name))(__VA_ARGS__)

static void run_library(void *context)
{
    enum { INPUT_PTX = 2 };
    request *job = context;
    const sb_slice *text = &job->unit->text;
    const char *options[] = {architecture(job), "-lineinfo", "-no-cache", "-r"};
    size_t size = 0;
    if (JITLINK(job, nvJitLinkCreate, (void **, uint32_t, const char **), &job->link,
                SB_COUNT(options) - !job->unit->is_linked, options) ||
        JITLINK(job, nvJitLinkAddData, (void *, int, const void *, size_t, const char *), job->link, INPUT_PTX,
                text->bytes, text->length, "module") ||
        JITLINK(job, nvJitLinkComplete, (void *), job->link) ||
        JITLINK(job, nvJitLinkGetLinkedCubinSize, (void *, size_t *), job->link, &size))
        sb_raise(SB_UNSUPPORTED, "nvJitLink refused the PTX");
    void *cubin = sb_arena_alloc(&job->scratch, size, 1);
    JITLINK(job, nvJitLinkGetLinkedCubin, (void *, void *), job->link, cubin);
    *job->code = sb_sass_read(job->arena, cubin, size, job->unit->gpu);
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
static void spawn(request *job, const char *const *command)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, job->input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, job->output, STDOUT_FILENO);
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

static void run_ptxas(void *context)
{
    request *job = context;
    sb_arena *scratch = &job->scratch;
    const char *tool = job->tool ? job->tool : find_program(scratch);
    sb_words command = {0};
    sb_words_append(scratch, &command,
                    (const char *[]){tool, architecture(job), "-lineinfo", "-o", path_of(scratch, STDOUT_FILENO),
                                     path_of(scratch, STDIN_FILENO), NULL});
    if (job->unit->is_linked)
        SB_PUSH(scratch, command, "--compile-only");
    if (job->entry)
        SB_PUSH(scratch, command, sb_arena_format(scratch, "--entry=%s", job->entry));
    SB_PUSH(scratch, command, NULL);
    job->input = memfd_create("ptx", MFD_CLOEXEC);
    sb_write(path_of(scratch, job->input), "we", job->unit->text.bytes, job->unit->text.length);
    job->output = memfd_create("cubin", MFD_CLOEXEC);
    const char *output = path_of(scratch, job->output);
    spawn(job, command.items);
    size_t size;
    const char *cubin = sb_read(scratch, output, &size);
    if (!size)
        sb_raise(SB_UNSUPPORTED, "%s refused the PTX for sm_%d, and may be too old", tool, job->unit->gpu);
    *job->code = sb_sass_read(job->arena, cubin, size, job->unit->gpu);
}

static outcome cached(sb_arena *arena, sb_unit *unit, request job, void (*run)(void *context))
{
    const void *key[] = {job.entry, (void *)run};
    outcome *answer = sb_map_record(arena, &unit->answers, key, sizeof key, sizeof *answer);
    if (answer->code || answer->failure)
        return *answer;
    job.code = SB_NEW(arena, sb_sass, 1);
    job.library = run == run_library ? loaded_library() : NULL;
    if (run == run_library && !job.library)
        return *answer;
    sb_error error;
    sb_result_code status = sb_protect(run, &job, &error);
    if (job.link)
        JITLINK(&job, nvJitLinkDestroy, (void **), &job.link);
    if (job.library)
        dlclose(job.library);
    if (job.input >= 0)
        close(job.input);
    if (job.output >= 0)
        close(job.output);
    sb_arena_free(&job.scratch);
    *answer = status ? (outcome){.failure = sb_arena_format(arena, "%s", error.message)} : (outcome){job.code};
    return *answer;
}

const sb_sass *sb_assemble(sb_arena *arena, sb_assembler *assembler)
{
    sb_unit *unit = assembler->unit;
    request job = {arena, .unit = unit, .tool = getenv("SAMEBITS_PTXAS"), .input = -1, .output = -1};
    if (job.tool && !*job.tool) {
        assembler->failure = "SAMEBITS_PTXAS is empty, so ptxas was not asked";
        return NULL;
    }
    // nvJitLink compiles every kernel, whichever is wanted.
    outcome answer = job.tool ? (outcome){0} : cached(arena, unit, job, run_library);
    job.entry = assembler->entry;
    if (!answer.code)
        answer = cached(arena, unit, job, run_ptxas);
    assembler->failure = answer.failure;
    return answer.code;
}

unsigned sb_ptxas_registers(sb_arena *arena, sb_assembler *assembler)
{
    const sb_sass *code = sb_assemble(arena, assembler);
    return code ? sb_sass_registers(code, assembler->entry) : 0;
}

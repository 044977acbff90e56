#include "cli/program.h"

#include "base/tools.h"
#include "frontend/build/compile.h"
#include "frontend/build/fortran.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *sb_find_python(sb_arena *arena, sb_home home)
{
    sb_words environments = sb_environments(arena, home.command);
    SB_EACH (environment, environments) {
        for (const char *const *name = (const char *[]){"python", "python3", NULL}; *name; name++) {
            const char *python = sb_arena_format(arena, "%s/bin/%s", *environment, *name);
            if (access(python, X_OK) == 0)
                return python;
        }
    }
    return "python3";
}

static void require_file(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) || access(path, R_OK))
        sb_raise(SB_INVALID, "cannot read the program %s: %s", path, strerror(errno));
    if (S_ISDIR(facts.st_mode))
        sb_raise(SB_INVALID, "%s is a folder; name the program in it", path);
}

// A compiler's first error is the one to mend; the rest may run to thousands of lines.
static const char *first_lines(sb_arena *arena, const char *text)
{
    enum { MOST_LINES = 30 };
    const char *end = text;
    for (int line = 0; line < MOST_LINES && *end; line++)
        end = strchr(end, '\n') ? strchr(end, '\n') + 1 : strchr(end, 0);
    return sb_arena_format(arena, "%.*s%s", (int)(end - text), text, *end ? "..." : "");
}

bool sb_is_source_or_command(sb_arena *arena, const char *program)
{
    return sb_ends_with(program, ".py") || sb_ends_with(program, ".cu") || sb_ends_with(program, ".ptx") ||
           sb_is_fortran(program) || (!strchr(program, '/') && sb_find_on_path(arena, program));
}

sb_words sb_replay_command(sb_arena *arena, const char *const *words, sb_home home)
{
    sb_words command = {0};
    SB_PUSH(arena, command, sb_arena_format(arena, "%s/samebits-replay", home.libraries));
    sb_words_append(arena, &command, words);
    SB_PUSH(arena, command, NULL);
    return command;
}

// For --as cpu --on gpu, the host's code must be built without fusing, since it cannot be changed later.
static const char *const unfused_fortran[] = {"-ffp-contract=off", "-fno-fast-math", NULL};
static const char *const unfused_cuda[] = {"-Xcompiler=-ffp-contract=off,-fno-fast-math", NULL};

sb_words sb_resolve_program(sb_arena *arena, const sb_options *options, sb_home home, const char **compile_error)
{
    const char *program = options->program[0];
    sb_words command = {0};
    bool is_fortran = sb_is_fortran(program), is_source = is_fortran || sb_ends_with(program, ".cu");
    if (options->flags && !is_source)
        sb_raise(SB_INVALID, "--flags is for building a .cu or Fortran file, which %s is not", program);
    if (sb_ends_with(program, ".ptx")) {
        require_file(program);
        if (!options->program[1] || options->program[2])
            sb_raise(SB_INVALID,
                     "a .ptx file takes one argument, the JSON file that describes its launch, as in: %s launch.json",
                     program);
        return sb_replay_command(arena, options->program, home);
    }
    if (sb_ends_with(program, ".py")) {
        require_file(program);
        SB_PUSH(arena, command, sb_find_python(arena, home));
        if (*program == '-')
            program = sb_arena_format(arena, "./%s", program);
    } else if (is_source) {
        require_file(program);
        sb_compilation compilation = {program,
                                      sb_words_split(arena, options->flags ? options->flags : ""),
                                      options->settings.gpu,
                                      home.command,
                                      home.libraries,
                                      home.folder};
        if (sb_is_agreeing(&options->settings))
            sb_words_append(arena, &compilation.flags, is_fortran ? unfused_fortran : unfused_cuda);
        const char *said = NULL;
        program = (is_fortran ? sb_compile_fortran : sb_compile)(arena, &compilation, &said);
        if (!program) {
            *compile_error = sb_arena_format(arena, "%s does not compile. %s says:\n%s", options->program[0],
                                             is_fortran ? "gfortran" : "nvcc", first_lines(arena, said));
            return command;
        }
    } else if (!strchr(program, '/') && access(program, X_OK) == 0 && !sb_find_on_path(arena, program)) {
        program = sb_arena_format(arena, "./%s", program);
    }
    SB_PUSH(arena, command, program);
    sb_words_append(arena, &command, options->program + 1);
    SB_PUSH(arena, command, NULL);
    return command;
}

static void preload_stand_ins(sb_arena *arena, sb_home home)
{
    // By bare name, since LD_PRELOAD cannot hold a path with a space.
    static const char *const stand_ins[] = {"libsamebits-jitlink.so", "libcudart.so.13", "libcuda.so.1"};
    for (size_t i = 0; i < SB_COUNT(stand_ins); i++) {
        if (access(sb_arena_format(arena, "%s/%s", home.libraries, stand_ins[i]), R_OK))
            sb_raise(SB_INVALID, "%s lacks %s; install samebits again", home.libraries, stand_ins[i]);
        sb_prepend(arena, "LD_PRELOAD", stand_ins[i]);
    }
    sb_prepend(arena, "LD_LIBRARY_PATH", home.libraries);
}

void sb_prepare_environment(sb_arena *arena, const sb_options *options, sb_home home)
{
    if (!options->settings.on_card)
        preload_stand_ins(arena, home);
    if (options->settings.command == SB_COMMAND_WHY || options->settings.logs_operations)
        sb_prepend(arena, "LD_PRELOAD", SB_HOST_LIBRARY);
    sb_prepend(arena, "PYTHONPATH", sb_arena_format(arena, "%s/hook", home.libraries));
    setenv("NUMBA_CACHE_DIR", sb_arena_format(arena, "%s/numba", home.folder), 1);
    setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
    sb_settings_export(&options->settings);
}

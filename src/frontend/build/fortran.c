#include "frontend/build/fortran.h"

#include "frontend/build/divert.h"
#include "frontend/build/environment.h"
#include "frontend/languages/firstprivate.h"
#include "report/compiler_warnings.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

// GCC has ptxas check its PTX if it finds one, and those of CUDA 12 and later refuse its old default target.
static const char *const additions[] = {"-g", "-foffload-options=nvptx-none=-g -lm -lgfortran -latomic -Wa,--no-verify",
                                        NULL};

bool sb_is_fortran(const char *path)
{
    static const char *const endings[] = {".f90", ".f95", ".f03", ".f08", ".f", ".for", ".cuf"};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < SB_COUNT(endings); i++) {
        if (strcasecmp(ending, endings[i]) == 0)
            return true;
    }
    return false;
}

static bool offloads(sb_words words)
{
    SB_EACH (word, words) {
        if (strcmp(*word, "-fopenacc") == 0 || strcmp(*word, "-fopenmp") == 0)
            return true;
    }
    return false;
}

// GCC's PTX also serves as its reference build, so nothing can undo what fast math has rewritten in it.
static void warn_of_fast_math(sb_words words)
{
    const char *option = NULL;
    SB_EACH (word, words) {
        if (!strcmp(*word, "-Ofast") || !strcmp(*word, "-ffast-math") ||
            !strcmp(*word, "-funsafe-math-optimizations") || !strcmp(*word, "-fassociative-math") ||
            !strcmp(*word, "-freciprocal-math"))
            option = *word;
        else if (!strcmp(*word, "-fno-fast-math"))
            option = NULL;
    }
    if (option)
        fprintf(stderr,
                "samebits: warning: with %s, gfortran regroups arithmetic as it compiles, and samebits can neither "
                "name nor undo that. Build without it to rule it out.\n",
                option);
}

// gfortran offloads with OpenMP or OpenACC, not both.
static const char *directives_in(const char *source)
{
    return strcasestr(source, "$omp target") && !strcasestr(source, "$acc ") ? "-fopenmp" : "-fopenacc";
}

static bool uses_library(const char *source)
{
    regex_t statement;
    if (regcomp(&statement, "(^|;)[ \t]*use[ \t,:_a-z]*samebits", REG_EXTENDED | REG_ICASE | REG_NEWLINE | REG_NOSUB))
        sb_raise(SB_MEMORY_EXHAUSTED, "out of memory");
    bool is_found = regexec(&statement, source, 0, NULL, 0) == 0;
    regfree(&statement);
    return is_found;
}

// The module's source, which must come before the program's, and the library.
static void add_library(sb_arena *arena, sb_words *command, const char *libraries)
{
    const char *lib = sb_folder_of(arena, libraries), *prefix = sb_folder_of(arena, lib);
    sb_words_append(arena, command,
                    (const char *[]){"-I", sb_arena_format(arena, "%s/include", prefix),
                                     sb_arena_format(arena, "%s/share/samebits/fortran/samebits.f90", prefix),
                                     sb_arena_format(arena, "%s/share/samebits/fortran/offload.c", prefix), "-L", lib,
                                     "-Xlinker", "-rpath", "-Xlinker", lib, "-Wl,--push-state,--no-as-needed",
                                     "-lsamebits", "-Wl,--pop-state", NULL});
}

const char *sb_compile_fortran(sb_arena *arena, const sb_compilation *compilation, const char **complaint)
{
    const char *source = compilation->source, *folder = compilation->folder;
    if (strcasecmp(strrchr(source, '.'), ".cuf") == 0)
        sb_raise(SB_UNSUPPORTED,
                 "%s is CUDA Fortran, which gfortran cannot build. Build it with your own compiler, "
                 "and name the program, or a kernel's .ptx file",
                 source);
    const char *program = sb_arena_format(arena, "%s/program", folder);
    const char *log = sb_arena_format(arena, "%s/gfortran" SB_COMPILER_LOG, folder);
    const char *text = sb_read(arena, source, NULL);
    sb_words command = {0};
    sb_words_append(arena, &command, (const char *[]){"gfortran", "-O2", "-foffload=nvptx-none", "-J", folder, NULL});
    if (!offloads(compilation->flags))
        SB_PUSH(arena, command, directives_in(text));
    sb_words_append(arena, &command, additions);
    SB_PUSH(arena, command, sb_arena_format(arena, "-fdump-tree-gimple-lineno=%s/" SB_GIMPLE_DUMP, folder));
    if (uses_library(text))
        add_library(arena, &command, compilation->libraries);
    SB_PUSH(arena, command, sb_absolute_path(arena, source));
    SB_EACH (flag, compilation->flags)
        SB_PUSH(arena, command, *flag);
    warn_of_fast_math(command);
    sb_words_append(arena, &command, (const char *[]){"-o", program, NULL});
    SB_PUSH(arena, command, NULL);
    sb_words environment = sb_save_environment(arena);
    sb_wrap_builds(arena, compilation->command, compilation->libraries, folder, NULL);
    setenv(SB_DIVERT_TOOL, "gfortran", 1); // whose options are complete, so that only its assembler is wrapped
    int status = sb_execute(command.items, log);
    sb_restore_environment(environment);
    if (!status)
        return program;
    *complaint = sb_read(arena, log, NULL);
    if (strstr(*complaint, "accel/nvptx-none/mkoffload") && strstr(*complaint, "could not find"))
        sb_raise(SB_UNSUPPORTED, "%s needs GCC's offload compiler. On Debian 12: apt install gcc-12-offload-nvptx",
                 source);
    return NULL;
}

int sb_wrap_gfortran(sb_arena *arena, sb_words command)
{
    if (offloads(command)) {
        warn_of_fast_math(command);
        sb_words_append(arena, &command, additions);
    }
    SB_PUSH(arena, command, NULL);
    return sb_execute(command.items, NULL);
}

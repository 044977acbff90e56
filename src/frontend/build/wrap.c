#include "frontend/build/wrap.h"

#include "base/reference.h"
#include "base/save.h"
#include "base/system.h"
#include "base/tools.h"
#include "frontend/build/assembler.h"
#include "frontend/build/divert.h"
#include "frontend/build/fortran.h"
#include "frontend/build/libdevice.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The word after `option`, or NULL.
static const char *value_of(const char *const *arguments, const char *option)
{
    for (; *arguments; arguments++) {
        if (strcmp(*arguments, option) == 0)
            return arguments[1];
    }
    return NULL;
}

typedef struct compilation {
    sb_arena *arena;
    const char *const *command; // cicc's, as nvcc gave it
    const char *output, *folder;
    bool is_strict; // fast math is to be left out
} compilation;

// What an option of cicc's is without fast math: itself, another, or NULL for none.
static const char *without_fast_math(const char *option)
{
    static const char *const changes[][2] = {{"-ftz=1", "-ftz=0"},
                                             {"-prec_div=0", "-prec_div=1"},
                                             {"-prec_sqrt=0", "-prec_sqrt=1"},
                                             {"-fast-math"},
                                             {"--gen_div_approx_ftz"}};
    for (size_t i = 0; i < SB_COUNT(changes); i++)
        if (strcmp(option, changes[i][0]) == 0)
            return changes[i][1];
    return option;
}

static bool has_fast_math(const char *const *command)
{
    while (*command && without_fast_math(*command) == *command)
        command++;
    return *command;
}

static const char *scratch(const compilation *job, const char *name)
{
    return sb_arena_format(job->arena, "%s/%d.%s", job->folder, getpid(), name);
}

// The preprocessed program, with the flag set that samebits/twin.h tests for a reference build.
static const char *reference_source(const compilation *job, const char *path)
{
    static const char flag[] = "enum { SB_IS_TWIN = ";
    size_t size = 0;
    char *text = sb_read(job->arena, path, &size), *found = strstr(text, flag);
    if (!found)
        return path;
    found[strlen(flag)] = '1';
    sb_write(scratch(job, "twin.ii"), "w", text, size);
    return scratch(job, "twin.ii");
}

// Runs cicc again with the same options and the renamed libdevice, leaving the first run's files alone. `source`, if
// not NULL, is compiled in place of the user's, as a library with no line information.
static char *compile_again(const compilation *job, const char *source)
{
    static const char *const outputs[] = {
        "-o", "--gen_c_file_name", "--stub_file_name", "--gen_device_file_name", "-olto", NULL};
    // The names of static kernels include the module's id, so both runs must use the same one.
    const char *id_file = value_of(job->command, "--module_id_file_name");
    bool has_id = id_file && access(id_file, R_OK) == 0;
    sb_words command = {0};
    for (const char *const *word = job->command; *word; word++) {
        bool describes_source = strcmp(*word, "-generate-line-info") == 0 || strcmp(*word, "-g") == 0;
        const char *kept = job->is_strict ? without_fast_math(*word) : *word;
        if (!kept || (has_id && strcmp(*word, "--gen_module_id_file") == 0) || (source && describes_source))
            continue;
        SB_PUSH(job->arena, command,
                !sb_ends_with(*word, ".ii") ? kept
                : source                    ? source
                                            : reference_source(job, *word));
        for (const char *const *option = outputs; *option; option++) {
            if (strcmp(*word, *option) == 0 && word[1]) {
                SB_PUSH(job->arena, command, scratch(job, *option));
                word++;
                break;
            }
        }
    }
    sb_words_append(job->arena, &command,
                    (const char *[]){"-nvvmir-library", scratch(job, "bc"), source ? "--device-c" : NULL, NULL});
    SB_PUSH(job->arena, command, NULL);
    if (sb_execute(command.items, scratch(job, "log")))
        sb_raise(SB_UNSUPPORTED, "cicc failed: %.500s", sb_read(job->arena, scratch(job, "log"), NULL));
    return sb_read(job->arena, scratch(job, "-o"), NULL);
}

static char *compile_source(void *context, const char *source)
{
    const compilation *job = context;
    sb_write(scratch(job, "ii"), "w", source, strlen(source));
    return compile_again(job, scratch(job, "ii"));
}

static sb_reference compile_reference(compilation job, bool is_strict)
{
    job.is_strict = is_strict;
    const char *program = compile_again(&job, NULL);
    return (sb_reference){program, sb_libdevice_bodies(job.arena, program, compile_source, &job)};
}

static void prepare_libdevice(void *context)
{
    const compilation *job = context;
    sb_arena *arena = job->arena;
    size_t size = 0;
    char *library = sb_read(
        arena, sb_arena_format(arena, "%s/../libdevice/libdevice.10.bc", sb_folder_of(arena, job->command[0])), &size);
    sb_libdevice_rename(library, size);
    sb_write(scratch(job, "bc"), "w", library, size);
    sb_libdevice_probe(compile_source, context);
}

static void add_reference(void *context)
{
    const compilation *job = context;
    sb_reference strict = has_fast_math(job->command) ? compile_reference(*job, true) : (sb_reference){0};
    const char *line = sb_reference_pack(job->arena, compile_reference(*job, false), strict);
    sb_write(job->output, "a", line, strlen(line));
}

// The file in which cicc's wrapper tells fatbinary's where the PTX is. It is named for the fatbin and the working
// folder, since a fatbin's name alone is not unique in builds that keep their temporary files.
static const char *note_path(sb_arena *arena, const char *fatbin)
{
    struct stat here = {0};
    stat(".", &here);
    return sb_arena_format(arena, "%s/%ju-%s", getenv(SB_DIVERT_FOLDER), (uintmax_t)here.st_ino, sb_name_of(fatbin));
}

static int wrap_cicc(sb_arena *arena, const char *const *command)
{
    compilation job = {arena, command, value_of(command, "-o"), getenv(SB_DIVERT_FOLDER)};
    const char *architecture = value_of(command, "-arch"), *fatbin = value_of(command, "--include_file_name");
    int status = sb_execute(command, NULL);
    if (status || !job.output || !architecture || !fatbin || !sb_starts_with(architecture, "compute_"))
        return status;
    const char *ptx = sb_try_read(arena, job.output, INT32_MAX, NULL);
    if (!ptx || !strstr(ptx, "\n.target "))
        return status;

    const char *image =
        sb_arena_format(arena, "--image3=kind=ptx,sm=%s,file=%s", strchr(architecture, '_') + 1, job.output);
    sb_write(note_path(arena, fatbin), "w", image, strlen(image));
    sb_error error = {0};
    bool must_stop = sb_protect(prepare_libdevice, &job, &error);
    if (must_stop)
        fprintf(stderr,
                "samebits: error: no reference build can be made: %s. samebits knows CUDA 12 and 13.0. It can still "
                "check a program for faults if nvcc builds it without samebits.\n",
                error.message);
    else if (sb_protect(add_reference, &job, &error))
        fprintf(stderr, "samebits: warning: math calls in %s cannot be told from other arithmetic: %s\n",
                value_of(command, "--orig_src_file_name"), error.message);
    // A program must not be cached without its reference build just because of an interruption or a full disk.
    must_stop |= error.status == SB_INTERRUPTED || (error.status && sb_room_in(job.folder) < SB_ROOM_TO_COMPILE);
    sb_words leftovers = sb_matching(arena, job.folder, sb_arena_format(arena, "%d.*", getpid()));
    SB_EACH (path, leftovers)
        unlink(*path);
    return must_stop;
}

// Embeds PTX even where the build asked for machine code alone, and keeps each reference build from being dropped as a
// comment.
static int wrap_fatbinary(sb_arena *arena, sb_words command)
{
    const char *note = NULL;
    bool has_ptx = false;
    SB_EACH (word, command) {
        has_ptx |= sb_starts_with(*word, "--image3=kind=ptx,");
        if (sb_starts_with(*word, "--embedded-fatbin="))
            note = sb_try_read(arena, note_path(arena, strchr(*word, '=') + 1), PATH_MAX, NULL);
    }
    if (note && !has_ptx)
        SB_PUSH(arena, command, note);
    SB_EACH (word, command) {
        const char *file = sb_starts_with(*word, "--image3=kind=ptx,") ? strstr(*word, ",file=") : NULL;
        size_t size = 0;
        char *ptx = file ? sb_try_read(arena, file += strlen(",file="), INT32_MAX, &size) : NULL;
        if (ptx && sb_reference_uncomment(ptx, size))
            sb_write(file, "w", ptx, size);
    }
    SB_PUSH(arena, command, NULL);
    return sb_execute(command.items, NULL);
}

int sb_wrap_tool(sb_arena *arena, const char *tool, const char *const *arguments)
{
    if (!getenv(SB_DIVERT_FOLDER))
        sb_raise(SB_INVALID, "the variable " SB_DIVERT_TOOL " is set outside `samebits build`; unset it");
    sb_words command = {0};
    SB_PUSH(arena, command, tool);
    sb_words_append(arena, &command, arguments);
    if (sb_is_assembler(sb_name_of(tool)))
        return sb_wrap_assembler(arena, command);
    if (strstr(sb_name_of(tool), "gfortran"))
        return sb_wrap_gfortran(arena, command);
    if (strcmp(sb_name_of(tool), "fatbinary") == 0)
        return wrap_fatbinary(arena, command);
    SB_PUSH(arena, command, NULL);
    return wrap_cicc(arena, command.items);
}

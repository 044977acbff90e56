// A cached program is named for two hashes: of how it is built, and of every file that the preprocessor reads. nvcc
// lists those files afresh each time, so that even a new header which hides an old one is noticed.
#include "frontend/build/compile.h"

#include "base/hash.h"
#include "base/save.h"
#include "base/tools.h"
#include "frontend/build/environment.h"
#include "report/compiler_warnings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { OLDEST_TARGET = 75, DEFAULT_TARGET = 90, SECONDS_KEPT = 30 * 24 * 60 * 60 };

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return sb_hash(hash, text ? text : "", text ? strlen(text) + 1 : 1);
}

static uint64_t hash_version(uint64_t hash, const char *path)
{
    struct stat facts = {0};
    stat(path, &facts);
    return sb_hash(hash, &facts.st_ctim, sizeof facts.st_ctim);
}

static uint64_t hash_recipe(sb_arena *arena, const sb_compilation *compilation, sb_words command)
{
    static const char *const variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "LIBRARY_PATH"};
    uint64_t hash = hash_text(SB_EMPTY_HASH, compilation->flags.count ? sb_real_path(arena, ".") : NULL);
    SB_EACH (word, command)
        hash = hash_text(hash, *word);
    for (size_t i = 0; i < SB_COUNT(variables); i++)
        hash = hash_text(hash, getenv(variables[i]));
    return hash_version(hash_version(hash, command.items[0]), compilation->command);
}

// `rule` is make's, in which a backslash continues a line or keeps a space. Zero if a file cannot be read.
static uint64_t hash_dependencies(const char *rule)
{
    uint64_t hash = hash_text(SB_EMPTY_HASH, rule);
    char path[4096];
    for (const char *next = strchrnul(rule, ':'); *next;) {
        size_t length = 0;
        for (next++; *next && *next != ' ' && *next != '\n' && length + 1 < sizeof path; next++) {
            if (*next != '\\' || (next[1] != '\n' && next[1] != ' '))
                path[length++] = *next;
            else if (next[1] == ' ')
                path[length++] = *++next;
        }
        if (!length)
            continue;
        path[length] = 0;
        sb_arena contents = {0};
        size_t size = 0;
        const char *bytes = sb_try_read(&contents, path, INT32_MAX, &size);
        hash = bytes ? sb_hash(hash, bytes, size) : 0;
        sb_arena_free(&contents);
        if (!hash)
            break;
    }
    return hash;
}

// Further sources, objects, libraries and option files are inputs that the rule does not list.
static bool has_other_inputs(sb_words flags)
{
    SB_EACH (flag, flags) {
        struct stat facts;
        if ((stat(*flag, &facts) == 0 && S_ISREG(facts.st_mode)) || sb_starts_with(*flag, "-L") ||
            sb_starts_with(*flag, "--library-path") || strstr(*flag, "-optf") || strstr(*flag, "--options-file") ||
            strstr(*flag, "linker") || strchr(*flag, '@'))
            return true;
    }
    return false;
}

static bool chooses_target(sb_words flags)
{
    SB_EACH (flag, flags) {
        if (sb_starts_with(*flag, "-arch") || sb_starts_with(*flag, "--gpu-architecture") ||
            sb_starts_with(*flag, "-gencode") || sb_starts_with(*flag, "--generate-code"))
            return true;
    }
    return false;
}

// Refuses a word with any of the `special` characters, since nvcc passes its arguments to a shell between double
// quotes.
static const char *shell_safe(const char *word, const char *special)
{
    const char *found = strpbrk(word, special);
    if (found)
        sb_raise(SB_INVALID, "nvcc would let a shell interpret the %c in %s; do without that character", *found, word);
    return word;
}

static sb_words nvcc_command(sb_arena *arena, const sb_compilation *compilation, const char *nvcc)
{
    const char *source = sb_absolute_path(arena, compilation->source);
    int target = compilation->gpu < OLDEST_TARGET ? DEFAULT_TARGET : compilation->gpu;
    sb_words command = {0};
    SB_PUSH(arena, command, nvcc);
    if (!chooses_target(compilation->flags))
        SB_PUSH(arena, command, sb_arena_format(arena, "-arch=sm_%d", target));
    SB_PUSH(arena, command, shell_safe(source, "$`\""));
    // Link statically, since the loader would not find the shared library.
    SB_EACH (flag, compilation->flags)
        SB_PUSH(arena, command, strcmp(*flag, "-lsamebits") == 0 ? "-l:libsamebits.a" : shell_safe(*flag, "$`"));
    return command;
}

const char *sb_cache_folder(sb_arena *arena)
{
    const char *parent = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (!parent || *parent != '/')
        parent = home && *home == '/' ? sb_arena_format(arena, "%s/.cache", home) : NULL;
    if (!parent)
        return NULL;
    const char *folder = sb_arena_format(arena, "%s/samebits", parent);
    mkdir(parent, 0700);
    mkdir(folder, 0700);
    return access(folder, W_OK | X_OK) == 0 ? folder : NULL;
}

static void forget_old_builds(sb_arena *arena, const char *cache, const char *recipe, const char *newest)
{
    sb_words programs = sb_matching(arena, cache, "[0-9a-f]*-[0-9a-f]*");
    SB_EACH (path, programs) {
        struct stat facts;
        bool superseded = sb_starts_with(*path, recipe) && !sb_starts_with(*path, newest);
        if (stat(*path, &facts) == 0 && facts.st_mtime < time(NULL) - (superseded ? 60 : SECONDS_KEPT))
            unlink(*path);
    }
}

static const char *log_in(sb_arena *arena, const char *folder)
{
    return sb_arena_format(arena, "%s/nvcc" SB_COMPILER_LOG, folder);
}

// Runs `command` with more words. Gives NULL, or what nvcc said if it failed.
static const char *run_nvcc(sb_arena *arena, const char *folder, sb_words command, const char *const *more)
{
    sb_words whole = {0};
    SB_EACH (word, command)
        SB_PUSH(arena, whole, *word);
    sb_words_append(arena, &whole, more);
    SB_PUSH(arena, whole, NULL);
    const char *log = log_in(arena, folder);
    return sb_execute(whole.items, log) ? sb_read(arena, log, NULL) : NULL;
}

static const char *build(sb_arena *arena, const sb_compilation *compilation, sb_words command, const char *program)
{
    sb_wrap_builds(arena, compilation->command, compilation->libraries, compilation->folder, command.items[0]);
    setenv("TMPDIR", compilation->folder, 1);
    return run_nvcc(arena, compilation->folder, command, (const char *[]){"-o", program, NULL});
}

typedef struct entry {
    const char *path, *bytes;
    size_t size;
} entry;

static void write_program(FILE *out, void *context)
{
    const entry *kept = context;
    fchmod(fileno(out), S_IRWXU);
    fwrite(kept->bytes, 1, kept->size, out);
}

static void save_entry(void *context)
{
    sb_save_whole(((entry *)context)->path, write_program, context);
}

// A program that another run has just kept is left alone, since a process cannot find the lines of a replaced file.
static void keep(sb_arena *arena, const char *file, const char *path)
{
    entry kept = {path};
    kept.bytes = sb_read(arena, file, &kept.size);
    sb_error error;
    int folder = open(sb_folder_of(arena, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(folder, LOCK_EX);
    bool has_failed = access(path, X_OK) && sb_protect(save_entry, &kept, &error);
    close(folder);
    if (has_failed)
        sb_raise(error.status, "%s. Built programs are kept there; XDG_CACHE_HOME names another place", error.message);
}

// Links libsamebits into every program, after any copy that its own flags name; the archive adds only what is called.
// The folders are passed in the environment, where no shell sees them. Returns the archive's path.
static const char *add_library(sb_arena *arena, const sb_compilation *compilation, sb_words *command)
{
    const char *lib = sb_folder_of(arena, compilation->libraries);
    sb_append(arena, "CPATH", sb_arena_format(arena, "%s/include", sb_folder_of(arena, lib)));
    sb_append(arena, "LIBRARY_PATH", lib);
    SB_PUSH(arena, *command, "-l:libsamebits.a");
    return sb_arena_format(arena, "%s/libsamebits.a", lib);
}

static const char *compile(sb_arena *arena, const sb_compilation *compilation, const char **complaint)
{
    const char *folder = compilation->folder, *nvcc = sb_find_nvcc(arena, compilation->command, folder);
    if (!nvcc)
        sb_raise(SB_UNSUPPORTED,
                 "%s needs the nvcc of CUDA 12 or 13, and there is none on PATH or in this Python environment. "
                 "To get one: pip install " SB_NVCC_WHEELS,
                 compilation->source);
    sb_words command = nvcc_command(arena, compilation, nvcc);
    const char *archive = add_library(arena, compilation, &command);
    const char *cache = has_other_inputs(compilation->flags) ? NULL : sb_cache_folder(arena);
    const char *rule_file = sb_arena_format(arena, "%s/rule", folder), *rule = "";
    if (cache && !run_nvcc(arena, folder, command, (const char *[]){"-M", "-MT", "program", "-o", rule_file, NULL}))
        rule = sb_read(arena, rule_file, NULL);
    uint64_t inputs = *rule ? hash_dependencies(rule) : 0;
    const char *built = sb_arena_format(arena, "%s/program", folder);
    if (!inputs)
        return (*complaint = build(arena, compilation, command, built)) ? NULL : built;

    const char *recipe = sb_arena_format(arena, "%s/%016" PRIx64, cache,
                                         hash_version(hash_recipe(arena, compilation, command), archive));
    const char *cached = sb_arena_format(arena, "%s-%016" PRIx64, recipe, inputs);
    const char *cached_log = sb_arena_format(arena, "%s" SB_COMPILER_LOG, cached);
    if (access(cached, X_OK) == 0) {
        const char *warnings = sb_try_read(arena, cached_log, INT32_MAX, NULL) ?: "";
        sb_write(log_in(arena, folder), "w", warnings, strlen(warnings));
        return cached;
    }
    if ((*complaint = build(arena, compilation, command, built)))
        return NULL;
    forget_old_builds(arena, cache, recipe, cached);
    // A file was edited during the build, so the result may match neither hash.
    if (hash_dependencies(rule) != inputs)
        return built;
    if (strstr(sb_read(arena, log_in(arena, folder), NULL), ": warning"))
        keep(arena, log_in(arena, folder), cached_log);
    keep(arena, built, cached);
    return cached;
}

const char *sb_compile(sb_arena *arena, const sb_compilation *compilation, const char **complaint)
{
    sb_words saved = sb_save_environment(arena);
    const char *program = compile(arena, compilation, complaint);
    sb_restore_environment(saved);
    return program;
}

// Intercepts NVRTC. Its PTX gains line information and a reference build. A program that asks for machine code gets
// that PTX instead, which our driver can load.
#include "base/reference.h"
#include "base/text.h"
#include "base/words.h"
#include "frontend/binary/register_limit.h"
#include "frontend/build/libdevice.h"
#include "intercept/common/private.h"
#include "intercept/compilers/real.h"
#include "intercept/compilers/strings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// nvrtc.h is in a package of its own.
enum { SUCCESS, OUT_OF_MEMORY, INTERNAL = 11 };

#define REAL(...) SB_CALL_REAL("libnvrtc.so", INTERNAL, __VA_ARGS__)

// What we keep beside each of NVRTC's programs.
typedef struct program {
    void *real;
    sb_arena arena;
    SB_LIST(sb_string_source) sources; // the main one, then its headers
    const char *ptx;                   // NULL if NVRTC's own is used
    struct program *next;
} program;

// Held through each compilation too, since a reference build alters libdevice for the whole process.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static program *programs;

static program **link_to(const void *real)
{
    program **link = &programs;
    while (*link && (*link)->real != real)
        link = &(*link)->next;
    return link;
}

typedef struct creation {
    program *made;
    sb_string_source main;
    int header_count;
    const char *const *headers, *const *header_names;
} creation;

static void keep_sources(void *context)
{
    const creation *given = context;
    sb_arena *arena = &given->made->arena;
    for (int i = -1; i < given->header_count; i++) {
        sb_string_source source = i < 0 ? given->main : (sb_string_source){given->header_names[i], given->headers[i]};
        source.name = sb_arena_format(arena, "%s", source.name && *source.name ? source.name : "default_program");
        source.text = sb_arena_format(arena, "%s", source.text ? source.text : "");
        SB_PUSH(arena, given->made->sources, source);
    }
}

static int create(void **real, sb_string_source source, int count, const char *const *headers, const char *const *names)
{
    return REAL(nvrtcCreateProgram, (void **, const char *, const char *, int, const void *, const void *), real,
                source.text, source.name, count, headers, names);
}

int nvrtcCreateProgram(void **handle, const char *text, const char *name, int count, const char *const *headers,
                       const char *const *names)
{
    int result = create(handle, (sb_string_source){name, text}, count, headers, names);
    program *made = result ? NULL : calloc(1, sizeof *made);
    if (!made)
        return result ? result : OUT_OF_MEMORY;
    pthread_mutex_lock(&lock);
    *made = (program){*handle, .next = programs};
    programs = made;
    result = sb_protect(keep_sources, &(creation){made, {name, text}, count, headers, names}, NULL);
    pthread_mutex_unlock(&lock);
    return result ? OUT_OF_MEMORY : SUCCESS;
}

int nvrtcDestroyProgram(void **handle)
{
    pthread_mutex_lock(&lock);
    program **link = link_to(handle ? *handle : NULL), *gone = *link;
    if (gone) {
        *link = gone->next;
        sb_arena_free(&gone->arena);
        free(gone);
    }
    pthread_mutex_unlock(&lock);
    return REAL(nvrtcDestroyProgram, (void **), handle);
}

static int compile(void *real, int count, const char *const *options)
{
    return REAL(nvrtcCompileProgram, (void *, int, const char *const *), real, count, options);
}

static int real_size(void *real, size_t *size)
{
    return REAL(nvrtcGetPTXSize, (void *, size_t *), real, size);
}

static int real_ptx(void *real, char *ptx)
{
    return REAL(nvrtcGetPTX, (void *, char *), real, ptx);
}

// From CUDA 12.9 on, NVRTC keeps its results in a real driver's cache, which cannot tell a reference build from the
// program.
static bool has_cache(void)
{
    int major = 0, minor = 0;
    return !REAL(nvrtcVersion, (int *, int *), &major, &minor) && (major > 12 || (major == 12 && minor >= 9));
}

// NULL if it does not compile, and then `result` says why.
static char *ptx_of(sb_arena *arena, void *real, sb_words options, int *result)
{
    size_t size = 0;
    if (has_cache())
        SB_PUSH(arena, options, "--no-cache");
    if ((*result = compile(real, (int)options.count, options.items)) || real_size(real, &size) || size <= 1)
        return NULL;
    char *ptx = SB_NEW(arena, char, size);
    return real_ptx(real, ptx) ? NULL : ptx;
}

// Whether an option starts with one of these names, after its dashes.
static bool is_among(const char *option, const char *const *names)
{
    while (*names && !sb_starts_with(option + strspn(option, "-"), *names))
        names++;
    return *names;
}

static bool has_option(sb_words options, const char *const *names)
{
    SB_EACH (option, options)
        if (is_among(*option, names))
            return true;
    return false;
}

// A reference build has calls that nothing defines yet, so it cannot go on to machine code.
static sb_words for_reference(sb_arena *arena, sb_words options)
{
    sb_words changed = {0};
    SB_EACH (option, options) {
        const char *card = strstr(*option, "sm_");
        if (card && (card == *option || is_among(*option, (const char *[]){"arch", "gpu-architecture", NULL})))
            SB_PUSH(arena, changed, sb_arena_format(arena, "%.*scompute_%s", (int)(card - *option), *option, card + 3));
        else
            SB_PUSH(arena, changed, *option);
    }
    SB_PUSH(arena, changed, "-DSB_TWIN=1");
    return changed;
}

typedef struct compilation {
    program *compiled;
    int count;
    const char *const *options;
    int result;
    sb_words reference_options;
    const char *reference; // the lines that carry the reference builds
} compilation;

// Takes only the target and the arithmetic from the program's options.
static char *compile_source(void *context, const char *source)
{
    static const char *const arithmetic[] = {"arch",  "gpu-architecture", "compute_", "ftz", "fmad",
                                             "prec-", "use_fast_math",    NULL};
    const compilation *job = context;
    sb_arena *arena = &job->compiled->arena;
    sb_words kept = {0};
    SB_EACH (option, job->reference_options)
        if (is_among(*option, arithmetic))
            SB_PUSH(arena, kept, *option);
    SB_PUSH(arena, kept, "-rdc=true");
    void *real = NULL;
    int result = create(&real, (sb_string_source){"math", source}, 0, NULL, NULL);
    char *ptx = result ? NULL : ptx_of(arena, real, kept, &result);
    (void)REAL(nvrtcDestroyProgram, (void **), &real);
    if (!ptx)
        sb_raise(SB_UNSUPPORTED, "NVRTC did not compile the math functions (status %d)", result);
    return ptx;
}

static const char *with_names(program *compiled, const char *ptx)
{
    SB_EACH (source, compiled->sources)
        ptx = sb_name_string(&compiled->arena, ptx, *source);
    return ptx;
}

static sb_reference compile_reference(compilation job, sb_words options)
{
    sb_arena *arena = &job.compiled->arena;
    job.reference_options = options;
    const char *ptx = ptx_of(arena, job.compiled->real, options, &job.result);
    if (!ptx)
        sb_raise(SB_UNSUPPORTED, "NVRTC did not compile it (status %d)", job.result);
    return (sb_reference){with_names(job.compiled, ptx), sb_libdevice_bodies(arena, ptx, compile_source, &job)};
}

static sb_words without_fast_math(sb_arena *arena, sb_words options)
{
    static const char *const fast[] = {"use_fast_math", "ftz=true", "prec-div=false", "prec-sqrt=false", NULL};
    sb_words kept = {0};
    SB_EACH (option, options)
        if (!is_among(*option, fast))
            SB_PUSH(arena, kept, *option);
    return kept;
}

// Leaves libdevice renamed.
static void compile_references(void *context)
{
    static bool has_probed;
    compilation *job = context;
    sb_arena *arena = &job->compiled->arena;
    sb_libdevice_rename_loaded(sb_real_function("libnvrtc.so", "nvrtcVersion"));
    if (!has_probed)
        sb_libdevice_probe(compile_source, job);
    has_probed = true;

    sb_words options = job->reference_options, strict_options = without_fast_math(arena, options);
    // CuPy flushes subnormals in every kernel, but those of its own operations have no constants of the user's to fold.
    bool needs_strict =
        strict_options.count < options.count && !sb_starts_with(job->compiled->sources.items[0].name, "cupy_");
    sb_reference reference = compile_reference(*job, options);
    job->reference =
        sb_reference_pack(arena, reference, needs_strict ? compile_reference(*job, strict_options) : (sb_reference){0});
}

static void keep_warnings(program *compiled)
{
    size_t size = 0;
    if (REAL(nvrtcGetProgramLogSize, (void *, size_t *), compiled->real, &size) || size <= 1)
        return;
    char *log = SB_NEW(&compiled->arena, char, size);
    if (!REAL(nvrtcGetProgramLog, (void *, char *), compiled->real, log))
        SB_EACH (source, compiled->sources)
            sb_keep_warnings(&compiled->arena, log, *source);
}

// The user's own compilation comes last, so that NVRTC's log and lowered names are those of that one.
static void compile_with_reference(void *context)
{
    compilation *job = context;
    program *compiled = job->compiled;
    sb_arena *arena = &compiled->arena;
    sb_words options = {0};
    for (int i = 0; i < job->count; i++)
        SB_PUSH(arena, options, job->options[i] ? job->options[i] : "");
    bool gives_ptx = !has_option(options, (const char *[]){"dlto", "dlink-time-opt", "optix-ir", NULL});
    if (!has_option(options, (const char *[]){"G", "device-debug", "lineinfo", "generate-line", NULL}))
        SB_PUSH(arena, options, "-lineinfo");

    sb_error error = {0};
    if (gives_ptx && samebits_wants_references()) {
        job->reference_options = for_reference(arena, options);
        sb_protect(compile_references, job, &error);
        sb_libdevice_restore_loaded();
    }
    const char *ptx = ptx_of(arena, compiled->real, options, &job->result);
    if (ptx && error.status)
        samebits_note_unchecked(sb_arena_format(
            arena, "The arithmetic of kernels that NVRTC compiled, since no reference build could be made: %s.",
            error.message));
    if (ptx && gives_ptx) {
        SB_EACH (option, options)
            ptx = sb_limit_registers(arena, ptx, sb_register_limit_in(*option));
        keep_warnings(compiled);
        sb_describe_kernels(arena, ptx, compiled->sources.items[0].text);
        compiled->ptx = sb_arena_format(arena, "%s%s", with_names(compiled, ptx), job->reference ?: "");
    }
}

int nvrtcCompileProgram(void *handle, int count, const char *const *options)
{
    pthread_mutex_lock(&lock);
    compilation job = {*link_to(handle), count, options};
    sb_error error;
    if (!job.compiled || count < 0 || (count && !options)) {
        job.result = compile(handle, count, options);
    } else {
        job.compiled->ptx = NULL;
        if (sb_protect(compile_with_reference, &job, &error)) {
            samebits_refuse(NULL, 0, error.message);
            job.result = INTERNAL;
        }
    }
    pthread_mutex_unlock(&lock);
    return job.result;
}

static const char *our_ptx(const void *handle)
{
    pthread_mutex_lock(&lock);
    const program *found = *link_to(handle);
    pthread_mutex_unlock(&lock);
    return found ? found->ptx : NULL;
}

int nvrtcGetPTXSize(void *handle, size_t *size)
{
    const char *ptx = our_ptx(handle);
    if (!ptx || !size)
        return real_size(handle, size);
    *size = strlen(ptx) + 1;
    return SUCCESS;
}

int nvrtcGetPTX(void *handle, char *code)
{
    const char *ptx = our_ptx(handle);
    if (!ptx || !code)
        return real_ptx(handle, code);
    memcpy(code, ptx, strlen(ptx) + 1);
    return SUCCESS;
}

int nvrtcGetCUBINSize(void *handle, size_t *size) __attribute__((alias("nvrtcGetPTXSize")));
int nvrtcGetCUBIN(void *handle, char *code) __attribute__((alias("nvrtcGetPTX")));

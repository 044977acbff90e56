#include "arrays/file.h"

#include "arrays/npy.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXAMINED = 4096 };

static _Noreturn void cannot_read(const sb_file *file)
{
    sb_raise(SB_INVALID, "cannot read %s: %s", file->name, strerror(errno));
}

void sb_close_file(sb_file *file)
{
    if (file->bytes)
        munmap((void *)file->bytes, file->size + 1);
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->options && file->next_copy >= 0)
        close(file->next_copy);
    file->bytes = NULL;
    file->descriptor = file->next_copy = -1;
}

// The file goes over zeroed memory that is a byte longer.
static void map(sb_file *file)
{
    struct stat facts;
    if (fstat(file->descriptor, &facts))
        cannot_read(file);
    file->size = (uint64_t)facts.st_size;
    void *bytes = mmap(NULL, file->size + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        cannot_read(file);
    file->bytes = bytes;
    if (file->size && mmap(bytes, file->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file->descriptor, 0) == MAP_FAILED)
        cannot_read(file);
}

static void take_copy(sb_file *file)
{
    int copy = file->next_copy;
    file->next_copy = -1;
    sb_close_file(file);
    file->descriptor = copy;
    map(file);
}

// Puts a temporary file with the stream's bytes in the file's place.
static void replace(sb_arena *arena, sb_file *file, sb_stream stream)
{
    sb_spool(arena, stream, file->name, &file->next_copy);
    take_copy(file);
}

static size_t pull_pipe(void *state, void *bytes, size_t size)
{
    const sb_file *file = state;
    ssize_t count = read(file->descriptor, bytes, size);
    if (count < 0)
        cannot_read(file);
    return (size_t)count;
}

typedef struct wide_text {
    const char *name, *encoding;
    char *next;
    size_t left;
} wide_text;

static size_t pull_utf8(void *state, void *bytes, size_t size)
{
    wide_text *text = state;
    size_t room = size;
    iconv_t converter = iconv_open("UTF-8", text->encoding);
    if (converter == (iconv_t)-1)
        sb_raise(SB_UNSUPPORTED, "%s is UTF-16 text, which this system cannot convert; save it as UTF-8", text->name);
    bool fails = iconv(converter, &text->next, &text->left, (char **)&bytes, &room) == (size_t)-1 && errno != E2BIG;
    iconv_close(converter);
    if (fails)
        sb_raise(SB_MALFORMED, "%s is UTF-16 text that is damaged or cut short; save it again as UTF-8", text->name);
    return size - room;
}

// Looks at every `step`th byte. Numbers in binary can all be printable, so with --dtype it takes more to convince.
static bool looks_like_text(const sb_file *file, size_t first, size_t step)
{
    size_t count = 0, wide = 0, digits = 0, breaks = 0;
    for (size_t i = first; i < file->size && i < EXAMINED; i += step, count++) {
        uint8_t byte = (uint8_t)file->bytes[i];
        if (byte < ' ' && (!byte || !strchr("\t\n\r\f\v\b\a\033\x1A", byte)))
            return false;
        wide += byte >= 0x7F;
        digits += byte >= '0' && byte <= '9';
        breaks += byte <= ' ' || byte == ',' || byte == ';';
    }
    if (file->options->type.kind && strspn(file->bytes, "0123456789+-.eEdD*\r\n") < file->size)
        return digits && breaks && breaks * 80 > count && wide * 8 <= count + 24;
    return breaks * 200 >= count || !wide;
}

static const char *wide_encoding(const sb_file *file)
{
    size_t zeros[2] = {0}, count = file->size < EXAMINED ? file->size : EXAMINED;
    for (size_t i = 0; i < count; i++)
        zeros[i % 2] += !file->bytes[i];
    for (size_t high = 0; high < 2; high++) {
        bool has_mark = count > 2 && memcmp(file->bytes, high ? "\xFF\xFE" : "\xFE\xFF", 2) == 0;
        // Small 16-bit integers look much the same.
        if (has_mark
                ? zeros[high] * 4 > count
                : !file->options->type.kind && count > 2 && zeros[high] == count / 2 && looks_like_text(file, !high, 2))
            return has_mark && file->options->type.kind && zeros[!high] ? NULL : high ? "UTF-16LE" : "UTF-16BE";
    }
    return NULL;
}

static bool starts_with(const sb_file *file, const char *magic)
{
    return file->size >= strlen(magic) && memcmp(file->bytes, magic, strlen(magic)) == 0;
}

static sb_file_format binary_format(sb_file *file)
{
    sb_framing framing = file->framing = sb_framing_of(file->bytes, file->size);
    bool is_named = file->options->format == SB_FORMAT_FORTRAN;
    if (is_named && !framing.marker_size)
        sb_raise(SB_MALFORMED,
                 "%s does not consist of whole Fortran records: it is cut short (truncated), or was "
                 "written with access='stream' and needs --format raw",
                 file->name);
    if (framing.is_cut_short || (framing.is_damaged && (is_named || framing.whole_records > 1)))
        sb_raise(SB_MALFORMED, "%s is %s in its Fortran record %" PRIu64 ". If it has no records, add --format raw",
                 file->name, framing.is_cut_short ? "cut short (truncated)" : "damaged", framing.whole_records + 1);
    return framing.marker_size && !framing.is_damaged ? SB_FORMAT_FORTRAN : SB_FORMAT_RAW;
}

static sb_file_format format_of(sb_arena *arena, sb_file *file)
{
    sb_file_format named = file->options->format;
    if (named == SB_FORMAT_NPY || sb_is_npy(file->bytes, file->size))
        return SB_FORMAT_NPY;
    file->signature = named ? NULL : sb_detect_signature(file->options->path, file->bytes, file->size);
    if (file->signature && !file->signature->reader && looks_like_text(file, 0, 1) &&
        !memchr(file->bytes, 0, file->size))
        file->signature = NULL; // some signatures are words
    if (file->signature && !file->signature->reader)
        sb_raise(SB_UNSUPPORTED, "%s is %s, which diff does not read. %s", file->name, file->signature->what,
                 file->signature->advice);
    if (file->signature) {
        file->next_copy = sb_nameless_file(arena, file->name);
        sb_convert(arena, file->name, file->signature, file->descriptor, file->next_copy);
        take_copy(file);
    }
    if (starts_with(file, "PK\3\4") || starts_with(file, "PK\5\6"))
        return SB_FORMAT_NPZ;
    if (named == SB_FORMAT_RAW)
        return named;
    if (named == SB_FORMAT_FORTRAN)
        return binary_format(file);
    const char *encoding = wide_encoding(file);
    if (encoding)
        replace(arena, file,
                (sb_stream){pull_utf8, &(wide_text){file->name, encoding, (char *)file->bytes, file->size}});
    return named || encoding || looks_like_text(file, 0, 1) ? SB_FORMAT_TEXT : binary_format(file);
}

void sb_open_file(sb_arena *arena, const sb_file_options *options, sb_file *file)
{
    bool is_input = strcmp(options->path, "-") == 0;
    *file = (sb_file){options, options->label,
                      .descriptor = is_input ? dup(STDIN_FILENO) : open(options->path, O_RDONLY | O_CLOEXEC),
                      .next_copy = -1};
    struct stat facts;
    if (file->descriptor < 0 || fstat(file->descriptor, &facts))
        cannot_read(file);
    if (!is_input && S_ISCHR(facts.st_mode))
        sb_raise(SB_INVALID, "%s is a device, not a saved result", file->name);
    if (is_input || !S_ISREG(facts.st_mode))
        replace(arena, file, (sb_stream){pull_pipe, file});
    else
        map(file);
    // Raw numbers can begin with any bytes.
    if (starts_with(file, "\x1F\x8B\x08") && (options->format != SB_FORMAT_RAW || sb_ends_with(options->path, ".gz"))) {
        const char *damaged = sb_arena_format(arena,
                                              "%s is compressed with gzip, and is cut short (truncated) or damaged. "
                                              "See that the program which wrote it finished",
                                              file->name);
        replace(arena, file, sb_stream_from(arena, file->descriptor, 0, file->size, SB_GZIP, damaged));
    }
    if (!file->size)
        sb_raise(SB_MALFORMED, "%s is empty. See that the program which wrote it finished", file->name);
    file->format = format_of(arena, file);
    if ((file->format == SB_FORMAT_RAW || file->format == SB_FORMAT_FORTRAN) && !options->type.kind)
        sb_raise(SB_INVALID, "%s is %s name the type that the program wrote, as in --dtype float32 or --dtype float64",
                 file->name,
                 file->format == SB_FORMAT_RAW ? "in no format that diff knows. If it is nothing but numbers,"
                                               : "Fortran unformatted, so");
}

#include "comparison/download.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENDING "downloads"

void sb_widen_range(sb_value_range *range, const double *values, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        *range = (sb_value_range){fmin(range->least, values[i]), fmax(range->most, values[i])};
}

sb_dtype sb_type_to_read(const sb_download *download, sb_value_range range)
{
    sb_dtype type = download->type;
    if (type.kind != 'i' && type.kind != 'u')
        return type;
    if (range.least >= 0 && range.most >= ldexp(1, CHAR_BIT * (int)type.size - 1))
        type.kind = 'u';
    else if (range.least < 0 || type.size >= sizeof(int))
        type.kind = 'i';
    return type;
}

double sb_download_value(const sb_download *download, sb_dtype type, uint32_t version, uint64_t position)
{
    const char *element = (const char *)sb_version_of(download, version) + position * type.size;
    double value = 0;
    bool is_exact = true;
    return *sb_as_doubles(type, element, 1, &value, &is_exact);
}

uint64_t sb_download_position(const sb_download *download, uint64_t index)
{
    uint64_t position = download->dimensions ? 0 : index;
    for (uint32_t axis = download->dimensions; axis-- > 0; index /= download->shape[axis])
        position += index % download->shape[axis] * download->strides[axis];
    return position;
}

const char *sb_download_element(sb_arena *arena, const sb_download *download, uint64_t position)
{
    sb_words subscripts = {0};
    for (uint32_t axis = 0; axis < download->dimensions; axis++) {
        int64_t index = (int64_t)(position / download->strides[axis] % download->shape[axis]);
        SB_PUSH(arena, subscripts, sb_arena_format(arena, "%" PRId64, download->lower[axis] + index));
    }
    if (!subscripts.count)
        SB_PUSH(arena, subscripts, sb_arena_format(arena, "%" PRId64, download->first + (int64_t)position));
    const char *joined = sb_words_join(arena, subscripts, ", ");
    if (strchr(download->name, ' '))
        return sb_arena_format(arena, "element %s of %s", joined, download->name);
    return sb_arena_format(arena, download->is_fortran ? "%s(%s)" : "%s[%s]", download->name, joined);
}

static uint64_t size_of(const sb_download *download)
{
    return sizeof *download + download->version_count * sb_version_size(download) +
           download->has_rounding * download->count * sizeof(sb_rounding);
}

static void name_file(char path[static PATH_MAX], const sb_download_writer *writer, uint64_t generation)
{
    snprintf(path, PATH_MAX, "%s/%d-%09" PRIu64 "." ENDING, writer->folder, getpid(), generation);
}

bool sb_download_write(sb_download_writer *writer, const sb_download *download, const void *const *versions,
                       const sb_rounding *rounding)
{
    static const char padding[8];
    char path[PATH_MAX];
    if (writer->written >= writer->budget) {
        name_file(path, writer, writer->generation++ - 1);
        unlink(path);
        writer->written = 0;
    }
    name_file(path, writer, writer->generation);
    FILE *out = fopen(path, "ae");
    if (!out)
        return false;
    size_t size = download->count * download->type.size;
    fwrite(download, sizeof *download, 1, out);
    for (uint32_t i = 0; i < download->version_count; i++) {
        fwrite(versions[i], 1, size, out);
        fwrite(padding, 1, sb_version_size(download) - size, out);
    }
    if (download->has_rounding)
        fwrite(rounding, sizeof *rounding, download->count, out);
    bool failed = ferror(out);
    failed |= fclose(out) != 0;
    int reason = errno;
    // The room is better left to the report.
    if (failed && truncate(path, (off_t)writer->written))
        unlink(path);
    writer->written += failed ? 0 : size_of(download);
    errno = reason;
    return !failed;
}

// Empty if the file is.
static sb_slice map(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat facts = {0};
    const char *bytes = file < 0 || fstat(file, &facts) ? MAP_FAILED
                        : facts.st_size ? mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                                        : NULL;
    int reason = errno;
    if (file >= 0)
        close(file);
    if (bytes == MAP_FAILED)
        sb_raise(SB_INVALID, "cannot read %s: %s", path, strerror(reason));
    return (sb_slice){bytes, (size_t)facts.st_size};
}

void sb_downloads_open(sb_arena *arena, const char *folder, sb_downloads *downloads)
{
    sb_words paths = sb_matching(arena, folder, "*." ENDING);
    SB_EACH (path, paths) {
        sb_slice file = map(*path);
        SB_PUSH(arena, downloads->mappings, file);
        // A process that was killed may have left half of its last download.
        for (size_t at = 0; file.length - at >= sizeof(sb_download);) {
            const sb_download *download = (const sb_download *)(file.bytes + at);
            if (size_of(download) > file.length - at)
                break;
            SB_PUSH(arena, downloads->list, download);
            at += size_of(download);
        }
    }
}

void sb_downloads_close(sb_downloads *downloads)
{
    SB_EACH (file, downloads->mappings)
        if (file->bytes)
            munmap((void *)file->bytes, file->length);
    *downloads = (sb_downloads){0};
}

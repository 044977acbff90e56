#include "arrays/stored.h"

#include "arrays/npy.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { CHUNK = 1 << 18 };

sb_stored sb_stored_as_npy(sb_arena *arena, const sb_file *file, const char *name, const char *header, uint64_t size)
{
    sb_stored array = {name, .has_shape = true, .descriptor = file->descriptor};
    array.layout = sb_read_npy_header(arena, name, header, size, &array.start);
    uint64_t extra = size - array.start - array.layout.count * array.layout.type.size;
    if (extra)
        sb_raise(SB_MALFORMED,
                 "%s has %" PRIu64 " bytes after its array, as when several are saved into one file. "
                 "Save them with numpy.savez",
                 name, extra);
    if (array.layout.type.kind == 'V' && file->options->type.kind != 'V' && !file->signature)
        sb_raise(SB_UNSUPPORTED, "%s holds pairs of bytes with no type. If they are bfloat16, add --dtype bfloat16",
                 name);
    return array;
}

sb_stored sb_stored_in(sb_arena *arena, const sb_file *file)
{
    const sb_file_options *options = file->options;
    if (file->format == SB_FORMAT_NPY)
        return sb_stored_as_npy(arena, file, file->name, file->bytes, file->size);
    sb_stored array = {file->name, {options->type, .count = 1}, .descriptor = file->descriptor, .start = options->skip};
    uint64_t size = file->size - options->skip, width = options->type.size;
    array.layout.is_column_major = options->order ? options->order == 'F' : file->format == SB_FORMAT_FORTRAN;
    if (file->format == SB_FORMAT_FORTRAN) {
        array.records =
            sb_open_records(arena, file->name, file->bytes, file->size, file->framing, options->skip, options->type);
        array.layout.type.is_big_endian |= file->framing.is_big_endian;
        array.start = array.records.start;
        array.stream = array.start ? (sb_stream){0} : array.records.stream;
        array.descriptor = array.start ? file->descriptor : -1;
        size = array.records.size;
    } else if (options->skip >= file->size) {
        sb_raise(SB_INVALID, "--skip leaves none of the %" PRIu64 " bytes of %s", file->size, file->name);
    } else if (size % width) {
        sb_raise(SB_MALFORMED,
                 "%s has %" PRIu64 " bytes, which is no whole number of %s values: it is cut short "
                 "(truncated), or needs another --dtype, or has a header for --skip to leave out",
                 file->name, size, sb_dtype_name(options->type));
    }
    sb_add_axis(&array.layout, size / width);
    return array;
}

void sb_allow_seeking(sb_arena *arena, sb_stored *array)
{
    if (array->descriptor < 0) {
        array->owns_descriptor = true;
        array->start = 0;
        sb_spool(arena, array->stream, array->name, &array->descriptor);
    } else if (array->stream.pull) { // it verifies a checksum
        for (char *chunk = sb_arena_alloc(arena, CHUNK, 1); array->stream.pull(array->stream.state, chunk, CHUNK);)
            continue;
    }
    array->stream.pull = NULL;
}

void sb_release_stored(sb_stored *array)
{
    if (array->owns_descriptor && array->descriptor >= 0)
        close(array->descriptor);
    array->owns_descriptor = false;
}

void sb_read_elements(const sb_stored *array, uint64_t position, size_t count, void *elements)
{
    sb_dtype type = array->layout.type;
    size_t size = count * type.size;
    ssize_t found = array->stream.pull
                        ? (ssize_t)array->stream.pull(array->stream.state, elements, size)
                        : pread(array->descriptor, elements, size, (off_t)(array->start + position * type.size));
    if (found != (ssize_t)size)
        sb_raise(SB_MALFORMED, "cannot read %s: %s", array->name,
                 found < 0 ? strerror(errno) : "it is cut short (truncated), or is still being written");
    sb_to_native_order(type, elements, count);
}

void *sb_read_whole(sb_arena *arena, const sb_stored *array, bool is_column_major)
{
    const sb_layout *layout = &array->layout;
    size_t size = layout->type.size, most = MAX(CHUNK / size, 1);
    char *all = sb_arena_alloc(arena, layout->count, size), *chunk = sb_arena_alloc(arena, most, size);
    sb_layout rows = layout->is_column_major ? sb_transposed(layout) : *layout;
    for (uint64_t done = 0; done < layout->count; done += most) {
        size_t count = MIN(most, layout->count - done);
        sb_read_elements(array, done, count, is_column_major == layout->is_column_major ? all + done * size : chunk);
        for (size_t i = 0; is_column_major != layout->is_column_major && i < count; i++)
            memcpy(all + sb_column_major_position(&rows, done + i) * size, chunk + i * size, size);
    }
    return all;
}

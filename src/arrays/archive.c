#include "arrays/archive.h"

#include "arrays/npy.h"
#include "base/text.h"

#include <jansson.h>
#include <libdeflate.h>
#include <sys/param.h>
#include <zip.h>

enum { MOST_MEMBERS = 100000 };

static const char *damage_in(sb_arena *arena, const char *name)
{
    return sb_arena_format(
        arena,
        "cannot use %s: the archive is cut short (truncated) or damaged. See that the program which wrote it finished",
        name);
}

typedef struct directory {
    sb_arena *arena;
    const sb_file *file;
    zip_source_t *source;
    zip_t *zip;
    sb_archive archive;
} directory;

// See write_archive in python/samebits/formats/members.py.
static void read_comment(sb_arena *arena, sb_member *m, const char *text)
{
    json_t *comment = json_loads(text, 0, NULL);
    const char *role = "", *note = "", *error = "";
    json_unpack(comment, "{ss ss ss}", "role", &role, "note", &note, "error", &error);
    m->role = strcmp(role, "auxiliary") == 0     ? SB_ROLE_AUXILIARY
              : strcmp(role, "description") == 0 ? SB_ROLE_DESCRIPTION
                                                 : SB_ROLE_ARRAY;
    m->note = *note ? sb_arena_text(arena, note, strlen(note)) : NULL;
    m->error = *error ? sb_arena_text(arena, error, strlen(error)) : NULL;
    json_decref(comment);
}

// Where a member's data begins, or 0 if its header is damaged. libzip has no call for that, so this sees where its
// first byte is read from.
static uint64_t data_offset(const directory *d, uint64_t index)
{
    zip_file_t *data = zip_fopen_index(d->zip, index, ZIP_FL_COMPRESSED);
    if (!data)
        return 0;
    int64_t end = zip_fread(data, &(char){0}, 1) == 1 ? zip_source_tell(d->source) : 0;
    zip_fclose(data);
    return end > 0 ? (uint64_t)end - 1 : 0;
}

static void read_entry(directory *d, uint64_t index)
{
    const sb_file *file = d->file;
    zip_stat_t entry;
    if (zip_stat_index(d->zip, index, ZIP_FL_ENC_RAW, &entry))
        sb_raise(SB_MALFORMED, "%s", damage_in(d->arena, file->name));
    if (sb_ends_with(entry.name, "/") || sb_starts_with(entry.name, "__MACOSX/"))
        return;
    if (!sb_ends_with(entry.name, ".npy"))
        sb_raise(SB_UNSUPPORTED,
                 "%s is a zip archive but not an .npz, since it holds %.200s. Save arrays with "
                 "numpy.savez, and a spreadsheet as CSV",
                 file->name, entry.name);
    if (entry.encryption_method || (entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE))
        sb_raise(SB_UNSUPPORTED, "%s is encrypted, or compressed in a way that NumPy does not use; unpack it",
                 file->name);
    const char *name = sb_arena_text(d->arena, entry.name, strlen(entry.name) - strlen(".npy"));
    if (sb_find_member(&d->archive, name))
        sb_raise(SB_MALFORMED, "%s holds two arrays named %.200s; save it again", file->name, name);
    sb_member *m = SB_NEW(d->arena, sb_member, 1);
    *m = (sb_member){*name || !file->signature ? name : NULL,
                     .offset = data_offset(d, index),
                     entry.comp_size,
                     entry.size,
                     entry.crc,
                     entry.comp_method == ZIP_CM_DEFLATE ? SB_DEFLATE : SB_UNCOMPRESSED};
    if (file->signature)
        read_comment(d->arena, m, zip_file_get_comment(d->zip, index, NULL, ZIP_FL_ENC_RAW));
    sb_add_member(d->arena, &d->archive, m);
}

static void read_directory(void *context)
{
    directory *d = context;
    if (!d->zip)
        sb_raise(SB_MALFORMED, "%s", damage_in(d->arena, d->file->name));
    uint64_t count = (uint64_t)zip_get_num_entries(d->zip, 0);
    if (count > MOST_MEMBERS)
        sb_raise(SB_UNSUPPORTED, "%s holds more than %d arrays; save them as one", d->file->name, MOST_MEMBERS);
    for (uint64_t index = 0; index < count; index++)
        read_entry(d, index);
}

// An open archive owns its source.
static void close_directory(void *context)
{
    directory *d = context;
    if (d->zip)
        zip_discard(d->zip);
    else
        zip_source_free(d->source);
}

sb_archive sb_open_archive(sb_arena *arena, const sb_file *file)
{
    directory d = {arena, file, sb_need(zip_source_buffer_create(file->bytes, file->size, 0, NULL))};
    d.zip = zip_open_from_source(d.source, ZIP_RDONLY, NULL);
    sb_finally(read_directory, close_directory, &d);
    return d.archive;
}

void sb_add_member(sb_arena *arena, sb_archive *archive, sb_member *member)
{
    SB_PUSH(arena, archive->members, member);
    if (member->name)
        sb_map_set(arena, &archive->by_name, member->name, strlen(member->name) + 1, member);
}

const sb_member *sb_find_member(const sb_archive *archive, const char *name)
{
    return name ? sb_map_get(&archive->by_name, name, strlen(name) + 1) : NULL;
}

typedef struct checked_stream {
    sb_stream data;
    uint64_t left;
    uint32_t checksum, expected;
    const char *damaged;
} checked_stream;

// zip_fread would do this too, but with zlib's checksum, which takes four times as long as libdeflate's.
static size_t pull_checked(void *state, void *bytes, size_t size)
{
    checked_stream *in = state;
    size = MIN(size, in->left);
    size_t count = in->data.pull(in->data.state, bytes, size);
    in->checksum = libdeflate_crc32(in->checksum, bytes, count);
    in->left -= count;
    if (count != size || (!in->left && in->checksum != in->expected))
        sb_raise(SB_MALFORMED, "%s", in->damaged);
    return size;
}

// Reads the member's first `size` bytes, and gives the stream of the rest.
static sb_stream begin_reading(sb_arena *arena, const sb_file *file, const sb_member *m, const char *damaged,
                               char *bytes, size_t size)
{
    checked_stream *in = SB_NEW(arena, checked_stream, 1);
    *in = (checked_stream){sb_stream_from(arena, file->descriptor, m->offset, m->packed_size, m->compression, damaged),
                           m->size, 0, m->checksum, damaged};
    pull_checked(in, bytes, size);
    return (sb_stream){pull_checked, in};
}

sb_stored sb_open_member(sb_arena *arena, const sb_file *file, const sb_member *member)
{
    const char *name = member->name ? sb_arena_format(arena, "%.200s in %s", member->name, file->name) : file->name;
    const char *damaged = damage_in(arena, name);
    if (member->error)
        sb_raise(SB_UNSUPPORTED, "cannot use %s: %s", name, member->error);
    if (member->size &&
        (!member->offset || (member->compression ? member->packed_size : member->size) > file->size - member->offset))
        sb_raise(SB_MALFORMED, "%s", damaged);
    // The header's length is known only once it is read, so the member is then begun again.
    char *header = sb_arena_alloc(arena, SB_LONGEST_NPY_HEADER, 1);
    begin_reading(arena, file, member, damaged, header, SB_LONGEST_NPY_HEADER);
    sb_stored array = sb_stored_as_npy(arena, file, name, header, member->size);
    array.stream = begin_reading(arena, file, member, damaged, header, array.start);
    array.descriptor = member->compression ? -1 : file->descriptor;
    array.start += member->offset;
    return array;
}

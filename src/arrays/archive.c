#include "arrays/archive.h"

#include "arrays/npy.h"
#include "base/text.h"

#include <jansson.h>
#include <libdeflate.h>
#include <unistd.h>
#include <zlib.h>

enum { MOST_MEMBERS = 100000, INPUT_SIZE = 1 << 17 };

static _Noreturn void reject(const char *name)
{
    sb_raise(SB_MALFORMED,
             "cannot use %s: the archive is cut short (truncated) or damaged. See that the program which "
             "wrote it finished",
             name);
}

// Offsets and sizes below are those of PKWARE's APPNOTE, section 4.3.
static const char *bytes_at(const sb_file *file, uint64_t offset, uint64_t size, const char *signature)
{
    if (offset > file->size || size > file->size - offset ||
        memcmp(file->bytes + offset, signature, strlen(signature)) != 0)
        reject(file->name);
    return file->bytes + offset;
}

static uint64_t number(const char *bytes, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

// Gives the number of entries, and sets where the first is.
static uint64_t find_directory(const sb_file *file, uint64_t *offset)
{
    enum { END = 22, LOCATOR = 20, END64 = 56 };
    uint64_t end = file->size - END;
    // A comment of up to 64 KiB may follow the last record.
    while (memcmp(bytes_at(file, end, END, ""), "PK\5\6", 4) != 0)
        if (file->size - --end > END + UINT16_MAX)
            reject(file->name);
    const char *record = file->bytes + end;
    if (end < LOCATOR || memcmp(record - LOCATOR, "PK\6\7", 4) != 0) {
        *offset = number(record + 16, 4);
        return number(record + 10, 2);
    }
    record = bytes_at(file, number(record - LOCATOR + 8, 8), END64, "PK\6\6");
    *offset = number(record + 48, 8);
    return number(record + 32, 8);
}

// Each field that is all ones has its true value in the zip64 extension, in this order.
static void widen(sb_member *m, const char *extra, const char *end)
{
    enum { ZIP64 = 1 };
    uint64_t *fields[] = {&m->size, &m->packed_size, &m->offset};
    while (end - extra >= 4 && number(extra, 2) != ZIP64 && number(extra + 2, 2) <= (uint64_t)(end - extra - 4))
        extra += 4 + number(extra + 2, 2);
    for (size_t i = 0, used = 4; i < SB_COUNT(fields) && (size_t)(end - extra) >= used + 8; i++) {
        if (*fields[i] == UINT32_MAX) {
            *fields[i] = number(extra + used, 8);
            used += 8;
        }
    }
}

// See write_archive in python/samebits/formats/members.py.
static void read_comment(sb_arena *arena, sb_member *m, const char *bytes, size_t size)
{
    json_t *comment = json_loadb(bytes, size, 0, NULL);
    const char *role = "", *note = "", *error = "";
    json_unpack(comment, "{ss ss ss}", "role", &role, "note", &note, "error", &error);
    m->role = strcmp(role, "auxiliary") == 0     ? SB_ROLE_AUXILIARY
              : strcmp(role, "description") == 0 ? SB_ROLE_DESCRIPTION
                                                 : SB_ROLE_ARRAY;
    m->note = *note ? sb_arena_text(arena, note, strlen(note)) : NULL;
    m->error = *error ? sb_arena_text(arena, error, strlen(error)) : NULL;
    json_decref(comment);
}

// Gives where the next entry is.
static uint64_t read_entry(sb_arena *arena, const sb_file *file, sb_archive *archive, uint64_t offset)
{
    enum { ENTRY = 46, ENCRYPTED = 1 };
    const char *entry = bytes_at(file, offset, ENTRY, "PK\1\2");
    uint64_t name_size = number(entry + 28, 2), extra_size = number(entry + 30, 2), method = number(entry + 10, 2);
    char *name = sb_arena_text(arena, bytes_at(file, offset + ENTRY, name_size + extra_size, ""), name_size);
    uint64_t comment = offset + ENTRY + name_size + extra_size, next = comment + number(entry + 32, 2);
    if (sb_ends_with(name, "/") || sb_starts_with(name, "__MACOSX/"))
        return next;
    if (!sb_ends_with(name, ".npy"))
        sb_raise(SB_UNSUPPORTED,
                 "%s is a zip archive but not an .npz, since it holds %.200s. Save arrays with "
                 "numpy.savez, and a spreadsheet as CSV",
                 file->name, name);
    if (entry[8] & ENCRYPTED || (method && method != Z_DEFLATED))
        sb_raise(SB_UNSUPPORTED, "%s is encrypted, or compressed in a way that NumPy does not use; unpack it",
                 file->name);
    *strrchr(name, '.') = 0;
    if (sb_find_member(archive, name))
        sb_raise(SB_MALFORMED, "%s holds two arrays named %.200s; save it again", file->name, name);
    sb_member *m = SB_NEW(arena, sb_member, 1);
    *m = (sb_member){*name || !file->signature ? name : NULL,
                     .offset = number(entry + 42, 4),
                     number(entry + 20, 4),
                     number(entry + 24, 4),
                     (uint32_t)number(entry + 16, 4),
                     method == Z_DEFLATED};
    widen(m, entry + ENTRY + name_size, entry + ENTRY + name_size + extra_size);
    if (file->signature)
        read_comment(arena, m, bytes_at(file, comment, next - comment, ""), next - comment);
    sb_add_member(arena, archive, m);
    return next;
}

sb_archive sb_open_archive(sb_arena *arena, const sb_file *file)
{
    sb_archive archive = {0};
    uint64_t offset, count = find_directory(file, &offset);
    if (count > MOST_MEMBERS)
        sb_raise(SB_UNSUPPORTED, "%s holds more than %d arrays; save them as one", file->name, MOST_MEMBERS);
    while (count--)
        offset = read_entry(arena, file, &archive, offset);
    if (memcmp(bytes_at(file, offset, 4, ""), "PK\1\2", 4) == 0) // an entry beyond the count
        reject(file->name);
    return archive;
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

typedef struct member_reader {
    z_stream z;
    const char *name;
    int descriptor;
    sb_member left; // what remains of it
    uint32_t checksum;
    Bytef *input;
} member_reader;

static void *allocate(void *arena, unsigned count, unsigned size)
{
    return sb_arena_alloc(arena, count, size);
}

static void leave_to_arena(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

static void read_packed(member_reader *in, void *bytes, size_t size)
{
    if (pread(in->descriptor, bytes, size, (off_t)in->left.offset) != (ssize_t)size)
        reject(in->name);
    in->left.offset += size;
    in->left.packed_size -= size;
}

static void read_inflated(member_reader *in, void *bytes, size_t size)
{
    in->z.next_out = bytes;
    in->z.avail_out = (uInt)size;
    while (in->z.avail_out) {
        if (!in->z.avail_in) {
            in->z.next_in = in->input;
            in->z.avail_in = (uInt)(in->left.packed_size < INPUT_SIZE ? in->left.packed_size : INPUT_SIZE);
            read_packed(in, in->input, in->z.avail_in);
        }
        int status = inflate(&in->z, Z_NO_FLUSH);
        if (status != Z_OK && (status != Z_STREAM_END || in->z.avail_out))
            reject(in->name);
    }
}

static size_t pull(void *state, void *bytes, size_t size)
{
    member_reader *in = state;
    size = size < in->left.size ? size : in->left.size;
    (in->left.is_deflated ? read_inflated : read_packed)(in, bytes, size);
    in->checksum = libdeflate_crc32(in->checksum, bytes, size); // zlib's takes four times as long
    in->left.size -= size;
    if (!in->left.size && in->checksum != in->left.checksum)
        reject(in->name);
    return size;
}

static sb_stream begin_reading(sb_arena *arena, const sb_file *file, const char *name, sb_member m, char *bytes,
                               size_t size)
{
    member_reader *in = SB_NEW(arena, member_reader, 1);
    *in = (member_reader){{.zalloc = allocate, .zfree = leave_to_arena, .opaque = arena}, name, file->descriptor, m};
    if (m.is_deflated) {
        in->input = sb_arena_alloc(arena, INPUT_SIZE, 1);
        if (inflateInit2(&in->z, -MAX_WBITS) != Z_OK)
            reject(name);
    }
    pull(in, bytes, size);
    return (sb_stream){pull, in};
}

sb_stored sb_open_member(sb_arena *arena, const sb_file *file, const sb_member *member)
{
    enum { HEADER = 30 };
    sb_member m = *member;
    const char *name = m.name ? sb_arena_format(arena, "%.200s in %s", m.name, file->name) : file->name;
    if (m.error)
        sb_raise(SB_UNSUPPORTED, "cannot use %s: %s", name, m.error);
    const char *local = bytes_at(file, m.offset, HEADER, "PK\3\4");
    m.offset += HEADER + number(local + 26, 2) + number(local + 28, 2);
    bytes_at(file, m.offset, m.is_deflated ? m.packed_size : m.size, "");
    // The header's length is known only once it is read, so the member is then begun again.
    char *header = sb_arena_alloc(arena, SB_LONGEST_NPY_HEADER, 1);
    begin_reading(arena, file, name, m, header, SB_LONGEST_NPY_HEADER);
    sb_stored array = sb_stored_as_npy(arena, file, name, header, m.size);
    array.stream = begin_reading(arena, file, name, m, header, array.start);
    array.descriptor = m.is_deflated ? -1 : file->descriptor;
    array.start += m.offset;
    return array;
}

#include "arrays/arrays.h"

const char *sb_member_names(sb_arena *arena, sb_members members)
{
    enum { MOST = 8 };
    const char *names = "";
    for (uint32_t i = 0; i < members.count && i < MOST; i++)
        names = sb_arena_format(arena, "%s%s%.80s", names, i ? i + 1 < members.count ? ", " : " and " : "",
                                members.items[i]->name ?: "one with no name");
    return members.count > MOST ? sb_arena_format(arena, "%s and %u more", names, members.count - MOST) : names;
}

void sb_open_arrays(sb_arena *arena, const sb_file_options *options, sb_arrays *arrays)
{
    sb_archive *archive = &arrays->archive;
    sb_open_file(arena, options, &arrays->file);
    if (arrays->file.format != SB_FORMAT_NPZ) {
        SB_PUSH(arena, archive->members, SB_NEW(arena, sb_member, 1));
        return;
    }
    *archive = sb_open_archive(arena, &arrays->file);
    const sb_member *first = archive->members.count ? archive->members.items[0] : NULL;
    if (first && !first->name && first->error)
        sb_raise(SB_UNSUPPORTED, "cannot use %s: %s", arrays->file.name, first->error);
    if (!options->array || !*options->array || !first || !first->name)
        return;
    const sb_member *found = sb_find_member(archive, options->array + (*options->array == '/'));
    if (!found)
        sb_raise(SB_INVALID, "%s has no array named %s. It holds %s", arrays->file.name, options->array,
                 sb_member_names(arena, archive->members));
    sb_member *chosen = SB_NEW(arena, sb_member, 1);
    *chosen = *found;
    chosen->role = SB_ROLE_ARRAY;
    *archive = (sb_archive){0};
    sb_add_member(arena, archive, chosen);
}

const sb_member *sb_sole_array(const sb_arrays *arrays)
{
    const sb_member *sole = NULL;
    SB_EACH (member, arrays->archive.members) {
        if ((*member)->role != SB_ROLE_ARRAY && arrays->archive.members.count > 1)
            continue;
        if (sole)
            return NULL;
        sole = *member;
    }
    return sole;
}

sb_stored sb_open_array(sb_arena *arena, const sb_arrays *arrays, const sb_member *member)
{
    const sb_file *file = &arrays->file;
    return file->format == SB_FORMAT_NPZ ? sb_open_member(arena, file, member) : sb_stored_in(arena, file);
}

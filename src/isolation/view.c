#include "isolation/view.h"

#include "base/files.h"
#include "base/save.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

// A placeholder has this mode, and its number as its time of modification, since both survive renaming.
enum { PLACEHOLDER_MODE = S_ISVTX | S_IRWXU, MOST_LINKS = 40 };

static bool is_within(const char *path, const char *folder)
{
    return sb_skip(&path, folder) && (!*path || *path == '/');
}

static const char *join(sb_arena *arena, const char *folder, const char *name)
{
    return sb_arena_format(arena, "%s/%s", folder[1] ? folder : "", name);
}

static const char *mapped(const sb_map *map, const char *path)
{
    return sb_map_get(map, path, strlen(path)) ?: path;
}

const char *sb_contents_of(const sb_view *view, const char *path)
{
    return mapped(&view->copies, path);
}

static bool look_at(const char *path, struct statx *facts)
{
    return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_MODE | STATX_MTIME | STATX_BTIME, facts) == 0;
}

static double seconds_of(struct statx_timestamp time)
{
    return (double)time.tv_sec + 1e-9 * time.tv_nsec;
}

static bool is_hidden(const sb_view *view, const char *path, const struct statx *facts)
{
    double birth = seconds_of(facts->stx_btime);
    return facts->stx_mask & STATX_BTIME && birth > view->hidden.start && birth < view->hidden.end &&
           !is_within(path, view->folder);
}

// NULL if it is not a link.
static const char *link_text(sb_view *view, const char *path)
{
    char text[PATH_MAX];
    ssize_t length = readlink(path, text, sizeof text);
    return length > 0 ? sb_arena_text(&view->scratch, text, (size_t)length) : NULL;
}

// Moves `at` from a folder to one of its entries.
static int enter(sb_view *view, sb_location *at, const char *name)
{
    const char *contents = sb_contents_of(view, at->path);
    *at = (sb_location){join(&view->scratch, contents, name), at->path, name,
                        .is_diverted = at->is_diverted || contents != at->path};
    struct statx facts;
    if (!look_at(at->path, &facts))
        return errno == ENOENT ? 0 : errno;
    if (is_hidden(view, at->path, &facts)) {
        at->is_diverted = true;
        return 0;
    }
    if (is_within(at->path, view->folder) && (facts.stx_mode & ALLPERMS) == PLACEHOLDER_MODE &&
        (uint64_t)facts.stx_mtime.tv_sec < view->placeholders.count) {
        at->path = view->placeholders.items[facts.stx_mtime.tv_sec];
        at->is_diverted = true;
        if (!look_at(at->path, &facts))
            return errno;
    }
    at->path = mapped(&view->originals, at->path);
    at->mode = facts.stx_mode;
    return 0;
}

static void go_to_folder(sb_view *view, sb_location *at, const char *path)
{
    const char *original = mapped(&view->originals, path);
    *at = (sb_location){original, .mode = S_IFDIR, .is_diverted = at->is_diverted || original != path};
}

// Some links in /proc lead to what has no path, such as a pipe or a deleted file. Only the kernel can follow them.
static bool is_nameless(const char *link, const char *text)
{
    return is_within(link, "/proc") && (sb_ends_with(text, " (deleted)") || (*text != '/' && strchr(text, ':')));
}

// A folder that a process has open is still there for it, wherever it has been moved to in the view.
static bool is_open_folder(const char *link, const char *text)
{
    struct statx facts;
    return is_within(link, "/proc") && *text == '/' && look_at(text, &facts) && S_ISDIR(facts.stx_mode);
}

int sb_locate(sb_view *view, pid_t process, const char *path, bool follows_link, sb_location *location)
{
    sb_location at = {"/", .mode = S_IFDIR};
    for (int links = 0; *(path += strspn(path, "/"));) {
        if (!S_ISDIR(at.mode))
            return at.mode ? ENOTDIR : ENOENT;
        const char *name = sb_arena_text(&view->scratch, path, strcspn(path, "/"));
        path += strlen(name);
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
            go_to_folder(view, &at, name[1] ? sb_folder_of(&view->scratch, at.path) : at.path);
            continue;
        }
        int failure = enter(view, &at, name);
        if (failure)
            return failure;
        if (!S_ISLNK(at.mode) || (!*path && !follows_link))
            continue;
        bool is_self = strcmp(at.path, "/proc/self") == 0 || strcmp(at.path, "/proc/thread-self") == 0;
        const char *text = is_self ? sb_arena_format(&view->scratch, "%d", process) : link_text(view, at.path);
        if (!text || ++links > MOST_LINKS)
            return text ? ELOOP : ENOENT;
        if (is_nameless(at.path, text)) {
            *location = (sb_location){at.path, .mode = S_IFREG, .is_private = true, .is_diverted = at.is_diverted};
            return *path ? ENOENT : 0;
        }
        if (is_open_folder(at.path, text)) {
            go_to_folder(view, &at, text);
            continue;
        }
        path = sb_arena_format(&view->scratch, "%s%s", text, path);
        go_to_folder(view, &at, *text == '/' ? "/" : at.folder);
    }
    at.is_private = is_within(at.path, view->folder);
    *location = at;
    return 0;
}

bool sb_is_open_privately(sb_view *view, const char *link)
{
    const char *text = link_text(view, link);
    return !text || is_nameless(link, text) || is_within(text, view->folder);
}

// A placeholder is of its file's type, which listings show. A link is simply copied.
static bool add_placeholder(sb_view *view, const char *real, const char *path)
{
    struct statx facts;
    if (!look_at(real, &facts) || is_hidden(view, real, &facts))
        return true;
    if (S_ISLNK(facts.stx_mode))
        return symlink(link_text(view, real) ?: real, path) == 0;
    mode_t type = S_ISFIFO(facts.stx_mode) || S_ISSOCK(facts.stx_mode) ? facts.stx_mode & S_IFMT : S_IFREG;
    struct timespec number = {view->placeholders.count};
    SB_PUSH(&view->arena, view->placeholders, real);
    return !(S_ISDIR(facts.stx_mode) ? mkdir(path, 0) : mknod(path, type, 0)) && !chmod(path, PLACEHOLDER_MODE) &&
           !utimensat(AT_FDCWD, path, (struct timespec[]){number, number}, 0);
}

// The next name in a listing, or NULL.
static const char *next_name(DIR *listing)
{
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    return NULL;
}

static int copy_folder(sb_view *view, const char *real)
{
    if (is_within(sb_contents_of(view, real), view->folder))
        return 0;
    if (is_within(real, "/proc") || is_within(real, "/sys"))
        return EACCES;
    struct stat facts;
    DIR *listing = stat(real, &facts) ? NULL : opendir(real);
    if (!listing)
        return errno;
    char *copy = sb_arena_format(&view->arena, "%s/files-XXXXXX", view->folder);
    bool is_copied = mkdtemp(copy) && chmod(copy, (facts.st_mode & ACCESSPERMS) | S_IRWXU) == 0;
    for (const char *name; is_copied && (name = next_name(listing));)
        is_copied = add_placeholder(view, join(&view->arena, real, name), join(&view->scratch, copy, name));
    closedir(listing);
    if (!is_copied)
        return ENOSPC;
    char *original = sb_arena_format(&view->arena, "%s", real);
    sb_map_set(&view->arena, &view->copies, original, strlen(original), copy);
    sb_map_set(&view->arena, &view->originals, copy, strlen(copy), original);
    return 0;
}

void sb_prepare_listing(sb_view *view, const sb_location *location)
{
    struct statx facts;
    if (view->hidden.end > 0 && look_at(location->path, &facts) && facts.stx_mask & STATX_BTIME &&
        seconds_of(facts.stx_mtime) > view->hidden.start)
        copy_folder(view, location->path);
}

static int copy_folder_of(sb_view *view, const sb_location *location, const char **path)
{
    int failure = location->folder ? copy_folder(view, location->folder) : EINVAL;
    if (!failure)
        *path = join(&view->scratch, sb_contents_of(view, location->folder), location->name);
    return failure;
}

int sb_own_entry(sb_view *view, const sb_location *location, const char **path)
{
    return location->folder && access(location->folder, W_OK) ? errno : copy_folder_of(view, location, path);
}

// A file too large to copy counts as read-only, upon which Fortran, for one, opens it for reading alone.
static int copy_file(sb_view *view, const char *real, bool keeps_bytes, const char *path)
{
    const char *draft = join(&view->scratch, view->folder, "draft");
    struct stat facts;
    if (stat(real, &facts))
        return errno;
    off_t left = keeps_bytes ? facts.st_size : 0;
    if ((uint64_t)left > sb_room_in(view->folder) / 2)
        return EROFS;
    int from = open(real, O_RDONLY), to = open(draft, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
    for (ssize_t sent = 1; left > 0 && sent > 0; left -= sent)
        sent = sendfile(to, from, NULL, (size_t)left);
    bool is_copied = !left && !fchmod(to, facts.st_mode & ACCESSPERMS) &&
                     !futimens(to, (struct timespec[]){facts.st_atim, facts.st_mtim}) && !rename(draft, path);
    close(from);
    close(to);
    return is_copied ? 0 : EROFS;
}

int sb_own_file(sb_view *view, const sb_location *location, bool keeps_bytes, const char **path)
{
    if (location->is_private || S_ISDIR(location->mode)) {
        int failure = location->is_private ? 0 : copy_folder(view, location->path);
        *path = sb_contents_of(view, location->path);
        return failure;
    }
    if (!S_ISREG(location->mode) && !S_ISLNK(location->mode))
        return location->mode ? EPERM : ENOENT;
    int failure = copy_folder_of(view, location, path);
    return failure || S_ISLNK(location->mode) ? failure : copy_file(view, location->path, keeps_bytes, *path);
}

bool sb_is_full_folder(sb_view *view, const sb_location *location)
{
    if (!S_ISDIR(location->mode))
        return false;
    sb_prepare_listing(view, location);
    DIR *listing = opendir(sb_contents_of(view, location->path));
    bool is_full = !listing || next_name(listing);
    if (listing)
        closedir(listing);
    return is_full;
}

#include "cli/ranks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static int open_locked(const char *path)
{
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    while (file >= 0 && flock(file, LOCK_EX) != 0 && errno == EINTR) {
    }
    if (file < 0)
        sb_raise(SB_INVALID, "cannot meet the other MPI ranks in %s: %s", path, strerror(errno));
    return file;
}

static const char *own_path(sb_arena *arena, const sb_mpi_rank *rank, const char *ending)
{
    return sb_arena_format(arena, "%s/%09d-%d.%s", rank->folder, rank->number, getpid(), ending);
}

sb_mpi_rank sb_ranks_join(sb_arena *arena)
{
    const char *parent = getenv("PMIX_SERVER_TMPDIR"), *job = getenv("PMIX_NAMESPACE");
    int size = number_in("OMPI_COMM_WORLD_SIZE"), neighbours = number_in("OMPI_COMM_WORLD_LOCAL_SIZE");
    if (!parent || !job || size < 2)
        return (sb_mpi_rank){0};
    sb_mpi_rank rank = {sb_arena_format(arena, "%s/samebits-%s", parent, sb_name_of(job)),
                        number_in("OMPI_COMM_WORLD_RANK"), neighbours, neighbours == size};
    mkdir(rank.folder, 0700);
    int turn = open_locked(sb_arena_format(arena, "%s/turn", rank.folder));
    rank.presence = open_locked(own_path(arena, &rank, "rank"));
    close(turn);
    return rank;
}

static bool is_running(const char *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC);
    bool is_locked = file >= 0 && flock(file, LOCK_EX | LOCK_NB) != 0;
    if (file >= 0)
        close(file);
    return is_locked;
}

// A quick rank may end before a slow one has begun. The wait has an end because not every rank need run samebits.
static void await_neighbours(const sb_mpi_rank *rank)
{
    enum { TRIES = 100, MICROSECONDS = 50000 };
    for (int try = 0; try < TRIES; try++) {
        sb_arena scratch = {0};
        bool are_here = sb_matching(&scratch, rank->folder, "*.rank").count >= (uint32_t)rank->neighbours;
        sb_arena_free(&scratch);
        if (are_here || usleep(MICROSECONDS) != 0)
            return;
    }
}

static json_t *take_report(sb_arena *arena, const char *presence)
{
    const char *path = sb_arena_format(arena, "%.*s.json", (int)(strlen(presence) - strlen(".rank")), presence);
    int number = (int)strtol(sb_name_of(path), NULL, 10);
    json_t *report = json_load_file(path, 0, NULL);
    if (!report)
        report =
            json_pack("{s[s]}", "errors", sb_arena_format(arena, "rank %d was killed before it could report.", number));
    json_object_set_new(report, "rank", json_integer(number));
    unlink(path);
    unlink(presence);
    return report;
}

json_t *sb_ranks_leave(sb_arena *arena, const sb_mpi_rank *rank, json_t *report)
{
    json_dump_file(report, own_path(arena, rank, "json"), 0);
    await_neighbours(rank);
    int turn = open_locked(sb_arena_format(arena, "%s/turn", rank->folder));
    close(rank->presence);
    sb_words all = sb_matching(arena, rank->folder, "*.rank");
    bool is_last = true;
    SB_EACH (path, all)
        is_last &= !is_running(*path);
    json_t *reports = is_last ? json_array() : NULL;
    for (uint32_t i = 0; is_last && i < all.count; i++)
        json_array_append_new(reports, take_report(arena, all.items[i]));
    close(turn);
    return reports;
}

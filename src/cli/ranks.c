#include "cli/ranks.h"

#include "cli/collect.h"
#include "report/json.h"
#include "report/rank.h"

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
    int mutex = open_locked(sb_arena_format(arena, "%s/turn", rank.folder));
    rank.lock_file = open_locked(own_path(arena, &rank, "rank"));
    close(mutex);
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

// A quick rank may end before a slow one has begun. The wait is bounded because not every rank need run samebits.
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

static json_t *take_report(sb_arena *arena, const char *lock_file)
{
    const char *path = sb_arena_format(arena, "%.*s.json", (int)(strlen(lock_file) - strlen(".rank")), lock_file);
    int number = (int)strtol(sb_name_of(path), NULL, 10);
    json_t *report = json_load_file(path, 0, NULL);
    if (!report)
        report =
            json_pack("{s[s]}", "errors", sb_arena_format(arena, "rank %d was killed before it could report.", number));
    json_object_set_new(report, "rank", json_integer(number));
    unlink(path);
    unlink(lock_file);
    return report;
}

json_t *sb_ranks_leave(sb_arena *arena, const sb_mpi_rank *rank, json_t *report)
{
    json_dump_file(report, own_path(arena, rank, "json"), 0);
    await_neighbours(rank);
    int mutex = open_locked(sb_arena_format(arena, "%s/turn", rank->folder));
    close(rank->lock_file);
    sb_words all = sb_matching(arena, rank->folder, "*.rank");
    bool is_last = true;
    SB_EACH (path, all)
        is_last &= !is_running(*path);
    json_t *reports = is_last ? json_array() : NULL;
    for (uint32_t i = 0; is_last && i < all.count; i++)
        json_array_append_new(reports, take_report(arena, all.items[i]));
    close(mutex);
    return reports;
}

// Gives each entry the ranks that met its cause in its kernel.
static void note_ranks(json_t *entries, sb_arena *arena, const json_t *ranks)
{
    enum { MOST_NAMED = 8 };
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i), *numbers = json_array();
        sb_words named = {0};
        for (size_t r = 0; r < json_array_size(ranks); r++) {
            const json_t *rank = json_array_get(ranks, r), *own = json_object_get(rank, "entries");
            for (size_t j = 0; j < json_array_size(own); j++)
                if (sb_same_cause_and_kernel(entry, json_array_get(own, j)) &&
                    sb_json_append_once(numbers, json_integer(sb_json_integer(rank, "rank"))) == 1 &&
                    json_array_size(numbers) <= MOST_NAMED)
                    SB_PUSH(arena, named, sb_arena_format(arena, "%lld", sb_json_integer(rank, "rank")));
        }
        size_t count = json_array_size(numbers);
        const char *before = sb_json_string_or(entry, "explanation", "");
        json_object_set_new(entry, "explanation",
                            sb_json_text(sb_arena_format(
                                arena, "%s%sSeen on MPI rank%s %s%s.", before, *before ? " " : "", sb_plural(count),
                                sb_words_join(arena, named, ", "), count > MOST_NAMED ? " and more" : "")));
        json_object_set_new(entry, "ranks", numbers);
    }
}

sb_program_ending sb_merge_ranks(json_t *report, sb_arena *arena, const json_t *ranks)
{
    json_t *entries = json_array();
    json_int_t launches = 0, passed_over = 0, checked = 0;
    sb_program_ending worst = {0};
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        json_t *rank = json_array_get(ranks, i);
        sb_program_ending own = {0};
        json_unpack(rank, "{s[iii]}", "ending", &own.status, &own.fatal_signal, &own.interruption);
        // The launcher interrupts the other ranks once one has failed, so report the one that failed by itself.
        if (own.status && (!worst.status || (worst.interruption && !own.interruption)))
            worst = own;
        launches += sb_json_integer(rank, "launches");
        passed_over += sb_json_integer(rank, "passed_over");
        checked += sb_json_integer(rank, "checked");
        sb_merge_report(report, entries, rank);
    }
    note_ranks(entries, arena, ranks);
    json_object_del(report, "rank");
    json_object_update_existing_new(report, json_pack("{sI}", "checked", checked));
    json_object_update_new(report, json_pack("{sosIsIsI}", "entries", entries, "launches", launches, "passed_over",
                                             passed_over, "ranks", (json_int_t)json_array_size(ranks)));
    return worst;
}

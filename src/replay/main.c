// The program that stands in for the user's when the command is given a saved launch, or a .ptx file and its
// launch's description.
#include "device/standalone.h"
#include "replay/described.h"

typedef struct replay {
    const char *path, *description; // the second is NULL for a saved launch
    sb_session *session;
    sb_arena arena;
} replay;

static void run(void *context)
{
    replay *work = context;
    if (work->description) {
        sb_run_described(work->session, &work->arena, work->path, work->description);
        return;
    }
    sb_capture capture = sb_capture_read(&work->arena, work->path);
    sb_standalone_run(work->session, &capture.launch);
}

int main(int count, char **arguments)
{
    sb_settings settings;
    sb_error error = {SB_INVALID, "this program is for the samebits command to start"};
    replay work = {arguments[count > 1], count == 3 ? arguments[2] : NULL};
    if (count < 2 || count > 3 || sb_settings_import(&settings, &error) ||
        !(work.session = sb_session_open(&settings, &error))) {
        (void)fprintf(stderr, "samebits: %s\n", error.message);
        return 2;
    }
    if (sb_protect(run, &work, &error))
        sb_session_refuse(work.session, (sb_place){0}, error.message);
    sb_session_finish(work.session);
    sb_session_close(work.session);
    sb_arena_free(&work.arena);
    return 0;
}

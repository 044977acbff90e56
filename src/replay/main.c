// The program that stands in for the user's when the command is given a saved launch.
#include "explain/capture.h"

typedef struct replay {
    const char *path;
    sb_session *session;
    sb_arena arena;
} replay;

static void run(void *context)
{
    replay *work = context;
    sb_capture capture = sb_capture_read(&work->arena, work->path);
    sb_standalone_run(work->session, &capture.launch);
}

int main(int count, char **arguments)
{
    sb_settings settings;
    sb_error error = {SB_INVALID, "this program is for the samebits command to start"};
    replay work = {arguments[count - 1]};
    if (count != 2 || sb_settings_import(&settings, &error) || !(work.session = sb_session_open(&settings, &error))) {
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

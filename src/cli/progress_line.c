#include "cli/progress_line.h"

#include "cli/processes.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define MAKE_ROOM_BELOW "\033D\033M" // down, scrolling if need be, and up again
#define SCROLL_ROWS_UP_TO "\033[1;%dr"
#define SCROLL_ALL_ROWS "\033[r"
#define GO_TO_ROW "\033[%d;1H"
#define CLEAR_TO_END "\033[K"

enum { USUAL_ROWS = 24, USUAL_COLUMNS = 80 };

void sb_progress_line_hide(sb_progress_line *shown)
{
    if (shown->row)
        dprintf(STDERR_FILENO, SAVE_CURSOR SCROLL_ALL_ROWS GO_TO_ROW CLEAR_TO_END RESTORE_CURSOR, shown->row);
    shown->row = 0;
}

static void describe(const sb_progress *progress, char *text, size_t size)
{
    char launch[200];
    uint64_t total = progress->blocks_total, done = progress->blocks_done;
    sb_progress_describe(progress, launch, sizeof launch);
    snprintf(text, size, "%s: %.*s, %.0f%%", launch, (int)sizeof progress->activity, progress->activity,
             total ? 100.0 * (double)(done < total ? done : total) / (double)total : 0);
}

void sb_progress_line_show(sb_progress_line *shown, const char *purpose, const sb_progress *progress, double seconds)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    int rows = window.ws_row ? window.ws_row : USUAL_ROWS, columns = window.ws_col ? window.ws_col : USUAL_COLUMNS;
    if (rows != shown->row) {
        sb_progress_line_hide(shown);
        dprintf(STDERR_FILENO, MAKE_ROOM_BELOW SAVE_CURSOR SCROLL_ROWS_UP_TO RESTORE_CURSOR, rows - 1);
        shown->row = rows;
    }

    char line[400], launch[300];
    if (!purpose)
        describe(progress, launch, sizeof launch);
    snprintf(line, sizeof line, "samebits: %.0f s, %s", seconds, purpose ?: launch);
    for (char *c = line; *c; c++)
        *c = *c < ' ' || *c > '~' ? '?' : *c;
    dprintf(STDERR_FILENO, SAVE_CURSOR GO_TO_ROW "%.*s" CLEAR_TO_END RESTORE_CURSOR, rows, columns - 1, line);
}

#include "cli/diff.h"

#include "diff/compare.h"
#include "diff/present.h"
#include "report/json.h"
#include "report/page.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

typedef struct job {
    sb_arena *arena;
    const sb_options *options;
    json_t *report;
} job;

static void write_page(FILE *out, void *context)
{
    const job *j = context;
    sb_write_comparison_page(out, j->arena, j->report);
}

static void publish(void *context)
{
    job *j = context;
    const json_t *errors = json_object_get(j->report, "errors");
    signal(SIGPIPE, SIG_IGN); // a closed pipe must not stop the files from being written
    for (size_t i = 0; i < json_array_size(errors); i++)
        sb_print_error(sb_terminal_of(stderr), json_string_value(json_array_get(errors, i)));
    sb_print_comparison(sb_terminal_of(stdout), j->arena, j->report);
    int failure = ferror(stdout) ? errno : 0;
    if (j->options->json)
        sb_save_json(j->options->json, j->report);
    if (j->options->html)
        sb_save_output(&sb_page_output, j->options->html, write_page, j);
    if (failure && failure != EPIPE)
        sb_raise(SB_INVALID, "cannot write the report: %s", strerror(failure));
}

static void release(void *context)
{
    json_decref(((job *)context)->report);
}

int sb_diff_command(sb_arena *arena, const sb_options *options)
{
    job j = {arena, options, sb_compare_files(&options->diff)};
    int status = (int)sb_json_integer(j.report, "status");
    sb_finally(publish, release, &j);
    return status;
}

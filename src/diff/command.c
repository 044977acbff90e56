#include "diff/command.h"

#include "diff/compare.h"
#include "diff/present.h"
#include "report/json.h"
#include "report/page.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

typedef struct job {
    sb_arena *arena;
    sb_diff_options options;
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
    signal(SIGPIPE, SIG_IGN); // a reader that has left must not cost the files
    for (size_t i = 0; i < json_array_size(errors); i++)
        sb_print_error(sb_terminal_of(stderr), json_string_value(json_array_get(errors, i)));
    sb_print_comparison(sb_terminal_of(stdout), j->arena, j->report);
    int failure = ferror(stdout) ? errno : 0;
    if (j->options.json)
        sb_save_json(j->options.json, j->report);
    if (j->options.html)
        sb_save_output(&sb_page_output, j->options.html, write_page, j);
    if (failure && failure != EPIPE)
        sb_raise(SB_INVALID, "cannot write the report: %s", strerror(failure));
}

static void release(void *context)
{
    json_decref(((job *)context)->report);
}

static void check_output(const job *j, const sb_output_kind *kind, const char *path)
{
    if (!path)
        return;
    for (size_t side = 0; side < SB_COUNT(j->options.files); side++)
        sb_keep_apart(j->arena, path, j->options.files[side].path, "being compared");
    sb_check_output(j->arena, kind, path);
}

int sb_diff_command(sb_arena *arena, const char *const *words)
{
    job j = {arena, sb_parse_diff_options(arena, words)};
    if (j.options.wants_help)
        return fputs(sb_diff_usage, stdout) < 0;
    check_output(&j, &sb_json_output, j.options.json);
    check_output(&j, &sb_page_output, j.options.html);
    sb_keep_apart(arena, j.options.html, j.options.json, "another option's output");
    j.report = sb_compare_files(&j.options);
    int status = (int)json_integer_value(json_object_get(j.report, "status"));
    sb_finally(publish, release, &j);
    return status;
}

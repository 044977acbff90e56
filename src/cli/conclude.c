#include "cli/conclude.h"

#include "base/ownership.h"
#include "cli/collect.h"
#include "report/cause.h"
#include "report/compiler_warnings.h"
#include "report/cure.h"
#include "report/json.h"
#include "report/rank.h"
#include "report/verdict.h"
#include "transform/agree/unsettled.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Paths under the working folder become relative to it, in every "file" and "cpu_file" at any depth; and so do those
// under a folder in which pip built a package.
static void shorten_paths(json_t *value, const char *here)
{
    static const char *const keys[] = {"file", "cpu_file"};
    for (size_t i = 0; i < SB_COUNT(keys); i++) {
        const char *file = sb_json_string_or(value, keys[i], "");
        if (sb_within_pip_build(file))
            json_object_set_new(value, keys[i], json_string(sb_within_pip_build(file)));
        else if (sb_starts_with(file, here))
            json_object_set_new(value, keys[i], json_string(file + strlen(here)));
    }
    const char *key = NULL;
    json_t *inner = NULL;
    json_object_foreach (value, key, inner)
        shorten_paths(inner, here);
    for (size_t i = 0; i < json_array_size(value); i++)
        shorten_paths(json_array_get(value, i), here);
}

// A kernel in a Python string has the lines of that file. Its finding says that it is CUDA C all the same.
static void unmark_strings(json_t *value)
{
    const char *key = NULL, *file = sb_json_string_or(value, "file", NULL);
    if (sb_is_embedded(file) && json_object_get(value, "cause"))
        json_object_set_new(value, "in_string", json_true());
    if (sb_is_embedded(file))
        json_object_set_new(value, "file", json_string(file + strlen(SB_EMBEDDED_MARK)));
    json_t *inner = NULL;
    json_object_foreach (value, key, inner)
        unmark_strings(inner);
    for (size_t i = 0; i < json_array_size(value); i++)
        unmark_strings(json_array_get(value, i));
}

// Each process names its own kernels apart, but two processes may have given one name to different kernels.
static void disambiguate_kernels(json_t *entries, sb_arena *arena)
{
    json_t *holders = json_object(), *entry = NULL;
    size_t index = 0;
    json_array_foreach (entries, index, entry) {
        const char *name = sb_json_string_or(entry, "kernel", "");
        json_t *definition = json_object_get(entry, "defined_at"), *holder = json_object_get(holders, name);
        if (sb_json_place(definition).file && !holder)
            json_object_set(holders, name, definition);
        else if (sb_json_place(definition).file && !json_equal(holder, definition))
            json_object_set_new(entry, "kernel",
                                json_sprintf("%s (%s)", name, sb_place_words(arena, sb_json_place(definition))));
        json_object_del(entry, "defined_at");
    }
    json_decref(holders);
}

static void suppress(json_t *report, sb_arena *arena, json_t *entries, const sb_options *options)
{
    for (size_t i = 0; i < json_array_size(entries);) {
        const json_t *entry = json_array_get(entries, i);
        bool is_quiet = options->settings.command != SB_COMMAND_WHY && !sb_is_fault(entry);
        bool is_suppressed = sb_is_suppressed(options->suppressions, entry);
        if (is_suppressed)
            sb_json_append_once(json_object_get(report, "suppressed"),
                                json_pack("{sOsOsOsO}", "cause", json_object_get(entry, "cause"), "kernel",
                                          json_object_get(entry, "kernel"), "file", json_object_get(entry, "file"),
                                          "line", json_object_get(entry, "line")));
        if (is_quiet || is_suppressed)
            json_array_remove(entries, i);
        else
            i++;
    }
    SB_EACH (rule, options->suppressions) {
        if (!rule->used && options->settings.command == SB_COMMAND_WHY)
            sb_remark(report, "warnings", sb_arena_format(arena, "the suppression '%s' matched nothing.", rule->text));
    }
}

static void explain_ending(json_t *report, sb_arena *arena, const sb_options *options, sb_program_ending ending)
{
    enum { LOADER_FAILED = 127 };
    const sb_settings *settings = &options->settings;
    const char *program = options->program[0], *how = sb_ending_words(arena, ending);
    bool is_run = settings->command == SB_COMMAND_RUN;
    json_int_t launches = sb_json_integer(report, "launches"), passed_over = sb_json_integer(report, "passed_over");
    if (passed_over && passed_over < launches && settings->command == SB_COMMAND_WHY)
        sb_remark(report, "unchecked",
                  sb_arena_format(arena, "%lld of the %lld launches, which --kernel or --launch left out.", passed_over,
                                  launches));
    if (sb_is_agreeing(settings))
        sb_remark(report, "unchecked", launches ? sb_races_unsettled : sb_nothing_launched);
    if (ending.status && !json_object_get(report, "failure"))
        json_object_set_new(report, "failure", json_sprintf("it %s", how));
    if (is_run || json_array_size(json_object_get(report, "errors")))
        return;
    if (ending.interruption) {
        sb_remark(report, "errors", "interrupted; this is the report so far.");
    } else if (!launches && sb_is_fault(json_array_get(json_object_get(report, "findings"), 0))) {
        return; // a copy can be at fault with no kernel at all
    } else if (!launches) {
        const char *advice =
            ending.status == LOADER_FAILED
                ? "See the message above. If it names an undefined symbol of CUDA's, that call is newer than samebits: "
                  "build without it, or use --on gpu."
            : ending.status
                ? "See its own message above, and mend that first."
                : "Check that it takes its GPU path; in Fortran, that it was built with -fopenacc or -fopenmp.";
        sb_remark(report, "errors",
                  sb_arena_format(arena, "%s %s and launched no kernel, so there is nothing to explain. %s", program,
                                  how, advice));
    } else if (passed_over == launches) {
        sb_remark(report, "errors",
                  sb_arena_format(
                      arena, "--kernel and --launch chose none of the program's launches, of which there were %lld.",
                      launches));
    } else if (settings->capture && !json_object_get(report, "capture")) {
        sb_remark(report, "errors",
                  sb_arena_format(arena, "no launch could be captured, so %s was not written.", settings->capture));
    } else if (settings->command == SB_COMMAND_TRACE && !json_array_size(json_object_get(report, "trace"))) {
        sb_remark(report, "errors",
                  sb_arena_format(arena,
                                  "no chosen thread did anything at %s:%d. Name a line of a kernel that loads, "
                                  "computes or stores a value, and a thread that reaches it.",
                                  settings->trace_file, settings->trace_line));
    }
}

// --at may give the file's name alone. It is then most likely beside the program.
static const char *traced_file(sb_arena *arena, const sb_options *options)
{
    const char *file = options->settings.trace_file;
    const char *beside = sb_arena_format(arena, "%s/%s", sb_folder_of(arena, options->program[0]), file);
    return access(file, R_OK) && access(beside, R_OK) == 0 ? beside : file;
}

void sb_conclude_report(json_t *report, sb_source *source, const sb_options *options, sb_program_ending ending)
{
    sb_arena *arena = source->arena;
    const sb_settings *settings = &options->settings;
    json_t *entries = json_incref(json_object_get(report, "entries"));
    if (!entries)
        return; // the program never ran
    unmark_strings(report);
    json_object_del(report, "entries");
    json_object_del(report, "ending");
    char *here = getcwd(NULL, 0);
    if (here) {
        shorten_paths(entries, sb_arena_format(arena, "%s/", here));
        shorten_paths(json_object_get(report, "cpu_results"), sb_arena_format(arena, "%s/", here));
    }
    free(here);
    disambiguate_kernels(entries, arena);
    suppress(report, arena, entries, options);
    json_t *findings = sb_need(sb_rank(entries));
    json_decref(entries);
    sb_add_compiler_warnings(source, findings);
    if (settings->command == SB_COMMAND_WHY)
        sb_choose_cpu_result(report, findings);
    bool runs_on_cpu = !json_object_get(report, "needs_card") &&
                       (ending.interruption || !json_array_size(json_object_get(report, "errors")));
    sb_add_cures(source, findings,
                 &(sb_rerun){sb_json_string_or(report, "command", ""), settings->on_card, runs_on_cpu});
    json_object_set_new(report, "findings", findings);

    if (settings->arithmetic != SB_AS_GPU && json_array_size(findings))
        sb_remark(report, "warnings",
                  sb_arena_format(arena,
                                  "--as %s hides a fault: this output may look right, and a card's still be wrong.",
                                  settings->arithmetic == SB_AS_CPU ? "cpu" : "exact"));
    if (settings->command == SB_COMMAND_TRACE)
        json_object_set_new(
            report, "at",
            json_pack("{sosi}", "file", sb_json_text(traced_file(arena, options)), "line", settings->trace_line));
    json_object_set_new(report, "status", json_integer(ending.status));
    explain_ending(report, arena, options, ending);
}

void sb_give_verdict(json_t *report, const sb_options *options)
{
    if (options->settings.command == SB_COMMAND_WHY) {
        json_object_update_missing_new(
            report, json_pack("{sisns[]sb}", "checked", 0, "cpu_result", "cpu_results", "second_run", false));
        json_object_set_new(report, "verdict", json_string(sb_verdict_of(report)));
    }
    json_object_del(report, "passed_over");
}

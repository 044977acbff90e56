#include "cli/collect.h"

#include "base/ownership.h"
#include "report/cause.h"
#include "report/cure.h"
#include "report/json.h"
#include "report/rank.h"
#include "transform/agree/unsettled.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *command_words(sb_arena *arena, const sb_options *options)
{
    const char *words = sb_quote(arena, options->program[0]);
    for (const char *const *word = options->program + 1; *word; word++)
        words = sb_arena_format(arena, "%s %s", words, sb_quote(arena, *word));
    return options->flags ? sb_arena_format(arena, "--flags=%s %s", sb_quote(arena, options->flags), words) : words;
}

json_t *sb_empty_report(sb_arena *arena, const sb_options *options)
{
    return json_pack("{si si s[] s[] s[] s[] s[] ss so}", "format", 1, "launches", 0, "findings", "unchecked", "errors",
                     "warnings", "suppressed", "gpu", sb_arena_format(arena, "sm_%d", options->settings.gpu), "command",
                     sb_json_text(command_words(arena, options)));
}

void sb_remark(json_t *report, const char *list, const char *sentence)
{
    sb_json_append_once(json_object_get(report, list), sb_json_text(sentence));
}

// Paths under the working folder become relative to it, in every "file" at any depth; and so do those under a folder in
// which pip built a package.
static void shorten_paths(json_t *value, const char *here)
{
    const char *key = NULL, *file = sb_json_string_or(value, "file", "");
    json_t *inner = NULL;
    if (sb_within_pip_build(file))
        json_object_set_new(value, "file", json_string(sb_within_pip_build(file)));
    else if (sb_starts_with(file, here))
        json_object_set_new(value, "file", json_string(file + strlen(here)));
    json_object_foreach (value, key, inner)
        shorten_paths(inner, here);
    for (size_t i = 0; i < json_array_size(value); i++)
        shorten_paths(json_array_get(value, i), here);
}

static void merge_process(json_t *report, json_t *entries, json_t *saved)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_array_extend(entries, json_object_get(saved, "entries"));
    json_object_foreach (saved, key, value) {
        json_t *ours = json_object_get(report, key);
        if (strcmp(key, "entries") == 0 || strcmp(key, "findings") == 0)
            continue;
        if (!ours)
            json_object_set(report, key, value);
        for (size_t i = 0; json_is_array(ours) && i < json_array_size(value); i++)
            sb_json_append_once(ours, json_incref(json_array_get(value, i)));
    }
}

// Gives the entries of all processes.
static json_t *merge_processes(json_t *report, sb_arena *arena, const sb_processes *processes)
{
    json_t *entries = json_array();
    json_int_t launches = 0;
    SB_EACH (watched, processes->list)
        launches += (json_int_t)watched->progress->launches;
    sb_words paths = sb_matching(arena, processes->folder, "[0-9]*.json");
    SB_EACH (path, paths) {
        json_error_t error;
        json_t *saved = json_load_file(*path, 0, &error);
        int process = (int)strtol(sb_name_of(*path), NULL, 10);
        if (!saved)
            sb_remark(report, "errors",
                      sb_arena_format(arena, "the report of process %d is damaged: %s", process, error.text));
        json_int_t uncounted = json_integer_value(json_object_get(saved, "launches"));
        SB_EACH (watched, processes->list)
            uncounted -= watched->process == process ? (json_int_t)watched->progress->launches : 0;
        launches += uncounted > 0 ? uncounted : 0;
        merge_process(report, entries, saved);
        json_decref(saved);
    }
    json_object_set_new(report, "launches", json_integer(launches));
    return entries;
}

// Each process names its own kernels apart, but two processes may have given one name to different kernels.
static void tell_namesakes_apart(json_t *entries, sb_arena *arena)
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

static const char *ending_words(sb_arena *arena, sb_program_ending ending)
{
    if (ending.fatal_signal)
        return sb_arena_format(arena, "was killed by signal %d (%s)", ending.fatal_signal,
                               strsignal(ending.fatal_signal));
    return sb_arena_format(arena, "ended with status %d", ending.status);
}

void sb_collect(json_t *report, sb_arena *arena, const sb_options *options, const sb_processes *processes,
                sb_program_ending ending)
{
    json_object_set_new(report, "entries", merge_processes(report, arena, processes));
    json_int_t passed_over = 0;
    SB_EACH (watched, processes->list) {
        passed_over += (json_int_t)watched->progress->passed_over;
        char launch[200];
        sb_progress_describe(watched->progress, launch, sizeof launch);
        if (watched->progress->is_unsaved)
            sb_remark(report, "errors", "the program could not save its findings, so this report is incomplete.");
        if (!watched->progress->busy && !watched->progress->is_finished && watched->progress->launches &&
            !ending.status && options->settings.command == SB_COMMAND_WHY)
            sb_remark(report, "unchecked",
                      "A process that launched kernels was killed or is still running, so the checks that wait for its "
                      "end were not made: those of results that it never copied back, and of launches made in pieces.");
        if (watched->progress->busy)
            sb_remark(report, options->settings.command == SB_COMMAND_RUN ? "warnings" : "errors",
                      sb_arena_format(arena, "the program %s during %s, which is therefore not checked.",
                                      ending_words(arena, ending), launch));
    }
    json_object_set_new(report, "passed_over", json_integer(passed_over));
    json_object_set_new(report, "ending", json_pack("[iii]", ending.status, ending.fatal_signal, ending.interruption));
}

static json_int_t count_in(const json_t *report, const char *key)
{
    return json_integer_value(json_object_get(report, key));
}

// Gives each entry the ranks that met its cause in its kernel.
static void note_ranks(json_t *entries, sb_arena *arena, const json_t *ranks)
{
    enum { MOST_NAMED = 8 };
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i), *numbers = json_array();
        const char *list = "";
        for (size_t r = 0; r < json_array_size(ranks); r++) {
            const json_t *rank = json_array_get(ranks, r), *own = json_object_get(rank, "entries");
            for (size_t j = 0; j < json_array_size(own); j++)
                if (sb_same_cause_and_kernel(entry, json_array_get(own, j)) &&
                    sb_json_append_once(numbers, json_integer(count_in(rank, "rank"))) == 1 &&
                    json_array_size(numbers) <= MOST_NAMED)
                    list = sb_arena_format(arena, "%s%s%lld", list, *list ? ", " : "", count_in(rank, "rank"));
        }
        size_t count = json_array_size(numbers);
        const char *before = sb_json_string_or(entry, "explanation", "");
        json_object_set_new(
            entry, "explanation",
            sb_json_text(sb_arena_format(arena, "%s%sSeen on MPI rank%s %s%s.", before, *before ? " " : "",
                                         sb_plural(count), list, count > MOST_NAMED ? " and more" : "")));
        json_object_set_new(entry, "ranks", numbers);
    }
}

sb_program_ending sb_merge_ranks(json_t *report, sb_arena *arena, const json_t *ranks)
{
    json_t *entries = json_array();
    json_int_t launches = 0, passed_over = 0;
    sb_program_ending worst = {0};
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        json_t *rank = json_array_get(ranks, i);
        sb_program_ending own = {0};
        json_unpack(rank, "{s[iii]}", "ending", &own.status, &own.fatal_signal, &own.interruption);
        // The launcher interrupts the rest once one has failed, so that one is the news.
        if (own.status && (!worst.status || (worst.interruption && !own.interruption)))
            worst = own;
        launches += count_in(rank, "launches");
        passed_over += count_in(rank, "passed_over");
        merge_process(report, entries, rank);
    }
    note_ranks(entries, arena, ranks);
    json_object_del(report, "rank");
    json_object_update_new(report, json_pack("{sosIsIsI}", "entries", entries, "launches", launches, "passed_over",
                                             passed_over, "ranks", (json_int_t)json_array_size(ranks)));
    return worst;
}

static void explain_ending(json_t *report, sb_arena *arena, const sb_options *options, sb_program_ending ending)
{
    enum { LOADER_FAILED = 127 };
    const sb_settings *settings = &options->settings;
    const char *program = options->program[0], *how = ending_words(arena, ending);
    bool is_run = settings->command == SB_COMMAND_RUN;
    json_int_t launches = count_in(report, "launches"), passed_over = count_in(report, "passed_over");
    json_object_del(report, "passed_over");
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
    json_object_del(report, "entries");
    json_object_del(report, "ending");
    char *here = getcwd(NULL, 0);
    if (here)
        shorten_paths(entries, sb_arena_format(arena, "%s/", here));
    free(here);
    tell_namesakes_apart(entries, arena);
    suppress(report, arena, entries, options);
    json_t *findings = sb_need(sb_rank(entries));
    json_decref(entries);
    bool runs_on_cpu = !json_object_get(report, "needs_card") &&
                       (ending.interruption || !json_array_size(json_object_get(report, "errors")));
    sb_add_cures(source, findings, &(sb_rerun){command_words(arena, options), settings->on_card, runs_on_cpu});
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

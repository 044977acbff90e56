#include "cli/collect.h"

#include "report/json.h"

#include <stdlib.h>
#include <string.h>

static const char *command_words(sb_arena *arena, const sb_options *options)
{
    sb_words words = {0};
    if (options->flags)
        SB_PUSH(arena, words, sb_arena_format(arena, "--flags=%s", sb_quote(arena, options->flags)));
    for (const char *const *word = options->program; *word; word++)
        SB_PUSH(arena, words, sb_quote(arena, *word));
    return sb_words_join(arena, words, " ");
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

void sb_merge_report(json_t *report, json_t *entries, json_t *saved)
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
    SB_EACH (each, processes->list)
        launches += (json_int_t)each->progress->launches;
    sb_words paths = sb_matching(arena, processes->folder, "[0-9]*.json");
    SB_EACH (path, paths) {
        json_error_t error;
        json_t *saved = json_load_file(*path, 0, &error);
        int process = (int)strtol(sb_name_of(*path), NULL, 10);
        if (!saved)
            sb_remark(report, "errors",
                      sb_arena_format(arena, "the report of process %d is damaged: %s", process, error.text));
        json_int_t uncounted = sb_json_integer(saved, "launches");
        SB_EACH (each, processes->list)
            uncounted -= each->process == process ? (json_int_t)each->progress->launches : 0;
        launches += uncounted > 0 ? uncounted : 0;
        sb_merge_report(report, entries, saved);
        json_decref(saved);
    }
    json_object_set_new(report, "launches", json_integer(launches));
    return entries;
}

void sb_collect(json_t *report, sb_arena *arena, const sb_options *options, const sb_processes *processes,
                sb_program_ending ending)
{
    json_object_set_new(report, "entries", merge_processes(report, arena, processes));
    json_int_t passed_over = 0, checked = 0;
    SB_EACH (each, processes->list) {
        passed_over += (json_int_t)each->progress->passed_over;
        checked += (json_int_t)each->progress->checked;
        char launch[200];
        sb_progress_describe(each->progress, launch, sizeof launch);
        if (each->progress->is_unsaved)
            sb_remark(report, "errors", "the program could not save its findings, so this report is incomplete.");
        if (!each->progress->busy && !each->progress->is_finished && each->progress->launches && !ending.status &&
            options->settings.command == SB_COMMAND_WHY)
            sb_remark(report, "unchecked",
                      "A process that launched kernels was killed or is still running, so the checks that wait for its "
                      "end were not made: those of results that it never copied back, and of launches made in pieces.");
        if (each->progress->busy)
            sb_remark(report, options->settings.command == SB_COMMAND_RUN ? "warnings" : "errors",
                      sb_arena_format(arena, "the program %s during %s, which is therefore not checked.",
                                      sb_ending_words(arena, ending), launch));
    }
    json_object_set_new(report, "passed_over", json_integer(passed_over));
    if (options->settings.command == SB_COMMAND_WHY)
        json_object_set_new(report, "checked", json_integer(checked));
    json_object_set_new(report, "ending", json_pack("[iii]", ending.status, ending.fatal_signal, ending.interruption));
}

#include "cli/options.h"

#include "arrays/npy.h"
#include "base/option.h"
#include "explain/capture.h"
#include "report/cause.h"
#include "report/json.h"
#include "report/page.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct given {
    sb_arena *arena;
    sb_options *options;
    sb_option typed;
} given;

// Reads a whole number within the limits and moves past it, or gives -1.
static int64_t number(const char **text, int64_t least, int64_t most)
{
    char *end = NULL;
    errno = 0;
    int64_t value = isdigit((unsigned char)**text) ? strtoll(*text, &end, 10) : -1;
    if (!end || errno || value < least || value > most)
        return -1;
    *text = end;
    return value;
}

static int whole_number(const given *option, int least, int most)
{
    const char *text = option->typed.value;
    int64_t value = number(&text, least, most);
    if (value < 0 || *text)
        sb_reject_value(option->typed, sb_arena_format(option->arena, "a number from %d to %d", least, most));
    return (int)value;
}

static const char *output_file(const given *option, const sb_output_kind *kind)
{
    sb_check_output(option->arena, kind, option->typed.value);
    return option->typed.value;
}

static void take_json(const given *option)
{
    option->options->json = output_file(option, &sb_json_output);
}

static void take_html(const given *option)
{
    option->options->html = output_file(option, &sb_page_output);
}

static void take_flags(const given *option)
{
    const char **flags = &option->options->flags;
    *flags = *flags ? sb_arena_format(option->arena, "%s %s", *flags, option->typed.value) : option->typed.value;
}

static void take_gpu(const given *option)
{
    static const int cards[] = {13, 75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
    const char *known = "one of";
    for (size_t i = 0; i < SB_COUNT(cards); i++) {
        const char *name = sb_arena_format(option->arena, "sm_%d", cards[i]);
        if (strcmp(option->typed.value, name) == 0) {
            option->options->settings.gpu = cards[i];
            option->options->names_gpu = true;
            return;
        }
        known = sb_arena_format(option->arena, "%s %s", known, name);
    }
    sb_reject_value(option->typed, known);
}

static void take_capture(const given *option)
{
    option->options->settings.capture = sb_absolute_path(option->arena, output_file(option, &sb_capture_output));
}

static void take_on(const given *option)
{
    bool is_gpu = strcmp(option->typed.value, "gpu") == 0;
    if (!is_gpu && strcmp(option->typed.value, "cpu") != 0)
        sb_reject_value(option->typed, "cpu or gpu");
    option->options->on = is_gpu ? SB_ON_GPU : SB_ON_CPU;
}

static void take_as(const given *option)
{
    static const char *const names[] = {[SB_AS_GPU] = "gpu", [SB_AS_CPU] = "cpu", [SB_AS_EXACT] = "exact"};
    for (size_t i = 0; i < SB_COUNT(names); i++) {
        if (strcmp(option->typed.value, names[i]) == 0) {
            option->options->settings.arithmetic = (sb_arithmetic)i;
            option->options->names_arithmetic = true;
            return;
        }
    }
    sb_reject_value(option->typed, "gpu, cpu or exact");
}

static void take_bits(const given *option)
{
    enum { FEWEST_BITS = 64, MOST_BITS = 65536 };
    option->options->settings.bits = whole_number(option, FEWEST_BITS, MOST_BITS);
}

static void take_threads(const given *option)
{
    enum { MOST_THREADS = 1024 };
    option->options->settings.threads = whole_number(option, 1, MOST_THREADS);
}

static void take_all(const given *option)
{
    option->options->settings.all = true;
}

static void take_kernel(const given *option)
{
    option->options->settings.kernel = option->typed.value;
}

static void take_launch(const given *option)
{
    const char *text = option->typed.value;
    int64_t first = number(&text, 1, INT64_MAX), last = first;
    if (first > 0 && *text == '-')
        last = *++text ? number(&text, first, INT64_MAX) : INT64_MAX;
    if (last < 0 || *text)
        sb_reject_value(option->typed, "a launch counted from 1, or a range such as 5-8");
    option->options->settings.first_launch = (uint64_t)first;
    option->options->settings.last_launch = (uint64_t)last;
}

static void take_expect(const given *option)
{
    char start[16];
    FILE *file = fopen(option->typed.value, "rb");
    if (!file)
        sb_raise(SB_INVALID, "--expect cannot read %s: %s", option->typed.value, strerror(errno));
    size_t count = fread(start, 1, sizeof start, file);
    fclose(file);
    if (!sb_is_npy(start, count))
        sb_reject_value(option->typed, "a file written by numpy.save");
    option->options->settings.expect = sb_real_path(option->arena, option->typed.value);
}

static void take_fail_on(const given *option)
{
    option->options->fail_on = 0;
    for (char *rest = sb_arena_format(option->arena, "%s", option->typed.value); rest;) {
        const char *name = strsep(&rest, ",");
        if (strcmp(name, "none") != 0)
            option->options->fail_on |= sb_causes_named(option->arena, name);
    }
}

static void take_suppress(const given *option)
{
    sb_add_suppression(option->arena, &option->options->suppressions, option->typed.value);
}

static void take_suppressions(const given *option)
{
    sb_read_suppressions(option->arena, &option->options->suppressions, option->typed.value);
}

static void take_at(const given *option)
{
    const char *colon = strrchr(option->typed.value, ':'), *text = colon ? colon + 1 : "";
    int64_t line = number(&text, 1, INT_MAX);
    if (line < 0 || *text || colon == option->typed.value)
        sb_reject_value(option->typed, "a file and a line, such as kernel.py:25");
    option->options->settings.trace_file =
        sb_arena_text(option->arena, option->typed.value, (size_t)(colon - option->typed.value));
    option->options->settings.trace_line = (int)line;
}

static void take_index(const given *option)
{
    sb_settings *settings = &option->options->settings;
    int64_t *index = strcmp(option->typed.name, "thread") == 0 ? settings->trace_thread : settings->trace_block;
    const char *text = option->typed.value;
    for (int axis = 0; axis < 3; axis++) {
        index[axis] = number(&text, 0, INT_MAX);
        if (index[axis] >= 0 && !*text)
            return;
        if (index[axis] < 0 || *text++ != ',')
            break;
    }
    sb_reject_value(option->typed, "one to three indices, such as 3,0,0");
}

enum { RUN = 1 << SB_COMMAND_RUN, WHY = 1 << SB_COMMAND_WHY, TRACE = 1 << SB_COMMAND_TRACE, ANY = RUN | WHY | TRACE };

static const struct option {
    const char *name;
    unsigned commands;
    void (*take)(const given *option);
    bool is_switch;
} table[] = {
    {"all", WHY, take_all, true},
    {"as", RUN, take_as},
    {"at", TRACE, take_at},
    {"bits", ANY, take_bits},
    {"block", TRACE, take_index},
    {"capture", WHY, take_capture},
    {"expect", WHY, take_expect},
    {"fail-on", WHY, take_fail_on},
    {"flags", ANY, take_flags},
    {"gpu", ANY, take_gpu},
    {"html", WHY, take_html},
    {"json", ANY, take_json},
    {"kernel", WHY | TRACE, take_kernel},
    {"launch", WHY | TRACE, take_launch},
    {"on", ANY, take_on},
    {"suppress", ANY, take_suppress},
    {"suppressions", ANY, take_suppressions},
    {"thread", TRACE, take_index},
    {"threads", ANY, take_threads},
};

static const char *const command_names[] = {
    [SB_COMMAND_RUN] = "run", [SB_COMMAND_WHY] = "why", [SB_COMMAND_TRACE] = "trace"};

// Gives the number of words that the option took.
static int take_option(sb_arena *arena, sb_options *options, const char *const *words)
{
    sb_option typed = sb_option_at(arena, words);
    for (const struct option *option = table; option < table + SB_COUNT(table); option++) {
        if (strcmp(option->name, typed.name) != 0)
            continue;
        if (!(option->commands & 1U << options->settings.command))
            sb_raise(SB_INVALID, "--%s is an option of `samebits %s`, not of `samebits %s`", typed.name,
                     command_names[__builtin_ctz(option->commands)], command_names[options->settings.command]);
        if (option->is_switch ? typed.is_one_word : !typed.value || (!*typed.value && option->take != take_flags))
            sb_raise(SB_INVALID, "--%s %s; see samebits %s --help", typed.name,
                     option->is_switch ? "takes no value" : "needs a value", command_names[options->settings.command]);
        option->take(&(given){arena, options, typed});
        return typed.is_one_word || option->is_switch ? 1 : 2;
    }
    sb_raise(SB_INVALID, "there is no option %s; see samebits %s --help", words[0],
             command_names[options->settings.command]);
}

static sb_command command_named(const char *name)
{
    size_t index = 0;
    while (index + 1 < SB_COUNT(command_names) && strcmp(name, command_names[index]) != 0)
        index++;
    return (sb_command)index;
}

static void keep_outputs_apart(sb_arena *arena, const sb_options *options)
{
    const char *outputs[] = {options->json, options->html, options->settings.capture};
    for (size_t i = 0; i < SB_COUNT(outputs); i++) {
        sb_keep_apart(arena, outputs[i], options->program[0], "the program");
        for (size_t j = 0; j < i; j++)
            sb_keep_apart(arena, outputs[i], outputs[j], "another option's output");
    }
}

sb_options sb_parse_options(sb_arena *arena, const char *const *words)
{
    sb_options options = {.settings = {.command = command_named(words[0]),
                                       .gpu = 90,
                                       .trace_thread = {-1, -1, -1},
                                       .trace_block = {-1, -1, -1}},
                          .fail_on = sb_causes_named(arena, "fault")};
    const char *command = *words++;
    while (*words && **words == '-' && strcmp(*words, "--") != 0) {
        options.wants_help = sb_asks_for_help(*words);
        if (options.wants_help)
            return options;
        words += take_option(arena, &options, words);
    }
    options.program = words + (*words && strcmp(*words, "--") == 0);
    if (!*options.program)
        sb_raise(SB_INVALID, "name a program, as in: samebits %s script.py", command);
    keep_outputs_apart(arena, &options);
    if (options.settings.command == SB_COMMAND_TRACE && !options.settings.trace_file)
        sb_raise(SB_INVALID, "name the line to watch, as in: samebits trace --at kernel.py:25 kernel.py");
    if (options.settings.arithmetic == SB_AS_EXACT && options.on == SB_ON_GPU)
        sb_raise(SB_UNSUPPORTED,
                 "--as exact cannot go with --on gpu, since exact values are computed on the CPU only. "
                 "Leave out --on gpu; or use --as cpu --on gpu, which makes the card agree with the CPU");
    if (options.on == SB_ON_EITHER && (options.names_gpu || options.names_arithmetic))
        options.on = SB_ON_CPU;
    return options;
}

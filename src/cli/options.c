#include "cli/options.h"

#include "base/text.h"
#include "device/capture.h"
#include "report/cause.h"
#include "report/json.h"
#include "report/page.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// An option as it was typed, and where its value goes.
typedef struct sb_given_option {
    sb_arena *arena;
    sb_options *options;
    sb_file_options *file; // for an option with a value for each of diff's files
    const char *name, *value;
} given;

static _Noreturn void reject(const given *option, const char *wanted)
{
    sb_raise(SB_INVALID, "--%s takes %s, not '%s'", option->name, wanted, option->value);
}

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
    const char *text = option->value;
    int64_t value = number(&text, least, most);
    if (value < 0 || *text)
        reject(option, sb_arena_format(option->arena, "a number from %d to %d", least, most));
    return (int)value;
}

static void take_json(const given *option)
{
    option->options->json = option->value;
}

static void take_html(const given *option)
{
    option->options->html = option->value;
    option->options->diff.html = true;
}

static void take_flags(const given *option)
{
    const char **flags = &option->options->flags;
    *flags = *flags ? sb_arena_format(option->arena, "%s %s", *flags, option->value) : option->value;
}

static void take_gpu(const given *option)
{
    static const int cards[] = {13, 75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
    sb_words known = {0};
    for (size_t i = 0; i < SB_COUNT(cards); i++) {
        const char *name = sb_arena_format(option->arena, "sm_%d", cards[i]);
        if (strcmp(option->value, name) == 0) {
            option->options->settings.gpu = cards[i];
            option->options->names_gpu = true;
            return;
        }
        SB_PUSH(option->arena, known, name);
    }
    reject(option, sb_arena_format(option->arena, "one of %s", sb_words_join(option->arena, known, " ")));
}

static void take_capture(const given *option)
{
    sb_check_output(option->arena, &sb_capture_output, option->value);
    option->options->settings.capture = sb_absolute_path(option->arena, option->value);
}

static void take_on(const given *option)
{
    bool is_gpu = strcmp(option->value, "gpu") == 0;
    if (!is_gpu && strcmp(option->value, "cpu") != 0)
        reject(option, "cpu or gpu");
    option->options->on = is_gpu ? SB_ON_GPU : SB_ON_CPU;
}

static void take_as(const given *option)
{
    static const char *const names[] = {[SB_AS_GPU] = "gpu", [SB_AS_CPU] = "cpu", [SB_AS_EXACT] = "exact"};
    for (size_t i = 0; i < SB_COUNT(names); i++) {
        if (strcmp(option->value, names[i]) == 0) {
            option->options->settings.arithmetic = (sb_arithmetic)i;
            option->options->names_arithmetic = true;
            return;
        }
    }
    reject(option, "gpu, cpu or exact");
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
    option->options->settings.kernel = option->value;
}

static void take_launch(const given *option)
{
    const char *text = option->value;
    int64_t first = number(&text, 1, INT64_MAX), last = first;
    if (first > 0 && *text == '-')
        last = *++text ? number(&text, first, INT64_MAX) : INT64_MAX;
    if (last < 0 || *text)
        reject(option, "a launch counted from 1, or a range such as 5-8");
    option->options->settings.first_launch = (uint64_t)first;
    option->options->settings.last_launch = (uint64_t)last;
}

static void take_expect(const given *option)
{
    if (strcmp(option->value, "-") == 0)
        reject(option, "a file, since the standard input is the program's; for a command's output, use <(command)");
    SB_PUSH(option->arena, option->options->expected, option->value);
    option->options->settings.expect = true;
}

static void take_fail_on(const given *option)
{
    option->options->fail_on = 0;
    for (char *rest = sb_arena_format(option->arena, "%s", option->value); rest;) {
        const char *name = strsep(&rest, ",");
        if (strcmp(name, "none") != 0)
            option->options->fail_on |= sb_causes_named(option->arena, name);
    }
}

static void take_suppress(const given *option)
{
    sb_add_suppression(option->arena, &option->options->suppressions, option->value);
}

static void take_suppressions(const given *option)
{
    sb_read_suppressions(option->arena, &option->options->suppressions, option->value);
}

static void take_at(const given *option)
{
    const char *colon = strrchr(option->value, ':'), *text = colon ? colon + 1 : "";
    int64_t line = number(&text, 1, INT_MAX);
    if (line < 0 || *text || colon == option->value)
        reject(option, "a file and a line, such as kernel.py:25");
    option->options->settings.trace_file = sb_arena_text(option->arena, option->value, (size_t)(colon - option->value));
    option->options->settings.trace_line = (int)line;
}

static void take_index(const given *option)
{
    sb_settings *settings = &option->options->settings;
    int64_t *index = strcmp(option->name, "thread") == 0 ? settings->trace_thread : settings->trace_block;
    const char *text = option->value;
    for (int axis = 0; axis < 3; axis++) {
        index[axis] = number(&text, 0, INT_MAX);
        if (index[axis] >= 0 && !*text)
            return;
        if (index[axis] < 0 || *text++ != ',')
            break;
    }
    reject(option, "one to three indices, such as 3,0,0");
}

static void take_tolerance(const given *option)
{
    sb_tolerance *tolerance = &option->options->diff.tolerance;
    double *limit = strcmp(option->name, "ulps") == 0   ? &tolerance->ulps
                    : strcmp(option->name, "rtol") == 0 ? &tolerance->relative
                                                        : &tolerance->absolute;
    char *end;
    *limit = strtod(option->value, &end);
    if (*end || !(*limit >= 0) || isinf(*limit))
        reject(option, "a number that is not negative");
}

static void take_ignore_words(const given *option)
{
    option->options->diff.ignores_words = true;
}

static void take_shape(const given *option)
{
    sb_layout *shape = &option->options->diff.shape;
    *shape = (sb_layout){.count = 1};
    const char *text = option->value + strspn(option->value, "( ");
    do {
        char *end;
        if (!isdigit((unsigned char)*text) || !sb_add_axis(shape, strtoull(text, &end, 10)))
            reject(option, "the extents of the axes, such as 480,640");
        text = end + strspn(end, ",x) ");
    } while (*text);
}

static void take_dtype(const given *option)
{
    option->file->type = sb_dtype_named(option->value);
    if (!option->file->type.kind)
        reject(option, "float64, float32, float16, bfloat16, complex128, complex64, int8 to int64, uint8 to uint64 "
                       "or bool, with > in front for big-endian");
}

// The value's place among the choices, which end with NULL.
static int choice(const given *option, const char *const *choices, const char *wanted)
{
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(option->value, choices[i]) == 0)
            return i;
    reject(option, wanted);
}

static void take_order(const given *option)
{
    option->file->order = choice(option, (const char *[]){"C", "F", NULL}, "C or F") ? 'F' : 'C';
}

static void take_format(const given *option)
{
    option->file->format =
        SB_FORMAT_TEXT + choice(option, (const char *[]){"text", "raw", "fortran", NULL}, "text, raw or fortran");
}

static void take_decimal(const given *option)
{
    option->file->decimal = choice(option, (const char *[]){"point", "comma", NULL}, "point or comma") ? ',' : '.';
}

static void take_skip(const given *option)
{
    char *end;
    option->file->skip = strtoull(option->value, &end, 10);
    if (!isdigit((unsigned char)*option->value) || *end)
        reject(option, "a whole number");
}

static void take_label(const given *option)
{
    option->file->label = option->value;
}

static void take_array(const given *option)
{
    option->file->array = option->value;
}

enum {
    RUN = 1 << SB_COMMAND_RUN,
    WHY = 1 << SB_COMMAND_WHY,
    TRACE = 1 << SB_COMMAND_TRACE,
    DIFF = 1 << SB_COMMAND_DIFF,
    PROGRAMS = RUN | WHY | TRACE, // the commands that run a program
};

// In the order of the help. An option has several rows where its values are described one by one.
const sb_option sb_option_table[] = {
    {"expect", "FILE", WHY, take_expect, "also compare with the CPU results in this file; may be repeated"},
    {"fail-on", "CAUSE,...", WHY, take_fail_on, "the causes or classes that give status 1, or none (default: fault)"},
    {"all", NULL, WHY, take_all, "check everything; by default long work is sampled"},
    {"capture", "FILE", WHY, take_capture, "save the first chosen launch, for `samebits why FILE` on any machine"},
    {"as", "gpu", RUN, take_as, "the card's arithmetic (the default)"},
    {"as", "cpu", RUN, take_as, "a serial CPU loop's: no fusing or fast math, and threads in order"},
    {"as", "cpu --on gpu", RUN, take_as, "a CPU's at the card's speed, with the same math functions on both sides"},
    {"as", "exact", RUN, take_as, "high precision, rounded once on the way back to the host"},
    {"at", "FILE:LINE", TRACE, take_at, "the line to watch"},
    {"thread", "X[,Y[,Z]]", TRACE, take_index, "the thread, within its block"},
    {"block", "X[,Y[,Z]]", TRACE, take_index, "the block"},
    {"kernel", "PATTERN", WHY | TRACE, take_kernel, "only kernels whose names match this shell pattern"},
    {"launch", "N[-[M]]", WHY | TRACE, take_launch, "only these launches, counted from 1"},
    {"flags", "=FLAGS", PROGRAMS, take_flags, "more options for the compiler, when PROGRAM is a .cu or .f90 file"},
    {"gpu", "sm_90", PROGRAMS, take_gpu, "the card to model; sm_13 gives Tesla-generation arithmetic"},
    {"on", "cpu|gpu", PROGRAMS, take_on, "where kernels execute (default: on a card, if there is one)"},
    {"bits", "N", PROGRAMS, take_bits, "the precision of exact values, where the default leaves them uncertain"},
    {"threads", "N", PROGRAMS, take_threads, "how many CPU threads to use (default: one for each core)"},
    {"ulps", "N", DIFF, take_tolerance, "accept differences of up to N units in the last place"},
    {"rtol", "X", DIFF, take_tolerance, "accept differences of up to X times the larger magnitude"},
    {"atol", "X", DIFF, take_tolerance, "accept differences of up to X; with --rtol, up to the sum of the two"},
    {"ignore-words", NULL, DIFF, take_ignore_words, "compare only the numbers, and no words or strings"},
    {"json", "FILE", PROGRAMS | DIFF, take_json, "also write the report as JSON"},
    {"html", "FILE", WHY | DIFF, take_html, "also write the report as one page"},
    {"suppress", "RULE", PROGRAMS, take_suppress, "leave out findings that match CAUSE[:KERNEL][@[FILE:]LINE]"},
    {"suppressions", "FILE", PROGRAMS, take_suppressions, "the same, with a rule on each line"},
    {"shape", "N,M,...", DIFF, take_shape, "the shape of a file that does not state its own"},
    {"array", "NAME", DIFF, take_array, "compare only this array, of a file that holds several", .is_per_file = true},
    {"dtype", "TYPE", DIFF, take_dtype, "the numbers in a binary file: float64, float32, int32, complex128, '>f8', ...",
     .is_per_file = true},
    {"order", "C|F", DIFF, take_order,
     "whether the last index varies fastest (default) or the first (default for Fortran)", .is_per_file = true},
    {"skip", "N", DIFF, take_skip, "leave out the first N lines of text, bytes of a raw file, or Fortran records",
     .is_per_file = true},
    {"format", "FORMAT", DIFF, take_format, "text, raw or fortran, where the contents mislead", .is_per_file = true},
    {"decimal", "point|comma", DIFF, take_decimal, "the decimal mark of text, where the contents mislead",
     .is_per_file = true},
    {"label", "NAME", DIFF, take_label, "what the report calls the file", .is_per_file = true},
    {0},
};

const char *const sb_command_names[SB_COMMAND_COUNT] = {
    [SB_COMMAND_WHY] = "why",   [SB_COMMAND_RUN] = "run",     [SB_COMMAND_TRACE] = "trace",
    [SB_COMMAND_DIFF] = "diff", [SB_COMMAND_BUILD] = "build", [SB_COMMAND_DOCTOR] = "doctor"};

sb_command sb_command_named(const char *name)
{
    for (sb_command command = 0; command < SB_COMMAND_COUNT; command++)
        if (strcmp(name, sb_command_names[command]) == 0)
            return command;
    sb_raise(SB_INVALID, "'%s' is not one of why, run, trace, diff, build and doctor; see samebits --help", name);
}

bool sb_asks_for_help(const char *word)
{
    return word && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0);
}

static bool has_options(sb_command command)
{
    const sb_option *option = sb_option_table;
    while (option->name && !sb_has_option(command, option))
        option++;
    return option->name;
}

// The row for `word`, which is --name or --name=value.
static const sb_option *find_option(sb_command command, const char *word)
{
    const char *rest = word;
    size_t length = sb_skip(&rest, "--") ? strcspn(rest, "=") : 0;
    for (const sb_option *option = sb_option_table; option->name; option++) {
        if (strlen(option->name) != length || !sb_starts_with(rest, option->name))
            continue;
        if (sb_has_option(command, option))
            return option;
        if (1U << command & PROGRAMS && option->commands & PROGRAMS)
            sb_raise(SB_INVALID, "--%s is an option of `samebits %s`, not of `samebits %s`", option->name,
                     sb_command_names[__builtin_ctz(option->commands)], sb_command_names[command]);
    }
    sb_raise(SB_INVALID, "there is no option %s; see samebits %s --help", word, sb_command_names[command]);
}

// Returns the number of words that the option took.
static int take_option(sb_arena *arena, sb_options *options, const char *const *words)
{
    const sb_option *option = find_option(options->settings.command, words[0]);
    const char *equals = strchr(words[0], '='), *value = equals ? equals + 1 : words[1];
    if (option->value ? !value || (!*value && *option->value != '=') : equals != NULL)
        sb_raise(SB_INVALID, "--%s %s; see samebits %s --help", option->name,
                 option->value ? "needs a value" : "takes no value", sb_command_names[options->settings.command]);
    const char *comma = option->is_per_file && value ? strchr(value, ',') : NULL;
    const char *first = comma ? sb_arena_text(arena, value, (size_t)(comma - value)) : value;
    option->take(&(given){arena, options, &options->diff.files[0], option->name, first});
    if (option->is_per_file)
        option->take(&(given){arena, options, &options->diff.files[1], option->name, comma ? comma + 1 : value});
    return equals || !option->value ? 1 : 2;
}

static void check_outputs(sb_arena *arena, const sb_options *options)
{
    if (options->json)
        sb_check_output(arena, &sb_json_output, options->json);
    if (options->html)
        sb_check_output(arena, &sb_page_output, options->html);
    const char *outputs[] = {options->json, options->html, options->settings.capture};
    for (size_t i = 0; i < SB_COUNT(outputs); i++)
        for (size_t j = 0; j < i; j++)
            sb_keep_apart(arena, outputs[i], outputs[j], "another option's output");
}

static void take_files(sb_arena *arena, sb_options *options, sb_words paths)
{
    if (paths.count != 2)
        sb_raise(SB_INVALID, "name two files, as in: samebits diff cpu.npy gpu.npy");
    if (strcmp(paths.items[0], "-") == 0 && strcmp(paths.items[1], "-") == 0)
        sb_raise(SB_INVALID, "only one of the two files can be stdin; for two commands, use <(one) <(other)");
    for (int side = 0; side < 2; side++) {
        sb_file_options *file = &options->diff.files[side];
        file->path = paths.items[side];
        if (!file->label)
            file->label = strcmp(file->path, "-") == 0 ? "stdin" : file->path;
        sb_keep_apart(arena, options->json, file->path, "being compared");
        sb_keep_apart(arena, options->html, file->path, "being compared");
    }
    check_outputs(arena, options);
}

static void check_program(sb_arena *arena, sb_options *options)
{
    if (!*options->program)
        sb_raise(SB_INVALID, "name a program, as in: samebits %s script.py",
                 sb_command_names[options->settings.command]);
    check_outputs(arena, options);
    sb_keep_apart(arena, options->json, options->program[0], "the program");
    sb_keep_apart(arena, options->html, options->program[0], "the program");
    sb_keep_apart(arena, options->settings.capture, options->program[0], "the program");
    const char *outputs[] = {options->json, options->html, options->settings.capture};
    SB_EACH (path, options->expected)
        for (size_t i = 0; i < SB_COUNT(outputs); i++)
            sb_keep_apart(arena, outputs[i], *path, "being compared");
    if (options->settings.command == SB_COMMAND_TRACE && !options->settings.trace_file)
        sb_raise(SB_INVALID, "name the line to watch, as in: samebits trace --at kernel.py:25 kernel.py");
    if (options->settings.arithmetic == SB_AS_EXACT && options->on == SB_ON_GPU)
        sb_raise(SB_UNSUPPORTED,
                 "--as exact cannot go with --on gpu, since exact values are computed on the CPU only. "
                 "Leave out --on gpu; or use --as cpu --on gpu, which makes the card agree with the CPU");
    if (options->on == SB_ON_EITHER && (options->names_gpu || options->names_arithmetic))
        options->on = SB_ON_CPU;
}

sb_options sb_parse_options(sb_arena *arena, const char *const *words)
{
    sb_command command = sb_command_named(*words++);
    sb_options options = {
        .settings = {.command = command, .gpu = 90, .trace_thread = {-1, -1, -1}, .trace_block = {-1, -1, -1}},
        .fail_on = sb_causes_named(arena, "fault")};
    // Options may follow diff's files, whereas the words after a program's name are the program's own.
    sb_words paths = {0};
    while (*words && strcmp(*words, "--") != 0) {
        if (sb_asks_for_help(*words))
            return (sb_options){.settings.command = command, .wants_help = true};
        if (command == SB_COMMAND_DIFF && (**words != '-' || !(*words)[1]))
            SB_PUSH(arena, paths, *words++);
        else if (**words == '-' && has_options(command))
            words += take_option(arena, &options, words);
        else
            break;
    }
    options.program = words + (*words && strcmp(*words, "--") == 0);
    switch (command) {
    case SB_COMMAND_DIFF:
        sb_words_append(arena, &paths, options.program);
        take_files(arena, &options, paths);
        break;
    case SB_COMMAND_BUILD:
        if (!*options.program || **options.program == '-')
            sb_raise(SB_INVALID, "name the command that builds your program, as in: samebits build make");
        break;
    case SB_COMMAND_DOCTOR:
        if (*words)
            sb_raise(SB_INVALID, "doctor takes no arguments; see samebits doctor --help");
        break;
    default: check_program(arena, &options);
    }
    return options;
}

#include "diff/options.h"

#include "base/option.h"
#include "base/system.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char sb_diff_usage[] =
    "usage: samebits diff [options] A B\n"
    "\n"
    "Compares two saved results number by number, and says what the pattern of their differences suggests.\n"
    "A and B are NumPy, HDF5, netCDF, MATLAB, safetensors or PyTorch files, text (columns, CSV, JSON, logs), or raw\n"
    "or Fortran unformatted binary. Any may be compressed with gzip, and - is stdin.\n"
    "\n"
    "  --ulps N                accept differences of up to N units in the last place\n"
    "  --rtol X                accept differences of up to X times the larger magnitude\n"
    "  --atol X                accept differences of up to X; with --rtol, up to the sum of the two\n"
    "  --ignore-words          compare only the numbers, and no words or strings\n"
    "  --json FILE             also write the report as JSON\n"
    "  --html FILE             also write the report as one page\n"
    "  --shape N,M,...         the shape of a file that does not state its own\n"
    "\n"
    "These take one value for both files, or one for each, as in --dtype float32,float64:\n"
    "\n"
    "  --array NAME            compare only this array, of a file that holds several\n"
    "  --dtype TYPE            the numbers in a binary file: float64, float32, int32, complex128, '>f8', ...\n"
    "  --order C|F             whether the last index varies fastest (default) or the first (default for Fortran)\n"
    "  --skip N                leave out the first N lines of text, bytes of a raw file, or Fortran records\n"
    "  --format FORMAT         text, raw or fortran, where the contents mislead\n"
    "  --decimal point|comma   the decimal mark of text, where the contents mislead\n"
    "  --label NAME            what the report calls the file\n"
    "\n"
    "The status is 0 if the files agree, 1 if they differ, and 2 if they could not be compared.\n";

typedef struct given {
    sb_arena *arena;
    sb_diff_options *options;
    sb_file_options *file;
    sb_option typed;
} given;

static void take_tolerance(const given *option)
{
    sb_tolerance *tolerance = &option->options->tolerance;
    char *end;
    double value = strtod(option->typed.value, &end);
    if (*end || !(value >= 0) || isinf(value))
        sb_reject_value(option->typed, "a number that is not negative");
    *(*option->typed.name == 'u'   ? &tolerance->ulps
      : *option->typed.name == 'r' ? &tolerance->relative
                                   : &tolerance->absolute) = value;
}

static void take_report(const given *option)
{
    *(*option->typed.name == 'j' ? &option->options->json : &option->options->html) = option->typed.value;
}

static void take_shape(const given *option)
{
    sb_layout *shape = &option->options->shape;
    *shape = (sb_layout){.count = 1};
    const char *text = option->typed.value + strspn(option->typed.value, "( ");
    do {
        char *end;
        if (!isdigit((unsigned char)*text) || !sb_add_axis(shape, strtoull(text, &end, 10)))
            sb_reject_value(option->typed, "the extents of the axes, such as 480,640");
        text = end + strspn(end, ",x) ");
    } while (*text);
}

static void take_dtype(const given *option)
{
    option->file->type = sb_dtype_named(option->typed.value);
    if (!option->file->type.kind)
        sb_reject_value(option->typed,
                        "float64, float32, float16, bfloat16, complex128, complex64, int8 to int64, uint8 to uint64 "
                        "or bool, with > in front for big-endian");
}

// The value's place among the choices, which end with NULL.
static int choice(const given *option, const char *const *choices, const char *wanted)
{
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(option->typed.value, choices[i]) == 0)
            return i;
    sb_reject_value(option->typed, wanted);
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
    option->file->skip = strtoull(option->typed.value, &end, 10);
    if (!isdigit((unsigned char)*option->typed.value) || *end)
        sb_reject_value(option->typed, "a whole number");
}

static void take_label(const given *option)
{
    option->file->label = option->typed.value;
}

static void take_array(const given *option)
{
    option->file->array = option->typed.value;
}

static const struct option {
    const char *name;
    void (*take)(const given *option);
    bool is_for_each_file;
} table[] = {
    {"array", take_array, true}, {"atol", take_tolerance},      {"decimal", take_decimal, true},
    {"dtype", take_dtype, true}, {"format", take_format, true}, {"html", take_report},
    {"json", take_report},       {"label", take_label, true},   {"order", take_order, true},
    {"rtol", take_tolerance},    {"shape", take_shape},         {"skip", take_skip, true},
    {"ulps", take_tolerance},
};

// Gives the number of words that the option took.
static int take_option(sb_arena *arena, sb_diff_options *options, const char *const *words)
{
    sb_option typed = sb_option_at(arena, words);
    for (const struct option *option = table; option < table + SB_COUNT(table); option++) {
        if (strcmp(option->name, typed.name) != 0)
            continue;
        const char *value = typed.value;
        if (!value || !*value)
            sb_raise(SB_INVALID, "--%s needs a value; see samebits diff --help", typed.name);
        const char *comma = option->is_for_each_file ? strchr(value, ',') : NULL;
        const char *first = comma ? sb_arena_text(arena, value, (size_t)(comma - value)) : value;
        option->take(&(given){arena, options, &options->files[0], {typed.name, first}});
        if (option->is_for_each_file)
            option->take(&(given){arena, options, &options->files[1], {typed.name, comma ? comma + 1 : value}});
        return typed.is_one_word ? 1 : 2;
    }
    sb_raise(SB_INVALID, "there is no option %s; see samebits diff --help", words[0]);
}

sb_diff_options sb_parse_diff_options(sb_arena *arena, const char *const *words)
{
    sb_diff_options options = {0};
    sb_words paths = {0};
    for (bool are_paths = false; *words; words++) {
        if (are_paths || **words != '-' || !(*words)[1])
            SB_PUSH(arena, paths, *words);
        else if (strcmp(*words, "--") == 0)
            are_paths = true;
        else if (sb_asks_for_help(*words))
            return (sb_diff_options){.wants_help = true};
        else if (strcmp(*words, "--ignore-words") == 0)
            options.ignores_words = true;
        else
            words += take_option(arena, &options, words) - 1;
    }
    if (paths.count != 2)
        sb_raise(SB_INVALID, "name two files, as in: samebits diff cpu.npy gpu.npy");
    if (strcmp(paths.items[0], "-") == 0 && strcmp(paths.items[1], "-") == 0)
        sb_raise(SB_INVALID, "only one of the two files can be stdin; for two commands, use <(one) <(other)");
    for (int side = 0; side < 2; side++) {
        sb_file_options *file = &options.files[side];
        file->path = paths.items[side];
        if (!file->label)
            file->label = strcmp(file->path, "-") == 0 ? "stdin" : file->path;
    }
    return options;
}

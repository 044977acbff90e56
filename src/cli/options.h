// The command line. One table of options drives the parser, the help and the manual page.
#pragma once

#include "base/settings.h"
#include "base/system.h"
#include "cli/suppress.h"
#include "diff/options.h"

typedef enum sb_on { SB_ON_EITHER, SB_ON_CPU, SB_ON_GPU } sb_on;

typedef struct sb_options {
    sb_settings settings;
    sb_diff_options diff;
    const char *json, *html, *flags; // NULL when absent
    unsigned fail_on;                // a bit for each sb_cause
    sb_words expected;               // the files that --expect names, which the program may yet write
    sb_suppressions suppressions;
    const char *const *program; // and its arguments, ended by NULL
    sb_on on;
    bool names_gpu, names_arithmetic, wants_help;
} sb_options;

struct sb_given_option;

typedef struct sb_option {
    const char *name;
    // The value as the help shows it, or NULL for a switch. Only one that is shown with = in front may be empty.
    const char *value;
    unsigned commands; // a bit for each sb_command
    void (*take)(const struct sb_given_option *option);
    const char *help;
    bool is_per_file; // takes one value for both of diff's files, or two with a comma between
} sb_option;

// Ends with a row of zeros.
extern const sb_option sb_option_table[];
extern const char *const sb_command_names[SB_COMMAND_COUNT];

static inline bool sb_has_option(sb_command command, const sb_option *option)
{
    return option->commands & 1U << command;
}

// Raises if there is no such command.
sb_command sb_command_named(const char *name);

// `word` may be NULL.
bool sb_asks_for_help(const char *word);

// `words` starts with the command's name, and ends with NULL. Raises.
sb_options sb_parse_options(sb_arena *arena, const char *const *words);

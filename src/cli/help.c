// Each page is written once, as paragraphs, terms and examples, which come out as plain text or as roff.
#include "cli/help.h"

#include "cli/options.h"
#include "report/cause.h"

#include <string.h>

typedef struct page {
    FILE *out;
    sb_arena *arena;
    bool is_roff;
    int term_width;
} page;

// Roff gets the text escaped, after the request.
static void line(const page *p, const char *request, const char *text)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e", ['-'] = "\\-", ['\''] = "\\(aq", ['`'] = "\\(ga", ['~'] = "\\(ti", ['\n'] = "\n\\&"};
    if (p->is_roff)
        fprintf(p->out, "%s\\&", request);
    for (; *text; text++) {
        if (p->is_roff && *text > 0 && escapes[(int)*text])
            fputs(escapes[(int)*text], p->out);
        else
            fputc(*text, p->out);
    }
    fputc('\n', p->out);
}

static void usage(const page *p, const char *text)
{
    fputs(p->is_roff ? "" : "usage: ", p->out);
    line(p, ".B ", text);
}

static void blank_line(const page *p)
{
    fputs(p->is_roff ? "" : "\n", p->out);
}

static void paragraph(const page *p, const char *text)
{
    blank_line(p);
    line(p, ".PP\n", text);
}

static void term(const page *p, const char *name, const char *meaning)
{
    if (p->is_roff)
        line(p, ".TP\n.B ", name);
    else
        fprintf(p->out, "  %-*s ", p->term_width, name);
    line(p, "", meaning);
}

// `commands` ends with NULL.
static void examples(const page *p, const char *const *commands)
{
    fputs(p->is_roff ? ".PP\n.RS\n.EX\n" : "\n", p->out);
    for (; *commands; commands++) {
        fputs(p->is_roff ? "" : "  ", p->out);
        line(p, "", *commands);
    }
    fputs(p->is_roff ? ".EE\n.RE\n" : "", p->out);
}

static void list_causes(const page *p)
{
    blank_line(p);
    for (sb_class class = 0; class < SB_CLASS_COUNT; class ++) {
        sb_words names = {0};
        for (sb_cause cause = 0; cause < SB_CAUSE_COUNT; cause++)
            if (sb_causes[cause].class == class)
                SB_PUSH(p->arena, names, sb_cause_name(cause));
        term(p, sb_class_names[class], sb_words_join(p->arena, names, ", "));
    }
}

static void list_states(const page *p)
{
    blank_line(p);
    term(p, "ok", "found");
    term(p, "absent", "needed only for some programs; the next line says how to get it");
    term(p, "broken", "there, but cannot work; the next line says how to mend it");
}

static void list_options(const page *p, sb_command command)
{
    const sb_option *previous = NULL;
    for (const sb_option *option = sb_option_table; option->name; option++) {
        if (!sb_has_option(command, option))
            continue;
        bool starts_per_file = option->is_per_file && !(previous && previous->is_per_file);
        if (starts_per_file)
            paragraph(p, "These take one value for both files, or one for each, as in --dtype float32,float64:");
        if (starts_per_file || !previous)
            blank_line(p);
        const char *value = option->value ?: "", *space = *value && *value != '=' ? " " : "";
        term(p, sb_arena_format(p->arena, "--%s%s%s", option->name, space, value), option->help);
        previous = option;
    }
}

static const char program[] =
    "PROGRAM is a .py, .cu or .f90 file, any command, a capture, or KERNEL.ptx LAUNCH.json. Options come\n"
    "before it; what follows it is the program's own.";

// The options are listed between `operands` and `notes`.
static const struct command {
    sb_command command;
    const char *short_usage, *summary, *usage, *description;
    void (*list)(const page *p);
    const char *operands, *notes, *closing, *examples[4];
} commands[] = {
    {SB_COMMAND_WHY, "why PROGRAM", "name the causes, with the line and the cure of each",
     .usage = "samebits why [options] PROGRAM [ARGS...]",
     .description = "Runs the program, and replays its kernels with one thing changed at a time, to name why their\n"
                    "results differ from a CPU's. The report goes to stderr when the program ends. The causes are:",
     .list = list_causes, .operands = program,
     .closing = "The status is 0 with no fault, 1 with a fault, 2 when samebits could not do its job, and 3 when no\n"
                "fault was found but the program failed. Examples:",
     .examples = {"samebits why kernel.py", "samebits why --flags=-use_fast_math --html report.html solver.cu",
                  "samebits why --fail-on fault,order pytest tests/"}},
    {SB_COMMAND_RUN, "run PROGRAM", "run under a chosen arithmetic: the card's, a CPU's, or exact",
     .usage = "samebits run [options] PROGRAM [ARGS...]",
     .description = "Runs the program under a chosen arithmetic, without looking for causes.", .operands = program,
     .notes = "--as and --gpu imply --on cpu, unless --on says otherwise. On a card, --as cpu cannot settle races or\n"
              "the order of atomic adds, and warns of whatever may still differ.",
     .closing = "The status is the program's own, or 2 when samebits could not do its job. Examples:",
     .examples = {"samebits run --as cpu kernel.py", "samebits run --as cpu --on gpu kernel.py",
                  "samebits run --as exact --bits 512 solver.cu"}},
    {SB_COMMAND_TRACE, "trace PROGRAM", "show the values at one line of a kernel",
     .usage = "samebits trace --at FILE:LINE [options] PROGRAM [ARGS...]",
     .description = "Shows what a thread loads, computes and stores at one line of a kernel, with the card's value, a\n"
                    "CPU's and the exact one side by side.",
     .operands = program,
     .closing = "The status is the program's own, or 2 when samebits could not do its job. Example:",
     .examples = {"samebits trace --at kernel.py:25 --thread 3 --launch 2 kernel.py"}},
    {SB_COMMAND_DIFF, "diff A B", "compare two saved results", .usage = "samebits diff [options] A B",
     .description =
         "Compares two saved results number by number, and says what the pattern of their differences suggests.\n"
         "A and B are NumPy, HDF5, netCDF, MATLAB, safetensors or PyTorch files, text (columns, CSV, JSON, logs), or "
         "raw\n"
         "or Fortran unformatted binary. Any may be compressed with gzip, and - is stdin.",
     .closing = "The status is 0 if the files agree, 1 if they differ, and 2 if they could not be compared."},
    {SB_COMMAND_BUILD, "build COMMAND", "run make, cmake or a compiler so that kernels can be explained fully",
     .usage = "samebits build COMMAND...",
     .description =
         "Runs your own build command. Every nvcc and gfortran that it starts adds what `samebits why` needs\n"
         "to name lines and arrays, and to tell math functions from other arithmetic. The card's machine code\n"
         "stays the same. Start from a clean build, and with CMake from a new build folder.",
     .closing = "The status is the command's own. Examples:",
     .examples = {"samebits build make && samebits why ./program",
                  "samebits build cmake -B out && samebits build cmake --build out",
                  "samebits build nvcc -O2 main.cu kernels.cu -o program"}},
    {SB_COMMAND_DOCTOR, "doctor", "say what is found on this machine, and how to get what is missing",
     .usage = "samebits doctor",
     .description =
         "Looks for everything that samebits can use: its own files, the Python that runs your scripts, nvcc,\n"
         "gfortran, MPI and a card. It tries a small kernel with Numba and CuPy. Each line begins with:",
     .list = list_states, .closing = "The status is 1 if anything is broken, and otherwise 0."},
};

static void write_command(page p, const struct command *command)
{
    p.term_width = 23;
    usage(&p, command->usage);
    paragraph(&p, command->description);
    if (command->list)
        command->list(&p);
    if (command->operands)
        paragraph(&p, command->operands);
    list_options(&p, command->command);
    if (command->notes)
        paragraph(&p, command->notes);
    paragraph(&p, command->closing);
    if (*command->examples)
        examples(&p, command->examples);
}

static void write_overview(page p)
{
    p.term_width = 26;
    usage(&p, "samebits COMMAND [options] ...");
    paragraph(&p,
              "samebits runs a GPU program on the CPU with the card's exact bits, and says why GPU and CPU results\n"
              "differ. It needs no GPU and no driver.");
    blank_line(&p);
    for (size_t i = 0; i < SB_COUNT(commands); i++)
        term(&p, sb_arena_format(p.arena, "samebits %s", commands[i].short_usage), commands[i].summary);
    term(&p, "samebits help COMMAND", "show a command's options, as its --help does");
    term(&p, "samebits --version", "show the version");
    term(&p, "samebits --manual", "print the manual page, for man -l -");
    paragraph(&p, "Start with:");
    examples(&p, (const char *[]){"samebits why your_script.py", NULL});
}

void sb_write_help(FILE *out, sb_arena *arena, const char *command)
{
    if (!command || strcmp(command, "help") == 0) {
        write_overview((page){out, arena});
        return;
    }
    for (size_t i = 0; i < SB_COUNT(commands); i++)
        if (commands[i].command == sb_command_named(command))
            write_command((page){out, arena}, &commands[i]);
}

void sb_write_manual(FILE *out, sb_arena *arena)
{
    page p = {out, arena, .is_roff = true};
    fputs(".TH SAMEBITS 1 \"\" \"samebits " SB_VERSION "\"\n.nr HY 0\n.nh\n.ad l\n"
          ".SH NAME\nsamebits \\- explain why a GPU result differs from the CPU's\n.SH SYNOPSIS\n",
          out);
    write_overview(p);
    for (size_t i = 0; i < SB_COUNT(commands); i++) {
        fprintf(out, ".SH samebits %s\n", sb_command_names[commands[i].command]);
        write_command(p, &commands[i]);
    }
    fputs(".SH ENVIRONMENT\n", out);
    term(&p, "VIRTUAL_ENV, CONDA_PREFIX",
         "the environment whose Python runs a .py file, and whose wheels may hold nvcc");
    term(&p, "CUDA_HOME, CUDA_PATH", "where to look for nvcc, after PATH");
    term(&p, "SAMEBITS_PTXAS", "the ptxas that is asked what it fuses; if empty, none is");
    term(&p, "SAMEBITS_THREADS", "the most threads that libsamebits uses (default: one for each core)");
    term(&p, "TMPDIR", "where each run has a private folder, removed at its end (default: /tmp)");
    term(&p, "XDG_CACHE_HOME", "holds the folder samebits, of built programs (default: ~/.cache)");
    term(&p, "NO_COLOR", "turns colour off");
    fputs(".SH SEE ALSO\nThe manual in share/doc/samebits, under the folder that samebits is installed in.\n", out);
}

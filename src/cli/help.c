// Each text keeps to a form that the manual page is made from: a first paragraph of usage, then prose at the margin.
// An indented line is a term and its meaning, two spaces or more apart, or else an example.
#include "cli/help.h"

#include "base/text.h"
#include "diff/options.h"

#include <string.h>

static const char overview[] =
    "usage: samebits COMMAND [options] ...\n"
    "\n"
    "samebits runs a GPU program on the CPU with the card's exact bits, and says why GPU and CPU results\n"
    "differ. It needs no GPU and no driver.\n"
    "\n"
    "  samebits why PROGRAM       name the causes, with the line and the cure of each\n"
    "  samebits run PROGRAM       run under a chosen arithmetic: the card's, a CPU's, or exact\n"
    "  samebits trace PROGRAM     show the values at one line of a kernel\n"
    "  samebits diff A B          compare two saved results\n"
    "  samebits build COMMAND     run make, cmake or a compiler so that kernels can be explained fully\n"
    "  samebits doctor            say what is found on this machine, and how to get what is missing\n"
    "  samebits help COMMAND      show a command's options, as its --help does\n"
    "  samebits --version         show the version\n"
    "  samebits --manual          print the manual page, for man -l -\n"
    "\n"
    "Start with:\n"
    "\n"
    "  samebits why your_script.py\n";

#define PROGRAMS                                                                                                       \
    "PROGRAM is a .py, .cu or .f90 file, any command, a capture, or KERNEL.ptx LAUNCH.json. Options come\n"            \
    "before it; what follows it is the program's own.\n"

#define CHOOSING_LAUNCHES                                                                                              \
    "  --kernel PATTERN        only kernels whose names match this shell pattern\n"                                    \
    "  --launch N[-[M]]        only these launches, counted from 1\n"

#define COMMON_OPTIONS                                                                                                 \
    "  --flags=FLAGS           more options for the compiler, when PROGRAM is a .cu or .f90 file\n"                    \
    "  --gpu sm_90             the card to model; sm_13 gives Tesla-generation arithmetic\n"                           \
    "  --on cpu|gpu            where kernels execute (default: on a card, if there is one)\n"                          \
    "  --bits N                the precision of exact values, where the default leaves them uncertain\n"               \
    "  --threads N             how many CPU threads to use (default: one for each core)\n"                             \
    "  --json FILE             also write the report as JSON\n"                                                        \
    "  --suppress RULE         leave out findings that match CAUSE[:KERNEL][@[FILE:]LINE]\n"                           \
    "  --suppressions FILE     the same, with a rule on each line\n"

static const char why[] =
    "usage: samebits why [options] PROGRAM [ARGS...]\n"
    "\n"
    "Runs the program, and replays its kernels with one thing changed at a time, to name why their\n"
    "results differ from a CPU's. The report goes to stderr when the program ends. The causes are:\n"
    "\n"
    "  fault                   race, uninitialized, out-of-bounds, launch, barrier, transfer\n"
    "  difference              contraction, order, math-function, fast-math, conversion\n"
    "  amplifier               precision, discontinuity\n"
    "\n" PROGRAMS "\n"
    "  --expect FILE.npy       say what accounts for this CPU result of yours\n"
    "  --html FILE             also write the report as one page\n"
    "  --fail-on CAUSE,...     the causes or classes that give status 1, or none (default: fault)\n"
    "  --all                   check everything; by default long work is sampled\n"
    "  --capture FILE          save the first chosen launch, for `samebits why FILE` on any machine\n" CHOOSING_LAUNCHES
        COMMON_OPTIONS "\n"
    "The status is 0 with no fault, 1 with a fault, 2 when samebits could not do its job, and 3 when no\n"
    "fault was found but the program failed. Examples:\n"
    "\n"
    "  samebits why kernel.py\n"
    "  samebits why --flags=-use_fast_math --html report.html solver.cu\n"
    "  samebits why --fail-on fault,order pytest tests/\n";

static const char run[] =
    "usage: samebits run [options] PROGRAM [ARGS...]\n"
    "\n"
    "Runs the program under a chosen arithmetic, without looking for causes.\n"
    "\n" PROGRAMS "\n"
    "  --as gpu                the card's arithmetic (the default)\n"
    "  --as cpu                a serial CPU loop's: no fusing or fast math, and threads in order\n"
    "  --as cpu --on gpu       a CPU's at the card's speed, with the same math functions on both sides\n"
    "  --as exact              high precision, rounded once on the way back to the host\n" COMMON_OPTIONS "\n"
    "--as and --gpu imply --on cpu, unless --on says otherwise. On a card, --as cpu cannot settle races or\n"
    "the order of atomic adds, and warns of whatever may still differ.\n"
    "\n"
    "The status is the program's own, or 2 when samebits could not do its job. Examples:\n"
    "\n"
    "  samebits run --as cpu kernel.py\n"
    "  samebits run --as cpu --on gpu kernel.py\n"
    "  samebits run --as exact --bits 512 solver.cu\n";

static const char trace[] =
    "usage: samebits trace --at FILE:LINE [options] PROGRAM [ARGS...]\n"
    "\n"
    "Shows what a thread loads, computes and stores at one line of a kernel, with the card's value, a\n"
    "CPU's and the exact one side by side.\n"
    "\n" PROGRAMS "\n"
    "  --at FILE:LINE          the line to watch\n"
    "  --thread X[,Y[,Z]]      the thread, within its block\n"
    "  --block X[,Y[,Z]]       the block\n" CHOOSING_LAUNCHES COMMON_OPTIONS "\n"
    "The status is the program's own, or 2 when samebits could not do its job. Example:\n"
    "\n"
    "  samebits trace --at kernel.py:25 --thread 3 --launch 2 kernel.py\n";

static const char build[] =
    "usage: samebits build COMMAND...\n"
    "\n"
    "Runs your own build command. Every nvcc and gfortran that it starts adds what `samebits why` needs\n"
    "to name lines and arrays, and to tell math functions from other arithmetic. The card's machine code\n"
    "stays the same. Start from a clean build, and with CMake from a new build folder.\n"
    "\n"
    "The status is the command's own. Examples:\n"
    "\n"
    "  samebits build make && samebits why ./program\n"
    "  samebits build cmake -B out && samebits build cmake --build out\n"
    "  samebits build nvcc -O2 main.cu kernels.cu -o program\n";

static const char doctor[] =
    "usage: samebits doctor\n"
    "\n"
    "Looks for everything that samebits can use: its own files, the Python that runs your scripts, nvcc,\n"
    "gfortran, MPI and a card. It tries a small kernel with Numba and CuPy. Each line begins with:\n"
    "\n"
    "  ok                      found\n"
    "  absent                  needed only for some programs; the next line says how to get it\n"
    "  broken                  there, but cannot work; the next line says how to mend it\n"
    "\n"
    "The status is 1 if anything is broken, and otherwise 0.\n";

static const char environment[] =
    "  VIRTUAL_ENV, CONDA_PREFIX    the environment whose Python runs a .py file, and whose wheels may hold nvcc\n"
    "  CUDA_HOME, CUDA_PATH         where to look for nvcc, after PATH\n"
    "  SAMEBITS_PTXAS               the ptxas that is asked what it fuses; if empty, none is\n"
    "  SAMEBITS_THREADS             the most threads that libsamebits uses (default: one for each core)\n"
    "  TMPDIR                       where each run has a private folder, removed at its end (default: /tmp)\n"
    "  XDG_CACHE_HOME               holds the folder samebits, of built programs (default: ~/.cache)\n"
    "  NO_COLOR                     turns colour off\n";

static const struct {
    const char *name, *text;
} commands[] = {
    {"why", why}, {"run", run}, {"trace", trace}, {"diff", sb_diff_usage}, {"build", build}, {"doctor", doctor},
};

const char *sb_help(const char *command)
{
    if (!command || strcmp(command, "help") == 0)
        return overview;
    for (size_t i = 0; i < SB_COUNT(commands); i++)
        if (strcmp(command, commands[i].name) == 0)
            return commands[i].text;
    sb_raise(SB_INVALID, "'%s' is not one of why, run, trace, diff, build and doctor; see samebits --help", command);
}

// One line of input that roff takes for text alone.
static void write_text(FILE *out, const char *text, const char *end)
{
    static const char *const escapes[128] = {
        ['\\'] = "\\e", ['-'] = "\\-", ['\''] = "\\(aq", ['`'] = "\\(ga", ['~'] = "\\(ti"};
    fputs("\\&", out);
    for (; text < end; text++) {
        if (*text > 0 && escapes[(int)*text])
            fputs(escapes[(int)*text], out);
        else
            fputc(*text, out);
    }
    fputc('\n', out);
}

static void write_section(FILE *out, const char *text)
{
    enum { INDENT = 2 };
    static const char usage[] = "usage: ";
    bool starts_paragraph = true;
    for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        size_t indent = strspn(line, " ");
        const char *words = line + indent, *gap = memmem(words, (size_t)(end - words), "  ", 2);
        if (line == end) {
            starts_paragraph = true;
            continue;
        }
        if (indent == INDENT && gap) {
            fputs(".TP\n.B ", out);
            write_text(out, words, gap);
            words = gap + strspn(gap, " ");
        } else if (starts_paragraph) {
            fputs(".PP\n", out);
        }
        bool is_usage = sb_starts_with(line, usage), is_example = indent == INDENT && !gap;
        fputs(is_usage ? ".B " : is_example ? ".RS\n.EX\n" : "", out);
        write_text(out, is_usage ? line + strlen(usage) : words, end);
        fputs(is_example ? ".EE\n.RE\n" : "", out);
        starts_paragraph = false;
    }
}

void sb_write_manual(FILE *out)
{
    fputs(".TH SAMEBITS 1 \"\" \"samebits " SB_VERSION "\"\n.nr HY 0\n.nh\n.ad l\n"
          ".SH NAME\nsamebits \\- explain why a GPU result differs from the CPU's\n.SH SYNOPSIS\n",
          out);
    write_section(out, overview);
    for (size_t i = 0; i < SB_COUNT(commands); i++) {
        fprintf(out, ".SH samebits %s\n", commands[i].name);
        write_section(out, commands[i].text);
    }
    fputs(".SH ENVIRONMENT\n", out);
    write_section(out, environment);
    fputs(".SH SEE ALSO\nThe manual in share/doc/samebits, under the folder that samebits is installed in.\n", out);
}

#include "frontend/debug/host_code.h"

#include "base/ownership.h"
#include "base/text.h"
#include "frontend/debug/python_line.h"
#include "ptx/ir.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

typedef struct known_line {
    uintptr_t address;
    sb_place place;
    bool is_python, is_foreign_call; // it lies in the interpreter; in the library behind ctypes or cffi
} known_line;

enum { MOST_FRAMES = 64, MOST_INLINED = 64 };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static Dwfl *process;
static void *known_lines; // a search tree

// The standard search would ask servers on the network.
static int no_separate_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *file,
                            const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

static Dwfl_Module *module_at(uintptr_t address)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf, .find_debuginfo = no_separate_file};
    Dwfl_Module *module = process ? dwfl_addrmodule(process, address) : NULL;
    if (module)
        return module;
    if (!process && !(process = dwfl_begin(&callbacks)))
        return NULL;
    // A library may have been loaded since we last looked.
    dwfl_report_begin(process);
    dwfl_linux_proc_report(process, getpid());
    dwfl_report_end(process, NULL, NULL);
    return dwfl_addrmodule(process, address);
}

static bool is_stand_in(Dwfl_Module *module)
{
    const char *name = basename(dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
    return sb_starts_with(name, "libcuda") || sb_starts_with(name, "libsamebits");
}

void sb_visit_scopes(uintptr_t address, sb_scope_visitor *visit, void *context)
{
    pthread_mutex_lock(&lock);
    Dwfl_Module *module = module_at(address);
    Dwarf_Addr bias;
    Dwarf_Die *unit = module && !is_stand_in(module) ? dwfl_module_addrdie(module, address, &bias) : NULL;
    if (unit) {
        // The first search follows an inlined call to where it was defined; the second, to where it was inlined.
        Dwarf_Die *defined = NULL, *scopes = NULL;
        int count = dwarf_getscopes(unit, address - bias, &defined) > 0 ? dwarf_getscopes_die(defined, &scopes) : 0;
        visit(unit, address - bias, scopes, count, context);
        free(defined);
        free(scopes);
    }
    pthread_mutex_unlock(&lock);
}

uintptr_t sb_symbol_beside(uintptr_t address, const char *name)
{
    pthread_mutex_lock(&lock);
    Dwfl_Module *module = module_at(address);
    GElf_Addr found = 0;
    for (int index = module ? dwfl_module_getsymtab(module) : 0; !found && index-- > 0;) {
        GElf_Sym symbol;
        GElf_Addr value;
        const char *its_name = dwfl_module_getsym_info(module, index, &symbol, &value, NULL, NULL, NULL);
        if (its_name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && strcmp(its_name, name) == 0)
            found = value;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

bool sb_dwarf_type(Dwarf_Die *entry, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static Dwarf_Word number_of(Dwarf_Die *scope, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(scope, name, &attribute), &number) == 0 ? number : 0;
}

static void find_users_line(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die *scopes, int count, void *place)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    Dwarf_Files *files;
    if (!line || dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return;
    sb_location frames[MOST_INLINED] = {{.place.file = sb_lasting_path(unit, dwarf_linesrc(line, NULL, NULL))}};
    dwarf_lineno(line, &frames[0].place.line);
    dwarf_linecol(line, &frames[0].place.column);
    for (int scope = 0, depth = 1; scope < count && depth < MOST_INLINED; scope++) {
        if (dwarf_tag(&scopes[scope]) != DW_TAG_inlined_subroutine)
            continue;
        const char *file = dwarf_filesrc(files, number_of(&scopes[scope], DW_AT_call_file), NULL, NULL);
        frames[depth].place = (sb_place){sb_lasting_path(unit, file), (int)number_of(&scopes[scope], DW_AT_call_line),
                                         (int)number_of(&scopes[scope], DW_AT_call_column)};
        frames[depth - 1].inlined_at = &frames[depth];
        depth++;
    }
    sb_place found = sb_location_for_user(frames);
    // nvcc reformats host code before compiling it, which keeps the lines but not the columns.
    if (sb_ends_with(dwarf_diename(unit) ?: "", ".cudafe1.cpp"))
        found.column = 0;
    if (found.file && sb_ownership_of(found.file) == SB_OWNED_BY_USER)
        *(sb_place *)place = found;
}

static int compare_lines(const void *left, const void *right)
{
    uintptr_t a = ((const known_line *)left)->address, b = ((const known_line *)right)->address;
    return (a > b) - (a < b);
}

extern int Py_IsInitialized(void) __attribute__((weak, visibility("default")));

// An installed binary is skipped, since its source files were on the machine that built it.
static void look_up(known_line *line)
{
    Dl_info binary = {0}, python = {0};
    dladdr((void *)line->address, &binary);
    const char *path = binary.dli_fname ?: "";
    line->is_python = Py_IsInitialized && dladdr(Py_IsInitialized, &python) && python.dli_fbase == binary.dli_fbase;
    line->is_foreign_call = sb_starts_with(basename(path), "libffi") || sb_starts_with(basename(path), "_cffi_backend");
    if (!line->is_python && !line->is_foreign_call && sb_ownership_of(path) == SB_OWNED_BY_USER)
        sb_visit_scopes(line->address, find_users_line, &line->place);
}

static known_line line_at(uintptr_t address)
{
    known_line line = {address}, **known = tfind(&line, &known_lines, compare_lines);
    if (known)
        return **known;
    look_up(&line);
    known_line *kept = malloc(sizeof *kept);
    if (kept) {
        *kept = line;
        if (!tsearch(kept, &known_lines, compare_lines))
            free(kept);
    }
    return line;
}

sb_place sb_line_of_call(const void *return_address)
{
    pthread_mutex_lock(&lock);
    sb_place place = line_at((uintptr_t)return_address - 1).place;
    pthread_mutex_unlock(&lock);
    return place;
}

typedef struct walk {
    known_line line;
    bool is_foreign_call;
    int frames;
} walk;

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *context)
{
    walk *state = context;
    int is_interrupted = 0; // by a signal, so that the address is not one that a call returns to
    uintptr_t address = _Unwind_GetIPInfo(frame, &is_interrupted);
    if (address)
        state->line = line_at(address - !is_interrupted);
    state->is_foreign_call |= state->line.is_foreign_call;
    bool is_done = state->line.place.file || state->line.is_python || ++state->frames == MOST_FRAMES;
    return is_done ? _URC_END_OF_STACK : _URC_NO_REASON;
}

sb_place sb_caller_line(void)
{
    walk state = {0};
    pthread_mutex_lock(&lock);
    _Unwind_Backtrace(visit_frame, &state);
    pthread_mutex_unlock(&lock);
    return state.line.is_python ? sb_python_line(state.is_foreign_call) : state.line.place;
}

// NumPy and Numba release the GIL in their loops, and the stack cannot be followed out of Numba's code.
sb_place sb_interrupted_line(void)
{
    sb_place place = sb_caller_line();
    return place.file || !sb_is_python_thread() ? place : sb_python_line(true);
}

#include "device/kernel_names.h"

#include "base/demangle.h"
#include "base/files.h"

#include <string.h>

// Longer names, such as those of Thrust's kernels, help nobody.
enum { LONGEST_QUALIFIED = 40, LONGEST_NAME = 80 };

// What makes two kernels the same one. The overloads of a Numba kernel are, and so are the copies of a template's
// instance in several modules.
typedef struct identity {
    const char *signature;
    sb_place defined_at;
} identity;

// The first of the kernel's own lines, or for a library's kernel the first of the user's code that it runs.
static sb_place definition_of(const sb_function *function)
{
    sb_place inlined = {0};
    SB_EACH (instruction, function->instructions) {
        sb_place place = sb_location_for_user(instruction->location);
        if (place.file && !instruction->location->inlined_at)
            return place;
        inlined = inlined.file ? inlined : place;
    }
    return inlined;
}

static const sb_spellings *spellings_of(sb_kernel *kernel)
{
    if (!kernel->spellings.forms[SB_NAME_PLAIN])
        kernel->spellings = sb_demangle(&kernel->image->arena, kernel->function->name);
    return &kernel->spellings;
}

// The shortest form that tells the kernel from the others of its module, so that all of a family are named alike.
static sb_name_form form_in_module(sb_kernel *kernel)
{
    const char *const *own = spellings_of(kernel)->forms;
    sb_name_form form = strlen(own[SB_NAME_QUALIFIED]) <= LONGEST_QUALIFIED ? SB_NAME_QUALIFIED : SB_NAME_PLAIN;
    SB_EACH (other, kernel->image->kernels)
        while (other != kernel && form < SB_NAME_SIGNATURE && strlen(own[form + 1]) <= LONGEST_NAME &&
               strcmp(own[form], spellings_of(other)->forms[form]) == 0 &&
               strcmp(own[SB_NAME_SIGNATURE], other->spellings.forms[SB_NAME_SIGNATURE]) != 0)
            form++;
    return form;
}

// Takes the name unless a different kernel has it.
static bool claim(sb_session *session, const char *name, identity own)
{
    sb_arena *arena = &session->arena;
    identity *holder = sb_map_record(arena, &session->names, name, strlen(name), sizeof *holder);
    if (!holder->signature) {
        const char *file = own.defined_at.file;
        *holder = (identity){sb_arena_format(arena, "%s", own.signature),
                             {file ? sb_arena_format(arena, "%s", file) : NULL, own.defined_at.line}};
    }
    return strcmp(holder->signature, own.signature) == 0 && sb_is_same_place(holder->defined_at, own.defined_at);
}

static const char *unique_name(sb_session *session, sb_kernel *kernel, const char *given)
{
    sb_arena *arena = &kernel->image->arena;
    identity own = {given ?: spellings_of(kernel)->forms[SB_NAME_SIGNATURE], kernel->defined_at};
    const char *name = given ? sb_arena_format(arena, "%s", given) : kernel->spellings.forms[form_in_module(kernel)];
    if (claim(session, name, own))
        return name;
    for (sb_name_form form = SB_NAME_QUALIFIED; !given && form < SB_NAME_FORMS; form++) {
        const char *longer = kernel->spellings.forms[form];
        if (strlen(longer) > strlen(name) && strlen(longer) <= LONGEST_NAME && claim(session, longer, own))
            return longer;
    }
    if (own.defined_at.file) {
        name = sb_arena_format(arena, "%s (%s:%d)", name, sb_name_of(own.defined_at.file), own.defined_at.line);
        if (claim(session, name, own))
            return name;
    }
    for (unsigned number = 2;; number++) {
        const char *numbered = sb_arena_format(arena, "%s (%u)", name, number);
        if (claim(session, numbered, own))
            return numbered;
    }
}

void sb_name_kernel(sb_session *session, const sb_request *request)
{
    sb_kernel *kernel = request->kernel;
    if (kernel->image->is_trusted)
        return;
    if (!kernel->is_named) {
        kernel->defined_at = definition_of(kernel->function);
        kernel->name = unique_name(session, kernel, request->name);
        kernel->is_named = true;
        kernel->has_given_name = request->name;
    }
    if (session->faults)
        sb_report_kernel(session->report, kernel->name, kernel->defined_at, request->origin.place);
}

bool sb_is_chosen_kernel(const sb_settings *settings, const sb_kernel *kernel)
{
    return !settings->kernel || sb_matches_name(settings->kernel, kernel->name) ||
           (!kernel->has_given_name && sb_matches_name(settings->kernel, kernel->function->name));
}

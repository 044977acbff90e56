#include "intercept/driver/passed.h"

#include "base/map.h"
#include "frontend/debug/variables.h"
#include "intercept/common/host_data.h"
#include "intercept/driver/state.h"

#include <dwarf.h>
#include <stdio.h>

enum { MOST_ARGUMENTS = 64, MOST_LOOKS = 8 };

static _Thread_local const sb_passed *from_hook;

// Only the latest launch is described, and the lock is held from then until it has run.
static sb_passed latest;
static sb_passed_argument arguments[MOST_ARGUMENTS];
static const void *latest_packed;

void samebits_set_passed(const sb_passed *passed)
{
    from_hook = passed;
}

typedef struct look {
    const void *subject; // a kernel, or the file of a copy
    uint64_t line;
    unsigned count;
} look;

static void count_look(void *context)
{
    static sb_arena arena;
    static sb_map counts;
    look *at = context;
    at->count = ++*(unsigned *)sb_map_record(&arena, &counts, at, offsetof(look, count), sizeof(unsigned));
}

// Walking the stack is slow, and a line's types seldom change, so only its first few calls are looked at.
static bool is_worth_a_look(const void *subject, sb_place place)
{
    look at = {subject, (uint64_t)place.line};
    return sb_the_driver.settings.command == SB_COMMAND_WHY && !sb_is_python_file(place.file) &&
           !sb_protect(count_look, &at, NULL) && at.count <= MOST_LOOKS;
}

static sb_host_type type_of(const sb_host_variable *variable)
{
    sb_host_type type = {SB_HOST_UNSIGNED, variable->element_size};
    if (variable->encoding == DW_ATE_float || variable->encoding == DW_ATE_complex_float)
        type.kind = variable->encoding == DW_ATE_float ? SB_HOST_REAL : SB_HOST_COMPLEX;
    else if (variable->encoding == DW_ATE_signed || variable->encoding == DW_ATE_signed_char)
        type.kind = SB_HOST_SIGNED;
    (void)snprintf(type.name, sizeof type.name, "%s", variable->type_name ?: "");
    return type;
}

typedef struct array_search {
    uintptr_t address;
    sb_host_type type;
    bool is_disputed;
} array_search;

// Bytes may stand for anything, so they say nothing.
static void visit_for_array(const sb_host_variable *variable, void *context)
{
    array_search *search = context;
    bool is_about = !variable->is_pointer && search->address - variable->address < variable->size;
    if (variable->is_pointer && variable->size == sizeof(uintptr_t))
        is_about = *(const uintptr_t *)variable->address == search->address;
    if (!is_about || variable->element_size <= 1)
        return;
    sb_host_type type = type_of(variable);
    search->is_disputed |= search->type.size && (search->type.size != type.size || search->type.kind != type.kind);
    search->type = type;
}

sb_host_type sb_type_of_host_array(const void *address, sb_place place)
{
    array_search search = {(uintptr_t)address};
    if (place.file && is_worth_a_look(place.file, place))
        sb_visit_host_variables(visit_for_array, &search);
    return search.is_disputed ? (sb_host_type){0} : search.type;
}

typedef struct argument_search {
    const sb_function *kernel;
    void *const *pointers;
} argument_search;

// A list that is longer than the parameters may serve several kernels.
static void visit_for_list(const sb_host_variable *variable, void *context)
{
    const argument_search *search = context;
    if (variable->is_pointer && variable->address == (uintptr_t)search->pointers && variable->size > sizeof(void *) &&
        variable->size / sizeof(void *) < search->kernel->parameters.count)
        latest.total = (int32_t)(variable->size / sizeof(void *));
}

// A structure's address is also that of its first member, so structures are left out.
static void visit_for_arguments(const sb_host_variable *variable, void *context)
{
    const argument_search *search = context;
    uint32_t count = latest.total < 0 ? search->kernel->parameters.count : (uint32_t)latest.total;
    for (uint32_t i = 0; i < count && latest.count < MOST_ARGUMENTS && variable->encoding; i++) {
        const sb_variable *parameter = search->kernel->parameters.items[i].variable;
        if ((uintptr_t)search->pointers[i] - variable->address < variable->size && parameter->type != SB_TYPE_B8 &&
            (variable->element_size > 1 || variable->size == 1))
            arguments[latest.count++] = (sb_passed_argument){type_of(variable), i, variable->is_pointer};
    }
}

const sb_passed *sb_note_passed(const sb_function *kernel, void *const *pointers, const void *packed, sb_place place)
{
    latest_packed = NULL;
    if (from_hook) {
        latest = *from_hook;
        latest.count = latest.count < MOST_ARGUMENTS ? latest.count : MOST_ARGUMENTS;
        memcpy(arguments, latest.arguments, latest.count * sizeof *arguments);
    } else if (pointers && is_worth_a_look(kernel, place)) {
        latest = (sb_passed){.total = -1};
        sb_visit_host_variables(visit_for_list, &(argument_search){kernel, pointers});
        sb_visit_host_variables(visit_for_arguments, &(argument_search){kernel, pointers});
    } else {
        return NULL;
    }
    for (sb_passed_argument *each = arguments; pointers && each < arguments + latest.count; each++)
        if (!each->is_array && each->parameter < kernel->parameters.count && pointers[each->parameter])
            memcpy(&each->bits, pointers[each->parameter],
                   each->type.size < sizeof each->bits ? each->type.size : sizeof each->bits);
    latest.arguments = arguments;
    latest_packed = packed;
    return &latest;
}

const sb_passed *sb_passed_for(const void *packed)
{
    return packed == latest_packed ? &latest : NULL;
}

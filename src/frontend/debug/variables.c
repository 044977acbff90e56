#include "frontend/debug/variables.h"

#include "base/map.h"
#include "frontend/debug/host_code.h"

#include <dwarf.h>
#include <pthread.h>
#include <unwind.h>

enum { MOST_FRAMES = 32, MOST_USER_FRAMES = 6, MOST_NESTING = 6, MOST_VARIABLES = 2048 };

typedef struct placed {
    sb_host_variable variable; // with an address from the frame's base, unless it is static
    bool is_static;
} placed;

// What is in scope at a return address.
typedef struct scope {
    SB_LIST(placed) variables;
    bool is_known;
} scope;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sb_arena arena;
static sb_map scopes; // by return address

static bool read_constant(Dwarf_Die *entry, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), value) == 0;
}

static void strip_arrays(Dwarf_Die *type)
{
    while (dwarf_tag(type) == DW_TAG_array_type && sb_dwarf_type(type, type))
        continue;
}

static void read_number(Dwarf_Die *type, sb_host_variable *variable)
{
    Dwarf_Word encoding;
    if (dwarf_tag(type) != DW_TAG_base_type || !read_constant(type, DW_AT_encoding, &encoding) ||
        dwarf_bytesize(type) <= 0)
        return;
    variable->encoding = (unsigned)encoding;
    variable->element_size = (unsigned)dwarf_bytesize(type);
    variable->type_name = sb_arena_format(&arena, "%s", dwarf_diename(type) ?: "number");
}

// A structure gives its members, which is how a std::vector shows the type of its elements.
static void add_variable(scope *into, Dwarf_Die *thing, placed where, int depth)
{
    Dwarf_Die type, inner;
    Dwarf_Word size, offset;
    if (into->variables.count == MOST_VARIABLES || !sb_dwarf_type(thing, &type) || dwarf_aggregate_size(&type, &size))
        return;
    if (dwarf_tag(&type) == DW_TAG_structure_type || dwarf_tag(&type) == DW_TAG_class_type) {
        for (int end = depth < MOST_NESTING ? dwarf_child(&type, &inner) : 1; !end;
             end = dwarf_siblingof(&inner, &inner)) {
            if (!read_constant(&inner, DW_AT_data_member_location, &offset) || dwarf_hasattr(&inner, DW_AT_bit_size))
                continue;
            placed member = where;
            member.variable.address += offset;
            add_variable(into, &inner, member, depth + 1);
        }
        return;
    }
    strip_arrays(&type);
    where.variable.size = size;
    where.variable.is_pointer = dwarf_tag(&type) == DW_TAG_pointer_type;
    if (!where.variable.is_pointer || sb_dwarf_type(&type, &type)) {
        strip_arrays(&type);
        read_number(&type, &where.variable);
    }
    if (where.variable.is_pointer || where.variable.encoding)
        SB_PUSH(&arena, into->variables, where);
}

// The one step of a location at this address, or NULL if it has more.
static const Dwarf_Op *sole_step(Dwarf_Die *entry, unsigned name, Dwarf_Addr address)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *steps;
    size_t count;
    return dwarf_attr(entry, name, &attribute) && dwarf_getlocation_addr(&attribute, address, &steps, &count, 1) == 1 &&
                   count == 1
               ? steps
               : NULL;
}

typedef struct reading {
    scope *into;
    uintptr_t call;
    Dwarf_Addr address;
    Dwarf_Die *scopes;
    int count;
} reading;

static void read_scopes(void *context)
{
    const reading *state = context;
    int function = 0;
    while (function < state->count && dwarf_tag(&state->scopes[function]) != DW_TAG_subprogram)
        function++;
    const Dwarf_Op *base =
        function < state->count ? sole_step(&state->scopes[function], DW_AT_frame_base, state->address) : NULL;
    for (int i = 0; i < state->count; i++) {
        Dwarf_Die entry;
        for (int end = dwarf_child(&state->scopes[i], &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
            bool is_variable = dwarf_tag(&entry) == DW_TAG_variable || dwarf_tag(&entry) == DW_TAG_formal_parameter;
            const Dwarf_Op *step = is_variable ? sole_step(&entry, DW_AT_location, state->address) : NULL;
            // The linker gives the address 0 to a variable that it has dropped.
            if (step && step->atom == DW_OP_addr && step->number)
                add_variable(state->into, &entry, (placed){{step->number + state->call - state->address}, true}, 0);
            else if (step && step->atom == DW_OP_fbreg && i <= function && base && base->atom == DW_OP_call_frame_cfa)
                add_variable(state->into, &entry, (placed){{step->number}}, 0);
        }
    }
}

static void visit_scopes(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die *found, int count, void *context)
{
    (void)unit;
    reading *state = context;
    *state = (reading){state->into, state->call, address, found, count};
    sb_protect(read_scopes, state, NULL);
}

typedef struct walk {
    void (*visit)(const sb_host_variable *variable, void *context);
    void *context;
    uintptr_t calls[MOST_FRAMES], stack_pointers[MOST_FRAMES];
    unsigned count;
} walk;

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *frame, void *context)
{
    walk *state = context;
    state->calls[state->count] = _Unwind_GetIP(frame);
    state->stack_pointers[state->count] = _Unwind_GetCFA(frame);
    return ++state->count == MOST_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

// A frame's base is its caller's stack pointer at the call.
static void visit_frames(void *context)
{
    const walk *state = context;
    for (unsigned i = 0, visited = 0; i + 1 < state->count && visited < MOST_USER_FRAMES; i++) {
        scope *known = SB_RECORD(&arena, &scopes, state->calls[i], scope);
        if (!known->is_known && state->calls[i] && sb_line_of_call((const void *)state->calls[i]).file)
            sb_visit_scopes(state->calls[i] - 1, visit_scopes, &(reading){known, state->calls[i] - 1});
        known->is_known = true;
        visited += known->variables.count > 0;
        SB_EACH (each, known->variables) {
            sb_host_variable variable = each->variable;
            variable.address += each->is_static ? 0 : state->stack_pointers[i + 1];
            state->visit(&variable, state->context);
        }
    }
}

void sb_visit_host_variables(void (*visit)(const sb_host_variable *variable, void *context), void *context)
{
    walk state = {visit, context};
    _Unwind_Backtrace(note_frame, &state);
    pthread_mutex_lock(&lock);
    sb_protect(visit_frames, &state, NULL);
    pthread_mutex_unlock(&lock);
}

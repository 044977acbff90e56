#include "frontend/debug/outlined.h"

#include "frontend/debug/host_code.h"

#include <dwarf.h>
#include <stdio.h>
#include <string.h>

enum { DEEPEST_SCOPE = 32, DEEPEST_STACK = 16 };

typedef struct reading {
    sb_allocation_finder *find;
    const sb_outlined *region;
    uint64_t table;
    sb_array_view *arrays;
    size_t room;
    sb_region_words words;
    Dwarf_Addr entry;
    sb_array_view scalars[2]; // the type, and the name if unique, of 4-byte and 8-byte variables with no location
} reading;

static bool load(const reading *state, uint64_t address, uint64_t *value)
{
    const sb_allocation *allocation = state->find(address);
    if (!allocation || allocation->size - (address - allocation->address) < sizeof *value)
        return false;
    memcpy(value, allocation->bytes + (address - allocation->address), sizeof *value);
    return true;
}

// Evaluates a DWARF expression as at the function's entry, with the table as its first argument, but reading the
// device's memory.
static bool evaluate(const reading *state, Dwarf_Attribute *expression, uint64_t object, uint64_t *value)
{
    Dwarf_Op *steps;
    size_t count, depth = 0;
    uint64_t stack[DEEPEST_STACK + 1] = {0};
    if (!expression || dwarf_getlocation_addr(expression, state->entry, &steps, &count, 1) != 1)
        return false;
    for (const Dwarf_Op *step = steps; step < steps + count; step++) {
        uint64_t *top = &stack[depth];
        if (depth == DEEPEST_STACK)
            return false;
        if (step->atom >= DW_OP_lit0 && step->atom <= DW_OP_lit31)
            stack[++depth] = step->atom - DW_OP_lit0;
        else if (step->atom == DW_OP_breg5)
            stack[++depth] = state->table + step->number;
        else if (step->atom == DW_OP_push_object_address)
            stack[++depth] = object;
        else if (step->atom == DW_OP_plus_uconst)
            *top += step->number;
        else if (step->atom == DW_OP_plus && depth > 1)
            stack[--depth] += *top;
        else if (step->atom == DW_OP_minus && depth > 1)
            stack[--depth] -= *top;
        else if (step->atom == DW_OP_mul && depth > 1)
            stack[--depth] *= *top;
        else if (step->atom != DW_OP_deref || !load(state, *top, top))
            return false;
    }
    *value = stack[depth];
    return depth == 1;
}

// Leaves `value` alone if the attribute is absent.
static bool read_number(const reading *state, Dwarf_Die *thing, unsigned name, uint64_t object, int64_t *value)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr_integrate(thing, name, &attribute))
        return true;
    if (dwarf_whatform(&attribute) == DW_FORM_sdata || dwarf_whatform(&attribute) == DW_FORM_implicit_const)
        return dwarf_formsdata(&attribute, value) == 0;
    return dwarf_formudata(&attribute, (Dwarf_Word *)value) == 0 ||
           evaluate(state, &attribute, object, (uint64_t *)value);
}

static void read_element(const reading *state, Dwarf_Die *type, sb_array_view *array)
{
    int64_t encoding = 0, size = dwarf_bytesize(type);
    read_number(state, type, DW_AT_encoding, 0, &encoding);
    array->element_size = size > 0 ? (uint32_t)size : 0;
    int64_t real_size = encoding == DW_ATE_float ? size : encoding == DW_ATE_complex_float ? size / 2 : 0;
    if (real_size == 4 || real_size == 8)
        array->type = real_size == 4 ? SB_TYPE_F32 : SB_TYPE_F64;
    else if ((encoding == DW_ATE_signed || encoding == DW_ATE_boolean) && (size == 4 || size == 8))
        array->type = size == 4 ? SB_TYPE_S32 : SB_TYPE_S64;
}

// An array whose bounds are not all known keeps no dimensions.
static void read_bounds(const reading *state, Dwarf_Die *type, uint64_t descriptor, sb_array_view *array)
{
    Dwarf_Die range;
    uint32_t count = 0;
    int64_t stride = array->element_size;
    for (int end = dwarf_child(type, &range); !end; end = dwarf_siblingof(&range, &range), count++) {
        int64_t lower = 1, upper = INT64_MIN;
        if (count == SB_MOST_DIMENSIONS || !read_number(state, &range, DW_AT_lower_bound, descriptor, &lower) ||
            !read_number(state, &range, DW_AT_upper_bound, descriptor, &upper) || upper < lower ||
            !read_number(state, &range, DW_AT_byte_stride, descriptor, &stride))
            return;
        array->lower[count] = lower;
        array->shape[count] = upper - lower + 1;
        array->strides[count] = stride;
        stride *= array->shape[count];
    }
    array->dimensions = count;
    array->extent = stride > 0 ? (uint64_t)stride : 0;
}

// The compiler keeps a reduction's variable in a register, and does not say where in the table it came from.
static void note_scalar(reading *state, const sb_array_view *scalar)
{
    sb_array_view *known = &state->scalars[scalar->element_size == 8];
    bool is_first = !known->type;
    if (is_first || known->type == SB_TYPE_S32 || known->type == SB_TYPE_S64)
        *known = *scalar;
    if (!is_first)
        *known->name = '\0';
}

static void add(reading *state, sb_array_view array)
{
    array.is_fortran = state->words.is_fortran;
    if (state->words.array_count < state->room)
        state->arrays[state->words.array_count++] = array;
}

static void read_variable(reading *state, Dwarf_Die *variable)
{
    const char *name = dwarf_diename(variable);
    Dwarf_Die type, element;
    Dwarf_Attribute attribute;
    if (!name || !sb_dwarf_type(variable, &type))
        return;
    sb_array_view array = {0};
    (void)snprintf(array.name, sizeof array.name, "%.*s", (int)strcspn(name, "."), name); // y.0 points to y's data
    bool is_located = evaluate(state, dwarf_attr(variable, DW_AT_location, &attribute), 0, &array.address);
    while (is_located && (dwarf_tag(&type) == DW_TAG_pointer_type || dwarf_tag(&type) == DW_TAG_reference_type))
        is_located = load(state, array.address, &array.address) && sb_dwarf_type(&type, &type);
    if (dwarf_tag(&type) != DW_TAG_array_type) {
        read_element(state, &type, &array);
        array.extent = array.element_size;
        if (is_located && array.type)
            add(state, array);
        else if (array.type && array.element_size <= 8)
            note_scalar(state, &array);
        return;
    }
    uint64_t descriptor = array.address;
    if (!is_located || !sb_dwarf_type(&type, &element) ||
        !read_number(state, &type, DW_AT_data_location, descriptor, (int64_t *)&array.address))
        return;
    read_element(state, &element, &array);
    read_bounds(state, &type, descriptor, &array);
    add(state, array);
}

// Finds the function at the entry. GCC nests it in the procedure that holds the region, but not within its addresses.
static bool search(reading *state, Dwarf_Die *scope, const char *procedure, int line, int depth)
{
    Dwarf_Die inner, variable;
    for (int end = depth < DEEPEST_SCOPE ? dwarf_child(scope, &inner) : 1; !end;
         end = dwarf_siblingof(&inner, &inner)) {
        const char *name = dwarf_tag(&inner) == DW_TAG_subprogram ? dwarf_diename(&inner) : NULL;
        if (name && dwarf_haspc(&inner, state->entry) == 1) {
            const char *module_end = strstr(name, "_MOD_");
            procedure = procedure ? procedure : module_end ? module_end + strlen("_MOD_") : name;
            (void)snprintf(state->words.name, sizeof state->words.name, "%.*s (line %d)", (int)strcspn(procedure, "."),
                           procedure, line);
            for (int last = dwarf_child(&inner, &variable); !last; last = dwarf_siblingof(&variable, &variable))
                if (state->words.is_fortran && dwarf_tag(&variable) == DW_TAG_variable)
                    read_variable(state, &variable);
            return true;
        }
        if (search(state, &inner, name ? name : procedure, line, depth + 1))
            return true;
    }
    return false;
}

static void visit(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die *scopes, int count, void *context)
{
    (void)scopes, (void)count;
    reading *state = context;
    int language = dwarf_srclang(unit), line = 0;
    state->words.is_fortran = language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
                              language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
                              language == DW_LANG_Fortran08;
    state->entry = address;
    // Of the lines that share the entry's address, the first is the directive's.
    Dwarf_Lines *lines;
    size_t line_count = 0;
    dwarf_getsrclines(unit, &lines, &line_count);
    for (size_t i = 0; i < line_count && !line; i++) {
        Dwarf_Line *each = dwarf_onesrcline(lines, i);
        Dwarf_Addr at;
        bool is_end;
        if (!dwarf_lineaddr(each, &at) && at == address && !dwarf_lineendsequence(each, &is_end) && !is_end)
            dwarf_lineno(each, &line);
    }
    search(state, unit, NULL, line, 0);
}

// `kind` is a gomp_map_kind of GCC's. With none of these bits set, the entry maps data of the given size.
static bool maps_data(unsigned short kind)
{
    enum { POINTER_BITS = 0x4c };
    return !(kind & POINTER_BITS);
}

// An array section's entry is followed by one for the array's pointer, whose size is the section's offset in the array.
// Narrows the array to that section. It loses its name if its subscripts cannot be adjusted to match.
static void narrow_to_section(const sb_outlined *region, size_t entry, uint64_t address, sb_array_view *array)
{
    for (size_t next = entry + 1; next < region->count && !maps_data(region->kinds[next]); next++) {
        uint64_t bias = region->sizes[next];
        if (!bias || array->address != address - bias)
            continue;
        int64_t stride = array->dimensions ? array->strides[array->dimensions - 1] : 0;
        if (stride > 0 && (int64_t)bias % stride == 0) {
            array->lower[array->dimensions - 1] += (int64_t)bias / stride;
            array->shape[array->dimensions - 1] -= (int64_t)bias / stride;
        } else {
            *array->name = '\0';
            array->dimensions = 0;
        }
        array->address = address;
    }
}

// A `present` clause maps nothing, but it tells the extent of an array whose bounds are not recorded.
static void note_presence(reading *state, size_t entry)
{
    enum { KIND = 0xff, FORCE_PRESENT = 6 };
    uint64_t address;
    if ((state->region->kinds[entry] & KIND) != FORCE_PRESENT || !load(state, state->table + 8 * entry, &address))
        return;
    for (sb_array_view *array = state->arrays; array < state->arrays + state->words.array_count; array++)
        if (array->address == address && !array->extent)
            array->extent = state->region->sizes[entry];
}

// Gives arrays their extents, and adds what the debugging information has not named.
static void read_table(reading *state)
{
    for (size_t entry = 0; entry < state->region->count; entry++) {
        uint64_t address, size = state->region->sizes[entry];
        note_presence(state, entry);
        if (!maps_data(state->region->kinds[entry]) || !size || !load(state, state->table + 8 * entry, &address))
            continue;
        bool is_known = false;
        for (sb_array_view *array = state->arrays; array < state->arrays + state->words.array_count; array++) {
            narrow_to_section(state->region, entry, address, array);
            is_known |= array->address == address;
            if (array->address == address)
                array->extent = size;
        }
        sb_array_view rest = size == 4 || size == 8 ? state->scalars[size == 8] : (sb_array_view){0};
        rest.address = address;
        rest.extent = size;
        if (!is_known)
            add(state, rest);
    }
}

sb_region_words sb_read_outlined(sb_allocation_finder *find, const sb_outlined *region, uint64_t table,
                                 sb_array_view *arrays, size_t room)
{
    reading state = {find, region, table, arrays, room};
    sb_visit_scopes((uintptr_t)region->function, visit, &state);
    read_table(&state);
    return state.words;
}

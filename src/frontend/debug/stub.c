#include "frontend/debug/stub.h"

#include "base/text.h"
#include "frontend/debug/host_code.h"

#include <ctype.h>
#include <dwarf.h>
#include <stdio.h>
#include <string.h>

enum { MOST_NESTING = 3, MOST_DECLARATION_BYTES = 8192 };

typedef struct reading {
    sb_arena *arena;
    Dwarf_Die *unit, *function;
    sb_arguments arguments;
} reading;

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static const char *skip_comment(const char *at)
{
    if (at[0] == '/' && at[1] == '/')
        return at + strcspn(at, "\n");
    const char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
    return end ? end + 2 : at;
}

// Just inside the parenthesis that follows the function's name.
static const char *find_parameters(const char *source, const char *function)
{
    for (const char *at = source; *at;) {
        size_t length = word_length(at);
        const char *after = at + length + strspn(at + length, " \t\r\n");
        if (length == strlen(function) && strncmp(at, function, length) == 0 && *after == '(')
            return after + 1;
        at += length ? length : 1;
    }
    return NULL;
}

// Where the parameter's name is, or NULL. `start` gets its first word.
static const char *find_name(const char *source, const char *function, uint32_t index, const char **start)
{
    const char *name = *start = NULL;
    int depth = 0;
    bool in_default = false;
    for (const char *at = find_parameters(source, function); at && *(at = skip_comment(at));) {
        size_t length = word_length(at);
        *start = length && !*start ? at : *start;
        if (length && depth == 0 && !in_default)
            name = at;
        else if (depth == 0 && (*at == '*' || *at == '&') && !in_default)
            name = NULL;
        else if (depth == 0 && *at == '=')
            in_default = true;
        else if (depth == 0 && (*at == ',' || *at == ')')) {
            if (index-- == 0)
                return name;
            if (*at == ')')
                return NULL;
            name = *start = NULL;
            in_default = false;
        } else
            depth += (strchr("([<", *at) != NULL) - (strchr(")]>", *at) != NULL);
        at += length ? length : 1;
    }
    return NULL;
}

const char *sb_declared_name(sb_arena *arena, const char *source, const char *function, uint32_t index)
{
    const char *start, *name = find_name(source, function, index, &start);
    return name ? sb_arena_text(arena, name, word_length(name)) : NULL;
}

const char *sb_declared_parameter(sb_arena *arena, const char *source, const char *function, uint32_t index)
{
    const char *start, *name = find_name(source, function, index, &start);
    return name ? sb_arena_text(arena, start, (size_t)(name - start) + word_length(name)) : NULL;
}

// nvcc renames the parameters of a kernel that is not a template, so their names come from the source.
static const char *read_declaration(reading *state)
{
    char *source = SB_NEW(state->arena, char, MOST_DECLARATION_BYTES + 1);
    const char *path = sb_lasting_path(state->unit, dwarf_decl_file(state->function));
    int line;
    FILE *file = path && dwarf_decl_line(state->function, &line) == 0 ? fopen(path, "re") : NULL;
    if (!file)
        return source;
    for (int character = 0; line > 1 && character != EOF; line -= character == '\n')
        character = getc(file);
    source[fread(source, 1, MOST_DECLARATION_BYTES, file)] = '\0';
    (void)fclose(file);
    return source;
}

static const char *spelling_of(sb_arena *arena, Dwarf_Die *type, Dwarf_Word size)
{
    const char *name = dwarf_diename(type);
    if (name && strcmp(name, "__half") == 0)
        return "f16";
    if (name && strcmp(name, "__nv_bfloat16") == 0)
        return "bf16";
    Dwarf_Attribute attribute;
    Dwarf_Word encoding;
    if (dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding) != 0)
        return NULL;
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    return sb_arena_format(arena, "%s%d", encoding == DW_ATE_float ? "f" : is_signed ? "s" : "u", (int)size * 8);
}

static void add_pointers(reading *state, Dwarf_Die *thing, sb_kernel_argument argument, int depth)
{
    Dwarf_Die type, inner;
    if (!sb_dwarf_type(thing, &type))
        return;
    if (dwarf_tag(&type) == DW_TAG_pointer_type) {
        Dwarf_Word size;
        if (sb_dwarf_type(&type, &inner) && dwarf_aggregate_size(&inner, &size) == 0) {
            argument.element_size = (uint32_t)size;
            argument.type = spelling_of(state->arena, &inner, size);
        }
        SB_PUSH(state->arena, state->arguments, argument);
        return;
    }
    if (depth == MOST_NESTING || dwarf_child(&type, &inner) != 0)
        return;
    do {
        Dwarf_Attribute attribute;
        Dwarf_Word offset;
        if (dwarf_tag(&inner) != DW_TAG_member || !dwarf_diename(&inner) ||
            dwarf_formudata(dwarf_attr(&inner, DW_AT_data_member_location, &attribute), &offset) != 0)
            continue;
        sb_kernel_argument member = argument;
        member.offset += (uint32_t)offset;
        member.name =
            *argument.name ? sb_arena_format(state->arena, "%s.%s", argument.name, dwarf_diename(&inner)) : "";
        add_pointers(state, &inner, member, depth + 1);
    } while (dwarf_siblingof(&inner, &inner) == 0);
}

static void read_parameters(void *context)
{
    reading *state = context;
    // An optimised copy may leave parameters out, or list them in another order.
    Dwarf_Attribute attribute;
    Dwarf_Die declared = *state->function, parameter;
    dwarf_formref_die(dwarf_attr(state->function, DW_AT_abstract_origin, &attribute), &declared);
    if (dwarf_child(&declared, &parameter) != 0)
        return;
    const char *source = NULL, *function = dwarf_diename(&declared);
    uint32_t index = 0;
    do {
        if (dwarf_tag(&parameter) != DW_TAG_formal_parameter)
            continue;
        const char *name = dwarf_diename(&parameter);
        if (name && function && sb_starts_with(name, "__cuda_")) {
            source = source ? source : read_declaration(state);
            name = sb_declared_name(state->arena, source, function, index);
        }
        add_pointers(state, &parameter, (sb_kernel_argument){.name = name ? name : "", .parameter = index++}, 0);
    } while (dwarf_siblingof(&parameter, &parameter) == 0);
}

static void visit_stub(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die *scopes, int count, void *context)
{
    (void)address;
    reading *state = context;
    state->unit = unit;
    for (int scope = 0; scope < count && !state->function; scope++)
        if (dwarf_tag(&scopes[scope]) == DW_TAG_subprogram)
            state->function = &scopes[scope];
    if (state->function)
        sb_protect(read_parameters, state, NULL);
}

sb_arguments sb_stub_arguments(sb_arena *arena, const void *stub)
{
    reading state = {arena};
    sb_visit_scopes((uintptr_t)stub, visit_stub, &state);
    return state.arguments;
}

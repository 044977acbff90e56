#include "ptx/ptx.h"

#include "base/text.h"
#include "ptx/printer.h"
#include "ptx/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Files keep their numbers, which debugging sections use.
static int number_of_file(sb_printer *printer, const char *file)
{
    int *number = sb_map_find(&printer->file_numbers, file, strlen(file));
    if (number)
        return *number;
    number = sb_map_record(&printer->scratch, &printer->file_numbers, file, strlen(file), sizeof *number);
    *number = 1;
    SB_EACH (known, printer->files)
        *number = known->number >= *number && known->number < INT32_MAX ? known->number + 1 : *number;
    SB_PUSH(&printer->scratch, printer->files, (sb_source_name){*number, file});
    return *number;
}

static void print_position(sb_printer *printer, const sb_location *location)
{
    const char *file = location->place.file;
    fprintf(printer->out, "%d %d %d", file ? number_of_file(printer, file) : 0, location->place.line,
            location->place.column);
}

// An inlined frame names its caller by position, so the caller's .loc comes first.
static void print_location(sb_printer *printer, const sb_location *location)
{
    if (location->inlined_at)
        print_location(printer, location->inlined_at);
    fputs("    .loc ", printer->out);
    print_position(printer, location);
    if (location->inlined_at) {
        if (location->function_name && printer->has_strings)
            fprintf(printer->out, ", function_name %s", location->function_name);
        fputs(", inlined_at ", printer->out);
        print_position(printer, location->inlined_at);
    }
    fputs("\n", printer->out);
}

static void print_files(const sb_printer *printer)
{
    SB_EACH (file, printer->files) {
        fprintf(printer->out, ".file %d \"", file->number);
        for (const char *at = file->name; *at; at++)
            fprintf(printer->out, *at < ' ' || *at == '"' || *at == '\\' ? "\\%03o" : "%c", (unsigned char)*at);
        fputs("\"\n", printer->out);
    }
}

static void print_linkage(FILE *out, bool is_extern, bool is_visible, bool is_weak)
{
    if (is_extern || is_visible || is_weak)
        fputs(is_extern ? ".extern " : is_visible ? ".visible " : ".weak ", out);
}

static void print_declarator(FILE *out, const sb_variable *variable, bool as_array)
{
    uint32_t element = sb_type_bits(variable->type) / 8;
    fprintf(out, ".%s %s", sb_modifier_name(variable->space), variable->is_managed ? ".attribute(.managed) " : "");
    if (as_array || variable->size != element || variable->alignment != element)
        fprintf(out, ".align %u ", variable->alignment);
    fprintf(out, "%s%s %s", variable->type_text ? "" : ".", variable->type_text ?: sb_type_name(variable->type),
            variable->name);
    if (!variable->size)
        fputs("[]", out);
    else if (variable->size > element || as_array || variable->type == SB_TYPE_B8)
        fprintf(out, "[%" PRIu64 "]", variable->size / element);
}

static void print_relocation(const sb_printer *printer, const sb_relocation *relocation)
{
    sb_operand target = relocation->target;
    target.value = 0;
    if (relocation->byte >= 0)
        fprintf(printer->out, "0x%" PRIX64 "(", UINT64_C(0xff) << 8 * relocation->byte);
    sb_print_list(printer, relocation->generic ? "generic(" : "", &target, 1, relocation->generic ? ")" : "");
    sb_print_offset(printer->out, relocation->target.value);
    fputs(relocation->byte >= 0 ? ")" : "", printer->out);
}

static void print_variable(const sb_printer *printer, const sb_variable *variable)
{
    FILE *out = printer->out;
    unsigned step = sb_type_bits(variable->type) / 8;
    bool is_array = variable->size > step || variable->type == SB_TYPE_B8;
    if (variable->is_common)
        fputs(".common ", out);
    else
        print_linkage(out, variable->is_extern, variable->is_visible, variable->is_weak);
    print_declarator(out, variable, false);
    uint32_t next = 0;
    for (uint64_t offset = 0; offset < variable->initial_size; offset += step) {
        fputs(offset ? ", " : is_array ? " = {" : " = ", out);
        uint64_t bits = 0;
        memcpy(&bits, variable->initial + offset, step);
        if (next < variable->relocations.count && variable->relocations.items[next].offset == offset)
            print_relocation(printer, &variable->relocations.items[next++]);
        else
            sb_print_bits(out, variable->type, bits);
    }
    fputs(variable->initial_size && is_array ? "};\n" : ";\n", out);
}

static bool take_name(sb_arena *arena, sb_map *taken, const char *name)
{
    bool *is_taken = sb_map_record(arena, taken, name, strlen(name), sizeof *is_taken), was_free = !*is_taken;
    *is_taken = true;
    return was_free;
}

static bool shadows_special(const char *name)
{
    return sb_special_named(name, strlen(name)) != SB_SPECIAL_COUNT || strcmp(name, SB_RESERVED_SHARED) == 0 ||
           strchr(name, '.') || strcmp(name, "_") == 0 || strcmp(name, "WARP_SZ") == 0;
}

// Scopes are flattened, so a register or a label keeps its name only if it is the first to have it. The others
// become %_N or $_N, a form that is reserved for them.
static const char *name_in_function(sb_printer *printer, sb_map *taken, const char *name, char mark, uint32_t index)
{
    bool may_keep = name && !(name[0] == mark && name[1] == '_') && !sb_starts_with(name, "$_T") &&
                    !sb_map_find(&printer->symbols, name, strlen(name)) && !shadows_special(name);
    return may_keep && take_name(&printer->scratch, taken, name)
               ? name
               : sb_arena_format(&printer->scratch, "%c_%u", mark, index);
}

static void take_variables(sb_arena *arena, sb_map *taken, const sb_operand *operands, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].kind == SB_OPERAND_VARIABLE)
            take_name(arena, taken, operands[i].variable->name);
}

// Operands that are kept as text may mention names that nothing here declares, which no register may capture.
static void take_words(sb_arena *arena, sb_map *taken, const char *text)
{
    static const char separators[] = {' ', ',', '[', ']', '{', '}', '(', ')', '+', '-', '|', '!', SB_NAME_MARK, 0};
    for (; *(text += strspn(text, separators)); text += strcspn(text, separators)) {
        char *word = sb_arena_text(arena, text, strcspn(text, separators));
        take_name(arena, taken, strsep(&word, "."));
    }
}

static void choose_names(sb_printer *printer, const sb_function *function)
{
    sb_arena *arena = &printer->scratch;
    sb_map taken = {0};
    take_variables(arena, &taken, function->returns.items, function->returns.count);
    take_variables(arena, &taken, function->parameters.items, function->parameters.count);
    SB_EACH (variable, function->variables)
        take_name(arena, &taken, (*variable)->name);
    SB_EACH (instruction, function->instructions)
        if (instruction->spelling && instruction->spelling->operands)
            take_words(arena, &taken, instruction->spelling->operands);
    printer->label_names = SB_NEW(arena, const char *, function->label_count);
    printer->register_names = SB_NEW(arena, const char *, function->registers.count);
    for (uint32_t i = 0; i < function->registers.count; i++)
        printer->register_names[i] = name_in_function(printer, &taken, function->registers.items[i].name, '%', i);
    for (uint32_t i = 0; i < function->label_count; i++)
        printer->label_names[i] = name_in_function(
            printer, &taken, i < function->label_names.count ? function->label_names.items[i] : NULL, '$', i);
}

// Returns how many of them are registers.
static uint32_t print_parameters(const sb_printer *printer, const sb_operand *parameters, uint32_t count)
{
    uint32_t registers = 0;
    fputs("(", printer->out);
    for (uint32_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", printer->out);
        if (parameters[i].kind == SB_OPERAND_VARIABLE) {
            print_declarator(printer->out, parameters[i].variable, false);
        } else {
            fprintf(printer->out, ".reg .%s %s", sb_type_name(parameters[i].type),
                    printer->register_names[parameters[i].index]);
            registers++;
        }
    }
    fputs(")", printer->out);
    return registers;
}

// Returns how many registers it declares, which are the function's first.
static uint32_t print_header(sb_printer *printer, const sb_function *function)
{
    FILE *out = printer->out;
    uint32_t registers = 0;
    choose_names(printer, function);
    print_linkage(out, !function->is_defined, function->is_visible, function->is_weak);
    fputs(function->is_kernel ? ".entry" : ".func ", out);
    if (function->returns.count)
        registers += print_parameters(printer, function->returns.items, function->returns.count);
    fprintf(out, " %s", function->name);
    registers += print_parameters(printer, function->parameters.items, function->parameters.count);
    if (function->directives && !function->is_kernel)
        fprintf(out, " %s", function->directives);
    return registers;
}

static void print_extent(FILE *out, const char *directive, const uint32_t threads[3])
{
    if (threads[0])
        fprintf(out, " %s %u, %u, %u", directive, threads[0], threads[1], threads[2]);
}

static void print_body(sb_printer *printer, const sb_function *function)
{
    const sb_location *location = NULL;
    bool in_assembly = false;
    for (uint32_t i = 0; i < function->instructions.count; i++) {
        const sb_instruction *instruction = &function->instructions.items[i];
        if (instruction->location && instruction->location != location)
            print_location(printer, location = instruction->location);
        if (instruction->is_assembly != in_assembly)
            fprintf(printer->out, "    // %s inline asm\n", (in_assembly = !in_assembly) ? "begin" : "end");
        sb_print_instruction(printer, instruction, i);
    }
    fputs(in_assembly ? "    // end inline asm\n" : "", printer->out);
}

static void print_function(sb_printer *printer, const sb_function *function)
{
    FILE *out = printer->out;
    fputs("\n", out);
    uint32_t declared = print_header(printer, function);
    print_extent(out, ".maxntid", function->max_threads);
    print_extent(out, ".reqntid", function->required_threads);
    if (function->max_registers)
        fprintf(out, " .maxnreg %u", function->max_registers);
    if (function->directives && function->is_kernel)
        fprintf(out, " %s", function->directives);
    fputs("\n{\n", out);
    if (function->refusal && !function->instructions.count) {
        fputs("    unreadable;\n}\n", out);
        return;
    }
    for (uint32_t i = declared; i < function->registers.count; i++)
        fprintf(out, "    .reg .%s %s;\n", sb_type_name(function->registers.items[i].type), printer->register_names[i]);
    SB_EACH (variable, function->variables) {
        fputs("    ", out);
        print_variable(printer, *variable);
    }
    print_body(printer, function);
    fputs("}\n", out);
}

// An initializer may hold the address of a later variable, which then needs declaring first.
static void print_variables(sb_printer *printer)
{
    sb_map declared = {0};
    SB_EACH (each, printer->module->variables) {
        take_name(&printer->scratch, &declared, (*each)->name);
        SB_EACH (relocation, (*each)->relocations) {
            const sb_operand *target = &relocation->target;
            if (target->kind != SB_OPERAND_VARIABLE || !take_name(&printer->scratch, &declared, target->variable->name))
                continue;
            fputs(".extern ", printer->out);
            print_declarator(printer->out, target->variable, false);
            fputs(";\n", printer->out);
        }
        if (strcmp((*each)->name, SB_RESERVED_SHARED) != 0)
            print_variable(printer, *each);
    }
}

static void index_module(sb_printer *printer)
{
    const sb_module *module = printer->module;
    SB_EACH (function, module->functions)
        take_name(&printer->scratch, &printer->symbols, (*function)->name);
    SB_EACH (variable, module->variables)
        take_name(&printer->scratch, &printer->symbols, (*variable)->name);
    SB_EACH (file, module->files) {
        *(int *)sb_map_record(&printer->scratch, &printer->file_numbers, file->name, strlen(file->name), sizeof(int)) =
            file->number;
        SB_PUSH(&printer->scratch, printer->files, *file);
    }
    SB_EACH (directive, module->directives)
        printer->has_strings |= sb_is_string_section(*directive);
}

static void print_module(sb_printer *printer)
{
    FILE *out = printer->out;
    const sb_module *module = printer->module;
    bool is_debug = false;
    index_module(printer);
    SB_EACH (function, module->functions)
        is_debug |= (*function)->is_debug;
    fprintf(out, "%s.version %d.%d\n.target %s\n.address_size 64\n\n", module->preamble ?: "", module->version / 10,
            module->version % 10,
            module->target_text
                ?: sb_arena_format(&printer->scratch, "sm_%d%s", module->target, is_debug ? ", debug" : ""));
    SB_EACH (function, module->functions) {
        print_header(printer, *function);
        fputs(";\n", out);
    }
    print_variables(printer);
    SB_EACH (function, module->functions)
        if ((*function)->is_defined && !(*function)->alias_of)
            print_function(printer, *function);
    SB_EACH (function, module->functions)
        if ((*function)->alias_of)
            fprintf(out, ".alias %s, %s;\n", (*function)->name, (*function)->alias_of->name);
    print_files(printer);
    SB_EACH (directive, module->directives)
        fprintf(out, "%s\n", *directive);
}

static void print_to_memory(void *context)
{
    sb_printer *printer = context;
    printer->out = sb_need(open_memstream(&printer->text, &printer->length));
    print_module(printer);
    sb_need(fflush(printer->out) || ferror(printer->out) ? NULL : printer);
    printer->result = sb_arena_text(printer->arena, printer->text, printer->length);
}

static void release(void *context)
{
    sb_printer *printer = context;
    if (printer->out)
        fclose(printer->out);
    free(printer->text);
    sb_arena_free(&printer->scratch);
}

char *sb_ptx_print(sb_arena *arena, const sb_module *module)
{
    sb_printer printer = {.module = module, .arena = arena};
    sb_finally(print_to_memory, release, &printer);
    return printer.result;
}

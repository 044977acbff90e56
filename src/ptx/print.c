#include "ptx/ptx.h"

#include "base/map.h"
#include "base/text.h"
#include "ptx/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct printer {
    FILE *out;
    const sb_module *module;
    sb_arena scratch;
    sb_map file_numbers, symbols;
    SB_LIST(sb_source_name) files;
    bool has_strings; // which inlined frames name

    const char **register_names, **label_names; // of the function at hand
    char *text;
    size_t length;
} printer;

static void print_bits(FILE *out, sb_type type, uint64_t bits)
{
    if (type == SB_TYPE_F32)
        fprintf(out, "0f%08" PRIX64, bits);
    else if (type == SB_TYPE_F64)
        fprintf(out, "0d%016" PRIX64, bits);
    else
        fprintf(out, "%" PRIu64, bits);
}

static void print_offset(FILE *out, uint64_t offset)
{
    if (offset)
        fprintf(out, "+%" PRId64, (int64_t)offset);
}

static void print_operand(const printer *printing, const sb_operand *operand)
{
    FILE *out = printing->out;
    fputs(operand->negated ? "!" : "", out);
    switch (operand->kind) {
    case SB_OPERAND_NONE: fputs("_", out); return;
    case SB_OPERAND_IMMEDIATE: print_bits(out, operand->type, operand->value); return;
    case SB_OPERAND_REGISTER: fputs(printing->register_names[operand->index], out); break;
    case SB_OPERAND_SPECIAL: fputs(sb_special_name(operand->index), out); break;
    case SB_OPERAND_VARIABLE: fputs(operand->variable->name, out); break;
    case SB_OPERAND_FUNCTION: fputs(operand->function->name, out); break;
    case SB_OPERAND_LABEL: fputs(printing->label_names[operand->index], out); break;
    }
    print_offset(out, operand->value);
}

static void print_list(const printer *printing, const char *opening, const sb_operand *operands, uint32_t count,
                       const char *closing)
{
    fputs(opening, printing->out);
    for (uint32_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", printing->out);
        print_operand(printing, &operands[i]);
    }
    fputs(closing, printing->out);
}

static void print_group(const printer *printing, const sb_instruction *instruction, bool results)
{
    const sb_form *form = &instruction->form;
    const sb_operand *operands = results ? instruction->results : instruction->sources;
    uint32_t count = results ? instruction->result_count : instruction->source_count;
    sb_signature signature = sb_signature_of(instruction, results);
    for (uint32_t i = 0, taken; i < count; i += taken) {
        char role = sb_role_at(signature, form, i);
        taken = (role == 'v' || role == 'h') && form->vector ? form->vector : 1;
        fputs(results ? (i ? "|" : " ") : (i || instruction->result_count ? ", " : " "), printing->out);
        if (role == 'a')
            print_list(printing, "[", &operands[i], 1, "]");
        else
            print_list(printing, taken > 1 ? "{" : "", &operands[i], taken, taken > 1 ? "}" : "");
    }
}

static void print_verbatim(const printer *printing, const sb_spelling *spelling)
{
    const sb_operand *name = spelling->names;
    fputs(*spelling->operands ? " " : "", printing->out);
    for (const char *at = spelling->operands; *at; at++) {
        if (*at == SB_NAME_MARK)
            print_operand(printing, name++);
        else
            fputc(*at, printing->out);
    }
}

// A directive that describes an indirect call's callee has a label, and a table of functions is named as it is.
static bool is_directive(const char *prototype)
{
    return prototype && *prototype == '.';
}

static void print_call(const printer *printing, const sb_instruction *call, const char *prototype, uint32_t number)
{
    if (call->result_count)
        print_list(printing, " (", call->results, call->result_count, "),");
    print_list(printing, " ", call->sources, 1, "");
    print_list(printing, ", (", call->sources + 1, call->source_count - 1, ")");
    if (is_directive(prototype))
        fprintf(printing->out, ", $_T%u", number);
    else if (prototype)
        fprintf(printing->out, ", %s", prototype);
}

static void print_instruction(const printer *printing, const sb_instruction *instruction, uint32_t number)
{
    FILE *out = printing->out;
    const sb_spelling *spelling = instruction->spelling ?: &(sb_spelling){0};
    const sb_operand *sources = instruction->sources;
    sb_op op = instruction->form.op;
    if (op == SB_OP_LABEL) {
        print_list(printing, "", sources, 1,
                   sb_has(&instruction->form, SB_FLAG_NOUNROLL) ? ": .pragma \"nounroll\";\n" : ":\n");
        return;
    }
    if (op == SB_OP_BRX) {
        fprintf(out, "$_T%u:", number);
        print_list(printing, " .branchtargets ", sources + 1, instruction->source_count - 1, ";\n");
    }
    if (is_directive(spelling->prototype))
        fprintf(out, "$_T%u: %s\n", number, spelling->prototype);
    if (spelling->pragmas)
        fprintf(out, "    %s\n", spelling->pragmas);
    fputs("    ", out);
    if (instruction->guard.kind)
        print_list(printing, "@", &instruction->guard, 1, " ");
    char text[128];
    bool is_as_written = spelling->mnemonic && sb_is_same_form(&spelling->form, &instruction->form);
    fputs(is_as_written ? spelling->mnemonic : sb_form_text(&instruction->form, text, sizeof text), out);
    if (is_as_written && spelling->operands) {
        print_verbatim(printing, spelling);
    } else if (op == SB_OP_BRX) {
        print_list(printing, " ", sources, 1, "");
        fprintf(out, ", $_T%u", number);
    } else if (op == SB_OP_CALL) {
        print_call(printing, instruction, spelling->prototype, number);
    } else {
        print_group(printing, instruction, true);
        print_group(printing, instruction, false);
    }
    fputs(";\n", out);
}

// Files keep their numbers, which debugging sections use.
static int number_of_file(printer *printing, const char *file)
{
    int *number = sb_map_find(&printing->file_numbers, file, strlen(file));
    if (number)
        return *number;
    number = sb_map_record(&printing->scratch, &printing->file_numbers, file, strlen(file), sizeof *number);
    *number = 1;
    SB_EACH (known, printing->files)
        *number = known->number >= *number && known->number < INT32_MAX ? known->number + 1 : *number;
    SB_PUSH(&printing->scratch, printing->files, (sb_source_name){*number, file});
    return *number;
}

static void print_position(printer *printing, const sb_location *location)
{
    const char *file = location->place.file;
    fprintf(printing->out, "%d %d %d", file ? number_of_file(printing, file) : 0, location->place.line,
            location->place.column);
}

// An inlined frame names its caller by position, so the caller's .loc comes first.
static void print_location(printer *printing, const sb_location *location)
{
    if (location->inlined_at)
        print_location(printing, location->inlined_at);
    fputs("    .loc ", printing->out);
    print_position(printing, location);
    if (location->inlined_at) {
        if (location->function_name && printing->has_strings)
            fprintf(printing->out, ", function_name %s", location->function_name);
        fputs(", inlined_at ", printing->out);
        print_position(printing, location->inlined_at);
    }
    fputs("\n", printing->out);
}

static void print_files(const printer *printing)
{
    SB_EACH (file, printing->files) {
        fprintf(printing->out, ".file %d \"", file->number);
        for (const char *at = file->name; *at; at++)
            fprintf(printing->out, *at < ' ' || *at == '"' || *at == '\\' ? "\\%03o" : "%c", (unsigned char)*at);
        fputs("\"\n", printing->out);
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

static void print_relocation(const printer *printing, const sb_relocation *relocation)
{
    sb_operand target = relocation->target;
    target.value = 0;
    if (relocation->byte >= 0)
        fprintf(printing->out, "0x%" PRIX64 "(", UINT64_C(0xff) << 8 * relocation->byte);
    print_list(printing, relocation->generic ? "generic(" : "", &target, 1, relocation->generic ? ")" : "");
    print_offset(printing->out, relocation->target.value);
    fputs(relocation->byte >= 0 ? ")" : "", printing->out);
}

static void print_variable(const printer *printing, const sb_variable *variable)
{
    FILE *out = printing->out;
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
            print_relocation(printing, &variable->relocations.items[next++]);
        else
            print_bits(out, variable->type, bits);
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

// Scopes are flattened, so a register or a label keeps its name only if it is the first to have it. The rest are
// numbered, in a form that none keeps.
static const char *name_in_function(printer *printing, sb_map *taken, const char *name, char mark, uint32_t index)
{
    bool may_keep = name && !(name[0] == mark && name[1] == '_') && !sb_starts_with(name, "$_T") &&
                    !sb_map_find(&printing->symbols, name, strlen(name)) && !shadows_special(name);
    return may_keep && take_name(&printing->scratch, taken, name)
               ? name
               : sb_arena_format(&printing->scratch, "%c_%u", mark, index);
}

static void take_variables(sb_arena *arena, sb_map *taken, const sb_operand *operands, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (operands[i].kind == SB_OPERAND_VARIABLE)
            take_name(arena, taken, operands[i].variable->name);
}

static void choose_names(printer *printing, const sb_function *function)
{
    sb_arena *arena = &printing->scratch;
    sb_map taken = {0};
    take_variables(arena, &taken, function->returns.items, function->returns.count);
    take_variables(arena, &taken, function->parameters.items, function->parameters.count);
    SB_EACH (variable, function->variables)
        take_name(arena, &taken, (*variable)->name);
    printing->label_names = SB_NEW(arena, const char *, function->label_count);
    printing->register_names = SB_NEW(arena, const char *, function->registers.count);
    for (uint32_t i = 0; i < function->registers.count; i++)
        printing->register_names[i] = name_in_function(printing, &taken, function->registers.items[i].name, '%', i);
    for (uint32_t i = 0; i < function->label_count; i++)
        printing->label_names[i] = name_in_function(
            printing, &taken, i < function->label_names.count ? function->label_names.items[i] : NULL, '$', i);
}

// Returns how many of them are registers.
static uint32_t print_parameters(const printer *printing, const sb_operand *parameters, uint32_t count)
{
    uint32_t registers = 0;
    fputs("(", printing->out);
    for (uint32_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", printing->out);
        if (parameters[i].kind == SB_OPERAND_VARIABLE) {
            print_declarator(printing->out, parameters[i].variable, false);
        } else {
            fprintf(printing->out, ".reg .%s ", sb_type_name(parameters[i].type));
            print_operand(printing, &parameters[i]);
            registers++;
        }
    }
    fputs(")", printing->out);
    return registers;
}

// Returns how many registers it declares, which are the function's first.
static uint32_t print_header(printer *printing, const sb_function *function)
{
    FILE *out = printing->out;
    uint32_t registers = 0;
    choose_names(printing, function);
    print_linkage(out, !function->is_defined, function->is_visible, function->is_weak);
    fputs(function->is_kernel ? ".entry" : ".func ", out);
    if (function->returns.count)
        registers += print_parameters(printing, function->returns.items, function->returns.count);
    fprintf(out, " %s", function->name);
    registers += print_parameters(printing, function->parameters.items, function->parameters.count);
    if (function->directives && !function->is_kernel)
        fprintf(out, " %s", function->directives);
    return registers;
}

static void print_extent(FILE *out, const char *directive, const uint32_t threads[3])
{
    if (threads[0])
        fprintf(out, " %s %u, %u, %u", directive, threads[0], threads[1], threads[2]);
}

static void print_body(printer *printing, const sb_function *function)
{
    const sb_location *location = NULL;
    bool in_assembly = false;
    for (uint32_t i = 0; i < function->instructions.count; i++) {
        const sb_instruction *instruction = &function->instructions.items[i];
        if (instruction->location && instruction->location != location)
            print_location(printing, location = instruction->location);
        if (instruction->is_assembly != in_assembly)
            fprintf(printing->out, "    // %s inline asm\n", (in_assembly = !in_assembly) ? "begin" : "end");
        print_instruction(printing, instruction, i);
    }
    fputs(in_assembly ? "    // end inline asm\n" : "", printing->out);
}

static void print_function(printer *printing, const sb_function *function)
{
    FILE *out = printing->out;
    fputs("\n", out);
    uint32_t declared = print_header(printing, function);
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
        fprintf(out, "    .reg .%s %s;\n", sb_type_name(function->registers.items[i].type),
                printing->register_names[i]);
    SB_EACH (variable, function->variables) {
        fputs("    ", out);
        print_variable(printing, *variable);
    }
    print_body(printing, function);
    fputs("}\n", out);
}

// An initializer may hold the address of a later variable, which then needs declaring first.
static void print_variables(printer *printing)
{
    sb_map declared = {0};
    SB_EACH (each, printing->module->variables) {
        take_name(&printing->scratch, &declared, (*each)->name);
        SB_EACH (relocation, (*each)->relocations) {
            const sb_operand *target = &relocation->target;
            if (target->kind != SB_OPERAND_VARIABLE ||
                !take_name(&printing->scratch, &declared, target->variable->name))
                continue;
            fputs(".extern ", printing->out);
            print_declarator(printing->out, target->variable, false);
            fputs(";\n", printing->out);
        }
        if (strcmp((*each)->name, SB_RESERVED_SHARED) != 0)
            print_variable(printing, *each);
    }
}

static void survey(printer *printing)
{
    const sb_module *module = printing->module;
    SB_EACH (function, module->functions)
        take_name(&printing->scratch, &printing->symbols, (*function)->name);
    SB_EACH (variable, module->variables)
        take_name(&printing->scratch, &printing->symbols, (*variable)->name);
    SB_EACH (file, module->files) {
        *(int *)sb_map_record(&printing->scratch, &printing->file_numbers, file->name, strlen(file->name),
                              sizeof(int)) = file->number;
        SB_PUSH(&printing->scratch, printing->files, *file);
    }
    SB_EACH (directive, module->directives)
        printing->has_strings |= sb_is_string_section(*directive);
}

static void print_module(printer *printing)
{
    FILE *out = printing->out;
    const sb_module *module = printing->module;
    bool is_debug = false;
    survey(printing);
    SB_EACH (function, module->functions)
        is_debug |= (*function)->is_debug;
    fprintf(out, "%s.version %d.%d\n.target %s\n.address_size 64\n\n", module->preamble ?: "", module->version / 10,
            module->version % 10,
            module->target_text
                ?: sb_arena_format(&printing->scratch, "sm_%d%s", module->target, is_debug ? ", debug" : ""));
    SB_EACH (function, module->functions) {
        print_header(printing, *function);
        fputs(";\n", out);
    }
    print_variables(printing);
    SB_EACH (function, module->functions)
        if ((*function)->is_defined && !(*function)->alias_of)
            print_function(printing, *function);
    SB_EACH (function, module->functions)
        if ((*function)->alias_of)
            fprintf(out, ".alias %s, %s;\n", (*function)->name, (*function)->alias_of->name);
    print_files(printing);
    SB_EACH (directive, module->directives)
        fprintf(out, "%s\n", *directive);
}

typedef struct printing_job {
    printer printing;
    sb_arena *arena;
    char *result;
} printing_job;

static void print_to_memory(void *context)
{
    printing_job *job = context;
    printer *printing = &job->printing;
    printing->out = sb_need(open_memstream(&printing->text, &printing->length));
    print_module(printing);
    sb_need(fflush(printing->out) || ferror(printing->out) ? NULL : printing);
    job->result = sb_arena_text(job->arena, printing->text, printing->length);
}

static void release(void *context)
{
    printer *printing = context;
    if (printing->out)
        fclose(printing->out);
    free(printing->text);
    sb_arena_free(&printing->scratch);
}

char *sb_ptx_print(sb_arena *arena, const sb_module *module)
{
    printing_job job = {{.module = module}, arena};
    sb_finally(print_to_memory, release, &job);
    return job.result;
}

#include "ptx/printer.h"
#include "ptx/ptx.h"
#include "ptx/table.h"

#include <inttypes.h>

void sb_print_bits(FILE *out, sb_type type, uint64_t bits)
{
    if (type == SB_TYPE_F32)
        fprintf(out, "0f%08" PRIX64, bits);
    else if (type == SB_TYPE_F64)
        fprintf(out, "0d%016" PRIX64, bits);
    else
        fprintf(out, "%" PRIu64, bits);
}

void sb_print_offset(FILE *out, uint64_t offset)
{
    if (offset)
        fprintf(out, "+%" PRId64, (int64_t)offset);
}

static void print_operand(const sb_printer *printer, const sb_operand *operand)
{
    FILE *out = printer->out;
    fputs(operand->negated ? "!" : "", out);
    switch (operand->kind) {
    case SB_OPERAND_NONE: fputs("_", out); return;
    case SB_OPERAND_IMMEDIATE: sb_print_bits(out, operand->type, operand->value); return;
    case SB_OPERAND_REGISTER: fputs(printer->register_names[operand->index], out); break;
    case SB_OPERAND_SPECIAL: fputs(sb_special_name(operand->index), out); break;
    case SB_OPERAND_VARIABLE: fputs(operand->variable->name, out); break;
    case SB_OPERAND_FUNCTION: fputs(operand->function->name, out); break;
    case SB_OPERAND_LABEL: fputs(printer->label_names[operand->index], out); break;
    }
    sb_print_offset(out, operand->value);
}

void sb_print_list(const sb_printer *printer, const char *opening, const sb_operand *operands, uint32_t count,
                   const char *closing)
{
    fputs(opening, printer->out);
    for (uint32_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", printer->out);
        print_operand(printer, &operands[i]);
    }
    fputs(closing, printer->out);
}

static void print_group(const sb_printer *printer, const sb_instruction *instruction, bool results)
{
    const sb_form *form = &instruction->form;
    const sb_operand *operands = results ? instruction->results : instruction->sources;
    uint32_t count = results ? instruction->result_count : instruction->source_count;
    sb_signature signature = sb_signature_of(instruction, results);
    for (uint32_t i = 0, taken; i < count; i += taken) {
        char role = sb_role_at(signature, form, i);
        taken = (role == 'v' || role == 'h') && form->vector ? form->vector : 1;
        fputs(results ? (i ? "|" : " ") : (i || instruction->result_count ? ", " : " "), printer->out);
        if (role == 'a')
            sb_print_list(printer, "[", &operands[i], 1, "]");
        else
            sb_print_list(printer, taken > 1 ? "{" : "", &operands[i], taken, taken > 1 ? "}" : "");
    }
}

static void print_verbatim(const sb_printer *printer, const sb_spelling *spelling)
{
    const sb_operand *name = spelling->names;
    fputs(*spelling->operands ? " " : "", printer->out);
    for (const char *at = spelling->operands; *at; at++) {
        if (*at == SB_NAME_MARK)
            print_operand(printer, name++);
        else
            fputc(*at, printer->out);
    }
}

// An indirect call's prototype is either a directive, which needs a label, or the name of a table of functions.
static bool is_directive(const char *prototype)
{
    return prototype && *prototype == '.';
}

static void print_call(const sb_printer *printer, const sb_instruction *call, const char *prototype, uint32_t number)
{
    if (call->result_count)
        sb_print_list(printer, " (", call->results, call->result_count, "),");
    sb_print_list(printer, " ", call->sources, 1, "");
    sb_print_list(printer, ", (", call->sources + 1, call->source_count - 1, ")");
    if (is_directive(prototype))
        fprintf(printer->out, ", $_T%u", number);
    else if (prototype)
        fprintf(printer->out, ", %s", prototype);
}

void sb_print_instruction(const sb_printer *printer, const sb_instruction *instruction, uint32_t number)
{
    FILE *out = printer->out;
    const sb_spelling *spelling = instruction->spelling ?: &(sb_spelling){0};
    const sb_operand *sources = instruction->sources;
    sb_op op = instruction->form.op;
    if (op == SB_OP_LABEL) {
        sb_print_list(printer, "", sources, 1,
                      sb_has(&instruction->form, SB_FLAG_NOUNROLL) ? ": .pragma \"nounroll\";\n" : ":\n");
        return;
    }
    if (op == SB_OP_BRX) {
        fprintf(out, "$_T%u:", number);
        sb_print_list(printer, " .branchtargets ", sources + 1, instruction->source_count - 1, ";\n");
    }
    if (is_directive(spelling->prototype))
        fprintf(out, "$_T%u: %s\n", number, spelling->prototype);
    if (spelling->pragmas)
        fprintf(out, "    %s\n", spelling->pragmas);
    fputs("    ", out);
    if (instruction->guard.kind)
        sb_print_list(printer, "@", &instruction->guard, 1, " ");
    char text[128];
    bool is_as_written = spelling->mnemonic && sb_is_same_form(&spelling->form, &instruction->form);
    fputs(is_as_written ? spelling->mnemonic : sb_form_text(&instruction->form, text, sizeof text), out);
    if (is_as_written && spelling->operands) {
        print_verbatim(printer, spelling);
    } else if (op == SB_OP_BRX) {
        sb_print_list(printer, " ", sources, 1, "");
        fprintf(out, ", $_T%u", number);
    } else if (op == SB_OP_CALL) {
        print_call(printer, instruction, spelling->prototype, number);
    } else {
        print_group(printer, instruction, true);
        print_group(printer, instruction, false);
    }
    fputs(";\n", out);
}

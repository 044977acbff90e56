// What print.c, which prints modules and declarations, needs of print_instruction.c.
#pragma once

#include "base/map.h"
#include "ptx/ir.h"

#include <stdio.h>

typedef struct sb_printer {
    FILE *out;
    const sb_module *module;
    sb_arena *arena, scratch;
    sb_map file_numbers, symbols;
    SB_LIST(sb_source_name) files;
    bool has_strings; // the module has the section that names inlined functions

    const char **register_names, **label_names; // of the current function
    char *text, *result;                        // as `out` holds it, and in the arena
    size_t length;
} sb_printer;

void sb_print_bits(FILE *out, sb_type type, uint64_t bits);
void sb_print_offset(FILE *out, uint64_t offset);
void sb_print_list(const sb_printer *printer, const char *opening, const sb_operand *operands, uint32_t count,
                   const char *closing);

// `number` is its index, which makes the labels of its directives unique.
void sb_print_instruction(const sb_printer *printer, const sb_instruction *instruction, uint32_t number);

// What the parts of the parser share: its state, and the names in scope.
#pragma once

#include "ptx/lines.h"

typedef enum sb_binding_kind {
    SB_BINDING_OPERAND,   // a register, variable, function or label
    SB_BINDING_RANGE,     // %r<count>, whose registers come into being as they are used
    SB_BINDING_TARGETS,   // a .branchtargets list
    SB_BINDING_PROTOTYPE, // a .callprototype, or a .calltargets list
} sb_binding_kind;

typedef struct sb_binding {
    sb_binding_kind kind;
    sb_operand operand; // a vector register's first element; for a range, only the type
    uint32_t vector;    // the elements of a register, 1 for a scalar
    uint32_t count;     // of a range
    SB_LIST(sb_token) targets;
    const char *prototype;
} sb_binding;

typedef struct sb_scope {
    sb_map names, ranges;
    struct sb_scope *outer;
} sb_scope;

// A label may be used before it is defined, so uses wait for the end of the function.
typedef struct sb_label_use {
    sb_operand *operand;
    sb_token name;
    const sb_scope *scope;
} sb_label_use;

// An operand as written, before the instruction's signature gives it a type.
typedef struct sb_written {
    sb_operand operand;
    sb_token token;
    bool bracketed;
} sb_written;

typedef struct sb_parser {
    sb_lexer lexer;
    sb_arena *arena;  // the module's
    sb_arena scratch; // lasts until the module is parsed
    sb_module *module;
    bool is_debug;
    sb_lines lines;
    sb_scope globals, *scope;
    sb_map mnemonics; // each is read only once
    SB_LIST(sb_written) written;
    SB_LIST(sb_instruction) instructions; // of the current function
    SB_LIST(sb_label_use) label_uses;
    const char *pragmas; // for the next instruction
    uint32_t renamed;    // variables that got a number to make their names unique

    sb_function *function;
    sb_token clusters;         // its directive that asks for them, if any
    sb_arena function_scratch; // lasts until the function is parsed
    sb_map variable_names;     // in all the function's scopes: each variable, or the parser for a module's symbol
} sb_parser;

// scope.c

void sb_open_scope(sb_parser *parser);

// Gives a name its meaning in the current scope, where it must be new.
sb_binding *sb_bind(sb_parser *parser, const sb_token *name, sb_binding binding);

// Adds a register, or the elements of a vector register, to the current function.
sb_binding sb_add_register(sb_parser *parser, const sb_token *name, sb_type type, uint32_t vector);

// A function's scopes are flattened, so a variable gets a number after its name if another of the function's has that
// name, or a symbol of the module that the function uses. So does one in global or constant memory, which joins those.
void sb_make_name_unique(sb_parser *parser, sb_variable *variable);

// What a name means in the innermost scope that has it, or NULL.
const sb_binding *sb_look_up(sb_parser *parser, const sb_token *name);

// Scopes are flattened in print. Claiming a name that the function uses for something else, such as a module's symbol,
// keeps its variables from capturing it.
void sb_claim_name(sb_parser *parser, const sb_token *name);

void sb_resolve_labels(sb_parser *parser);

// Whether a name, such as %v.x, is an element of a vector register.
bool sb_find_element(sb_parser *parser, sb_token name, sb_operand *element);

// Makes the engine refuse the current function, if nothing else has, for what `check` raises. Returns that status.
sb_result_code sb_refuse_unless(sb_parser *parser, void (*check)(void *context), void *context);

// declaration.c

typedef struct sb_linkage {
    bool is_extern, is_visible, is_weak, is_common;
} sb_linkage;

sb_linkage sb_parse_linkage(sb_parser *parser);

// Declares variables or registers, in a module or a function.
void sb_parse_declaration(sb_parser *parser, sb_linkage linkage);

sb_operand sb_parse_parameter(sb_parser *parser);

// instruction.c

// Parses the rest of an instruction whose first word has been read, and appends it. `start` has its guard and its
// place.
void sb_parse_instruction(sb_parser *parser, sb_instruction start, sb_token word);

sb_operand sb_parse_guard(sb_parser *parser);

// verbatim.c

// Reads up to an instruction's semicolon, into the spelling's `operands` and `names`.
void sb_parse_verbatim(sb_parser *parser, sb_spelling *spelling);

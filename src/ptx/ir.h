// A PTX module in memory. Everything in it belongs to the arena that it was parsed into.
#pragma once

#include "base/arena.h"
#include "base/place.h"
#include "ptx/form.h"

typedef struct sb_function sb_function;
typedef struct sb_variable sb_variable;

typedef enum sb_special {
#define SB_SPECIAL(name, ...) SB_SPECIAL_##name,
#include "ptx/specials.def"
#undef SB_SPECIAL
    SB_SPECIAL_COUNT
} sb_special;

// What a .loc directive says.
typedef struct sb_location {
    sb_place place;
    const struct sb_location *inlined_at;
    const char *function_name; // of an inlined frame: its label in the section .debug_str
    bool is_trusted;           // the frontend vouches for this code, and findings name its caller
} sb_location;

typedef enum sb_operand_kind {
    SB_OPERAND_NONE,      // no guard, or the sink `_`
    SB_OPERAND_REGISTER,  // `index` into the function's registers; in an address, plus `value`
    SB_OPERAND_IMMEDIATE, // `value` holds the bits, already converted to `type`
    SB_OPERAND_SPECIAL,   // `index` is an sb_special
    SB_OPERAND_VARIABLE,  // the address of `variable` in its own space, plus `value`
    SB_OPERAND_FUNCTION,
    SB_OPERAND_LABEL, // `index` counts the function's labels from 0
} sb_operand_kind;

typedef struct sb_operand {
    sb_operand_kind kind : 8;
    sb_type type : 8; // as the instruction takes it; ld, st and cvt may name a wider register
    bool negated;     // !p
    uint32_t index;
    uint64_t value;
    union {
        sb_variable *variable;
        sb_function *function;
    };
} sb_operand;

enum { SB_NAME_MARK = 1 };

// What was written of an instruction beyond its form and operands. Only the printer needs it.
typedef struct sb_spelling {
    const char *mnemonic; // with hints such as .uni and .L2::128B; valid until a pass changes the form
    sb_form form;
    // If the instruction does not hold all its operands: their text, with SB_NAME_MARK in the place of each name.
    const char *operands;
    sb_operand *names;
    uint32_t name_count;
    const char *prototype; // of an indirect call: the directive that describes its callee
    const char *pragmas;   // those that precede it
} sb_spelling;

// Operands stand in the order written, with braces, brackets, parentheses and p|q flattened. So an address is always
// sources[0] (and cp's second one sources[1]); call has its callee as sources[0], then its arguments, and what it
// returns as results; brx has its index, then its labels; a label is an instruction with itself as sources[0]. An
// instruction that samebits does not know is SB_OP_OPAQUE, with every name that it mentions as a source.
typedef struct sb_instruction {
    sb_form form;
    sb_operand guard;
    sb_operand *results, *sources;
    uint32_t result_count, source_count;
    const sb_location *location; // NULL without line information
    uint32_t ptx_line;
    bool is_assembly;            // it comes from inline assembly
    const sb_spelling *spelling; // NULL if a pass has made it
    // Annotations, or NULL. The passes that add them define them.
    const struct sb_lowering *lowering;
    const struct sb_idiom *idiom;
} sb_instruction;

// Eight bytes of an initializer that hold an address.
typedef struct sb_relocation {
    uint64_t offset;
    sb_operand target; // a variable or a function
    bool generic;      // generic(name), not the address in the variable's own space
    int byte;          // -1, or the one byte of the address that a mask such as 0xff00(name) selects and stores
} sb_relocation;

// A special register that the IR takes for a variable in shared memory.
#define SB_RESERVED_SHARED "%reserved_smem_offset_1"

struct sb_variable {
    const char *name;
    sb_modifier space;
    sb_type type;
    uint64_t size; // 0 for an array of unstated length, such as dynamic shared memory
    uint32_t alignment;
    bool is_extern, is_visible, is_weak, is_common, is_managed;
    const char *type_text;  // if more was written than `type`: `.texref`, or `.u64 .ptr .global .align 16`
    const uint8_t *initial; // the first `initial_size` bytes; the rest are zero
    uint64_t initial_size;
    SB_LIST(sb_relocation) relocations;
    uint64_t address; // in global and constant memory, set by whoever loads the module
};

typedef struct sb_register {
    const char *name;
    sb_type type;
} sb_register;

struct sb_function {
    const char *name;
    bool is_kernel, is_defined, is_visible, is_weak;
    bool is_debug;                           // its module says `.target ..., debug`, so ptxas does not optimize it
    SB_LIST(sb_operand) parameters, returns; // each a .param variable or a register
    SB_LIST(sb_register) registers;          // of every scope; vector registers are split into scalars
    SB_LIST(sb_variable *) variables;        // declared in the body, in any scope
    SB_LIST(sb_instruction) instructions;
    uint32_t label_count;
    SB_LIST(const char *) label_names; // of the first labels, as written
    const char *directives;            // the rest of its header, such as .noreturn; or NULL
    const sb_function *alias_of;
    uint32_t max_registers;                       // .maxnreg, or 0
    uint32_t max_threads[3], required_threads[3]; // .maxntid and .reqntid, or zeros
    // For GCC's kernels in which each warp is one OpenMP thread: the bytes of a warp's stack, and whether a simd loop
    // runs the warp's lanes in lockstep.
    uint32_t openmp_stack;
    bool has_simd;
    const char *refusal; // if it uses what the engine cannot run: the message for the user
};

typedef struct sb_source_name {
    int number;
    const char *name;
} sb_source_name;

typedef struct sb_module {
    int version; // 90 for PTX 9.0
    int target;  // 90 for sm_90
    SB_LIST(sb_function *) functions;
    SB_LIST(sb_variable *) variables;
    // Linking drops the fields below.
    const char *preamble;    // the comments before .version, which identify the compiler
    const char *target_text; // as written: "sm_90a, debug"; if not NULL, it is printed in place of `target`
    SB_LIST(sb_source_name) files;
    SB_LIST(const char *) directives; // pragmas and sections of debugging information, as written
} sb_module;

// Whether one of a module's directives is the section that holds the names of inlined functions.
bool sb_is_string_section(const char *directive);

// These return NULL when there is none.
sb_function *sb_module_function(const sb_module *module, const char *name);
sb_variable *sb_module_variable(const sb_module *module, const char *name);

// The function that an instruction calls by name; NULL if it is no call, or one through a pointer.
static inline sb_function *sb_callee_of(const sb_instruction *instruction)
{
    bool is_direct = instruction->form.op == SB_OP_CALL && instruction->sources[0].kind == SB_OPERAND_FUNCTION;
    return is_direct ? instruction->sources[0].function : NULL;
}

// The source file of its first instruction that has one, or "".
const char *sb_function_file(const sb_function *function);

static inline bool sb_is_trusted_code(const sb_instruction *instruction)
{
    return instruction->location && instruction->location->is_trusted;
}

// The innermost frame that is the user's own code; else the innermost in an installed package; else no place.
sb_place sb_location_for_user(const sb_location *location);

// The same, but the innermost frame when none is the user's: for a message that has nothing better to name.
sb_place sb_location_to_show(const sb_location *location);

// Numbers and constant expressions. The caller provides the default floating-point environment.
#pragma once

#include "ptx/lexer.h"

// An immediate whose type is s64, u64, f32 or f64, as it was written.
sb_operand sb_parse_constant(sb_lexer *lexer);

// A lone integer, from 0 to `most`.
uint64_t sb_parse_count(sb_lexer *lexer, uint64_t most);

// The `+ constant` that may follow an address, or 0.
uint64_t sb_parse_offset(sb_lexer *lexer);

// The bits that a parsed constant has in `type`. Returns false if it cannot have that type.
bool sb_convert_constant(const sb_operand *constant, sb_type type, uint64_t *bits);

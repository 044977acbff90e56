// PTX text as tokens, and errors that point into it.
#pragma once

#include "ptx/ir.h"

// Punctuation of one character is its own kind, and of two is SB_PAIR of them.
enum {
    SB_TOKEN_END,
    SB_TOKEN_WORD,      // a name or a mnemonic, with any dots inside it
    SB_TOKEN_DIRECTIVE, // a dot and one word
    SB_TOKEN_NUMBER,
    SB_TOKEN_STRING, // with its quotes
};

#define SB_PAIR(first, second) ((first) << 8 | (second))

typedef struct sb_token {
    int kind;
    const char *text;
    uint32_t length, line;
} sb_token;

typedef struct sb_lexer {
    const char *text;  // ends with a zero byte
    const char *taken; // the end of the last token that was parsed
    sb_token token;    // the next one to be parsed
    bool in_assembly;  // that token lies between NVVM's comments around inline assembly
    // What an error says of its surroundings; either may be NULL.
    const char *instruction;
    const sb_location *location;
} sb_lexer;

void sb_lexer_start(sb_lexer *lexer, const char *text);

// Returns the current token, and moves past it.
sb_token sb_take(sb_lexer *lexer);

bool sb_token_is(const sb_token *token, const char *text);
bool sb_accept(sb_lexer *lexer, int kind);
bool sb_accept_word(sb_lexer *lexer, const char *text);

// `what` completes "expected ...".
sb_token sb_expect(sb_lexer *lexer, int kind, const char *what);

// The text from `start` up to the current token, without the space and comments before that.
const char *sb_text_since(sb_arena *arena, const sb_lexer *lexer, const char *start);

// Moves past the next semicolon.
void sb_skip_statement(sb_lexer *lexer);

// From an opening brace, moves past the one that closes it, whatever lies between.
void sb_skip_block(sb_lexer *lexer);

// Raises, showing the line of PTX with a caret under the token.
_Noreturn void sb_reject(const sb_lexer *lexer, const sb_token *token, sb_result_code status, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// constant.c

// An immediate whose type is s64, u64, f32 or f64, as it was written.
sb_operand sb_parse_constant(sb_lexer *lexer);

// A lone integer, from 0 to `most`.
uint64_t sb_parse_count(sb_lexer *lexer, uint64_t most);

// The `+ constant` that may follow an address, or 0.
uint64_t sb_parse_offset(sb_lexer *lexer);

// The bits that a parsed constant has in `type`. Returns false if it cannot have that type.
bool sb_convert_constant(const sb_operand *constant, sb_type type, uint64_t *bits);

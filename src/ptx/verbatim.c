// An instruction's operands as text, for those that the IR does not hold in full.
#include "ptx/parser.h"

#include "base/words.h"

#include <string.h>

typedef struct reader {
    sb_parser *parser;
    sb_words pieces;
    SB_LIST(sb_operand) names;
} reader;

static void add_text(reader *reading, const char *text, size_t length)
{
    sb_arena *scratch = &reading->parser->function_scratch;
    SB_PUSH(scratch, reading->pieces, sb_arena_text(scratch, text, length));
}

static void add_name(reader *reading, sb_operand name)
{
    SB_PUSH(reading->parser->arena, reading->names, name);
    add_text(reading, &(char){SB_NAME_MARK}, 1);
}

// word = name | vector register | element | register "." selector | any other word
static void word(reader *reading, sb_token token)
{
    sb_operand element;
    if (sb_find_element(reading->parser, token, &element)) {
        add_name(reading, element);
        return;
    }
    sb_token stem = token;
    const char *dot = memchr(token.text, '.', token.length);
    stem.length = dot ? (uint32_t)(dot - token.text) : token.length;
    const sb_binding *binding = sb_look_up(reading->parser, &stem);
    if (!binding)
        sb_claim_name(reading->parser, &stem);
    if (!binding || binding->kind != SB_BINDING_OPERAND) {
        add_text(reading, token.text, token.length);
        return;
    }
    bool is_vector = binding->vector > 1;
    add_text(reading, "{", is_vector);
    for (uint32_t i = 0; i < (is_vector ? binding->vector : 1); i++) {
        sb_operand name = binding->operand;
        name.index += i;
        add_text(reading, ", ", i ? 2 : 0);
        add_name(reading, name);
    }
    add_text(reading, "}", is_vector);
    add_text(reading, token.text + stem.length, token.length - stem.length);
}

void sb_parse_verbatim(sb_parser *parser, sb_spelling *spelling)
{
    sb_lexer *lexer = &parser->lexer;
    reader reading = {parser};
    for (const char *end = lexer->token.text; lexer->token.kind != ';';) {
        if (lexer->token.kind == SB_TOKEN_END || lexer->token.kind == SB_TOKEN_STRING)
            sb_expect(lexer, ';', "`;`");
        sb_token token = sb_take(lexer);
        add_text(&reading, " ", token.text > end);
        end = token.text + token.length;
        if (token.kind == SB_TOKEN_WORD)
            word(&reading, token);
        else
            add_text(&reading, token.text, token.length);
    }
    spelling->operands = sb_words_join(parser->arena, reading.pieces, "");
    spelling->names = reading.names.items;
    spelling->name_count = reading.names.count;
}

#include "ptx/lexer.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_TOKEN = 1 << 20, SHOWN_BEFORE = 80, SHOWN_AFTER = 60 };

// Not <ctype.h>, which depends on the locale of the user's program.
static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_part(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '$';
}

void sb_reject(const sb_lexer *lexer, const sb_token *token, sb_result_code status, const char *format, ...)
{
    char problem[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);

    const char *start = token->text;
    while (start > lexer->text && start[-1] != '\n' && token->text - start < SHOWN_BEFORE)
        start--;
    while (start < token->text && (*start == ' ' || *start == '\t'))
        start++;
    char shown[SHOWN_BEFORE + SHOWN_AFTER + 1] = "";
    for (size_t i = 0; i + 1 < sizeof shown && start[i] && start[i] != '\n'; i++)
        shown[i] = (char)(start[i] >= ' ' && start[i] <= '~' ? start[i] : ' ');

    char place[320] = "";
    char instruction[128] = "";
    sb_place source = sb_location_to_show(lexer->location);
    if (source.file)
        snprintf(place, sizeof place, "%.300s:%d: ", source.file, source.line);
    if (lexer->instruction)
        snprintf(instruction, sizeof instruction, " `%.100s`", lexer->instruction);
    bool malformed = status == SB_MALFORMED;
    sb_raise(status, "%s%s PTX%s at PTX line %u: %s\n    %s\n    %*s^\n%s", place,
             malformed ? "malformed" : "unsupported", instruction, token->line, problem, shown,
             (int)(token->text - start), "",
             malformed ? "Check this line, and any inline assembly that it comes from, with ptxas."
                       : "samebits cannot run this; take it out of the kernel, or run the kernel on a GPU.");
}

// Returns the first character that is neither white space nor part of a comment.
static const char *skip_space(const char *at, uint32_t *line)
{
    for (;;) {
        if (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
            *line += *at++ == '\n';
        } else if (*at == '/' && at[1] == '/') {
            while (*at && *at != '\n')
                at++;
        } else if (*at == '/' && at[1] == '*') {
            for (at += 2; *at && !(*at == '*' && at[1] == '/'); at++)
                *line += *at == '\n';
            at += *at ? 2 : 0;
        } else {
            return at;
        }
    }
}

// Stops at the closing quote, or where the line ends without one.
static const char *end_of_string(const char *at)
{
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += *at == '\\' && at[1] && at[1] != '\n';
    return at;
}

static const char *end_of_word(const char *at, bool takes_dots)
{
    bool dotted = *at == '.';
    for (at++;; at++) {
        if (takes_dots && *at == '.' && is_name_part(at[1]))
            dotted = true;
        else if (dotted && *at == ':' && at[1] == ':')
            at++;
        else if (!is_name_part(*at))
            return at;
    }
}

static const char *end_of_number(const char *at)
{
    bool decimal = true;
    for (;; at++) {
        if (decimal && (*at | 0x20) == 'e' && (at[1] == '+' || at[1] == '-'))
            at++;
        else if (!is_name_part(*at) && *at != '.')
            return at;
        else
            decimal &= is_digit(*at) || *at == '.';
    }
}

static bool is_pair(const char *at)
{
    if (at[1] == '=')
        return *at == '<' || *at == '>' || *at == '=' || *at == '!';
    return at[1] == *at && (*at == '<' || *at == '>' || *at == '&' || *at == '|');
}

// Older compilers write the same comment on both sides, without `begin` and `end`.
static void note_assembly(sb_lexer *lexer)
{
    static const char mark[] = " inline asm";
    const char *end = lexer->token.text;
    for (const char *at = lexer->taken;
         end - at > (long)strlen(mark) && (at = memmem(at + 1, (size_t)(end - at - 1), mark, strlen(mark)));)
        lexer->in_assembly = at[-1] == 'n' || (at[-1] == '/' && !lexer->in_assembly);
}

static void scan(sb_lexer *lexer, const char *at)
{
    sb_token *token = &lexer->token;
    lexer->taken = at;
    token->text = at = skip_space(at, &token->line);
    note_assembly(lexer);
    const char *end = at + 1;
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        token->kind = SB_TOKEN_NUMBER;
        end = end_of_number(at);
    } else if (is_name_part(*at) || ((*at == '%' || *at == '.') && is_name_part(at[1]))) {
        token->kind = *at == '.' ? SB_TOKEN_DIRECTIVE : SB_TOKEN_WORD;
        end = end_of_word(at, *at != '.');
    } else if (*at == '"') {
        token->kind = SB_TOKEN_STRING;
        end = end_of_string(at);
        if (*end++ != '"')
            sb_reject(lexer, token, SB_MALFORMED, "this string does not end");
    } else if (!*at) {
        token->kind = SB_TOKEN_END;
        end = at;
    } else if (*at < ' ' || *at > '~') {
        sb_reject(lexer, token, SB_MALFORMED, "byte 0x%02x is not PTX text", (unsigned char)*at);
    } else {
        token->kind = is_pair(at) ? SB_PAIR(at[0], *end++) : *at;
    }
    if (end - at > LONGEST_TOKEN)
        sb_reject(lexer, token, SB_UNSUPPORTED, "this token is longer than %d characters", LONGEST_TOKEN);
    token->length = (uint32_t)(end - at);
}

void sb_lexer_start(sb_lexer *lexer, const char *text)
{
    *lexer = (sb_lexer){text, .token.line = 1};
    scan(lexer, text);
}

sb_token sb_take(sb_lexer *lexer)
{
    sb_token token = lexer->token;
    scan(lexer, token.text + token.length);
    return token;
}

bool sb_token_is(const sb_token *token, const char *text)
{
    return strlen(text) == token->length && !memcmp(token->text, text, token->length);
}

bool sb_accept(sb_lexer *lexer, int kind)
{
    if (lexer->token.kind != kind)
        return false;
    sb_take(lexer);
    return true;
}

bool sb_accept_word(sb_lexer *lexer, const char *text)
{
    return sb_token_is(&lexer->token, text) && sb_accept(lexer, lexer->token.kind);
}

sb_token sb_expect(sb_lexer *lexer, int kind, const char *what)
{
    if (lexer->token.kind != kind)
        sb_reject(lexer, &lexer->token, SB_MALFORMED, "expected %s", what);
    return sb_take(lexer);
}

const char *sb_text_since(sb_arena *arena, const sb_lexer *lexer, const char *start)
{
    return sb_arena_text(arena, start, (size_t)(lexer->taken - start));
}

void sb_skip_statement(sb_lexer *lexer)
{
    while (lexer->token.kind != ';' && lexer->token.kind != SB_TOKEN_END)
        sb_take(lexer);
    sb_expect(lexer, ';', "`;`");
}

void sb_skip_block(sb_lexer *lexer)
{
    const sb_token opening = lexer->token;
    if (opening.kind != '{')
        sb_reject(lexer, &opening, SB_MALFORMED, "expected `{`");
    const char *at = opening.text + 1;
    for (size_t depth = 1; depth;) {
        at = skip_space(at, &lexer->token.line);
        if (*at == '"')
            at = end_of_string(at);
        if (!*at)
            sb_reject(lexer, &opening, SB_MALFORMED, "this brace is never closed");
        lexer->token.line += *at == '\n';
        depth += *at == '{';
        depth -= *at++ == '}';
    }
    scan(lexer, at);
}

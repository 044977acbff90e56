#include "agree/outline.h"

#include <string.h>

static const char *end_of(sb_token token)
{
    return token.text + token.length;
}

void sb_skip_line(sb_lexer *lexer)
{
    for (uint32_t line = lexer->token.line; lexer->token.kind != SB_TOKEN_END && lexer->token.line == line;)
        sb_take(lexer);
}

// Gives the end of the file's name.
static const char *read_file(sb_arena *arena, sb_outline *outline, sb_lexer *lexer)
{
    sb_token number = sb_expect(lexer, SB_TOKEN_NUMBER, "a file's number");
    sb_token name = sb_expect(lexer, SB_TOKEN_STRING, "a file's name");
    *(const char **)sb_map_record(arena, &outline->files, number.text, number.length, sizeof(char *)) =
        sb_arena_text(arena, name.text + 1, name.length - 2);
    while (sb_accept(lexer, ','))
        sb_take(lexer);
    return end_of(name);
}

// From an opening brace, gives the end of the one that closes it.
static const char *end_of_block(sb_lexer *lexer)
{
    sb_token token = sb_take(lexer);
    for (size_t depth = 1; depth;) {
        if (lexer->token.kind == SB_TOKEN_END)
            sb_expect(lexer, '}', "`}`");
        token = sb_take(lexer);
        depth += token.kind == '{';
        depth -= token.kind == '}';
    }
    return end_of(token);
}

// item: linkage? (directive | parentheses)* name ... (';' | body)
static sb_item read_item(sb_arena *arena, sb_lexer *lexer)
{
    sb_item item = {.start = lexer->token.text};
    bool is_extern = sb_accept_word(lexer, ".extern");
    item.is_public =
        sb_accept_word(lexer, ".visible") || sb_accept_word(lexer, ".weak") || sb_accept_word(lexer, ".common");
    item.unlinked = lexer->token.text;
    for (int depth = 0; !item.end;) {
        if (item.is_function && lexer->token.kind == '{') {
            item.body = lexer->token.text;
            item.end = end_of_block(lexer);
            break;
        }
        if (lexer->token.kind == SB_TOKEN_END)
            sb_expect(lexer, ';', "`;`");
        sb_token token = sb_take(lexer);
        depth += (token.kind == '(') - (token.kind == ')');
        item.is_kernel |= sb_token_is(&token, ".entry");
        item.is_function |= item.is_kernel || sb_token_is(&token, ".func");
        if (token.kind == SB_TOKEN_WORD && !depth && !item.name)
            item.name = sb_arena_text(arena, token.text, token.length);
        else if (item.is_function && sb_token_is(&token, ".pragma"))
            sb_skip_statement(lexer);
        else if (token.kind == ';')
            item.end = end_of(token);
    }
    item.is_defined = item.is_function ? item.body != NULL : !is_extern;
    return item;
}

static void add_item(sb_arena *arena, sb_outline *outline, sb_item item)
{
    if (!item.name)
        return;
    SB_PUSH(arena, outline->items, item);
    uint32_t *number = sb_map_record(arena, &outline->names, item.name, strlen(item.name), sizeof *number);
    if (!*number || item.is_defined)
        *number = outline->items.count;
}

sb_outline *sb_outline_of(sb_arena *arena, const char *text)
{
    sb_outline *outline = SB_NEW(arena, sb_outline, 1);
    outline->text = text;
    sb_lexer lexer;
    sb_lexer_start(&lexer, text);
    if (!sb_accept_word(&lexer, ".version"))
        sb_reject(&lexer, &lexer.token, SB_MALFORMED, "expected .version");
    outline->version = sb_expect(&lexer, SB_TOKEN_NUMBER, "a version");
    if (!sb_accept_word(&lexer, ".target"))
        sb_reject(&lexer, &lexer.token, SB_MALFORMED, "expected .target");
    outline->target = sb_expect(&lexer, SB_TOKEN_WORD, "a target");
    while (sb_accept(&lexer, ',') || sb_accept_word(&lexer, ".address_size"))
        sb_take(&lexer);
    outline->header_end = lexer.token.text;
    while (lexer.token.kind != SB_TOKEN_END) {
        sb_token first = lexer.token;
        if (sb_accept_word(&lexer, ".file")) {
            first.length = (uint32_t)(read_file(arena, outline, &lexer) - first.text);
            SB_PUSH(arena, outline->line_information, first);
        } else if (sb_token_is(&lexer.token, ".loc")) {
            sb_skip_line(&lexer);
        } else if (sb_accept_word(&lexer, ".section")) {
            sb_token name = sb_take(&lexer);
            sb_skip_block(&lexer);
            first.length = (uint32_t)((const char *)memrchr(first.text, '}', (size_t)(lexer.token.text - first.text)) +
                                      1 - first.text);
            if (sb_token_is(&name, ".debug_str"))
                SB_PUSH(arena, outline->line_information, first);
        } else {
            add_item(arena, outline, read_item(arena, &lexer));
        }
    }
    return outline;
}

const sb_item *sb_outline_find(const sb_outline *outline, const char *name, size_t length)
{
    const uint32_t *number = sb_map_find(&outline->names, name, length);
    return number ? &outline->items.items[*number - 1] : NULL;
}

const char *sb_outline_file(const sb_outline *outline, sb_token number)
{
    const char *const *name = sb_map_find(&outline->files, number.text, number.length);
    return name ? *name : NULL;
}

sb_token sb_next_name(sb_lexer *lexer, const sb_item *item)
{
    while (lexer->token.text < item->end) {
        sb_token token = sb_take(lexer);
        if (token.kind == SB_TOKEN_WORD && *token.text != '%')
            return token;
    }
    return (sb_token){SB_TOKEN_END};
}

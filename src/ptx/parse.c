// Modules, functions and their bodies.
#include "ptx/ptx.h"

#include "base/bits.h"
#include "base/floats.h"
#include "ptx/lexer.h"
#include "ptx/parser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_BLOCK = 200 };

// label = name ":" (".branchtargets" name ("," name)* ";" | (".callprototype" | ".calltargets") ... ";")?
static void label(sb_parser *parser, const sb_token *name)
{
    sb_lexer *lexer = &parser->lexer;
    const char *start = lexer->token.text;
    if (sb_accept_word(lexer, ".callprototype") || sb_accept_word(lexer, ".calltargets")) {
        sb_skip_statement(lexer);
        sb_bind(parser, name,
                (sb_binding){SB_BINDING_PROTOTYPE, .prototype = sb_text_since(parser->arena, lexer, start)});
    } else if (sb_accept_word(lexer, ".branchtargets")) {
        sb_binding *list = sb_bind(parser, name, (sb_binding){SB_BINDING_TARGETS});
        do
            SB_PUSH(&parser->function_scratch, list->targets, sb_expect(lexer, SB_TOKEN_WORD, "a label"));
        while (sb_accept(lexer, ','));
        sb_expect(lexer, ';', "`,` or `;`");
    } else {
        sb_operand *itself = SB_NEW(parser->arena, sb_operand, 1);
        *itself = (sb_operand){SB_OPERAND_LABEL, .index = parser->function->label_count++};
        sb_bind(parser, name, (sb_binding){.operand = *itself});
        SB_PUSH(parser->arena, parser->function->label_names, sb_arena_text(parser->arena, name->text, name->length));
        sb_instruction place = {
            {SB_OP_LABEL}, .sources = itself, .source_count = 1, .location = lexer->location, .ptx_line = name->line};
        SB_PUSH(&parser->scratch, parser->instructions, place);
    }
}

// file = ".file" number string ("," number)*, which sb_read_files has already taken in
static bool accept_file(sb_lexer *lexer)
{
    if (!sb_accept_word(lexer, ".file"))
        return false;
    sb_expect(lexer, SB_TOKEN_NUMBER, "a file's number");
    sb_expect(lexer, SB_TOKEN_STRING, "a file's name");
    while (sb_accept(lexer, ','))
        sb_expect(lexer, SB_TOKEN_NUMBER, "a number");
    return true;
}

// pragma = ".pragma" string ("," string)* ";"
static const char *pragma(sb_parser *parser)
{
    const char *start = parser->lexer.token.text;
    sb_skip_statement(&parser->lexer);
    return sb_text_since(parser->arena, &parser->lexer, start);
}

static const char *joined(sb_arena *arena, const char *first, const char *second)
{
    return first ? sb_arena_format(arena, "%s %s", first, second) : second;
}

static void pragma_in_body(sb_parser *parser)
{
    sb_instruction *last =
        parser->instructions.count ? &parser->instructions.items[parser->instructions.count - 1] : NULL;
    const char *text = pragma(parser);
    if (last && last->form.op == SB_OP_LABEL && strstr(text, "\"nounroll\""))
        last->form.flags |= SB_BIT(SB_FLAG_NOUNROLL);
    else
        parser->pragmas = joined(parser->arena, parser->pragmas, text);
}

// statement = label | guard instruction | ".loc" location | file | pragma | linkage declaration | ";"
static void statement(sb_parser *parser)
{
    sb_lexer *lexer = &parser->lexer;
    if (lexer->token.kind != SB_TOKEN_DIRECTIVE) {
        if (sb_accept(lexer, ';'))
            return;
        sb_instruction start = {.location = lexer->location, .is_assembly = lexer->in_assembly};
        start.guard = sb_parse_guard(parser);
        sb_token word = sb_expect(lexer, SB_TOKEN_WORD, "an instruction, a label or `}`");
        start.ptx_line = word.line;
        if (!start.guard.kind && sb_accept(lexer, ':'))
            label(parser, &word);
        else
            sb_parse_instruction(parser, start, word);
    } else if (sb_accept_word(lexer, ".loc")) {
        sb_parse_location(&parser->lines, lexer);
    } else if (sb_token_is(&lexer->token, ".pragma")) {
        pragma_in_body(parser);
    } else if (!accept_file(lexer)) {
        sb_parse_declaration(parser, sb_parse_linkage(parser));
    }
}

// block = "{" (block | statement)* "}"
static void block(sb_parser *parser, int depth)
{
    sb_lexer *lexer = &parser->lexer;
    if (depth > DEEPEST_BLOCK)
        sb_reject(lexer, &lexer->token, SB_UNSUPPORTED, "blocks nest more than %d deep", DEEPEST_BLOCK);
    sb_expect(lexer, '{', "`{` or `;`");
    sb_open_scope(parser);
    while (!sb_accept(lexer, '}')) {
        if (lexer->token.kind == '{')
            block(parser, depth + 1);
        else
            statement(parser);
    }
    parser->scope = parser->scope->outer;
}

// extent = count ("," count){0,2}
static void extent(sb_lexer *lexer, uint32_t threads[3])
{
    for (int i = 0; i < 3; i++)
        threads[i] = !i || sb_accept(lexer, ',') ? (uint32_t)sb_parse_count(lexer, UINT32_MAX) : 1;
}

// tuning = (".maxntid" extent | ".reqntid" extent | ".maxnreg" count | pragma | directive (count ("," count)*)?)*
static void tuning(sb_parser *parser, sb_function *function)
{
    sb_lexer *lexer = &parser->lexer;
    static const char *const harmless[] = {".minnctapersm", ".maxnctapersm", ".maxclusterrank",
                                           ".noreturn",     ".abi_preserve", ".abi_preserve_control"};
    parser->clusters = (sb_token){0};
    while (lexer->token.kind == SB_TOKEN_DIRECTIVE) {
        const sb_token token = lexer->token;
        bool is_harmless = false;
        for (size_t i = 0; i < SB_COUNT(harmless); i++)
            is_harmless |= sb_token_is(&token, harmless[i]);
        if (sb_accept_word(lexer, ".maxntid")) {
            extent(lexer, function->max_threads);
        } else if (sb_accept_word(lexer, ".reqntid")) {
            extent(lexer, function->required_threads);
        } else if (sb_accept_word(lexer, ".maxnreg")) {
            function->max_registers = (uint32_t)sb_parse_count(lexer, UINT32_MAX);
        } else if (sb_token_is(&token, ".pragma")) {
            function->directives = joined(parser->arena, function->directives, pragma(parser));
        } else if (is_harmless || memmem(token.text, token.length, "cluster", 7)) {
            parser->clusters = is_harmless ? parser->clusters : token;
            sb_take(lexer);
            while (sb_accept(lexer, SB_TOKEN_NUMBER) && sb_accept(lexer, ','))
                continue;
            function->directives =
                joined(parser->arena, function->directives, sb_text_since(parser->arena, lexer, token.text));
        } else {
            break;
        }
    }
}

static void refuse_clusters(void *context)
{
    const sb_parser *parser = context;
    sb_reject(&parser->lexer, &parser->clusters, SB_UNSUPPORTED, "the kernel is launched in clusters");
}

static void body(void *context)
{
    sb_parser *parser = context;
    parser->instructions.count = parser->label_uses.count = 0;
    parser->pragmas = NULL;
    block(parser, 0);
    sb_resolve_labels(parser);
    uint32_t count = parser->instructions.count;
    sb_function *function = parser->function;
    function->instructions.items = SB_NEW(parser->arena, sb_instruction, count);
    function->instructions.count = function->instructions.capacity = count;
    if (count)
        memcpy(function->instructions.items, parser->instructions.items, count * sizeof(sb_instruction));
}

// Unsupported PTX makes the engine refuse only this function, which keeps its body if that can be parsed.
static void define(sb_parser *parser)
{
    const sb_lexer start = parser->lexer;
    if (parser->clusters.kind)
        sb_refuse_unless(parser, refuse_clusters, parser);
    if (sb_refuse_unless(parser, body, parser)) {
        parser->function->label_count = 0;
        parser->lexer = start;
        sb_skip_block(&parser->lexer);
    }
}

// parameters = ("(" (parameter ("," parameter)*)? ")")?
static void parameters(sb_parser *parser, bool returns)
{
    sb_lexer *lexer = &parser->lexer;
    if (!sb_accept(lexer, '('))
        return;
    for (bool more = lexer->token.kind != ')'; more; more = sb_accept(lexer, ',')) {
        sb_operand parameter = sb_parse_parameter(parser);
        if (returns)
            SB_PUSH(parser->arena, parser->function->returns, parameter);
        else
            SB_PUSH(parser->arena, parser->function->parameters, parameter);
    }
    sb_expect(lexer, ')', "`,` or `)`");
}

// The module's one function of this name: an earlier declaration, or a new one like `header`.
static sb_function *declare(sb_parser *parser, const sb_token *name, const sb_function *header)
{
    parser->scope = &parser->globals;
    const sb_binding *earlier = sb_look_up(parser, name);
    if (earlier && earlier->operand.kind == SB_OPERAND_FUNCTION) {
        sb_function *same = earlier->operand.function;
        if (same->parameters.count != header->parameters.count || same->returns.count != header->returns.count)
            sb_reject(&parser->lexer, name, SB_MALFORMED, "this function was declared with other parameters");
        return same;
    }
    sb_function *function = SB_NEW(parser->arena, sb_function, 1);
    *function = *header;
    sb_bind(parser, name, (sb_binding){.operand = {SB_OPERAND_FUNCTION, SB_TYPE_U64, .function = function}});
    SB_PUSH(parser->arena, parser->module->functions, function);
    return function;
}

// function = (".entry" | ".func" parameters) name parameters tuning (block | ";"?), the directive having been read
static void function(sb_parser *parser, sb_linkage linkage, bool is_kernel)
{
    sb_lexer *lexer = &parser->lexer;
    parser->function = SB_NEW(&parser->function_scratch, sb_function, 1);
    sb_function *header = parser->function;
    *header = (sb_function){.is_kernel = is_kernel,
                            .is_visible = linkage.is_visible,
                            .is_weak = linkage.is_weak,
                            .is_debug = parser->is_debug};
    sb_open_scope(parser);
    sb_scope *own = parser->scope;
    if (!is_kernel)
        parameters(parser, true);
    sb_token name = sb_expect(lexer, SB_TOKEN_WORD, "the function's name");
    header->name = sb_arena_text(parser->arena, name.text, name.length);
    parameters(parser, false);
    tuning(parser, header);
    sb_function *declared = declare(parser, &name, header);
    if (lexer->token.kind == '{') {
        if (declared->is_defined)
            sb_reject(lexer, &name, SB_MALFORMED, "this function is already defined");
        *declared = *header;
        declared->is_defined = true;
        parser->function = declared;
        parser->scope = own;
        define(parser);
    } else if (lexer->token.kind != SB_TOKEN_DIRECTIVE) {
        sb_expect(lexer, ';', "`{` or `;`");
    }
    parser->scope = &parser->globals;
    parser->function = NULL;
    parser->variable_names = (sb_map){0};
    lexer->location = NULL;
}

static sb_function *function_named(sb_parser *parser)
{
    sb_token name = sb_expect(&parser->lexer, SB_TOKEN_WORD, "a function");
    const sb_binding *binding = sb_look_up(parser, &name);
    if (!binding || binding->operand.kind != SB_OPERAND_FUNCTION)
        sb_reject(&parser->lexer, &name, SB_MALFORMED, "expected a function");
    return binding->operand.function;
}

// alias = ".alias" name "," name ";", the directive having been read. The alias becomes a function that calls the
// other.
static void alias(sb_parser *parser)
{
    sb_lexer *lexer = &parser->lexer;
    const sb_token first = lexer->token;
    sb_function *from = function_named(parser);
    sb_expect(lexer, ',', "`,`");
    sb_function *to = function_named(parser);
    sb_expect(lexer, ';', "`;`");
    if (from->is_defined || from->parameters.count != to->parameters.count || from->returns.count != to->returns.count)
        sb_reject(lexer, &first, SB_MALFORMED, "an alias must be declared like its function, and have no body");
    sb_instruction call = {{SB_OP_CALL},
                           .results = from->returns.items,
                           .sources = SB_NEW(parser->arena, sb_operand, 1 + from->parameters.count),
                           .result_count = from->returns.count,
                           .ptx_line = first.line};
    call.sources[call.source_count++] = (sb_operand){SB_OPERAND_FUNCTION, SB_TYPE_U64, .function = to};
    SB_EACH (parameter, from->parameters)
        call.sources[call.source_count++] = *parameter;
    SB_PUSH(parser->arena, from->instructions, call);
    SB_PUSH(parser->arena, from->instructions, (sb_instruction){{SB_OP_RET}, .ptx_line = first.line});
    from->is_defined = true;
    from->alias_of = to;
}

// header = ".version" major "." minor ".target" word ("," word)* (".address_size" "64")?
static void header(sb_parser *parser)
{
    sb_lexer *lexer = &parser->lexer;
    parser->module->preamble = sb_arena_text(parser->arena, lexer->text, (size_t)(lexer->token.text - lexer->text));
    if (!sb_accept_word(lexer, ".version"))
        sb_reject(lexer, &lexer->token, SB_MALFORMED, "a module must start with .version");
    const sb_token token = lexer->token;
    uint64_t bits = 0;
    sb_operand version = sb_parse_constant(lexer);
    sb_convert_constant(&version, SB_TYPE_F64, &bits);
    double number = sb_double_of_bits(bits);
    if (!(number >= 1 && number < 100))
        sb_reject(lexer, &token, SB_MALFORMED, "expected a version such as 9.0");
    parser->module->version = (int)lround(10 * number);
    if (!sb_accept_word(lexer, ".target"))
        sb_reject(lexer, &lexer->token, SB_MALFORMED, "expected .target");
    const char *targets = lexer->token.text;
    do {
        sb_token word = sb_expect(lexer, SB_TOKEN_WORD, "a target such as sm_90");
        const char *digits = memchr(word.text, '_', word.length);
        if (!parser->module->target && digits)
            parser->module->target = (int)(strtoul(digits + 1, NULL, 10) % 10000);
        parser->is_debug |= sb_token_is(&word, "debug");
    } while (sb_accept(lexer, ','));
    parser->module->target_text = sb_text_since(parser->arena, lexer, targets);
    if (sb_accept_word(lexer, ".address_size") && !sb_accept_word(lexer, "64"))
        sb_reject(lexer, &lexer->token, SB_UNSUPPORTED, "addresses must have 64 bits");
}

// item = ".section" name block | pragma | alias | file | ";" | linkage (function | declaration)
static void item(sb_parser *parser)
{
    sb_lexer *lexer = &parser->lexer;
    const char *start = lexer->token.text;
    if (sb_accept_word(lexer, ".section")) {
        sb_take(lexer);
        sb_skip_block(lexer);
        SB_PUSH(parser->arena, parser->module->directives, sb_text_since(parser->arena, lexer, start));
    } else if (sb_token_is(&lexer->token, ".pragma")) {
        SB_PUSH(parser->arena, parser->module->directives, pragma(parser));
    } else if (sb_accept_word(lexer, ".alias")) {
        alias(parser);
    } else if (!accept_file(lexer) && !sb_accept(lexer, ';')) {
        sb_linkage linkage = sb_parse_linkage(parser);
        bool is_kernel = sb_accept_word(lexer, ".entry");
        if (is_kernel || sb_accept_word(lexer, ".func"))
            function(parser, linkage, is_kernel);
        else
            sb_parse_declaration(parser, linkage);
    }
}

// module = header item*
static void module(void *context)
{
    sb_parser *parser = context;
    const char *text = parser->lexer.text;
    parser->module = SB_NEW(parser->arena, sb_module, 1);
    parser->scope = &parser->globals;
    parser->lines = (sb_lines){parser->arena, &parser->scratch};
    sb_read_files(&parser->lines, text, parser->module);
    sb_lexer_start(&parser->lexer, text);
    header(parser);
    while (parser->lexer.token.kind != SB_TOKEN_END) {
        item(parser);
        sb_arena_free(&parser->function_scratch);
    }
}

sb_module *sb_ptx_parse(sb_arena *arena, const char *text, size_t length)
{
    sb_parser parser = {.arena = arena};
    parser.lexer.text = sb_arena_text(&parser.scratch, length ? text : "", length);
    sb_error error;
    sb_result_code status = sb_protect_with_default_floats(module, &parser, &error);
    sb_arena_free(&parser.function_scratch);
    sb_arena_free(&parser.scratch);
    if (status)
        sb_raise(status, "%s", error.message);
    return parser.module;
}

// Declarations of variables, registers and parameters, and initializers.
#include "ptx/parser.h"

#include "ptx/lexer.h"
#include "ptx/table.h"

#include <string.h>

enum { MOST_DIMENSIONS = 16, LARGEST_ALIGNMENT = 1 << 24, LARGEST_INITIALIZER = 1 << 28 };
#define LARGEST_VARIABLE (UINT64_C(1) << 40)

// What comes before the names of a declaration.
typedef struct specifier {
    sb_modifier space; // none for registers
    sb_type type;
    uint32_t vector, alignment;
    bool is_managed;
    const char *type_text;
} specifier;

// How an array nests: strides[0] is the size of it all, or 0 if unstated, and strides[depth] that of one scalar.
typedef struct shape {
    uint64_t strides[MOST_DIMENSIONS + 2];
    unsigned depth;
} shape;

// linkage = (".extern" | ".visible" | ".weak" | ".common")?
sb_linkage sb_parse_linkage(sb_parser *parser)
{
    sb_lexer *lexer = &parser->lexer;
    if (sb_accept_word(lexer, ".extern"))
        return (sb_linkage){.is_extern = true};
    if (sb_accept_word(lexer, ".visible"))
        return (sb_linkage){.is_visible = true};
    if (sb_accept_word(lexer, ".common"))
        return (sb_linkage){.is_weak = true, .is_common = true};
    return (sb_linkage){.is_weak = sb_accept_word(lexer, ".weak")};
}

static sb_modifier accept_space(sb_lexer *lexer)
{
    sb_form form = {SB_OP_CVTA};
    const sb_token *token = &lexer->token;
    if (token->kind == SB_TOKEN_DIRECTIVE && sb_form_add(&form, token->text + 1, token->length - 1) && form.space)
        sb_take(lexer);
    return form.space;
}

// alignment = ".align" count, the directive having been read
static uint32_t alignment(sb_lexer *lexer)
{
    const sb_token token = lexer->token;
    uint32_t bytes = (uint32_t)sb_parse_count(lexer, LARGEST_ALIGNMENT);
    if (!bytes || bytes & (bytes - 1))
        sb_reject(lexer, &token, SB_MALFORMED, "an alignment must be a power of two");
    return bytes;
}

// attribute = ".attribute" "(" ".managed" ")", the directive having been read
static void attribute(sb_lexer *lexer)
{
    sb_expect(lexer, '(', "`(`");
    if (!sb_accept_word(lexer, ".managed"))
        sb_reject(lexer, &lexer->token, SB_UNSUPPORTED, "the only attribute known is .managed");
    sb_expect(lexer, ')', "`)`");
}

static sb_type type_word(sb_lexer *lexer)
{
    sb_token token = sb_take(lexer);
    sb_type type = sb_type_named(token.text + 1, token.length - 1);
    if (!type)
        sb_reject(lexer, &token, SB_MALFORMED, "%.*s is not a type that samebits has", (int)token.length, token.text);
    return type;
}

// specifier = (".reg" | space) (alignment | attribute | ".v2" | ".v4" | type | ".ptr" space? alignment?)+
static specifier parse_specifier(sb_parser *parser)
{
    sb_lexer *lexer = &parser->lexer;
    const sb_token first = lexer->token;
    specifier found = {accept_space(lexer), .vector = 1};
    if (!found.space && !sb_accept_word(lexer, ".reg"))
        sb_reject(lexer, &first, SB_MALFORMED, "expected a declaration or a directive");
    const char *pointer = NULL;
    while (lexer->token.kind == SB_TOKEN_DIRECTIVE) {
        const char *start = lexer->token.text;
        if (sb_accept_word(lexer, ".align")) {
            found.alignment = alignment(lexer);
        } else if (sb_accept_word(lexer, ".attribute")) {
            attribute(lexer);
            found.is_managed = true;
        } else if (sb_token_is(&lexer->token, ".v2") || sb_token_is(&lexer->token, ".v4")) {
            found.vector = (uint32_t)(sb_take(lexer).text[2] - '0');
        } else if (sb_accept_word(lexer, ".ptr")) {
            accept_space(lexer);
            if (sb_accept_word(lexer, ".align"))
                alignment(lexer);
            pointer = sb_text_since(parser->arena, lexer, start);
        } else if (sb_accept_word(lexer, ".texref") || sb_accept_word(lexer, ".surfref") ||
                   sb_accept_word(lexer, ".samplerref")) {
            found.type = SB_TYPE_B64; // a handle does no harm: the instructions that use it are refused
            found.type_text = sb_text_since(parser->arena, lexer, start);
        } else {
            found.type = type_word(lexer);
            found.type_text = NULL;
        }
    }
    if (!found.type || (found.space && found.type == SB_TYPE_PRED))
        sb_reject(lexer, &first, SB_MALFORMED, "this declaration needs a type that its state space can hold");
    if (pointer)
        found.type_text = sb_arena_format(parser->arena, ".%s %s", sb_type_name(found.type), pointer);
    return found;
}

// dimensions = ("[" constant? "]")*
static shape dimensions(sb_lexer *lexer, const specifier *specified)
{
    shape found = {0};
    const sb_token first = lexer->token;
    while (sb_accept(lexer, '[')) {
        if (found.depth == MOST_DIMENSIONS)
            sb_reject(lexer, &first, SB_UNSUPPORTED, "this array has more than %d dimensions", MOST_DIMENSIONS);
        found.strides[found.depth++] = lexer->token.kind == ']' ? 0 : sb_parse_constant(lexer).value;
        sb_expect(lexer, ']', "`]`");
    }
    if (specified->vector > 1)
        found.strides[found.depth++] = specified->vector;
    found.strides[found.depth] = sb_type_bits(specified->type) / 8;
    for (unsigned i = found.depth; i-- > 0;) {
        if (!found.strides[i + 1])
            sb_reject(lexer, &first, SB_MALFORMED, "only an array's first dimension can be left out");
        if (found.strides[i] > LARGEST_VARIABLE / found.strides[i + 1])
            sb_reject(lexer, &first, SB_UNSUPPORTED, "this array is larger than 2^40 bytes");
        found.strides[i] *= found.strides[i + 1];
    }
    return found;
}

typedef struct initializer {
    sb_parser *parser;
    sb_variable *variable;
    const shape *shape;
    uint8_t *bytes;
    uint64_t size, capacity;
} initializer;

static void store(initializer *filling, uint64_t offset, uint64_t bits)
{
    uint64_t end = offset + filling->shape->strides[filling->shape->depth];
    sb_lexer *lexer = &filling->parser->lexer;
    if (end > LARGEST_INITIALIZER)
        sb_reject(lexer, &lexer->token, SB_UNSUPPORTED, "this initializer is larger than %d bytes",
                  LARGEST_INITIALIZER);
    if (end > filling->capacity) {
        uint8_t *larger = sb_arena_alloc(&filling->parser->function_scratch, end, 2);
        filling->bytes = filling->size ? memcpy(larger, filling->bytes, filling->size) : larger;
        filling->capacity = 2 * end;
    }
    memcpy(filling->bytes + offset, &bits, end - offset);
    filling->size = end;
}

// address = (name | "generic" "(" name ")") offset?
static void relocation(initializer *filling, uint64_t offset, int byte)
{
    sb_parser *parser = filling->parser;
    sb_lexer *lexer = &parser->lexer;
    sb_token name = sb_take(lexer);
    bool generic = sb_token_is(&name, "generic") && sb_accept(lexer, '(');
    if (generic) {
        name = sb_expect(lexer, SB_TOKEN_WORD, "a name");
        sb_expect(lexer, ')', "`)`");
    }
    const sb_binding *binding = sb_look_up(parser, &name);
    sb_operand target = binding ? binding->operand : (sb_operand){0};
    sb_modifier space = target.kind == SB_OPERAND_VARIABLE ? target.variable->space : SB_MOD_NONE;
    if (target.kind != SB_OPERAND_FUNCTION && space != SB_MOD_GLOBAL && space != SB_MOD_CONST)
        sb_reject(lexer, &name, SB_MALFORMED, "expected a function, or a variable in global or constant memory");
    if (sb_type_bits(filling->variable->type) != (byte < 0 ? 64 : 8))
        sb_reject(lexer, &name, SB_UNSUPPORTED, "an address needs 64 bits, or a mask that selects one byte");
    target.type = SB_TYPE_U64;
    target.value = sb_parse_offset(lexer);
    SB_PUSH(parser->arena, filling->variable->relocations, (sb_relocation){offset, target, generic, byte});
    store(filling, offset, 0);
}

static bool starts_address(const sb_token *token)
{
    return token->kind == SB_TOKEN_WORD && !sb_token_is(token, "WARP_SZ");
}

// scalar = constant | address | mask "(" (constant | address) ")"
static void scalar(initializer *filling, uint64_t offset)
{
    sb_lexer *lexer = &filling->parser->lexer;
    const sb_token first = lexer->token;
    if (starts_address(&first)) {
        relocation(filling, offset, -1);
        return;
    }
    sb_operand constant = sb_parse_constant(lexer);
    uint64_t bits;
    if (sb_accept(lexer, '(')) {
        int byte = constant.value ? __builtin_ctzll(constant.value) / 8 : 0;
        if (constant.value != UINT64_C(0xff) << 8 * byte)
            sb_reject(lexer, &first, SB_MALFORMED, "a mask must select one byte");
        if (starts_address(&lexer->token))
            relocation(filling, offset, byte);
        else
            store(filling, offset, sb_parse_constant(lexer).value >> 8 * byte & 0xff);
        sb_expect(lexer, ')', "`)`");
    } else if (sb_convert_constant(&constant, filling->variable->type, &bits)) {
        store(filling, offset, bits);
    } else {
        sb_reject(lexer, &first, SB_MALFORMED, "this constant does not fit the variable's type");
    }
}

// value = scalar | "{" (value ("," value)*)? "}". Returns the bytes that its elements span.
static uint64_t value(initializer *filling, unsigned level, uint64_t offset)
{
    sb_lexer *lexer = &filling->parser->lexer;
    const uint64_t *strides = filling->shape->strides;
    if (level == filling->shape->depth) {
        scalar(filling, offset);
        return strides[level];
    }
    sb_expect(lexer, '{', "`{`");
    uint64_t span = 0;
    for (bool more = lexer->token.kind != '}'; more; more = sb_accept(lexer, ',')) {
        if (span >= (strides[level] ? strides[level] : LARGEST_VARIABLE))
            sb_reject(lexer, &lexer->token, SB_MALFORMED, "there are more values than the array holds");
        value(filling, level + 1, offset + span);
        span += strides[level + 1];
    }
    sb_expect(lexer, '}', "`,` or `}`");
    return span;
}

static void initialize(sb_parser *parser, sb_variable *variable, const shape *nesting)
{
    if (variable->is_extern || variable->type == SB_TYPE_B128 ||
        (variable->space != SB_MOD_GLOBAL && variable->space != SB_MOD_CONST))
        sb_reject(&parser->lexer, &parser->lexer.token, SB_MALFORMED, "this variable cannot have an initializer");
    initializer filling = {parser, variable, nesting};
    uint64_t span = value(&filling, 0, 0);
    if (!variable->size)
        variable->size = span;
    variable->initial_size = filling.size;
    if (filling.size)
        variable->initial = memcpy(sb_arena_alloc(parser->arena, filling.size, 1), filling.bytes, filling.size);
}

static sb_variable *new_variable(sb_parser *parser, const sb_token *name, const specifier *specified,
                                 const shape *nesting)
{
    uint32_t natural = sb_type_bits(specified->type) / 8 * specified->vector;
    sb_variable *variable = SB_NEW(parser->arena, sb_variable, 1);
    *variable = (sb_variable){sb_arena_text(parser->arena, name->text, name->length),
                              specified->space,
                              specified->type,
                              nesting->strides[0],
                              specified->alignment ? specified->alignment : natural,
                              .is_managed = specified->is_managed,
                              .type_text = specified->type_text};
    if (parser->function)
        sb_make_name_unique(parser, variable);
    return variable;
}

static sb_operand bind_variable(sb_parser *parser, const sb_token *name, sb_variable *variable)
{
    sb_operand operand = {SB_OPERAND_VARIABLE, variable->type, .variable = variable};
    return sb_bind(parser, name, (sb_binding){.operand = operand})->operand;
}

// A module may declare a variable .extern and define it too, in either order.
static sb_variable *merge_variable(sb_parser *parser, const sb_token *name, sb_variable *variable)
{
    const sb_binding *earlier = parser->function ? NULL : sb_look_up(parser, name);
    sb_variable *same = earlier && earlier->operand.kind == SB_OPERAND_VARIABLE ? earlier->operand.variable : NULL;
    if (same && same->space == variable->space && (same->is_extern || variable->is_extern)) {
        if (variable->is_extern)
            return variable;
        *same = *variable;
        return same;
    }
    bind_variable(parser, name, variable);
    if (parser->function && variable->space != SB_MOD_GLOBAL && variable->space != SB_MOD_CONST)
        SB_PUSH(parser->arena, parser->function->variables, variable);
    else
        SB_PUSH(parser->arena, parser->module->variables, variable);
    return variable;
}

// variable = name dimensions ("=" value)?
static void variable_declarator(sb_parser *parser, const sb_token *name, const specifier *specified, sb_linkage linkage)
{
    shape nesting = dimensions(&parser->lexer, specified);
    sb_variable *variable = new_variable(parser, name, specified, &nesting);
    variable->is_extern = linkage.is_extern;
    variable->is_visible = linkage.is_visible;
    variable->is_weak = linkage.is_weak;
    variable->is_common = linkage.is_common;
    variable = merge_variable(parser, name, variable);
    if (sb_accept(&parser->lexer, '='))
        initialize(parser, variable, &nesting);
}

// variables = name "<" count ">"
static void numbered_variables(sb_parser *parser, const sb_token *stem, const specifier *specified)
{
    enum { MOST_VARIABLES = 4096 };
    uint64_t count = sb_parse_count(&parser->lexer, MOST_VARIABLES);
    sb_expect(&parser->lexer, '>', "`>`");
    shape nesting = dimensions(&parser->lexer, specified);
    for (unsigned i = 0; i < count; i++) {
        sb_token name = *stem;
        name.text = sb_arena_format(parser->arena, "%.*s%u", (int)stem->length, stem->text, i);
        name.length = (uint32_t)strlen(name.text);
        if (sb_map_get(&parser->scope->names, name.text, name.length))
            sb_reject(&parser->lexer, stem, SB_MALFORMED, "this name is already declared");
        merge_variable(parser, &name, new_variable(parser, &name, specified, &nesting));
    }
}

// registers = name ("<" count ">")?
static void register_declarator(sb_parser *parser, const sb_token *name, const specifier *specified)
{
    sb_lexer *lexer = &parser->lexer;
    if (sb_accept(lexer, '<')) {
        uint32_t count = (uint32_t)sb_parse_count(lexer, UINT32_MAX);
        sb_expect(lexer, '>', "`>`");
        sb_bind(parser, name, (sb_binding){SB_BINDING_RANGE, {.type = specified->type}, specified->vector, count});
    } else {
        sb_bind(parser, name, sb_add_register(parser, name, specified->type, specified->vector));
    }
}

// declaration = specifier (variable ("," variable)* | registers ("," registers)*) ";"
void sb_parse_declaration(sb_parser *parser, sb_linkage linkage)
{
    sb_lexer *lexer = &parser->lexer;
    const sb_token first = lexer->token;
    specifier specified = parse_specifier(parser);
    if (!parser->function && (!specified.space || specified.space == SB_MOD_PARAM || specified.space == SB_MOD_LOCAL))
        sb_reject(lexer, &first, SB_MALFORMED, "this can be declared only inside a function");
    do {
        sb_token name = sb_expect(lexer, SB_TOKEN_WORD, "a name");
        if (specified.space == SB_MOD_PARAM && sb_accept(lexer, '<'))
            numbered_variables(parser, &name, &specified);
        else if (specified.space)
            variable_declarator(parser, &name, &specified, linkage);
        else
            register_declarator(parser, &name, &specified);
    } while (sb_accept(lexer, ','));
    sb_expect(lexer, ';', "`;`");
}

// parameter = specifier name dimensions
sb_operand sb_parse_parameter(sb_parser *parser)
{
    sb_lexer *lexer = &parser->lexer;
    const sb_token first = lexer->token;
    specifier specified = parse_specifier(parser);
    sb_token name = sb_expect(lexer, SB_TOKEN_WORD, "a name");
    if (!specified.space && specified.vector == 1 && !parser->function->is_kernel)
        return sb_bind(parser, &name, sb_add_register(parser, &name, specified.type, 1))->operand;
    if (specified.space != SB_MOD_PARAM)
        sb_reject(lexer, &first, SB_MALFORMED, "expected .param");
    shape nesting = dimensions(lexer, &specified);
    return bind_variable(parser, &name, new_variable(parser, &name, &specified, &nesting));
}

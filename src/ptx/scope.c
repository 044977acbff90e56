#include "ptx/parser.h"

#include <string.h>

static sb_arena *arena_of(sb_parser *parser, const sb_scope *scope)
{
    return scope->outer ? &parser->function_scratch : &parser->scratch;
}

void sb_open_scope(sb_parser *parser)
{
    sb_scope *scope = SB_NEW(&parser->function_scratch, sb_scope, 1);
    scope->outer = parser->scope;
    parser->scope = scope;
}

static sb_binding *bind_in(sb_parser *parser, sb_scope *scope, const sb_token *name, sb_binding binding)
{
    sb_map *names = binding.kind == SB_BINDING_RANGE ? &scope->ranges : &scope->names;
    if (sb_map_get(names, name->text, name->length))
        sb_reject(&parser->lexer, name, SB_MALFORMED, "this name is already declared");
    sb_binding *kept = SB_NEW(arena_of(parser, scope), sb_binding, 1);
    *kept = binding;
    sb_map_set(arena_of(parser, scope), names, name->text, name->length, kept);
    return kept;
}

sb_binding *sb_bind(sb_parser *parser, const sb_token *name, sb_binding binding)
{
    return bind_in(parser, parser->scope, name, binding);
}

sb_binding sb_add_register(sb_parser *parser, const sb_token *name, sb_type type, uint32_t vector)
{
    sb_function *function = parser->function;
    sb_binding binding = {.operand = {SB_OPERAND_REGISTER, type, .index = function->registers.count}, .vector = vector};
    const char *text = sb_arena_text(parser->arena, name->text, name->length);
    for (uint32_t i = 0; i < vector; i++)
        SB_PUSH(parser->arena, function->registers, (sb_register){text, type});
    return binding;
}

void sb_make_name_unique(sb_parser *parser, sb_variable *variable)
{
    const char *stem = variable->name;
    bool clashes = variable->space == SB_MOD_GLOBAL || variable->space == SB_MOD_CONST;
    for (; clashes || sb_map_get(&parser->variable_names, variable->name, strlen(variable->name)); clashes = false)
        variable->name = sb_arena_format(parser->arena, "%s$%u", stem, ++parser->renamed);
    sb_map_set(&parser->function_scratch, &parser->variable_names, variable->name, strlen(variable->name), variable);
}

void sb_claim_name(sb_parser *parser, const sb_token *name)
{
    void *holder = sb_map_get(&parser->variable_names, name->text, name->length);
    sb_map_set(&parser->function_scratch, &parser->variable_names, name->text, name->length, parser);
    if (holder && holder != parser)
        sb_make_name_unique(parser, holder);
}

// The range that a name such as %r12 belongs to. Its prefix may itself end in digits.
static const sb_binding *range_of(const sb_scope *scope, const sb_token *name)
{
    uint64_t number = 0;
    uint64_t weight = 1;
    for (uint32_t length = name->length - 1; scope->ranges.entries && length && weight <= UINT32_MAX;
         length--, weight *= 10) {
        unsigned digit = (unsigned)(name->text[length] - '0');
        if (digit > 9)
            break;
        number += weight * digit;
        const sb_binding *range = digit || weight == 1 ? sb_map_get(&scope->ranges, name->text, length) : NULL;
        if (range && number < range->count)
            return range;
    }
    return NULL;
}

// Cooperative groups keep the state of tiles wider than a warp in shared memory that the driver reserves, and find it
// through a special register. Here that register is the name of a variable.
static const sb_binding *reserve_shared(sb_parser *parser, const sb_token *name)
{
    enum { RESERVED_BYTES = 512 };
    sb_variable *variable = SB_NEW(parser->arena, sb_variable, 1);
    *variable = (sb_variable){SB_RESERVED_SHARED, SB_MOD_SHARED, SB_TYPE_B8, RESERVED_BYTES, 16, .is_weak = true};
    SB_PUSH(parser->arena, parser->module->variables, variable);
    return bind_in(parser, &parser->globals, name,
                   (sb_binding){.operand = {SB_OPERAND_VARIABLE, .variable = variable}});
}

const sb_binding *sb_look_up(sb_parser *parser, const sb_token *name)
{
    for (sb_scope *scope = parser->scope; scope; scope = scope->outer) {
        const sb_binding *binding = sb_map_get(&scope->names, name->text, name->length);
        if (binding && !scope->outer && parser->scope->outer)
            sb_claim_name(parser, name);
        if (binding)
            return binding;
        const sb_binding *range = range_of(scope, name);
        if (range)
            return bind_in(parser, scope, name, sb_add_register(parser, name, range->operand.type, range->vector));
    }
    return parser->function && sb_token_is(name, SB_RESERVED_SHARED) ? reserve_shared(parser, name) : NULL;
}

// element = vector register "." ("x" | "y" | "z" | "w" | "r" | "g" | "b" | "a")
bool sb_find_element(sb_parser *parser, sb_token name, sb_operand *element)
{
    static const char letters[] = "xyzwrgba";
    const char *letter = strchr(letters, name.text[name.length - 1]);
    if (name.length < 3 || name.text[name.length - 2] != '.' || !letter)
        return false;
    name.length -= 2;
    const sb_binding *whole = sb_look_up(parser, &name);
    uint32_t index = (uint32_t)(letter - letters) % 4;
    if (!whole || whole->vector < 2 || index >= whole->vector)
        return false;
    *element = whole->operand;
    element->index += index;
    return true;
}

void sb_resolve_labels(sb_parser *parser)
{
    SB_EACH (use, parser->label_uses) {
        const sb_binding *label = NULL;
        for (const sb_scope *scope = use->scope; scope && !label; scope = scope->outer)
            label = sb_map_get(&scope->names, use->name.text, use->name.length);
        if (!label || label->operand.kind != SB_OPERAND_LABEL)
            sb_reject(&parser->lexer, &use->name, SB_MALFORMED, "there is no such label");
        use->operand->index = label->operand.index;
    }
}

// Once a function is refused, what looks malformed in it may well be PTX that samebits does not know.
sb_result_code sb_refuse_unless(sb_parser *parser, void (*check)(void *context), void *context)
{
    sb_error error;
    sb_result_code status = sb_protect(check, context, &error);
    const char **refusal = &parser->function->refusal;
    if (status && status != SB_UNSUPPORTED && !(status == SB_MALFORMED && *refusal))
        sb_raise(status, "%s", error.message);
    if (status && !*refusal)
        *refusal = sb_arena_text(parser->arena, error.message, strlen(error.message));
    return status;
}

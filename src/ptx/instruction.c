// One instruction: its mnemonic, its operands as written, and then their types from the table.
#include "ptx/parser.h"

#include "base/text.h"
#include "ptx/lexer.h"
#include "ptx/table.h"

#include <string.h>

enum { LONGEST_MNEMONIC = 200 };

typedef struct known_mnemonic {
    sb_mnemonic mnemonic;
    const char *refusal;
    sb_spelling spelling;
} known_mnemonic;

// mnemonic = word directive*, since white space may come before a modifier
static const known_mnemonic *mnemonic(sb_parser *parser, const sb_token *word)
{
    sb_lexer *lexer = &parser->lexer;
    char text[LONGEST_MNEMONIC];
    size_t length = 0;
    for (sb_token part = *word;; part = sb_take(lexer)) {
        if (part.length >= sizeof text - length)
            sb_reject(lexer, word, SB_MALFORMED, "no instruction has so long a name");
        memcpy(text + length, part.text, part.length);
        length += part.length;
        if (lexer->token.kind != SB_TOKEN_DIRECTIVE)
            break;
    }
    known_mnemonic *known = sb_map_get(&parser->mnemonics, text, length);
    if (!known) {
        known = SB_NEW(parser->arena, known_mnemonic, 1);
        known->spelling.mnemonic = sb_arena_text(parser->arena, text, length);
        known->refusal = sb_read_mnemonic(known->spelling.mnemonic, &known->mnemonic);
        known->spelling.form = known->mnemonic.form;
        sb_map_set(&parser->scratch, &parser->mnemonics, text, length, known);
    }
    lexer->instruction = known->spelling.mnemonic;
    return known;
}

static void push(sb_parser *parser, const sb_token *token, sb_operand operand)
{
    SB_PUSH(&parser->scratch, parser->written, (sb_written){operand, *token});
}

static sb_written *last_written(sb_parser *parser)
{
    return &parser->written.items[parser->written.count - 1];
}

static _Noreturn void reject_name(const sb_lexer *lexer, const sb_token *name)
{
    static const char *const specials[] = {"%cluster", "%ncluster",      "%is_explicit_cluster", "%pm",
                                           "%envreg",  "%reserved_smem", "%aggr_smem_size",      "%current_graph_exec"};
    for (size_t i = 0; i < SB_COUNT(specials); i++)
        if (sb_starts_with(name->text, specials[i]))
            sb_reject(lexer, name, SB_UNSUPPORTED, "it reads the special register %.*s", (int)name->length, name->text);
    sb_reject(lexer, name, SB_MALFORMED, "%.*s is not declared", (int)name->length, name->text);
}

// name = "_" | register | vector register | element | special register | function | variable offset?
static void named(sb_parser *parser)
{
    sb_lexer *lexer = &parser->lexer;
    sb_token name = sb_expect(lexer, SB_TOKEN_WORD, "a name");
    const sb_binding *binding = sb_look_up(parser, &name);
    sb_operand operand = binding ? binding->operand : (sb_operand){0};
    if (!binding && !sb_token_is(&name, "_") && !sb_find_element(parser, name, &operand)) {
        operand = (sb_operand){SB_OPERAND_SPECIAL, .index = sb_special_named(name.text, name.length)};
        if (operand.index == SB_SPECIAL_COUNT)
            reject_name(lexer, &name);
    }
    if (operand.kind == SB_OPERAND_VARIABLE)
        operand.value = sb_parse_offset(lexer);
    push(parser, &name, operand);
    for (uint32_t i = 1; binding && i < binding->vector; i++) {
        operand.index++;
        push(parser, &name, operand);
    }
}

// simple = "!"? name | constant
static void simple(sb_parser *parser)
{
    sb_lexer *lexer = &parser->lexer;
    bool negated = sb_accept(lexer, '!');
    const sb_token token = lexer->token;
    if (token.kind == SB_TOKEN_WORD && !sb_token_is(&token, "WARP_SZ")) {
        named(parser);
        last_written(parser)->operand.negated = negated;
        return;
    }
    sb_operand constant = sb_parse_constant(lexer);
    if (negated)
        constant = (sb_operand){SB_OPERAND_IMMEDIATE, SB_TYPE_S64, .value = !constant.value};
    push(parser, &token, constant);
}

// list = (simple ("," simple)*)? closing
static void list(sb_parser *parser, int closing)
{
    for (bool more = parser->lexer.token.kind != closing; more; more = sb_accept(&parser->lexer, ','))
        simple(parser);
    sb_expect(&parser->lexer, closing, closing == '}' ? "`,` or `}`" : "`,` or `)`");
}

// operand = "[" simple offset? "]" | "{" list | simple ("|" simple)?
static void operand(sb_parser *parser)
{
    sb_lexer *lexer = &parser->lexer;
    if (sb_accept(lexer, '[')) {
        simple(parser);
        last_written(parser)->operand.value += sb_parse_offset(lexer);
        last_written(parser)->bracketed = true;
        sb_expect(lexer, ']', "`]`");
    } else if (sb_accept(lexer, '{')) {
        list(parser, '}');
    } else {
        simple(parser);
        if (sb_accept(lexer, '|'))
            simple(parser);
    }
}

// Each of these rules returns how many of the operands are results.

// operands = (operand ("," operand)*)?
static uint32_t operands(sb_parser *parser, const sb_instruction *instruction)
{
    if (parser->lexer.token.kind == ';')
        return 0;
    operand(parser);
    uint32_t results = *sb_signature_of(instruction, true) ? parser->written.count : 0;
    while (sb_accept(&parser->lexer, ','))
        operand(parser);
    return results;
}

// call = ("(" list ",")? name ("," "(" list)? ("," prototype)?
static uint32_t call(sb_parser *parser, const char **prototype)
{
    sb_lexer *lexer = &parser->lexer;
    if (sb_accept(lexer, '(')) {
        list(parser, ')');
        sb_expect(lexer, ',', "`,`");
    }
    uint32_t results = parser->written.count;
    named(parser);
    bool more = sb_accept(lexer, ',');
    if (more && sb_accept(lexer, '(')) {
        list(parser, ')');
        more = sb_accept(lexer, ',');
    }
    if (more) {
        sb_token name = sb_expect(lexer, SB_TOKEN_WORD, "a prototype");
        const sb_binding *binding = sb_look_up(parser, &name);
        // A table of functions may stand for a list of them.
        *prototype =
            binding && binding->prototype ? binding->prototype : sb_text_since(parser->arena, lexer, name.text);
    }
    return results;
}

// branch = label | simple "," targets
static uint32_t branch(sb_parser *parser, bool indexed)
{
    sb_lexer *lexer = &parser->lexer;
    if (indexed) {
        simple(parser);
        sb_expect(lexer, ',', "`,`");
    }
    sb_token name = sb_expect(lexer, SB_TOKEN_WORD, "a label");
    if (!indexed) {
        push(parser, &name, (sb_operand){SB_OPERAND_LABEL});
        return 0;
    }
    const sb_binding *binding = sb_look_up(parser, &name);
    if (!binding || binding->kind != SB_BINDING_TARGETS)
        sb_reject(lexer, &name, SB_MALFORMED, "expected the name of a .branchtargets list");
    SB_EACH (target, binding->targets)
        push(parser, target, (sb_operand){SB_OPERAND_LABEL});
    return 0;
}

static uint32_t ignored_operands(sb_parser *parser, const sb_instruction *instruction)
{
    bool has_result = *sb_signature_of(instruction, true);
    if (has_result) {
        named(parser);
        push(parser, &parser->lexer.token, (sb_operand){SB_OPERAND_IMMEDIATE, SB_TYPE_S64});
    }
    while (parser->lexer.token.kind != ';' && parser->lexer.token.kind != SB_TOKEN_END)
        sb_take(&parser->lexer);
    return has_result;
}

// A constant passed to a function takes the type of its parameter.
static sb_type argument_type(const sb_instruction *call, uint32_t index, sb_type written)
{
    const sb_function *callee = sb_callee_of(call);
    return callee && index - 1 < callee->parameters.count ? callee->parameters.items[index - 1].type : written;
}

static void settle(sb_parser *parser, sb_instruction *instruction, bool results)
{
    const sb_lexer *lexer = &parser->lexer;
    sb_signature signature = sb_signature_of(instruction, results);
    uint32_t first = results ? 0 : instruction->result_count;
    for (uint32_t i = 0; i < (results ? instruction->result_count : instruction->source_count); i++) {
        const sb_written *written = &parser->written.items[first + i];
        sb_operand *settled = &instruction->results[first + i];
        char role = sb_role_at(signature, &instruction->form, i);
        if (!role)
            sb_reject(lexer, &written->token, SB_MALFORMED, "there are too many operands");
        if (written->bracketed != (role == 'a'))
            sb_reject(lexer, &written->token, SB_MALFORMED,
                      role == 'a' ? "expected an address in brackets" : "an address cannot stand here");
        if (written->operand.type == SB_TYPE_B128)
            sb_reject(lexer, &written->token, SB_UNSUPPORTED, "it works on 128-bit registers");
        *settled = written->operand;
        settled->type = sb_role_type(role, &instruction->form, settled, parser->function);
        if (settled->kind == SB_OPERAND_LABEL)
            SB_PUSH(&parser->scratch, parser->label_uses, (sb_label_use){settled, written->token, parser->scope});
        if (settled->kind != SB_OPERAND_IMMEDIATE)
            continue;
        if (role == 'c' && !results)
            settled->type = argument_type(instruction, i, settled->type);
        if (!sb_convert_constant(&written->operand, settled->type, &settled->value))
            sb_reject(lexer, &written->token, SB_MALFORMED, "this constant does not fit the instruction's type");
    }
}

// A mov says by its operands alone that it packs or unpacks.
static void count_pieces(const sb_lexer *lexer, const sb_token *word, sb_instruction *move)
{
    uint32_t pieces = move->result_count > 1 ? move->result_count : move->source_count;
    if (pieces < 2)
        return;
    move->form.vector = pieces <= 8 ? (uint8_t)pieces : 1;
    if (sb_form_fault(&move->form))
        sb_reject(lexer, word, SB_MALFORMED, "its type cannot be split into %u pieces", pieces);
}

// Appends the instruction, with the operands that have been written.
static void finish(sb_parser *parser, sb_instruction instruction, const sb_token *word)
{
    const sb_lexer *lexer = &parser->lexer;
    instruction.source_count = parser->written.count - instruction.result_count;
    instruction.results = SB_NEW(parser->arena, sb_operand, parser->written.count);
    instruction.sources = instruction.results + instruction.result_count;
    if (instruction.form.op == SB_OP_MOV)
        count_pieces(lexer, word, &instruction);
    settle(parser, &instruction, true);
    settle(parser, &instruction, false);

    const sb_operand *culprit = NULL;
    const char *fault = sb_operands_fault(parser->function, &instruction, &culprit);
    if (fault)
        sb_reject(lexer, culprit ? &parser->written.items[culprit - instruction.results].token : word, SB_MALFORMED,
                  "%s", fault);
    SB_PUSH(&parser->scratch, parser->instructions, instruction);
}

static void finish_pair(sb_parser *parser, sb_instruction move, const sb_token *word)
{
    sb_written *written = parser->written.items;
    if (move.result_count != 2 || parser->written.count != 4)
        sb_reject(&parser->lexer, word, SB_MALFORMED, "expected two results and two sources");
    if (written[3].operand.kind == SB_OPERAND_REGISTER && written[3].operand.index == written[0].operand.index)
        sb_reject(&parser->lexer, word, SB_UNSUPPORTED, "it moves one element of a vector into the other");
    const sb_written elements[2][2] = {{written[0], written[2]}, {written[1], written[3]}};
    move.result_count = 1;
    parser->written.count = 2;
    for (int i = 0; i < 2; i++) {
        memcpy(written, elements[i], sizeof elements[i]);
        finish(parser, move, word);
    }
}

typedef struct reading {
    sb_parser *parser;
    const known_mnemonic *known;
    sb_instruction instruction;
    sb_token word;
} reading;

static sb_spelling *own_spelling(reading *job)
{
    sb_spelling *own = SB_NEW(job->parser->arena, sb_spelling, 1);
    *own = *job->instruction.spelling;
    job->instruction.spelling = own;
    return own;
}

static void read_known(void *context)
{
    reading *job = context;
    sb_parser *parser = job->parser;
    sb_lexer *lexer = &parser->lexer;
    sb_instruction *instruction = &job->instruction;
    sb_mnemonic read = job->known->mnemonic;
    if (job->known->refusal)
        sb_reject(lexer, &job->word, SB_UNSUPPORTED, "%s", job->known->refusal);
    if (read.ignores_operands || read.has_policy) {
        const sb_lexer start = *lexer;
        sb_parse_verbatim(parser, own_spelling(job));
        *lexer = start;
    } else if (read.moves_pair) {
        own_spelling(job)->mnemonic = NULL;
    }
    const char *prototype = NULL;
    parser->written.count = 0;
    if (read.ignores_operands)
        instruction->result_count = ignored_operands(parser, instruction);
    else if (read.form.op == SB_OP_CALL)
        instruction->result_count = call(parser, &prototype);
    else if (read.form.op == SB_OP_BRA || read.form.op == SB_OP_BRX)
        instruction->result_count = branch(parser, read.form.op == SB_OP_BRX);
    else
        instruction->result_count = operands(parser, instruction);
    sb_expect(lexer, ';', "`,` or `;`");
    if (prototype)
        own_spelling(job)->prototype = prototype;

    parser->written.count -= read.has_policy && parser->written.count > instruction->result_count;
    if (read.moves_pair)
        finish_pair(parser, *instruction, &job->word);
    else
        finish(parser, *instruction, &job->word);
}

static void read_opaque(reading *job)
{
    sb_parser *parser = job->parser;
    sb_instruction *instruction = &job->instruction;
    sb_spelling *spelling = own_spelling(job);
    sb_parse_verbatim(parser, spelling);
    sb_take(&parser->lexer);
    instruction->form = spelling->form = (sb_form){SB_OP_OPAQUE};
    instruction->sources = spelling->names;
    instruction->source_count = spelling->name_count;
    SB_PUSH(&parser->scratch, parser->instructions, *instruction);
}

// instruction = mnemonic (operands | call | branch | verbatim) ";"
void sb_parse_instruction(sb_parser *parser, sb_instruction start, sb_token word)
{
    reading job = {parser, mnemonic(parser, &word), start, word};
    job.instruction.form = job.known->mnemonic.form;
    job.instruction.spelling = &job.known->spelling;
    if (parser->pragmas)
        own_spelling(&job)->pragmas = parser->pragmas;
    parser->pragmas = NULL;
    const sb_lexer after_mnemonic = parser->lexer;
    uint32_t instructions = parser->instructions.count, label_uses = parser->label_uses.count;
    if (sb_refuse_unless(parser, read_known, &(reading){parser, job.known, job.instruction, word})) {
        parser->lexer = after_mnemonic;
        parser->instructions.count = instructions;
        parser->label_uses.count = label_uses;
        read_opaque(&job);
    }
    parser->lexer.instruction = NULL;
}

// guard = ("@" "!"? name)?
sb_operand sb_parse_guard(sb_parser *parser)
{
    if (!sb_accept(&parser->lexer, '@'))
        return (sb_operand){0};
    parser->written.count = 0;
    simple(parser);
    return last_written(parser)->operand;
}

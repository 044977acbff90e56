#include "ptxas/provenance.h"

#include "base/bits.h"
#include "ptxas/terms.h"

// Past this limit, a search returns what it has found so far.
enum { MOST_STEPS = 50 * 1000 * 1000 };

// One 32-bit word of a source.
typedef struct query {
    uint32_t instruction, source, word;
} query;

struct sb_searcher {
    sb_arena *arena;
    const sb_flow *flow;
    const sb_instruction *code;
    uint32_t *last_visits; // for each instruction, the last search that visited it
    uint32_t searches, steps;
    SB_LIST(query) open;
    sb_provenance found;
};

sb_searcher *sb_searcher_of(sb_arena *scratch, const sb_flow *flow)
{
    sb_searcher *searcher = SB_NEW(scratch, sb_searcher, 1);
    *searcher = (sb_searcher){scratch, flow, flow->function->instructions.items,
                              SB_NEW(scratch, uint32_t, flow->function->instructions.count)};
    return searcher;
}

static void note(sb_searcher *searcher, uint64_t origin)
{
    sb_note_origin(searcher->arena, &searcher->found.origins, origin);
}

static void enqueue(sb_searcher *searcher, uint32_t index, uint32_t source, uint32_t word)
{
    if (sb_reads_source(searcher->flow, index, source))
        SB_PUSH(searcher->arena, searcher->open, (query){index, source, word});
}

// The source that the instruction only adds zero to, or multiplies by 1 or -1; or SB_NOWHERE.
static int unchanged_source(const sb_searcher *searcher, uint32_t index)
{
    const sb_form *form = &searcher->code[index].form;
    bool adds = form->op == SB_OP_ADD || form->op == SB_OP_SUB;
    if (!adds && form->op != SB_OP_MUL)
        return SB_NOWHERE;
    uint64_t neutral = adds ? 0 : form->type == SB_TYPE_F32 ? sb_bits_of_float(1) : sb_bits_of_double(1);
    for (uint32_t i = 0; i < 2; i++) {
        uint64_t bits;
        if (sb_constant_source(searcher->flow, index, i, &bits) &&
            (bits & sb_low_bits(sb_type_bits(form->type) - 1)) == neutral)
            return !i;
    }
    return SB_NOWHERE;
}

static void follow_move(sb_searcher *searcher, uint32_t index, uint32_t result, uint32_t word)
{
    const sb_instruction *move = &searcher->code[index];
    if (!move->form.vector)
        enqueue(searcher, index, 0, word);
    else if (move->form.vector != 2 || sb_type_bits(move->form.type) != 64)
        note(searcher, SB_ORIGIN_OTHER);
    else if (move->source_count == 2)
        enqueue(searcher, index, word, 0);
    else
        enqueue(searcher, index, 0, result);
}

static void follow_load(sb_searcher *searcher, uint32_t index, uint32_t result, uint32_t word)
{
    const sb_instruction *load = &searcher->code[index];
    if (load->form.space == SB_MOD_CONST || (load->form.space == SB_MOD_PARAM && searcher->flow->function->is_kernel))
        note(searcher, SB_ORIGIN_CONSTANT);
    else
        note(searcher, sb_origin_at(load->ptx_line, result * sb_type_bits(load->form.type) / 32 + word));
}

static void follow_real(sb_searcher *searcher, uint32_t index, uint32_t word)
{
    const sb_form *form = &searcher->code[index].form;
    bool is_cast = form->op == SB_OP_CVT && form->type == form->source_type && !form->rounding;
    int unchanged = form->op == SB_OP_NEG || form->op == SB_OP_ABS || is_cast ? 0 : unchanged_source(searcher, index);
    bool chooses = form->op == SB_OP_MIN || form->op == SB_OP_MAX;
    if (unchanged != SB_NOWHERE) {
        enqueue(searcher, index, (uint32_t)unchanged, word);
    } else if (chooses || form->op == SB_OP_COPYSIGN) {
        note(searcher, SB_ORIGIN_OTHER);
        // In f64 these compile to a comparison and a select.
        for (uint32_t i = 0; i < 2 && chooses && form->type == SB_TYPE_F64; i++)
            enqueue(searcher, index, i, word);
    } else {
        note(searcher, sb_origin_at(searcher->code[index].ptx_line, 0));
        if (sb_is_product(form))
            SB_PUSH(searcher->arena, searcher->found.products, index);
    }
}

static void follow(sb_searcher *searcher, uint32_t index, uint32_t written, uint32_t word)
{
    const sb_instruction *definition = &searcher->code[index];
    const sb_form *form = &definition->form;
    uint32_t result = 0;
    while (result + 1 < definition->result_count &&
           (definition->results[result].kind != SB_OPERAND_REGISTER || definition->results[result].index != written))
        result++;
    if (searcher->flow->facts[index].is_constant) {
        note(searcher, SB_ORIGIN_CONSTANT);
    } else if (form->op == SB_OP_LD) {
        follow_load(searcher, index, result, word);
    } else if (searcher->last_visits[index] == searcher->searches) {
        return;
    } else if (form->op == SB_OP_MOV) {
        follow_move(searcher, index, result, word);
    } else if (form->op == SB_OP_SELP) {
        enqueue(searcher, index, 0, word);
        enqueue(searcher, index, 1, word);
    } else if (sb_is_pure(definition) && sb_is_real(form->type)) {
        follow_real(searcher, index, word);
    } else {
        note(searcher, SB_ORIGIN_OTHER);
    }
    searcher->last_visits[index] = searcher->searches;
}

static void resolve(sb_searcher *searcher, query wanted)
{
    const sb_operand *operand = &searcher->code[wanted.instruction].sources[wanted.source];
    sb_indices reaching = searcher->flow->facts[wanted.instruction].reaching[wanted.source];
    if (operand->kind != SB_OPERAND_REGISTER)
        note(searcher, operand->kind == SB_OPERAND_IMMEDIATE ? SB_ORIGIN_CONSTANT : SB_ORIGIN_OTHER);
    for (uint32_t i = 0; i < reaching.count && searcher->steps < MOST_STEPS; i++, searcher->steps++) {
        if (reaching.items[i] >= searcher->flow->function->instructions.count)
            note(searcher, SB_ORIGIN_OTHER);
        else if (searcher->flow->facts[reaching.items[i]].is_reachable)
            follow(searcher, reaching.items[i], operand->index, wanted.word);
    }
}

sb_provenance sb_provenance_of(sb_searcher *searcher, uint32_t instruction, uint32_t source)
{
    searcher->searches++;
    searcher->found = (sb_provenance){0};
    enqueue(searcher, instruction, source, searcher->code[instruction].form.type == SB_TYPE_F64);
    while (searcher->open.count)
        resolve(searcher, searcher->open.items[--searcher->open.count]);
    return searcher->found;
}

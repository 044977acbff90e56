#include "form_replay.h"

#include "base/bits.h"
#include "ptx/ptx.h"

typedef struct replay {
    sb_arena arena;
    const char *text;
    form_row *sources, *results;
} replay;

static const sb_instruction *parse(sb_arena *arena, const char *text)
{
    const char *ptx = sb_arena_format(arena,
                                      ".version 9.0\n.target sm_90\n.address_size 64\n.entry form() {\n"
                                      ".reg .pred %%p<9>; .reg .b8 %%b<9>; .reg .b16 %%h<9>, %%H<9>, %%B<9>;\n"
                                      ".reg .b32 %%r<9>, %%c<9>, %%l<9>, %%F<9>, %%X<9>, %%Y<9>;\n"
                                      ".reg .b64 %%d<9>, %%D<9>, %%address;\n%s;\nret;\n}\n",
                                      text);
    const sb_function *function = sb_module_function(sb_ptx_parse(arena, ptx, strlen(ptx)), "form");
    if (function->refusal)
        sb_raise(SB_UNSUPPORTED, "%s", function->refusal);
    return function->instructions.items;
}

static void compute_result(replay *job, const sb_instruction *instruction, sb_meaning *meaning, unsigned result,
                           unsigned width)
{
    if (!meaning)
        sb_raise(SB_UNSUPPORTED, "no meaning");
    for (unsigned i = 0; i < FORM_OPERANDS; i++) {
        uint64_t in[SB_MOST_SOURCES];
        for (unsigned k = 0; k < SB_MOST_SOURCES; k++) {
            bool fixed = k < instruction->source_count && instruction->sources[k].kind == SB_OPERAND_IMMEDIATE;
            in[k] = fixed ? instruction->sources[k].value : job->sources[k][i];
        }
        job->results[result][i] = meaning(&instruction->form, in) & sb_low_bits(width);
    }
}

static void compute(void *context)
{
    replay *job = context;
    const sb_instruction *instruction = parse(&job->arena, job->text);
    const sb_form *form = &instruction->form;
    if (form->op == SB_OP_ATOM || form->op == SB_OP_RED) {
        compute_result(job, instruction, sb_meaning_of_atomic(form), 0, sb_type_bits(form->type));
        return;
    }
    for (unsigned result = 0; result < instruction->result_count; result++)
        compute_result(job, instruction, sb_meaning_of(form, result, instruction->source_count), result,
                       sb_type_bits(instruction->results[result].type));
    if (sb_has(form, SB_FLAG_CC))
        compute_result(job, instruction, sb_meaning_of(form, 1, instruction->source_count), 1, 1);
}

bool form_compute(const char *text, form_row sources[SB_MOST_SOURCES], form_row results[FORM_RESULTS])
{
    replay job = {.text = text, .sources = sources, .results = results};
    memset(results, 0, FORM_RESULTS * sizeof *results);
    sb_status status = sb_protect(compute, &job, NULL);
    sb_arena_free(&job.arena);
    return status == SB_OK;
}

uint64_t form_hash(form_row results[FORM_RESULTS])
{
    uint64_t hash = 0;
    for (unsigned i = 0; i < FORM_OPERANDS; i++)
        for (unsigned result = 0; result < FORM_RESULTS; result++) {
            hash = (hash + results[result][i] + 1) * 0x9e3779b97f4a7c15;
            hash ^= hash >> 32;
        }
    return hash;
}

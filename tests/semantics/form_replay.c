#include "form_replay.h"

#include "base/bits.h"
#include "ptx/ptx.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct replay {
    sb_arena arena;
    const char *text;
    unsigned count;
    form_row *sources, *results;
} replay;

const sb_module *form_module(sb_arena *arena, const char *body)
{
    const char *ptx = sb_arena_format(arena,
                                      ".version 9.0\n.target sm_90\n.address_size 64\n"
                                      ".entry form(.param .b64 table) {\n"
                                      ".reg .pred %%p<9>; .reg .b8 %%b<9>; .reg .b16 %%h<9>, %%H<9>, %%B<9>;\n"
                                      ".reg .b32 %%r<9>, %%c<9>, %%l<9>, %%F<9>, %%X<9>, %%Y<9>;\n"
                                      ".reg .b64 %%d<9>, %%D<9>, %%address;\n%s;\nret;\n}\n",
                                      body);
    const sb_module *module = sb_ptx_parse(arena, ptx, strlen(ptx));
    if (module->functions.items[0]->refusal)
        sb_raise(SB_UNSUPPORTED, "%s", module->functions.items[0]->refusal);
    return module;
}

const sb_instruction *form_instruction(sb_arena *arena, const char *text)
{
    return form_module(arena, text)->functions.items[0]->instructions.items;
}

static void compute_result(replay *job, const sb_instruction *instruction, sb_evaluator *evaluate, unsigned result,
                           unsigned width)
{
    if (!evaluate)
        sb_raise(SB_UNSUPPORTED, "no evaluator");
    for (unsigned i = 0; i < job->count; i++) {
        uint64_t in[SB_MOST_SOURCES];
        for (unsigned k = 0; k < SB_MOST_SOURCES; k++) {
            bool fixed = k < instruction->source_count && instruction->sources[k].kind == SB_OPERAND_IMMEDIATE;
            in[k] = fixed ? instruction->sources[k].value : job->sources[k][i];
        }
        job->results[result][i] = evaluate(&instruction->form, in) & sb_low_bits(width);
    }
}

static void compute(void *context)
{
    replay *job = context;
    const sb_instruction *instruction = form_instruction(&job->arena, job->text);
    const sb_form *form = &instruction->form;
    if (form->op == SB_OP_ATOM || form->op == SB_OP_RED) {
        compute_result(job, instruction, sb_evaluator_of_atomic(form), 0, sb_type_bits(form->type));
        return;
    }
    for (unsigned result = 0; result < instruction->result_count; result++)
        compute_result(job, instruction, sb_evaluator_of(form, result, instruction->source_count), result,
                       sb_type_bits(instruction->results[result].type));
    if (sb_has(form, SB_FLAG_CC))
        compute_result(job, instruction, sb_evaluator_of(form, 1, instruction->source_count), 1, 1);
}

bool form_compute(const char *text, unsigned count, form_row sources[SB_MOST_SOURCES], form_row results[FORM_RESULTS])
{
    replay job = {.text = text, .count = count, .sources = sources, .results = results};
    for (unsigned result = 0; result < FORM_RESULTS; result++)
        memset(results[result], 0, count * sizeof **results);
    sb_result_code status = sb_protect(compute, &job, NULL);
    sb_arena_free(&job.arena);
    return status == SB_SUCCESS;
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

unsigned form_visit_recorded(const char *path, bool (*holds)(const char *text, uint64_t hash))
{
    FILE *file = fopen(path, "r");
    unsigned held = 0, failed = 0;
    for (char line[200]; file && fgets(line, sizeof line, file);) {
        char *text;
        line[strcspn(line, "\n")] = 0;
        uint64_t hash = strtoull(line, &text, 16);
        if (holds(text + 1, hash)) {
            held++;
        } else {
            fprintf(stderr, "wrong or refused:%s\n", text);
            failed++;
        }
    }
    if (file)
        fclose(file);
    return failed ? 0 : held;
}

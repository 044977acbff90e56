// Instructions that pass bits on unchanged: mov, with its packing and unpacking, and the selections.
#include "semantics/formats.h"
#include "semantics/rules.h"

static uint64_t copy(const sb_form *form, const uint64_t *in)
{
    (void)form;
    return in[0];
}

static unsigned piece_bits(const sb_form *form)
{
    return sb_type_bits(form->type) / form->vector;
}

static uint64_t pack(const sb_form *form, const uint64_t *in)
{
    uint64_t whole = 0;
    for (unsigned i = 0; i < form->vector; i++)
        whole |= (in[i] & sb_low_bits(piece_bits(form))) << (i * piece_bits(form));
    return whole;
}

#define PIECE(index)                                                                                                   \
    static uint64_t piece_##index(const sb_form *form, const uint64_t *in)                                             \
    {                                                                                                                  \
        return (in[0] >> ((index)*piece_bits(form))) & sb_low_bits(piece_bits(form));                                  \
    }
PIECE(0)
PIECE(1)
PIECE(2)
PIECE(3)

static uint64_t select_by_predicate(const sb_form *form, const uint64_t *in)
{
    (void)form;
    return in[2] ? in[0] : in[1];
}

static uint64_t select_by_sign(const sb_form *form, const uint64_t *in)
{
    if (form->source_type == SB_TYPE_S32)
        return sb_sign_extend(in[2], 32) >= 0 ? in[0] : in[1];
    return sb_read_float(form, in[2], SB_TYPE_F32) >= 0 ? in[0] : in[1];
}

#define VALUES (WORDS | INTEGERS | TYPE(F32) | TYPE(F64))

const sb_rule sb_move_rules[] = {
    {OP(MOV), copy, VALUES | HALVES | HALF_PAIRS | TYPE(PRED), .sources = 1},
    {OP(MOV), pack, WORDS, .vector = 2, .sources = 2},
    {OP(MOV), pack, WORDS, .vector = 4, .sources = 4},
    {OP(MOV), piece_0, WORDS, .vector = 2, .sources = 1},
    {OP(MOV), piece_1, WORDS, .vector = 2, .sources = 1, .result = 1},
    {OP(MOV), piece_0, WORDS, .vector = 4, .sources = 1},
    {OP(MOV), piece_1, WORDS, .vector = 4, .sources = 1, .result = 1},
    {OP(MOV), piece_2, WORDS, .vector = 4, .sources = 1, .result = 2},
    {OP(MOV), piece_3, WORDS, .vector = 4, .sources = 1, .result = 3},
    {OP(SELP), select_by_predicate, VALUES},
    {OP(SLCT), select_by_sign, VALUES, TYPE(S32)},
    {OP(SLCT), select_by_sign, VALUES, TYPE(F32), .may = FLAG(FTZ)},
    {0},
};

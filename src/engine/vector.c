// Finds a step's vector form.
#include "engine/vector.h"

#include "engine/vector_lanes.h"

static sb_type as_unsigned(sb_type type)
{
    return sb_kind_of(type) == SB_KIND_BITS ? (sb_type)(type - SB_TYPE_B8 + SB_TYPE_U8) : type;
}

// ld, st and cvt may name a register wider than their type.
static bool fits(sb_slot slot)
{
    return (slot.width == SB_WIDTH_64) == (sb_type_bits(slot.type) == 64);
}

// The row that a step would have, or one with no type if no row could describe it.
static sb_vector_row key_of(const sb_step *step)
{
    const sb_form *form = &step->form;
    sb_vector_row key = {form->op, as_unsigned(form->type), as_unsigned(form->source_type),
                         form->mode ? form->mode : form->compare};
    if (form->rounding && form->rounding != SB_MOD_RN)
        key.variant = form->rounding;
    bool is_plain = fits(step->result) && !form->operation;
    for (unsigned i = 0; i < step->source_count; i++)
        is_plain &= fits(step->sources[i]);
    if (form->op == SB_OP_MOV && form->vector) {
        key.source_type = form->vector == 2 ? SB_TYPE_U32 : SB_TYPE_U16;
        key.variant = step->source_count > 1 ? SB_MOD_NONE : step->part ? SB_MOD_HI : SB_MOD_LO;
    } else if (step->part || ((form->op == SB_OP_MIN || form->op == SB_OP_MAX) && step->source_count > 2)) {
        is_plain = false;
    }
    if (!is_plain)
        key.type = SB_TYPE_NONE;
    return key;
}

sb_handler *sb_vector_form(const sb_step *step)
{
    // The casts that x86 resolves differently are out of range, and go to the scalar path anyway.
    uint32_t ignored = SB_BIT(SB_FLAG_FTZ) | (step->form.op == SB_OP_CVT ? SB_BIT(SB_FLAG_X86) : 0);
    if (step->form.flags & ~ignored)
        return NULL;
    sb_vector_row key = key_of(step);
    const sb_vector_row *tables[] = {sb_vector_integer_rows, sb_vector_float_rows, NULL};
    for (const sb_vector_row **table = tables; *table; table++)
        for (const sb_vector_row *row = *table; row->run; row++)
            if (row->op == key.op && row->type == key.type && row->source_type == key.source_type &&
                row->variant == key.variant)
                return sb_has(&step->form, SB_FLAG_FTZ) ? row->run_flushing : row->run;
    return NULL;
}

void sb_vector_merge(void *to, const void *from, sb_width width, sb_lanes lanes)
{
    if (width == SB_WIDTH_32) {
        SB_EACH_VECTOR(i, 32)
        ((vec *)to)[i] = sb_choose(sb_as_signs(lanes, i, 32), SB_AT(from, i), SB_AT(to, i), 32);
    } else if (width == SB_WIDTH_64) {
        SB_EACH_VECTOR(i, 64)
        ((vec *)to)[i] = sb_choose(sb_as_signs(lanes, i, 64), SB_AT(from, i), SB_AT(to, i), 64);
    } else {
        *(sb_lanes *)to = (*(sb_lanes *)to & ~lanes) | (*(const sb_lanes *)from & lanes);
    }
}

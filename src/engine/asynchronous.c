// Asynchronous copies, and the barriers in shared memory (mbarrier) that threads wait for them with. A copy may
// complete at any time before its wait, so it completes at once.
#include "engine/emit.h"

// Copies `size` bytes in pieces of `type`; with `available`, bytes from that count on are zeros and are not read.
static void copy_pieces(sb_emitter *emitter, sb_type type, uint32_t size, const sb_slot *available)
{
    const sb_operand *operands = emitter->instruction->sources;
    sb_address to = sb_address_of(emitter, &operands[0], SB_MOD_SHARED),
               from = sb_address_of(emitter, &operands[1], SB_MOD_GLOBAL);
    for (uint32_t at = 0, piece = sb_type_bits(type) / 8; at < size;
         at += piece, to.offset += piece, from.offset += piece) {
        sb_slot value = sb_new_value(emitter, type);
        uint32_t store = available ? sb_add_basic_block(emitter->draft) : 0;
        if (available) {
            sb_slot within = sb_new_value(emitter, SB_TYPE_PRED), position = sb_literal(emitter, SB_TYPE_U32, at);
            sb_emit_move(emitter, value, sb_literal(emitter, SB_TYPE_B32, 0));
            sb_emit_step(emitter, (sb_form){SB_OP_SETP, SB_TYPE_U32, .compare = SB_MOD_LT}, within,
                         SB_SLOTS(position, *available));
            sb_emit_branch(emitter, within, false, store);
        }
        sb_emit_access(emitter, (sb_form){SB_OP_LD, type, .space = SB_MOD_GLOBAL}, value, from, NULL, 0);
        if (available)
            sb_end_basic_block(emitter, SB_ENDING_JUMP, store, NULL, 0);
        sb_emit_access(emitter, (sb_form){SB_OP_ST, type, .space = SB_MOD_SHARED}, SB_NO_SLOT, to, &value, 1);
    }
}

void sb_lower_copy(sb_emitter *emitter)
{
    const sb_instruction *instruction = emitter->instruction;
    if (instruction->form.mode != SB_MOD_NONE)
        return;
    uint64_t size = instruction->sources[2].value;
    if (size != 4 && size != 8 && size != 16)
        sb_refuse_instruction(emitter, "it copies 4, 8 or 16 bytes");
    uint32_t done = sb_add_basic_block(emitter->draft);
    if (instruction->source_count > 3) {
        sb_slot available = sb_source_slot(emitter, &instruction->sources[3]), is_short = available;
        if (available.width == SB_WIDTH_PREDICATE) {
            available = sb_literal(emitter, SB_TYPE_U32, 0);
        } else {
            sb_slot whole = sb_literal(emitter, SB_TYPE_U32, size);
            is_short = sb_new_value(emitter, SB_TYPE_PRED);
            sb_emit_step(emitter, (sb_form){SB_OP_SETP, SB_TYPE_U32, .compare = SB_MOD_LT}, is_short,
                         SB_SLOTS(available, whole));
        }
        uint32_t in_words = sb_add_basic_block(emitter->draft);
        sb_emit_branch(emitter, is_short, false, in_words);
        copy_pieces(emitter, SB_TYPE_U8, (uint32_t)size, &available);
        sb_end_basic_block(emitter, SB_ENDING_JUMP, done, NULL, 0);
        emitter->current = in_words;
    }
    copy_pieces(emitter, SB_TYPE_B32, (uint32_t)size, NULL);
    sb_end_basic_block(emitter, SB_ENDING_JUMP, done, NULL, 0);
}

// An mbarrier is a word that atomics change: from the bottom, the arrivals still pending, those that each phase
// expects, the bytes still to come (which may go below zero), and in the top bit the phase.
enum {
    FIELD_BITS = 20,
    FIELD = (1 << FIELD_BITS) - 1,
    BYTES_AT = 2 * FIELD_BITS,
    BYTES = 2 * FIELD + 1,
    PHASE_AT = 63
};

static uint64_t advance(uint64_t word, uint64_t arrivals, uint64_t leaving, uint64_t bytes)
{
    uint64_t pending = (word - arrivals) & FIELD, expected = ((word >> FIELD_BITS) - leaving) & FIELD,
             phase = word >> PHASE_AT;
    bytes = ((word >> BYTES_AT) + bytes) & BYTES;
    if (!pending && !bytes) {
        pending = expected;
        phase ^= 1;
    }
    return phase << PHASE_AT | bytes << BYTES_AT | expected << FIELD_BITS | pending;
}

static uint64_t arrive(const sb_form *form, const uint64_t in[SB_MOST_SOURCES])
{
    (void)form;
    return advance(in[0], in[1], 0, in[2]);
}

static uint64_t arrive_and_leave(const sb_form *form, const uint64_t in[SB_MOST_SOURCES])
{
    (void)form;
    return advance(in[0], in[1], in[1], in[2]);
}

static uint64_t deliver(const sb_form *form, const uint64_t in[SB_MOST_SOURCES])
{
    (void)form;
    return advance(in[0], 0, 0, -in[2]);
}

static uint64_t has_phase_ended(const sb_form *form, const uint64_t in[SB_MOST_SOURCES])
{
    return in[0] >> PHASE_AT != (form->op == SB_OP_MBARRIER_PARITY ? in[1] & 1 : in[1] >> PHASE_AT);
}

// To the checks it is a releasing atomic like any other.
static void signal_barrier(sb_emitter *emitter, sb_evaluator *evaluate, sb_slot result, sb_address barrier,
                           sb_slot arrivals, sb_slot bytes)
{
    sb_form form = {SB_OP_ATOM, SB_TYPE_B64, .operation = SB_MOD_XOR, .order = SB_MOD_RELEASE, .scope = SB_MOD_CTA};
    form.order = emitter->instruction->form.order == SB_MOD_RELAXED ? SB_MOD_RELAXED : form.order;
    sb_emit_access(emitter, form, result, barrier, SB_SLOTS(arrivals, bytes))->evaluate = evaluate;
}

void sb_lower_mbarrier(sb_emitter *emitter)
{
    const sb_instruction *instruction = emitter->instruction;
    const sb_form *form = &instruction->form;
    sb_address barrier = sb_address_of(emitter, &instruction->sources[0], form->space);
    sb_slot zero = sb_literal(emitter, SB_TYPE_U32, 0), one = sb_literal(emitter, SB_TYPE_U32, 1),
            word = sb_new_value(emitter, SB_TYPE_B64);
    sb_slot operand = instruction->source_count > 1 ? sb_source_slot(emitter, &instruction->sources[1]) : one;
    sb_slot result = instruction->result_count ? sb_destination(emitter, instruction->results) : SB_NO_SLOT;
    bool brings_bytes = sb_has(form, SB_FLAG_EXPECT_TX);
    switch (form->op) {
    case SB_OP_MBARRIER_INIT: {
        sb_slot both_fields = sb_literal(emitter, SB_TYPE_U32, FIELD + 2);
        sb_emit_step(emitter, (sb_form){SB_OP_MUL, SB_TYPE_U32, .mode = SB_MOD_WIDE}, word,
                     SB_SLOTS(operand, both_fields));
        sb_emit_access(emitter, (sb_form){SB_OP_ST, SB_TYPE_B64}, SB_NO_SLOT, barrier, &word, 1);
        break;
    }
    case SB_OP_MBARRIER_EXPECT: signal_barrier(emitter, arrive, result, barrier, zero, operand); break;
    case SB_OP_MBARRIER_PARITY:
    case SB_OP_MBARRIER_WAIT:
        sb_emit_access(
            emitter,
            (sb_form){SB_OP_LD, SB_TYPE_B64, .order = form->order ? form->order : SB_MOD_ACQUIRE, .scope = SB_MOD_CTA},
            word, barrier, NULL, 0);
        sb_emit_step(emitter, *form, result, SB_SLOTS(word, operand))->evaluate = has_phase_ended;
        break;
    default:
        signal_barrier(emitter, form->op == SB_OP_MBARRIER_DROP ? arrive_and_leave : arrive, result, barrier,
                       brings_bytes ? one : operand, brings_bytes ? operand : zero);
    }
}

static sb_address cursor_at(sb_emitter *emitter, const sb_operand *operand, sb_modifier space)
{
    sb_address start = sb_address_of(emitter, operand, space), cursor = start;
    cursor.base = sb_new_value(emitter, start.base.type);
    sb_emit_move(emitter, cursor.base, start.base);
    return cursor;
}

// The thread that asks for it copies eight bytes at a time.
void sb_lower_bulk_copy(sb_emitter *emitter)
{
    const sb_operand *operands = emitter->instruction->sources;
    bool loads = emitter->instruction->form.op == SB_OP_BULK_LOAD;
    sb_address to = cursor_at(emitter, &operands[0], loads ? SB_MOD_SHARED : SB_MOD_GLOBAL),
               from = cursor_at(emitter, &operands[1], loads ? SB_MOD_GLOBAL : SB_MOD_SHARED);
    sb_slot size = sb_source_slot(emitter, &operands[2]), zero = sb_literal(emitter, SB_TYPE_S32, 0),
            left = sb_new_value(emitter, SB_TYPE_S32);
    sb_slot is_done = sb_new_value(emitter, SB_TYPE_PRED), value = sb_new_value(emitter, SB_TYPE_B64);
    uint32_t top = sb_add_basic_block(emitter->draft), done = sb_add_basic_block(emitter->draft);
    sb_emit_move(emitter, left, size);
    sb_end_basic_block(emitter, SB_ENDING_JUMP, top, NULL, 0);
    sb_emit_step(emitter, (sb_form){SB_OP_SETP, SB_TYPE_S32, .compare = SB_MOD_LE}, is_done, SB_SLOTS(left, zero));
    sb_emit_branch(emitter, is_done, true, done);
    sb_emit_access(emitter, (sb_form){SB_OP_LD, SB_TYPE_B64, .space = from.space}, value, from, NULL, 0);
    sb_emit_access(emitter, (sb_form){SB_OP_ST, SB_TYPE_B64, .space = to.space}, SB_NO_SLOT, to, &value, 1);
    sb_emit_binary(emitter, SB_OP_ADD, from.base, from.base, 8);
    sb_emit_binary(emitter, SB_OP_ADD, to.base, to.base, 8);
    sb_emit_binary(emitter, SB_OP_SUB, left, left, 8);
    sb_end_basic_block(emitter, SB_ENDING_JUMP, top, NULL, 0);
    emitter->current = done;
    if (loads)
        signal_barrier(emitter, deliver, SB_NO_SLOT, sb_address_of(emitter, &operands[3], SB_MOD_SHARED), zero, size);
}

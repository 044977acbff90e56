#include "intercept/host/native/flow.h"

#include "intercept/host/native/copy_loops.h"
#include "intercept/host/native/lineage.h"
#include "intercept/host/native/meetings.h"
#include "intercept/host/native/pacing.h"
#include "intercept/host/native/shadow.h"
#include "intercept/host/native/undelivered.h"

enum { WORD = 4, LOOP_HEAT = 2 };

// The tags of the running instruction's sources, which its result may overwrite.
static _Thread_local sb_tag tags[SB_MOST_SOURCES][SB_VECTOR_SIZE];

static sb_access_names spot_of(sb_host_operand operand, const sb_execution *execution, unsigned offset)
{
    return (sb_access_names){operand.storage, operand.number,
                             offset + (operand.storage == SB_IN_MEMORY ? execution->address : 0)};
}

// Moves and shuffles go word by word, since they may carry values of any type.
static bool goes_by_words(const sb_host_instruction *instruction)
{
    return (instruction->action == SB_ACTION_MOVE || instruction->action == SB_ACTION_SHUFFLE) &&
           sb_lane_size(instruction->type) >= WORD;
}

static unsigned lanes_of(const sb_host_instruction *instruction, sb_host_operand operand)
{
    if (!goes_by_words(instruction))
        return instruction->lanes;
    return (instruction->action == SB_ACTION_SHUFFLE ? operand.size
                                                     : instruction->lanes * sb_lane_size(instruction->type)) /
           WORD;
}

static sb_tag as_loaded(sb_tag tag, uint64_t address, bool is_in_array)
{
    if (tag.lineage < SB_FROM_GPU && (is_in_array || tag.lineage == SB_FROM_LITERAL)) {
        tag.origin = address;
        tag.is_copy = true;
    }
    // Fortran passes scalars by address too, but those are rarely formulas.
    if (is_in_array && tag.lineage < SB_FROM_DATA && sb_may_be_result(tag))
        tag.lineage = SB_FROM_DATA;
    return tag;
}

static void read_tags(const sb_execution *execution, unsigned source)
{
    const sb_host_instruction *instruction = execution->instruction;
    sb_host_operand operand = instruction->sources[source];
    sb_lane_type type = goes_by_words(instruction) ? SB_I32 : instruction->type;
    for (unsigned lane = 0, lanes = lanes_of(instruction, operand); lane < lanes; lane++) {
        unsigned offset = sb_lane_offset(operand, type, lane);
        sb_access_names spot = spot_of(operand, execution, offset);
        sb_tag tag = sb_tag_at(spot, execution->sources[source].at + offset, sb_lane_size(type));
        tags[source][lane] =
            operand.storage == SB_IN_MEMORY ? as_loaded(tag, spot.offset, instruction->is_in_array) : tag;
        if (tag.lineage == SB_FROM_GPU && !tag.is_unchanged)
            sb_pace_interest();
    }
}

static sb_tagged source_at(const sb_execution *execution, unsigned source, unsigned lane)
{
    return (sb_tagged){sb_source_number(execution, source, lane), tags[source][lane]};
}

// A count that a loop keeps comparing is its index, both in the register and in the variable that it came from.
static void mark_index(const sb_execution *execution, unsigned source)
{
    sb_host_operand operand = execution->instruction->sources[source];
    sb_tag tag = tags[source][0];
    if (tag.lineage != SB_FROM_LITERAL || !tag.additions || operand.storage == SB_IMMEDIATE)
        return;
    unsigned size = sb_lane_size(execution->instruction->type);
    tag.lineage = SB_FROM_INDEX;
    sb_set_tag(spot_of(operand, execution, 0), &execution->sources[source], size, tag);
    if (tag.is_copy)
        sb_set_tag(sb_in_memory(tag.origin), &execution->sources[source], size, tag);
}

static void compare(sb_probe *probe, const sb_execution *execution)
{
    const sb_host_instruction *instruction = execution->instruction;
    for (unsigned lane = 0; lane < lanes_of(instruction, instruction->sources[0]); lane++)
        sb_compare_values(probe, source_at(execution, 0, lane), source_at(execution, 1, lane), lane);
    for (unsigned source = 0; source < 2; source++)
        if (!sb_is_real(instruction->type) && probe->block->heat > LOOP_HEAT && tags[!source][0].lineage < SB_FROM_GPU)
            mark_index(execution, source);
}

void sb_flow_before(sb_probe *probe, const sb_execution *execution)
{
    const sb_host_instruction *instruction = execution->instruction;
    for (unsigned source = 0; source < SB_MOST_SOURCES; source++)
        if (source < 2 || instruction->sources[source].storage)
            read_tags(execution, source);
    if (instruction->action == SB_ACTION_EQUAL || instruction->action == SB_ACTION_ORDER)
        compare(probe, execution);
}

// The tag of a source's word that equals this one of the result. A match of two words is surer than a match of one.
static sb_tag find_shuffled(const sb_execution *execution, unsigned lane)
{
    const sb_host_instruction *instruction = execution->instruction;
    for (size_t words = 2; words > 0; words--) {
        size_t within = lane % words;
        const uint8_t *wanted = execution->result.at + (lane - within) * WORD;
        for (unsigned source = SB_MOST_SOURCES; source-- > 0;) {
            sb_host_operand operand = instruction->sources[source];
            for (size_t at = 0; at + words <= lanes_of(instruction, operand) && operand.storage; at += words)
                if (memcmp(execution->sources[source].at + at * WORD, wanted, words * WORD) == 0)
                    return tags[source][at + within];
        }
    }
    return (sb_tag){.lineage = SB_FROM_LITERAL};
}

static sb_tag combine(sb_probe *probe, sb_action action, sb_tagged first, sb_tagged second)
{
    const sb_host_instruction *instruction = &probe->description->instruction;
    if (action == SB_ACTION_SUBTRACT || action == SB_ACTION_DIVIDE) {
        sb_tag difference = sb_subtract_values(probe, action == SB_ACTION_DIVIDE, first, second);
        if (difference.meeting)
            return difference;
    }
    if (action == SB_ACTION_EXTREME)
        sb_note_use(first.tag.meeting ? first.tag : second.tag);
    first.tag.is_single |= instruction->type == SB_REAL32;
    sb_tag tag = sb_derive(action, instruction->result_type, first.tag, second.tag);
    tag.host_line = action == SB_ACTION_SUBTRACT ? sb_host_line_of(probe) : tag.host_line;
    return tag;
}

static sb_tag tag_of_fma(sb_probe *probe, const sb_execution *execution, unsigned lane)
{
    const sb_host_instruction *instruction = execution->instruction;
    sb_tagged product = {sb_product_of(execution, lane),
                         sb_derive(SB_ACTION_MULTIPLY, instruction->type, tags[0][lane], tags[1][lane])};
    return combine(probe,
                   instruction->negates_product != instruction->negates_addend ? SB_ACTION_SUBTRACT : SB_ACTION_ADD,
                   product, source_at(execution, 2, lane));
}

static sb_tag tag_of_result(sb_probe *probe, const sb_execution *execution, unsigned lane)
{
    sb_action action = execution->instruction->action;
    switch (action) {
    case SB_ACTION_MOVE: return tags[0][lane];
    case SB_ACTION_SHUFFLE: return find_shuffled(execution, lane);
    case SB_ACTION_CONSTANT: return (sb_tag){.lineage = SB_FROM_LITERAL};
    case SB_ACTION_FMA: return tag_of_fma(probe, execution, lane);
    default: return combine(probe, action, source_at(execution, 0, lane), source_at(execution, 1, lane));
    }
}

void sb_flow_after(sb_probe *probe, const sb_execution *execution)
{
    const sb_host_instruction *instruction = execution->instruction;
    unsigned size = goes_by_words(instruction) ? WORD : sb_lane_size(instruction->result_type);
    for (unsigned lane = 0, lanes = lanes_of(instruction, instruction->result); lane < lanes; lane++) {
        sb_tag tag = tag_of_result(probe, execution, lane);
        if (probe->block->is_last_pass && !lane && instruction->result.storage == SB_IN_MEMORY &&
            instruction->is_in_array && tag.lineage == SB_FROM_GPU && tag.is_copy)
            sb_note_copy_loop(execution->address, tag);
        if (instruction->result.storage == SB_IN_MEMORY && instruction->is_in_array)
            sb_note_host_store(tag, execution->address + (uint64_t)lane * size);
        tag.is_lasting = probe->block->is_last_pass && (tag.lineage >= SB_FROM_GPU || tag.lineage == SB_FROM_INDEX);
        sb_set_tag(spot_of(instruction->result, execution, lane * size), execution->result.at + (size_t)lane * size,
                   size, tag);
    }
}

void sb_flow_untraced(sb_probe *probe, const sb_execution *execution)
{
    const sb_host_instruction *instruction = execution->instruction;
    bool is_fma = instruction->action == SB_ACTION_FMA;
    for (unsigned lane = 0; lane < instruction->lanes; lane++) {
        sb_tagged first = {is_fma ? sb_product_of(execution, lane) : sb_source_number(execution, 0, lane),
                           {.lineage = SB_FROM_DATA}};
        sb_tagged second = {sb_source_number(execution, is_fma ? 2 : 1, lane), first.tag};
        if (instruction->action == SB_ACTION_EQUAL || instruction->action == SB_ACTION_ORDER)
            sb_compare_values(probe, first, second, lane);
        else
            sb_subtract_values(probe, instruction->action == SB_ACTION_DIVIDE, first, second);
    }
}

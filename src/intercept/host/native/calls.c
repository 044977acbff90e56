#include "intercept/host/native/calls.h"

#include "intercept/host/native/lineage.h"
#include "intercept/host/native/meetings.h"
#include "intercept/host/native/output.h"
#include "intercept/host/native/printed.h"
#include "intercept/host/native/shadow.h"
#include "intercept/host/native/undelivered.h"

enum { MOST_LANES = SB_VECTOR_SIZE / sizeof(float) };

static _Thread_local sb_tag results[MOST_LANES]; // of the running call

void sb_conclude(void)
{
    sb_end_printed();
    sb_end_meetings();
    sb_end_host_values();
}

static sb_tag tag_of_function(const sb_callee *callee, const sb_call *call, unsigned lane)
{
    unsigned size = sb_lane_size(callee->type), offset = lane * size;
    sb_tag tag = {0};
    for (unsigned i = 0; i < callee->argument; i++) {
        sb_tag argument = sb_tag_at((sb_access_names){SB_IN_VECTOR, i, offset}, call->reals[i].at + offset, size);
        if (callee->kind == SB_CALLEE_EXTREME)
            sb_note_use(argument);
        tag = sb_derive(callee->kind == SB_CALLEE_EXTREME ? SB_ACTION_EXTREME : SB_ACTION_OTHER, callee->type, argument,
                        tag);
    }
    return tag;
}

// The first element speaks for its array.
static sb_tag tag_of_total(const sb_callee *callee, const sb_call *call)
{
    uint64_t array = call->words[callee->argument];
    // Fortran's routines take the count by address.
    int32_t count = sb_ends_with(callee->symbol, "_") ? *(const int32_t *)call->words[0] : (int32_t)call->words[0];
    sb_tag data = {.lineage = SB_FROM_DATA};
    sb_tag first = count > 0 ? sb_tag_at(sb_in_memory(array), (const void *)array, sb_lane_size(callee->type)) : data;
    sb_note_magnitude(first);
    return sb_derive(SB_ACTION_ADD, callee->type, first, data);
}

void sb_flow_into_call(sb_probe *probe, const sb_call *call, sb_machine machine)
{
    const sb_host_instruction *instruction = &probe->description->instruction;
    const sb_callee *callee = sb_callee_of((unsigned)instruction->immediate);
    sb_settle_registers(machine);
    switch (callee->kind) {
    case SB_CALLEE_MATH:
    case SB_CALLEE_ROUND:
    case SB_CALLEE_EXTREME:
    case SB_CALLEE_SINCOS:
        for (unsigned lane = 0; lane < instruction->lanes; lane++)
            results[lane] = tag_of_function(callee, call, lane);
        break;
    case SB_CALLEE_TOTAL: results[0] = tag_of_total(callee, call); break;
    case SB_CALLEE_PARSE:
    case SB_CALLEE_READ: results[0] = (sb_tag){.lineage = SB_FROM_LITERAL}; break;
    case SB_CALLEE_CLOCK:
    case SB_CALLEE_STORE_CLOCK: results[0] = (sb_tag){.lineage = SB_FROM_CLOCK}; break;
    case SB_CALLEE_COMPARE: sb_compare_memory(probe, call->words[0], call->words[1], call->words[2]); break;
    case SB_CALLEE_ABORT: sb_conclude(); break;
    default: sb_read_output(probe, callee, call, machine); break;
    }
}

static void tag_memory(uint64_t address, unsigned size, sb_tag tag)
{
    if (address)
        sb_set_tag(sb_in_memory(address), (const void *)address, size, tag);
}

// Of what scanf reads, the integers that its first arguments point to.
static void tag_scanned(const sb_callee *callee, const sb_call *call, int64_t count)
{
    const char *text = (const char *)call->words[callee->argument];
    for (unsigned i = callee->argument + 1; i < SB_ARGUMENT_REGISTERS && count-- > 0 && (text = strchr(text, '%'));
         i++) {
        text += 1 + strspn(text + 1, "0123456789");
        if (!*text || strchr("*%$", *text))
            return;
        if (strchr("diu", *text))
            tag_memory(call->words[i], sizeof(int), (sb_tag){.lineage = SB_FROM_LITERAL});
    }
}

static void tag_returned(const sb_callee *callee, unsigned lanes, sb_machine machine)
{
    bool is_real = sb_is_real(callee->result_type);
    unsigned size = sb_lane_size(callee->result_type);
    const uint8_t *bytes = is_real ? machine.vectors[0] : (const uint8_t *)&machine.general->registers[SB_RAX];
    for (unsigned lane = 0, offset = 0; lane < lanes; lane++, offset += size)
        sb_set_tag((sb_access_names){is_real ? SB_IN_VECTOR : SB_IN_GENERAL, 0, offset}, bytes + offset, size,
                   results[lane]);
}

void sb_flow_out_of_call(sb_probe *probe, const sb_call *call, sb_machine machine)
{
    const sb_host_instruction *instruction = &probe->description->instruction;
    const sb_callee *callee = sb_callee_of((unsigned)instruction->immediate);
    unsigned size = sb_lane_size(callee->type);
    switch (callee->kind) {
    case SB_CALLEE_MATH:
    case SB_CALLEE_ROUND:
    case SB_CALLEE_EXTREME:
    case SB_CALLEE_TOTAL:
    case SB_CALLEE_PARSE:
    case SB_CALLEE_CLOCK: tag_returned(callee, instruction->lanes, machine); break;
    case SB_CALLEE_SINCOS:
        tag_memory(call->words[0], size, results[0]);
        tag_memory(call->words[1], size, results[0]);
        break;
    case SB_CALLEE_STORE_TIME:
        tag_memory(call->words[callee->argument], 2 * size, (sb_tag){.lineage = SB_FROM_CLOCK});
        break;
    case SB_CALLEE_STORE_CLOCK: tag_memory(call->words[callee->argument], size, results[0]); break;
    case SB_CALLEE_READ: // Fortran's is passed the size
        size = callee->type == SB_I8 ? (uint32_t)call->words[2] : size;
        tag_memory(call->words[callee->argument], size, results[0]);
        break;
    case SB_CALLEE_SCAN: tag_scanned(callee, call, (int32_t)machine.general->registers[SB_RAX]); break;
    case SB_CALLEE_COPY: sb_copy_tags(call->words[0], call->words[1], call->words[2]); break;
    default: break;
    }
}

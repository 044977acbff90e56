#include "intercept/host/native/output.h"

#include "base/hash.h"
#include "intercept/host/native/delivery.h"
#include "intercept/host/native/printed.h"
#include "intercept/host/native/shadow.h"
#include "intercept/host/native/undelivered.h"

enum { REAL_REGISTERS = 8, FORTRAN_INTEGER = 1, FORTRAN_REAL = 3 };

typedef struct output {
    sb_probe *probe;
    sb_machine machine;
    uint64_t chain;
    unsigned words, reals; // how many of each kind of register the arguments so far have used
    uint64_t stack;        // the next argument there
    unsigned position;
    bool is_array;
} output;

static bool print(output *call, sb_access_names spot, const void *bytes, sb_lane_type type, uint64_t format)
{
    sb_tag tag = sb_tag_at(spot, bytes, sb_lane_size(type));
    if (call->is_array && tag.lineage == SB_FROM_FORMULA)
        tag.lineage = SB_FROM_DATA;
    if (tag.lineage < SB_FROM_GPU && tag.is_copy && sb_has_launched() && call->probe->block->is_traced)
        sb_queue_output(sb_place_of(call->probe), tag.origin, tag.is_single ? sizeof(float) : sb_lane_size(type));
    // Fortran passes the variable itself, which may be a copy of something else.
    if (tag.lineage < SB_FROM_GPU && spot.storage == SB_IN_MEMORY && !call->stack && sb_has_launched() &&
        call->probe->block->is_traced)
        sb_queue_output(sb_place_of(call->probe), (uint64_t)bytes, sb_lane_size(type));
    return sb_note_printed(call->probe,
                           &(sb_printed){{sb_number_at(bytes, type), tag}, type, call->chain + call->position, format});
}

// Takes the next argument, and prints it unless `format` is 0.
static void take_argument(output *call, sb_lane_type type, uint64_t format)
{
    sb_access_names spot = sb_in_memory(call->stack);
    const void *bytes = (const void *)call->stack;
    if (sb_is_real(type) && call->reals < REAL_REGISTERS) {
        spot = sb_in_register(true, call->reals);
        bytes = call->machine.vectors[call->reals++];
    } else if (!sb_is_real(type) && call->words < SB_ARGUMENT_REGISTERS) {
        spot = sb_in_register(false, sb_argument_register(call->words++));
        bytes = &call->machine.general->registers[spot.number];
    } else {
        call->stack += sizeof(uint64_t);
    }
    call->position++;
    if (format)
        print(call, spot, bytes, type, format);
}

// It stops at a conversion whose argument cannot be found: a numbered one, or a long double.
static void read_format(output *call, const char *text)
{
    while (text && (text = strchr(text, '%'))) {
        const char *start = ++text, *modifiers = start + strspn(start, "-+ #'0123456789.*");
        text = modifiers + strspn(modifiers, "hlzjt");
        if (!*text || !strchr("%mdiufFeEgGaAxXocspn", *text))
            return;
        for (const char *star = start; star < modifiers; star++)
            if (*star == '*')
                take_argument(call, SB_I32, 0);
        uint64_t format = sb_hash(SB_EMPTY_HASH, start, (size_t)(text + 1 - start));
        if (strchr("fFeEgGaA", *text))
            take_argument(call, SB_REAL64, format);
        else if (!strchr("%m", *text))
            take_argument(call, modifiers < text && *modifiers != 'h' ? SB_I64 : SB_I32,
                          strchr("diu", *text) ? format : 0);
        text++;
    }
}

// False for a kind that has no lane type.
static bool find_fortran_type(bool is_real, uint64_t kind, sb_lane_type *type)
{
    for (*type = is_real ? SB_REAL32 : SB_I8; *type <= (is_real ? SB_REAL64 : SB_I64); ++*type)
        if (sb_lane_size(*type) == kind)
            return true;
    return false;
}

static void read_fortran_array(output *call, const sb_fortran_array *array)
{
    sb_lane_type type;
    if ((array->type != FORTRAN_INTEGER && array->type != FORTRAN_REAL) ||
        !find_fortran_type(array->type == FORTRAN_REAL, array->element_size, &type))
        return;
    call->is_array = true;
    const void *element;
    for (uint64_t i = 0; (element = sb_fortran_element(array, i)); i++)
        if (!print(call, sb_in_memory((uint64_t)element), element, type, type + 1))
            return;
}

void sb_read_output(sb_probe *probe, const sb_callee *callee, const sb_call *arguments, sb_machine machine)
{
    if (callee->kind < SB_CALLEE_PRINTF || callee->kind > SB_CALLEE_SAVE)
        return;
    if (callee->kind == SB_CALLEE_SAVE) {
        // fwrite has a count after the size.
        uint64_t size = arguments->words[callee->argument + 1] * (callee->argument ? 1 : arguments->words[2]);
        if (size && sb_has_launched())
            sb_queue_output(sb_place_of(probe), arguments->words[callee->argument], size);
        return;
    }
    output call = {probe, machine, sb_chain_of(probe), .words = callee->argument + 1};
    sb_lane_type type;
    if (callee->kind == SB_CALLEE_PRINTF) {
        call.stack = machine.general->registers[SB_RSP] + (probe->description->instruction.is_tail_call ? 8 : 0);
        read_format(&call, (const char *)arguments->words[callee->argument]);
    } else if (callee->kind == SB_CALLEE_INSERT) {
        take_argument(&call, callee->type, callee->type + 1);
    } else if (callee->kind == SB_CALLEE_WRITE_ARRAY) {
        read_fortran_array(&call, (const sb_fortran_array *)arguments->words[1]);
    } else if (find_fortran_type(sb_is_real(callee->type), (uint32_t)arguments->words[2], &type)) {
        print(&call, sb_in_memory(arguments->words[1]), (const void *)arguments->words[1], type, type + 1);
    }
}

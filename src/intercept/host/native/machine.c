#include "intercept/host/native/machine.h"

#include "frontend/assembly/callees.h"

#include <math.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static void read_operand(sb_bytes *into, sb_host_operand operand, const sb_execution *execution, sb_machine machine)
{
    int64_t immediate = execution->instruction->immediate;
    if (operand.storage == SB_IN_GENERAL)
        memcpy(into, &machine.general->registers[operand.number], sizeof(uint64_t));
    else if (operand.storage == SB_IN_VECTOR)
        memcpy(into, machine.vectors[operand.number], sizeof *into);
    else if (operand.storage == SB_IN_MEMORY)
        memcpy(into, (const void *)execution->address, operand.size);
    else if (operand.storage == SB_IMMEDIATE)
        memcpy(into, &immediate, sizeof immediate);
}

void sb_read_sources(sb_execution *execution, sb_machine machine)
{
    execution->address = machine.general->address;
    for (unsigned i = 0; i < SB_MOST_SOURCES; i++)
        read_operand(&execution->sources[i], execution->instruction->sources[i], execution, machine);
}

void sb_read_result(sb_execution *execution, sb_machine machine)
{
    read_operand(&execution->result, execution->instruction->result, execution, machine);
}

void sb_read_call(sb_call *call, const sb_host_instruction *instruction, sb_machine machine)
{
    for (unsigned i = 0; i < SB_ARGUMENT_REGISTERS; i++)
        call->words[i] = machine.general->registers[sb_argument_register(i)];
    memcpy(call->reals, machine.vectors, sizeof call->reals);
    sb_callee_kind kind = sb_callee_of((unsigned)instruction->immediate)->kind;
    if (kind == SB_CALLEE_GEMM || kind == SB_CALLEE_GEMV)
        memcpy(call->words + SB_ARGUMENT_REGISTERS, (const void *)machine.general->registers[SB_RSP],
               (SB_MOST_ARGUMENTS - SB_ARGUMENT_REGISTERS) * sizeof *call->words);
}

double sb_number_at(const void *bytes, sb_lane_type type)
{
    uint64_t bits = 0;
    if (sb_lane_size(type) == 4)
        memcpy(&bits, bytes, 4);
    else
        memcpy(&bits, bytes, sb_lane_size(type));
    return type == SB_REAL32   ? sb_float_of_bits((uint32_t)bits)
           : type == SB_REAL64 ? sb_double_of_bits(bits)
           : type == SB_I8     ? (double)bits
                               : (double)sb_sign_extend(bits, 8 * sb_lane_size(type));
}

double sb_source_number(const sb_execution *execution, unsigned source, unsigned lane)
{
    sb_host_operand operand = execution->instruction->sources[source];
    sb_lane_type type = execution->instruction->type;
    return operand.storage ? sb_number_at(execution->sources[source].at + sb_lane_offset(operand, type, lane), type)
                           : NAN;
}

double sb_returned_number(sb_machine machine, sb_lane_type type, unsigned lane)
{
    if (!sb_is_real(type))
        return sb_number_at(&machine.general->registers[SB_RAX], type);
    return sb_number_at(machine.vectors[0] + (size_t)lane * sb_lane_size(type), type);
}

double sb_product_of(const sb_execution *execution, unsigned lane)
{
    double product = sb_source_number(execution, 0, lane) * sb_source_number(execution, 1, lane);
    return execution->instruction->type == SB_REAL32 ? (float)product : product;
}

const void *sb_fortran_element(const sb_fortran_array *array, uint64_t number)
{
    int64_t offset = 0;
    for (int i = 0; i < array->rank; i++) {
        int64_t extent = array->dimensions[i].upper - array->dimensions[i].lower + 1;
        if (extent < 1)
            return NULL;
        offset += (int64_t)(number % (uint64_t)extent) * array->dimensions[i].stride;
        number /= (uint64_t)extent;
    }
    return number ? NULL : array->start + offset * (array->span ?: (int64_t)array->element_size);
}

uint8_t *sb_read_safely(uint64_t address, size_t size)
{
    uint8_t *bytes = malloc(size);
    struct iovec to = {bytes, size}, from = {(void *)address, size};
    if (bytes && process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)size)
        return bytes;
    free(bytes);
    return NULL;
}

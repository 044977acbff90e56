// The state of a thread of the user's program at a probe, and the values of an instruction's operands.
#pragma once

#include "base/bits.h"
#include "comparison/operation.h"
#include "frontend/assembly/probe.h"

typedef struct sb_general_state {
    uint64_t registers[SB_GENERAL_COUNT];
    uint64_t address;        // of the instruction's memory operand
    uint64_t unwinding_from; // just inside the original instruction; 0 ends a walk of the stack here
} sb_general_state;

typedef struct sb_machine {
    const sb_general_state *general;
    const uint8_t (*vectors)[SB_VECTOR_SIZE];
} sb_machine;

typedef struct sb_bytes {
    uint8_t at[SB_VECTOR_SIZE];
} sb_bytes;

// One run of an instruction.
typedef struct sb_execution {
    const sb_host_instruction *instruction;
    uint64_t address;
    sb_bytes sources[SB_MOST_SOURCES], result;
} sb_execution;

// The integer and pointer arguments of a call, and its first reals.
enum { SB_ARGUMENT_REGISTERS = 6, SB_MOST_ARGUMENTS = 13 };
typedef struct sb_call {
    uint64_t words[SB_MOST_ARGUMENTS]; // those on the stack only for BLAS
    sb_bytes reals[SB_MOST_SOURCES];
} sb_call;

// gfortran's array descriptor.
typedef struct sb_fortran_array {
    const uint8_t *start;
    size_t offset, element_size;
    int32_t version;
    int8_t rank, type;
    int16_t attribute;
    int64_t span;
    struct {
        int64_t stride, lower, upper;
    } dimensions[];
} sb_fortran_array;

// The register of an integer argument.
static inline unsigned sb_argument_register(unsigned argument)
{
    static const uint8_t order[SB_ARGUMENT_REGISTERS] = {SB_RDI, SB_RSI, SB_RDX, SB_RCX, SB_R8, SB_R9};
    return order[argument];
}

static inline sb_precision sb_precision_of(sb_lane_type type)
{
    return type == SB_REAL64 ? SB_PRECISION_DOUBLE : type == SB_REAL32 ? SB_PRECISION_SINGLE : SB_PRECISION_INTEGER;
}

// The first four bytes, or as many as there are.
static inline uint32_t sb_word_at(const void *bytes, uint64_t size)
{
    uint32_t bits = 0;
    if (size >= sizeof bits)
        memcpy(&bits, bytes, sizeof bits);
    else
        memcpy(&bits, bytes, size);
    return bits;
}

// Where in an operand a lane lies.
static inline unsigned sb_lane_offset(sb_host_operand operand, sb_lane_type type, unsigned lane)
{
    return lane * sb_lane_size(type) < operand.size ? lane * sb_lane_size(type) : 0;
}

void sb_read_sources(sb_execution *execution, sb_machine machine);
void sb_read_result(sb_execution *execution, sb_machine machine);
void sb_read_call(sb_call *call, const sb_host_instruction *instruction, sb_machine machine);

// Bytes are taken as unsigned, and wider integers as signed.
double sb_number_at(const void *bytes, sb_lane_type type);
// A NaN if there is no such source.
double sb_source_number(const sb_execution *execution, unsigned source, unsigned lane);
// What a call has returned.
double sb_returned_number(sb_machine machine, sb_lane_type type, unsigned lane);
// The product within an FMA, rounded as if it stood alone.
double sb_product_of(const sb_execution *execution, unsigned lane);

// The element of this number in storage order, or NULL past the end.
const void *sb_fortran_element(const sb_fortran_array *array, uint64_t number);

// A copy from malloc, or NULL, of memory that the program is not reading now and that may not be there.
uint8_t *sb_read_safely(uint64_t address, size_t size);

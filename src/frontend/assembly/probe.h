// What instrumented host code holds, for libsamebits-host.so to find.
//
// Each basic block starts with a no-op, which one byte turns into a jump to a copy of the block. The copy calls the
// library before each instruction of interest: that call is a probe. The next probe sees the instruction's result.
// Calls and jumps are not copied, so return addresses and exception tables stay as they were. The descriptions lie in
// the code's own section, so the linker keeps or drops them together.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// It starts each sb_block_description, and must change whenever this file's layout or numbering does.
#define SB_BLOCK_MAGIC UINT64_C(0x03b7e2d95c4bf36a)

// The no-op is `nopl disp32(%rcx,%rbp,8)`. With another ModRM byte it is a shorter no-op, and a `jmp rel32`.
enum { SB_SWITCH_OFFSET = 2, SB_SWITCH_OFF = 0x84, SB_SWITCH_ON = 0x00 };

typedef enum sb_action {
    SB_ACTION_NONE, // the probe is only there to see a result
    SB_ACTION_MOVE,
    SB_ACTION_SHUFFLE,  // each element of the result is an element of an operand
    SB_ACTION_CONSTANT, // the result depends on no operand's value
    SB_ACTION_ADD,
    SB_ACTION_SUBTRACT,
    SB_ACTION_MULTIPLY,
    SB_ACTION_DIVIDE,
    SB_ACTION_FMA,
    SB_ACTION_EXTREME, // min or max
    SB_ACTION_SQRT,
    SB_ACTION_ROUND,
    SB_ACTION_CONVERT,
    SB_ACTION_BITWISE,
    SB_ACTION_OTHER,
    SB_ACTION_EQUAL, // a comparison, by what the code then asks of it
    SB_ACTION_ORDER,
    SB_ACTION_REPEAT_MOVE, // rep movs
    SB_ACTION_CALL,
    SB_ACTION_RETURN, // from a call of a known function
} sb_action;

typedef enum sb_lane_type { SB_I8, SB_I16, SB_I32, SB_I64, SB_REAL32, SB_REAL64 } sb_lane_type;

static inline unsigned sb_lane_size(sb_lane_type type)
{
    return type == SB_REAL32 ? 4 : type == SB_REAL64 ? 8 : 1U << type;
}

static inline bool sb_is_real(sb_lane_type type)
{
    return type >= SB_REAL32;
}

typedef enum sb_storage { SB_ABSENT, SB_IN_GENERAL, SB_IN_VECTOR, SB_IN_MEMORY, SB_IMMEDIATE } sb_storage;

// The general registers, as the instruction set numbers them.
enum { SB_RAX, SB_RCX, SB_RDX, SB_RBX, SB_RSP, SB_RBP, SB_RSI, SB_RDI, SB_R8, SB_R9, SB_GENERAL_COUNT = 16 };

typedef struct sb_host_operand {
    uint8_t storage, number;
    uint8_t size; // in bytes. A source that is too short for the lanes is repeated
} sb_host_operand;

enum { SB_MOST_SOURCES = 3, SB_VECTOR_SIZE = 64 };

typedef struct sb_host_instruction {
    int32_t immediate; // or, for a call and its return, the function's number in callees.h
    uint8_t action, type, result_type, lanes;
    sb_host_operand result, sources[SB_MOST_SOURCES]; // as in `first - second`, or `first * second + third`
    bool negates_product : 1, negates_addend : 1;
    bool is_tail_call : 1;
    bool is_in_array;      // its memory operand is not at a fixed place in the frame or the program
    bool is_in_epilogue;   // where GCC's unwinding information may be wrong
    uint8_t register_size; // of the widest vector registers that its file uses, which the probe must keep
} sb_host_instruction;

// Whether a probe must follow it within its block.
static inline bool sb_has_result(const sb_host_instruction *instruction)
{
    return instruction->result.storage || instruction->action == SB_ACTION_REPEAT_MOVE;
}

// Offsets count from the field that holds them.
typedef struct sb_probe_description {
    sb_host_instruction instruction;
    int32_t original; // the instruction that was copied
    int32_t skip;     // the displacement of a short jump at the probe's start, which is 0 while the probe is on
    uint32_t length;  // the displacement that turns it off
    uint32_t number;  // the library's own, which it fills in
} sb_probe_description;

typedef struct sb_block_description {
    uint64_t magic;
    int32_t start; // the no-op
    int32_t end;   // of the copy
    uint64_t count;
    sb_probe_description probes[];
} sb_block_description;

// A probe steps over the red zone, pushes %rax, loads it with the memory operand's address, and calls samebits_probe,
// which undoes all that. After the call is a `nopl disp32(%rax)` with the offset of its description.
enum { SB_RED_ZONE = 128, SB_DESCRIPTION_OFFSET = 3 };

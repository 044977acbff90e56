// Looks up each value of the kernels' dataflow graph among the values that the CPU code computed.
//
// A float32 value may be found there by chance. So a match counts only if far more of the values that one site
// computes in one launch match than chance would give.
#pragma once

#include "comparison/locate/cpu_values.h"

typedef enum sb_match {
    SB_MATCH_UNDECIDED, // it repeats an operand, or is an input, or chance could explain the match
    SB_MATCH_SHARED,    // the CPU code computes it too, within rounding
    SB_MATCH_FOREIGN,   // the CPU code never does
    SB_MATCH_LOST,      // the CPU's log ends too early to tell
} sb_match;

// How many times its estimated error a value may be from the CPU's.
enum { SB_ERRORS_ALLOWED = 8 };

typedef struct sb_site_match {
    uint32_t partner; // the CPU site that computes most of this site's shared values, or 0
    uint32_t shared;
    uint32_t votes, furthest; // for the partner; and the latest of its operations that was matched
} sb_site_match;

typedef struct sb_matches {
    sb_cpu_values *cpu;
    const sb_log *log;
    const sb_gpu_operation *nodes;
    uint32_t count;
    double unit; // of rounding, relative

    // By node.
    uint8_t *matches;
    float *errors; // how far rounding may have put the CPU's value from this one: a root mean square
    float *terms;  // how many it is the sum of

    sb_site_match *sites;
    uint64_t shared; // computed values
    bool is_whole;   // the graph has every operation of every launch
    bool *is_sure;   // by node: it is shared so surely that it vouches for the values that it depends on
} sb_matches;

// Raises.
sb_matches sb_match_values(sb_arena *arena, sb_cpu_values *cpu, const sb_log *gpu, double unit);

static inline const sb_site *sb_gpu_site(const sb_matches *matches, uint32_t node)
{
    return &matches->log->sites[matches->nodes[node].site];
}

static inline sb_operation_kind sb_kind_at(const sb_matches *matches, uint32_t node)
{
    return (sb_operation_kind)sb_gpu_site(matches, node)->kind;
}

static inline bool sb_is_access(sb_operation_kind kind)
{
    return kind == SB_OPERATION_LOAD || kind == SB_OPERATION_STORE;
}

// The operand whose magnitude a node merely repeats, or 0.
uint32_t sb_repeated_operand(const sb_matches *matches, uint32_t node);

// The node of the launch that a node belongs to.
uint32_t sb_launch_of(const sb_matches *matches, uint32_t node);

// The magnitude of the derivative of a node's value by one of its operands.
double sb_sensitivity(const sb_matches *matches, uint32_t node, unsigned operand);

// How far the CPU's version of a node's value may be from it.
double sb_tolerance_at(const sb_matches *matches, uint32_t node);

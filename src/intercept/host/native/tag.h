// What is known of where a value in the user's CPU code came from.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Of an operation's operands, the latest in this order gives its result's lineage.
typedef enum sb_lineage {
    SB_FROM_LITERAL, // or from the command line, or by integer arithmetic on those
    SB_FROM_INDEX,   // a loop's counter
    SB_FROM_FORMULA, // by floating-point arithmetic on those alone
    SB_FROM_INPUT,   // it was uploaded, and has not changed since
    SB_FROM_DATA,    // from arrays, or from code that was not traced
    SB_FROM_GPU,
    SB_FROM_CLOCK,
} sb_lineage;

typedef struct sb_tag {
    // The address that it was loaded from. One of the GPU's keeps that in its buffer through copies and scaling, and a
    // combination of several gets a number of its own.
    uint64_t origin;
    uint32_t buffer;    // the serial number of the latest download that went into it
    uint32_t meeting;   // if it derives from the difference or ratio of a GPU value and a CPU value
    uint16_t host_line; // if it is a difference of two host values, at most scaled; as in undelivered.h
    uint8_t lineage;
    uint8_t additions;     // that made an integer from literals: a tally has many, and a size few
    bool is_copy : 1;      // at most converted since it was loaded
    bool is_single : 1;    // it has been a float32
    bool is_ratio : 1;     // so it is near 1 where the two sides agree
    bool is_worked : 1;    // the host has done more with the GPU's values than add them up
    bool is_unchanged : 1; // it was downloaded, but is what had been uploaded
    bool is_lasting : 1;   // a loop that is no longer traced may update the value, and the tag still holds
} sb_tag;

typedef struct sb_tagged {
    double value;
    sb_tag tag;
} sb_tagged;

// Whether the CPU code may have computed this as a result.
static inline bool sb_may_be_result(sb_tag tag)
{
    enum { FEWEST_IN_TALLY = 4 };
    return tag.lineage == SB_FROM_LITERAL ? tag.additions >= FEWEST_IN_TALLY
                                          : tag.lineage < SB_FROM_GPU && tag.lineage != SB_FROM_INPUT;
}

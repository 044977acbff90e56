// The causes that a finding can have, from causes.def, and the kinds of cure, from remedies.def.
#pragma once

#include <jansson.h>
#include <stdbool.h>

typedef enum sb_cause {
#define SB_CAUSE(name, ...) SB_CAUSE_##name,
#include "report/causes.def"
#undef SB_CAUSE
    SB_CAUSE_COUNT
} sb_cause;

typedef enum sb_remedy {
    SB_REMEDY_NONE,
#define SB_REMEDY(name, ...) SB_REMEDY_##name,
#include "report/remedies.def"
#undef SB_REMEDY
    SB_REMEDY_COUNT
} sb_remedy;

typedef enum sb_class { SB_CLASS_FAULT, SB_CLASS_DIFFERENCE, SB_CLASS_AMPLIFIER, SB_CLASS_COUNT } sb_class;

// The ranks of the findings that are not faults, highest first. A finding's own size is added to its rank.
enum {
    SB_WEIGHT_USERS_GAP = 4000,     // what explains the gap from the user's own CPU result
    SB_WEIGHT_LOSS = 3000,          // digits that both processors lose
    SB_WEIGHT_DISCONTINUITY = 2000, // a jump that a difference causes
    SB_WEIGHT_DIFFERENCE = 1000,
    SB_WEIGHT_ONE_SIDED_LOSS = 100, // digits that only the GPU loses, or noise around zero
    SB_WEIGHT_SIGN_OF_ZERO = 10,    // a difference in nothing but the sign of a zero
};

// For a cause that is found by replaying a launch with one behaviour switched to the CPU's.
typedef struct sb_replay_wording {
    sb_remedy remedy;
    const char *message;
    const char *subject;      // "On its own, SUBJECT is enough ..."
    const char *change;       // "When launch 1 is replayed CHANGE ..."
    const char *label, *note; // of the replay's value in the example
} sb_replay_wording;

// Where `run --as cpu` removes a cause's effect: only on the CPU, or on a card too.
typedef enum sb_undone { SB_NOT_UNDONE, SB_UNDONE_IF_EMULATED, SB_UNDONE_ANYWHERE } sb_undone;

typedef struct sb_cause_info {
    const char *name;
    sb_class class;
    int weight; // one of the ranks above; faults are ranked by launch instead
    sb_undone as_cpu;
    bool is_nondeterministic; // a card may give a different result on each run
    bool is_undefined;        // the language leaves the result undefined, so it has no exact value
    sb_replay_wording replay;
} sb_cause_info;

// The extra row stands for an unknown cause.
extern const sb_cause_info sb_causes[SB_CAUSE_COUNT + 1];
extern const char *const sb_class_names[SB_CLASS_COUNT];

const char *sb_cause_name(sb_cause cause);
bool sb_cause_is_fault(sb_cause cause);

// These two read a finding of the JSON report. An unknown cause gives SB_CAUSE_COUNT, and a benign finding is no fault.
sb_cause sb_cause_of(const json_t *finding);
bool sb_is_fault(const json_t *finding);

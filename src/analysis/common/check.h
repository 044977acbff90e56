// What a check for faults is, what the checks share, and how their findings rank.
#pragma once

#include "analysis/common/host_observer.h"
#include "analysis/common/naming.h"
#include "base/text.h"
#include "report/finding.h"

#include <string.h>

// Why one check has found a step at fault, so that the others do not report the consequences.
typedef enum sb_suppression {
    SB_SUPPRESS_OUT_OF_BOUNDS = 1,     // it went out of bounds
    SB_SUPPRESS_EARLY_READ = 2,        // it raced with the store that would have given it a value
    SB_SUPPRESS_UNDEFINED_ADDRESS = 4, // its address came from a value that nobody wrote
} sb_suppression;

// Names and files that must outlive their module, each kept once.
typedef struct sb_string_pool {
    sb_arena arena;
    SB_LIST(const char *) kept;
} sb_string_pool;

const char *sb_intern(sb_string_pool *strings, const char *text);
sb_place sb_intern_place(sb_string_pool *strings, sb_place place);

typedef struct sb_check sb_check;

typedef struct sb_checker {
    const sb_launch_info *info; // NULL between launches
    sb_report *report;
    sb_string_pool *strings;
    const sb_check *const *checks;
    void *const *states; // by check
    bool has_skipped;    // see SB_HOST_SKIPPED
    bool is_fork;        // so it has no report and no strings

    // The rest last for one launch.
    sb_arena arena;
    uint8_t *suppressions; // by step
    bool faulted;
    bool may_lack_threads; // for its work; only later launches can tell
} sb_checker;

// A check for faults: one row of the list in analysis/checks.c. `self` is its state, `size` bytes that start as zeros
// and last as long as the device. Any callback may be NULL, and all but `close` may raise.
struct sb_check {
    size_t size;
    void (*open)(void *self, sb_checker *checker);
    void (*close)(void *self);
    void (*notify)(void *self, const sb_host_event *event);

    // These three are called for each launch that is checked. The first returns the check's observer.
    sb_observer *(*begin)(void *self, sb_checker *checker);
    void (*report)(void *self, const sb_outcome *outcome);
    // Follows every check's `report`, for a check that depends on what the others have found.
    void (*conclude)(void *self, const sb_outcome *outcome);
};

// The state of another check in the list.
void *sb_check_state(const sb_checker *checker, const sb_check *check);

// For an observer's `fork`: begins the check afresh, with a checker that has its own arena and suppressions. That arena
// is freed with the fork, unless `merge` absorbs it.
sb_observer *sb_fork_check(const sb_check *check, const sb_checker *checker, sb_arena *arena);

// Runs the launch again for an observer, and leaves memory as it is. It runs `block_count` blocks from
// `first_block` (0 for the rest), but only as many as take a moment. Returns how the run ended.
sb_result_code sb_checker_replay(const sb_checker *checker, sb_observer *observer, uint64_t first_block,
                                 uint64_t block_count);

// Memory that a step reached, in the user's words.
typedef struct sb_access_names {
    sb_name array, element;
} sb_access_names;

sb_access_names sb_name_access(const sb_checker *checker, const sb_access *access, unsigned lane);

// The placement of the shared or local variable that the step's address derives from, or NULL.
const sb_placement *sb_placement_of(const sb_program *program, const sb_step *step);
const sb_placement *sb_shared_placement_at(const sb_program *program, uint64_t offset);

// Whether a 32-bit word of the launch's parameters holds this number.
bool sb_has_parameter(const sb_launch *launch, uint64_t value);

// For sb_finding.array: the name, or NULL if it is only a description.
const char *sb_proper_name(const sb_name *name);

// "reads", "writes" or "atomically updates".
const char *sb_verb_of(sb_access_kind kind);

// Adds to the finding's other lines, unless it has this one or is full.
void sb_add_line(sb_finding *finding, sb_place place);

// A fault corrupts all that follows, so the earliest launch's weighs most. Within a launch, the causes rank in order.
double sb_fault_weight(sb_cause cause, uint64_t launch_number);

// Gives the finding its kernel and weight, reports it, and releases its details.
void sb_checker_report(sb_checker *checker, sb_finding *finding);

// The item of a side table for a resident warp or block, zeroed when first asked for.
typedef SB_LIST(void *) sb_side_table;
void *sb_side_item_new(sb_arena *arena, sb_side_table *table, uint32_t index, size_t size);

static inline void *sb_side_item(sb_arena *arena, sb_side_table *table, uint32_t index, size_t size)
{
    return index < table->count && table->items[index] ? table->items[index]
                                                       : sb_side_item_new(arena, table, index, size);
}

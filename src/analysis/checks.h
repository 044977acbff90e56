// The checks for faults, behind one handle that lasts as long as the device: races, uninitialized values, bounds,
// barriers and launch shapes. Each adds its findings to the report. All of these may raise.
#pragma once

#include "analysis/common/launch_info.h"
#include "report/finding.h"

typedef struct sb_faults sb_faults;

sb_faults *sb_faults_new(sb_memory *memory, sb_report *report);
void sb_faults_delete(sb_faults *faults);

// What the host does. An allocation's `array` is kept up to date by the caller.
void sb_faults_allocated(sb_faults *faults, const sb_allocation *allocation);
void sb_faults_freeing(sb_faults *faults, const sb_allocation *allocation);
void sb_faults_transfer(sb_faults *faults, const sb_transfer *transfer);

// The check of the order among streams, for what the host does that concerns it alone.
struct sb_streams *sb_faults_streams(sb_faults *faults);

// The observers to run a launch with, valid until sb_faults_end. They may see only some of its blocks.
sb_observer *const *sb_faults_begin(sb_faults *faults, const sb_launch_info *info, unsigned *count);

// One of them, that can be given the invalid accesses of the other blocks alone.
sb_observer *sb_faults_invalid_access_observer(sb_faults *faults);

// Precedes a launch's first write to an allocation, whether or not it is watched.
void sb_faults_writing(sb_faults *faults, const sb_allocation *allocation);

// Follows sb_faults_begin however the launch ended. Returns whether this launch had a fault that is not benign.
bool sb_faults_end(sb_faults *faults, const sb_launch_info *info, const sb_outcome *outcome);

// Blocks or launches that nobody observed may have written any of this allocation.
void sb_faults_unobserved(sb_faults *faults, const sb_allocation *written);

// A bit for each byte that something has written, the lowest first; NULL if all have been.
const uint8_t *sb_faults_written(sb_faults *faults, sb_arena *arena, const sb_allocation *allocation);

// For when the process ends: reports what can be told only then.
void sb_faults_finish(sb_faults *faults);

// The next two never raise. A launch has stopped part of the way, and CUDA refuses the work that was to follow it.
void sb_faults_stopped(sb_faults *faults);

// samebits could not do something that the program asked for, so memory holds other values than it would on a card.
// If `may_recur`, later work may fail unannounced, as the launches of a module that did not load do.
void sb_faults_skipped(sb_faults *faults, bool may_recur);
bool sb_faults_has_skipped(const sb_faults *faults);

// Whether the launch's faults would be the program's own, whatever has been skipped. The report says what is left out.
bool sb_faults_can_check(sb_faults *faults, const sb_launch_info *info);

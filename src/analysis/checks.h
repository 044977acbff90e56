// The checks for faults, behind one handle that lasts as long as the device. Each adds its findings to the report. All
// of these may raise.
#pragma once

#include "analysis/common/host_observer.h"
#include "report/finding.h"

typedef struct sb_faults sb_faults;

sb_faults *sb_faults_new(sb_report *report);
void sb_faults_delete(sb_faults *faults);

// The callback with which the checks subscribe to the host's events.
void sb_faults_notify(void *self, const sb_host_event *event);

// The observers to run a launch with, valid until sb_faults_end. They may see only some of its blocks.
sb_observer *const *sb_faults_begin(sb_faults *faults, const sb_launch_info *info, unsigned *count);

// The one among them that can check the other blocks too, from their invalid accesses alone.
sb_observer *sb_faults_invalid_access_observer(sb_faults *faults);

// Follows sb_faults_begin however the launch ended. Returns whether this launch had a fault that is not benign.
bool sb_faults_end(sb_faults *faults, const sb_outcome *outcome);

// A bit for each byte that something has written, the lowest first; NULL if all have been.
const uint8_t *sb_faults_written(sb_faults *faults, sb_arena *arena, const sb_allocation *allocation);

// Whether some kernel's result has been used by neither another kernel nor a comparison on the host.
bool sb_faults_has_undelivered(const sb_faults *faults);

// Whether there has been an SB_HOST_SKIPPED event.
bool sb_faults_has_skipped(const sb_faults *faults);

// Whether the launch's faults would be the program's own, whatever has been skipped. The report says what is left out.
bool sb_faults_can_check(sb_faults *faults, const sb_launch_info *info);

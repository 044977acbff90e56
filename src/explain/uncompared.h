// Says what of a kernel's arithmetic no replay can make the CPU's.
#pragma once

#include "checks/scene.h"
#include "explain/image.h"
#include "report/finding.h"

// Raises.
void sb_note_uncompared(sb_report *report, sb_kernel *kernel, const sb_scene *scene);

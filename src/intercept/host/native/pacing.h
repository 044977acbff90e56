// Decides which blocks are traced, so that following values costs little however long the program runs. Every block
// starts traced, and falls asleep once it is hot: soon if its thread is not working on the GPU's values, and later if
// it is. All wake when the program moves on, which a block's first runs and a download suggest. Only counts decide, so
// a second run is traced as the first was. The caller holds the lock.
#pragma once

#include "intercept/host/native/probes.h"

// Before and after each probe of a traced block.
void sb_pace_before(sb_probe *probe);
void sb_pace_after(sb_probe *probe);

// This thread has read a value that derives from the GPU.
void sb_pace_interest(void);
void sb_pace_download(void);
void sb_wake_at_next_download(void);
uint64_t sb_download_count(void);

// It changes whenever the program may have moved on. This one needs no lock.
uint32_t sb_phase(void);

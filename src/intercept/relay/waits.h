// Tells the session which of the card's work the host has waited for, so that its own accesses can be checked.
//
// All work goes on one timeline, in the order of the calls. A wait for a stream or an event counts for all that came
// before its latest work, in any stream. That is never less than CUDA promises. These take the lock if they need it.
#pragma once

#include <cuda.h>

// Work has been put on SB_CARD_TIMELINE, or in this stream.
void sb_waits_note_work(CUstream stream);

// The card may be using managed memory in this stream, until sb_waits_note_idle says that the relay has waited for it.
void sb_waits_note_running(CUstream stream);
void sb_waits_note_idle(CUstream stream);

// The host has waited for the stream; with CU_STREAM_LEGACY, for everything.
void sb_waits_note_wait(CUstream stream);

// The program has made a call whose effect on the order, or on memory, the relay cannot follow.
void sb_waits_note_unknown(void);

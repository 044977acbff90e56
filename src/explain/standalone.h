// One launch with all that it needs, and no program around it.
#pragma once

#include "base/arena.h"
#include "explain/session.h"

typedef struct sb_buffer {
    uint64_t address;
    size_t size;
    sb_memory_kind kind;
    const char *variable;   // its name in the PTX, if it is one of the module's variables
    const uint8_t *bytes;   // NULL if it has been freed
    const uint8_t *written; // a bit for each byte, the lowest first; NULL if all have been written
    sb_place allocated_at, freed_at;
} sb_buffer;

typedef struct sb_standalone {
    sb_sources sources;
    const char *entry;     // the kernel's name in the PTX
    sb_request request;    // all but its `kernel`
    size_t parameter_size; // of request.parameters
    SB_LIST(sb_buffer) buffers;
} sb_standalone;

// Places the buffers, loads the module and launches; what the kernel left can then be read from the session. Returns
// false if the launch could not be attempted, and the report then says why.
bool sb_standalone_run(sb_session *session, const sb_standalone *launch);

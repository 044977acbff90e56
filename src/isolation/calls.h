// The system calls by which a program could change something outside itself, or must see the view.
#pragma once

#include "isolation/view.h"

// What a call does with a file that it names.
typedef enum sb_use {
    SB_USE_NONE,
    SB_USE_READ,
    SB_USE_ENTER, // makes it the working folder
    SB_USE_OPEN,  // whatever the flags say
    SB_USE_WRITE,
    SB_USE_CHANGE, // its mode, owner, times, attributes or links
    SB_USE_CREATE,
    SB_USE_REMOVE,
    SB_USE_MOVE,
    SB_USE_REPLACE,
    SB_USE_CONNECT,
} sb_use;

// The numbers count the call's arguments from 1, and are 0 where it has none.
typedef struct sb_file_operand {
    sb_use use;
    uint8_t descriptor; // of the folder where the path starts, or of the file itself
    uint8_t path;
    uint8_t flags;
    bool keeps_link; // does not follow a link at the end, unless the flags say so
    bool is_socket;  // the path is in a sockaddr_un, whose size comes next
} sb_file_operand;

typedef struct sb_call {
    int number;
    sb_file_operand files[2];
} sb_call;

// Those that the tracer must see.
extern const sb_call sb_traced_calls[];
extern const size_t sb_traced_call_count;

enum { SB_CALL_ARGUMENTS = 6, SB_SKIP_CALL = -1 };

// A call that a traced process is about to make.
typedef struct sb_stopped_call {
    pid_t process;
    const sb_call *call;
    uint64_t arguments[SB_CALL_ARGUMENTS];
    uint64_t stack; // the memory below this address is free
} sb_stopped_call;

// Points the call's arguments into the view. Returns 0 if it is then to be made, an errno if it is to fail, or
// SB_SKIP_CALL if it is to succeed without effect. Raises.
int sb_divert_call(sb_view *view, sb_stopped_call *stopped);

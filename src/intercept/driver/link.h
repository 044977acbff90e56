// The driver's linker, which gathers the PTX of its inputs. A module's code is gathered in the same way.
#pragma once

#include "frontend/binary/code.h"
#include "intercept/driver/state.h"

struct CUlinkState_st {
    sb_handle handle;
    sb_code code;
    char *errors; // the program's log
    size_t errors_size;
    sb_bytes bundle;
};

// Reads the options into a zeroed link, and empties the program's logs.
void sb_link_start(CUlinkState link, unsigned count, const CUjit_option *options, void **values);
void sb_link_release(void *link);

// These write the error to the program's log. The second is for an input that cannot be read.
CUresult sb_link_fail(CUlinkState link, const sb_error *error);
CUresult sb_link_reject(CUlinkState link, const sb_error *error);

// The limits that the kernel holds an isolated program to.
#pragma once

#include <stdbool.h>

// From now on, this process and its children stop for their tracer at each of sb_traced_calls, and are refused the
// calls that the tracer cannot make private. Returns false, with errno set, if the system does not allow that.
bool sb_confine(const char *writable_folder);

// Runs a program so that it changes nothing outside itself. What it does to files lands in a private view, which it and
// its children read back; it has no network, devices or terminal; and its output is dropped.
//
// A seccomp filter stops each system call that names a file, and a tracer points it into the view. That needs neither
// root nor namespaces, which most containers forbid, and covers statically linked programs too. It guards against
// side effects, not against a program that sets out to escape.
#pragma once

#include <sys/types.h>

// In seconds since 1970.
typedef struct sb_period {
    double start, end;
} sb_period;

typedef struct sb_isolation {
    const char *const *command;
    int input;          // becomes its standard input
    const char *folder; // a real path, and the one place where it writes real files; the view is kept there
    sb_period hidden;   // files that were created in this period are not in the view
} sb_isolation;

// Gives a process that ends as the program does. When it ends, or is killed, so are all of the program's processes.
// Raises SB_UNSUPPORTED, having run nothing, if this system cannot isolate a program.
pid_t sb_start_isolated(const sb_isolation *isolation);

// The functions that a driver provides to kernels: printf, assert, malloc and free.
#pragma once

#include "engine/step.h"

typedef struct sb_service {
    const char *name;
    sb_handler *run;
    sb_type result;
    uint32_t used; // how many of its first arguments become the step's sources
    sb_type arguments[SB_MOST_SOURCES];
    bool allocates;
} sb_service;

// NULL if there is none of that name.
const sb_service *sb_service_named(const char *name);

// Whether the step is a call of printf.
bool sb_prints(const sb_step *step);

// Whether an access's step is printf's reading of a number that it prints, or its copy for the launch's printer.
bool sb_is_printed(const sb_step *step);

// Parsing for tests: each test gets a fresh arena, and a raise fails it.
#pragma once

#include "unit.h"

#include "ptx/ptx.h"

#define HEADER ".version 9.0\n.target sm_90\n.address_size 64\n"

// Puts instructions in a kernel `k` that has registers of every kind.
#define KERNEL(body)                                                                                                   \
    HEADER ".entry k(.param .u64 p, .param .f32 q) {\n"                                                                \
           ".reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .f32 %f<9>; .reg .f64 "         \
           "%d<9>;\n" body "\n}\n"

extern sb_arena arena;

void run_protected(void **test);

#define PROTECTED_TEST(test)                                                                                           \
    {                                                                                                                  \
#test, run_protected, .initial_state = (void *)(test)                                                          \
    }

sb_module *parse(const char *text);

// The function `k`, which must not be refused.
sb_function *parse_kernel(const char *text);

// What parsing raises, which it must.
sb_error error_of(const char *text);

const char *printed(const sb_module *module);

// The function's mnemonics, each followed by a space.
const char *mnemonics(const sb_function *function);

#define assert_contains(text, part) assert_contains_at(text, part, __FILE__, __LINE__)
void assert_contains_at(const char *text, const char *part, const char *file, int line);

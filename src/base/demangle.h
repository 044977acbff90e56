// Symbols as their authors wrote them. These raise.
#pragma once

#include "base/arena.h"

#include <stdbool.h>

// The ways to write one name, each longer than the one before or the same.
typedef enum sb_name_form {
    SB_NAME_PLAIN,     // step
    SB_NAME_QUALIFIED, // wave::step
    SB_NAME_INSTANCE,  // wave::step<float>
    SB_NAME_SIGNATURE, // wave::step<float>(float*, int)
    SB_NAME_FORMS
} sb_name_form;

typedef struct sb_spellings {
    const char *forms[SB_NAME_FORMS];
} sb_spellings;

// `symbol` may be mangled by C++ or flang, or be a name in any of those forms.
sb_spellings sb_demangle(sb_arena *arena, const char *symbol);
const char *sb_plain_name(sb_arena *arena, const char *symbol);

// Whether a shell pattern matches the symbol in any form. Never raises.
bool sb_matches_name(const char *pattern, const char *symbol);

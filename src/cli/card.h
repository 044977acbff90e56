// The real card, for `--on gpu`. These raise.
#pragma once

#include "cli/program.h"

typedef struct sb_card_search {
    const char *driver; // the path of NVIDIA's, or NULL
    const char *lack;   // completes "--on gpu needs"; NULL if there is a card to use
    int gpu;
} sb_card_search;

sb_card_search sb_look_for_card(sb_arena *arena, sb_home home);

// Decides where kernels execute, and which card is modelled. Returns the path of NVIDIA's driver, or NULL for the CPU.
const char *sb_choose_device(sb_arena *arena, sb_options *options, sb_home home, bool is_saved);

// Replaces sb_prepare_environment on a card: routes the program's calls to that driver through the relay.
void sb_prepare_card(sb_arena *arena, const sb_options *options, sb_home home, const char *driver);

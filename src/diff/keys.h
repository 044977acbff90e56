// The members of JSON's objects and of Python's dicts have no order that matters.
#pragma once

#include "diff/scanner.h"

// If both texts are of that kind, and their keys come in different orders, replaces them by copies with the keys
// sorted, and gives true. jansson would refuse NaN, and lose the numbers' lines and spelling. Raises.
bool sb_sort_keys(sb_arena *arena, sb_text texts[2]);

// Finds the program or library that an address lies in.
#pragma once

#include <link.h>
#include <stdint.h>

// All zero if there is none. dladdr would also look for the nearest symbol, which takes milliseconds in PyTorch.
struct dl_phdr_info sb_object_holding(uintptr_t address);

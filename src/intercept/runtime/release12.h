// The calls whose names, parameters or structures in CUDA 12's runtime are not those of CUDA 13's.
#pragma once

// Our implementation of CUDA 12's call of this name, or NULL if CUDA 13's is the same.
const void *sb_release_12_entry(const char *name);

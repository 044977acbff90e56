// The calls whose names, parameters or structures in CUDA 12's runtime are not those of CUDA 13's.
#pragma once

// What serves the call that CUDA 12 exports by this name; NULL if it is unchanged.
const void *sb_release_12_entry(const char *name);

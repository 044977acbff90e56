// CUDA has a second entry point for each call that takes a stream, in which stream 0 is the thread's own.
#pragma once

#include <stdint.h>

// Sets whether stream 0 means the per-thread default stream or the legacy one. Returns the previous setting.
int samebits_set_per_thread_stream(int per_thread);

// Every such call's parameters are integers, pointers or small structures that fit in this many machine words, so one
// signature can forward them all.
#define SB_WORDS(word)                                                                                                 \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m, word n

#define SB_PER_THREAD_ENTRY(entry, target)                                                                             \
    int entry(SB_WORDS(uintptr_t))                                                                                     \
    {                                                                                                                  \
        extern int forwarded_##entry(SB_WORDS(uintptr_t)) __asm__(#target);                                            \
        int before = samebits_set_per_thread_stream(1);                                                                \
        int result = forwarded_##entry(SB_WORDS());                                                                    \
        samebits_set_per_thread_stream(before);                                                                        \
        return result;                                                                                                 \
    }

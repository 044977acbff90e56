// Reaching NVIDIA's own compilers from behind our stand-ins for their entry points.
#pragma once

// The function of that name in `library` ("libnvrtc.so") of CUDA 13 or 12, or NULL. One that the program has loaded
// comes before one on the search path.
void *sb_real_function(const char *library, const char *name);

// Calls the real function, whose parameters have the types listed, or gives `missing`.
#define SB_CALL_REAL(library, missing, name, types, ...)                                                               \
    __extension__({                                                                                                    \
        int(*function_) types = (int(*) types)sb_real_function(library, #name);                                        \
        function_ ? function_(__VA_ARGS__) : (missing);                                                                \
    })

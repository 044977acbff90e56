// The user's line of Python, for a call that reaches CUDA through ctypes, cffi or an extension module.
#pragma once

#include "base/place.h"

// For a thread that is running Python. Unless `may_take_lock`, it works only if the thread holds the GIL: code that has
// released the GIL may hold another lock, and taking the GIL could then deadlock.
sb_place sb_python_line(bool may_take_lock);

// Whether Python has run in this thread.
bool sb_is_python_thread(void);

// Whether samebits's own Python code is running on behalf of that line. It may wait for the GIL.
bool sb_is_in_python_hook(void);

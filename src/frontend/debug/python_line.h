// The user's line of Python, for a call that reaches CUDA through ctypes, cffi or an extension module.
#pragma once

#include "base/place.h"

// For a thread that is running Python. It takes the interpreter's lock only if it holds that already, or if
// `may_take_lock`: code that gave the lock up may be holding one of its own that another thread is waiting for.
sb_place sb_python_line(bool may_take_lock);

// Recognises a constant that has been through float32, such as 0.1f, from its value alone.
#pragma once

// The shortest decimal that rounds to it, as a double; or `value` itself if it is no float32, or is exact as 0.5 is.
double sb_intended_constant(double value);

// What takes the place of the card's math library.
#pragma once

// The PTX of device_math.cu, which defines substitute_NAME for each C name that it serves. It is empty if samebits
// was built without nvcc.
extern const char sb_device_math_ptx[];

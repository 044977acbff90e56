#include "transform/agree/device_math.h"

#ifdef SB_PTX_FILE
__asm__(".pushsection .rodata\n"
        ".globl sb_device_math_ptx\n"
        ".hidden sb_device_math_ptx\n"
        "sb_device_math_ptx: .incbin \"" SB_PTX_FILE "\"\n"
        ".byte 0\n"
        ".popsection");
#else
const char sb_device_math_ptx[] = "";
#endif

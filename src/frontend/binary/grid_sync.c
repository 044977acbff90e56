#include "frontend/binary/grid_sync.h"

#include <string.h>

// The handle is the launch's workspace, whose second word counts arrivals. One thread of each block adds to it: 1, or
// for the first block whatever makes all the shares sum to 2^31. So the top bit flips when the last block arrives.
static const char definitions[] = ".version 7.0\n"
                                  ".target sm_75\n"
                                  ".address_size 64\n"
                                  ".visible .func (.param .b64 handle) __cuda_syscall_CGS_get_intrinsic_handle(\n"
                                  "    .param .b32 scope)\n"
                                  "{\n"
                                  "    .reg .b32 high, low;\n"
                                  "    .reg .b64 workspace;\n"
                                  "    mov.u32 high, %envreg1;\n"
                                  "    mov.u32 low, %envreg2;\n"
                                  "    mov.b64 workspace, {low, high};\n"
                                  "    st.param.b64 [handle], workspace;\n"
                                  "    ret;\n"
                                  "}\n"
                                  ".visible .func (.param .b32 status) __cuda_syscall_CGS_sync(\n"
                                  "    .param .b64 handle, .param .b32 flags)\n"
                                  "{\n"
                                  "    .reg .pred test;\n"
                                  "    .reg .b32 x, y, z, share, before, now;\n"
                                  "    .reg .b64 workspace;\n"
                                  "    barrier.sync 0;\n"
                                  "    mov.u32 x, %tid.x; mov.u32 y, %tid.y; mov.u32 z, %tid.z;\n"
                                  "    or.b32 x, x, y; or.b32 x, x, z;\n"
                                  "    setp.ne.u32 test, x, 0;\n"
                                  "    @test bra passed;\n"
                                  "    mov.u32 x, %nctaid.x; mov.u32 y, %nctaid.y; mov.u32 z, %nctaid.z;\n"
                                  "    mul.lo.u32 x, x, y; mul.lo.u32 x, x, z;\n"
                                  "    sub.u32 share, 0x80000001, x;\n"
                                  "    mov.u32 x, %ctaid.x; mov.u32 y, %ctaid.y; mov.u32 z, %ctaid.z;\n"
                                  "    or.b32 x, x, y; or.b32 x, x, z;\n"
                                  "    setp.eq.u32 test, x, 0;\n"
                                  "    selp.b32 share, share, 1, test;\n"
                                  "    ld.param.b64 workspace, [handle];\n"
                                  "    atom.release.gpu.add.u32 before, [workspace+4], share;\n"
                                  "waiting:\n"
                                  "    ld.acquire.gpu.u32 now, [workspace+4];\n"
                                  "    xor.b32 now, now, before;\n"
                                  "    setp.ge.s32 test, now, 0;\n"
                                  "    @test bra waiting;\n"
                                  "passed:\n"
                                  "    barrier.sync 0;\n"
                                  "    st.param.b32 [status], 0;\n"
                                  "    ret;\n"
                                  "}\n";

sb_slice sb_grid_sync_for(sb_slice text)
{
    static const char name[] = "__cuda_syscall_CGS_sync";
    return memmem(text.bytes, text.length, name, strlen(name)) ? (sb_slice){definitions, strlen(definitions)}
                                                               : (sb_slice){0};
}

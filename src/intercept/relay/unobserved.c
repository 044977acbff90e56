// The remaining calls that may write the card's memory, or let another process write it, or that order or end its work.
// Each is forwarded; all memory then counts as written, or all work as waited for. One definition serves them all by
// forwarding the parameters as machine words, so this file must not include CUDA's own declarations.
#include "intercept/common/per_thread.h"
#include "intercept/relay/real.h"

void sb_allocations_unobserved(void);
void sb_waits_note_unknown(void);
void sb_note_graph(void);
void sb_note_grid_launch(void);

#define PASS(symbol, note)                                                                                             \
    int symbol(SB_WORDS(uintptr_t))                                                                                    \
    {                                                                                                                  \
        note();                                                                                                        \
        return SB_REAL(symbol)(SB_WORDS());                                                                            \
    }
#define WRITES(symbol, suffix) PASS(symbol, sb_allocations_unobserved) PASS(symbol##suffix, sb_allocations_unobserved)

PASS(cuGraphLaunch, sb_note_graph)
PASS(cuGraphLaunch_ptsz, sb_note_graph)
PASS(cuIpcGetMemHandle, sb_allocations_unobserved)
PASS(cuLaunchGrid, sb_note_grid_launch)
PASS(cuLaunchGridAsync, sb_note_grid_launch)
WRITES(cuMemcpy3DPeer, _ptds)
WRITES(cuMemcpy3DPeerAsync, _ptsz)
WRITES(cuMemcpyPeer, _ptds)
WRITES(cuMemcpyPeerAsync, _ptsz)
WRITES(cuMemcpyAtoD_v2, _ptds)
WRITES(cuMemcpyBatchAsync, _ptsz)
WRITES(cuMemcpyBatchAsync_v2, _ptsz)
WRITES(cuMemcpy3DBatchAsync, _ptsz)
WRITES(cuMemcpy3DBatchAsync_v2, _ptsz)
WRITES(cuStreamWriteValue32_v2, _ptsz)
WRITES(cuStreamWriteValue64_v2, _ptsz)
WRITES(cuStreamBatchMemOp_v2, _ptsz)

#define ORDERS(symbol, suffix) PASS(symbol, sb_waits_note_unknown) PASS(symbol##suffix, sb_waits_note_unknown)

PASS(cuCtxRecordEvent, sb_waits_note_unknown)
PASS(cuCtxWaitEvent, sb_waits_note_unknown)
PASS(cuGreenCtxRecordEvent, sb_waits_note_unknown)
PASS(cuGreenCtxWaitEvent, sb_waits_note_unknown)
ORDERS(cuCtxDestroy, _v2)
ORDERS(cuDevicePrimaryCtxReset, _v2)
ORDERS(cuDevicePrimaryCtxRelease, _v2)
ORDERS(cuLaunchHostFunc, _ptsz)
ORDERS(cuStreamAddCallback, _ptsz)
ORDERS(cuStreamWaitValue32_v2, _ptsz)
ORDERS(cuStreamWaitValue64_v2, _ptsz)
ORDERS(cuSignalExternalSemaphoresAsync, _ptsz)
ORDERS(cuMemPrefetchBatchAsync, _ptsz)
ORDERS(cuMemDiscardBatchAsync, _ptsz)
ORDERS(cuMemDiscardAndPrefetchBatchAsync, _ptsz)
ORDERS(cuMemcpyAtoHAsync_v2, _ptsz)
ORDERS(cuMemcpyHtoAAsync_v2, _ptsz)
ORDERS(cuMemcpyAtoH_v2, _ptds)
ORDERS(cuMemcpyHtoA_v2, _ptds)
ORDERS(cuMemcpyDtoA_v2, _ptds)

// The other calls that may write the card's memory, or let another process write it. They are passed on, and all memory
// then counts as written. Every parameter of theirs fits a word, and none has more than ten; so that one definition
// serves them all, this file must not see CUDA's own declarations.
#include "intercept/relay/real.h"

#include <stdint.h>

void sb_allocations_unobserved(void);
void sb_note_graph(void);
void sb_note_old_launch(void);

typedef uintptr_t word;

#define PASS(symbol, note)                                                                                             \
    int symbol(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j)                         \
    {                                                                                                                  \
        note();                                                                                                        \
        return SB_REAL(symbol)(a, b, c, d, e, f, g, h, i, j);                                                          \
    }
#define WRITES(symbol, suffix) PASS(symbol, sb_allocations_unobserved) PASS(symbol##suffix, sb_allocations_unobserved)

PASS(cuGraphLaunch, sb_note_graph)
PASS(cuGraphLaunch_ptsz, sb_note_graph)
PASS(cuIpcGetMemHandle, sb_allocations_unobserved)
PASS(cuLaunchGrid, sb_note_old_launch)
PASS(cuLaunchGridAsync, sb_note_old_launch)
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

// The handlers of SIGSEGV and SIGTRAP. Once installed they stay, and pass on whatever is not samebits's own. The
// program still sets, and is told of, handlers of its own.
#pragma once

void sb_install_handlers(void);

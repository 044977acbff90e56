"""Starts the instrumentation as Python starts, and sends the pairs that are left as it ends."""

import atexit
import contextlib
import os
import runpy
import sys
from collections.abc import Callable
from types import ModuleType
from typing import NoReturn

from . import compiling, host, loading, log, numba_log, origins, pairs, printing, values


def send_the_rest() -> None:
    log.flush()
    with contextlib.suppress(Exception):
        pairs.send_gathered()
    with contextlib.suppress(Exception):
        printing.send_printed()


def finish() -> None:
    send_the_rest()
    # These would keep the program's globals alive to the end, and its files unflushed.
    origins.marks.clear()
    values.SORTS.clear()


def send_at_exit() -> None:
    leave = os._exit

    def send_and_leave(status: int) -> NoReturn:
        send_the_rest()
        leave(status)

    os._exit = send_and_leave
    atexit.register(finish)
    os.register_at_fork(before=log.flush, after_in_child=pairs.gathering.clear)
    os.register_at_fork(after_in_child=printing.printed.clear)


def start() -> dict[str, Callable[[ModuleType], None]]:
    """Returns what must be done to some modules once they have been imported."""
    send_at_exit()
    loading.instrument_imports()
    loading.instrument_compiles(runpy)
    if sys.argv[:1] not in ([], [""], ["-"], ["-c"], ["-m"]):
        sys.path_hooks.append(loading.claim_script)
    patches = {
        "IPython.utils.py3compat": loading.instrument_compiles,
        "codeop": loading.instrument_cells,
        "_pytest.assertion.rewrite": loading.instrument_tests,
        "torch._dynamo.eval_frame": compiling.spare_dynamo,
    }
    if host.LOGS_OPERATIONS:
        patches |= {"numba.core.lowering": numba_log.log_expressions, "numba.core.caching": numba_log.disable_cache}
    return patches

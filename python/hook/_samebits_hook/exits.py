"""Has the driver finish its report before os._exit, by which multiprocessing's forked children leave."""

import functools
import os
from typing import NoReturn

from .driver import library


@functools.cache
def start() -> None:
    leave = os._exit

    def finish_and_leave(status: int) -> NoReturn:
        library.samebits_finish()
        leave(status)

    os._exit = finish_and_leave

"""Tells the driver which line of the user's code a call has come from."""

import atexit
import functools
import os
import sys
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from _samebits_cpu.files import is_users

from . import exits
from .driver import Locator, library


@functools.cache
def users_path(file: str) -> int | None:
    """The driver's lasting copy of the path, unless the file is Python's own or an installed package's."""
    if file.startswith("<") or not is_users(file):
        return None
    path: int | None = library.samebits_keep_path(os.fsencode(Path(file).absolute()))
    return path


@Locator
def locate(place: Any) -> None:
    frame: FrameType | None = sys._getframe()
    while frame and not users_path(frame.f_code.co_filename):
        frame = frame.f_back
    if frame:
        place[0] = (users_path(frame.f_code.co_filename), frame.f_lineno or 0)


def patch(_bindings: ModuleType) -> None:
    exits.start()
    library.samebits_set_locator(locate)
    atexit.register(library.samebits_set_locator, None)

"""Tells the user's own source files from Python's, ours and installed packages'."""

import functools
import os
import sys

NOT_THE_USERS = (
    os.__file__.rpartition("/")[0] + "/",
    __file__.rsplit("/", 2)[0] + "/",
    f"{sys.prefix}/bin/",
)


@functools.cache
def installed_on_path() -> tuple[str, ...]:
    """How the paths begin of packages that `pip install --target` has put on PYTHONPATH."""
    return tuple(
        f"{folder}/{name.partition('-')[0].partition('_')[0].lower()}"
        for folder in map(absolute, os.environ.get("PYTHONPATH", "").split(":"))
        if os.path.isdir(folder)  # noqa: PTH112
        for name in os.listdir(folder)  # noqa: PTH208
        if name.endswith(".dist-info")
    )


@functools.cache
def is_users(file: str) -> bool:
    if file.startswith("<"):
        return file.startswith("<ipython-input")
    return not (
        file.startswith(NOT_THE_USERS + installed_on_path()) or "/site-packages/" in file or "/dist-packages/" in file
    )


@functools.cache
def is_users_module(name: str) -> bool:
    """samebits's own package is never the user's, even where it is installed in place."""
    if name.partition(".")[0] == "samebits":
        return False
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return name in ("__main__", "__mp_main__") or (isinstance(file, str) and file.endswith(".py") and is_users(file))


def absolute(file: str) -> str:
    return file if file.startswith("<") else os.path.abspath(file)  # noqa: PTH100 (pathlib is slow to import)

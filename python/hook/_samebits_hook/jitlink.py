"""Loads the real nvJitLink, which NVIDIA's bindings do not look for once they have found our stand-in."""

import contextlib
from types import ModuleType

from cuda import pathfinder


def patch(_bindings: ModuleType) -> None:
    with contextlib.suppress(pathfinder.DynamicLibNotFoundError):
        pathfinder.load_nvidia_dynamic_lib("nvJitLink")

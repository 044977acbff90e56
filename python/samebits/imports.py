"""Teaches Numba our functions and types as soon as both packages are loaded, whichever comes first."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# For each of Numba's modules, ours that must follow it.
FOLLOWERS = {"numba": "samebits.jit", "numba.cuda": "samebits.jit.kernels", "numba_cuda_mlir.cuda": "samebits.mlir"}


class Follower:
    """A finder that leaves the finding to the others, and imports our module once theirs has been run."""

    is_asking = False  # Python lets one thread at a time call a finder

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in FOLLOWERS or self.is_asking:
            return None
        self.is_asking = True
        try:
            specs = [finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec")]
        finally:
            self.is_asking = False
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_follow(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # a frozen program has one loader for all its modules
                    import_module(FOLLOWERS[name])

            spec.loader.exec_module = execute_and_follow  # type: ignore[method-assign]
        return spec


def join_numba() -> None:
    sys.meta_path.insert(0, Follower())
    for theirs, ours in FOLLOWERS.items():
        if sys.modules.get(theirs):
            import_module(ours)

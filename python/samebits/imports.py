"""Registers our functions and types with Numba as soon as both packages are loaded, whichever comes first."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each of Numba's modules, and ours that must be imported after it.
EXTENSIONS = {"numba": "samebits.jit", "numba.cuda": "samebits.jit.kernels", "numba_cuda_mlir.cuda": "samebits.mlir"}


class ExtensionFinder:
    """Delegates to the other finders, and imports our extension once Numba's module has been executed."""

    is_delegating = False  # Python lets one thread at a time call a finder

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in EXTENSIONS or self.is_delegating:
            return None
        self.is_delegating = True
        try:
            specs = [finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec")]
        finally:
            self.is_delegating = False
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_extend(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:  # a frozen program has one loader for all its modules
                    import_module(EXTENSIONS[name])

            spec.loader.exec_module = execute_and_extend  # type: ignore[method-assign]
        return spec


def extend_numba() -> None:
    sys.meta_path.insert(0, ExtensionFinder())
    for theirs, ours in EXTENSIONS.items():
        if sys.modules.get(theirs):
            import_module(ours)

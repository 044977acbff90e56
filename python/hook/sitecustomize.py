"""Python runs this at start-up, because samebits has put this folder first on its path.

Under `why` it instruments the user's own code. Otherwise it imports nothing until the program imports Numba, CuPy or
the CUDA bindings. The user's own sitecustomize still runs.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

FOLDER = __file__.rpartition("/")[0]
WHY = "1"  # SB_COMMAND_WHY

# Once a module on the left has been imported, it is passed to `patch` in our module on the right.
PATCHES = {
    "numba.core.cpu_options": "no_fast_math",
    "numba.cuda.dispatcher": "kernels",
    "numba.cuda.lowering": "powers",
    "cuda.bindings.driver": "places",
    "cuda.bindings._internal.nvjitlink": "jitlink",
    "cupy": "cupy_memory",
    "cupy.cuda.compiler": "cupy_compiler",
    "cupyx.jit._compile": "cupy_jit",
    "numba_cuda_mlir.decorators": "mlir_options",
    "numba_cuda_mlir.mlir_optimization": "mlir_references",
}
cpu_patches: "dict[str, Callable[[ModuleType], None]]" = {}


def patch(module: "ModuleType") -> None:
    import importlib

    if module.__name__ in cpu_patches:
        cpu_patches[module.__name__](module)
        return

    sys.path.insert(0, FOLDER)
    try:
        ours = importlib.import_module("_samebits_hook." + PATCHES[module.__name__])
    finally:
        sys.path.remove(FOLDER)
    ours.patch(module)


class PatchingFinder:
    """Finds each module of PATCHES through the other finders, and patches it once it has been executed."""

    def __init__(self) -> None:
        self.searching: set[str] = set()

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if (name not in PATCHES and name not in cpu_patches) or name in self.searching:
            return None
        self.searching.add(name)
        try:
            found = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, found), None)
        finally:
            self.searching.remove(name)
        if spec and spec.loader:
            run = spec.loader.exec_module

            def run_and_patch(module: "ModuleType") -> None:
                run(module)
                patch(module)

            spec.loader.exec_module = run_and_patch  # type: ignore[method-assign]
        return spec


def run_next_sitecustomize() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != FOLDER]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sys.meta_path.insert(0, PatchingFinder())
if os.environ.get("SAMEBITS_COMMAND") == WHY or os.environ.get("SAMEBITS_LOGS_OPERATIONS") == "1":
    from _samebits_cpu.start import start

    cpu_patches.update(start())
run_next_sitecustomize()

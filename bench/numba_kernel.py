"""Times the back projection's njit loop and its kernel, wherever kernels run: on samebits or on Numba's simulator.

usage: numba_kernel.py CASE SIDE VIEWS [loop-only]
Prints the two times in seconds, without compilation.
"""

import runpy
import sys
import time
from collections.abc import Callable

import numpy as np
from numba import config, cuda


def best_seconds(work: Callable[[], object], turns: int) -> float:
    times = []
    for _ in range(turns):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    path, side, views, with_kernel = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), len(sys.argv) < 5
    sys.argv = [path, "4", "2"]  # a small run compiles both functions
    case = runpy.run_path(path)
    sinogram = 1.0 + np.arange(views * side).reshape(views, side) % 7 / 8
    image = np.zeros((side, side))
    launch = case["smear_on_gpu"][((views + 15) // 16, (side + 15) // 16), (16, 16)]
    arguments = cuda.to_device(sinogram), cuda.to_device(image)

    def run_kernel() -> None:
        launch(*arguments)
        cuda.synchronize()

    loop = best_seconds(lambda: case["smear_on_cpu"](sinogram, image), 3)
    print(loop, best_seconds(run_kernel, 1 if config.ENABLE_CUDASIM else 3) if with_kernel else 0)


if __name__ == "__main__":
    main()

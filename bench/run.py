"""The benchmarks. Every figure is a ratio to a peer that is timed in the same run.

usage: run.py [--samebits COMMAND] [SECTION...]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CASES = HERE.parent / "tests/cases"
WORKLOADS = ["back-projection", "matrix-product", "stencil", "divergent-loop", "reduction"]
MEGABYTE = 1 << 20


@dataclass
class Finished:
    output: str
    seconds: float
    peak_bytes: int

    @property
    def times(self) -> tuple[float, float]:
        """The loop's and the kernel's, which a workload prints last."""
        loop, kernel = self.output.split()[-2:]
        return float(loop), float(kernel)


def execute(*command: str | Path | int, environment: dict[str, str] | None = None, status: int = 0) -> Finished:
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(words, stdout=output, stderr=errors, env=os.environ | (environment or {}))
        _, ending, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(ending)
        output.seek(0)
        errors.seek(0)
        if child.returncode != status:
            sys.exit(f"{' '.join(words)} ended with status {child.returncode}:\n{errors.read()}")
        return Finished(output.read(), seconds, usage.ru_maxrss * 1024)


@dataclass
class Bench:
    samebits: str
    folder: Path

    def workload(self, options: str, *arguments: str | int) -> Finished:
        program = self.folder / "workloads"
        if not program.exists():
            execute(self.samebits, "build", "nvcc", "-O2", "-arch=sm_90", HERE / "workloads.cu", "-o", program)
        return execute(self.samebits, *options.split(), "--on", "cpu", program, *arguments)

    def numba(self, threads: int, *arguments: str | Path | int) -> Finished:
        return execute(self.samebits, "run", "--on", "cpu", "--threads", threads, HERE / "numba_kernel.py", *arguments)


def engine(bench: Bench) -> None:
    print("One thread, against the serial C loop at -O2 (targets: 5 in geometric mean, 4 on the back projection)")
    ratios = {}
    for name in WORKLOADS:
        loop, kernel = bench.workload("run --threads 1", name, 1).times
        larger = bench.workload("run --threads 1", name, 10, "kernel-only").times[1]
        ratios[name] = kernel / loop
        growth = f"10 times the size takes {larger / kernel:.1f} times as long"
        print(f"  {name:16}{ratios[name]:6.2f} times the loop's {loop:.4f} s; {growth}")
    del ratios["reduction"]
    print(f"  geometric mean without the reduction: {statistics.geometric_mean(ratios.values()):.2f}")


def scaling(bench: Bench) -> None:
    counts = [count for count in (2, 4, 8, 16) if count <= len(os.sched_getaffinity(0))]
    print("Speed-up over one thread, as a share of the ideal (target: 80%)")

    def kernel_seconds(name: str) -> float:
        return bench.workload("run --threads 1", name, 2, "kernel-only").times[1]

    for name in WORKLOADS:
        one, *rest = (
            bench.workload(f"run --threads {count}", name, 8, "kernel-only").times[1] for count in [1, *counts]
        )
        shares = (f"{count}: {one / seconds / count:4.0%}" for count, seconds in zip(counts, rest, strict=True))
        # Cores that share execution units or memory bandwidth slow even processes that have nothing in common.
        alone = kernel_seconds(name)
        with ThreadPoolExecutor(counts[-1]) as pool:
            together = statistics.mean(pool.map(kernel_seconds, [name] * counts[-1]))
        print(f"  {name:16}", *shares, f"({counts[-1]} separate processes: {alone / together:.0%})", sep="  ")


def memory(bench: Bench) -> None:
    print("Peak resident memory")
    peak = bench.workload("run", "footprint", 16).peak_bytes / MEGABYTE
    print(f"  a plain run with 1024 MB on the device: {peak:.0f} MB (target: {1024 * 1.2 + 50:.0f})")
    touched = 2 * 4000 * 2000 * 4 / MEGABYTE
    plain, checked = (
        bench.workload(how, "stencil", 1, "kernel-only").peak_bytes / MEGABYTE for how in ("run", "why --all")
    )
    added = (checked - plain) / touched
    print(f"  `why --all` on the stencil adds {added:.1f} times the {touched:.0f} MB touched (target: 16, and 100 MB)")


def simulator(bench: Bench) -> None:
    print("Numba's back projection, 128 pixels a side and 180 views (target: 80 times the simulator's speed)")
    arguments = CASES / "back-projection/case.py", 128, 180
    loop, kernel = bench.numba(1, *arguments).times
    simulated = execute(
        sys.executable, HERE / "numba_kernel.py", *arguments, environment={"NUMBA_ENABLE_CUDASIM": "1"}
    ).times[1]
    print(f"  on one thread the kernel takes {kernel / loop:.1f} times the njit loop's {loop:.4f} s")
    print(f"  the simulator takes {simulated / loop:.0f} times the loop, and {simulated / kernel:.0f} times the kernel")


def why(bench: Bench) -> None:
    print("`why` on 189 million steps of the atomic back projection, on two threads, from start to report")
    arguments = CASES / "back-projection-atomic/case.py", 512, 720
    loop = bench.numba(1, *arguments, "loop-only").times[0]
    report = bench.folder / "report.json"
    for options, target in (([], 20), (["--all"], 150)):
        done = execute(bench.samebits, "why", "--on", "cpu", "--threads", 2, "--json", report, *options, *arguments)
        causes = ", ".join(finding["cause"] for finding in json.loads(report.read_text())["findings"])
        name, ratio = " ".join(options) or "default", done.seconds / loop
        print(f"  {name:8}{ratio:5.1f} times the njit loop's {loop:.2f} s (target: {target}): {causes}")


def main() -> None:
    sections: dict[str, Callable[[Bench], None]] = {
        each.__name__: each for each in (engine, scaling, memory, simulator, why)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samebits", default="samebits")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.sections or sections:
            sections[name](Bench(arguments.samebits, Path(folder)))
            sys.stdout.flush()


if __name__ == "__main__":
    main()

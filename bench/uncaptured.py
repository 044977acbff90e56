"""What `--on gpu` adds to launches that it does not capture. Needs a card.

usage: uncaptured.py SAMEBITS

The kernel does next to nothing, so the time is all launching, which is the worst case. The same binary runs with and
without samebits, in turn. A launch's time drifts by a third from one process to the next, so each process also
measures itself against launches that go straight to NVIDIA's driver.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PAIRS = 12


def figures_of(*command: str | Path) -> list[float]:
    return [float(word) for word in subprocess.run(command, capture_output=True, check=True).stdout.split()]


def main(samebits: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "uncaptured"), Path(__file__).with_suffix(".cu")
        subprocess.run([samebits, "build", "nvcc", "-O2", "-arch=native", source, "-o", program], check=True)
        watched = (samebits, "why", "--on", "gpu", "--launch", "1", program)
        pairs = [(figures_of(program), figures_of(*watched)) for _ in range(PAIRS)]
    for column, title in ((0, "microseconds a launch"), (2, "relative to a direct launch")):
        alone, under = ([figures[column] for figures in side] for side in zip(*pairs, strict=True))
        print(f"{title}: a ratio of {statistics.median(under) / statistics.median(alone):.3f}")
        for name, side in (("alone", alone), ("under samebits", under)):
            print(f"  {name}: {statistics.median(side):.3f}, from {min(side):.3f} to {max(side):.3f}")


if __name__ == "__main__":
    main(sys.argv[1])

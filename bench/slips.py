"""Plants one-token slips in the GPU side of right ports, and scores what `samebits why` says of them.

A slip counts if the program, under `samebits run`, still builds and prints its results, and what it prints has changed
by more than the port allows for rounding. It is located if the first finding is a fault or a narrowing, at the planted
line or the first line that uses its value (slip_planting.py has the rule). It is passed in silence if the status is 0
and no narrowing is reported, whatever is said of harmless rounding.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from slip_costs import print_costs
from slip_planting import HOST_CODE, KERNELS, Slip, right_lines, shuffled_slips

PORTS = Path(__file__).resolve().parent / "slips"
PRINTED_NUMBER = re.compile(r"([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)")
ROUNDING = re.compile(r"Rounding moves no printed number by more than (\S+)\.$", re.MULTILINE)
# A slip can make a loop endless. These are multiples of the right port's time under `samebits run`.
RUN_LIMIT, WHY_LIMIT = 5, 60


@dataclass
class Score:
    port: str
    kind: str
    is_located: bool
    is_silent: bool


def differs(right: str, printed: str, rounding: float) -> bool:
    """Whether a word has changed, or a number by more than `rounding`, which is relative for numbers above 1."""
    ours, theirs = PRINTED_NUMBER.split(right), PRINTED_NUMBER.split(printed)
    if [text.split() for text in ours[::2]] != [text.split() for text in theirs[::2]]:
        return True
    numbers = zip(map(float, ours[1::2]), map(float, theirs[1::2]), strict=True)
    return any(abs(a - b) > rounding * max(1, abs(a)) for a, b in numbers)


class Port:
    def __init__(self, path: Path, options: argparse.Namespace, folder: Path) -> None:
        self.path, self.options, self.folder = path, options, folder
        self.source = path.read_text()
        rounding = ROUNDING.search(self.source)
        if not rounding:
            sys.exit(f"{path} does not say how far rounding moves the numbers that it prints")
        self.rounding = float(rounding[1])
        start = time.perf_counter()
        right = self.samebits(600, "run", path)
        if right.returncode:
            sys.exit(f"{path} ended with status {right.returncode}:\n{right.stdout}{right.stderr}")
        self.printed = right.stdout
        self.seconds = time.perf_counter() - start + 5

    def samebits(self, seconds: float, command: str, *words: str | Path) -> subprocess.CompletedProcess[str]:
        line = ["timeout", "--kill-after=10", f"{seconds:.0f}", self.options.samebits, command]
        line += ["--on", self.options.on, *map(str, words)]
        return subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")

    def changes_result(self, mutant: Path) -> bool:
        """What a kept mutant printed is kept too, so that scoring it again takes one run."""
        kept = mutant.with_suffix(".printed")
        if not kept.exists():
            kept.write_text(self.samebits(RUN_LIMIT * self.seconds, "run", mutant).stdout)
        return bool(kept.read_text()) and differs(self.printed, kept.read_text(), self.rounding)

    def score(self, slip: Slip, mutant: Path) -> Score:
        report = mutant.with_suffix(".json")
        report.unlink(missing_ok=True)
        why = self.samebits(WHY_LIMIT * self.seconds, "why", "--json", report, mutant)
        mutant.with_suffix(".why").write_text(why.stderr)
        findings = json.loads(report.read_text())["findings"] if report.exists() else []
        first = findings[0] if findings else {"cause": "nothing", "line": None}
        lines = right_lines(self.source, slip)
        is_located = first["line"] in lines and (why.returncode == 1 or first["cause"] == "narrowing")
        is_silent = why.returncode == 0 and all(finding["cause"] != "narrowing" for finding in findings)
        if not is_located or self.options.verbose:
            outcome = "located" if is_located else "SILENT" if is_silent else "missed"
            print(
                f"{outcome} {mutant.name}: {slip.kind}, {slip.old} to {slip.new}; status {why.returncode}, "
                f"{first['cause']} at line {first['line']}, wanted at {sorted(lines)}\n"
                f"    {mutant.read_text().splitlines()[slip.line - 1].strip()}",
                flush=True,
            )
        return Score(self.path.name, slip.kind, is_located, is_silent)

    def scores(self) -> Iterator[Score]:
        chance = random.Random(f"{self.options.seed} {self.path.name}")
        counted = 0
        for slip in shuffled_slips(self.source, HOST_CODE if self.options.host else KERNELS, chance):
            if counted == self.options.count:
                return
            text = slip.plant(self.source)
            name = f"{self.path.stem}_{slip.line}_{slip.column}_{zlib.crc32(text.encode()) % 0x10000:04x}"
            mutant = self.folder / (name + self.path.suffix)
            mutant.write_text(text)
            if self.changes_result(mutant):
                counted += 1
                yield self.score(slip, mutant)


def summarize(scores: list[Score]) -> None:
    rows: dict[str, Counter[str]] = {}
    for field in ("port", "kind", None):
        for score in scores:
            row = rows.setdefault(getattr(score, field) if field else "all", Counter())
            row.update(slips=1, located=score.is_located, silent=score.is_silent)
    print(f"\n{'':24}slips  located  silent   (targets: 90% located, none silent)")
    for name, row in rows.items():
        print(f"{name:24}{row['slips']:5}{row['located']:5}{row['located'] / row['slips']:5.0%}{row['silent']:7}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samebits", default="samebits", help="the command to score")
    parser.add_argument("--on", choices=["cpu", "gpu"], default="cpu", help="where the kernels run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=10, help="slips that change the result, in each port")
    parser.add_argument("--ports", nargs="+", default=["*"], help="names or shell patterns, such as edges or '*.f90'")
    parser.add_argument("--host", action="store_true", help="plant in the code that launches the kernels instead")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the mutants and their reports there")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="ports at a time")
    parser.add_argument("--verbose", action="store_true", help="also print the slips that are located")
    parser.add_argument("--costs", action="store_true", help="measure what the comparison costs instead")
    parser.add_argument("--baseline", metavar="COMMAND", help="for --costs, a samebits that makes no comparison")
    options = parser.parse_args()
    if options.costs:
        print_costs(options.samebits, options.baseline)
        return
    paths = [
        path for path in sorted(PORTS.glob("*.*")) if any(map(path.match, options.ports)) or path.stem in options.ports
    ]
    if not paths:
        parser.error(f"no port in {PORTS} has such a name")
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        each_port = pool.map(lambda path: list(Port(path, options, folder).scores()), paths)
        summarize([score for scores in each_port for score in scores])


if __name__ == "__main__":
    main()

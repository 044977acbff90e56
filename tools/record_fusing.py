#!/usr/bin/env python3
"""Marks, in place, each floating-point add and sub of PTX files with what ptxas made of it: fused or unfused.

It needs ptxas and nvdisasm on PATH, and no GPU. tests/ptxas/test_fuse_recorded.c holds sb_fuse against the marks.
A sum that ptxas removed, or compiled both ways, gets no mark.
"""

import argparse
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

SUM = re.compile(r"\s*(@!?%?\w+\s+)?\{?(add|sub)(\.ftz|\.sat)*\.b?f(16|16x2|32|64)\s")
MARK = re.compile(r" // (un)?fused$")
SOURCE_LINE = re.compile(r'//## File "\.nv_debug_ptx_txt[^"]*", line (\d+)')
ARITHMETIC = re.compile(r"\*/\s+(?:@\S+\s+)?(?P<op>[FDH](?:ADD|FMA))\S*\s(?P<operands>.*);")


def is_fused(op: str, operands: str) -> bool:
    """ptxas also does a half-precision sum as a multiply-add by one."""
    return op.endswith("FMA") and not (op == "HFMA" and ", 1, 1," in operands)


def fates(ptx: Path, architecture: str) -> dict[int, set[bool]]:
    """For each line of PTX, whether the arithmetic made of it is fused."""
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "module.cubin")
        subprocess.run(["ptxas", f"-arch={architecture}", "-lineinfo", ptx, "-o", cubin], check=True)
        listing = subprocess.run(["nvdisasm", "-c", "-gp", cubin], check=True, capture_output=True, text=True).stdout
    found: dict[int, set[bool]] = defaultdict(set)
    line = 0
    for text in listing.splitlines():
        if source := SOURCE_LINE.search(text):
            line = int(source[1])
        elif (arithmetic := ARITHMETIC.search(text)) and "-RZ, RZ" not in text:
            found[line].add(is_fused(arithmetic["op"], arithmetic["operands"]))
    return found


def mark(ptx: Path, architecture: str) -> None:
    found = fates(ptx, architecture)
    lines = [MARK.sub("", line) for line in ptx.read_text().splitlines()]
    for index, line in enumerate(lines):
        if SUM.match(line) and len(fate := found[index + 1]) == 1:
            lines[index] += " // fused" if fate.pop() else " // unfused"
    ptx.write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("files", nargs="+", type=Path)
    arguments = parser.parse_args()
    for file in arguments.files:
        mark(file, arguments.arch)


if __name__ == "__main__":
    main()

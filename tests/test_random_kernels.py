"""The first random kernels give under `samebits run` the bits that they gave on an H200.

To record them again: tools/random_kernels.py build, execute with `card`, and digest with `card`.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TOOL = Path(__file__).parent.parent / "tools/random_kernels.py"
RECORDED = Path(__file__).with_name("random_kernels.txt").read_text().splitlines()

# docs/accuracy.md explains each kind.
EXCEPTIONS = {"kernel19": "two f64 NaNs meet", "kernel124": "an unrolled loop"}


def output_of(*words):
    return subprocess.run([str(word) for word in words], check=True, capture_output=True, text=True).stdout


def test_random_kernels_give_the_cards_bits(samebits, tmp_path):
    if not shutil.which("nvcc") or "release 13.0" not in output_of("nvcc", "--version"):
        pytest.skip("the recording needs nvcc 13.0 on PATH")
    folder = tmp_path / "kernels"
    output_of(sys.executable, TOOL, "build", folder, "--count", len(RECORDED))
    result = samebits("run", "--on", "cpu", TOOL, "execute", folder, "engine")
    assert result.status == 0, result.stderr
    computed = output_of(sys.executable, TOOL, "digest", folder, "engine").splitlines()
    differing = {card.split()[1] for card, engine in zip(RECORDED, computed, strict=True) if card != engine}
    assert differing == set(EXCEPTIONS)

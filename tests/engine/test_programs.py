"""Each program in tests/engine/programs prints under `samebits run` what it printed on a real card.

To record one: nvcc -arch=sm_90 NAME.cu && ./a.out > NAME.txt
"""

from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "programs"


def assert_prints(result, recording):
    assert result.status == 0, result.stdout + result.stderr
    assert result.stdout.splitlines() == (FOLDER / recording).read_text().splitlines()


@pytest.mark.parametrize("name", sorted(program.stem for program in FOLDER.glob("*.cu")))
def test_prints_what_the_card_printed(samebits, name):
    assert_prints(samebits("run", "--gpu", "sm_90", FOLDER / f"{name}.cu"), f"{name}.txt")


def test_fast_math_prints_what_the_card_printed(samebits):
    result = samebits("run", "--gpu", "sm_90", "--flags=-use_fast_math", FOLDER / "math_library.cu")
    assert_prints(result, "math_library.fast.txt")

"""Each program in host_side marks its faulty lines with their cause, and has right code that looks like them."""

import re
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "host_side"
MARK = re.compile(r"(?:#|//|!) (transfer|argument)$")
RIGHT_IN_NUMBA = ["in_place_reference", "reused_staging", "unread_benchmark", "printed_before_download"]
RIGHT_IN_NUMBA += ["strided_as_declared"]


def marked(name):
    lines = (FOLDER / name).read_text().splitlines()
    return {(found[1], number) for number, line in enumerate(lines, 1) if (found := MARK.search(line))}


def host_findings(result):
    return [finding for finding in result.report["findings"] if finding["cause"] in ("transfer", "argument")]


def main_lines(result):
    return {(finding["cause"], finding["line"]) for finding in host_findings(result)}


@pytest.mark.parametrize("name", ["raw_kernels.py", "copies.cu", "regions.f90"])
def test_the_marked_lines_are_reported_and_no_others(samebits, name):
    result = samebits("why", FOLDER / name)
    assert main_lines(result) == marked(name), result.stderr
    assert result.causes[0] in ("transfer", "argument")


def test_a_card_gives_the_same_findings(samebits, card):
    on_card, on_cpu = (samebits("why", "--on", on, FOLDER / "copies.cu", "card", env=card) for on in ("gpu", "cpu"))
    assert main_lines(on_card) == main_lines(on_cpu) != set(), on_card.stderr


@pytest.mark.parametrize("name", ["copies.cu", "regions.f90"])
def test_the_right_parts_alone_pass(samebits, name):
    result = samebits("why", FOLDER / name, "right")
    assert result.status == 0, result.stderr


def test_numbas_faults_are_reported_at_their_lines_beside_a_card(samebits, card):
    names = re.findall(r"^def (\w+)\(\):", (FOLDER / "numba_host.py").read_text(), re.MULTILINE)
    faulty = [name for name in names if name not in RIGHT_IN_NUMBA]
    result = samebits("why", "--on", "gpu", FOLDER / "numba_host.py", *faulty, env=card)
    # The findings of one kernel are merged.
    found = {(each["cause"], line) for each in host_findings(result) for line in [each["line"], *each["lines"]]}
    assert marked("numba_host.py") <= found, result.stderr


def test_right_numba_code_passes(samebits):
    result = samebits("why", FOLDER / "numba_host.py", *RIGHT_IN_NUMBA)
    assert result.status == 0, result.stderr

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


@pytest.mark.parametrize("on", ["cpu", "gpu"])
@pytest.mark.parametrize("name", ["raw_kernels.py", "copies.cu", "regions.f90"])
def test_the_marked_lines_are_reported_and_no_others(samebits, card, name, on):
    result = samebits("why", "--on", on, FOLDER / name, env=card if on == "gpu" else None)
    # A card's driver crashes on a list of arguments that is too short, so that launch comes last.
    assert {(finding["cause"], finding["line"]) for finding in host_findings(result)} == marked(name), result.stderr
    assert result.causes[0] in ("transfer", "argument")


@pytest.mark.parametrize("name", ["copies.cu", "regions.f90"])
def test_the_right_parts_alone_pass(samebits, name):
    result = samebits("why", FOLDER / name, "right")
    assert result.status == 0, result.stderr


def test_numbas_faults_are_reported_at_their_lines(samebits):
    names = re.findall(r"^def (\w+)\(\):", (FOLDER / "numba_host.py").read_text(), re.MULTILINE)
    result = samebits("why", FOLDER / "numba_host.py", *(name for name in names if name not in RIGHT_IN_NUMBA))
    # The findings of one kernel are merged.
    found = {(each["cause"], line) for each in host_findings(result) for line in [each["line"], *each["lines"]]}
    assert marked("numba_host.py") <= found, result.stderr


def test_right_numba_code_passes(samebits):
    result = samebits("why", FOLDER / "numba_host.py", *RIGHT_IN_NUMBA)
    assert result.status == 0, result.stderr

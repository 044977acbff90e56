"""Work that does not run, or not to its end, causes no false finding afterwards."""

from pathlib import Path

import pytest

PROGRAM = Path(__file__).parents[1] / "analysis/faults/refused.cu"


def findings(result):
    return [(finding["kernel"], finding["cause"]) for finding in result.report["findings"]]


@pytest.mark.parametrize("what", ["instruction", "call"])
def test_after_a_refusal_only_faults_that_no_input_decides_are_reported(samebits, what):
    result = samebits("why", PROGRAM, what)
    assert (result.status, findings(result)) == (2, [("races", "race")]), result.stderr
    assert any(sentence.startswith("scatters was not checked") for sentence in result.report["unchecked"])


@pytest.mark.parametrize("what", ["trap", "assertion"])
def test_a_launch_that_stops_leaves_no_finding_about_the_work_that_was_to_follow(samebits, what):
    result = samebits("why", PROGRAM, what)
    assert result.report["launches"] == 3
    assert findings(result) == [], result.stderr

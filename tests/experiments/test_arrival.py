"""A result that depends on the order of integer atomics is a difference; one that does not is nothing."""

from conftest import ROOT, line_naming

SOURCE = ROOT / "tests/experiments/programs/arrival.cu"
PERMUTED = {"compacted": True, "compacted-twice": True, "copied": True, "ranked": True}
DEPENDENT = PERMUTED | {"weighted": False, "claimed": False}
INDEPENDENT = ["summed", "counted", "cleared", "work-queue", "greatest", "distinct"]


def test_order_is_reported_exactly_when_it_reaches_the_host(samebits):
    assert samebits("build", "nvcc", SOURCE, "-o", "program").status == 0
    expected = {case: (0, [("order", line_naming(SOURCE, case), permuted)]) for case, permuted in DEPENDENT.items()}
    expected |= dict.fromkeys(INDEPENDENT, (0, []))
    results = {case: samebits("why", "./program", case) for case in expected}
    assert {
        case: (result.status, [(each["cause"], each["line"], each["permuted"]) for each in result.report["findings"]])
        for case, result in results.items()
    } == expected

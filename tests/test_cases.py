"""Programs with known causes and recorded GPU output; see cases/README.md."""

import json
from pathlib import Path

import pytest

CASES = {
    path.parent.name: json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("cases/*/expect.json"))
}
FAULTS = {"race", "uninitialized", "out-of-bounds", "launch", "barrier"}
FOLLOWERS = {"contraction", "order", "precision", "discontinuity"}


def source_of(name):
    return next((Path(__file__).parent / "cases" / name).glob("case.*"))


def program_words(name):
    flags = CASES[name].get("flags")
    return ["--flags=" + flags, source_of(name)] if flags else [source_of(name)]


def assert_as_recorded(result, name):
    """Holds a run of `why` to the case's expect.json, and to what a real card printed."""
    case, source = CASES[name], source_of(name)
    findings = result.report["findings"]
    lines = {wanted["cause"]: wanted["lines"] for wanted in case["findings"]}
    hits = [f for f in findings if f["file"] == str(source) and f["line"] in lines.get(f["cause"], [])]

    assert result.status == (1 if FAULTS & lines.keys() else 0), result.stderr
    assert {hit["cause"] for hit in hits} == lines.keys(), result.stderr
    assert findings[:1] == hits[:1], result.stderr
    true_here = lines.keys() | case.get("also", []) | (FOLLOWERS if lines else set())
    assert set(result.causes) <= true_here - set(case.get("never", [])), result.stderr
    assert len({(f["cause"], f["kernel"]) for f in findings}) == len(findings)
    assert all(f["message"] and f["cure"] for f in findings)
    assert not result.report["second_run"] or {"logic", "narrowing"} & lines.keys(), result.stderr
    if "values" in case:
        assert case["values"] in [{key: f.get("example", {}).get(key) for key in case["values"]} for f in findings]
    if case["repeatable"]:
        assert result.stdout == source.with_name("gpu.txt").read_text()


@pytest.mark.parametrize("name", CASES)
def test_why_names_the_cause(samebits, name):
    assert_as_recorded(samebits("why", *program_words(name)), name)


@pytest.mark.parametrize(
    ("name", "options"), [(name, options) for name, case in CASES.items() for options in case.get("prints", {})]
)
def test_run_gives_the_chosen_arithmetic(samebits, name, options):
    result = samebits("run", *options.split(), *program_words(name))
    assert result.status == 0, result.stderr
    assert CASES[name]["prints"][options] in result.stdout

"""`why` opens with what explains the gap between the program's own GPU and CPU results."""

from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("gaps.cu")


def line_of(comment):
    return 1 + [line.endswith("// " + comment) for line in PROGRAM.read_text().splitlines()].index(True)


@pytest.mark.parametrize(
    ("port", "account", "verdict", "opening"),
    [
        ("same", "same", "difference", "There is no difference from the CPU"),
        ("unfused", "reproduced", "difference", "Your GPU and CPU results differ only by rounding"),
        ("regrouped", "within-spread", "difference", "Your GPU and CPU results differ only by rounding"),
        ("serial", "reproduced", "difference", "Your GPU and CPU results differ only by rounding"),
        ("accepted", "accepted", "difference", "Your program's own test accepts the gap"),
        ("gathered", "arrival-order", "difference", "Your GPU result depends on the order in which threads"),
        ("race", "fault", "fault", "A fault is the likely cause of the gap"),
    ],
)
def test_the_first_run_settles_what_it_can(samebits, port, account, verdict, opening):
    result = samebits("why", PROGRAM, port)
    report = result.report
    assert (report["cpu_result"]["verdict"], report["verdict"], report["second_run"]) == (account, verdict, False)
    assert result.words.startswith(opening)
    assert "logic" not in result.causes
    assert report["checked"] == report["launches"]


def test_another_grouping_or_formula_needs_no_second_run(samebits):
    report = samebits("why", PROGRAM.with_name("right_ports.py")).report
    accounts = [each["verdict"] for each in report["cpu_results"] if each["differing"]]
    assert len(accounts) >= 12
    assert (set(accounts), report["second_run"]) == ({"reproduced", "within-spread"}, False)


def test_no_difference_is_claimed_where_no_result_was_compared(samebits):
    result = samebits("why", PROGRAM, "uncompared")
    assert result.report["cpu_result"] is None
    assert result.words.startswith("No CPU result was compared.")
    assert "--expect" in result.words
    assert "no difference" not in result.words


def test_the_second_run_follows_rounding_through_the_host(samebits):
    result = samebits("why", PROGRAM, "host")
    assert (result.status, result.report["cpu_result"]["verdict"]) == (0, "reproduced")
    assert result.report["second_run"]
    assert result.report["cpu_result"]["absolute"] > 0.1
    assert result.stdout == "64 differ\n"


def test_a_large_gap_is_not_put_down_to_rounding_while_launches_are_unchecked(samebits):
    result = samebits("why", "--launch", "2-", PROGRAM, "host")
    assert (result.report["cpu_result"]["verdict"], result.report["checked"]) == ("unknown", 5)


@pytest.mark.parametrize("on", ["cpu", "gpu"])
def test_a_slip_leads_the_report_with_both_lines(samebits, card, on):
    result = samebits("why", "--on", on, "--html", "page.html", PROGRAM, "slip", env=card if on == "gpu" else {})
    found, compared = result.report["findings"][0], result.report["cpu_result"]
    assert (result.status, result.report["verdict"], found["cause"]) == (1, "fault", "logic")
    assert (found["line"], found["cpu_line"]) == (line_of("the slip"), line_of("its counterpart"))
    assert (compared["line"], compared["differing"], compared["compared"]) == (line_of("the comparison"), 64, 64)
    assert result.words.startswith("Your GPU code and your CPU code compute different things")
    page = (samebits.folder / "page.html").read_text()
    for text in (result.words, page):
        assert 0 < text.index("compute different things") < text.index("// the slip") < text.index("// its counterpart")
        assert "harmless" not in text


@pytest.mark.parametrize(
    ("options", "causes", "status"),
    [
        ("--suppress logic:shift", 0, 0),
        ("--fail-on none", 1, 0),
        ("--kernel shift", 1, 1),
        ("--kernel square", 0, 0),
        ("--launch 1", 0, 0),
    ],
)
def test_a_slip_obeys_the_options_that_choose_findings(samebits, options, causes, status):
    result = samebits("why", *options.split(), PROGRAM, "slip")
    assert (result.causes.count("logic"), result.status) == (causes, status)
    assert result.report["cpu_result"]["verdict"] == "logic"


def test_a_float_in_double_work_ranks_above_rounding_and_is_no_fault(samebits):
    result = samebits("why", PROGRAM, "float")
    assert (result.status, result.causes) == (0, ["narrowing", "contraction"])
    assert (result.finding("narrowing")["line"], result.report["cpu_result"]["verdict"]) == (
        line_of("the float"),
        "narrowing",
    )
    assert samebits("why", "--fail-on", "narrowing", PROGRAM, "float").status == 1

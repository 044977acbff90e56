"""The command's own work: options, starting the program, merging what its processes report, and printing it.

Programs here are plain Python that saves a report as a process with kernels would, so that each test controls exactly
what the command is given. Real kernels are in test_bad_input.py, test_cures.py and test_cases.py.
"""

import json
import math
import os
import pty
import re
import shutil
import subprocess
import sys

import pytest

SAVE = """
import os, sys
for number, text in enumerate(sys.stdin.read().splitlines(), 1):
    open(os.environ["SAMEBITS_FOLDER"] + f"/{number}.json", "w").write(text)
"""
SOURCE = "def add(total, x):\n    total[0] += x\n    total[1] = x * x + 1\n"
ATOMIC = 1


def entry(cause="race", line=2, **more):
    kind = {"race": "fault", "precision": "amplifier"}.get(cause, "difference")
    base = {"kernel": "add", "file": "kernel.py", "places": [], "message": "it goes wrong", "weight": 1, "remedy": 0}
    return {"cause": cause, "class": kind, "line": line} | base | more


def process(*entries, **more):
    return json.dumps({"launches": 1, "entries": entries} | more) + "\n"


@pytest.fixture
def given(samebits):
    """given(reports, "why", ...) runs the command on a program whose processes save those reports."""
    samebits.write("kernel.py", SOURCE)
    samebits.write("save.py", SAVE)
    return lambda reports, *words: samebits(*words, "save.py", stdin=reports)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "samebits why"),
        ("explain x.py", "'explain' is not one of"),
        ("why", "name a program"),
        ("build", "name the command"),
        ("build no-such-builder", "cannot run no-such-builder"),
        ("diff a.npy", "name two files"),
        ("why x.f90", "cannot read the program x.f90"),
        ("why --on gpu x.py", "--on gpu needs"),
        ("why --fast x.py", "no option --fast"),
        ("why --as cpu x.py", "option of `samebits run`"),
        ("run --as fast x.py", "gpu, cpu or exact"),
        ("run --gpu sm_91 x.py", "sm_90"),
        ("run --bits 5 x.py", "from 64"),
        ("run --threads 99999999999999999999 x.py", "from 1"),
        ("run --threads", "needs a value"),
        ("why --all=yes x.py", "takes no value"),
        ("why --launch 8-5 x.py", "a range such as"),
        ("why --launch 0 x.py", "counted from 1"),
        ("why --fail-on rase x.py", "no cause 'rase'"),
        ("why --suppress race@x x.py", "needs a line"),
        ("why --suppressions none.txt x.py", "cannot read none.txt"),
        ("why --expect - x.py", "the standard input is the program's"),
        ("why --json r.npy --expect r.npy x.py", "being compared"),
        ("why --json x.py x.py", "would overwrite x.py"),
        ("why --html none/page.html x.py", "cannot write none/page.html"),
        ("why --flags=-O2 x.py", "building a .cu or Fortran file"),
        ("trace x.py", "name the line"),
        ("trace --at x.py x.py", "a file and a line"),
        ("trace --at x.py:1 --thread 1,2,3,4 x.py", "one to three indices"),
        ("why none.py", "cannot read the program none.py"),
        ("run none.cu", "cannot read the program none.cu"),
        ("why no-such-program", "cannot run no-such-program"),
    ],
)
def test_a_wrong_command_line_is_refused_before_the_program_runs(samebits, words, message):
    program = samebits.write("x.py", "print('ran')")
    result = samebits(*words.split())
    assert (result.status, result.stdout) == (2, "")
    assert message in result.stderr
    assert program.read_text() == "print('ran')"


def test_run_leaves_the_program_its_streams_arguments_and_status(samebits):
    samebits.write("echo.py", "import sys; print(sys.argv[1:], input()); print('aside', file=sys.stderr); sys.exit(7)")
    result = samebits("run", "--on", "cpu", "echo.py", "--json", "a b", stdin="typed\n")
    assert (result.status, result.stdout, result.stderr) == (7, "['--json', 'a b'] typed\n", "aside\n")


def test_a_script_runs_in_the_active_environment_and_leaves_nothing_behind(samebits, tmp_path_factory):
    samebits.write("helper.py", "")
    samebits.write("main.py", "import helper, sys; print(sys.prefix)")
    temporary = tmp_path_factory.mktemp("temporary")
    assert samebits("run", "main.py", env={"TMPDIR": str(temporary)}).stdout == sys.prefix + "\n"
    assert sorted(path.name for path in samebits.folder.iterdir()) == ["helper.py", "main.py"]
    assert not list(temporary.iterdir())


def test_processes_are_merged_into_one_finding_for_each_cause_and_kernel(given):
    first = process(entry("contraction", 3, weight=9), entry(line=3), launches=2, unchecked=["Half."])
    result = given(first + process(entry(weight=2), launches=3, unchecked=["Half."]), "why")
    assert result.status == 1
    assert (result.report["format"], result.report["launches"], result.report["unchecked"]) == (1, 5, ["Half."])
    assert [(f["cause"], f["line"], f["lines"]) for f in result.report["findings"]] == [
        ("race", 2, [3]),
        ("contraction", 3, []),
    ]
    assert "1 fault and 1 difference in 5 launches" in result.words


def test_no_change_of_arithmetic_is_offered_while_a_fault_stands(given):
    both = process(entry(remedy=ATOMIC), entry("contraction", 3))
    result = given(both, "why")
    assert "--as" not in result.stderr
    assert "2 | cuda.atomic.add(total, 0, x)" in result.stderr
    assert "samebits run --as cpu save.py" in given(both, "why", "--suppress", "race").finding("contraction")["cure"]


@pytest.mark.parametrize(
    ("finding", "options", "status"),
    [
        (entry(), [], 1),
        (entry(benign=True), [], 0),
        (entry("order"), [], 0),
        (entry("order"), ["--fail-on", "race,order"], 1),
        (entry("order"), ["--fail-on=difference"], 1),
        (entry(), ["--fail-on", "order"], 0),
        (entry(), ["--fail-on", "none"], 0),
    ],
)
def test_the_status_follows_the_chosen_causes(given, finding, options, status):
    assert given(process(finding), "why", *options).status == status


@pytest.mark.parametrize(
    ("rule", "lines"),
    [
        ("race", []),
        ("fault:a*", []),
        ("race:other", [2]),
        ("order", [2]),
        ("race@2", [3]),
        ("*:add@kernel.py:2", [3]),
        ("race@other.py:2", [2]),
    ],
)
def test_suppressing_a_line_uncovers_the_next(samebits, given, rule, lines):
    samebits.write("rules", f"# known\n\n  {rule}  # why\n")
    for options in (["--suppress", rule], ["--suppressions", "rules"]):
        result = given(process(entry(weight=2), entry(line=3)), "why", *options)
        assert [finding["line"] for finding in result.report["findings"]] == lines
        assert result.status == bool(lines)
        assert ("matched nothing" in result.words) == (lines == [2])


@pytest.mark.parametrize(("start", "end"), [("", "\r"), ("", "\r\n"), ("\ufeff", "\r\n")])
def test_suppressions_are_read_however_an_editor_saved_them(samebits, given, start, end):
    (samebits.folder / "rules").write_bytes((start + end.join(["*@2 # known", "", "*@3", ""])).encode())
    result = given(process(entry(), entry(line=3), entry(line=4)), "why", "--suppressions", "rules")
    assert [finding["line"] for finding in result.report["findings"]] == [4]


def test_example_numbers_keep_every_bit(given):
    example = {"gpu": 0.6793725228584361, "cpu": -0.0, "exact": "inf", "serial": 2**63 - 1}
    result = given(process(entry("order", example=example, element="total[0]")), "why")
    assert result.finding("order")["example"] == example
    assert math.copysign(1, result.finding("order")["example"]["cpu"]) == -1
    assert "total[0] gpu 0.6793725228584361 cpu -0 exact inf serial 9223372036854775807" in result.words


def test_an_error_leads_the_report_and_gives_status_2(given):
    for command in ("why", "run"):
        result = given(process(entry(), errors=["no such instruction"]), command)
        assert result.status == 2
        assert result.stderr.startswith("samebits: error: no such instruction\n")
        assert "kernel.py:2" in result.stderr


def test_a_damaged_report_is_an_error(given):
    result = given('{"launches": \n', "why")
    assert result.status == 2
    assert "damaged" in result.stderr


def test_run_warns_when_its_arithmetic_hides_a_fault(given):
    result = given(process(entry(), entry("order")), "run", "--as", "cpu")
    assert result.status == 0
    assert "--as cpu hides a fault" in result.words
    assert "race in add" in result.words
    assert "order" not in result.words


def test_trace_puts_values_side_by_side(given):
    events = [{"what": "load x", "gpu": "0.5"}, {"what": "add", "gpu": "1.25", "cpu": "1.5", "exact": "1.375"}]
    trace = [{"kernel": "add", "launch": 1, "thread": "thread 3", "events": events}]
    result = given(process(trace=trace), "trace", "--at", "kernel.py:3")
    assert result.status == 0
    assert result.stderr.splitlines()[-4:] == [
        "add, launch 1, thread 3",
        "            GPU    CPU   exact",
        "   load x   0.5",
        "   add      1.25   1.5   1.375",
    ]
    assert given(process(), "trace", "--at", "kernel.py:3").status == 2


def test_text_is_wrapped_and_control_characters_are_not_obeyed(samebits, given):
    samebits.write("kernel.py", "\nx\ny = '\x1b[2J\x9b'\n")
    result = given(process(entry(kernel="a\x07b", explanation="Many words. " * 50)), "why")
    assert not re.search("[\x07\x1b\x9b]", result.stderr)
    assert r"y = '\x1b[2J\x9b'" in result.stderr
    assert max(map(len, result.stderr.splitlines())) <= 120
    assert result.words.count("Many words.") == 50


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_is_for_terminals_that_want_it(samebits, given, no_color, coloured):
    ours, theirs = pty.openpty()
    environment = samebits.environment | {"TERM": "xterm", "NO_COLOR": no_color}
    command = [samebits.command, "why", "save.py"]
    subprocess.run(command, cwd=samebits.folder, env=environment, input=process(entry()), text=True, stderr=theirs)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"kernel.py:2" in shown
    assert (b"\x1b[" in shown) == coloured


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_shows_charts_and_keeps_the_users_text_as_text(samebits, given):
    hostile = "</pre><script>document.title='x'</script><img src=x>"
    samebits.write("kernel.py", f"a\n{hostile}\n")
    charts = {
        "histogram": [5, 0, 2],
        "heat_map": {"array": '"><img src=x>', "rows": 2, "columns": 2, "shape": [8, 8], "cells": [0, 1, 4, "inf"]},
        "digits": [[1, 15.5], [2, 9], [3, 0]],
    }
    given(process(entry("precision", kernel=hostile, message=hostile, **charts)), "why", "--html", "page.html")
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking", "--no-first-run"]
    page, profile = samebits.folder / "page.html", samebits.folder / "profile"
    dom = subprocess.check_output(
        [*browser, f"--user-data-dir={profile}", "--dump-dom", page.as_uri()], text=True, timeout=120
    )
    elements = re.sub(r'="[^"]*"', "", dom)
    assert "<script" not in elements
    assert "<img" not in elements
    assert dom.count("&lt;/pre&gt;&lt;script&gt;") == 5
    figures = dict(re.findall(r'<figure class="(.*?)">(.*?)</figure>', dom, re.DOTALL))
    assert {name: figure.count("<rect") for name, figure in figures.items()} == {
        "histogram": 2,
        "heat-map": 4,
        "digits": 0,
    }
    assert "<polyline" in figures["digits"]
    links = re.findall(r'href="(.*?)"', dom)
    assert links
    assert all(f'id="{link.removeprefix("#")}"' in dom for link in links)

"""The host's own loads and stores in memory that it shares with the device are checked, and never disturbed."""

from pathlib import Path

import pytest
from conftest import Samebits, line_naming

SOURCE = Path(__file__).parent / "faults/host_accesses.cu"
RACES = """
    last-element input-overwritten variable mapped upload-overwritten wrong-stream early-event after-its-neighbours
    registered saved-early loaded-early other-thread prefetched
"""
UNWRITTEN = """
    unwritten-total unwritten-half short-fill gap-read-by-kernel gap-read-by-host
    copy-read-first copy-half-filled
"""
CORRECT = """
    input-read queried blocking-calls callback polled double-buffered registered-stack own-handler threads-beside forked
    zeroed zeroed-and-forked gap-filled gap-skipped copy-filled
"""
# A card's managed variable shares its page with the driver's data. The mock card fills memory as the host would.
ONLY_ON_CPU = {"variable", "short-fill"}


@pytest.fixture(scope="module")
def program(tmp_path_factory, build_cache):
    builder = Samebits(tmp_path_factory.mktemp("host_accesses"), build_cache)
    built = builder("build", "nvcc", "-O2", SOURCE, "-o", "program")
    assert built.status == 0, built.stderr
    return builder.folder / "program"


@pytest.fixture(params=["cpu", "gpu"])
def on(request):
    return request.param


@pytest.fixture
def outcome(on, samebits, program, card):
    def run(case):
        result = samebits("why", "--on", on, program, case, env=card if on == "gpu" else None)
        return result.status, [(finding["cause"], finding["line"]) for finding in result.report["findings"]]

    return run


@pytest.mark.parametrize(("cause", "cases"), [("race", RACES), ("uninitialized", UNWRITTEN)], ids=["race", "unwritten"])
def test_each_fault_is_reported_at_its_line(on, outcome, cause, cases):
    cases = [case for case in cases.split() if on == "cpu" or case not in ONLY_ON_CPU]
    expected = {case: (1, [(cause, line_naming(SOURCE, case))]) for case in cases}
    assert {case: outcome(case) for case in expected} == expected


def test_correct_programs_work_as_they_do_alone_and_get_no_finding(outcome):
    assert {case: outcome(case) for case in CORRECT.split()} == dict.fromkeys(CORRECT.split(), (0, []))


def test_a_crash_of_the_programs_own_still_ends_it(outcome):
    assert outcome("crash") == (3, [])


def test_pythons_accesses_are_placed_even_without_the_gil(samebits):
    script = SOURCE.with_suffix(".py")
    lines = enumerate(script.read_text().splitlines(), 1)
    expected = {("race", line.partition("  # ")[2], number) for number, line in lines if "  # " in line}
    expected.add(("uninitialized", "counts", 53))
    result = samebits("why", script)
    assert result.stdout == "59997.0\n", result.stderr
    assert {(each["cause"], each["kernel"], each["line"]) for each in result.report["findings"]} == expected


def test_an_openacc_queue_is_not_waited_for_by_libgomps_own_callback(samebits):
    driver = samebits.command.resolve().parent.parent / "lib/samebits/libcuda.so.1"
    result = samebits("why", f"--flags=-Wl,--no-as-needed {driver}", SOURCE.with_suffix(".f90"))
    assert [(each["cause"], each["line"]) for each in result.report["findings"]] == [("race", 27)], result.stderr

"""Every kernel in tests/analysis/faults gets the faults that the comments there give it, and no others.

A comment reads `kernel: cause | phrase | phrase`. It stands on the line to blame, or just above it; where a kernel has
several, any of their lines will do. The phrases must appear in the finding.
"""

import re
from pathlib import Path

import pytest
from conftest import Samebits

FOLDER = Path(__file__).parent / "faults"
PROGRAMS = [
    "races.cu",
    "signals.cu",
    "locks.cu",
    "bytes.cu",
    "unwritten.cu",
    "shapes.cu",
    "grids.cu",
    "slips.cu",
    "kernels.py",
]
KERNEL = re.compile(r"(?:__global__ void (?:__launch_bounds__\S* )?|@cuda.jit.*\ndef )(\w+)")
EXPECTATION = re.compile(r"(?://|#) (\w+): (benign )?(race|uninitialized|out-of-bounds|barrier|launch)(.*)")
FAULTS = {"race", "uninitialized", "out-of-bounds", "barrier", "launch"}


def kernels_of(program):
    return KERNEL.findall((FOLDER / program).read_text())


def expectations(program, kernel):
    lines = (FOLDER / program).read_text().splitlines()
    for at, text in enumerate(lines):
        match = EXPECTATION.search(text)
        if match and match[1] == kernel:
            code = next(n for n in range(at, len(lines)) if not EXPECTATION.match(lines[n].strip()))
            yield code + 1, (match[3], bool(match[2])), [phrase.strip() for phrase in match[4].split("|")[1:]]


def words_of(finding):
    return " ".join(finding.get(key) or "" for key in ("message", "explanation", "cure"))


@pytest.fixture(scope="module")
def explained(tmp_path_factory, build_cache):
    samebits = Samebits(tmp_path_factory.mktemp("faults"), build_cache)
    results = {}

    def explain(program):
        if program not in results:
            results[program] = samebits("why", FOLDER / program)
        return results[program]

    return explain


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_kernel_runs_and_every_fault_belongs_to_one(explained, program):
    result = explained(program)
    assert (result.status, result.stdout) == (1, "done\n"), result.stderr
    assert result.report["launches"] >= len(kernels_of(program))
    assert {f["kernel"] for f in result.report["findings"] if f["cause"] in FAULTS} <= set(kernels_of(program))


@pytest.mark.parametrize(("program", "kernel"), [(p, kernel) for p in PROGRAMS for kernel in kernels_of(p)])
def test_kernel_gets_its_faults_and_no_others(explained, program, kernel):
    found = [f for f in explained(program).report["findings"] if f["kernel"] == kernel and f["cause"] in FAULTS]
    wanted = list(expectations(program, kernel))
    assert {(f["cause"], f.get("benign", False)) for f in found} == {cause for _, cause, _ in wanted}, found
    for finding in found:
        assert (Path(finding["file"]).name, finding["line"]) in [(program, line) for line, _, _ in wanted]
        for _, _, phrases in wanted:
            for phrase in phrases:
                assert phrase in words_of(finding)


@pytest.mark.parametrize(
    ("which", "cause", "phrase"),
    [
        ("null", "out-of-bounds", "a null pointer"),
        ("host", "out-of-bounds", "the host's memory"),
        ("far", "out-of-bounds", "far outside"),
        ("misaligned", "out-of-bounds", "multiple of the 16 bytes"),
        ("unwritten", "uninitialized", "becomes an address"),
        ("stuck", "barrier", "can never fill"),
    ],
)
def test_a_stopped_kernel_is_explained(samebits, which, cause, phrase):
    result = samebits("why", FOLDER / "stops.cu", which)
    assert (result.status, result.stdout, result.causes[:1]) == (1, "failed\n", [cause]), result.stderr
    assert phrase in words_of(result.finding(cause))


def test_a_buffers_spare_room_is_left_in_doubt(explained):
    doubts = [sentence for sentence in explained("unwritten.cu").report["unchecked"] if "cannot be told" in sentence]
    assert len(doubts) == 1
    assert doubts[0].startswith("fills_roomy_buffer writes the first 100 elements of out")


def test_a_grid_that_grows_or_shrinks_is_left_in_doubt(explained):
    doubts = re.findall(r"launches of (\w+) have too few", " ".join(explained("grids.cu").report["unchecked"]))
    assert sorted(doubts) == ["follows_light_cone", "grows_in_place", "shrinks_in_place", "shrinks_with_each_step"]


@pytest.mark.parametrize(("kernel", "index"), [("adds_block_twice", "threadIdx.x"), ("takes_x_for_y", "threadIdx.y")])
def test_an_unread_index_leads_the_race_that_it_causes(explained, kernel, index):
    first = next(f for f in explained("slips.cu").report["findings"] if f["kernel"] == kernel)
    assert f"leaves out {index}" in first["message"]
    assert first["line"] == min(line for line, _, _ in expectations("slips.cu", kernel))


def test_a_short_grid_is_reported_though_the_program_aborts(samebits):
    source = """
        #include <cstdlib>
        __global__ void fill(int *out, int n) { if (threadIdx.x < n) out[threadIdx.x] = 1; }
        int main() {
            int *out, result[40];
            cudaMalloc(&out, sizeof result);
            fill<<<1, 32>>>(out, 40);
            cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
            abort();
        }
    """
    assert samebits("why", samebits.write("aborts.cu", source)).causes == ["launch"]


def test_the_earliest_fault_ranks_first(explained):
    assert explained("races.cu").report["findings"][0]["kernel"] == "counts_plainly"


def test_the_same_program_gets_the_same_report(explained, samebits):
    assert samebits("why", FOLDER / "signals.cu").report["findings"] == explained("signals.cu").report["findings"]


def test_numbas_own_kernels_raise_no_alarm(samebits):
    result = samebits("why", FOLDER / "library.py")
    assert (result.status, result.stdout, result.causes) == (0, "10 499500 100\n8\n", []), result.stderr


def test_an_unset_local_array_is_found_in_an_ipython_cell(samebits):
    cell = """
import numpy as np
from numba import cuda, int32
@cuda.jit
def count(x):
    tally = cuda.local.array(8, int32)
    tally[x[0]] += 1
    x[1] = tally[x[1]]
count[1, 1](cuda.to_device(np.zeros(2, np.int32)))
"""
    shell = f"""
        import linecache
        name, cell = "<ipython-input-1-5e1f>", {cell!r}
        linecache.cache[name] = (len(cell), None, cell.splitlines(True), name)
        exec(compile(cell, name, "exec"))
    """
    assert samebits("why", samebits.write("shell.py", shell)).finding("uninitialized")["line"] == 7

"""`--on gpu` with no GPU. Beneath the relay is a mock card, which is samebits's own driver and engine.

A replay that equals the mock's result shows that the relay captured the launch's inputs, and nothing about hardware.
What ties these tests to hardware is recorded: each case's gpu.txt and captures/format-1.capture come from an H200.
"""

from pathlib import Path

import numpy as np
import pytest
from test_cases import assert_as_recorded, program_words

TESTS = Path(__file__).parents[1]


def findings(result):
    return [(finding["cause"], finding["line"], finding.get("example")) for finding in result.report["findings"]]


@pytest.mark.parametrize("name", ["option-tree", "option-tree-unwritten", "column-offset", "logistic-chain"])
def test_the_relay_keeps_the_recorded_output_and_the_findings(samebits, card, name):
    relayed = samebits("why", *program_words(name), env=card)
    assert_as_recorded(relayed, name)

    direct = samebits("why", "--on", "cpu", *program_words(name), env=card)
    assert (relayed.report["on"], direct.report["on"]) == ("gpu", "cpu"), relayed.stderr
    assert findings(relayed) == findings(direct) != [], relayed.stderr
    assert (relayed.status, relayed.stdout) == (direct.status, direct.stdout)
    # Every launch was captured whole, since its replay stored what the mock did.
    ran = 0 if relayed.causes == ["launch"] else relayed.report["launches"]
    assert relayed.report["replays"] == {"compared": ran, "identical": ran}


def test_the_relays_capture_is_explained_like_the_one_recorded_on_a_real_card(samebits, card):
    assert samebits("why", "--capture", "saved", *program_words("curvature"), env=card).report["on"] == "gpu"
    assert (
        findings(samebits("why", "saved"))
        == findings(samebits("why", TESTS / "device/captures/format-1.capture"))
        != []
    )


PIPELINE = """
    #include <cstdio>
    __constant__ float offset;
    __global__ void fill(float *a) { a[threadIdx.x] = 1.0f + threadIdx.x / 3.0f; }
    __global__ void square(float **rows, float *out) {
        float x = rows[0][threadIdx.x];
        out[threadIdx.x] = x * x - offset;
        if (threadIdx.x == 1) printf("%a\\n", out[1]);
    }
    int main() {
        float *a, *out, **rows, host[32], value = 1.7777779f;
        cudaMalloc(&a, sizeof host), cudaMalloc(&out, sizeof host), cudaMalloc(&rows, sizeof a);
        cudaMemcpy(rows, &a, sizeof a, cudaMemcpyHostToDevice);
        cudaMemcpyToSymbol(offset, &value, sizeof value);
        fill<<<1, 32>>>(a);
        square<<<1, 32>>>(rows, out);
        cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
    }
"""


def test_a_replay_sees_what_uncaptured_work_wrote_behind_pointers_and_in_variables(samebits, card):
    result = samebits("why", "--kernel", "square", samebits.write_shared("pipeline.cu", PIPELINE), env=card)
    assert result.finding("contraction")["line"] == 6
    assert "uninitialized" not in result.causes
    assert (result.report["launches"], result.report["replays"]) == (2, {"compared": 1, "identical": 1})
    x, offset = float(1 + np.float32(1 / 3)), float(np.float32(1.7777779))
    fused = np.float32(x * x - offset)  # exact in float64, so rounded once
    assert [*map(float.fromhex, result.stdout.splitlines())] == [fused], "the mock prints, and the replay does not"


def test_a_launch_captured_by_the_relay_is_explained_without_it(samebits, card):
    program = samebits.write_shared("pipeline.cu", PIPELINE)
    relayed = samebits("why", "--launch", "2", "--capture", "saved", program, env=card)
    assert findings(samebits("why", "saved")) == findings(relayed) != []


def test_a_replay_that_differs_from_the_mock_is_reported(samebits, card):
    """The replay has a Tesla's arithmetic, while the program still gets the results that an H200 gave."""
    program = TESTS / "cases/rotate-vector/case.cu"
    result = samebits("why", "--on", "gpu", "--gpu", "sm_13", program, env=card)
    assert result.stdout == program.with_name("gpu.txt").read_text()
    assert "the card stored other bits than the replay" in result.words
    assert result.report["replays"]["identical"] < result.report["replays"]["compared"]


def test_run_prints_the_recorded_output_through_the_mock(samebits, card):
    case = TESTS / "cases/curvature"
    assert samebits("run", case / "case.cu", env=card).stdout == (case / "gpu.txt").read_text()


def test_choosing_a_model_implies_the_cpu(samebits, card):
    assert samebits("why", "--gpu", "sm_80", "true", env=card).report["on"] == "cpu"


def test_no_card_is_status_2(samebits):
    result = samebits("why", "--on", "gpu", "true")
    assert result.status == 2
    assert "--on gpu needs" in result.words


def test_exact_arithmetic_is_refused_on_a_card(samebits, card):
    result = samebits("run", "--as", "exact", "--on", "gpu", "true", env=card)
    assert result.status == 2
    assert "cannot go with --on gpu" in result.words


def test_the_toolkits_runtime_is_offered_last(samebits, card):
    result = samebits("run", "--on", "gpu", "sh", "-c", 'ls "${LD_LIBRARY_PATH##*:}"', env=card)
    assert result.stdout == "libcudart.so.13\n", result.stderr

"""A copy, a fill or a free that CUDA refuses is a fault at its line, with or without a card."""

from pathlib import Path

import pytest
from conftest import Samebits

SOURCE = Path(__file__).parents[1] / "analysis/faults/refusals.cu"
REFUSED = {
    "long-download": ("transfer", "InvalidValue", "512 bytes of its source, which has only 256"),
    "long-upload": ("transfer", "InvalidValue", "260 bytes of its destination"),
    "direction": ("transfer", "InvalidValue", "source should be device memory"),
    "null": ("transfer", "InvalidValue", "null pointer"),
    "freed": ("transfer", "InvalidValue", "source has been freed at refusals.cu"),
    "rows": ("transfer", "InvalidValue", "272 bytes"),
    "pitch": ("transfer", "InvalidPitchValue", "pitch"),
    "symbol-size": ("transfer", "InvalidValue", "20 bytes"),
    "no-symbol": ("transfer", "InvalidSymbol", "symbol"),
    "long-fill": ("transfer", "InvalidValue", "this fill: it takes 257 bytes"),
    "host-fill": ("transfer", "InvalidValue", "should be device memory"),
    "free-twice": ("out-of-bounds", "InvalidValue", "freed already"),
    "free-inside": ("out-of-bounds", "InvalidValue", "4 bytes into"),
    "free-pinned": ("out-of-bounds", "InvalidValue", "allocated in that way"),
    "free-twice-after-reset": ("out-of-bounds", "InvalidValue", "freed already"),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory, build_cache):
    builder = Samebits(tmp_path_factory.mktemp("refusals"), build_cache)
    built = builder("build", "nvcc", SOURCE, "-o", "refusals")
    assert built.status == 0, built.stderr
    return builder.folder / "refusals"


@pytest.fixture(params=["cpu", "gpu"])
def why(request, samebits, card, program):
    environment = card if request.param == "gpu" else None
    return lambda case: samebits("why", "--on", request.param, program, case, env=environment)


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_is_the_one_finding_and_the_program_gets_its_error(why, case):
    cause, error, words = REFUSED[case]
    line = next(number for number, text in enumerate(SOURCE.read_text().splitlines(), 1) if f'"{case}"' in text)
    result = why(case)
    assert (result.status, result.stdout, result.causes) == (1, f"cudaError{error}\n", [cause]), result.stderr
    assert result.finding(cause)["line"] == line
    assert words in result.finding(cause)["message"]


@pytest.mark.parametrize(("case", "error"), [("probe", "MemoryAllocation"), ("free-after-reset", "InvalidValue")])
def test_a_probe_and_a_free_after_a_reset_are_no_faults(why, case, error):
    result = why(case)
    assert (result.status, result.stdout) == (0, f"cudaError{error}\n"), result.stderr


def test_the_calls_that_repeat_a_kernels_fault_are_not_blamed(why):
    assert [(f["cause"], f["kernel"]) for f in why("after-sticky").report["findings"]] == [("out-of-bounds", "twice")]


def test_refusals_in_python_are_placed_at_the_users_lines(samebits):
    source = """
        import contextlib, cupy, numpy
        from numba import cuda

        host, ours, theirs = numpy.zeros(64), cuda.to_device(numpy.zeros(8)), cupy.zeros(8)
        with contextlib.suppress(Exception):
            cuda.cudadrv.driver.host_to_device(ours, host, host.nbytes)
        with contextlib.suppress(Exception):
            (theirs + 1).data.memset(0, 4096)
    """
    finding = samebits("why", samebits.write("long.py", source)).finding("transfer")
    assert "512 bytes of its destination, which has only 64" in finding["message"]
    assert finding["line"] == 6
    assert 8 in finding["lines"]


@pytest.mark.parametrize(
    ("case", "error", "words"),
    [
        ("crowded", "CooperativeLaunchTooLarge", "cannot all be resident"),
        ("no-stream", "InvalidResourceHandle", "stream does not exist"),
        ("spoiled", "StreamCaptureInvalidated", "capture"),
    ],
)
def test_a_launch_that_is_refused_for_more_than_its_shape_is_a_fault(samebits, program, case, error, words):
    result = samebits("why", program, case)
    assert (result.status, result.stdout, result.causes) == (1, f"cudaError{error}\n", ["launch"]), result.stderr
    assert words in result.finding("launch")["message"]
    assert case in SOURCE.read_text().splitlines()[result.finding("launch")["line"] - 1]

"""The first random kernels give under `samebits run` the bits that they gave on an H200.

To record them again: tools/random_kernels.py build, execute with `card`, and digest with `card`.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TOOL = Path(__file__).resolve().parents[2] / "tools/random_kernels.py"
RECORDED = Path(__file__).with_name("random_kernels.txt").read_text().splitlines()

# Later seeds that each show one thing that ptxas does. The first ran on an H200, and the rest on an H100.
CHOSEN = {
    2458: "3f23f617c03247ae",  # two NaNs meet: a reciprocal and a quotient
    14158: "5d9606c5ffc4fc6e",  # two NaNs meet: values merged from two paths
    18216: "64e6fa4203b9c6c6",  # two NaNs meet: merges and selp
    19954: "a9feb88af0218e6f",  # two NaNs meet: plain arithmetic
    21074: "d7683420fd10278d",  # x - 2x of an infinity
    24529: "bf159c79256ea47f",  # a factor that is not folded to a constant
    28630: "1edf3aa89f496d59",  # x - 2x of a zero, in a loop
    28811: "183423561ba2b80c",  # the abs of a square
}

# Those that the rules get wrong, so that only ptxas can tell. The last ran on an H200, and the rest on an H100.
CARRIED = 26477
ASKED = {
    13082: "59a6c8f75a77470d",  # a peeled pass that never runs, in a loop that tests its counter before the step
    20855: "0ee283aa3cd74fe5",  # two NaNs meet, and nothing else is in question
    20957: "4ade1b5b51035393",  # a loop unrolled in full, inside another
    23413: "928fd47e2d6244c3",  # a product left unfused with all its sums
    23769: "32b19f2b3c8e4bcb",  # a peeled pass, and a product that leaves the loop
    25982: "72a82c8cad934618",  # a sum that takes the product from outside its loop
    CARRIED: "e1076e66a5c749ee",  # a product carried from one copy of a loop's body to the next
    37813: "c4772d07f7de6990",  # a last copy whose sums are dead
}


def output_of(*words):
    return subprocess.run([str(word) for word in words], check=True, capture_output=True, text=True).stdout


def build(folder, *ranges):
    if not shutil.which("nvcc") or "release 13.0" not in output_of("nvcc", "--version"):
        pytest.skip("the recording needs nvcc 13.0 on PATH")
    for first, count in ranges:
        output_of(sys.executable, TOOL, "build", folder, "--first", first, "--count", count)
    return folder


def execute(samebits, folder, *options, program=TOOL, **variables):
    """The warnings, and a line for each kernel that ends with its digest."""
    result = samebits("run", "--on", "cpu", *options, program, "execute", folder, "engine", env=variables)
    assert result.status == 0, result.stderr
    return result.words, output_of(sys.executable, TOOL, "digest", folder, "engine").splitlines()


def digests(lines):
    return [line.split()[2] for line in lines]


@pytest.fixture(scope="module")
def asked(tmp_path_factory):
    return build(tmp_path_factory.mktemp("asked"), *((seed, 1) for seed in ASKED))


@pytest.fixture
def carried(asked, tmp_path):
    (tmp_path / "carried").mkdir()
    shutil.copy(next(asked.glob(f"*{CARRIED}*.ptx")), tmp_path / "carried")
    return tmp_path / "carried"


def script(samebits, text):
    path = samebits.write("tools/ptxas", f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_random_kernels_give_the_cards_bits(samebits, tmp_path):
    assert execute(samebits, build(tmp_path / "kernels", (0, len(RECORDED)))) == ("", RECORDED)


def test_rules_alone_give_the_cards_bits_for_chosen_kernels(samebits, tmp_path):
    folder = build(tmp_path / "kernels", *((seed, 1) for seed in CHOSEN))
    assert digests(execute(samebits, folder, SAMEBITS_PTXAS="")[1]) == list(CHOSEN.values())


def test_ptxas_tells_what_the_rules_cannot(samebits, asked):
    warnings, lines = execute(samebits, asked)
    assert (warnings, digests(lines)) == ("", list(ASKED.values()))
    warnings, lines = execute(samebits, asked, SAMEBITS_PTXAS="")
    assert not set(digests(lines)) & set(ASKED.values())
    assert f"kernel{CARRIED}, cannot be told for certain (SAMEBITS_PTXAS is empty" in warnings


@pytest.mark.parametrize("gpu", ["sm_75", "sm_86", "sm_120"])
def test_the_machine_code_of_other_cards_is_read_too(samebits, carried, gpu):
    """nvdisasm shows that ptxas unrolls and fuses this kernel for them as it does for the H100."""
    ptx = next(carried.glob("*.ptx"))
    ptx.write_text(ptx.read_text().replace(".target sm_90", ".target sm_75"))
    warnings, lines = execute(samebits, carried, "--gpu", gpu)
    assert (warnings, digests(lines)) == ("", [ASKED[CARRIED]])


@pytest.mark.parametrize(
    ("text", "reason"),
    [("exit 1", "refused the PTX for sm_90"), ("echo rubbish", "not a cubin"), ("kill -9 $$", "refused the PTX")],
)
def test_a_ptxas_that_fails_leaves_the_rules_and_a_warning(samebits, carried, text, reason):
    _, by_rules = execute(samebits, carried, SAMEBITS_PTXAS="")
    warnings, lines = execute(samebits, carried, SAMEBITS_PTXAS=str(script(samebits, text)))
    assert lines == by_rules
    assert reason in warnings


def test_a_loaded_nvjitlink_is_asked_before_any_ptxas(samebits, carried):
    libraries = list(Path(sys.prefix).glob("lib/*/site-packages/nvidia/cu13/lib/libnvJitLink.so.13"))
    if not libraries:
        pytest.skip("nvJitLink is not installed")
    text = f"""
        import ctypes, sys
        ctypes.CDLL({str(libraries[0])!r})
        sys.path.insert(0, {str(TOOL.parent)!r})
        import random_kernels
        random_kernels.main()
    """
    path = f"{script(samebits, 'exit 1').parent}:{os.environ['PATH']}"
    warnings, lines = execute(samebits, carried, program=samebits.write("loads.py", text), PATH=path)
    assert (warnings, digests(lines)) == ("", [ASKED[CARRIED]])


def test_ptxas_is_asked_only_when_its_answer_can_show_and_then_once(samebits):
    log = samebits.folder / "calls"
    ptxas = script(samebits, f'echo called >> "{log}"; exec "{shutil.which("ptxas")}" "$@"')
    text = """
        #include <cstdio>
        #include <cstdlib>
        __global__ void step(double *x) { x[0] = (x[1] + x[2]) - x[3] * x[4]; }
        int main(int, char **words)
        {
            double *x;
            cudaMallocManaged(&x, 5 * sizeof *x);
            x[1] = atof(words[1]), x[2] = -x[1], x[3] = x[4] = 2;
            for (int i = 0; i < 3; i++)
                step<<<1, 1>>>(x);
            cudaDeviceSynchronize();
            printf("%g\\n", fabs(x[0]));
        }
    """
    program = samebits.write("step.cu", text)
    assert samebits("run", program, "1", env={"SAMEBITS_PTXAS": str(ptxas)}).stdout == "4\n"
    assert not log.exists()
    assert samebits("run", program, "nan", env={"SAMEBITS_PTXAS": str(ptxas)}).stdout == "nan\n"
    assert log.read_text() == "called\n"

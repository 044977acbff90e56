"""The second run of `why` finds the slip without repeating what the program does to the world."""

import json
import os
import pty
import signal
import subprocess

import pytest
from conftest import MPIRUN, SECONDS
from test_bad_input import read_until

# The kernel subtracts where the CPU code adds. The argument is a shell command, which must succeed.
SLIPPED = """
    #include <math.h>
    #include <stdio.h>
    #include <stdlib.h>
    __global__ void shift(const double *x, double *y, double by) { y[threadIdx.x] = 1.7 * x[threadIdx.x] - by; }
    int main(int, char **arguments)
    {
        double x[32], gpu[32], *in, *out, by, gap = 0;
        if (system(arguments[1]) || scanf("%lf", &by) != 1)
            return 1;
        for (int i = 0; i < 32; i++)
            x[i] = sin(i + 1.0);
        cudaMalloc(&in, sizeof x), cudaMalloc(&out, sizeof x);
        cudaMemcpy(in, x, sizeof x, cudaMemcpyHostToDevice);
        shift<<<1, 32>>>(in, out, by);
        cudaMemcpy(gpu, out, sizeof x, cudaMemcpyDeviceToHost);
        for (int i = 0; i < 32; i++)
            gap = fmax(gap, fabs(gpu[i] - (1.7 * x[i] + by)));
        printf("gap %g\\n", gap);
        FILE *log = fopen("log", "a");
        fprintf(log, "ran\\n");
    }
"""
IN_SECOND_RUN = 'test "$SAMEBITS_LOGS_OPERATIONS" = 1'


@pytest.fixture
def program(samebits):
    return samebits.write_shared("slipped.cu", SLIPPED)


def in_shell(samebits, script, *words):
    """The script gets the command line of `why` as its arguments."""
    line = ["sh", "-c", script, "sh", samebits.command, "why", "--json", "report.json", *words]
    done = subprocess.run(
        line, cwd=samebits.folder, env=samebits.environment, capture_output=True, text=True, timeout=SECONDS
    )
    return done, json.loads((samebits.folder / "report.json").read_text())


def causes_in(report):
    return [finding["cause"] for finding in report["findings"]]


@pytest.mark.parametrize(
    "effect",
    [
        "mkdir results && echo once > results/a",  # which fails if it sees what the first run made
        "sed -i s/^/+/ settings",  # which fails if it does not
    ],
)
def test_files_change_once(samebits, program, effect):
    samebits.write("settings", "x\n")
    result = samebits("why", program, effect, stdin="0.3")
    assert result.causes[0] == "logic", result.stderr
    assert result.stdout == "gap 0.6\n"
    assert (samebits.folder / "log").read_text() == "ran\n"
    assert (samebits.folder / "settings").read_text() == ("+x\n" if "sed" in effect else "x\n")


@pytest.mark.parametrize("source", ["cat input | ({})", "({}) < input"], ids=["pipe", "file"])
def test_input_is_given_again_and_the_rest_is_left(samebits, program, source):
    samebits.write("input", "skipped\n" + "x" * 200000 + "0.3\n" + "y" * 10000 + "\nleft\n")
    script = source.format('read first; "$@"; tail -n 1')
    done, report = in_shell(samebits, script, program, "test $(head -c 200000 | tr -d x | wc -c) = 0")
    assert causes_in(report)[0] == "logic", done.stderr
    assert done.stdout == "gap 0.6\nleft\n"


def test_after_a_run_on_a_card_the_second_is_on_the_cpu(samebits, program, card):
    result = samebits("why", "--on", "gpu", program, "true", stdin="0.3", env=card)
    assert result.causes[0] == "logic", result.stderr


def test_a_second_run_that_ends_early_is_reported(samebits, program):
    result = samebits("why", program, f"! {IN_SECOND_RUN}", stdin="0.3")
    assert "In the second run the program ended with status 1 before its last launch" in result.words
    assert result.report["verdict"] == "incomplete"


def test_an_mpi_rank_is_not_run_again(samebits, program):
    samebits.write("input", "0.3")
    script = " ".join(MPIRUN) + """ -n 2 sh -c 'exec "$@" < input' sh "$@" """
    done, _ = in_shell(samebits, script, program, "true")
    assert "one rank of an MPI job cannot run again" in " ".join(done.stderr.split())
    assert (samebits.folder / "log").read_text() == "ran\nran\n"


def test_ctrl_c_ends_the_second_run_and_leaves_the_first_report(samebits, program):
    ours, theirs = pty.openpty()
    waiting = f"if {IN_SECOND_RUN}; then sleep 600; else test -t 0; fi"
    command = subprocess.Popen(
        ["setsid", "--ctty", samebits.command, "why", "--json", "report.json", program, waiting],
        cwd=samebits.folder,
        env=samebits.environment | {"TERM": "xterm"},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    try:
        os.write(ours, b"0.3\n")
        assert b"running the program again" in read_until(ours, b"running the program again")
        os.write(ours, b"\x03")
        read_until(ours, None)
        assert command.wait() == 2
    finally:
        command.kill()
        os.close(ours)
    report = json.loads((samebits.folder / "report.json").read_text())
    assert (report["launches"], report["cpu_result"]["differing"]) == (1, 32)
    assert "interrupted" in report["errors"][0]


FOREIGN_KERNEL_FIRST = '''
    import cupy as cp
    import numpy as np
    from pathlib import Path

    Path("halve.ptx").write_text("""
        .version 8.0
        .target sm_75
        .address_size 64
        .visible .entry halve(.param .u64 x) {
            .reg .u64 %p; .reg .f64 %v;
            ld.param.u64 %p, [x]; ld.f64 %v, [%p]; mul.f64 %v, %v, 0d3FE0000000000000; st.f64 [%p], %v; ret;
        }""")
    cp.RawModule(path="halve.ptx").get_function("halve")((1,), (1,), (cp.asarray([3.3]),))
    x = np.sin(np.arange(32.0))
    y = cp.asarray(x)
    cp.RawKernel('extern "C" __global__ void k(double *x) { x[threadIdx.x] -= 0.3; }', "k")((1,), (32,), (y,))
    print(abs(y.get() - (x + 0.3)).max())
'''


def test_it_goes_past_a_kernel_that_was_not_built_through_samebits(samebits):
    result = samebits("why", samebits.write("foreign.py", FOREIGN_KERNEL_FIRST))
    assert result.finding("logic")["kernel"] == "k"
    assert "halve was not built through samebits" in result.words

"""A program that fails, or is sent a signal, never gets an all-clear or a wrong result, and never outlives samebits."""

import signal
import subprocess
import time
from pathlib import Path

import pytest

ENDINGS = """
    #include <assert.h>
    #include <signal.h>
    #include <stdio.h>
    #include <string.h>
    #include <unistd.h>
    #define IS(word) (!strcmp(words[1], word))
    __global__ void fill(int *x, int bad) { assert(bad != 1); if (bad == 2) __trap(); x[threadIdx.x] = 1; }
    __global__ void add(int *x) { *x += 1; }
    __global__ void count(int *x, long turns) { int v = 0; for (long t = 0; t < turns; t++) v = v / 2 + 9; *x = v; }
    static void note(int) { write(1, "handled\\n", 8); }
    int main(int, char **words)
    {
        int *x, result = 0;
        cudaMalloc(&x, 128), cudaMemset(x, 0, 128);
        fill<<<1, 32>>>(x, IS("assertion") ? 1 : IS("trap") ? 2 : 0);
        if (IS("race")) add<<<1, 32>>>(x);
        if (IS("handler")) signal(SIGTERM, note);
        if (IS("endless") || IS("handler")) {
            printf("%d\\n", getpid()), fflush(stdout);
            count<<<1, 1>>>(x, IS("handler") ? 30000000 : 1L << 60);
        }
        cudaMemcpy(&result, x, 4, cudaMemcpyDefault);
        if (IS("crash")) abort();
        printf("result %d\\n", result);
        return IS("status") || IS("race") ? 7 : 0;
    }
"""


@pytest.mark.parametrize(
    ("ending", "failure"),
    [
        ("status", "it ended with status 7"),
        ("crash", "it was killed by signal 6 (Aborted)"),
        ("assertion", "a kernel's assertion failed"),
        ("trap", "a kernel trapped"),
    ],
)
def test_a_program_that_fails_without_a_fault_gives_status_3(samebits, program, ending, failure):
    result = samebits("why", program, ending)
    assert (result.status, result.causes, result.report["failure"]) == (3, [], failure)
    assert f"The program failed: {failure}." in result.words
    assert "Found no fault" not in result.words


def test_a_fault_outranks_the_failure_unless_it_is_not_to_count(samebits, program):
    assert samebits("why", program, "race").status == 1
    assert samebits("why", "--fail-on", "none", program, "race").status == 3
    assert samebits("why", program, "well").status == 0


def has_ended(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@pytest.fixture
def program(samebits):
    return samebits.write_shared("endings.cu", ENDINGS)


@pytest.fixture
def started(samebits):
    """started("run", ...) gives the command and the program's process number, once its long kernel is about to run."""
    (samebits.folder / "tmp").mkdir()
    commands = []

    def start(*words):
        commands.append(
            subprocess.Popen(
                [samebits.command, *words],
                cwd=samebits.folder,
                env=samebits.environment | {"TMPDIR": str(samebits.folder / "tmp")},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        process = int(commands[-1].stdout.readline())
        time.sleep(0.05)
        return commands[-1], process

    yield start
    for command in commands:
        command.kill()


def wrapped(samebits, program):
    """The endless program, beneath a shell that passes no signal on."""
    assert samebits("build", "nvcc", program, "-o", "endings").status == 0
    return ["sh", "-c", "./endings endless; echo after"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_program_before_it_can_print_a_stopped_kernels_result(started, program, number):
    command, _ = started("run", program, "endless")
    command.send_signal(number)
    output, _ = command.communicate(timeout=60)
    assert (command.returncode, output) == (128 + number, "")


def test_a_program_that_handles_the_signal_gets_its_kernels_whole_result(started, program):
    command, _ = started("run", program, "handler")
    command.terminate()
    output, _ = command.communicate(timeout=300)
    assert (command.returncode, sorted(output.splitlines())) == (0, ["handled", "result 17"])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_command(samebits, started, program, number):
    command, process = started("why", *wrapped(samebits, program))
    command.send_signal(number)
    output, _ = command.communicate(timeout=60)
    assert output == ""
    assert eventually(lambda: has_ended(process))
    assert eventually(lambda: not list((samebits.folder / "tmp").iterdir()))


CHILD = """
    import multiprocessing, os, signal, sys
    import numpy as np
    from numba import cuda

    @cuda.jit
    def double(x, out):
        out[cuda.grid(1)] = 2 * x[cuda.grid(1)]

    def work():
        global kept
        kept = cuda.device_array(32), cuda.device_array(32)
        double[1, 32](*kept)
        if sys.argv[1] == "killed":
            os.kill(os.getpid(), signal.SIGKILL)

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
"""


def test_the_last_checks_of_a_forked_child_are_made_or_said_to_be_missing(samebits):
    program = samebits.write("child.py", CHILD)
    assert samebits("why", program, "leaves").causes == ["uninitialized"]
    assert "was killed or is still running" in samebits("why", program, "killed").words

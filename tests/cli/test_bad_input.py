"""Programs that are broken, crash, or never end."""

import json
import os
import pty
import select
import signal
import subprocess
import time

import pytest

RACE_THEN = """
    #include <stdlib.h>
    __global__ void add(int *total) { *total += 1; }
    int main()
    {
        int *total;
        cudaMalloc(&total, 4);
        cudaMemset(total, 0, 4);
        add<<<2, 32>>>(total);
        cudaDeviceSynchronize();
        ENDING;
    }
"""
TYPING_ERROR = """
    from numba import cuda

    @cuda.jit
    def fine():
        pass

    @cuda.jit
    def broken(x):
        x[0] = x.no_such_attribute

    BEFORE
    broken[1, 1](cuda.device_array(1))
"""
ENDLESS = {
    "endless.cu": """
        __global__ void add(int *total) { *total += 1; }
        __global__ void spin(volatile int *flag)
        {
            for (unsigned turn = 0; flag[0] == 0; turn++) flag[1] = turn;
        }
        int main()
        {
            int *memory;
            cudaMalloc(&memory, 12);
            cudaMemset(memory, 0, 12);
            add<<<2, 32>>>(memory + 2);
            spin<<<1, 1>>>(memory);
            cudaDeviceSynchronize();
        }
    """,
    "endless.py": """
        from numba import cuda
        @cuda.jit
        def spin(flag):
            while cuda.atomic.add(flag, 0, 0) == 0: pass
        @cuda.jit
        def add(total):
            total[1] += 1
        memory = cuda.to_device([0, 0])
        add[2, 32](memory)
        spin[1, 1](memory)
    """,
}


def test_a_compile_error_leads_the_report(samebits):
    samebits.write("broken.cu", "__global__ void k() { undeclared = 1; }")
    for command in ("run", "why"):
        result = samebits(command, "broken.cu")
        assert result.status == 2
        assert result.stderr.startswith("samebits: error: broken.cu does not compile")
        assert 'broken.cu(1): error: identifier "undeclared"' in result.stderr
    assert "undeclared" in result.report["errors"][0]


@pytest.mark.parametrize("before", ["", "fine[1, 1]()"])
def test_a_typing_error_leads_the_report(samebits, before):
    result = samebits("why", samebits.write("broken.py", TYPING_ERROR.replace("BEFORE", before)))
    assert result.status == 2
    assert "no_such_attribute" in result.report["errors"][0]


def test_an_unsupported_instruction_is_named_with_its_line(samebits):
    source = """
        __global__ void k(unsigned *x)
        {
            asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(x[threadIdx.x]));
        }
        int main() { unsigned *x; cudaMalloc(&x, 128); k<<<1, 32>>>(x); }
    """
    for command in ("run", "why"):
        result = samebits(command, samebits.write("matrix.cu", source))
        assert result.status == 2
        assert "movmatrix" in result.stderr
        assert "matrix.cu:3" in result.stderr


def test_a_program_with_no_launch_cannot_be_explained_but_can_be_run(samebits):
    samebits.write("idle.py", "print('hello')")
    result = samebits("why", "idle.py")
    assert (result.status, result.stdout, result.report["launches"]) == (2, "hello\n", 0)
    assert "launched no kernel" in result.stderr
    assert samebits("run", "idle.py").status == 0


def test_a_filter_says_what_it_left_out(samebits):
    program = samebits.write("twice.cu", RACE_THEN.replace("ENDING", "add<<<1, 1>>>(total)"))
    second = samebits("why", "--launch", "2", program)
    assert (second.status, second.causes) == (0, [])
    assert "1 of the 2 launches" in second.words
    assert samebits("why", "--kernel", "a*", program).causes == ["race"]
    for words in (["--kernel", "ad"], ["--launch", "3-"]):
        result = samebits("why", *words, program)
        assert result.status == 2
        assert "chose none" in result.stderr


def test_a_wild_pointer_is_reported_and_leaves_the_hosts_memory_alone(samebits):
    source = """
        #include <stdio.h>
        __global__ void k(int *x) { *x = 2; }
        int main() { int mine = 1; k<<<1, 1>>>(&mine); cudaDeviceSynchronize(); printf("%d", mine); }
    """
    for command, status in (("why", 1), ("run", 0)):
        result = samebits(command, samebits.write("wild.cu", source))
        assert (result.status, result.stdout) == (status, "1")
        assert "wild.cu:2  out-of-bounds" in result.stderr


def test_a_program_that_crashes_gets_its_report(samebits):
    program = samebits.write("crash.cu", RACE_THEN.replace("ENDING", "abort()"))
    result = samebits("why", program)
    assert (result.status, result.causes) == (1, ["race"])
    assert "killed by signal 6" in result.words
    assert samebits("run", program).status == 128 + signal.SIGABRT


def read_until(terminal, wanted):
    """Gives what the terminal showed, up to `wanted` or the end."""
    shown, deadline = b"", time.monotonic() + 300
    while not (wanted and wanted in shown):
        assert select.select([terminal], [], [], max(0, deadline - time.monotonic()))[0], shown
        try:
            shown += os.read(terminal, 4096)
        except OSError:
            break
    return shown


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM"])
@pytest.mark.parametrize("name", ENDLESS)
def test_an_endless_kernel_shows_progress_and_says_where_it_was_stopped(samebits, name, how):
    samebits.write(name, ENDLESS[name])
    ours, theirs = pty.openpty()
    command = subprocess.Popen(
        ["setsid", "--ctty", samebits.command, "why", "--json", "report.json", name],
        cwd=samebits.folder,
        env=samebits.environment | {"TERM": "xterm"},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
    )
    os.close(theirs)
    try:
        assert b"launch 2, of spin" in read_until(ours, b"launch 2, of spin")
        if how == "Ctrl-C":
            os.write(ours, b"\x03")
        else:
            command.terminate()
        read_until(ours, None)
        assert command.wait() == 2
    finally:
        command.kill()
        os.close(ours)
    report = json.loads((samebits.folder / "report.json").read_text())
    assert [finding["cause"] for finding in report["findings"]] == ["race"]
    assert any("spin" in words and f"{name}:4" in words for words in report["unchecked"]), report

"""What --json, --html and --capture may replace, and what pages and captures must not give away."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from test_capture import HEADING, RECORDED, zstd

TESTS = Path(__file__).parents[1]
SQUARE = """
    __global__ void square(float *x) { x[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x] - 1.1f; }
    int main()
    {
        float *x;
        cudaMallocManaged(&x, 128);
        for (int i = 0; i < 32; i++) x[i] = 1 + i / 63.0f;
        square<<<1, 32>>>(x);
        cudaDeviceSynchronize();
    }
"""
OPTIONS = ["--json", "--html", "--capture"]
THEIRS = {
    "program": Path("/bin/true").read_bytes(),
    "data.json": b'{"format": 1, "values": [1, 2]}\n',
    "index.html": b'<!doctype html>\n<html lang="en">\n<title>samebits notes</title>\n',
    "notes.capture": b"samebits: things to capture\n",
}


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("name", THEIRS)
def test_a_file_of_the_users_is_refused_before_anything_runs(samebits, option, name):
    (samebits.folder / name).write_bytes(THEIRS[name])
    (samebits.folder / "link").symlink_to(name)
    for path in (name, "link"):
        result = samebits("why", option, path, "echo", "ran")
        assert (result.status, result.stdout) == (2, "")
        assert f"{option} would overwrite {path}" in result.words
    assert (samebits.folder / name).read_bytes() == THEIRS[name]


@pytest.mark.parametrize("option", ["--json", "--html"])
def test_diff_does_not_take_the_first_of_three_arrays_for_its_report(samebits, option):
    files = [samebits.write(f"r{number}.txt", "1.5\n") for number in (1, 2, 3)]
    result = samebits("diff", option, *files)
    assert (result.status, result.stdout, files[0].read_text()) == (2, "", "1.5\n")


@pytest.mark.parametrize("option", OPTIONS)
def test_an_earlier_output_is_replaced_only_by_its_own_kind(samebits, option):
    output = samebits.write("output", "")
    for _ in range(2):
        before = output.stat().st_ino
        assert samebits("why", option, output, RECORDED).status == 1
        assert output.stat().st_ino != before
    kept = output.read_bytes()
    for other in set(OPTIONS) - {option}:
        assert samebits("why", other, output, RECORDED).status == 2
    assert output.read_bytes() == kept


@pytest.mark.parametrize("option", ["--json", "--html"])
def test_diff_replaces_its_own_report(samebits, option):
    one, other = samebits.write("a.txt", "1.5\n"), samebits.write("b.txt", "2.5\n")
    assert samebits("diff", option, "output", one, one).status == 0
    assert samebits("diff", option, "output", one, other).status == 1
    assert "b.txt" in (samebits.folder / "output").read_text()


def test_an_output_replaces_neither_an_input_of_its_kind_nor_another_output(samebits):
    saved = samebits.folder / "saved"
    saved.write_bytes(RECORDED.read_bytes())
    assert "which is the program" in samebits("why", "--capture", "./saved", "saved").words
    assert saved.read_bytes() == RECORDED.read_bytes()
    assert "another option's output" in samebits("why", "--json", "new", "--html", "./new", "saved").words
    assert not (samebits.folder / "new").exists()


def test_a_file_that_the_program_writes_meanwhile_is_kept(samebits):
    result = samebits("run", "--json", "results.json", "sh", "-c", "echo '[1, 2]' > results.json")
    assert (result.status, (samebits.folder / "results.json").read_text()) == (2, "[1, 2]\n")


def test_a_report_is_added_to_a_redirected_stream_and_goes_through_a_pipe(samebits):
    log = samebits.write("log", "earlier\n")
    with log.open("a") as out:
        subprocess.run([samebits.command, "run", "--json", "/dev/stdout", "echo", "ran"], stdout=out, check=True)
    assert log.read_text().startswith("earlier\nran\n{")
    os.mkfifo(samebits.folder / "pipe")
    with subprocess.Popen(["cat", samebits.folder / "pipe"], stdout=subprocess.PIPE) as reader:
        assert samebits("run", "--json", "pipe", "true").status == 0
        assert json.load(reader.stdout)["format"] == 1


def test_a_page_holds_no_argument_and_no_line_far_from_a_finding(samebits):
    samebits.write("square.cu", '// token = "PRIVATE"\n\n\n' + SQUARE.strip() + "\n// PRIVATE\n")
    result = samebits("why", "--html", "page.html", "--flags=-DKEY=PRIVATE", "square.cu", "--key=PRIVATE")
    assert "--key=PRIVATE" in result.finding("contraction")["cure"]
    page = (samebits.folder / "page.html").read_text()
    assert "PRIVATE" not in page
    assert "samebits run --as cpu --flags=... square.cu ..." in page
    assert "x[threadIdx.x] - 1.1f" in page


def contents(capture):
    return zstd("ZSTD_decompress", capture.read_bytes()[len(HEADING) :])


def essence(result):
    return [(each["cause"], each["line"], each.get("example")) for each in result.report["findings"]]


KERNELS = ["half", "padded", "linked_list", "table", "indirect", "allocating", "too_large", "printing"]


@pytest.mark.parametrize(("kernel", "flags"), [*((kernel, "") for kernel in KERNELS), ("half", "-use_fast_math")])
def test_a_capture_of_cuda_c_holds_only_what_is_read_and_explains_the_same(samebits, kernel, flags):
    program = TESTS / "device/captures/private.cu"
    whole = samebits("why", f"--flags={flags}", "--kernel", kernel, "--capture", "saved", program, kernel)
    for secret in (b"PRIVATE", b"unrelated", b"40FE240C9FBE76C9", b"80, 82, 73, 86"):
        assert secret not in contents(samebits.folder / "saved")
    alone = samebits("why", "saved")
    assert (alone.status, alone.stdout, essence(alone)) == (whole.status, whole.stdout, essence(whole))
    assert whole.causes


def test_a_capture_of_numba_holds_neither_the_rest_of_an_array_nor_what_is_not_read(samebits):
    samebits.write(
        "view.py",
        """
        import numpy as np
        from numba import cuda

        @cuda.jit
        def square(x, out):
            i = cuda.grid(1)
            out[i] = x[i] * x[i] - 1.1

        rows = np.frombuffer(b"PRIVATE!" * 256).reshape(64, 4).copy()
        rows[:, 1] = np.linspace(1, 2, 64)
        on_card = cuda.to_device(rows)  # PRIVATE
        square[1, 64](on_card[:, 1], on_card[:, 2])
        on_card.copy_to_host()
        """,
    )
    whole = samebits("why", "--capture", "saved", "view.py")
    assert b"PRIVATE" not in contents(samebits.folder / "saved")
    assert samebits("why", "saved").finding("contraction")["example"] == whole.finding("contraction")["example"]


def test_a_capture_of_fortran_explains_the_same(samebits):
    whole = samebits("why", "--capture", "saved", TESTS / "cases/mesh-gradient/case.f90")
    assert samebits("why", "saved").finding("contraction")["line"] == whole.finding("contraction")["line"]


def test_a_capture_links_private_names_as_its_program_did(samebits):
    part = """
        static __device__ float scale = SCALE;
        static __device__ __noinline__ float grow(float x) { return x * scale - 1.1f; }
        static __global__ void first(float *x) { *x = grow(*x); }
        static __global__ void step(float *x) { x[threadIdx.x] = grow(x[threadIdx.x] + threadIdx.x); }
        void NAME(float *x) {
            float changed = SCALE + 0.3f;
            cudaMemcpyToSymbol(scale, &changed, 4);
            first<<<1, 1>>>(x), step<<<1, 32>>>(x);
        }
    """
    main = """
        void a(float *);
        int main() {
            float *x, h[32];
            cudaMalloc(&x, 128), cudaMemset(x, 0, 128);
            a(x), b(x);
            cudaMemcpy(h, x, 128, cudaMemcpyDefault);
        }
    """
    samebits.write("a.cu", part.replace("SCALE", "1.7f").replace("NAME", "a"))
    samebits.write("b.cu", part.replace("SCALE", "2.9f").replace("NAME", "b") + main)
    assert samebits("build", "nvcc", "-rdc=true", "-arch=sm_90", "a.cu", "b.cu", "-o", "program").status == 0
    whole = samebits("why", "--launch", "4", "--capture", "saved", "./program")
    alone = samebits("why", "saved").finding("contraction")
    assert (alone["file"], alone["example"]["gpu"]) == ("b.cu", whole.finding("contraction")["example"]["gpu"])
